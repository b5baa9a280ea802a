"""What `replay` and `tune` give on recorded probes and votes, and what they take.

    python -m benchmarks.strategy_quality [replay] [tune] [promise] [levers]

replay   the settings for which others have published figures, and the time for all curves
tune     `tune` with golds and without, with the usual reply and with bare answers
promise  how often the choice made on a draw of problems is within the goal on all whole traces
levers   other rules for stopping, each tuned and cross-validated as the threshold is
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import cost
from tests.conftest import SHARED
from tests.processes import THINKWORTH
from thinkworth import Ladder, Strategy
from thinkworth.runs.folder import Run
from thinkworth.strategies.builtin.early_exit import THRESHOLDS, confidence_of
from thinkworth.strategies.goal import Goal
from thinkworth.tuning import tune as tuning
from thinkworth.tuning.choosing import Chooser
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.rows import RowMaker
from thinkworth.tuning.table import LONG, OutcomeTable

PROBES = ("probes_qwen3-8b", "probes_r1-distill-7b")
CHOICES, VOTES = "probes_gemma4-12b_gpqa_mmlu-pro", "votes_qwen3_aime_hmmt"
WITH_GOLDS, WITHOUT_GOLDS = Goal(max_accuracy_loss=0.01), Goal(max_changed=0.02)
DRAWS = 500


def imported(folder, name, cap=None, golds=True):
    """Import a file, as it is or as a run with a lower cap or with no golds would hold it."""
    run = folder / f"{name}-{cap}-{golds}"
    if not run.exists():
        source = folder / f"{name}.jsonl"
        with gzip.open(SHARED / f"strategies/{name}.jsonl.gz") as lines, source.open("w") as out:
            for row in map(json.loads, lines):
                if cap and row["tokens"] > cap:
                    row = cut(row, cap)
                if not golds:
                    row = {key: row[key] for key in row.keys() - {"gold", "source_correct"}}
                    row["benchmark"] += "_traffic"  # The catalogue would supply the golds.
                print(json.dumps(row), file=out)
        cost(*THINKWORTH, "score", source, "--out", run)
    return run


def cut(row, cap):
    trace, closer, reply = row["response"].partition("</think>")
    thinking = row["reasoning_tokens"] or row["tokens"]
    if thinking >= cap:
        text = trace[: len(trace) * cap // thinking]
    else:
        text = trace + closer + reply[: len(reply) * (cap - thinking) // (row["tokens"] - thinking)]
    return row | {
        "response": text,
        "tokens": cap,
        "reasoning_tokens": min(thinking, cap),
        "finish_reason": "length",
        "extracted_answer": None,
        "source_correct": None,
        "probes": [probe for probe in row["probes"] if probe["at"] <= cap],
    }


def table_of(run):
    opened = Run(run)
    return OutcomeTable(gather([opened], opened.series[0].model), LONG)


def show(row):
    def figure(name):
        if row[name] is None:
            return "-"
        ends = " to ".join(f"{100 * end:.1f}" for end in row.get(f"{name}_ci95") or ())
        return f"{100 * row[name]:.2f} ({ends})" if ends else f"{100 * row[name]:.2f}"

    figures = (f"{name} {figure(name)}" for name in ("saved", "changed", "loss", "worst_loss"))
    print(f"  {row['model']} {row['task']} {row['strategy']}: {', '.join(figures)}", flush=True)


def replay(folder):
    settings = [(name, "confidence=0.995", "long") for name in PROBES]
    for name, strategy, against in [*settings, (VOTES, "sure_vote=64:0.95", "vote=64")]:
        command = [*THINKWORTH, "replay", imported(folder, name), "--json"]
        spent = cost(*command, "--strategy", strategy, "--against", against)
        print(f"{name}: {spent}; every curve: {cost(*command)}")
        for row in json.loads(spent.output)["rows"]:
            if row["strategy"] == strategy:
                show(row)


def tune(folder):
    ways = [
        (False, []),
        (True, ["--max-changed", 0.02]),
        (True, []),
        (False, ["--answer-only"]),
        (True, ["--answer-only"]),
    ]
    for name in (*PROBES, CHOICES):
        for golds, flags in ways:
            run = imported(folder, name, golds=golds)
            spent = cost(*THINKWORTH, "tune", run, *flags, "--out", folder / "tuned", "--json")
            print(f"{name}, {'with' if golds else 'no'} golds {flags}: {spent}")
            chosen = json.loads(spent.output)["chosen"]
            for row in (chosen, *chosen["tasks"]):
                show(row)


def promise(folder):
    for name in PROBES:
        whole = table_of(imported(folder, name))
        for cap in (None, 8192, 4096):
            seen = table_of(imported(folder, name, cap)) if cap else whole
            for goal in (WITH_GOLDS, WITHOUT_GOLDS):
                for count in (300, 1000):
                    held, kept, saved = draws(seen, whole, goal, count)
                    print(
                        f"{name}, cap {cap}, {goal}, {count} problems: holds in {held:.1%}, keeps "
                        f"the baseline in {kept:.1%}, saves {saved:.1%} on average",
                        flush=True,
                    )


def draws(seen, whole, goal, count):
    """Choose on problems drawn from one table, and judge the choice on all of another."""
    maker, ladders, results = RowMaker(seen), tuning.ladders_for(seen, goal), []
    for problems in np.random.default_rng(0).integers(len(seen.tasks), size=(DRAWS, count)):
        chooser = Chooser(maker, goal, problems)
        pick = chooser.best(chooser.picks(ladders(problems)))
        own = whole.outcomes(pick.strategy if pick else LONG)
        if goal.max_changed:
            held = own.changed.mean() <= goal.max_changed
        else:
            held = (whole.baseline.score - own.score).mean() <= goal.max_accuracy_loss
        results.append((held, pick is None, 1 - own.tokens.mean() / whole.baseline.tokens.mean()))
    return np.mean(results, 0)


class Lever(Strategy):
    """A confidence threshold, with one change to how it is applied."""

    change: str = "none"
    threshold: float = 1

    async def __call__(self, context):
        trace, answers = context.think(), []
        while await trace.next_point():
            probe = await trace.probe()
            repeats = answers and context.same(probe.answer, answers[-1])
            allowed = {
                "none": 1 - self.threshold,
                "the last probe must agree": 1 - self.threshold if repeats else 0,
                "agreement loosens it tenfold": (1 - self.threshold) * (10 if repeats else 1),
                "it loosens with each probe": (1 - self.threshold) * (1 + len(answers)),
                "it tightens with each probe": (1 - self.threshold) / (1 + len(answers)),
            }[self.change]
            if 1 - confidence_of(probe) < min(allowed, 1):
                return await trace.stop(probe)
            answers.append(probe.answer)
        return await trace.finish()


def levers(folder):
    changes = [
        "none",
        "the last probe must agree",
        "agreement loosens it tenfold",
        "it loosens with each probe",
        "it tightens with each probe",
    ]
    for name in PROBES:
        table = table_of(imported(folder, name))
        for change in changes:
            ladders = [Ladder(change, [Lever(change, threshold) for threshold in THRESHOLDS])]
            result, _ = tuning.tune(table, WITHOUT_GOLDS, lambda _, own=ladders: own, "long")
            row = result.chosen
            print(f"{name}, {change}: saves {row.saved:.1%}, changes {row.changed:.1%}", flush=True)


if __name__ == "__main__":
    parts = {"replay": replay, "tune": tune, "promise": promise, "levers": levers}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
