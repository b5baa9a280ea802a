"""What ``curve`` shows: routers, judged on a run that has both modes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from thinkworth.files.reader import stem
from thinkworth.records import Notice
from thinkworth.switcher.recipe import Recipe
from thinkworth.switcher.switcher import Switcher
from thinkworth.tasks.catalogue import SUITES, part_of_suite
from thinkworth.tuning import train
from thinkworth.tuning.baselines import Baseline, baselines
from thinkworth.tuning.curves import Curve, Curves, Scores, curves
from thinkworth.tuning.recordings import Recordings, plain_rows
from thinkworth.tuning.router_scores import read_scores
from thinkworth.tuning.table import LONG, SHORT
from thinkworth.tuning.thinking_advice import ThinkingAdvice, advise
from thinkworth.tuning.train import ThresholdRule


class Evaluation(Struct, kw_only=True):
    model: str
    tasks: list[Curve]
    average: Curve
    pooled: Curve
    """These three are the first router's."""
    routers: list[Curves]
    table: list[Baseline]
    recommendation: ThinkingAdvice
    notices: list[Notice]


def evaluate(
    data: Recordings,
    switchers: Mapping[str, Switcher],
    score_files: Sequence[Path],
    folds: int | None,
    recipe: Recipe,
    rule: ThresholdRule,
) -> Evaluation:
    """Judge all routers on the same problems: those that none of them was trained on."""
    seen = (one for switcher in switchers.values() for one in switcher.record.fingerprints)
    table = train.table_of_modes(data.without(seen))
    reads_text = bool(switchers) or folds is not None
    pairs = train.pairs_with_text(table) if reads_text else table.pairs(table.paired)
    routers = []
    for name, switcher in switchers.items():
        values = np.array(switcher.scores(list(pairs.text)))
        routers.append(Scores(name, values, values >= switcher.threshold))
    for path in score_files:
        values = read_scores(path, [table.data.cases[at] for at in pairs.position])
        thinks = None if rule.threshold is None else values >= rule.threshold
        routers.append(Scores(stem(path), values, thinks))
    if folds is not None:
        routers.append(train.cross_validate(table, pairs, folds, recipe, rule))

    drawn = [curves(pairs, router) for router in routers]
    first, best = drawn[0], max(drawn, key=lambda one: one.pooled.nauc_ac or 0)
    notices = [*table.data.notices, *table.shortfalls([SHORT, LONG])]
    if textless := int(table.paired.sum()) - len(pairs):
        notices.append(Notice("no_text", f"{textless} problems are left out for lack of a text"))
    notices += [
        Notice("other_model", f"{name} was trained on {one.record.model}, not {data.model}")
        for name, one in switchers.items()
        if one.record.model != data.model
    ]
    notices += _undefined_areas(first) + _partial_suites(data, set(pairs.tasks))
    series = [row for run in data.runs for row in plain_rows(run, data.model)]
    return Evaluation(
        model=data.model,
        tasks=first.tasks,
        average=first.average,
        pooled=first.pooled,
        routers=drawn,
        table=baselines(table, pairs, routers),
        recommendation=advise(series, best),
        notices=notices,
    )


def _undefined_areas(router: Curves) -> list[Notice]:
    message = "AUC-AC is undefined, since long mode costs no more than short"
    return [
        Notice("undefined_area", message, task=curve.task, about=curve.task)
        for curve in (*router.tasks, router.average, router.pooled)
        if curve.auc_ac is None
    ]


def _partial_suites(data: Recordings, tasks: set[str]) -> list[Notice]:
    suites = {entry.suite for run in data.runs for entry in run.manifest.entries}
    messages = (part_of_suite(suite, tasks) for suite in SUITES if suite in suites)
    return [Notice("partial_suite", message) for message in messages if message]
