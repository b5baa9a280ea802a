// The list of the problems that pass the filters.

import { addressOf, addressOfProblem } from "viewer/address.js";
import { byId, counted, element, fill, outcomeMark, quiet } from "viewer/elements.js";
import { activeFilters } from "viewer/filters.js";

const PAGE_LENGTH = 50;
const MAX_MARKS = 8;
const MAX_ROWS_NAMED = 6;

// For each row of the report, the positions of its replies among a problem's samples.
export function positionsByRow(problem) {
  const positions = new Map();
  problem.samples.forEach(({ row }, at) => positions.set(row, [...(positions.get(row) ?? []), at]));
  return positions;
}

export function rowName(row, { rows, names }) {
  const hasVariants = rows.some((other) => other.task === row.task && other.spec !== row.spec);
  const parts = [names.length > 1 && names[row.model_run], hasVariants && row.spec, row.mode];
  return parts.filter(Boolean).join(", ");
}

function listItem(problem, filters, data) {
  const rows = positionsByRow(problem);
  const results = [...rows].map(([row, positions]) => {
    const outcomes = positions.map((at) => problem.samples[at].outcome);
    const right = outcomes.filter((outcome) => outcome === "correct").length;
    const tally = problem.gold ? `${right} of ${outcomes.length}` : `${outcomes.length} replies`;
    const marks = outcomes.length > MAX_MARKS ? element("b", {}, tally) : outcomes.map(outcomeMark);
    const name = rowName(data.rows[row], data);
    return rows.size > MAX_ROWS_NAMED
      ? element("span", { class: "result", "data-tip": name }, marks)
      : element("span", { class: "result" }, quiet(name), marks);
  });
  const snippet = problem.text.slice(0, 400) || "The problem's text was not recorded.";
  const link = element(
    "a",
    { href: addressOfProblem(problem, filters) },
    element("span", { class: "name" }, quiet(problem.task), " ", element("b", {}, problem.id)),
    element("span", { class: "snippet" }, snippet),
    element("span", { class: "results" }, results),
  );
  return element("li", {}, link);
}

export function showList(matches, filters, data) {
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_LENGTH));
  const page = Math.min(pages, Math.max(1, parseInt(filters.page) || 1));
  const replies = matches.reduce((sum, { positions }) => sum + positions.length, 0);
  const active = activeFilters();
  const unsure = filters.cut && data.rows.filter((row) => row.lacks_finish_reasons).length;
  fill(
    byId("matches"),
    `${counted(matches.length, "problem")}, with ${counted(replies, "reply", "replies")}`,
    active.length ? ` that match: ${active.join("; ")}. ` : ". ",
    unsure &&
      `In ${counted(unsure, "row")} the replies do not record whether they were cut; try the outcome “unfinished”. `,
    active.length && element("a", { href: "#problems" }, "Clear the filters"),
  );
  const shown = matches.slice((page - 1) * PAGE_LENGTH, page * PAGE_LENGTH);
  const items = shown.map(({ problem }) => listItem(problem, filters, data));
  fill(byId("problem-list"), items);
  const turn = (to, words) =>
    to >= 1 && to <= pages && element("a", { href: addressOf({ ...filters, page: to }) }, words);
  const pager = [
    turn(page - 1, "← Previous"),
    quiet(`Page ${page} of ${pages}`),
    turn(page + 1, "Next →"),
  ];
  fill(byId("pages"), pages > 1 && pager);
}
