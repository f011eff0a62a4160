// The document as it is drawn: light and shadow trees as one.

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** @type {WeakMap<Node, HTMLSlotElement>} */
const closedSlots = new WeakMap();
/** @type {WeakMap<Element, number>} */
const ids = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const elements = new Map();
const collected = new FinalizationRegistry((/** @type {number} */ id) => elements.delete(id));
let lastID = 0;

/** @type {ProxyHandler<HTMLFormElement>} */
const pastFields = {
  get(form, key) {
    const member = Reflect.get(HTMLFormElement.prototype, key, form);
    return typeof member === "function" ? member.bind(form) : member;
  },
};

/**
 * A field named `matches` or `nextSibling` hides that member of its form, even in an isolated world.
 * So the members of any node that may be a form are read through this. The result is no node to keep or pass on.
 * @template T
 * @param {T} node
 */
export function native(node) {
  return node instanceof HTMLFormElement ? /** @type {T} */ (new Proxy(node, pastFields)) : node;
}

/**
 * The number by which Go knows an element of this document.
 * @param {Element} element
 */
export function idOf(element) {
  let id = ids.get(element);
  if (!id) {
    id = ++lastID;
    ids.set(element, id);
    elements.set(id, new WeakRef(element));
    collected.register(element, id);
  }
  return id;
}

/**
 * The element with a number, if it is still in the document.
 * @param {number} id
 */
export function byID(id) {
  const element = elements.get(id)?.deref();
  return element && native(element).isConnected && native(element).ownerDocument === document ? element : null;
}

/**
 * Takes a closed shadow root, which only the debugger can reach.
 * @param {ShadowRoot} root
 */
export function adopt(root) {
  closedRoots.set(root.host, root);
}

/** @param {Element} element */
export function shadow(element) {
  return native(element).shadowRoot ?? closedRoots.get(element) ?? null;
}

/**
 * Lists the document and its shadow roots, and counts the nodes that the debugger's search would.
 */
function survey() {
  /** @type {(Document | ShadowRoot)[]} */
  const trees = [document];
  let nodes = 0;
  const shown = NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT | NodeFilter.SHOW_COMMENT | NodeFilter.SHOW_CDATA_SECTION;
  for (const tree of trees) {
    const top = tree === document ? document.documentElement : tree;
    if (!top) continue;
    const walker = document.createTreeWalker(top, shown);
    for (let node = tree === document ? top : walker.nextNode(); node; node = walker.nextNode()) {
      nodes++;
      if (!(node instanceof Element)) continue;
      const root = shadow(node);
      if (root) trees.push(root);
      // A node does not tell its slot in a closed tree.
      if (node instanceof HTMLSlotElement) for (const assigned of node.assignedNodes()) closedSlots.set(assigned, node);
    }
  }
  return { trees, nodes };
}

/** The document and all known shadow roots in it, open and closed. */
export function roots() {
  return survey().trees;
}

/** How many nodes can be seen from here. */
export function census() {
  return survey().nodes;
}

/**
 * The element that a node is drawn inside.
 * @param {Node} node
 * @returns {Element | null}
 */
export function parent(node) {
  const open = node instanceof Element || node instanceof Text ? native(node).assignedSlot : null;
  if (open) return open;
  const closed = closedSlots.get(node);
  if (closed?.assignedNodes().includes(node)) return closed;
  const above = native(node).parentNode;
  if (above instanceof ShadowRoot) return above.host;
  return above instanceof Element ? above : null;
}

/**
 * The nodes that are drawn inside an element.
 * @param {Element} element
 * @returns {Node[]}
 */
export function children(element) {
  if (element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    if (assigned.length) return assigned;
  }
  if (element instanceof HTMLDetailsElement && !element.open) {
    const summary = element.querySelector(":scope > summary");
    return summary ? [summary] : [];
  }
  if (opaque.has(native(element).localName)) return [];
  const nodes = [];
  for (let node = native(shadow(element) ?? element).firstChild; node; node = native(node).nextSibling) nodes.push(node);
  return nodes;
}

/** Elements whose child nodes are data or a fallback. */
const opaque = new Set(["textarea", "select", "iframe", "video", "audio", "noscript", "script", "style", "title", "desc", "defs", "progress", "meter"]);

/** The element that has the keyboard, inside shadow roots too. */
export function focused() {
  let element = document.activeElement;
  for (let inner; element && (inner = shadow(element)?.activeElement); ) element = inner;
  return element;
}

/**
 * Whether an element is drawn with some size, on the screen or off it.
 * @param {Element} element
 * @returns {boolean}
 */
export function visible(element) {
  if (getComputedStyle(element).display === "contents") {
    return children(element).some((child) => (child instanceof Element ? visible(child) : drawn(child)));
  }
  if (!native(element).checkVisibility({ visibilityProperty: true })) return false;
  const box = native(element).getBoundingClientRect();
  return box.width > 0 && box.height > 0;
}

/** @param {Node} node */
function drawn(node) {
  const range = document.createRange();
  range.selectNode(node);
  return range.getBoundingClientRect().width > 0;
}

/**
 * Whether an element continues the line that it is on.
 * @param {CSSStyleDeclaration} style
 */
export function inline(style) {
  const display = style.display;
  return display === "inline" || display === "contents" || display.startsWith("ruby");
}

/** @param {string} text */
export function squeeze(text) {
  return text.replace(/\s+/g, " ").trim();
}
