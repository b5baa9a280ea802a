"""Accuracy, tokens and the cut rate over the steps of training."""

from collections.abc import Iterator, Sequence

from thinkworth.report.charts import chart
from thinkworth.report.charts.chart import READ_OUT, Chart, Spec
from thinkworth.report.charts.trade_off import Point
from thinkworth.report.checkpoints import Ranking, trainings
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.text import one_line
from thinkworth.report.views import OVERALL_VIEWS

_BEST, _TIED, _WORSE, _UNRANKED = "the best", "cannot be told from the best", "worse", "not ranked"
_SHAPES = {_BEST: chart.STAR, _TIED: "circle", _WORSE: "triangle-down", _UNRANKED: "square"}
_MEASURES = {
    "Accuracy": chart.percent_axis("value", None, zero=False),
    "Mean tokens": chart.count_axis("tokens", None),
    "Cut at the token cap": chart.percent_axis("cut", None, domain={"unionWith": [0, 0.05]}),
}


def step_charts(
    model_runs: Sequence[ModelRun], view: str, rankings: Sequence[Ranking]
) -> dict[str, Chart]:
    """Return a chart for each measure that the runs recorded, by its title."""
    data = [*_data(model_runs, view, rankings)]
    shapes = {"domain": [*_SHAPES], "range": [*_SHAPES.values()]}
    marks = {"shape": {"field": "standing", "scale": shapes, "legend": None}, **READ_OUT}
    ends = {"y": {"field": "low"}, "y2": {"field": "high"}}
    layers: list[Spec] = [
        {"mark": {"type": "area", "fillOpacity": 0.1}, "encoding": ends},
        {"mark": "line"},
        {"mark": {"type": "point", "filled": True, "size": 110, "opacity": 1}, "encoding": marks},
    ]
    x = chart.count_axis("step", "Step", zero=False, padding=10)
    charts = {}
    for title, y in _MEASURES.items():
        if any(datum[y["field"]] is not None for datum in data):
            drawn = layers if title == "Accuracy" else layers[1:]
            encoding = {"x": x, "y": y, "color": chart.colour("line", data)}
            charts[title] = Chart.of(data, drawn, height=200, encoding=encoding)
    return charts


def _data(model_runs: Sequence[ModelRun], view: str, rankings: Sequence[Ranking]) -> Iterator[Spec]:
    standings: dict[tuple[str, str, str], str] = {}
    for ranking in rankings:
        groups = {_BEST: [ranking.best], _TIED: ranking.tied, _WORSE: ranking.worse}
        for words, group in groups.items():
            standings |= {(one.run, one.model, ranking.mode): words for one in group}
    for training, checkpoints in trainings(model_runs).items():
        for mode in dict.fromkeys(mode for model_run in checkpoints for mode in model_run.modes):
            line = one_line(f"{training}, {mode}" if training else mode)
            tasks = {task for model_run in checkpoints for task in model_run.by_task(mode)}
            for model_run in checkpoints:
                if view in OVERALL_VIEWS and model_run.by_task(mode).keys() != tasks:
                    continue  # A figure that lacks a task would look like a jump.
                for row in model_run.rows_in(view, mode)[:1]:
                    standing = standings.get((row.run or "", row.model, mode), _UNRANKED)
                    point = Point.of_mode(model_run, row)
                    point.details |= {"Cut": chart.percent_text(row.truncated), "Rank": standing}
                    place = {"line": line, "step": row.step, "standing": standing}
                    yield point.datum(with_model=True) | place | {"cut": row.truncated}
