// Reads and prepares form controls.

import { focused, idOf, native, parent, shadow, squeeze, visible } from "../../page/script/dom.js";
import { role } from "../../page/script/aria.js";
import { isPassword } from "../../page/script/password.js";

/**
 * @param {Element} element
 * @param {Element | null} inner
 */
export function contains(element, inner) {
  while (inner && inner !== element) inner = parent(inner);
  return inner !== null;
}

/**
 * The control that an element stands for: a label's, or the one that a custom element wraps.
 * @param {Element} element
 * @returns {Element}
 */
export function control(element) {
  if (native(element).matches("input, select, textarea, button, a[href], [role], [contenteditable]")) return element;
  const wrapped = shadow(element)?.querySelectorAll("input, select, textarea");
  return wrapped?.length === 1 ? wrapped[0] : (native(element).closest("label")?.control ?? element);
}

/** @param {Element} element */
export function disabled(element) {
  if (native(element).matches(":disabled") || native(element).closest("button")?.matches(":disabled")) return true;
  for (let at = /** @type {Element | null} */ (element); at; at = parent(at)) {
    if (native(at).hasAttribute("aria-disabled")) return native(at).getAttribute("aria-disabled") === "true";
  }
  return false;
}

/**
 * Null for what cannot be checked.
 * @param {Element} element
 */
export function checked(element) {
  if (element instanceof HTMLInputElement) return /^(checkbox|radio)$/.test(element.type) ? element.checked : null;
  const state = native(element).getAttribute("aria-checked") ?? native(element).getAttribute("aria-pressed");
  return state === null && !/checkbox|radio|switch/.test(role(element)) ? null : state === "true";
}

/** @param {Element} element */
function kindOf(element) {
  if (checked(element) !== null) return /radio/.test(role(element)) ? "radio" : "checkbox";
  if (element instanceof HTMLSelectElement) return "select";
  if (element instanceof HTMLInputElement) {
    if (/^(date|time|datetime-local|month|week|color|range)$/.test(element.type)) return "picker";
    return element.type === "file" ? "file" : /^(button|submit|reset|image|hidden)$/.test(element.type) ? "" : "text";
  }
  if (element instanceof HTMLTextAreaElement || (element instanceof HTMLElement && native(element).isContentEditable)) return "text";
  return /^(combobox|listbox)$/.test(role(element)) ? role(element) : "";
}

/**
 * What sort of control an element is, and what keeps it from being changed.
 * @param {Element} element
 */
export function inspect(element) {
  const field = control(element);
  const readOnly = native(field).matches("input[readonly], textarea[readonly], [aria-readonly=true]");
  return {
    control: idOf(field),
    kind: kindOf(field),
    checked: checked(field),
    password: isPassword(field),
    multiple: native(field).matches("[multiple], [aria-multiselectable=true]"),
    suggests: native(field).matches("[role=combobox]"),
    expanded: native(field).matches("[aria-expanded=true]"),
    problem: disabled(field) ? "disabled" : !visible(field) ? "hidden" : readOnly ? "readonly" : "",
  };
}

/** The password field that has the keyboard, if one does. */
export function focusedPassword() {
  const element = focused();
  return { elements: element && document.hasFocus() && isPassword(element) ? [idOf(element)] : [] };
}

/**
 * Gives an element the keyboard, and says whether it kept it.
 * @param {HTMLElement} element
 * @param {"all" | "end" | ""} selection
 */
export function focus(element, selection) {
  const had = contains(element, focused());
  let host = element;
  for (let above; native(host).isContentEditable && (above = native(host).parentElement) && native(above).isContentEditable; ) host = above;
  native(host).focus();
  if (!contains(host, focused())) return false;
  if (selection === "" || (selection === "end" && had)) return true;
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    element.select();
    // Unlike setSelectionRange, this works in email and number fields too.
    if (selection === "end") getSelection()?.modify("move", "forward", "documentboundary");
  } else if (native(element).isContentEditable) {
    getSelection()?.selectAllChildren(element);
    if (selection === "end") getSelection()?.collapseToEnd();
  }
  return true;
}

/**
 * Whether a field could hold a value. If not, it returns an example of one that it could.
 * @param {Element} element
 * @param {string} value
 */
