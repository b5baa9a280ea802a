"""Write a table as Markdown, CSV, LaTeX or HTML."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterable

from thinkworth.report.table import Column, Table, Unit, Value
from thinkworth.report.text import never_formula, one_line, printable

_LATEX_ESCAPES = str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
)
_CHARACTERS_A_COLUMN = 4
_LATEX_FRAME = r"""% Uses booktabs, and graphicx to shrink a table that is wider than the text.
\begingroup\small\setlength{\tabcolsep}{3pt}\providecommand{\resizebox}[3]{#3}%
\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
TABULAR}\endgroup
"""


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\|*`<\[$~&]|\b_|_\b", r"\\\g<0>", one_line(text))

    header = [escape(column.full_name) for column in table.columns]
    rule = ["---" if column.unit is Unit.TEXT else "---:" for column in table.columns]
    rows = _marked_cells(table, escape, bold="**{}**")
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *rows])


def to_csv(table: Table) -> str:
    """Figures are not rounded, and each end of an interval gets a column."""

    def names(column: Column) -> list[str]:
        name = never_formula(printable(column.csv_name or column.full_name))
        return [f"{name} low", f"{name} high"] if column.interval else [name]

    def fields(column: Column, value: Value) -> list[str | float]:
        if value is None:
            return ["" for _ in names(column)]
        if isinstance(value, str):
            return [never_formula(printable(value))]
        return [*map(column.unit.scaled, value if isinstance(value, tuple) else [value])]

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(name for column in table.columns for name in names(column))
    for row in table.rows:
        cells = zip(table.columns, row, strict=True)
        writer.writerow(field for column, value in cells for field in fields(column, value))
    return text.getvalue()


def to_latex(table: Table) -> str:
    def escape(text: str) -> str:
        return one_line(text).translate(_LATEX_ESCAPES)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    names = [escape(column.name) for column in table.columns]
    sides = "".join("l" if column.unit is Unit.TEXT else "r" for column in table.columns)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    if groups := table.groups:
        headings, rules, first = [], [], 1
        for group, span in groups:
            headings.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(group)}}}")
            if group:
                rules.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
            # LaTeX makes room for a long heading in the last of its columns, which parts them.
            excess = len(group) - _CHARACTERS_A_COLUMN * span
            if excess > 0:
                names[first - 1] = rf"\hspace{{{excess * 0.55:.1f}em}}{names[first - 1]}"
            first += span
        lines += [line(headings), " ".join(rules)]
    lines += [line(names), r"\midrule"]
    lines += map(line, _marked_cells(table, escape, bold=r"\textbf{{{}}}"))
    lines += [r"\bottomrule", r"\end{tabular}"]
    return _LATEX_FRAME.replace("TABULAR", "\n".join(lines))


def to_html(table: Table) -> str:
    def escape(text: str) -> str:
        return html.escape(printable(text))

    def line(tag: str, cells: Iterable[str]) -> str:
        sides = ("left" if column.unit is Unit.TEXT else "right" for column in table.columns)
        styled = (
            f'<{tag} style="text-align: {side}; white-space: nowrap">{cell}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(styled)}</tr>"

    head = line("th", (escape(column.full_name) for column in table.columns))
    body = "".join(line("td", row) for row in _marked_cells(table, escape, bold="<b>{}</b>"))
    caption = f"<caption>{escape(table.title)}</caption>"
    return f"<table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table>"


def _marked_cells(table: Table, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    cells = [[*map(escape, row)] for row in table.cells()]
    for row, column in table.best_cells():
        cells[row][column] = bold.format(cells[row][column])
    return cells


WRITERS = {"markdown": to_markdown, "csv": to_csv, "latex": to_latex}
