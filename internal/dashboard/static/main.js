// Every page works without this. It adds live updates, local times, shortcuts and copying.
import { startControls } from "./controls.js";
import { startKeys } from "./keys.js";
import { startLive } from "./live.js";
import { followOutput } from "./morph.js";
import { showTimes } from "./times.js";

const main = document.querySelector("main");
const indicator = document.getElementById("live");
if (main && indicator) {
  showTimes(main);
  setInterval(() => document.hidden || showTimes(main), 1000);
  followOutput(main);
  startControls();
  startKeys();
  startLive(main, indicator);
}
