// Asks for the page again while it is in sight, and shows what changed.
import { morph } from "./morph.js";
import { setServerTime, showTimes } from "./times.js";

const interval = 1000;
const longestRetry = 8000;
const patience = 35_000;
const labels = { live: "Live", paused: "Paused", offline: "Offline" };

/**
 * @param {HTMLElement} main
 * @param {HTMLElement} indicator says whether the page is current, and pauses it
 */
export async function startLive(main, indicator) {
  let paused = false, failures = 0, tag = "";
  /** @type {Element | null} */
  let latest = null;
  let wake = () => {};

  function indicate() {
    const state = paused ? "paused" : failures > 0 ? "offline" : "live";
    indicator.hidden = !main.hasAttribute("data-live");
    if (indicator.dataset.state === state) return;
    indicator.dataset.state = state;
    indicator.firstElementChild?.replaceChildren(labels[state]);
  }

  function show() {
    if (!latest) return;
    showTimes(latest);
    morph(main, latest);
  }

  async function refresh() {
    const reply = await fetch(location.href, {
      cache: "no-store", headers: tag ? { "If-None-Match": tag } : {}, signal: AbortSignal.timeout(patience),
    });
    // The session has ended, and the same address now gives the sign-in form.
    if (reply.status === 401) return location.reload();
    setServerTime(reply.headers.get("Date"));
    if (reply.status === 304) return;
    if (!reply.ok && reply.status !== 404) throw new Error(`status ${reply.status}`);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const content = page.getElementById(main.id);
    if (!content) throw new Error("something else answered, such as a proxy");
    if (paused) return;
    [latest, tag, document.title] = [content, reply.headers.get("ETag") ?? "", page.title];
    show();
  }

  indicator.addEventListener("click", () => {
    paused = !paused;
    indicate();
    wake();
  });
  document.addEventListener("visibilitychange", () => wake());

  // Output that was held for a reader must still catch up after its job has ended.
  const held = () => main.querySelector("[data-held]") !== null;
  for (indicate(); main.hasAttribute("data-live") || held(); indicate()) {
    await new Promise((resolve) => {
      wake = () => resolve(undefined);
      setTimeout(wake, Math.min(interval * 2 ** failures, longestRetry));
    });
    if (paused || document.hidden) continue;
    if (held()) show();
    if (main.hasAttribute("data-live")) failures = await refresh().then(() => 0, () => failures + 1);
  }
}
