"""Each row of the report, as the viewer's filters and smaller charts need it."""

from collections import Counter

import numpy as np

from thinkworth.analysis import stats
from thinkworth.analysis.slices import slices
from thinkworth.records import Outcome, Series
from thinkworth.report.fairness import scoring
from thinkworth.report.page.glossary import POLICIES, SOURCE_SCORING
from thinkworth.report.subjects import Subject
from thinkworth.report.text import printable
from thinkworth.tasks.catalogue import recognised

CAPS, MAX_GROUPS = 60, 12


def row_data(
    number: int, subject: Subject, series: Series, columns: list[str]
) -> dict[str, object]:
    samples = series.all_samples()
    outcomes = Counter(sample.verdict(series.policy).outcome for sample in samples)
    lengths = [sample.tokens for sample in samples if sample.tokens is not None]
    is_counted = len(lengths) == len(samples) > 0
    return {
        "subject": number,
        "run": printable(str(subject.run.path)),
        "task": printable(recognised(series.task)),
        "spec": printable(series.spec),
        "mode": printable(series.mode),
        "scoring": scoring_in_words(series),
        "replies": len(samples),
        "knows_cuts": any(sample.cut is not None for sample in samples),
        "outcomes": {outcome.value: outcomes[outcome] for outcome in Outcome},
        "lengths": np.quantile(lengths, [0, 0.25, 0.5, 0.75, 1]).tolist() if is_counted else None,
        "capped": _against_cap(series, lengths) if is_counted else None,
        "topics": [point for column in columns for point in _by_column(series, column)],
    }


def scoring_in_words(series: Series) -> str:
    return POLICIES[series.policy] if scoring(series).startswith("policy") else SOURCE_SCORING


def _against_cap(series: Series, lengths: list[int]) -> list[tuple[int, float]]:
    """What the row would score with a lower cap: a longer reply is cut, and earns 0."""
    caps = np.unique(np.geomspace(max(1, min(lengths) * 0.8), max(2, *lengths), CAPS).round())
    right, weights = [], []
    for group in series.samples.values():
        own = [one.tokens or 0 for one in group if one.verdict(series.policy).correct]
        right += own
        weights += [1 / len(group) / len(series.samples)] * len(own)
    earned = np.histogram(right, [0, *(caps + 0.5)], weights=weights)[0].cumsum()
    return [(int(cap), round(float(rate), 5)) for cap, rate in zip(caps, earned, strict=True)]


def _by_column(series: Series, column: str) -> list[dict[str, object]]:
    """The largest groups, in the order of their values."""
    parts = {
        value: part for value, part in slices(series, column).items() if value and part.samples
    }
    largest = sorted(parts, key=lambda value: -len(parts[value].samples))[:MAX_GROUPS]
    points: list[dict[str, object]] = []
    for value in (value for value in parts if value in largest and len(parts) > 1):
        estimate = stats.accuracy([*map(parts[value].pass_rate, parts[value].samples)])
        points.append(
            {
                "column": printable(column),
                "value": printable(value),
                "omitted": len(parts) - len(largest),
            }
            | {"accuracy": estimate.value, "low": estimate.low, "high": estimate.high}
            | {"problems": len(parts[value].samples)}
        )
    return points
