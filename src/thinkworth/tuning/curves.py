"""A router's curves: for each task, for their average, and for all problems pooled."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from thinkworth.switcher.pairs import Floats, Pairs
from thinkworth.tuning.areas import Areas, areas, bootstrap, sweep


class Scores(NamedTuple):
    """What a router says of each problem. The highest scores think first."""

    name: str
    values: Floats
    thinks: NDArray[np.bool_] | None = None
    """Its decisions, if it has a threshold that was not chosen on these problems."""


class Point(Struct, gc=False):
    tokens: float
    accuracy: float
    thought_share: float
    threshold: float | None = None


class Curve(Struct, kw_only=True):
    task: str
    problems: int
    auc_ac: float | None = None
    nauc_ac: float | None = None
    auc_ac_tokens: float | None = None
    nauc_ac_tokens: float | None = None
    """These four are undefined where long mode costs no more than short."""
    ci95: dict[str, tuple[float, float]] | None = None
    chosen: Point | None = None
    """Where the router's own threshold lands."""
    points: list[Point]


class Curves(Struct):
    name: str
    tasks: list[Curve]
    average: Curve
    pooled: Curve


def curves(pairs: Pairs, scores: Scores) -> Curves:
    def over(name: str, within: NDArray[np.bool_], weights: Floats) -> Curve:
        thinks = None if scores.thinks is None else scores.thinks[within]
        return _curve(name, pairs[within], scores.values[within], weights[within], thinks)

    ones, everything = np.ones(len(pairs)), np.ones(len(pairs), bool)
    tasks = [over(task, pairs.task == task, ones) for task in pairs.tasks]
    if len(tasks) == 1:  # The three curves are then one, and its bootstrap is the costly part.
        average, pooled = (replace(tasks[0], task=name) for name in ("average", "pooled"))
    else:
        average = over("average", everything, pairs.weights())
        pooled = over("pooled", everything, ones)
    return Curves(scores.name, tasks, average, pooled)


def point(pairs: Pairs, thinks: Floats | NDArray[np.bool_], weights: Floats) -> Point:
    """Return the result when each problem thinks with the given chance."""
    tokens, accuracy = pairs.when(thinks)
    return Point(*(float(np.average(one, weights=weights)) for one in (tokens, accuracy, thinks)))


def _curve(
    name: str, pairs: Pairs, scores: Floats, weights: Floats, thinks: NDArray[np.bool_] | None
) -> Curve:
    swept = sweep(pairs, scores, weights)
    thresholds = [None, *swept.threshold[1:].tolist()]
    columns = (swept.tokens.tolist(), swept.accuracy.tolist(), swept.share.tolist(), thresholds)
    curve = Curve(task=name, problems=len(pairs), points=list(map(Point, *columns)))
    curve.chosen = None if thinks is None else point(pairs, thinks, weights)
    if area := areas(swept.tokens, swept.accuracy):
        curve.auc_ac, curve.nauc_ac, curve.auc_ac_tokens, curve.nauc_ac_tokens = area
        ends = bootstrap(pairs, scores, weights, rounds=1000 if len(pairs) <= 5000 else 200)
        if ends is not None:
            curve.ci95 = dict(zip(Areas._fields, map(tuple, ends.tolist()), strict=True))
    return curve
