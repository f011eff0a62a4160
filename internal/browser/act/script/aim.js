// Works out where the pointer can reach an element, and makes sure that it did.

import { children, idOf, native, parent, shadow, visible } from "../../page/script/dom.js";
import { labelsOf } from "../../page/script/aria.js";
import { contains, control, disabled } from "./field.js";

/** @typedef {{x?: number, y?: number, problem?: string, cover?: number}} Aim */

/** @param {Element} element */
function labels(element) {
  return element instanceof HTMLInputElement ? labelsOf(element) : [];
}

/**
 * What a person would click for an element. A styled checkbox hides itself and shows its label.
 * @param {Element} element
 */
export function surface(element) {
  const shown = visible(element);
  if (shown && native(element).getBoundingClientRect().width > 1) return element;
  const styled = native(element).matches("[type=checkbox], [type=radio], [type=file]");
  return (styled && labels(element).find(visible)) || (shown ? element : null);
}

/**
 * @param {number} x
 * @param {number} y
 */
export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let inner; element && (inner = shadow(element)?.elementFromPoint(x, y)) && inner !== element && contains(element, inner); ) element = inner;
  return element;
}

/**
 * Whether a click at a point would go to an element.
 * @param {Element} element
 * @param {number} x
 * @param {number} y
 */
function reaches(element, x, y) {
  const top = elementAt(x, y);
  if (!top) return false;
  if (contains(element, top)) return true;
  // A link in a label would take the click for itself.
  if (labels(element).some((label) => contains(label, top))) return !native(top).closest("a[href], button");
  // Text in a slot counts as its host's, and the caption of a button often lets the pointer through.
  if (shadow(top) && contains(top, element)) return shadow(top)?.elementsFromPoint(x, y).includes(element) ?? false;
  return top === native(element).closest("button, a[href], label, [role=button]");
}

/** Resolves at the next frame, or soon if the page draws none. */
export function nextFrame() {
  return new Promise((resolve) => {
    requestAnimationFrame(resolve);
    // Where scripts are off, setTimeout never calls back, and puts an error in the page's console.
    AbortSignal.timeout(100).addEventListener("abort", resolve);
  });
}

/**
 * @param {Element} element
 * @returns {DOMRect[]}
 */
function boxes(element) {
  const own = [...native(element).getClientRects()];
  return own.length ? own : children(element).flatMap((child) => {
    if (child instanceof Element) return boxes(child);
    const range = document.createRange();
    range.selectNode(child);
    return [...range.getClientRects()];
  });
}

const spots = [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]];

/**
 * @param {Element} element
 * @param {Element} face
 * @param {boolean} uncovered
 * @returns {Aim}
 */
function openSpot(element, face, uncovered) {
  /** @type {Aim} */
  let failure = { problem: "outside" };
  for (const box of boxes(face).slice(0, 8)) {
    const left = Math.max(box.left, 0), width = Math.min(box.right, innerWidth) - left;
    const top = Math.max(box.top, 0), height = Math.min(box.bottom, innerHeight) - top;
    if (width <= 0 || height <= 0) continue;
    for (const [across, down] of spots) {
      const x = left + width * across, y = top + height * down;
      if (!uncovered || reaches(element, x, y)) return { x, y };
      const cover = elementAt(x, y);
      if (cover && !failure.cover) failure = { problem: "covered", cover: idOf(cover) };
    }
  }
  return failure;
}

/**
 * A button that only pulses keeps its middle still.
 * @param {Element} element
 */
