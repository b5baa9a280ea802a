"""The figures that ``--plot`` writes, drawn with Matplotlib."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from thinkworth.analysis.curves import Curve
from thinkworth.records import ThinkworthError
from thinkworth.report.text import printable
from thinkworth.strategies.rows import StrategyRow

MAX_POINTS = 400

_STYLE = {
    "text.parse_math": False,  # names come from files, and may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "thinkworth",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "osD^v<>P*X"
_TOKENS = FuncFormatter(lambda value, _: f"{value:,.0f}")

Chart = Callable[[Axes], None]


def save(chart: Chart, path: Path) -> None:
    if path.suffix.lower() not in (".svg", ".png"):
        raise ThinkworthError(f"--plot writes .svg or .png, not {path.name}")
    kind = path.suffix.lower()[1:]
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # a browser has its own fonts
        figure = Figure(figsize=(5.6, 4.2), layout="constrained")
        chart(figure.add_subplot())
        unnamed = dict.fromkeys(("Date", "Creator", "Format", "Type")) if kind == "svg" else None
        figure.savefig(path, format=kind, dpi=200, metadata=unnamed)


def trade_off(curves: Mapping[str, Curve]) -> Chart:
    """Accuracy against tokens, for routers on the same problems."""

    def draw(axes: Axes) -> None:
        first = next(iter(curves.values())).points
        ends = first[0], first[-1]
        tokens, accuracy = [end.tokens for end in ends], [end.accuracy for end in ends]
        axes.plot(tokens, accuracy, "--", color="#777777", label="random")
        for colour, name in zip(cycle(_COLOURS), curves):
            curve = curves[name]
            points = [*curve.points[:: 1 + len(curve.points) // MAX_POINTS], curve.points[-1]]
            area = "" if curve.nauc_ac is None else f", nAUC-AC {curve.nauc_ac:.3f}"
            line = [p.tokens for p in points], [p.accuracy for p in points]
            axes.plot(*line, color=colour, label=_label(name) + area)
            if chosen := curve.chosen:
                label = f"its threshold: {chosen.thought_share:.0%} think"
                axes.plot(
                    chosen.tokens,
                    chosen.accuracy,
                    "D",
                    color=colour,
                    mec="white",
                    ms=8,
                    label=label,
                )
        for end, name, marker in zip(ends, ("short only", "long only"), "os", strict=True):
            axes.plot(end.tokens, end.accuracy, marker, color="black", label=name)
        _finish(axes, "mean tokens", "accuracy")

    return draw


def strategies(rows: Sequence[StrategyRow]) -> Chart:
    """Accuracy against tokens: a line for each curve, and a point for each other row."""

    def draw(axes: Axes) -> None:
        several = len({row.model for row in rows}) > 1
        groups: defaultdict[tuple[str, str], list[StrategyRow]] = defaultdict(list)
        for row in rows:
            groups[row.model, row.curve or row.strategy].append(row)
        models, kinds = ([*dict.fromkeys(key[at] for key in groups)] for at in (0, 1))
        for (model, kind), group in groups.items():
            points = sorted((row.mean_tokens, row.accuracy) for row in group)
            at = models.index(model) if several else kinds.index(kind)
            marker = _MARKERS[kinds.index(kind) % len(_MARKERS)]
            axes.plot(
                *zip(*points, strict=True),
                "-" if group[0].curve else "",
                marker=marker,
                ms=3.5 if group[0].curve else 8,
                color=_COLOURS[at % len(_COLOURS)],
                label=_label(f"{model}, {kind}" if several else kind),
            )
        tokens = [max(1.0, row.mean_tokens) for row in rows]
        _finish(axes, "mean tokens", "accuracy")
        if max(tokens) > 30 * min(tokens):
            _log_tokens(axes)
        axes.legend(fontsize=5 if several else 8, ncols=1 + several)

    return draw


def _finish(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.xaxis.set_major_formatter(_TOKENS)
    axes.yaxis.set_major_formatter(lambda value, _: f"{value * 100:g}%")
    axes.legend()


def _log_tokens(axes: Axes) -> None:
    axes.set_xscale("log", base=4)
    axes.xaxis.set(major_formatter=_TOKENS, minor_formatter=NullFormatter())


def _label(text: str) -> str:
    shown = printable(" ".join(text.split())).lstrip("_")  # Matplotlib hides labels that start so
    return shown if len(shown) <= 30 else f"{shown[:14]}…{shown[-15:]}"
