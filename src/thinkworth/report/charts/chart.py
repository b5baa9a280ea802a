"""A chart, and the parts that all our charts share.

Names and other text from a run stand in a description only as data, and never in an expression.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thinkworth.errors import ThinkworthError, option
from thinkworth.files.storage import output_file
from thinkworth.report.table import Interval, percent
from thinkworth.report.text import one_line

Spec = dict[str, Any]
"""A Vega-Lite description, or a part of one."""

ROW_HEIGHT = 42
INK = "#1b2330"
COLOURS = ["#1f6fb5", "#d9620f", "#0e9272", "#a855a0", "#b58a00", "#3fa7cf", "#7a5c45", "#6b7f1f"]
STAR = "M0,-1.5L.35,-.48L1.43,-.46L.57,.19L.88,1.21L0,.6L-.88,1.21L-.57,.19L-1.43,-.46L-.35,-.48Z"
READ_OUT: Spec = {"tooltip": {"field": "read_out"}, "description": {"field": "name"}}
"""The channels of a mark that can be pointed at. ``read_out`` makes their fields."""

_CONFIG = {
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "axis": {"gridColor": "#eceff3", "labelFontSize": 12, "titleFontWeight": "normal"},
    "axisQuantitative": {"labelOverlap": "greedy", "labelSeparation": 6},
    "legend": {"title": None, "labelFontSize": 12, "labelLimit": 320, "symbolLimit": 0},
    "title": {"anchor": "start", "fontWeight": "normal"},
}


@dataclass(frozen=True)
class Chart:
    """A chart that shows itself in a notebook. ``spec`` is its Vega-Lite description."""

    spec: Spec

    @classmethod
    def of(cls, data: list[Spec], layers: list[Spec], *, height: int, **more: object) -> "Chart":
        frame = {"width": 520, "height": height, "config": _CONFIG}
        return cls(frame | {"data": {"values": data}, "layer": layers} | more)

    def save(self, path: Path | str) -> None:
        """Write the chart as PDF, SVG or PNG, by the path's suffix."""
        import vl_convert

        match Path(path).suffix.lower():
            case ".pdf":
                content = vl_convert.vegalite_to_pdf(self.spec)
            case ".svg":
                content = vl_convert.vegalite_to_svg(self.spec).encode()
            case ".png":
                content = vl_convert.vegalite_to_png(self.spec, scale=2)
            case _:
                raise ThinkworthError(f"{option('plot')} writes .pdf, .svg or .png, not {path}")
        with output_file(Path(path)) as file:
            file.write(content)

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        """A notebook that knows Vega-Lite draws the description. Any other shows the picture."""
        import vl_convert

        picture = vl_convert.vegalite_to_svg(self.spec)
        return {"application/vnd.vegalite.v5+json": self.spec, "image/svg+xml": picture}


def percent_axis(field: str, title: str | None, **scale: object) -> Spec:
    axis = {"format": ".3~%", "tickCount": 6}
    return {"field": field, "type": "quantitative", "title": title, "axis": axis, "scale": scale}


def count_axis(field: str, title: str | None, **scale: object) -> Spec:
    axis = {"format": ",~r", "tickCount": {"expr": "max(3, width / 130)"}, "tickMinStep": 1}
    return {"field": field, "type": "quantitative", "title": title, "axis": axis, "scale": scale}


def names_axis(field: str) -> Spec:
    """Give each name a row of ``ROW_HEIGHT``. It stands above its mark, where a long one fits."""
    place = {"labelAlign": "left", "labelPadding": -2, "labelOffset": -17}
    axis = {"domain": False, "ticks": False, "labelLimit": {"expr": "width"}, **place}
    return {"field": field, "type": "nominal", "title": None, "sort": None, "axis": axis}


def colour(field: str, data: list[Spec]) -> Spec:
    """Colour by a field. More names than colours are probably in an order, such as steps."""
    names = list(dict.fromkeys(datum[field] for datum in data))
    palette = {"range": COLOURS} if len(names) <= len(COLOURS) else {"scheme": "viridis"}
    channel = {"field": field, "type": "ordinal", "scale": {"domain": names, **palette}}
    return channel if len(names) > 1 else channel | {"legend": None}


def read_out(name: str, figures: Mapping[str, str | None]) -> Spec:
    """Return the fields that say what a mark is when it is pointed at."""
    known = {label: one_line(text) for label, text in figures.items() if text}
    return {"name": one_line(name), "read_out": {"title": one_line(name), **known}}


def percent_text(rate: float | None, interval: Interval | None = None) -> str | None:
    if rate is None:
        return None
    return f"{percent(rate)} ({percent(interval)})" if interval else percent(rate)


def dot_chart(data: list[Spec], height: int, **channels: Spec) -> Chart:
    """Draw each datum's accuracy, its ``value``, as a dot on a line from ``low`` to ``high``."""
    layers: list[Spec] = [
        {"mark": "rule", "encoding": {"x": {"field": "low"}, "x2": {"field": "high"}}},
        {"mark": {"type": "circle", "size": 90, "opacity": 1}},
    ]
    encoding = {"x": percent_axis("value", "Accuracy", zero=False), **channels, **READ_OUT}
    return Chart.of(data, layers, height=height, encoding=encoding)
