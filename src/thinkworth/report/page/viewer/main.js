// Start the viewer, and show what the address asks for.

import { addressOf, readAddress } from "viewer/address.js";
import { loadLibrary } from "viewer/charts.js";
import { byId } from "viewer/elements.js";
import { showFilters, startFilters } from "viewer/filters.js";
import { showOverview } from "viewer/overview.js";
import { unpack, unpackProblem } from "viewer/packed.js";
import { showAbsentProblem, showProblem } from "viewer/problem.js";
import { showList } from "viewer/problem_list.js";
import { search } from "viewer/search.js";
import { startTooltips } from "viewer/tooltip.js";

const scrollPositions = new Map();

async function showProblems({ in: task, open, ...filters }, data) {
  const address = location.hash;
  showFilters(filters);
  if (filters.deep && filters.q) byId("matches").textContent = "Searching the replies…";
  const matches = await search(data, filters);
  const problem = open && data.problems.find((one) => one.task === task && one.link === open);
  const unpacked = problem && (await unpackProblem(problem));
  if (address !== location.hash) return; // the reader has moved on
  if (problem) showProblem(problem, unpacked, matches, filters, data);
  else if (open) showAbsentProblem(task, open, filters);
  else showList(matches, filters, data);
  byId("problems-tab").href = addressOf(filters);
}

async function showAddress(data, isNewPlace) {
  const address = location.hash;
  const { tab, state } = readAddress();
  const isOverview = tab !== "problems";
  await (isOverview ? showOverview(state.view) : showProblems(state, data));
  if (address !== location.hash) return;
  byId("overview").hidden = !isOverview;
  byId("problems-view").hidden = isOverview || Boolean(state.open);
  byId("problem").hidden = isOverview || !state.open;
  byId("overview-tab").ariaCurrent = isOverview ? "page" : null;
  byId("problems-tab").ariaCurrent = isOverview ? null : "page";
  if (isNewPlace) scrollTo(0, scrollPositions.get(address) ?? 0);
  document.body.dataset.shows = address;
}

startTooltips();
const data = JSON.parse(await unpack(byId("data")));
data.problems.forEach((problem, number) => (problem.number = number));
startFilters(data, () => showAddress(data, false));
history.scrollRestoration = "manual";
addEventListener("hashchange", ({ oldURL }) => {
  scrollPositions.set(new URL(oldURL).hash, scrollY);
  showAddress(data, true);
});
await showAddress(data, false);
if (!byId("overview").hidden) loadLibrary(); // before the first chart comes into view
