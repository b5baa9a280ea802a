"""``thinkworth compare``."""

from collections.abc import Sequence
from pathlib import Path

from thinkworth.analysis import compare as comparing
from thinkworth.commands.arguments import ScorerOption, Thinking
from thinkworth.commands.command import command
from thinkworth.commands.output import print_result
from thinkworth.errors import ThinkworthError, option
from thinkworth.report.comparison import ComparisonResult
from thinkworth.runs.folder import Run, one_mode, one_model
from thinkworth.runs.manifest import generation_notices


@command(print_result)
def compare(
    run_a: Path,
    run_b: Path | None = None,
    /,
    *,
    model: tuple[str, ...] = (),
    mode: tuple[str, ...] = (),
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
) -> ComparisonResult:
    """Compare two runs, or two modes of one, problem by problem: is the gap beyond noise?

    Args:
        run_a: The baseline.
        run_b: Differences are this run minus the baseline.
        model: Which model, where a run holds several. Give it twice for A's and B's.
        mode: Only this mode; or A's and B's, as in low,high.
    """
    modes = [name.strip() for names in mode for name in names.split(",")]
    if len(model) > 2:
        raise ThinkworthError(f"{option('model')} can be given at most twice")
    if len(modes) > 2:
        raise ThinkworthError(f"{option('mode')} takes at most two modes: A's and B's")
    if run_b is None and 2 not in (len(modes), len(model)):
        raise ThinkworthError(
            f"name a second run, or two modes of this one: {option('mode', 'short,long')}"
        )
    runs = [Run(path, thinking, scorer) for path in (run_a, run_b or run_a)]
    sides, names = [], []
    for run, name, own_mode in zip(runs, _for_each_side(model), _for_each_side(modes), strict=True):
        several = len({one.model for one in run.series}) > 1
        side = one_model(run.series, name if several or len(model) == 2 else None)
        sides.append(one_mode(side, own_mode) if own_mode else side)
        names.append(f"{', '.join(filter(None, (side[0].model, own_mode)))} ({run.path})")
    comparison = comparing.compare((names[0], names[1]), *sides)
    if runs[0].path != runs[1].path:
        a, b = (run.manifest.generation for run in runs)
        comparison.notices += generation_notices(a, b, modes)
    return ComparisonResult.of(comparison, runs)


def _for_each_side(names: Sequence[str]) -> tuple[str | None, str | None]:
    """One name stands for both A and B."""
    return (names[0], names[-1]) if names else (None, None)
