"""The chart of accuracy against tokens. Without golds, it shows the answers that change."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.records import ThinkworthError
from thinkworth.report.charts.chart import (
    COLOURS,
    GREY,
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
from thinkworth.report.paper_table import pick_rows
from thinkworth.report.table import Interval
from thinkworth.report.text import one_line

Role = Literal["bound", "curve", "mode", "advised"]
"""What a point is, in the order from the back of the chart to its front."""

STAR = "M0,-1.5L.35,-.48L1.43,-.46L.57,.19L.88,1.21L0,.6L-.88,1.21L-.57,.19L-1.43,-.46L-.35,-.48Z"
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
_ROLE_COLOURS = {"bound": GREY, "mode": INK, "advised": "#c4262e"}

MAX_LABELS = 8
MAX_MARKED = 30
"""A line of more points than this is drawn without its marks."""
FOCUS = 0.12
"""A point is distant if its accuracy is this far below that of every mode."""


class Point(Struct, kw_only=True):
    subject: str
    line: str
    """The points of one subject and line are joined, and the legend names the line."""
    role: Role
    name: str
    problems: int
    tokens: float | None
    accuracy: float | None
    ci95: Interval | None
    changed: float | None = None
    changed_ci95: Interval | None = None
    details: dict[str, str] = {}
    """Further lines of what is read out when it is pointed at."""


def pick_lines(points: Sequence[Point], wanted: Sequence[str]) -> Sequence[Point]:
    """Keep the lines or the subjects that are named. ``NAME=LABEL`` also renames one."""
    if not wanted:
        return points

    def names(point: Point) -> tuple[str, ...]:
        return point.line, f"{point.subject}, {point.line}", point.name, point.subject

    labels = pick_rows({name: name for point in points for name in names(point)}, wanted, "line")
    picked = []
    for point in points:
        own = {name: label for label, name in labels.items() if name in names(point)}
        renamed = {
            "subject" if name == point.subject else "line": label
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


def distant(points: Sequence[Point]) -> list[Point]:
    """Return the points that would squeeze the modes and the cheaper strategies into a corner."""
    modes = [point for point in points if point.role == "mode"]
    floor = min((point.accuracy or 0 for point in modes), default=0) - FOCUS
    ceiling = max((point.tokens or 0 for point in modes), default=0)
    curves = [point for point in points if point.role == "curve"]
    low = [point for point in curves if (point.accuracy or 0) < floor]
    costly = [point for point in curves if (point.tokens or 0) > 1.25 * ceiling]
    # Where every strategy costs more than the modes, as votes do, they are what the chart is for.
    saves = any((point.tokens or 0) < ceiling for point in curves)
    return low + [point for point in costly if point not in low] if saves else low


def trade_off_chart(points: Sequence[Point], title: str = "", *, focus: bool = False) -> Chart:
    """With ``focus``, distant points are drawn only if the parameter ``everything`` is set."""
    points = sorted(drawable(points), key=lambda point: get_args(Role).index(point.role))
    if not points:
        raise ThinkworthError(
            "there is nothing to draw: no row has golds and every task of this view"
        )
    hidden = distant(points) if focus else []
    several = len({point.subject for point in points}) > 1
    line_lengths = Counter((point.subject, point.line) for point in points)
    data = [
        _datum(point, several, line_lengths[point.subject, point.line])
        | {"distant": point in hidden}
        for point in points
    ]
    landmarks = [datum for datum in data if datum["role"] in ("mode", "advised")]
    if len(landmarks) <= MAX_LABELS and len({point.line for point in points}) > 1:
        for datum in landmarks:
            datum["label"] = datum["line"]
    if all(point.tokens is None for point in points):
        return _accuracy_alone(data, title)

    tokens = [max(1.0, point.tokens or 0) for point in points if point not in hidden]
    costliest_mode = max((datum["tokens"] for datum in landmarks), default=max(tokens))
    is_log = max(tokens) > min(30 * min(tokens), 2 * costliest_mode)
    scale = {"type": "log" if is_log else "linear", "zero": not is_log}
    measure = "Accuracy" if points[0].accuracy is not None else "Answers changed"
    encoding = {
        "x": quantity("tokens", "Mean tokens", TOKEN_AXIS, **scale, nice=False, padding=12),
        "y": quantity("value", measure, PERCENT_AXIS, zero=False, nice=False, padding=12),
    }
    return Chart.of(
        data,
        _layers(*_colour_and_shape(points, several)),
        height=340,
        title=one_line(title),
        encoding=encoding,
        params=[{"name": "everything", "value": False}, {"name": "intervals", "value": True}],
        transform=[{"filter": "everything || !datum.distant"}],
    )


def _datum(point: Point, several: bool, line_length: int) -> Spec:
    joined = line_length > 1 and point.role != "mode"
    size = 190 if point.role == "advised" else 140
    if joined:
        size = 60 if line_length <= MAX_MARKED else 0
    is_scored = point.accuracy is not None
    low, high = (point.ci95 if is_scored else point.changed_ci95) or (None, None)
    figures = {
        "Accuracy": percent_with_interval(point.accuracy, point.ci95),
        "Mean tokens": "not recorded" if point.tokens is None else f"{point.tokens:,.0f}",
        "Answers changed": percent_with_interval(point.changed, point.changed_ci95),
        **point.details,
        "Problems": f"{point.problems:,}",
    }
    return (
        {"subject": one_line(point.subject), "line": one_line(point.line), "role": point.role}
        | {"tokens": max(1, point.tokens or 0), "low": low, "high": high}
        | {"value": point.accuracy if is_scored else point.changed}
        | {"joined": joined, "size": size}
        | read_out(f"{point.subject}: {point.name}" if several else point.name, figures)
    )


def _colour_and_shape(points: Sequence[Point], several: bool) -> tuple[Spec, Spec]:
    """Shapes tell the lines apart. So do colours, unless they are needed for the subjects."""
    in_legend = sorted(points, key=lambda point: point.role not in ("mode", "advised"))
    roles = {one_line(point.line): point.role for point in in_legend}
    shapes, colours = cycle(_SHAPES), cycle(COLOURS)

    def by_line(values: list[str]) -> Spec:
        return {"field": "line", "scale": {"domain": [*roles], "range": values}}

    shape = by_line([STAR if role == "advised" else next(shapes) for role in roles.values()])
    if not several:
        return by_line([_ROLE_COLOURS.get(role) or next(colours) for role in roles.values()]), shape
    subjects = list(dict.fromkeys(one_line(point.subject) for point in in_legend))
    return colour("subject", subjects), shape if len(roles) > 1 else shape | {"legend": None}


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
        layer("isValid(datum.label)", label, text={"field": "label"}),
        {"mark": target, "encoding": READ_OUT},  # A finger need not hit the mark exactly.
        layer("true", mark, shape=shape, size=size, **READ_OUT) | {"params": picks[1:]},
    ]


def _accuracy_alone(data: list[Spec], title: str) -> Chart:
    """Without token counts, each point has a line of the chart to itself."""
    encoding = {
        "x": quantity("value", "Accuracy", PERCENT_AXIS, zero=False),
        "y": names_axis("name"),
    }
    layers: list[Spec] = [
        {"mark": "rule", "encoding": {"x": {"field": "low"}, "x2": {"field": "high"}}},
        {"mark": {"type": "circle", "size": 140, "opacity": 1}, "encoding": READ_OUT},
    ]
    return Chart.of(data, layers, height=36 * len(data), title=one_line(title), encoding=encoding)
