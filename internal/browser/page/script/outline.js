// The accessibility tree, less whatever would cost a reader words and tell it nothing.

import { children, focused, idOf, inline, native, parent, roots, squeeze, visible } from "./dom.js";
import { contentName, givenName, hint, isControl, isNamedByContent, name, role, states, value } from "./aria.js";

/**
 * An element, or a run of text, which has only a name.
 * @typedef {object} Item
 * @property {string} name
 * @property {Element} [element]
 * @property {string} [role]
 * @property {string[]} [states]
 * @property {Item[]} [items]
 * @property {boolean} [labelled] its name does not come from its content or tooltip
 * @property {boolean} [operable] it is a control, or holds one
 */

/** Roles that say nothing unless they have a name. */
const mute = new Set(["", "paragraph", "rowgroup", "code", "caption", "term", "definition", "separator", "figure", "group", "document", "math", "img"]);
const cells = new Set(["cell", "gridcell", "columnheader", "rowheader"]);
/** Roles that are worth a line with nothing in them. */
const solid = new Set(["iframe", "canvas", "video", "audio", "progressbar", "meter"]);

/**
 * What aria-owns moves in the snapshot under way: each element that has yet to be placed, with its owner.
 * @type {Map<Element, Element>}
 */
const owners = new Map();
/**
 * Those that were left out where the document has them.
 * @type {Set<Element>}
 */
const passedOver = new Set();
/** @type {Set<Element>} */
const placed = new Set();

/** Collects the items inside one element, joining text as it flows. */
class Flow {
  /** @type {Item[]} */
  items = [];
  run = "";

  /** Ends the run of text. */
  end() {
    const text = this.run && squeeze(this.run);
    if (text) this.items.push({ name: text });
    this.run = "";
    return this.items;
  }

