"""``thinkworth demo``: a run that ships with the package, shown as any other run would be."""

import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from thinkworth.commands.command import command
from thinkworth.commands.output import print_result
from thinkworth.commands.replay import replay
from thinkworth.commands.report import report_of_run
from thinkworth.files.storage import occupied
from thinkworth.report.output import wrapped
from thinkworth.report.replay_result import ReplayResult
from thinkworth.report.summary import Report
from thinkworth.runs.folder import REPLIES

RECORDING = Path(__file__).parents[1] / "recording"
"""docs/benchmarks.md says how it was made."""
EARLY_EXIT = "confidence=0.95"
PAGE = "report.html"
_OWN_RUN = "--probes --model NAME --base-url URL --out runs/mine"


class Demo(NamedTuple):
    folder: Path
    report: Report
    savings: ReplayResult


def print_demo(demo: Demo) -> None:
    stopped = demo.savings.rows[0]
    _print_paragraph(
        f"This is a recording, and no model runs. {stopped.model} answered {stopped.problems} easy "
        "word problems with its thinking on (long), off (short), and stopped once it was sure of "
        f"its answer ({EARLY_EXIT})."
    )
    for result in (demo.report, demo.savings):
        print_result(result)
        print()
    _print_paragraph(
        f"Early exit saved {stopped.saved:.0%} of long mode's tokens, and the model still wrote "
        f"its usual reply. But {stopped.problems} problems cannot rank these ways by accuracy, or "
        "show that a stop is safe: that takes about 200. These are so easy that they need no "
        "thinking at all, and on hard ones early exit saves less."
    )
    print(f"Charts, and every reply with its probes: {demo.folder / PAGE}")
    print(f"The other strategies: thinkworth replay {shlex.quote(str(demo.folder))}")
    print(f"Next, your own model: thinkworth run math500 {_OWN_RUN}")


def _print_paragraph(text: str) -> None:
    print(wrapped(text), end="\n\n", flush=True)


@command(print_demo)
def demo(*, out: Path = Path("runs/smollm3")) -> Demo:
    """Show a recorded run of a real thinking model, and write its page. Nothing is downloaded.

    Args:
        out: The folder that gets a copy of the run, and the page; runs/smollm3 by default.
    """
    _copy_recording(out)
    report = report_of_run(out, complete=True)
    report.write_page(out / PAGE)
    return Demo(out, report, replay(out, [EARLY_EXIT, "short"]))


def _copy_recording(out: Path) -> None:
    """An earlier copy is kept as it is, since the user may have added to it."""
    recorded = (RECORDING / REPLIES).read_bytes()
    if (out / REPLIES).is_file() and (out / REPLIES).read_bytes().startswith(recorded):
        return
    if out.exists() and any(out.iterdir()):
        raise occupied(out)
    out.mkdir(parents=True, exist_ok=True)
    for path in RECORDING.iterdir():  # An installed package may be read-only, so no mode is copied.
        shutil.copyfile(path, out / path.name)
