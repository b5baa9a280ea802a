// The overview has one view of the problems at a time: pooled, averaged over tasks, or one task.
// Each view was written whole by Python, so its cards, charts and tables always agree.

import { addressOf } from "viewer/address.js";
import { startCharts } from "viewer/charts.js";
import { byId } from "viewer/elements.js";
import { unpack } from "viewer/packed.js";
import { startTables } from "viewer/tables.js";

const menu = byId("view-menu");
const container = byId("view");
const first = { view: menu.value, html: container.innerHTML };
let shown;

menu.addEventListener(
  "change",
  () => (location.hash = addressOf({ view: menu.value }, "overview")),
);

export async function showOverview(wanted) {
  const position = [...menu.options].findIndex((option) => option.value === wanted);
  const view = position < 0 ? first.view : wanted;
  if (view === shown) return;
  const packed = document.querySelectorAll("script.view")[position];
  const html = view === first.view ? first.html : await unpack(packed);
  if (shown || view !== first.view) {
    for (const chart of container.querySelectorAll(".chart")) chart.view?.finalize();
    container.innerHTML = html;
  }
  shown = menu.value = view;
  byId("overview-tab").href = addressOf({ view: wanted }, "overview");
  startTables(container);
  startCharts(container);
}