  /** @param {Item} item */
  add(item) {
    this.end().push(item);
  }
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {Flow} flow
 */
function fill(element, style, flow) {
  if (style.contentVisibility === "hidden") return;
  const shown = style.visibility === "visible";
  const pointer = style.cursor === "pointer";
  for (const child of children(element)) {
    if (child instanceof Text) flow.run += shown ? child.data : "";
    else if (child instanceof Element && owners.has(child)) passedOver.add(child);
    else if (child instanceof Element && !placed.has(child)) visit(child, flow, pointer);
  }
}

/**
 * The elements that an element's aria-owns names.
 * @param {Element} owner
 */
function claimedBy(owner) {
  const tree = /** @type {Document | ShadowRoot} */ (native(owner).getRootNode());
  return native(owner).getAttribute("aria-owns")?.split(/\s+/).flatMap((id) => tree.getElementById(id) ?? []) ?? [];
}

/**
 * An element and all that it is drawn inside.
 * @param {Element} element
 */
function ancestry(element) {
  const line = [];
  for (let at = /** @type {Element | null} */ (element); at; at = parent(at)) line.push(at);
  return line;
}

/** @param {Element} element */
function exposed(element) {
  return native(element).checkVisibility() && !ancestry(element).some((at) => native(at).matches("[aria-hidden=true], [inert]"));
}

/** Finds the claims that hold. As in the browser, the first wins, and a field owns nothing. */
function findOwners() {
  for (const owner of roots().flatMap((tree) => [...tree.querySelectorAll("[aria-owns]:not(input, textarea, select, img)")])) {
    if (mute.has(role(owner)) || cells.has(role(owner)) || !exposed(owner)) continue;
    const above = ancestry(owner);
    for (const owned of claimedBy(owner)) {
      if (!owners.has(owned) && !above.includes(owned) && exposed(owned)) owners.set(owned, owner);
    }
  }
}

/**
 * The items of owned elements that have no place yet.
 * @param {Iterable<Element>} elements
 */
function place(elements) {
  const flow = new Flow();
  for (const element of elements) {
    if (!owners.delete(element)) continue;
    placed.add(element);
    visit(element, flow, false);
    flow.end();
  }
  return flow.items;
}

/**
 * @param {Element} element
 * @param {Flow} flow
 * @param {boolean} inPointer the hand cursor is inherited, so it marks only the outermost element
 */
function visit(element, flow, inPointer) {
  const style = getComputedStyle(element);
  if (style.display === "none" || native(element).getAttribute("aria-hidden") === "true" || native(element).hasAttribute("inert")) return;
  const shown = style.visibility === "visible";
  const kind = shown ? role(element) : "";
  const traits = shown && !isControl(kind) ? behaviour(element, style, inPointer) : [];
  const given = shown ? givenName(element) || (kind === "img" ? hint(element) : "") : "";
  if (!traits.length && !given && cells.has(kind)) return addCell(element, style, flow);
  if (traits.length || given || !mute.has(kind)) return addElement(element, style, flow, { role: kind || "generic", name: given, states: traits });
  const breaks = !inline(style) || native(element).localName === "br";
  if (breaks) separate(style, flow);
  fill(element, style, flow);
  if (breaks) separate(style, flow);
}

/**
 * @param {CSSStyleDeclaration} style
 * @param {Flow} flow
 */
function separate(style, flow) {
  if (style.display.startsWith("inline-")) flow.run += " ";
  else flow.end();
}

/**
 * What a person can do with an element that has no role to say so.
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {boolean} inPointer
 */
function behaviour(element, style, inPointer) {
  if (element === document.body || element === document.documentElement) return [];
  const traits = [];
  const control = element instanceof HTMLLabelElement ? element.control : null;
  if (control) {
    // A styled checkbox hides its input, and leaves the label to be clicked.
    if (!control.checkVisibility({ visibilityProperty: true })) traits.push("clickable", ...states(control, role(control)));
  } else if ((!inPointer && style.cursor === "pointer") || native(element).hasAttribute("onclick") || /^\d/.test(native(element).getAttribute("tabindex") ?? "")) {
    if (visible(element)) traits.push("clickable");
  }
  if (native(element).getAttribute("draggable") === "true") traits.push("draggable");
  if (/auto|scroll/.test(style.overflowY) && native(element).scrollHeight > native(element).clientHeight + 1) traits.push("scrollable");
  return traits;
}

/**
 * Adds a table cell to its row. Cells of plain text share a line.
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {Flow} flow
 */
function addCell(element, style, flow) {
  const inner = new Flow();
  fill(element, style, inner);
  const items = inner.end();
  if (items.some((item) => item.element)) items.forEach((item) => flow.add(item));
  else flow.run += `${flow.run.trim() || (native(element).previousElementSibling && !flow.items.length) ? " | " : ""}${items.map((item) => item.name).join(" ")}`;
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {Flow} flow
 * @param {{role: string, name: string, states: string[]}} known
 */
function addElement(element, style, flow, known) {
  const kind = known.role;
  const inner = new Flow();
  const edited = kind === "textbox" && element instanceof HTMLElement && native(element).isContentEditable;
  if (!edited && kind !== "img") fill(element, style, inner);
  let items = withoutEchoes(inner.end(), known.name);
  const control = isControl(kind) || known.states.includes("clickable");
  const holdsControl = items.some((item) => item.operable);
  let title = known.name;
  if (!title && !holdsControl && isNamedByContent(kind) && (control || kind === "heading") && kind !== "row") {
    title = contentName(element);
    items = [];
  } else if (!title && items.length === 1 && !items[0].element && (!isControl(kind) || isNamedByContent(kind))) {
    title = items[0].name;
    items = [];
  }
  if (!title && (control || solid.has(kind))) title = hint(element);
  if (owners.size) items = items.concat(place(claimedBy(element).filter((owned) => owners.get(owned) === element)));
  const all = [...new Set([...known.states, ...states(element, kind)])];
  if (!control && !known.states.length && !solid.has(kind)) {
    if (!title && !items.length) return void flow.end();
    if (kind === "listitem" && !title && items.length === 1 && !all.length) return flow.add(items[0]);
  }
  flow.add({ element, role: kind, name: title, labelled: known.name !== "", states: all, items, operable: control || items.some((item) => item.operable) || kind === "iframe" });
}

/**
 * Drops text that only repeats the name of its parent or of an element beside it, as a label does.
 * @param {Item[]} items
 * @param {string} above
 */
function withoutEchoes(items, above) {
  /** @type {(item: Item | undefined, text: string) => boolean} */
  const names = (item, text) => item?.name === text && !!item.labelled;
  return items.filter((item, i) => item.element || (item.name !== above && !names(items[i - 1], item.name) && !names(items[i + 1], item.name)));
}

/**
 * One line of the snapshot, as Go's `entry` reads it.
 * @param {Item} item
 * @param {number} depth
 * @param {Element | null} active
 */
function entry({ element, role, name, states }, depth, active) {
  if (!element) return { d: depth, n: name };
  return {
    d: depth,
    i: idOf(element),
    r: role,
    n: name || undefined,
    v: value(element) || undefined,
    s: states?.join(" ") || undefined,
    u: role === "link" ? destination(element) : undefined,
    o: element instanceof HTMLSelectElement ? [...element.options].map((option) => option.label) : undefined,
    f: element === active || undefined,
  };
}

/**
 * Where a link leads, without what it shares with the page's own address.
 * @param {Element} link
 */
function destination(link) {
  if (!(link instanceof HTMLAnchorElement) || !link.href || /^(javascript|data):/.test(link.href) || link.getAttribute("href") === "#") return undefined;
  if (link.origin !== location.origin || !link.protocol.startsWith("http")) return link.href;
  const path = link.pathname + link.search;
  return link.hash && path === location.pathname + location.search ? link.hash : path + link.hash;
}

/**
 * The snapshot of an element or of the document, in reading order.
 * @param {Element | null} top
 */
export function outline(top) {
  const flow = new Flow();
  const start = top ?? document.documentElement;
  try {
    findOwners();
    if (start) {
      owners.delete(start);
      placed.add(start);
      visit(start, flow, false);
    }
    // Nothing is lost if its owner is outside what is read, or if two own each other.
    for (const item of place(passedOver)) flow.add(item);
  } finally {
    for (const record of [owners, passedOver, placed]) record.clear();
  }
  const active = focused();
  /** @type {object[]} */
  const entries = [];
  /** @type {(items: Item[], depth: number) => void} */
  const list = (items, depth) => {
    for (const item of items) {
      entries.push(entry(item, depth, active));
      if (item.items) list(item.items, depth + 1);
    }
  };
  list(withoutEchoes(flow.end(), ""), 0);
  return entries;
}

/**
 * The line for one element, whether or not the snapshot gives it one.
 * @param {Element} element
 */
export function describe(element) {
  const kind = role(element);
  const title = name(element) || (isControl(kind) ? "" : contentName(element));
  return entry({ element, role: kind || "generic", name: title, states: states(element, kind) }, 0, null);
}
