// Fields whose values must not leave the page.

import { roots } from "./dom.js";

/** @type {WeakSet<Element>} */
const passwordFields = new WeakSet();
const passwordName = /(passw(or)?d|passphrase|pwd)[-_]?(\d|again|confirm(ation)?|field|input)?\]?$/i;

/**
 * Whether a field holds a password. It still does after "show password" has changed its type.
 * @param {Element} element
 */
export function isPassword(element) {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  const dotted = /disc|circle|square/.test(getComputedStyle(element).getPropertyValue("-webkit-text-security"));
  const named = element.type === "text" && [element.name, element.id].some((name) => passwordName.test(name));
  if (element.type === "password" || dotted || named || /-password\b/i.test(element.getAttribute("autocomplete") ?? "")) {
    passwordFields.add(element);
  }
  return passwordFields.has(element);
}

/**
 * Has a field treated as a password's, in case the page reformats the secret that goes into it.
 * @param {Element} field
 */
export function conceal(field) {
  passwordFields.add(field);
}

/** The password fields of the document, hidden ones and those of templates too. */
export function passwordInputs() {
  /** @type {(tree: ParentNode) => Element[]} */
  const fieldsIn = (tree) =>
    [...tree.querySelectorAll("input, textarea, template")].flatMap((found) => (found instanceof HTMLTemplateElement ? fieldsIn(found.content) : found));
  const fields = roots().flatMap(fieldsIn);
  return /** @type {(HTMLInputElement | HTMLTextAreaElement)[]} */ (fields.filter(isPassword));
}

/** What the password fields hold, so that it can be masked wherever the page repeats it. */
export function passwords() {
  return passwordInputs().flatMap((field) => field.value || []);
}

/** @type {Animation[]} */
const veils = [];

/** Blanks the password fields that show their text, by an animation, which leaves the DOM as it is. */
export function veil() {
  const shown = passwordInputs().filter((field) => field.value && field.type !== "password");
  const blank = { filter: "contrast(0)", backgroundColor: "gray" };
  veils.push(...shown.map((field) => field.animate([blank, blank], { duration: 60_000 })));
  return shown.length > 0;
}

export function unveil() {
  for (const animation of veils.splice(0)) animation.cancel();
}
