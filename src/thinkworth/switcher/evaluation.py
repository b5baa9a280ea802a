"""Judge routers on a run that has both modes. Nothing is generated."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from thinkworth.analysis.advice import advise
from thinkworth.analysis.baselines import Baseline, baselines
from thinkworth.analysis.curves import Curve, Curves, Scores, curves
from thinkworth.analysis.pairs import Floats, Pairs
from thinkworth.files import cells
from thinkworth.files.reader import read_rows, stem
from thinkworth.files.row import Broken, RowError
from thinkworth.records import Mode, ThinkworthError, fingerprint
from thinkworth.switcher.recipe import Recipe, ThresholdGoal
from thinkworth.switcher.switcher import Switcher, warn_if_foreign
from thinkworth.switcher.training import Labelled, cross_validate
from thinkworth.tasks.catalogue import SUITES, part_of_suite, recognised

log = logging.getLogger(__name__)


class Evaluation(Struct, kw_only=True):
    model: str
    tasks: list[Curve]
    average: Curve
    pooled: Curve
    """These three are the first router's."""
    routers: list[Curves]
    table: list[Baseline]
    advice: str
    notes: list[str]


def evaluate(
    data: Labelled,
    switchers: Sequence[Path] = (),
    score_files: Sequence[Path] = (),
    folds: int | None = None,
    recipe: Recipe = Recipe(),
    goal: ThresholdGoal = ThresholdGoal(),
) -> Evaluation:
    """All routers are judged on the same problems: those that none of them trained on."""
    notes = []
    loaded = {str(path): Switcher.load(path, threshold=goal.threshold) for path in switchers}
    if loaded or folds is not None:
        data = data.with_text()
    if seen := {mark for switcher in loaded.values() for mark in switcher.record.fingerprints}:
        unseen = np.array([fingerprint(text) not in seen for text in data.pairs.text])
        if not unseen.any():
            raise ThinkworthError(
                "the switcher trained on every problem of this run: use a run of other problems, "
                "or --cross-validate 5"
            )
        if not unseen.all():
            notes.append(f"left out {np.sum(~unseen)} problems that a switcher trained on")
        data = data._replace(pairs=data.pairs[unseen])

    pairs, routers = data.pairs, []
    for name, switcher in loaded.items():
        warn_if_foreign(switcher, data.model)
        values = np.array(switcher.scores(list(pairs.text)))
        short = Path(name).resolve().name
        unique = sum(Path(other).resolve().name == short for other in loaded) == 1
        routers.append(Scores(short if unique else name, values, values >= switcher.threshold))
    for path in score_files:
        values = _read_scores(path, pairs)
        thinks = None if goal.threshold is None else values >= goal.threshold
        routers.append(Scores(stem(path), values, thinks))
    if folds is not None:
        routers.append(cross_validate(data, folds, recipe, goal))

    drawn = [curves(pairs, router) for router in routers]
    first = drawn[0]
    notes += [
        f"{curve.task}: AUC-AC is undefined, since long mode costs no more than short"
        for curve in (*first.tasks, first.average, first.pooled)
        if curve.auc_ac is None
    ]
    notes += filter(None, (part_of_suite(s, set(pairs.tasks)) for s in data.suites if s in SUITES))
    if missing := sum(one.missing for one in data.series if one.mode in tuple(Mode)):
        notes.append(f"missing samples: {missing}; the curves cover those that are stored")
    return Evaluation(
        model=data.model,
        tasks=first.tasks,
        average=first.average,
        pooled=first.pooled,
        routers=drawn,
        table=baselines(pairs, routers),
        advice=advise(data.series, max(drawn, key=lambda one: one.pooled.nauc_ac or 0)),
        notes=notes,
    )


def _task_named(name: str, tasks: set[str]) -> str:
    """The run's task for a name in a file, which may be spelled otherwise or carry variants."""
    parts = name.split(":")
    spellings = (":".join(parts[:end]) for end in range(len(parts), 0, -1))
    alike = (task for task in sorted(tasks) if recognised(task) == recognised(parts[0]))
    return next((spelled for spelled in spellings if spelled in tasks), None) or next(alike, name)


def _read_scores(path: Path, pairs: Pairs) -> Floats:
    """``{"benchmark": "gsm8k", "problem_id": "17", "score": 0.4}`` for every problem."""
    scores: dict[tuple[str, str | None], float] = {}
    tasks = set(pairs.tasks)
    for row in read_rows(path, ("benchmark", "problem_id", "score")):
        if isinstance(row, Broken):
            raise ThinkworthError(str(row))
        try:
            task, name = (cells.label(row.fields.get(n)) for n in ("benchmark", "problem_id"))
            score = cells.number(row.fields.get("score"), "the score", row.delimiter)
            if task is None or name is None or score is None or not math.isfinite(score):
                raise RowError("it needs a benchmark, a problem_id and a finite score")
            if scores.setdefault((_task_named(task, tasks), name), score) != score:
                raise RowError(f"{task} problem {name} is repeated with another score")
        except RowError as error:
            raise ThinkworthError(f"{row.place}: {error}") from None
    keys = list(zip(pairs.task, pairs.id, strict=True))
    if absent := [key for key in keys if key not in scores]:
        raise ThinkworthError(
            f"{path} has no score for {len(absent)} of the run's {len(keys)} problems, "
            f"such as {absent[0][0]} problem {absent[0][1]}"
        )
    return np.array([scores[key] for key in keys])
