"""Find a column that plays no role, yet divides each problem's replies as a model's name would."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from thinkworth.importers.imported import Imported

log = logging.getLogger(__name__)

_COUNTER = re.compile(
    r"(?:^|[._])(?:seed|samples?|trial|run|rep|repeat|repetition|rollout|attempt|try|draw|pass"
    r"|generation|gen|response|completion|idx|index|[ikn])(?:_(?:id|idx|index|no|num|number))?$"
    r"|(?:^|[._])(?:seed|idx|index)_"
)
_MAX_VALUES, _NAMED_VALUES = 1_000, 3


class PooledColumns:
    def __init__(self) -> None:
        self._rows: Counter[int] = Counter()
        self._values: defaultdict[str, defaultdict[int, list[str]]]
        self._values = defaultdict(lambda: defaultdict(list))
        """By column and problem, the value in each row."""
        self._distinct: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, reply: Imported, labels: Mapping[str, str]) -> None:
        problem = hash((reply.model, reply.task, reply.mode, reply.problem or reply.id))
        self._rows[problem] += bool(reply.problem or reply.id)
        for name, value in labels.items():
            if len(self._distinct[name]) <= _MAX_VALUES:
                self._distinct[name].add(value)
                self._values[name][problem].append(value)

    def warn(self) -> None:
        """A setting divides most problems alike. What was measured of each reply does not."""
        repeated = [problem for problem, rows in self._rows.items() if rows > 1]
        settings: dict[str, list[str]] = {}
        for name, values in self._values.items():
            if len(self._distinct[name]) > 1 and not _numbers_samples(name, self._distinct[name]):
                divisions = Counter(tuple(sorted(values[problem])) for problem in repeated)
                for division, problems in divisions.most_common(1):
                    if len(set(division)) > 1 and 2 * problems > max(2, len(repeated)):
                        settings[name] = sorted(set(division))
        if settings:
            # Of several, a name is likelier to be the setting than a number is.
            name = max(settings, key=lambda name: settings[name][0][:1].isalpha())
            shown = [value[:40] for value in settings[name][:_NAMED_VALUES]]
            shown += ["..."] * (len(settings[name]) > _NAMED_VALUES)
            log.warning(
                "each problem has replies under several values of %s (%s), which are pooled as "
                "samples; to keep them apart, pass --column model=%s or --column mode=%s",
                *(name, ", ".join(shown), name, name),
            )


def _numbers_samples(name: str, values: set[str]) -> bool:
    """As a column named run does with ``r1`` and ``r2``, but not with ``base`` and ``tuned``."""
    return bool(_COUNTER.search(name)) and len({v.rstrip("0123456789") for v in values}) == 1
