"""Runs whose problems are pooled should have been asked in one way."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import combinations

from msgspec.structs import replace

from thinkworth.measurement import Measurement
from thinkworth.records import ThinkworthError
from thinkworth.runs.folder import Run

log = logging.getLogger(__name__)


def warn_if_unlike(runs: Sequence[Run]) -> None:
    """Name the runs whose caps or prompts differ. Tasks of one run may differ on purpose."""
    settings: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        caps = sorted({task.max_tokens for task in run.manifest.tasks.values() if task.max_tokens})
        if caps:
            settings["token caps"][" and ".join(map(str, caps))].append(str(run.path))
        generation = run.manifest.generation
        for name, mode in generation.modes.items() if generation else ():
            settings[f"prompts in {name} mode"][repr(mode.prompt)].append(str(run.path))
            settings[f"system prompts in {name} mode"][repr(mode.system)].append(str(run.path))
    for what, holders in settings.items():
        if len(holders) > 1:
            each = (f"{', '.join(paths)} has {value}" for value, paths in holders.items())
            log.warning("pooling runs with different %s: %s", what, "; ".join(each))


def pooled_measurement(runs: Sequence[Run], model: str) -> Measurement:
    """Return how the runs measured a model, or refuse runs that did so in different ways."""
    measured = [(run, run.measurement(model)) for run in runs if model in run.models]
    for (first, ours), (second, theirs) in combinations(measured, 2):
        if differences := ours.differences(theirs):
            raise ThinkworthError(
                f"{second.path} cannot be pooled with {first.path}, since it was measured in "
                f"another way: {'; '.join(differences)}. Leave one of them out"
            )
    pooled = reduce(Measurement.completed_by, (one for _, one in measured), Measurement(model))
    caps = {cap for _, one in measured for cap in one.max_tokens}
    return replace(pooled, max_tokens=tuple(sorted(caps)))
