"""Tables and figures that are fit to print, and results in a notebook."""

import shutil
import subprocess
from pathlib import Path

import pytest

import thinkworth
from tests.recorded import learnable, make_run, probed, reply

TASKS = ("gsm8k", "math500", "aime_2024", "aime_2025", "amc23", "olympiadbench", "omni_math")


@pytest.fixture
def seven():
    """A run of both modes on seven benchmarks, of which the later ones have more problems."""
    rows = [
        row | {"benchmark": task, "tokens": row["tokens"] * 15}
        for number, task in enumerate(TASKS)
        for row in learnable(range(100 * number, 100 * number + 7 + number))
    ]
    return make_run("run", rows)


def points(chart, line):
    return [point for point in chart.spec["data"]["values"] if point["line"] == line]


def test_the_user_picks_and_names_the_rows_and_the_oracle_is_never_the_best(cli, seven):
    rows = ("--row", "long only=Full thinking", "--row", "short only", "--row", "oracle")
    latex = cli("curve", seven, "--cross-validate", 2, *rows, "--format", "latex").out
    assert r"\multicolumn{2}{c}{MATH-500} & \multicolumn{2}{c}{AIME 2024}" in latex
    long, short, oracle = latex.partition("\\midrule\n")[2].splitlines()[:3]
    assert long.startswith(r"Full thinking & \textbf{100.0} & ")
    assert short.split(" & ")[2].startswith(r"\textbf")
    assert "textbf" not in oracle
    assert "--row can be: short; long" in cli("report", seven, "--row", "none").error
    replayed = cli("replay", seven, "--row", "long=A=B", "--format", "csv").out.splitlines()
    assert [line.partition(",")[0] for line in replayed] == ["method", "A=B"]


@pytest.mark.parametrize("layout", ["", "twocolumn"])
def test_seven_benchmarks_fit_the_page(cli, seven, layout):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex with booktabs (on Debian, texlive-latex-recommended)")
    commands = [("curve", "--cross-validate", 2), ("report", "--paper"), ("report",), ("replay",)]
    tables = "".join(
        "\\begin{table}\\centering\n"
        + cli(command, seven, *flags, "--format", "latex").out
        + "\\end{table}\\clearpage"
        for command, *flags in commands
    )
    preamble = f"\\documentclass[{layout}]{{article}}\\usepackage{{booktabs,graphicx}}"
    Path("paper.tex").write_text(f"{preamble}\\begin{{document}}{tables}\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in Path("paper.log").read_text(errors="replace")


def test_a_plot_has_the_weighting_of_its_table(seven):
    report, replay = thinkworth.summarize(seven), thinkworth.replay(seven)
    curve = thinkworth.curve(seven, cross_validate=2)
    average, pooled = report.average[0].accuracy, replay.rows[0].accuracy
    assert average != pytest.approx(pooled)
    for result, default in ((report, average), (replay, pooled), (curve, average)):
        views = {None: default, "average": average, "pooled": pooled, "GSM8K": 4 / 7}
        for view, accuracy in views.items():
            (short,) = points(result.chart(view), "short")
            assert short["value"] == pytest.approx(accuracy)
    with pytest.raises(thinkworth.ThinkworthError, match="can be pooled, average, gsm8k"):
        replay.chart("none")


def test_plots_are_written_as_pdf_svg_and_png(cli):
    base = make_run("base", learnable(range(9)), label="Base")
    ours = make_run("ours", [reply(n, "native", True, 300) for n in range(9)], label="Ours")
    lines = ("--line", "long", "--line", "short", "--line", "Ours=$x$ <b>")
    assert cli("report", base, ours, "--plot", "figure.svg", *lines).status == 0
    svg = Path("figure.svg").read_text()
    assert all(f">{name}</text>" in svg for name in ("long", "short", "$x$ &lt;b&gt;"))
    assert "oracle" not in svg
    for suffix, start in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        cli("replay", base, "--plot", f"figure.{suffix}")
        assert Path(f"figure.{suffix}").read_bytes().startswith(start)
    assert ".pdf, .svg or .png" in cli("report", base, "--plot", "figure.gif").error
    assert "--view needs --plot" in cli("report", base, "--view", "pooled").error


def test_in_a_notebook_a_result_shows_its_chart_and_writes_its_page():
    run = make_run("run", probed(range(20)))
    for result in (thinkworth.replay(run), thinkworth.tune(run, out="tuned")):
        shown = result.chart()._repr_mimebundle_()
        assert 'aria-label="long"' in shown["image/svg+xml"]
        result.write_page("page.html")
        assert "fake scores 100.0%" in Path("page.html").read_text()
        Path("page.html").unlink()
