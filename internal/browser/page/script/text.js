// The document as text and as markup.

import { children, idOf, inline, native, parent, roots, squeeze } from "./dom.js";
import { passwordInputs } from "./password.js";
import { role } from "./aria.js";

/**
 * The lines of visible text in an element or the document. A number stands for a frame's element.
 * @param {Element | null} top
 */
export function prose(top) {
  /** @type {(string | number)[]} */
  const lines = [];
  let line = "";
  const end = () => {
    if (line.trim()) lines.push(line.trimEnd());
    line = "";
  };
  /** @type {(data: string, style: CSSStyleDeclaration) => void} */
  const write = (data, style) => {
    if (style.whiteSpaceCollapse === "collapse") {
      const flowed = data.replace(/\s+/g, " ");
      line += line === "" || /\s/.test(line[line.length - 1]) ? flowed.trimStart() : flowed;
      return;
    }
    const [first, ...rest] = data.split("\n");
    line += first;
    for (const next of rest) {
      lines.push(line.trimEnd());
      line = next;
    }
  };
  /** @param {Element} element */
  const visit = (element) => {
    const style = getComputedStyle(element);
    const display = style.display;
    if (display === "none" || style.contentVisibility === "hidden") return;
    const shown = style.visibility === "visible";
    if (shown && role(element) === "iframe") {
      end();
      lines.push(idOf(element));
    }
    const breaks = native(element).localName === "br" || !(inline(style) || display === "table-cell" || display.startsWith("inline-"));
    if (breaks) end();
    if (display === "table-cell" && native(element).previousElementSibling) line = line.replace(/ $/, "") + "\t";
    if (shown && element instanceof HTMLInputElement && /^(button|reset|submit)$/.test(element.type)) line += element.value;
    for (const child of children(element)) {
      if (child instanceof Element) visit(child);
      else if (shown && child instanceof Text) write(child.data, style);
    }
    if (breaks) end();
  };
  const start = top ?? document.documentElement;
  if (start) visit(start);
  end();
  return lines;
}

/**
 * An element's visible text on one line.
 * @param {Element} element
 */
export function text(element) {
  return squeeze(prose(element).filter((line) => typeof line === "string").join(" "));
}

/**
 * The present markup of an element or the document, with shadow roots as templates, and the frames in it.
 * @param {Element | null} top
 */
export function markup(top) {
  const element = top ?? document.documentElement;
  if (!element) return { html: "", frames: [] };
  const trees = roots();
  const shadowRoots = trees.filter((root) => root instanceof ShadowRoot);
  // An inert document runs no constructor and loads nothing.
  const inert = document.implementation.createHTMLDocument();
  const shell = native(inert.importNode(element, false)).outerHTML;
  const close = shell.endsWith(`</${native(element).localName}>`) ? `</${native(element).localName}>` : "";
  let html = shell.slice(0, shell.length - close.length) + native(element).getHTML({ shadowRoots }) + close;
  // Frameworks copy what is typed into the value attribute.
  for (const field of passwordInputs().filter((field) => field.defaultValue)) {
    const emptied = inert.importNode(field, false);
    emptied.removeAttribute("value");
    html = html.replaceAll(field.outerHTML, () => emptied.outerHTML);
  }
  if (!top && document.doctype) html = `<!DOCTYPE ${document.doctype.name}>\n${html}`;
  const frames = trees.flatMap((tree) => [...tree.querySelectorAll("iframe, frame, object, embed")]).filter((frame) => !top || within(frame, top));
  return { html, frames: frames.map(idOf) };
}

/**
 * @param {Element | null} element
 * @param {Element} top
 */
function within(element, top) {
  while (element && element !== top) element = parent(element);
  return element === top;
}
