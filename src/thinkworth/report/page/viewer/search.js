// Find the problems and the replies that pass the filters.

import { unpackProblem } from "viewer/packed.js";
import { sourceOf } from "viewer/prose.js";

const FLAGS = [...document.querySelectorAll("#filters .flag")].map((box) => box.name);
const replyTexts = new Map();

function passes(sample, row, filters) {
  return (
    (!filters.run || filters.run === String(row.model_run)) &&
    (!filters.task || filters.task === row.task || filters.task === row.spec) &&
    (!filters.mode || filters.mode === row.mode) &&
    (!filters.outcome || filters.outcome === sample.outcome) &&
    FLAGS.every((flag) => !filters[flag] || sample.flags?.includes(flag))
  );
}

async function textsOfReplies(problem) {
  const textOf = ({ trace, final, answer }) =>
    [...trace, "\n", ...final, "\n", answer ?? ""].map(sourceOf).join("").toLowerCase();
  if (!replyTexts.has(problem))
    replyTexts.set(problem, (await unpackProblem(problem)).replies.map(textOf));
  return replyTexts.get(problem);
}

// A query names a problem by its id, with or without its task and the word "problem", as in "13",
// "problem #13" and "MATH-500, problem 13".
function isNamedBy(query, problem) {
  const letters = (text) => text.toLowerCase().replace(/problem|[^\p{L}\p{N}]/gu, "");
  const leads = ["", letters(problem.task), letters(problem.task_title)];
  return [problem.id, ...problem.other_ids].some((id) => {
    const lead = query.slice(0, -id.length);
    const endsWithId = query.endsWith(id.toLowerCase()) && /(^|[\s#:,/])$/.test(lead);
    return endsWithId && leads.includes(letters(lead));
  });
}

// Each match is a problem with the positions of its replies that pass. Named problems come first.
export async function search({ problems, rows }, filters) {
  const query = (filters.q ?? "").trim().toLowerCase();
  const words = query.split(/\s+/).filter(Boolean);
  const [named, others] = [[], []];
  for (const problem of problems) {
    let positions = problem.samples.flatMap((sample, at) =>
      passes(sample, rows[sample.row], filters) ? [at] : [],
    );
    const isNamed = query && isNamedBy(query, problem);
    problem.searched ??= [
      problem.task,
      problem.id,
      ...problem.other_ids,
      problem.text,
      problem.gold,
    ]
      .join("\n")
      .toLowerCase();
    const absent = isNamed ? [] : words.filter((word) => !problem.searched.includes(word));
    if (absent.length && positions.length) {
      const texts = filters.deep && (await textsOfReplies(problem));
      positions = positions.filter(
        (at) => texts && absent.every((word) => texts[at].includes(word)),
      );
    }
    if (positions.length) (isNamed ? named : others).push({ problem, positions });
  }
  return [...named, ...others];
}
