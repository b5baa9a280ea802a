"""Where a score comes from: outcomes, lengths, the token cap, and kinds of problem."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from thinkworth.analysis import stats
from thinkworth.analysis.slices import slices
from thinkworth.records import Outcome, Series
from thinkworth.report.charts.chart import (
    INK,
    PERCENT_AXIS,
    READ_OUT,
    TOKEN_AXIS,
    Chart,
    Spec,
    colour,
    names_axis,
    percent_with_interval,
    quantity,
    read_out,
)
from thinkworth.report.text import one_line

CAPS_TRIED = 40
MAX_GROUPS = 12
_BAR_HEIGHT = 30
_LOG_AXIS = TOKEN_AXIS | {"tickCount": 4, "grid": False}

OUTCOME_COLOURS = {
    Outcome.CORRECT: "#0b7f5f",
    Outcome.WRONG: "#c4480b",
    Outcome.NO_ANSWER: "#9a6b00",
    Outcome.UNFINISHED: "#6b5ca5",
    Outcome.UNDECIDED: "#667080",
}


def outcomes_chart(rows: Mapping[str, Series]) -> Chart:
    data: list[Spec] = []
    colours = {}
    for name, series in rows.items():
        counts = Counter(sample.verdict(series.policy).outcome for sample in series.all_samples())
        for order, (outcome, fill) in enumerate(OUTCOME_COLOURS.items()):
            if count := counts[outcome]:
                words = outcome.replace("_", " ")
                colours[words] = fill
                bar = {"outcome": words, "order": order, "share": count / counts.total()}
                data.append(
                    bar | read_out(name, {words: f"{count:,} of {counts.total():,} replies"})
                )
    encoding = {
        "x": quantity("share", "Share of replies", PERCENT_AXIS, domain=[0, 1]),
        "y": names_axis("name"),
        "color": {
            "field": "outcome",
            "scale": {"domain": [*colours], "range": [*colours.values()]},
        },
        "order": {"field": "order"},
    }
    bars = {"mark": {"type": "bar", "height": 20}, "encoding": encoding | READ_OUT}
    return Chart.of(data, [bars], height=_BAR_HEIGHT * len(rows))


def lengths_chart(rows: Mapping[str, Series]) -> Chart:
    parts = ("Shortest", "Lower quartile", "Median", "Upper quartile", "Longest")
    data = []
    for name, series in rows.items():
        quartiles = np.quantile(_lengths(series), [0, 0.25, 0.5, 0.75, 1]).tolist()
        figures = {part: f"{tokens:,.0f}" for part, tokens in zip(parts, quartiles, strict=True)}
        places = {f"q{number}": max(1, tokens) for number, tokens in enumerate(quartiles)}
        data.append(places | read_out(name, figures))

    def layer(mark: Spec, start: str, end: str | None = None) -> Spec:
        encoding = {"x": quantity(start, "Tokens", _LOG_AXIS, type="log", nice=False, padding=4)}
        return {"mark": mark, "encoding": encoding | {"x2": {"field": end}} if end else encoding}

    layers = [
        layer({"type": "rule", "color": "#8a94a3"}, "q0", "q4"),
        layer({"type": "bar", "color": "#a9cdea", "height": 18}, "q1", "q3"),
        layer({"type": "tick", "color": INK, "size": 18, "thickness": 2}, "q2"),
    ]
    encoding = {"y": names_axis("name")} | READ_OUT
    return Chart.of(data, layers, height=_BAR_HEIGHT * len(rows), encoding=encoding)


def cap_chart(rows: Mapping[str, Series]) -> Chart:
    data = [
        {"cap": cap, "accuracy": round(accuracy, 5)}
        | read_out(name, {"Token cap": f"{cap:,}", "Accuracy": f"{accuracy:.1%}"})
        for name, series in rows.items()
        for cap, accuracy in _accuracy_by_cap(series)
    ]
    encoding = {
        "x": quantity("cap", "Token cap", _LOG_AXIS, type="log", nice=False),
        "y": quantity("accuracy", "Accuracy", PERCENT_AXIS),
        "color": colour("name", [*map(one_line, rows)]),
    }
    targets = {"mark": {"type": "circle", "size": 200, "fillOpacity": 0}, "encoding": READ_OUT}
    lines = {"mark": {"type": "line", "strokeWidth": 1.8}}
    return Chart.of(data, [lines, targets], height=220, encoding=encoding)


def topics_chart(rows: Mapping[str, Series], column: str) -> tuple[Chart, int] | None:
    """Return accuracy by the values of a column, and how many small groups were left out."""
    data, omitted = [], 0
    for name, series in rows.items():
        groups = {v: part for v, part in slices(series, column).items() if v and part.samples}
        if len(groups) < 2:
            continue
        largest = sorted(groups, key=lambda value: -len(groups[value].samples))[:MAX_GROUPS]
        omitted = max(omitted, len(groups) - len(largest))
        for value in (value for value in groups if value in largest):
            part = groups[value]
            mean = stats.accuracy([*map(part.pass_rate, part.samples)])
            figures = {
                "Accuracy": percent_with_interval(mean.value, (mean.low, mean.high)),
                "Problems": f"{len(part.samples):,}",
            }
            point = {"accuracy": mean.value, "low": mean.low, "high": mean.high}
            labels = {"row": one_line(name), "value": one_line(value)}
            data.append(point | labels | read_out(f"{value} ({name})", figures))
    if not data:
        return None
    encoding = {
        "x": quantity("accuracy", "Accuracy", PERCENT_AXIS, zero=False),
        "y": names_axis("value") | {"scale": {"paddingInner": 0.4, "paddingOuter": 0.2}},
        "yOffset": {"field": "row", "sort": None},
        "color": colour("row", [*map(one_line, rows)]),
    }
    layers: list[Spec] = [
        {"mark": "rule", "encoding": {"x": {"field": "low"}, "x2": {"field": "high"}}},
        {"mark": {"type": "circle", "size": 70, "opacity": 1}},
    ]
    height = len({point["value"] for point in data}) * (16 + 9 * len(rows))
    return Chart.of(data, layers, height=height, encoding=encoding | READ_OUT), omitted


def _lengths(series: Series) -> list[int]:
    return [sample.tokens or 0 for sample in series.all_samples()]


def _accuracy_by_cap(series: Series) -> list[tuple[int, float]]:
    """Return what the row would score under lower caps, if every longer reply earned 0."""
    lengths = _lengths(series)
    caps = np.unique(np.geomspace(max(1, min(lengths) * 0.8), max(2, *lengths), CAPS_TRIED).round())
    shares_of_accuracy = [
        sample.verdict(series.policy).score / len(samples) / len(series.samples)
        for samples in series.samples.values()
        for sample in samples
    ]
    earned = np.histogram(lengths, [0, *(caps + 0.5)], weights=shares_of_accuracy)[0].cumsum()
    return [(int(cap), float(accuracy)) for cap, accuracy in zip(caps, earned, strict=True)]