export function misfit(element, value) {
  if (!(element instanceof HTMLInputElement) || value === "") return "";
  /** @type {Record<string, string>} */
  const examples = {
    number: "12.5", date: "2030-12-31", time: "23:59", "datetime-local": "2030-12-31T23:59", month: "2030-12", week: "2030-W52", color: "#00ff7f",
    range: `${element.min || 0} to ${element.max || 100}, in steps of ${element.step || 1}`,
  };
  if (!examples[element.type]) return "";
  const trial = /** @type {HTMLInputElement} */ (element.cloneNode());
  trial.value = value;
  const kept = element.type === "range" ? Number(trial.value) === Number(value) : element.type === "color" ? trial.value === value.toLowerCase() : trial.value !== "";
  return kept ? "" : examples[element.type];
}

/** @param {Element} element */
function announce(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/**
 * Sets a field whose picker is the browser's own window, which input events do not reach.
 * @param {HTMLInputElement} element
 * @param {string} value
 */
export function pick(element, value) {
  element.value = value;
  announce(element);
}

/**
 * Selects options by label or value, or else changes nothing and says why.
 * @param {HTMLSelectElement} element
 * @param {string[]} wanted
 */
export function choose(element, wanted) {
  const options = [...element.options].filter((option) => !option.matches(":disabled"));
  const chosen = new Set();
  for (const want of wanted) {
    const words = squeeze(want);
    const found = [
      options.filter((option) => squeeze(option.label) === words),
      options.filter((option) => option.value === want),
      options.filter((option) => squeeze(option.label).toLowerCase() === words.toLowerCase()),
    ].find((some) => some.length) ?? [];
    if (new Set(found.map((option) => option.value)).size > 1) return { problem: "ambiguous", options: found.slice(0, 30).map((option) => option.value) };
    if (!found.length) {
      const near = options.filter((option) => option.label.toLowerCase().includes(words.toLowerCase().slice(0, 3)));
      return { problem: "missing", options: [...new Set([...near, ...options])].slice(0, 30).map((option) => option.label) };
    }
    chosen.add(found[0]);
  }
  element.focus();
  for (const option of element.options) option.selected = chosen.has(option);
  announce(element);
  return {};
}

/** @param {Element} element */
function formOf(element) {
  if (element instanceof HTMLFormElement) return element;
  const field = control(element);
  if ("form" in field && field.form instanceof HTMLFormElement) return field.form;
  let above = parent(field);
  while (above && !(above instanceof HTMLFormElement)) above = parent(above);
  return above;
}

/**
 * How a person would send the form of an element, and the fields that would stop them.
 * @param {Element} element
 */
export function submission(element) {
  const form = formOf(element);
  if (!form) return {};
  const tree = /** @type {Document | ShadowRoot} */ (native(form).getRootNode());
  const fields = /** @type {HTMLInputElement[]} */ ([...tree.querySelectorAll("input, select, textarea, button")]).filter((field) => field.form === form);
  const buttons = fields.filter((field) => /^(submit|image)$/.test(field.type) && visible(field));
  const button = buttons.find((one) => contains(one, element)) ?? buttons[0];
  const lenient = native(form).noValidate || button?.formNoValidate;
  const invalid = lenient ? [] : fields.filter((field) => field.willValidate && !field.validity.valid).slice(0, 10);
  return { form: true, button: button && idOf(button), invalid: invalid.map((field) => ({ field: idOf(field), why: field.validationMessage })) };
}

/**
 * Sends a form that has no button.
 * @param {Element} element
 */
export function submit(element) {
  native(formOf(element))?.requestSubmit();
}

/**
 * Puts a file that exists only in memory into a file field.
 * @param {HTMLInputElement} element
 * @param {string} name
 * @param {string} base64
 */
export function attach(element, name, base64) {
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name));
  element.files = transfer.files;
  announce(element);
}

/**
 * How many of a field's files the browser can open.
 * @param {HTMLInputElement} element
 */
export async function countReadable(element) {
  const starts = [...(element.files ?? [])].map(async (file) => {
    const reader = file.stream().getReader();
    await reader.read();
    await reader.cancel();
  });
  return (await Promise.allSettled(starts)).filter(({ status }) => status === "fulfilled").length;
}
