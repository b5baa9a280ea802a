// The answers that a model gave part of the way through a trace, and the advised strategy's stop.

import { OUTCOMES, counted, element, outcomeMark, quiet, whole } from "viewer/elements.js";
import { paragraph, sourceOf } from "viewer/prose.js";

const MAX_NINES = 4; // a bar is at its full height from 99.99% confidence

const answerOf = ({ answer }) => (answer ? element("code", {}, answer) : "no answer");
const traceLength = (reply) =>
  Math.max(
    1,
    reply.thinking ?? reply.tokens ?? 0,
    reply.probes.at(-1)?.at ?? 0,
    reply.stop?.at ?? 0,
  );

// Rounded down, so that a probe never seems surer than it was.
const sureness = ({ confidence }) =>
  confidence === undefined ? "" : `, ${+(Math.floor(confidence * 1e6) / 1e4).toFixed(4)}% sure`;

function bar(probe, length) {
  const { at, answer, outcome, confidence } = probe;
  const tip = `At ${whole(at)} tokens: ${answer || "no answer"} (${OUTCOMES[outcome].name}${sureness(probe)})`;
  const nines = confidence === undefined ? 0 : Math.min(MAX_NINES, -Math.log10(1 - confidence));
  const style = `left: ${(100 * at) / length}%; height: ${12 + (88 * nines) / MAX_NINES}%`;
  return element("i", { class: outcome, "data-tip": tip, style });
}

// One line for each stretch of probes that gave the same answer.
function stretches(probes) {
  const starts = probes.filter((probe, at) => !at || probe.answer !== probes[at - 1].answer);
  return starts.map((start, number) => {
    const end = starts[number + 1] ? probes[probes.indexOf(starts[number + 1]) - 1] : probes.at(-1);
    const span = start === end ? whole(start.at) : `${whole(start.at)} to ${whole(end.at)}`;
    return element("li", {}, outcomeMark(start.outcome), quiet(span), answerOf(start));
  });
}

export function probeTimeline(reply) {
  const { probes, stop } = reply;
  const length = traceLength(reply);
  const firstRight = probes.find((probe) => probe.outcome === "correct");
  const isScored = probes.some((probe) => ["correct", "wrong"].includes(probe.outcome));
  const verdict = firstRight
    ? `: first right at ${whole(firstRight.at)} tokens`
    : ": none is right";
  const stopLine =
    stop?.at !== undefined && element("b", { style: `left: ${(100 * stop.at) / length}%` });
  const hasConfidence = probes.some((probe) => probe.confidence !== undefined);
  const key = hasConfidence && "a taller bar is a surer probe";
  return element(
    "div",
    { class: "probes" },
    element(
      "div",
      { class: "timeline" },
      stopLine,
      probes.map((probe) => bar(probe, length)),
    ),
    element("div", { class: "ends" }, quiet("0"), quiet(key), quiet(`${whole(length)} tokens`)),
    element(
      "details",
      {},
      element("summary", {}, counted(probes.length, "probe"), isScored && verdict),
      element("ol", {}, stretches(probes)),
    ),
  );
}

export function stopNote({ stop, probes }) {
  const probe = probes.findLast(({ at, confidence }) => at === stop.at && confidence !== undefined);
  const action =
    stop.at === undefined
      ? "makes no early stop here, and ends with "
      : `stops at ${whole(stop.at)} tokens${sureness(probe ?? {})}, with `;
  const effect = stop.changed ? element("b", {}, "That changes the answer.") : "The answer stays the same.";
  const words = ["The advised strategy ", action, answerOf(stop), ". ", effect];
  return element("p", { class: stop.changed ? "stop" : "stop same" }, words);
}

// A probe knows its place in tokens, and the page has no tokenizer. So each goes after the
// paragraph that lies as far through the text.
export function traceWithProbes(reply, asWritten) {
  const notes = reply.probes.map((probe) => {
    const words = ` Probe near here (${whole(probe.at)} tokens${sureness(probe)}): `;
    const note = element(
      "aside",
      { class: "probe" },
      outcomeMark(probe.outcome),
      words,
      answerOf(probe),
    );
    return { at: probe.at, note };
  });
  if (reply.stop?.at !== undefined) {
    const note = element("aside", { class: "stop" }, "The advised strategy stops near here.");
    notes.push({ at: reply.stop.at, note });
  }
  notes.sort((a, b) => a.at - b.at);
  const characters = reply.trace.reduce((sum, block) => sum + sourceOf(block).length, 0);
  const length = traceLength(reply);
  let read = 0;
  const parts = reply.trace.map((block) => {
    read += sourceOf(block).length;
    const due = notes.filter(({ at }) => at / length <= read / characters).length;
    return [paragraph(block, asWritten), notes.splice(0, due).map(({ note }) => note)];
  });
  return element("div", { class: "prose" }, parts);
}
