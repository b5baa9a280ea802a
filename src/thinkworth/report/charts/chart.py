"""A chart, and the parts that all our charts share.

Names and other text from a run stand in a description only as data, and never in an expression.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thinkworth.files.storage import output_file
from thinkworth.records import ThinkworthError, option
from thinkworth.report.table import Interval
from thinkworth.report.text import one_line

Spec = dict[str, Any]
"""A Vega-Lite description, or a part of one."""

INK, GREY = "#1b2330", "#7d8794"
COLOURS = (
    *("#1f6fb5", "#d9620f", "#0e9272", "#a855a0", "#b58a00"),
    *("#3fa7cf", "#7a5c45", "#6b7f1f", "#5b5fc7", "#c43c53"),
)
PERCENT_AXIS = {"format": ".3~%", "tickCount": 6}
TOKEN_AXIS = {"format": ",~r", "labelFlush": False, "tickCount": {"expr": "max(3, width / 130)"}}
READ_OUT: Spec = {"tooltip": {"field": "read_out"}, "description": {"field": "name"}}
"""The channels of a mark that can be pointed at. ``read_out`` makes the fields."""

_CONFIG = {
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "gridColor": "#eceff3",
        "domainColor": "#c5ccd6",
        "tickColor": "#c5ccd6",
        "labelColor": "#4a5565",
        "titleColor": "#4a5565",
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "labelOverlap": "greedy",
        "labelSeparation": 6,
    },
    "legend": {
        "title": None,
        "labelFontSize": 12,
        "labelColor": INK,
        "symbolLimit": 0,
        "symbolSize": 110,
        "labelLimit": 320,
    },
    "title": {"anchor": "start", "fontSize": 13, "fontWeight": "normal"},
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
        path = Path(path)
        check_chart_path(path)
        with output_file(path) as file:
            file.write(self.render(path.suffix.lower()[1:]))

    def render(self, kind: str) -> bytes:
        import vl_convert

        if kind == "svg":
            return vl_convert.vegalite_to_svg(self.spec).encode()
        if kind == "png":
            return vl_convert.vegalite_to_png(self.spec, scale=2)
        return vl_convert.vegalite_to_pdf(self.spec)

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        """A notebook that knows Vega-Lite draws the description. Any other shows the picture."""
        return {
            "application/vnd.vegalite.v5+json": self.spec,
            "image/svg+xml": self.render("svg").decode(),
        }


def check_chart_path(path: Path) -> None:
    if path.suffix.lower() not in (".pdf", ".svg", ".png"):
        raise ThinkworthError(f"{option('plot')} writes .pdf, .svg or .png, not {path.name}")


def quantity(field: str, title: str | None, axis: Mapping[str, object], **scale: object) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "axis": axis, "scale": scale}


def colour(field: str, names: list[str]) -> Spec:
    """Colour by a field. More names than colours are probably in an order, such as steps."""
    palette = {"range": COLOURS} if len(names) <= len(COLOURS) else {"scheme": "viridis"}
    channel = {"field": field, "type": "ordinal", "scale": {"domain": names, **palette}}
    return channel if len(names) > 1 else channel | {"legend": None}


def names_axis(field: str) -> Spec:
    """Give each name a line of the chart, in the order of the data."""
    axis = {"labelOverlap": False, "ticks": False, "labelPadding": 6}
    return {"field": field, "type": "nominal", "title": None, "sort": None, "axis": axis}


def read_out(name: str, figures: Mapping[str, str | None]) -> Spec:
    """Return the fields that say what a mark is when it is pointed at."""
    known = {label: one_line(text) for label, text in figures.items() if text}
    return {"name": one_line(name), "read_out": {"title": one_line(name), **known}}


def percent_with_interval(rate: float | None, interval: Interval | None) -> str | None:
    if rate is None:
        return None
    return f"{rate:.1%} ({interval[0]:.1%} to {interval[1]:.1%})" if interval else f"{rate:.1%}"
