"""Accuracy, tokens and the cut rate over the steps of training."""

from collections.abc import Iterator, Sequence

from thinkworth.analysis.checkpoints import Ranking
from thinkworth.report.charts.chart import (
    PERCENT_AXIS,
    READ_OUT,
    TOKEN_AXIS,
    Chart,
    Spec,
    colour,
    percent_with_interval,
    quantity,
    read_out,
)
from thinkworth.report.charts.trade_off import STAR
from thinkworth.report.subjects import trainings
from thinkworth.report.summary import Report
from thinkworth.report.text import one_line
from thinkworth.report.views import WHOLES

_BEST, _TIED, _WORSE, _UNRANKED = "the best", "cannot be told from the best", "worse", "not ranked"
_SHAPES = {_BEST: STAR, _TIED: "circle", _WORSE: "triangle-down", _UNRANKED: "square"}
_MEASURES = {
    "Accuracy": quantity("accuracy", None, PERCENT_AXIS, zero=False),
    "Mean tokens": quantity("tokens", None, TOKEN_AXIS),
    "Cut at the token cap": quantity("cut", None, PERCENT_AXIS),
}


def step_charts(report: Report, view: str, rankings: Sequence[Ranking]) -> dict[str, Chart]:
    """Return a chart for each measure that the runs recorded, by its title."""
    data = [*_points(report, view, rankings)]
    shape = {"domain": [*_SHAPES], "range": [*_SHAPES.values()]}
    marks = {"shape": {"field": "standing", "scale": shape, "legend": None}} | READ_OUT
    layers: list[Spec] = [
        {"mark": {"type": "line", "strokeWidth": 1.8}},
        {"mark": {"type": "point", "filled": True, "size": 110, "opacity": 1}, "encoding": marks},
    ]
    ends = {"y": {"field": "low"}, "y2": {"field": "high"}}
    band = {"mark": {"type": "area", "opacity": 0.1}, "encoding": ends}
    encoding = {
        "x": quantity("step", "Step", TOKEN_AXIS | {"tickMinStep": 1}, zero=False, padding=10),
        "color": colour("line", list(dict.fromkeys(point["line"] for point in data))),
    }
    return {
        title: Chart.of(
            data,
            [band, *layers] if y["field"] == "accuracy" else layers,
            height=200,
            encoding=encoding | {"y": y},
        )
        for title, y in _MEASURES.items()
        if any(point[y["field"]] is not None for point in data)
    }


def _points(report: Report, view: str, rankings: Sequence[Ranking]) -> Iterator[Spec]:
    standings = {
        (standing.run, standing.model, ranking.mode): words
        for ranking in rankings
        for words, group in (
            (_BEST, [ranking.best]),
            (_TIED, ranking.tied),
            (_WORSE, ranking.worse),
        )
        for standing in group
    }
    for training, checkpoints in trainings(report.subjects).items():
        for mode in dict.fromkeys(mode for subject in checkpoints for mode in subject.modes):
            line = one_line(f"{training}, {mode}" if training else mode)
            tasks = {task for subject in checkpoints for task in subject.by_task(mode)}
            for subject in checkpoints:
                if view in WHOLES and subject.by_task(mode).keys() != tasks:
                    continue  # a figure that lacks a task would look like a jump
                for row in subject.rows_in(view, mode)[:1]:
                    standing = standings.get((row.run or "", row.model, mode), _UNRANKED)
                    low, high = row.ci95 or (None, None)
                    figures = {
                        "Standing": standing,
                        "Accuracy": percent_with_interval(row.accuracy, row.ci95),
                        "Mean tokens": None
                        if row.mean_tokens is None
                        else f"{row.mean_tokens:,.0f}",
                        "Cut": percent_with_interval(row.truncated, None),
                        "Problems": f"{row.problems:,}",
                    }
                    yield (
                        {"line": line, "step": row.step, "standing": standing}
                        | {"accuracy": row.accuracy, "low": low, "high": high}
                        | {"tokens": row.mean_tokens, "cut": row.truncated}
                        | read_out(f"{line}, step {row.step}", figures)
                    )
