// The shortcuts that the dialog in layout.html lists.
import { preference } from "./controls.js";

/** @param {string} selector */
function all(selector) {
  return [...document.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/** @param {1 | -1} step */
function moveToRow(step) {
  const from = document.activeElement ?? document.body;
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = all("main [data-row]").filter((row) => from.compareDocumentPosition(row) & side);
  beyond.at(step > 0 ? 0 : -1)?.focus();
}

/**
 * @param {string} key
 * @returns {(() => void) | undefined}
 */
function action(key) {
  /** @type {Record<string, () => void>} */
  const actions = {
    "/": () => all("[role=search] [name=q]").at(-1)?.focus(),
    "?": () => all("#help")[0].click(),
    j: () => moveToRow(1),
    k: () => moveToRow(-1),
    p: () => all("#live")[0].click(),
    t: () => all("#theme")[0].click(),
  };
  return /^[1-9]$/.test(key) ? () => all(".side nav a")[Number(key) - 1]?.click() : actions[key];
}

export function startKeys() {
  const dialog = document.querySelector("dialog");
  const enabled = dialog?.querySelector("input");
  if (!dialog || !enabled) return;
  document.getElementById("help")?.addEventListener("click", () => dialog.showModal());
  // Dictation types single keys by accident, so they can be turned off.
  enabled.checked = preference("keys") !== "off";
  enabled.addEventListener("change", () => preference("keys", enabled.checked ? "" : "off"));

  document.addEventListener("keydown", (event) => {
    if (dialog.open || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target instanceof HTMLElement && event.target.matches("input, select")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const act = enabled.checked && action(event.key);
    if (act) {
      event.preventDefault();
      act();
    }
  });
}
