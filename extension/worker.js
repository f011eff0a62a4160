// The service worker: finds the paired Gangway, shows who is in control, and obeys the popup.

import { dial, isListening } from "./channel.js";
import { Control, product } from "./control.js";

/** Gangway listens only while it needs the browser, so this is how long its first call may wait. */
const lookEveryMs = 1000;
/** The browser ends a worker that has called none of its APIs for 30 seconds. */
const stayAwakeMs = 20_000;

/** @typedef {"unpaired" | "waiting" | "controlled" | "stopped"} State */
/** @typedef {{pairing?: import("./channel.js").Pairing, stopped?: boolean}} Settings */
/** @typedef {{action: "pair", code: string} | {action: "stop" | "resume" | "forget"}} Request */

/** @type {Record<State, {text: string, color: string, title: string}>} */
const badges = {
  unpaired: { text: "?", color: "#5f6368", title: "Gangway is not paired" },
  waiting: { text: "", color: "#5f6368", title: "Gangway is not using this browser" },
  controlled: { text: "ON", color: "#c5221f", title: "Gangway is in control of this browser" },
  stopped: { text: "OFF", color: "#5f6368", title: "Gangway is stopped" },
};

/** @type {Settings} */
let settings = {};
/** @type {Control | undefined} */
let control;
let looking = false;

const loaded = load();

async function load() {
  settings = (await chrome.storage.local.get("settings")).settings ?? {};
  // A worker that was ended while in control leaves its debuggers attached.
  const attached = (await chrome.debugger.getTargets()).filter((target) => target.attached && target.tabId !== undefined);
  await Promise.allSettled(attached.map(({ tabId }) => chrome.debugger.detach({ tabId })));
  await show();
}

async function show() {
  /** @type {State} */
  const state = !settings.pairing ? "unpaired" : settings.stopped ? "stopped" : control ? "controlled" : "waiting";
  const { text, color, title } = badges[state];
  await Promise.all([
    chrome.action.setBadgeText({ text }),
    chrome.action.setBadgeBackgroundColor({ color }),
    chrome.action.setTitle({ title }),
    chrome.storage.session.set({ state }),
  ]);
}

/**
 * Any change ends the control that the old settings allowed.
 * @param {Settings} next
 */
async function change(next) {
  settings = next;
  await Promise.all([control?.end(), chrome.storage.local.set({ settings })]);
  await show();
  void keepLooking();
}

async function keepLooking() {
  await loaded;
  if (looking) return;
  looking = true;
  const awake = setInterval(() => chrome.runtime.getPlatformInfo(), stayAwakeMs);
  while (settings.pairing) {
    // What answered may be a stranger, or a Gangway that has given up waiting.
    if (await isListening(settings.pairing.port)) await connect().catch((error) => console.debug(error));
    await new Promise((resolve) => setTimeout(resolve, lookEveryMs));
  }
  clearInterval(awake);
  looking = false;
}

async function connect() {
  const { pairing } = settings;
  if (!pairing) return;
  const { channel, welcome } = await dial(pairing);
  try {
    if (await isUpgradeOnDisk(welcome.build)) return chrome.runtime.reload();
    if (settings.pairing !== pairing) return;
    channel.send(introduction());
    if (settings.stopped) return;
    control = new Control(channel);
    await show();
    await control.serve();
  } finally {
    control = undefined;
    await channel.close();
    await show();
  }
}

function introduction() {
  return JSON.stringify({ browser: product(), build: chrome.runtime.getManifest().version_name, stopped: settings.stopped });
}

/** @param {string} build Gangway's own */
async function isUpgradeOnDisk(build) {
  if (build === chrome.runtime.getManifest().version_name) return false;
  return (await (await fetch("manifest.json", { cache: "no-store" })).json()).version_name === build;
}

/**
 * Spends a one-time code on the lasting secret.
 * @param {string} code
 */
async function pair(code) {
  const [, digits, secret] = /^(\d{4,5})-([A-Z2-7]{26})$/.exec(code.replace(/\s/g, "").toUpperCase()) ?? [];
  if (!secret) throw new Error("That is not a whole code. Copy the line that “gangway browser pair” prints.");
  const port = Number(digits);
  if (!(await isListening(port))) throw new Error("Gangway is not waiting for that code. Run “gangway browser pair” again.");
  const { channel, welcome } = await dial({ port, secret }).catch(() => {
    throw new Error("Gangway did not accept that code.");
  });
  try {
    if (!welcome.secret) throw new Error("Gangway did not accept that code.");
    await change({ pairing: { port, secret: welcome.secret } });
    channel.send(introduction());
  } finally {
    await channel.close();
  }
}

/** @param {Request} request */
async function obey(request) {
  await loaded;
  if (request.action === "pair") return pair(request.code);
  return change(request.action === "forget" ? {} : { ...settings, stopped: request.action === "stop" });
}

chrome.runtime.onMessage.addListener((request, sender, reply) => {
  if (sender.origin !== location.origin) return false;
  obey(request).then(() => reply(""), (error) => reply(error.message));
  return true;
});

chrome.debugger.onEvent.addListener((source, method, params) => control?.heard(source, method, params));
chrome.debugger.onDetach.addListener(({ tabId = 0 }, reason) => {
  // That is the Cancel button of the browser's own banner.
  if (reason === "canceled_by_user") void obey({ action: "stop" });
  else control?.detached(tabId);
});
const tabsChanged = () => void control?.targets.list();
chrome.tabs.onCreated.addListener(tabsChanged);
chrome.tabs.onUpdated.addListener(tabsChanged);
chrome.tabs.onReplaced.addListener(tabsChanged);
chrome.tabs.onRemoved.addListener(tabsChanged);
chrome.webNavigation.onCreatedNavigationTarget.addListener((opening) => control?.tabOpened(opening));
chrome.downloads.onChanged.addListener((delta) => void control?.downloads.changed(delta));

// These two start the worker with the browser, and again if the browser has ended it.
chrome.runtime.onStartup.addListener(keepLooking);
chrome.alarms.onAlarm.addListener(keepLooking);
void chrome.alarms.create({ periodInMinutes: 0.5 });
void keepLooking();
