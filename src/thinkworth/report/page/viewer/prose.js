// Show the paragraphs that prose.py made. Their HTML comes from a model's text by way of two
// libraries, so it is parsed apart from the page, and only what is listed here is copied in.

import { element } from "viewer/elements.js";

const MATHML = "http://www.w3.org/1998/Math/MathML";
const HTML_TAGS = /^(p|br|div|span|pre|code|strong|h[1-6]|hr|[uo]l|li|table|thead|tbody|tr|t[hd])$/;
const MATHML_TAGS =
  /^(math|m(i|n|o|text|row|frac|sqrt|root|su[bp]|subsup|over|under|underover|multiscripts|prescripts|table|tr|td|space|style|padded|enclose))$/;
const ATTRIBUTES =
  /^(value|data-mark|display|displaystyle|scriptlevel|mathvariant|stretchy|symmetric|form|largeop|movablelimits|accent|accentunder|linethickness|width|[lr]space|m(in|ax)size|notation)$/;
const STYLES =
  /^(text-align|justify-items|padding-(left|right)|border-(top|bottom|left|right)-(width|style))$/;

function trusted(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE ? node.data : "";
  const isMaths = node.namespaceURI === MATHML;
  if (!(isMaths ? MATHML_TAGS : HTML_TAGS).test(node.localName)) return node.textContent;
  const copy = document.createElementNS(node.namespaceURI, node.localName);
  for (const { name, value } of node.attributes)
    if (ATTRIBUTES.test(name)) copy.setAttribute(name, value);
  for (const name of node.style ?? [])
    if (STYLES.test(name)) copy.style.setProperty(name, node.style.getPropertyValue(name));
  copy.append(...[...node.childNodes].map(trusted));
  return isMaths ? withRule(copy) : copy;
}

// Only some fonts stretch a bar over several digits, and a short bar changes a repeating decimal.
// So a border takes its place.
function withRule(node) {
  const mark = node.lastElementChild?.textContent;
  if (!/^m(over|under)$/.test(node.localName) || !/^[\u0332\u0305‾_]$/.test(mark)) return node;
  const ruled = document.createElementNS(MATHML, "mrow");
  ruled.setAttribute("class", node.localName === "mover" ? "overline" : "underline");
  ruled.append(node.firstElementChild);
  return ruled;
}

function fromHtml(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return [...template.content.childNodes].map(trusted);
}

export const sourceOf = (block) => (typeof block === "string" ? block : block[0]);

export function paragraph(block, asWritten) {
  if (asWritten) return element("div", { class: "source" }, sourceOf(block));
  if (typeof block === "string") return element("p", { class: "plain" }, block.trim());
  return fromHtml(block[1]);
}

export function prose(blocks, asWritten) {
  const paragraphs = blocks.map((block) => paragraph(block, asWritten));
  return element("div", { class: "prose" }, paragraphs);
}

// An answer is always shown as it was written, and is typeset beside that where it is LaTeX.
export function writtenAnswer(block) {
  const typeset =
    typeof block !== "string" && element("span", { class: "typeset" }, fromHtml(block[1]));
  return element("span", { class: "answer" }, typeset, element("code", {}, sourceOf(block)));
}
