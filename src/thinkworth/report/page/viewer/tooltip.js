// Show the meaning of a term. A browser's own tooltip would never appear on a touch screen.

import { byId } from "viewer/elements.js";

const MARGIN = 8;

function show({ target }) {
  const term = target.closest?.("[data-tip]");
  const tooltip = byId("tooltip");
  tooltip.hidden = !term?.dataset.tip;
  if (tooltip.hidden) return;
  tooltip.textContent = term.dataset.tip;
  const { left, top, bottom } = term.getBoundingClientRect();
  const { width, height } = tooltip.getBoundingClientRect();
  const rightmost = document.documentElement.clientWidth - width - MARGIN;
  const fitsBelow = bottom + MARGIN + height < innerHeight;
  tooltip.style.left = `${Math.max(MARGIN, Math.min(left, rightmost))}px`;
  tooltip.style.top = `${fitsBelow ? bottom + MARGIN : top - MARGIN - height}px`;
}

function hideAll() {
  byId("tooltip").hidden = true;
  byId("vg-tooltip-element")?.classList.remove("visible");
}

export function startTooltips() {
  for (const name of ["mouseover", "focusin"]) addEventListener(name, show);
  for (const name of ["scroll", "hashchange"]) addEventListener(name, hideAll);
}
