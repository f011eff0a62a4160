// Finds the elements that a target names.

import { children, idOf, native, parent, roots, visible } from "../../page/script/dom.js";
import { givenName, isControl, label, name, role } from "../../page/script/aria.js";
import { surface } from "./aim.js";
import { checked, control, disabled } from "./field.js";

/** @typedef {{css?: string, text?: string, role?: string, label?: string, placeholder?: string}} Target */

const exact = 0, anyCase = 1, part = 2, none = 3;

/**
 * Markup decides where white space falls, so none of it counts.
 * @param {string} text
 */
function packed(text) {
  return text.replace(/[\s\u00ad\u200b]+/g, "").normalize();
}

/**
 * How well the best of some texts matches.
 * @param {string} wanted
 * @param {(string | null)[]} texts
 */
function rank(wanted, ...texts) {
  const want = packed(wanted), lower = want.toLowerCase();
  return Math.min(...texts.map((text) => {
    const have = packed(text ?? "");
    if (have === want) return exact;
    return have.toLowerCase() === lower ? anyCase : have.toLowerCase().includes(lower) ? part : none;
  }));
}

/**
 * The text inside an element. Hidden parts count only if all of it is hidden.
 * @param {Element} element
 * @param {Map<Element, string>} known
 * @returns {string}
 */
function inside(element, known) {
  let text = known.get(element);
  if (text !== undefined) return text;
  text = "";
  for (const child of children(element)) {
    if (child instanceof Text) text += child.data;
    else if (child instanceof Element && (rendered(child) || !rendered(element))) text += inside(child, known);
  }
  known.set(element, text);
  return text;
}

/** @param {Element} element */
function rendered(element) {
  return native(element).checkVisibility() || getComputedStyle(element).display === "contents";
}

/**
 * The matches in this document, each with its rank. Null if the CSS is invalid.
 * @param {Target} target
 */
function matches(target) {
  /** @type {Element[]} */
  let all;
  try {
    all = roots().flatMap((root) => [...root.querySelectorAll(target.css || "*")]);
  } catch {
    return null;
  }
  const known = new Map();
  const textAlone = !target.css && !target.role && !target.label && !target.placeholder;
  /** @type {Map<Element, number>} */
  const found = new Map();
  for (const element of all) {
    if (target.role && role(element) !== target.role.toLowerCase()) continue;
    let worst = exact;
    if (target.placeholder) worst = rank(target.placeholder, native(element).getAttribute("placeholder"), native(element).getAttribute("aria-placeholder"));
    if (target.label) worst = Math.max(worst, rank(target.label, target.role ? name(element) : labelOf(element)));
    if (target.text && worst < none) {
      worst = Math.max(worst, rank(target.text, inside(element, known), target.role ? name(element) : caption(element)));
    }
    if (worst < none) found.set(element, worst);
  }
  if (textAlone) keepInnermost(found);
  return found;
}

/**
 * Asking every element for its labels would search the document each time.
 * @param {Element} element
 */
function labelOf(element) {
  return native(element).matches("input, select, textarea, button, output, meter, progress, [aria-label], [aria-labelledby]") || native(element).localName.includes("-") ? label(element) : "";
}

/**
 * The words on an element that are not its content. A field's label is an element of its own.
 * @param {Element} element
 */
function caption(element) {
  return native(element).matches("img, input:is([type=button], [type=submit], [type=reset], [type=image]), [aria-label]") ? givenName(element) : "";
}

/**
 * Drops what matches only because something inside it does.
 * @param {Map<Element, number>} found
 */
function keepInnermost(found) {
  for (const [element, ranked] of [...found]) {
    const shown = visible(element);
    for (let above = parent(element); above; above = parent(above)) {
      if ((found.get(above) ?? -1) >= ranked && (shown || !visible(above))) found.delete(above);
    }
  }
}

/**
 * Leaves out what a modal dialog has put out of reach, unless that is all there is.
 * @param {Element[]} elements
 */
function withinReach(elements) {
  if (elements.length < 2) return elements;
  const modal = roots().some((root) => root.querySelector("dialog:modal"));
  const reachable = elements.filter((element) => {
    for (let at = /** @type {Element | null} */ (element); at; at = parent(at)) {
      // A page that draws its own dialogs marks the rest of itself in one of these ways.
      if (native(at).matches("[inert], body > [aria-hidden=true]")) return false;
      if (modal && native(at).matches("dialog:modal")) return true;
    }
    return !modal;
  });
  return reachable.length ? reachable : elements;
}

/**
 * The matches of the best rank: the visible ones, if there are any.
 * @param {Target} target
 */
export function search(target) {
  const found = matches(target);
  if (!found) return { invalid: true };
  let best = none;
  for (const ranked of found.values()) best = Math.min(best, ranked);
  const top = [...found.keys()].filter((element) => found.get(element) === best);
  const shown = withinReach(top.filter((element) => surface(element)));
  return { rank: best, visible: shown.length > 0, elements: (shown.length ? shown : top).map(idOf) };
}

/**
 * Whether an element is in a state that a caller can wait for.
 * @param {Element} element
 * @param {string} state
 */
export function is(element, state) {
  switch (state) {
    case "visible": return visible(element);
    case "enabled": return surface(element) !== null && !disabled(control(element));
    case "disabled": return disabled(control(element));
    case "checked": return checked(control(element)) === true;
    case "unchecked": return checked(control(element)) === false;
    default: return true;
  }
}

/**
 * The first match of any rank that is in a state.
 * @param {Target} target
 * @param {string} state
 */
export function firstIn(target, state) {
  const found = matches(target);
  if (!found) return { invalid: true };
  return { elements: [...found.keys()].filter((element) => is(element, state)).slice(0, 1).map(idOf) };
}

/**
 * The visible controls whose names are most like a target's words.
 * @param {Target} target
 */
export function similar(target) {
  const wanted = (target.text || target.label || target.placeholder || target.css || "").toLowerCase();
  const pairs = [...new Set([...wanted.slice(1, 200)].map((_, at) => wanted.slice(at, at + 2)))];
  const scored = roots().flatMap((root) => [...root.querySelectorAll("*")]).flatMap((element) => {
    if (!isControl(role(element)) || !visible(element)) return [];
    const words = `${name(element)} ${native(element).id}`.toLowerCase();
    const score = pairs.filter((pair) => words.includes(pair)).length / (pairs.length || 1) + (role(element) === target.role ? 0.5 : 0);
    return score >= 0.4 ? [{ element, score }] : [];
  });
  return { elements: scored.sort((a, b) => b.score - a.score).slice(0, 5).map(({ element }) => idOf(element)) };
}
