"""Turn what ``tune`` chose into a folder that can be run and served."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkworth.measurement import Measurement
from thinkworth.strategies.protocol import Strategy
from thinkworth.strategies.tuned_folder import SavedStrategy, TunedRecord, save_tuned
from thinkworth.thinking.stop_points import PointFinder, Spacing
from thinkworth.thinking.transcript import Transcript
from thinkworth.tuning.recordings import Recordings
from thinkworth.tuning.table import OutcomeTable
from thinkworth.tuning.tune import Tuning

_TRACES_READ = 200
_USUAL_GAPS = (200, 0, 50, 100, 400, 800, 1600)


def save(
    folder: Path, table: OutcomeTable, measured: Measurement, tuning: Tuning, strategy: Strategy
) -> None:
    record = TunedRecord(
        strategy=SavedStrategy.of(strategy),
        against=SavedStrategy.of(table.against),
        goal=tuning.goal,
        measured=replace(measured, spacing=measured.spacing or guess_spacing(table.data)),
        figures=msgspec.to_builtins(replace(tuning.chosen, tasks=[], slices=[])),
        fingerprints=sorted({case.fingerprint for case in table.data.cases if case.samples}),
    )
    save_tuned(folder, record, strategy)


def guess_spacing(data: Recordings) -> Spacing | None:
    """An imported run does not say how its probes were spaced, so find the spacing that fits."""
    probed = [sample for sample in data.traces if sample.transitions and sample.has_text]
    if not probed:
        return None
    traces = [(Transcript.of(one.read()), len(one.transitions)) for one in probed[:_TRACES_READ]]

    def misfit(spacing: Spacing) -> int:
        return sum(
            abs(len(PointFinder(transcript, spacing, loop=False).find(growing=False)) - count)
            for transcript, count in traces
        )

    # Other tools probe at each "wait", after a fixed gap, and up to some number of times.
    limit = max(len(sample.transitions) for sample in probed)
    fixed = [Spacing(gap, limit, growth=0, paragraph_gap=None) for gap in _USUAL_GAPS]
    return min([Spacing(), *fixed], key=misfit)
