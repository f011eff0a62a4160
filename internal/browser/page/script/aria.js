// Roles, names and states, after WAI-ARIA, HTML-AAM and the accessible name computation.

import { children, inline, native, parent, squeeze } from "./dom.js";
import { isPassword } from "./password.js";

/** @param {string} list */
function words(list) {
  return new Set(list.split(" "));
}

const controls = words(
  "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem",
);
const structures = words(
  "alert alertdialog application article banner blockquote caption cell code columnheader complementary contentinfo definition dialog document feed figure " +
    "form generic grid gridcell group heading img list listitem log main marquee math menu menubar meter navigation note paragraph progressbar radiogroup " +
    "region row rowgroup rowheader scrollbar search separator status table tablist tabpanel term timer toolbar tooltip tree treegrid",
);
const fields = words("input select textarea");
const namedByContent = words(
  "button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox menuitemradio option radio row rowheader switch tab tooltip treeitem",
);

const rolesOfTags = new Map(
  Object.entries({
    article: "article", aside: "complementary", audio: "audio", blockquote: "blockquote", button: "button", canvas: "canvas",
    details: "group", dialog: "dialog", embed: "iframe", fieldset: "group", figure: "figure", form: "form", frame: "iframe",
    h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", hr: "separator",
    iframe: "iframe", li: "listitem", main: "main", math: "math", menu: "list", meter: "meter", nav: "navigation", object: "iframe",
    ol: "list", optgroup: "group", option: "option", output: "status", p: "paragraph", progress: "progressbar", search: "search",
    summary: "button", table: "table", tbody: "rowgroup", td: "cell", textarea: "textbox", tfoot: "rowgroup", thead: "rowgroup",
    tr: "row", ul: "list", video: "video",
  }),
);
const rolesOfInputs = new Map(
  Object.entries({
    button: "button", checkbox: "checkbox", file: "button", hidden: "", image: "button", number: "spinbutton", radio: "radio",
    range: "slider", reset: "button", search: "searchbox", submit: "button",
  }),
);

/**
 * Whether a role is one that a person operates.
 * @param {string} role
 */
export function isControl(role) {
  return controls.has(role);
}

/**
 * Whether a role takes its name from what it contains.
 * @param {string} role
 */
export function isNamedByContent(role) {
  return namedByContent.has(role);
}

/**
 * An element's role, or "" if it has none.
 * @param {Element} element
 */
export function role(element) {
  const implied = impliedRole(element);
  if (implied === "iframe") return implied;
  for (const given of native(element).getAttribute("role")?.toLowerCase().split(/\s+/) ?? []) {
    if (given === "none" || given === "presentation") return controls.has(implied) ? implied : "";
    if (given === "image") return "img";
    if (controls.has(given) || structures.has(given)) return given === "generic" ? "" : given;
  }
  return implied;
}

/** @param {Element} element */
function impliedRole(element) {
  if (element instanceof HTMLInputElement) return rolesOfInputs.get(element.type) ?? (element.list ? "combobox" : "textbox");
  if (element instanceof HTMLSelectElement) return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (isEditor(element)) return "textbox";
  switch (native(element).localName) {
    case "a":
    case "area":
      return element.hasAttribute("href") ? "link" : "";
    case "img":
      return element.getAttribute("alt") === "" && !givenName(element) ? "" : "img";
    case "svg":
      return givenName(element) ? "img" : "";
    case "section":
      return givenName(element) ? "region" : "";
    case "th":
      return element.getAttribute("scope") === "row" ? "rowheader" : "columnheader";
    case "header":
    case "footer":
      if (native(parent(element))?.closest("article, aside, main, nav, section")) return "";
      return element.localName === "header" ? "banner" : "contentinfo";
  }
  return rolesOfTags.get(native(element).localName) ?? "";
}

/**
 * Whether an element is the top of an editable region.
 * @param {Element} element
 */
