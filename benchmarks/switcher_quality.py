"""How well each way of ordering problems does on recorded short and long replies.

    python -m benchmarks.switcher_quality [ours] [paper] [bert]

ours    the default method and ordering by benchmark alone: 5 folds, 3 seeds (a minute)
paper   the paper's network and rule on a text encoder: 5 folds, 3 seeds (needs the extra local)
bert    ModernBERT-base for one epoch, on one split, beside ours on that split (20 minutes)
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from thinkworth import score
from thinkworth.runs.folder import Run
from thinkworth.switcher import fitting
from thinkworth.switcher.predictor import folds
from thinkworth.switcher.recipe import Recipe
from thinkworth.tuning import train
from thinkworth.tuning.curves import Scores, curves
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.routers import evaluate

PAIRED = Path(__file__).resolve().parents[2] / "shared/data/replies/paired"
SETS = {"R1-Distill-1.5B": "r1-distill*", "unrecorded": "unrecorded*"}
NOT_WORTH_IT = {"Qwen3-8B": "qwen3-8b_gsm8k*", "Qwen3.5-27B": "qwen3.5*"}
SEEDS = (0, 1, 2)
RULE = train.ThresholdRule()
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@contextlib.contextmanager
def loaded(pattern):
    with tempfile.TemporaryDirectory() as folder:
        score(sorted(PAIRED.glob(pattern)), out=folder, verdict_column="source_correct")
        run = Run(folder)
        yield gather([run], run.series[0].model)


def show(label, pairs, seeds):
    """Means over the seeds, of nAUC-AC and of the ends of its bootstrap interval."""
    found = [curves(pairs, scores) for scores in seeds]
    parts = []
    for same in zip(*([one.pooled, *one.tasks] for one in found), strict=True):
        value, low, high = np.mean([(c.nauc_ac, *c.ci95["nauc_ac"]) for c in same], axis=0)
        parts.append(f"{same[0].task} {value:.4f} ({low:.3f} to {high:.3f})")
    print(f"  {label}: {'; '.join(parts)}", flush=True)


def by_benchmark(pairs, seed):
    """Each benchmark's gain per token in the other folds. A baseline, never a feature."""
    fold, scores = folds(pairs, 5, seed), np.zeros(len(pairs))
    for number in range(5):
        for task in pairs.tasks:
            others = pairs[(fold != number) & (pairs.task == task)]
            ratio = others.gain.mean() / others.extra_tokens.mean()
            scores[(fold == number) & (pairs.task == task)] = ratio
    # Only the order of the benchmarks is this router's; the folds' differences are noise.
    means = {task: scores[pairs.task == task].mean() for task in pairs.tasks}
    return Scores("", np.array([means[task] for task in pairs.task]))


def validated(table, pairs, **options):
    recipes = (Recipe(seed=seed, **options) for seed in SEEDS)
    return [train.cross_validate(table, pairs, 5, recipe, RULE) for recipe in recipes]


def ours(table, pairs):
    show("default", pairs, validated(table, pairs))
    show("benchmark alone", pairs, [by_benchmark(pairs, seed) for seed in SEEDS])
    start = time.process_time()
    switcher, _ = train.train(table, Recipe(), RULE)
    trained, times = time.process_time() - start, []
    for text in pairs.text:
        start = time.perf_counter()
        switcher.decide(text)
        times.append(1000 * (time.perf_counter() - start))
    median, worst = np.percentile(times, [50, 99])
    print(f"  trains in {trained:.1f} CPU s; decides in {median:.2f} ms (99%: {worst:.2f} ms)")


def paper(table, pairs):
    show("default with the encoder", pairs, validated(table, pairs, encoder=ENCODER))
    show("paper's rule", pairs, validated(table, pairs, method="thinkswitcher", encoder=ENCODER))


def bert(_, pairs):
    test = folds(pairs, 5, SEEDS[0]) == 0
    for method in ("ridge", "bert"):
        recipe = Recipe(method=method, epochs=1)  # An epoch takes ten minutes a core.
        scores = fitting.fit(pairs[~test], recipe).switcher.scores(list(pairs.text[test]))
        show(f"{method} on one split", pairs[test], [Scores("", np.array(scores))])


PARTS = {"ours": ours, "paper": paper, "bert": bert}

if __name__ == "__main__":
    chosen = sys.argv[1:] or ["ours"]
    for name, pattern in SETS.items():
        print(name, flush=True)
        with loaded(pattern) as data:
            table = train.table_of_modes(data)
            for part in chosen:
                PARTS[part](table, train.pairs_with_text(table))
    if "ours" in chosen:
        for name, pattern in NOT_WORTH_IT.items():
            with loaded(pattern) as data:
                print(f"{name}: {evaluate(data, {}, [], 5, Recipe(), RULE).recommendation}")
