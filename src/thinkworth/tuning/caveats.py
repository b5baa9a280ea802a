"""What a reader must know of the figures of strategies that stop a trace."""

from collections.abc import Iterator, Sequence

from thinkworth.records import Notice, option
from thinkworth.tuning.rows import StrategyRow
from thinkworth.tuning.table import OutcomeTable


def caveats(table: OutcomeTable, rows: Sequence[StrategyRow]) -> Iterator[Notice]:
    data = table.data
    yield from data.notices
    if not data.has_golds:
        yield Notice("no_golds", "there are no golds, so a loss is a changed answer")
    if any(row.estimated for row in rows):
        yield Notice(
            "estimated_write_ups",
            "the reply after a stop is an estimate: it is taken to keep the probe's answer, and to "
            f"be as long as that sample's own. `thinkworth run` with {option('strategy')} on this "
            "run stores real ones",
        )
    yield from _real_write_ups(table)
    baseline = [
        sample
        for case in data.cases
        for mode in table.against.requires.samples
        for sample in case.samples.get(mode, ())
    ]
    cut = sum(sample.cut and not sample.loop for sample in baseline)
    if cut and len(rows) > 1:
        yield Notice(
            "cut_traces",
            f"the cap cut {cut} of the baseline's {len(baseline)} replies. The worst loss takes "
            "them as right. For changed answers, a confident stop is compared with such a trace's "
            f"last probe, which more thought might overturn; a higher {option('max_tokens')} shows",
        )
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


def _real_write_ups(table: OutcomeTable) -> Iterator[Notice]:
    written = kept = 0
    for case in table.data.cases:
        for sample in case.long:
            for write_up in sample.write_ups:
                if write_up.concluded_with:
                    written += 1
                    kept += case.same(case.answer_in(write_up), write_up.concluded_with)
    if written:
        yield Notice(
            "real_write_ups", f"{kept} of {written} stored write-ups kept their probe's answer"
        )
