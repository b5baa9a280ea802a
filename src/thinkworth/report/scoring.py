"""How a row was scored, in words for a reader who has never used thinkworth."""

from collections.abc import Sequence
from typing import NamedTuple

from thinkworth.records import Policy, Series
from thinkworth.runs.folder import Run

_POLICIES = {
    Policy.AUTO: "Only the text after the thinking is scored. A reply that never stops thinking "
    "earns 0.",
    Policy.PREFILLED: "Only the text after the thinking is scored. A reply that does not mark the "
    "end of its thinking earns 0.",
    Policy.LENIENT: "The text after the thinking is scored, or all of it if the thinking never "
    "ends.",
    Policy.WHOLE: "All of a reply is scored, its thinking included.",
}


class Scoring(NamedTuple):
    name: str
    meaning: str

    def __str__(self) -> str:
        return f"{self.name}: {self.meaning}"


NO_GOLDS = Scoring("no golds", "Without golds there is no accuracy, only tokens and cuts.")
SOURCE_ANSWERS = Scoring(
    "the source's answers",
    "The replies have no text, so the answers that their source had read from them were graded.",
)
SOURCE_VERDICTS = Scoring(
    "the source's verdicts",
    "The replies have no text, so the verdicts that came with them are taken on trust.",
)


def scoring_of(series: Series) -> Scoring:
    samples = series.all_samples()
    if not series.has_golds:
        return NO_GOLDS
    if not samples or any(sample.has_text for sample in samples):
        return Scoring(f"policy {series.policy}", _POLICIES[series.policy])
    return SOURCE_ANSWERS if any(sample.whole for sample in samples) else SOURCE_VERDICTS


def scoring_notes(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(str(scoring_of(series)) for run in runs for series in run.series))