function isEditor(element) {
  if (element === document.body && document.designMode === "on") return true;
  if (!(element instanceof HTMLElement)) return false;
  const own = native(element);
  return own.hasAttribute("contenteditable") && own.isContentEditable && !native(own.parentElement)?.isContentEditable;
}

/**
 * What labels an element: aria-labelledby, aria-label or <label>.
 * @param {Element} element
 */
export function label(element) {
  const ids = native(element).getAttribute("aria-labelledby")?.split(/\s+/);
  if (ids) {
    const tree = /** @type {Document | ShadowRoot} */ (native(element).getRootNode());
    const sources = ids.flatMap((id) => tree.getElementById(id) ?? []);
    const joined = squeeze(sources.map((source) => native(source).getAttribute("aria-label") || content(source, element)).join(" "));
    if (joined) return joined;
  }
  const own = squeeze(native(element).getAttribute("aria-label") ?? "");
  // A custom element that takes part in forms keeps its labels to itself.
  if (own || !("labels" in element || native(element).localName.includes("-"))) return own;
  return squeeze(labelsOf(element).map((source) => content(source, element)).join(" "));
}

/** @type {Map<Node, Map<Element | null, HTMLLabelElement[]>>} */
const labelIndex = new Map();

/**
 * An element's own `labels` searches the whole document, which for thousands of controls takes seconds.
 * This index lasts only while the script runs, when the page cannot change.
 * @param {Element} element
 */
export function labelsOf(element) {
  const tree = /** @type {Document | ShadowRoot} */ (native(element).getRootNode());
  let index = labelIndex.get(tree);
  if (!index) {
    index = Map.groupBy(tree.querySelectorAll("label"), (source) => source.control);
    labelIndex.set(tree, index);
    Promise.resolve().then(() => labelIndex.clear());
  }
  return index.get(element) ?? [];
}

const captions = new Map(Object.entries({ fieldset: "legend", figure: "figcaption", svg: "title", table: "caption" }));

/**
 * The name that an element has apart from its content and its tooltip.
 * @param {Element} element
 * @returns {string}
 */
export function givenName(element) {
  const labelled = label(element);
  if (labelled) return labelled;
  if (element instanceof HTMLInputElement) {
    if (element.type === "image") return squeeze(element.alt || element.value || "Submit");
    if (element.type === "submit") return squeeze(element.value || "Submit");
    if (element.type === "reset") return squeeze(element.value || "Reset");
    return element.type === "button" ? squeeze(element.value) : "";
  }
  if (element instanceof HTMLImageElement || element instanceof HTMLAreaElement) return squeeze(element.alt);
  const tag = captions.get(native(element).localName);
  const caption = tag && native(element).querySelector(`:scope > ${tag}`);
  if (!caption) return "";
  return squeeze(tag === "title" ? caption.textContent : content(caption, element));
}

/**
 * The name of last resort.
 * @param {Element} element
 */
export function hint(element) {
  const own = native(element);
  return squeeze(own.getAttribute("title") || own.getAttribute("placeholder") || own.getAttribute("aria-placeholder") || "");
}

/**
 * An element's accessible name.
 * @param {Element} element
 */
export function name(element) {
  return givenName(element) || (namedByContent.has(role(element)) && contentName(element)) || hint(element);
}

/**
 * The name that an element's content gives it.
 * @param {Element} element
 */
export function contentName(element) {
  return squeeze(content(element, element));
}

/**
 * The words inside an element, leaving out the one that is being named.
 * @param {Element} element
 * @param {Element} named
 * @param {boolean} hiddenToo a hidden label still names
 * @returns {string}
 */
function content(element, named, hiddenToo = !native(element).checkVisibility({ visibilityProperty: true }) && getComputedStyle(element).display !== "contents") {
  let text = generated(element, "::before");
  for (const child of children(element)) {
    if (child instanceof Text) text += child.data;
    if (!(child instanceof Element) || child === named) continue;
    const style = getComputedStyle(child);
    if (!hiddenToo && (style.display === "none" || style.visibility !== "visible" || native(child).getAttribute("aria-hidden") === "true")) continue;
    const stated = statedName(child);
    const part = stated || content(child, named, hiddenToo);
    text += !stated && inline(style) && native(child).localName !== "br" ? part : ` ${part} `;
  }
  return text + generated(element, "::after");
}

