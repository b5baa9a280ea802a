// The form of filters. Every filter that an address can hold has a control, so none is hidden.

import { addressOf } from "viewer/address.js";
import { OUTCOMES, byId, element } from "viewer/elements.js";

const form = byId("filters");

export function startFilters({ rows, names, problems }, onChange) {
  const samples = problems.flatMap((problem) => problem.samples);
  function offer(menu, options) {
    menu.append(...options.map(([value, name]) => element("option", { value }, name)));
    menu.isUseful = options.length > 1;
  }
  const byName = (values) => [...new Set(values)].map((name) => [name, name]);
  const outcomes = new Set(samples.map((sample) => sample.outcome));
  offer(form.run, Object.entries(names));
  offer(form.task, byName(rows.flatMap((row) => [row.task, row.spec])));
  offer(form.mode, byName(rows.map((row) => row.mode)));
  offer(
    form.outcome,
    [...outcomes].sort().map((outcome) => [outcome, OUTCOMES[outcome].name]),
  );
  for (const box of form.querySelectorAll(".flag"))
    box.isUseful = samples.some((sample) => sample.flags?.includes(box.name));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    history.replaceState(null, "", addressOf(Object.fromEntries(new FormData(form))));
    onChange();
  });
}

export function showFilters(filters) {
  for (const control of form.elements) {
    const value = filters[control.name] ?? "";
    if (control.options && ![...control.options].some((option) => option.value === value))
      control.append(element("option", { value }, value));
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (control.value !== value) control.value = value;
    if ("isUseful" in control) control.closest("label").hidden = !control.isUseful && !value;
  }
}

// The filters that are set, in the words of their controls.
export function activeFilters() {
  return [...form.elements].flatMap((control) => {
    if (control.type === "checkbox")
      return control.checked ? [control.labels[0].textContent.trim()] : [];
    if (!control.value) return [];
    return control.options
      ? `${control.name} ${control.selectedOptions[0].text}`
      : `“${control.value}”`;
  });
}
