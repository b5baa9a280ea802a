"""What a reader must know of the figures of strategies that stop a trace."""

from collections.abc import Iterator, Sequence

from thinkworth.errors import option
from thinkworth.records import Notice
from thinkworth.tuning.rows import StrategyRow
from thinkworth.tuning.table import OutcomeTable


def caveats(table: OutcomeTable, rows: Sequence[StrategyRow]) -> Iterator[Notice]:
    data = table.data
    yield from data.notices
    if not data.has_golds:
        yield Notice("loss_is_change", "there are no golds, so a loss is a changed answer")
    if any(row.estimated for row in rows):
        yield Notice(
            "estimated_write_ups",
            "the reply after a stop is an estimate: it is taken to keep the probe's answer, and to "
            f"be as long as that sample's own. `thinkworth run` with {option('strategy')} on this "
            "run stores real ones",
        )
    yield from _overruled_probes(table)
    if len(rows) > 1:
        yield from _cut_traces(table)
    if failed := sum(any(probe.failed for probe in one.probes or ()) for one in data.traces):
        yield Notice(
            "failed_probes",
            f"{failed} traces have probes that failed, and a strategy that meets one is taken to "
            "lose that answer. The command that made the run asks them again",
        )
    if table.price and not any(run.manifest.generation for run in data.runs):
        yield Notice(
            "estimated_prompts",
            "where the replies were imported without prompt tokens, those are estimated from the "
            "length of the problem",
        )


def _cut_traces(table: OutcomeTable) -> Iterator[Notice]:
    baseline = [
        sample
        for case in table.data.cases
        for mode in table.against.requires.samples
        for sample in case.samples.get(mode, ())
    ]
    if not (cut := [sample for sample in baseline if sample.cut and not sample.loop]):
        return
    message = (
        f"{len(cut)} of the baseline's {len(baseline)} replies ended too soon to show what they "
        "would have answered, so the worst loss takes them as right"
    )
    if any(sample.transitions for sample in cut):
        message += (
            ". For changed answers, a confident stop is compared with such a trace's last probe, "
            "which more thought might overturn"
        )
    yield Notice("cut_traces", f"{message}. A higher {option('max_tokens')} would settle it")


def _overruled_probes(table: OutcomeTable) -> Iterator[Notice]:
    kept = [
        case.same(case.answer_in(write_up), write_up.concluded_with)
        for case in table.data.cases
        for sample in case.long
        for write_up in sample.write_ups
        if write_up.concluded_with
    ]
    if not all(kept):
        yield Notice(
            "overruled_probes",
            f"only {sum(kept)} of {len(kept)} stored write-ups kept their probe's answer. The "
            "figures count the others, but an estimated write-up is always taken to keep it",
        )
