"""The chart of accuracy against tokens. Without golds, it shows the answers that change."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.analysis.summary import Result
from thinkworth.errors import ThinkworthError, option
from thinkworth.report.charts import chart
from thinkworth.report.charts.chart import READ_OUT, Chart, Spec, percent_text
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.paper_table import pick_rows
from thinkworth.report.table import Interval, percent
from thinkworth.report.text import one_line
from thinkworth.report.views import view_title

Role = Literal["bound", "curve", "mode", "advised"]
"""What a point is, in the order from the back of the chart to its front."""

_X = "M-1,-.6L-.6,-1L0,-.4L.6,-1L1,-.6L.4,0L1,.6L.6,1L0,.4L-.6,1L-1,.6L-.4,0Z"
_HOURGLASS, _BOW_TIE = "M-1,-1H1L-1,1H1Z", "M-1,-1V1L1,-1V1Z"
_SHAPES = (
    *("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right"),
    *("triangle-left", _X, _HOURGLASS, _BOW_TIE),
)
_ROLE_COLOURS = {"bound": "#7d8794", "mode": chart.INK, "advised": "#c4262e"}

MAX_LABELS = 8
MAX_MARKED = 30
"""A line of more points than this is drawn without its marks."""
MAX_ACCURACY_GAP, MAX_TOKEN_RATIO = 0.12, 1.25
"""A point is an outlier if it is this far below every mode, or this much dearer than all."""


class Point(Struct, kw_only=True):
    model: str
    line: str
    """The points of one model and line are joined, and the legend names the line."""
    role: Role
    name: str
    problems: int
    tokens: float | None
    accuracy: float | None
    ci95: Interval | None
    changed: float | None = None
    changed_ci95: Interval | None = None
    details: dict[str, str | None] = {}
    """Further lines of what is read out when it is pointed at."""

    @classmethod
    def of_mode(cls, model_run: ModelRun, row: Result) -> "Point":
        is_variant = any(row.task == series.spec != series.task for series in model_run.series)
        return cls(
            model=model_run.name,
            line=row.mode,
            role="mode",
            name=f"{row.mode}, {row.task}" if is_variant else row.mode,
            problems=row.problems,
            tokens=row.mean_tokens,
            accuracy=row.accuracy,
            ci95=row.ci95,
            details={"With what is missing": row.accuracy_bounds and percent(row.accuracy_bounds)},
        )

    def datum(self, *, with_model: bool) -> Spec:
        is_scored = self.accuracy is not None
        low, high = (self.ci95 if is_scored else self.changed_ci95) or (None, None)
        figures = {
            "Accuracy": percent_text(self.accuracy, self.ci95),
            "Mean tokens": "not recorded" if self.tokens is None else f"{self.tokens:,.0f}",
            "Answers changed": percent_text(self.changed, self.changed_ci95),
            **self.details,
            "Problems": f"{self.problems:,}",
        }
        return (
            {"model": one_line(self.model), "line": one_line(self.line), "role": self.role}
            | {"value": self.accuracy if is_scored else self.changed, "low": low, "high": high}
            # A logarithmic axis has no place for 0.
            | {"tokens": None if self.tokens is None else max(1, self.tokens)}
            | chart.read_out(f"{self.model}: {self.name}" if with_model else self.name, figures)
        )


def _pick_lines(points: Sequence[Point], requested: Sequence[str]) -> Sequence[Point]:
    """Keep the lines or the models that are named. ``NAME=LABEL`` also renames one."""
    if not requested:
        return points

    def names(point: Point) -> tuple[str, ...]:
        return point.line, f"{point.model}, {point.line}", point.model

    labels = pick_rows({name: name for point in points for name in names(point)}, requested, "line")
    picked = []
    for point in points:
        own = {name: label for label, name in labels.items() if name in names(point)}
        renamed = {
            "model" if name == point.model else "line": label
            for name, label in own.items()
            if label != name
        }
        if own:
            picked.append(replace(point, **renamed))
    return picked


def drawable(points: Sequence[Point]) -> list[Point]:
    """Return the points that can share a chart: with accuracy and tokens, if any has both."""
    scored = [point for point in points if point.accuracy is not None]
    if not scored:
        return [p for p in points if p.changed is not None and p.tokens is not None]
    return [point for point in scored if point.tokens is not None] or scored


def outliers(points: Sequence[Point]) -> list[Point]:
    """Return the points that would squeeze the modes and the cheaper strategies into a corner."""
    modes = [point for point in points if point.role == "mode"]
    floor = min((point.accuracy or 0 for point in modes), default=0) - MAX_ACCURACY_GAP
    ceiling = max((point.tokens or 0 for point in modes), default=0)
    curves = [point for point in points if point.role == "curve"]
    low = [point for point in curves if (point.accuracy or 0) < floor]
    costly = [point for point in curves if (point.tokens or 0) > MAX_TOKEN_RATIO * ceiling]
    # Where every strategy costs more than the modes, as votes do, they are what the chart is for.
    saves = any((point.tokens or 0) < ceiling for point in curves)
    return low + [point for point in costly if point not in low] if saves else low


def trade_off_chart(
    points: Sequence[Point], view: str, lines: Sequence[str] = (), *, hide_outliers: bool = False
) -> Chart:
    """Outliers that are hidden are drawn again when the chart's parameter ``outliers`` is set."""
    points = drawable(_pick_lines(points, lines))
    if not points:
        raise ThinkworthError(
            "there is nothing to draw: no row has an accuracy on every task of the view. "
            f"{option('view')} can name one task"
        )
    points.sort(key=lambda point: get_args(Role).index(point.role))
    several = len({point.model for point in points}) > 1
    data = [point.datum(with_model=several) for point in points]
    if points[0].tokens is None:
        return chart.dot_chart(data, chart.ROW_HEIGHT * len(data), y=chart.names_axis("name"))

    hidden = outliers(points) if hide_outliers else []
    line_lengths = Counter((point.model, point.line) for point in points)
    modes = [point for point in points if point.role == "mode"]
    has_labels = len(modes) <= MAX_LABELS and len({point.line for point in points}) > 1
    for point, datum in zip(points, data, strict=True):
        length = line_lengths[point.model, point.line]
        datum |= {"hidden": point in hidden, "joined": length > 1 and point.role != "mode"}
        datum["labelled"] = has_labels and point.role == "mode"
        datum["size"] = 140
        if datum["joined"]:
            datum["size"] = 60 if length <= MAX_MARKED else 0

    tokens = [datum["tokens"] for datum in data if not datum["hidden"]]
    costliest_mode = max((point.tokens or 1 for point in modes), default=max(tokens))
    # Logarithmic where the cheapest points, or else the modes, would be squeezed against the edge.
    is_log = max(tokens) > min(30 * min(tokens), 2 * costliest_mode)
    scale = {"type": "log" if is_log else "linear", "zero": not is_log}
    measure = "Accuracy" if points[0].accuracy is not None else "Answers changed"
    encoding = {
        "x": chart.count_axis("tokens", "Mean tokens", **scale, nice=False, padding=12),
        "y": chart.percent_axis("value", measure, zero=False, nice=False, padding=12),
    }
    return Chart.of(
        data,
        _layers(*_colour_and_shape(data, several)),
        height=340,
        title=one_line(view_title(view)),
        encoding=encoding,
        params=[{"name": "outliers", "value": False}, {"name": "intervals", "value": True}],
        transform=[{"filter": "outliers || !datum.hidden"}],
    )


