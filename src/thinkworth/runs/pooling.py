"""Runs whose problems are pooled must have been measured in one way."""

from collections.abc import Sequence
from itertools import combinations

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.measurement import Measurement
from thinkworth.runs.folder import Run


def pooled_measurement(runs: Sequence[Run], model: str) -> Measurement:
    """Return how the runs measured a model, or refuse runs that did so in different ways."""
    measured = [(run, run.measurement(model)) for run in runs if model in run.models]
    for (first, ours), (second, theirs) in combinations(measured, 2):
        if differences := ours.differences(theirs):
            raise ThinkworthError(
                f"{second.path} cannot be pooled with {first.path}, since it was measured in "
                f"another way: {'; '.join(differences)}. Leave one of them out"
            )
    pooled = Measurement(model)
    for _, one in measured:
        pooled = pooled.completed_by(one)
    caps = {cap for _, one in measured for cap in one.max_tokens}
    return replace(pooled, max_tokens=tuple(sorted(caps)))
