// Makes the page match a newer copy of itself by the smallest edits, so that focus, scroll, selection and open rows stay.

/** How near its end, in pixels, output must be scrolled to go on following. */
const nearEnd = 24;

/**
 * Replaces only what differs, which leaves a selection in the rest alone.
 * @param {Text} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.data === text) return;
  let same = 0;
  while (same < node.length && node.data[same] === text[same]) same++;
  node.replaceData(same, node.length - same, text.slice(same));
}

/** @param {Element} root */
export function followOutput(root) {
  for (const output of root.querySelectorAll("[data-follow]")) output.scrollTop = output.scrollHeight;
}

/**
 * @param {Element} shown
 * @param {Element} wanted is left as it is
 */
export function morph(shown, wanted) {
  const focused = document.activeElement;
  morphElement(shown, wanted);
  // A row that moved has lost the focus.
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function morphElement(shown, wanted) {
  if (shown.hasAttribute("data-follow")) return morphOutput(shown, wanted);
  if (shown.hasAttribute("data-copy") || shown.isEqualNode(wanted)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, wanted);
}

/**
 * Output is a window on its end. Once that slides, it would pull the text from under a reader, so it is held for them.
 * @param {Element} shown
 * @param {Element} wanted
 */
function morphOutput(shown, wanted) {
  const selection = getSelection();
  const selected = selection !== null && !selection.isCollapsed && selection.containsNode(shown, true);
  const reading = selected || shown.scrollHeight - shown.scrollTop - shown.clientHeight > nearEnd;
  if (shown.toggleAttribute("data-held", reading && !wanted.textContent.startsWith(shown.textContent))) return;
  morphChildren(shown, wanted);
  if (!reading) shown.scrollTop = shown.scrollHeight;
}

/** @param {Element} element */
function identity(element) {
  return `${element.nodeName} ${element.getAttribute("data-key") ?? element.getAttribute("id") ?? element.classList.item(0)}`;
}

/**
 * Pairs the wanted children with those that are shown, and removes the rest.
 * @param {Element} shown
 * @param {Element} wanted
 * @returns {Map<Node, Element | undefined>}
 */
function pairChildren(shown, wanted) {
  const spare = Map.groupBy([...shown.children].reverse(), identity);
  const pairs = new Map([...wanted.children].map((child) => [child, spare.get(identity(child))?.pop()]));
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();
  return pairs;
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function morphChildren(shown, wanted) {
  const pairs = pairChildren(shown, wanted);
  let next = shown.firstChild;
  const dropText = () => {
    while (next && !(next instanceof Element)) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
  };
  for (const child of wanted.childNodes) {
    const twin = pairs.get(child);
    if (child instanceof Text && next instanceof Text) {
      setText(next, child.data);
      next = next.nextSibling;
    } else if (child instanceof Element && twin) {
      dropText();
      if (twin === next) next = twin.nextSibling;
      else shown.insertBefore(twin, next);
      morphElement(twin, child);
    } else {
      const added = shown.insertBefore(document.importNode(child, true), next);
      if (added instanceof Element) followOutput(shown.querySelector(":scope > [data-follow]") === added ? shown : added);
    }
  }
  dropText();
}
