// One reply: its verdict, its probes, its trace and its final text.

import { OUTCOMES, counted, element, fill, quiet } from "viewer/elements.js";
import { probeTimeline, stopNote, traceWithProbes } from "viewer/probes.js";
import { prose, writtenAnswer } from "viewer/prose.js";

const FLAG_WORDS = {
  cut: "cut at the token cap",
  trace_only: "right in the trace only",
  judged: "decided by the judge",
};

export const showsSource = () => Boolean(document.querySelector("[name=source]")?.checked);

export function golds(blocks) {
  return blocks.map((block, at) => [at > 0 && " or ", writtenAnswer(block)]);
}

// Each entry is a name and its value, or is false.
export function definitions(...entries) {
  const pair = ([name, ...value]) => [element("dt", {}, name), element("dd", {}, value)];
  return element("dl", {}, entries.filter(Boolean).map(pair));
}

// The text is laid out when it is first opened, and again when "as written" changes.
function foldedText(kind, title, isOpen, layOut) {
  const body = element("div");
  const summary = element("summary", {}, title);
  const details = element("details", { class: kind, open: isOpen }, summary, body);
  details.layOut = () => fill(body, details.open && layOut());
  details.addEventListener("toggle", () => details.open && !body.firstChild && details.layOut());
  details.layOut();
  return details;
}

export function replyCard(reply, { outcome, flags = [] }, row) {
  const facts = [
    reply.score !== undefined && `score ${+reply.score.toFixed(3)}`,
    reply.mode !== row.mode && `${reply.mode} mode`,
    reply.tokens !== undefined && counted(reply.tokens, "token"),
    reply.seconds !== undefined && `${reply.seconds.toFixed(1)} s`,
    reply.forced && "made to answer",
    ...flags.map((flag) => FLAG_WORDS[flag]),
  ];
  const { sign, name } = OUTCOMES[outcome];
  const badge = element("b", { class: `badge ${outcome}` }, `${sign} ${name}`);
  const hasText = reply.trace.length || reply.final.length;
  const noAnswer = hasText ? "none" : "not recorded";
  const worth = reply.trace_is_right ? " right, but it earns nothing" : " not right";
  const traceTitle = outcome === "unfinished" ? "Trace, which never ended" : "Trace";
  const finalTitle = reply.trace.length ? "Final text" : "Reply";
  return element(
    "div",
    { class: "reply" },
    element("p", { class: "verdict" }, badge, quiet(facts.filter(Boolean).join(" · "))),
    definitions(
      ["Answer", reply.answer ? writtenAnswer(reply.answer) : noAnswer],
      reply.trace_answer && [
        "Trace held",
        writtenAnswer(reply.trace_answer),
        "trace_is_right" in reply && quiet(worth),
      ],
      reply.golds && ["Its gold", golds(reply.golds)],
      reply.id && ["Its id", reply.id],
      ["Why", reply.reason],
      "source" in reply && ["Source", `its file calls it ${reply.source ? "correct" : "wrong"}`],
    ),
    reply.stop && stopNote(reply),
    reply.probes.length && probeTimeline(reply),
    reply.trace.length &&
      foldedText("thinking", traceTitle, false, () => traceWithProbes(reply, showsSource())),
    reply.final.length &&
      foldedText("final", finalTitle, true, () => prose(reply.final, showsSource())),
    !hasText && element("p", { class: "quiet" }, "The reply has no text."),
  );
}
