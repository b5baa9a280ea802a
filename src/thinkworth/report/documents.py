"""A table as Markdown, CSV or LaTeX."""

import csv
import io
import re
from collections.abc import Callable

from thinkworth.report.tables import Table
from thinkworth.report.text import never_formula, printable

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


def markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        escaped = (re.sub(r"[\\|*`<\[$~&]|\b_|_\b", r"\\\g<0>", _one_line(cell)) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    rule = ["---" if at < table.labels else "---:" for at in range(len(table.header))]
    return "".join(map(line, [table.header, rule, *table.rows]))


def comma_separated(table: Table) -> str:
    """Figures are written as plain numbers, and each end of an interval gets a column."""

    table = _one_figure_a_cell(table)

    def figures(name: str, cell: str) -> list[str]:
        plain = "" if cell == "-" else cell.replace(",", "").removeprefix("+")
        low, _, high = plain.partition(" to ")
        return [low, high.removeprefix("+")] if len(names(name)) > 1 else [plain]

    def names(name: str) -> list[str]:
        has_ends = name in table.header[table.labels :] and re.search("interval| range$", name)
        return [f"{name} low", f"{name} high"] if has_ends else [name]

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(never_formula(printable(part)) for name in table.header for part in names(name))
    for row in table.rows:
        columns = list(zip(table.header, row, strict=True))[table.labels :]
        labels = [never_formula(printable(cell)) for cell in row[: table.labels]]
        writer.writerow(labels + [part for column in columns for part in figures(*column)])
    return text.getvalue()


def latex(table: Table) -> str:
    """A tabular for the booktabs package."""

    def escaped(cell: str) -> str:
        return _one_line(cell).translate(str.maketrans(_LATEX))

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    flat = _one_figure_a_cell(table)
    columns = "l" * flat.labels + "r" * (len(flat.header) - flat.labels)
    header = [line(table.header)]
    if table.parts:
        groups = table.header[table.labels :]
        spans = (rf"\multicolumn{{2}}{{c}}{{{escaped(group)}}}" for group in groups)
        starts = range(table.labels + 1, len(flat.header), 2)
        header = [
            " & ".join([*[""] * table.labels, *spans]) + r" \\",
            " ".join(rf"\cmidrule(lr){{{start}-{start + 1}}}" for start in starts),
            line([*table.header[: table.labels], *table.parts * len(groups)]),
        ]
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *header, r"\midrule"]
    return "\n".join([*head, *map(line, flat.rows), r"\bottomrule", "\\end{tabular}\n"])


def _one_figure_a_cell(table: Table) -> Table:
    def figures(cell: str) -> list[str]:
        first, _, second = cell.removesuffix(")").partition(" (")
        return [first, second or "-"]

    if not table.parts:
        return table
    at = table.labels
    header = [f"{name} {part}" for name in table.header[at:] for part in table.parts]
    rows = [row[:at] + [one for cell in row[at:] for one in figures(cell)] for row in table.rows]
    return Table(table.title, table.header[:at] + header, rows, at)


def _one_line(cell: str) -> str:
    return " ".join(printable(cell).split())


WRITERS: dict[str, Callable[[Table], str]] = {
    "markdown": markdown,
    "csv": comma_separated,
    "latex": latex,
}
