// Words each <time data-show> in the reader's zone. The server sends only absolute times.
import { setText } from "./morph.js";

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const date = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23" });
let serverAhead = 0;

/**
 * Keeps "5 s ago" true on a device whose clock is off.
 * @param {string | null} header a reply's Date, which has whole seconds
 */
export function setServerTime(header) {
  const ahead = Date.parse(header ?? "") - Date.now();
  serverAhead = Math.abs(ahead) > 3 * second ? ahead : 0;
}

/** @param {number} span in milliseconds */
function roughly(span) {
  if (span < minute) return `${Math.floor(span / second)} s`;
  if (span < hour) return `${Math.floor(span / minute)} min`;
  return span < 2 * day ? `${Math.floor(span / hour)} h` : `${Math.floor(span / day)} days`;
}

/**
 * @param {Date} moment
 * @param {string | undefined} show
 */
function word(moment, show) {
  const past = Date.now() + serverAhead - moment.getTime();
  switch (show) {
    case "ago":
      if (Math.abs(past) < 5 * second) return "just now";
      return past > 0 ? `${roughly(past)} ago` : `in ${roughly(-past)}`;
    case "elapsed":
      return roughly(Math.max(past, 0));
    case "clock":
      return clock.format(moment);
    default:
      return date.format(moment);
  }
}

/** @param {Element} root */
export function showTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    if (time.firstChild instanceof Text && !Number.isNaN(moment.getTime())) {
      time.title ||= date.format(moment);
      setText(time.firstChild, word(moment, time.dataset.show));
    }
  }
}