function middle(element) {
  const box = boxes(element)[0] ?? new DOMRect();
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

/**
 * Whether a short animation moves an element or what holds it. Two frames can miss its slow start.
 * @param {Element} element
 */
function carried(element) {
  const geometry = /^(transform|translate|left|right|top|bottom|inset|margin|width|height)/;
  for (let at = /** @type {Element | null} */ (element); at; at = parent(at)) {
    for (const { effect, playState } of native(at).getAnimations()) {
      if (playState !== "running" || !(effect instanceof KeyframeEffect) || Number(effect.getComputedTiming().endTime) > 2000) continue;
      if (effect.getKeyframes().some((frame) => Object.keys(frame).some((property) => geometry.test(property)))) return true;
    }
  }
  return false;
}

/**
 * Scrolls to an element if need be, and returns a point at which it is still and uncovered.
 * @param {Element} element
 * @param {{enabled: boolean, uncovered: boolean, attempt: number}} needs
 * @returns {Promise<Aim>}
 */
export async function aim(element, { enabled, uncovered, attempt }) {
  const face = surface(element);
  if (!face) return { problem: "hidden" };
  if (enabled && disabled(control(element))) return { problem: "disabled" };
  // Only scrolling tells whether a frame is in view. Other alignments get past sticky bars.
  const block = /** @type {const} */ (["center", "end", "start"])[attempt % 3];
  if (openSpot(element, face, true).problem || (window !== top && attempt > 0)) native(face).scrollIntoView({ block, inline: "center", behavior: "instant" });
  else if (window !== top) native(face).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  await nextFrame();
  const before = middle(face);
  await nextFrame();
  if (!native(element).isConnected) return { problem: "hidden" };
  const after = middle(face);
  const still = Math.hypot(after.x - before.x, after.y - before.y) < 0.5 && !carried(face);
  return still ? openSpot(element, face, uncovered) : { problem: "moving" };
}

/**
 * Turns a point inside a frame into one in the document that holds the frame.
 * @param {HTMLElement} owner
 * @param {{x: number, y: number}} inner
 * @returns {Aim}
 */
export function outward(owner, inner) {
  const box = owner.getBoundingClientRect(), style = getComputedStyle(owner);
  if (!visible(owner)) return { problem: "hidden" };
  const x = box.left + (owner.clientLeft + parseFloat(style.paddingLeft) + inner.x) * (box.width / owner.offsetWidth);
  const y = box.top + (owner.clientTop + parseFloat(style.paddingTop) + inner.y) * (box.height / owner.offsetHeight);
  const cover = elementAt(x, y);
  return cover === owner ? { x, y } : cover ? { problem: "covered", cover: idOf(cover) } : { problem: "outside" };
}

/** @typedef {{stop: AbortController, arrived: boolean, judged: boolean, missed: boolean, drag: Event | null}} Watch */

/** @type {Watch | null} */
let watch = null;

/**
 * Watches the coming press, and keeps it from the page if the element is no longer under it.
 * @param {Element} element
 */
export function guard(element) {
  watch?.stop.abort();
  /** @type {Watch} */
  const now = { stop: new AbortController(), arrived: false, judged: false, missed: false, drag: null };
  watch = now;
  // A person may use this tab too, so a guard that nobody lifts must lapse.
  const options = { capture: true, signal: AbortSignal.any([now.stop.signal, AbortSignal.timeout(10_000)]) };
  addEventListener("pointermove", (event) => (now.arrived ||= event.isTrusted), options);
  addEventListener("dragstart", (event) => (now.drag = event), options);
  for (const type of /** @type {const} */ (["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"])) {
    addEventListener(type, (event) => {
      if (!event.isTrusted) return;
      if (!now.judged) now.missed = !native(element).isConnected || !reaches(element, event.clientX, event.clientY);
      now.judged = true;
      if (!now.missed) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }, options);
  }
}

/**
 * What the guard has seen.
 * @param {boolean} lift
 */
export function guarded(lift) {
  if (lift) watch?.stop.abort();
  return { arrived: watch?.arrived, unfelt: !watch?.judged, missed: watch?.missed, dragging: watch?.drag?.defaultPrevented === false };
}

/**
 * Scrolls an element to the middle of the view, if it is visible.
 * @param {Element} element
 */
export function reveal(element) {
  const face = surface(element);
  native(face)?.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return face !== null;
}
