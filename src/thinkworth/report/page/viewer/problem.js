// One problem, with the replies of its modes and runs side by side.

import { addressOf, addressOfProblem } from "viewer/address.js";
import { OUTCOMES, byId, element, fill, quiet, whole } from "viewer/elements.js";
import { activeFilters } from "viewer/filters.js";
import { positionsByRow, rowName } from "viewer/problem_list.js";
import { prose } from "viewer/prose.js";
import { definitions, golds, replyCard, showsSource } from "viewer/reply.js";

const MAX_SAMPLES_SIDE_BY_SIDE = 3;

// A column shows one of its samples at a time, and starts with one that matches the filters.
function replyColumn(problem, replies, positions, matching, data) {
  const rowNumber = problem.samples[positions[0]].row;
  const row = data.rows[rowNumber];
  const [body, match] = [
    element("div"),
    element("span", { class: "match" }, "matches the filters"),
  ];
  const buttons = positions.map((at) => {
    const { outcome } = problem.samples[at];
    const title = `Sample ${replies[at].sample}: ${OUTCOMES[outcome].name}`;
    const properties = { class: outcome, "aria-label": title, title, onclick: () => show(at) };
    return element("button", properties, `${OUTCOMES[outcome].sign} ${replies[at].sample}`);
  });
  function show(at) {
    buttons.forEach((button, number) =>
      button.setAttribute("aria-pressed", positions[number] === at),
    );
    match.hidden = !matching.includes(at);
    fill(body, replyCard(replies[at], problem.samples[at], row));
  }
  show(positions.find((at) => matching.includes(at)) ?? positions[0]);
  const isOneOfSeveral = positions.length < positionsByRow(problem).get(rowNumber).length;
  const sample = isOneOfSeveral && `, sample ${replies[positions[0]].sample}`;
  return element(
    "article",
    {},
    element("h3", {}, rowName(row, data), sample, match),
    data.has_runs && element("p", { class: "quiet origin" }, `Run ${row.run}. ${row.scoring}`),
    positions.length > 1 && element("div", { class: "samples" }, quiet("Sample"), buttons),
    body,
  );
}

function navigation(problem, matches, filters) {
  const at = matches.findIndex((match) => match.problem === problem);
  const link = (match, words) =>
    match && element("a", { href: addressOfProblem(match.problem, filters) }, words);
  const place = quiet(`${whole(at + 1)} of ${whole(matches.length)}`);
  const active = activeFilters();
  return element(
    "nav",
    { class: "pager" },
    element("a", { href: addressOf(filters) }, "← The list"),
    active.length && element("span", { class: "quiet active" }, `Filters: ${active.join("; ")}`),
    at >= 0 &&
      element("span", {}, link(matches[at - 1], "Previous"), place, link(matches[at + 1], "Next")),
  );
}

function statementCard(problem, unpacked) {
  const statement = element("div");
  const absent = element("p", { class: "quiet" }, "The problem's text was not recorded.");
  const showStatement = () =>
    fill(statement, problem.text ? prose(unpacked.text, showsSource()) : absent);
  function onchange() {
    showStatement();
    for (const details of byId("problem").querySelectorAll("details")) details.layOut?.();
  }
  showStatement();
  const link = { href: addressOfProblem(problem, {}), title: "A link to this problem" };
  const box = element("input", {
    type: "checkbox",
    name: "source",
    checked: showsSource(),
    onchange,
  });
  const heading = element(
    "div",
    { class: "heading" },
    element("h2", {}, element("a", link, `${problem.task}, problem ${problem.id}`)),
    quiet(unpacked.facts.join(" · ")),
    element("label", {}, box, " Show all text as written"),
  );
  const gold = definitions(["Gold", unpacked.golds.length ? golds(unpacked.golds) : "none"]);
  return element("section", { class: "card statement" }, heading, statement, gold);
}

export function showProblem(problem, unpacked, matches, filters, data) {
  const passing = matches.find((match) => match.problem === problem)?.positions ?? [];
  const matching = passing.length < problem.samples.length ? passing : [];
  let columns = [...positionsByRow(problem).values()];
  if (columns.length === 1 && columns[0].length <= MAX_SAMPLES_SIDE_BY_SIDE)
    columns = columns[0].map((at) => [at]);
  // On a narrow screen the columns stand one above another, so those that match must come first.
  const hasMatch = (positions) => positions.some((at) => matching.includes(at));
  columns.sort((a, b) => hasMatch(b) - hasMatch(a));
  const replies = columns.map((own) => replyColumn(problem, unpacked.replies, own, matching, data));
  fill(
    byId("problem"),
    navigation(problem, matches, filters),
    statementCard(problem, unpacked),
    element("div", { class: "columns" }, replies),
  );
}

export function showAbsentProblem(task, link, filters) {
  const words = `This page does not hold problem ${link} of ${task}.`;
  fill(byId("problem"), navigation(null, [], filters), element("p", { class: "caution" }, words));
}
