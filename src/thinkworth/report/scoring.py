"""How a row was scored, in words for a reader who has never used thinkworth."""

from typing import NamedTuple

from thinkworth.records import Policy, Series

_POLICIES = {
    Policy.AUTO: "Only the text after the thinking is scored. A reply that never stops thinking "
    "earns 0",
    Policy.PREFILLED: "Only the text after the thinking is scored. A reply that does not mark the "
    "end of its thinking earns 0",
    Policy.LENIENT: "The text after the thinking is scored, or all of it if the thinking never "
    "ends",
    Policy.WHOLE: "All of a reply is scored, its thinking included",
}


class Scoring(NamedTuple):
    name: str
    sentence: str


NO_GOLDS = Scoring(
    "no golds", "Problems that have no golds are not scored, and count in no accuracy."
)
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
        name = f"policy {series.policy}"
        return Scoring(name, f"{_POLICIES[series.policy]} ({name}).")
    return SOURCE_ANSWERS if any(sample.whole for sample in samples) else SOURCE_VERDICTS
