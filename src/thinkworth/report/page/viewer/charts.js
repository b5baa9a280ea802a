// Draw the Vega-Lite descriptions that the page holds, each when it comes into view.

import { byId, element } from "viewer/elements.js";
import { unpack } from "viewer/packed.js";

const LOG_SCALE = { type: "log", zero: false };
const LINEAR_SCALE = { type: "linear", zero: true };

let library;

export function loadLibrary() {
  library ??= unpack(byId("vega")).then(
    (code) => import(URL.createObjectURL(new Blob([code], { type: "text/javascript" }))),
  );
  return library;
}

// A checkbox of the chart's form sets the parameter of its name, or else the scale of tokens.
function specOf(chart, form) {
  const names = []; // The longest name that a legend may list sets its number of columns.
  const spec = JSON.parse(chart.dataset.spec, (key, value) => {
    if (key === "domain" && Array.isArray(value)) names.push(...value);
    return value;
  });
  for (const parameter of spec.params ?? [])
    parameter.value = form?.[parameter.name]?.checked ?? parameter.value;
  if (form?.log) Object.assign(spec.encoding.x.scale, form.log.checked ? LOG_SCALE : LINEAR_SCALE);
  const width = chart.clientWidth;
  const entryWidth = 30 + 7 * Math.max(0, ...names.map((name) => String(name).length));
  const columns = Math.max(1, Math.floor((width - 60) / entryWidth));
  const place = { orient: "bottom", direction: "horizontal", layout: { direction: "vertical" } };
  Object.assign(spec.config.legend, place, { columns, labelLimit: width - 90 });
  spec.config.axisY = { labelLimit: width * 0.42 };
  return { ...spec, title: undefined, width, autosize: { type: "fit-x", contains: "padding" } };
}

async function draw(chart, form) {
  await loadLibrary();
  const spec = specOf(chart, form);
  const { view } = await vegaEmbed(chart, spec, {
    ast: true, // the page's security policy forbids eval
    renderer: "svg",
    actions: false,
    mode: "vega-lite",
    tooltip: { theme: "dark" },
  });
  // Vega reads out a mark when a pointer moves over it, and a tap does not move.
  view.addEventListener("click", (event, item) => view.tooltip()(null, event, item, item?.tooltip));
  chart.view?.finalize();
  chart.view = view;
  chart.dataset.drawn = spec.width;
}

function startChart(chart) {
  const form = chart.closest("figure").querySelector("form");
  let drawing = Promise.resolve();
  const queue = (action) => (drawing = drawing.then(action));
  const needsDrawing = () => chart.clientWidth && chart.clientWidth !== Number(chart.dataset.drawn);
  const resizes = new ResizeObserver(() => queue(() => needsDrawing() && draw(chart, form)));
  const observeOnceSeen = (entries) =>
    entries.some((entry) => entry.isIntersecting) && resizes.observe(chart);
  new IntersectionObserver(observeOnceSeen, { rootMargin: "150px" }).observe(chart);
  form?.addEventListener("change", () => queue(() => draw(chart, form)));
  form?.save.addEventListener("click", async () => {
    const href = await chart.view.toImageURL("svg");
    element("a", { href, download: "accuracy-against-tokens.svg" }).click();
  });
}

export function startCharts(container) {
  container.querySelectorAll(".chart").forEach(startChart);
}