def _colour_and_shape(data: list[Spec], several: bool) -> tuple[Spec, Spec]:
    """Shapes tell the lines apart. So do colours, unless they are needed for the models."""
    data = sorted(data, key=lambda datum: datum["role"] != "mode")
    roles = {datum["line"]: datum["role"] for datum in data}
    shapes, colours = cycle(_SHAPES), cycle(chart.COLOURS)

    def by_line(values: list[str]) -> Spec:
        return {"field": "line", "scale": {"domain": [*roles], "range": values}}

    shape = by_line([chart.STAR if role == "advised" else next(shapes) for role in roles.values()])
    if not several:
        return by_line([_ROLE_COLOURS.get(role) or next(colours) for role in roles.values()]), shape
    return chart.colour("model", data), shape if len(roles) > 1 else shape | {"legend": None}


def _layers(fill: Spec, shape: Spec) -> list[Spec]:
    """The marks come last, so that one that can be seen always reads out itself."""
    picks = [
        {"name": f"pick_{field}", "select": {"type": "point", "fields": [field]}, "bind": "legend"}
        for field in dict.fromkeys((fill["field"], shape["field"]))
    ]
    is_picked = {"and": [{"param": pick["name"]} for pick in picks]}
    opacity = {"condition": {"test": is_picked, "value": 1}, "value": 0.12}

    def layer(condition: str, mark: Spec, **channels: Spec) -> Spec:
        encoding = {"color": fill, "opacity": opacity, "detail": {"field": "line"}, **channels}
        return {"transform": [{"filter": condition}], "mark": mark, "encoding": encoding}

    ends: Spec = {"y": {"field": "low", "type": "quantitative"}, "y2": {"field": "high"}}
    has_interval = "intervals && isValid(datum.low)"
    band = {"type": "area", "fillOpacity": 0.07, "aria": False}
    label = {"type": "text", "align": "left", "dx": 8, "dy": 13, "fontSize": 13, "aria": False}
    target = {"type": "circle", "size": 500, "fillOpacity": 0, "aria": False}
    mark = {"type": "point", "filled": True, "stroke": "white", "strokeWidth": 0.7}
    size = {"field": "size", "type": "quantitative", "scale": None}
    # A legend can be clicked only if its selection is in the first layer that uses its channel.
    return [
        layer(f"{has_interval} && datum.joined && datum.role == 'curve'", band, **ends)
        | {"params": picks[:1]},
        layer("datum.joined", {"type": "line", "strokeWidth": 1.8, "aria": False}),
        layer(f"{has_interval} && !datum.joined", {"type": "rule", "aria": False}, **ends),
        layer("datum.labelled", label, text={"field": "line"}),
        {"mark": target, "encoding": READ_OUT},  # A finger need not hit the mark exactly.
        layer("true", mark, shape=shape, size=size, **READ_OUT) | {"params": picks[1:]},
    ]