/**
 * What stands for an element inside another's name, if not its content.
 * @param {Element} element
 */
function statedName(element) {
  if (element instanceof HTMLInputElement && role(element) === "button") return element.type === "file" ? "" : element.value;
  if (fields.has(native(element).localName)) return isPassword(element) ? "" : value(element);
  const title = native(element).localName === "svg" ? native(element).querySelector(":scope > title")?.textContent : "";
  return native(element).getAttribute("aria-label")?.trim() || native(element).getAttribute("alt") || title || "";
}

/**
 * The text that a style sheet adds, without the private characters of icon fonts.
 * @param {Element} element
 * @param {string} pseudo
 */
function generated(element, pseudo) {
  const text = /"((?:[^"\\]|\\.)*)"$/.exec(getComputedStyle(element, pseudo).content)?.[1] ?? "";
  return text.replace(/\\[0-9a-f]+ ?|\p{Co}/gu, "").replace(/\\(.)/g, "$1");
}

/**
 * What a control holds. A password is only shown to be there.
 * @param {Element} element
 * @returns {string}
 */
export function value(element) {
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    if (element.value && isPassword(element)) return "••••";
    if (element instanceof HTMLInputElement && element.files) return [...element.files].map((file) => file.name).join(", ");
    return /^(button|checkbox|hidden|image|radio|reset|submit)$/.test(element.type) ? "" : element.value;
  }
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (element instanceof HTMLProgressElement) return element.position < 0 ? "" : `${Math.round(element.position * 100)}%`;
  if (element instanceof HTMLMeterElement) return String(element.value);
  if (element instanceof HTMLElement && isEditor(element)) return native(element).innerText.trim();
  return native(element).getAttribute("aria-valuetext") ?? native(element).getAttribute("aria-valuenow") ?? "";
}

const flags = ["checked", "pressed", "selected", "expanded", "disabled", "readonly", "required", "invalid", "busy", "modal"];

/**
 * The words that describe an element's state and kind.
 * @param {Element} element
 * @param {string} role
 */
export function states(element, role) {
  /** @type {Set<string>} */
  const found = new Set();
  const own = native(element);
  if (role === "heading") found.add(`h${Number(own.getAttribute("aria-level")) || /^h(\d)$/.exec(own.localName)?.[1] || 2}`);
  if (element instanceof HTMLInputElement) {
    if (/^(color|date|datetime-local|file|month|password|time|week)$/.test(element.type)) found.add(element.type);
    if (element.type === "checkbox" && element.indeterminate) found.add("mixed");
    else if (element.checked) found.add("checked");
  }
  if (own.localName === "summary") found.add(native(element.parentElement)?.hasAttribute("open") ? "expanded" : "collapsed");
  if (own.localName === "dialog" && own.matches(":modal")) found.add("modal");
  if (controls.has(role) && own.matches(":disabled")) found.add("disabled");
  if (!own.hasAttributes()) return [...found];
  if (fields.has(own.localName)) {
    for (const flag of ["readonly", "required", "multiple"]) if (own.hasAttribute(flag)) found.add(flag);
    if (own.matches(":user-invalid")) found.add("invalid");
  }
  for (const flag of flags) {
    const stated = own.getAttribute(`aria-${flag}`);
    if (stated === "true") found.add(flag);
    else if (stated === "mixed") found.add("mixed");
    else if (stated === "false" && flag === "expanded") found.add("collapsed");
  }
  if ((own.getAttribute("aria-current") || "false") !== "false") found.add("current");
  if (own.getAttribute("draggable") === "true") found.add("draggable");
  return [...found];
}
