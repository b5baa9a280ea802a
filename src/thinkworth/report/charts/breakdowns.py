"""Where a score comes from: outcomes, lengths, the token cap, and kinds of problem."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from thinkworth.analysis import stats
from thinkworth.analysis.slices import slices
from thinkworth.records import Series
from thinkworth.report.charts import chart
from thinkworth.report.charts.chart import READ_OUT, Chart, Spec, read_out
from thinkworth.report.samples import outcome_name
from thinkworth.report.table import percent
from thinkworth.report.text import counted, one_line
from thinkworth.tasks.catalogue import recognised

CAPS_TRIED, MAX_GROUPS = 40, 12
_OUTCOMES = {
    "correct": ("correct", "#0b7f5f"),
    "partial": ("partly right", "#6b7f1f"),
    "wrong": ("wrong", "#c4480b"),
    "no_answer": ("no answer", "#9a6b00"),
    "unfinished": ("unfinished", "#6b5ca5"),
    "undecided": ("undecided", "#667080"),
}

Rows = Mapping[str, Series]


def breakdowns(rows: Rows, columns: Sequence[str]) -> Iterator[tuple[str, str, Chart]]:
    """Yield each chart that these rows support, after its title and a note."""
    scored = {name: series.scored() for name, series in rows.items() if series.has_golds}
    lengths = {name: [s.tokens for s in series.all_samples()] for name, series in rows.items()}
    with_tokens = {name: rows[name] for name in rows if None not in lengths[name]}
    if scored:
        yield "Outcomes", "How each reply ended.", _outcomes(scored)
    if with_tokens:
        note = "The shortest reply, the middle half with its median, and the longest."
        if uncounted := len(rows) - len(with_tokens):
            note += f" It leaves out {counted(uncounted, 'row')} without token counts."
        yield "Lengths", note, _lengths(with_tokens)
    if both := {name: series for name, series in scored.items() if name in with_tokens}:
        note = "What a lower cap would have scored, if every longer reply earned 0."
        yield "Accuracy against the token cap", note, _against_cap(both)
    for task in dict.fromkeys(recognised(series.task) for series in scored.values()):
        own = {name: series for name, series in scored.items() if recognised(series.task) == task}
        for column in dict.fromkeys(columns):
            if topics := _by_column(own, column):
                note = f"With 95% intervals, for up to {MAX_GROUPS} of the largest groups."
                yield f"{task}: accuracy by {column}", note, topics


def _outcomes(rows: Rows) -> Chart:
    data: list[Spec] = []
    colours = {}
    for name, series in rows.items():
        counts = Counter(
            outcome_name(sample.verdict(series.policy), series.problems[problem])
            for problem, samples in series.samples.items()
            for sample in samples
        )
        for order, (outcome, (words, colour)) in enumerate(_OUTCOMES.items()):
            if count := counts[outcome]:
                colours[words] = colour
                bar = {"outcome": words, "order": order, "share": count / counts.total()}
                data.append(bar | read_out(name, {words: f"{count:,} of {counts.total():,}"}))
    palette = {"domain": [*colours], "range": [*colours.values()]}
    encoding = {
        "x": chart.percent_axis("share", "Share of replies", domain=[0, 1]),
        "y": chart.names_axis("name"),
        "color": {"field": "outcome", "scale": palette},
        "order": {"field": "order"},
    }
    bars = {"mark": {"type": "bar", "height": 16}, "encoding": encoding | READ_OUT}
    return Chart.of(data, [bars], height=chart.ROW_HEIGHT * len(rows))


def _lengths(rows: Rows) -> Chart:
    parts = ("Shortest", "Lower quartile", "Median", "Upper quartile", "Longest")
    data = []
    for name, series in rows.items():
        lengths = [sample.tokens or 0 for sample in series.all_samples()]
        quartiles = dict(zip(parts, np.quantile(lengths, np.linspace(0, 1, 5)), strict=True))
        places = {part: max(1, float(tokens)) for part, tokens in quartiles.items()}
        data.append(places | read_out(name, {part: f"{quartiles[part]:,.0f}" for part in parts}))

    def layer(mark: Spec, start: str, end: str) -> Spec:
        x = chart.count_axis(start, "Tokens", type="log", nice=False, padding=4)
        return {"mark": mark, "encoding": {"x": x, "x2": {"field": end}}}

    layers = [
        layer({"type": "rule", "color": "#8a94a3"}, "Shortest", "Longest"),
        layer({"type": "bar", "color": "#a9cdea", "height": 16}, parts[1], parts[3]),
        layer({"type": "bar", "stroke": chart.INK, "height": 16}, "Median", "Median"),
    ]
    encoding = {"y": chart.names_axis("name"), **READ_OUT}
    return Chart.of(data, layers, height=chart.ROW_HEIGHT * len(rows), encoding=encoding)


def _against_cap(rows: Rows) -> Chart:
    data = []
    for name, series in rows.items():
        lengths = [sample.tokens or 0 for sample in series.all_samples()]
        caps = np.geomspace(max(1, min(lengths) * 0.8), max(2, *lengths), CAPS_TRIED)
        caps = np.unique(caps.round())
        shares_of_accuracy = [
            sample.verdict(series.policy).score / len(samples) / len(series.samples)
            for samples in series.samples.values()
            for sample in samples
        ]
        earned = np.histogram(lengths, [0, *(caps + 0.5)], weights=shares_of_accuracy)[0].cumsum()
        for cap, accuracy in zip(caps.tolist(), earned.round(5).tolist(), strict=True):
            figures = {"Token cap": f"{cap:,.0f}", "Accuracy": percent(accuracy)}
            data.append({"cap": cap, "accuracy": accuracy} | read_out(name, figures))
    encoding = {
        "x": chart.count_axis("cap", "Token cap", type="log", nice=False),
        "y": chart.percent_axis("accuracy", "Accuracy"),
        "color": chart.colour("name", data),
    }
    targets = {"mark": {"type": "circle", "size": 200, "fillOpacity": 0}, "encoding": READ_OUT}
    return Chart.of(data, [{"mark": "line"}, targets], height=220, encoding=encoding)


def _by_column(rows: Rows, column: str) -> Chart | None:
    data: list[Spec] = []
    for name, series in rows.items():
        groups = {v: part for v, part in slices(series, column).items() if v and part.samples}
        largest = sorted(groups, key=lambda value: -len(groups[value].samples))[:MAX_GROUPS]
        for value, part in groups.items():
            if value in largest and len(groups) > 1:
                mean = stats.accuracy([*map(part.pass_rate, part.samples)])
                accuracy = chart.percent_text(mean.value, (mean.low, mean.high))
                figures = {"Accuracy": accuracy, "Problems": f"{len(part.samples):,}"}
                data.append(
                    {"row": one_line(name), "group": one_line(value)}
                    | {"value": mean.value, "low": mean.low, "high": mean.high}
                    | read_out(f"{value} ({name})", figures)
                )
    if not data:
        return None
    height = len({datum["group"] for datum in data}) * (16 + 9 * len(rows))
    y = {"field": "group", "title": None, "sort": None, "scale": {"padding": 0.4}}
    offset = {"field": "row", "sort": None}
    return chart.dot_chart(data, height, y=y, yOffset=offset, color=chart.colour("row", data))
