"""Which task, and which of its problems, an imported reply belongs to."""

import re
from collections.abc import Container
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from thinkworth.files.reader import stem
from thinkworth.files.row import RowError
from thinkworth.importers.golds import GoldIndex
from thinkworth.importers.imported import Imported
from thinkworth.importers.keys import NO_GOLD
from thinkworth.records import Problem, fingerprint
from thinkworth.tasks.catalogue import CATALOGUE, canonical, recognised
from thinkworth.tasks.load import Loader
from thinkworth.tasks.spec import Spec, policy_settings, resolve

_recognised = lru_cache(maxsize=256)(recognised)


class Tasks:
    def __init__(
        self, named: str | None, policy: str | None, data_dir: Path | None, first_file: Path
    ) -> None:
        self._loader = Loader(data_dir)
        flags = {f"--thinking {policy}": policy_settings(policy)} if policy else {}
        specs = resolve([named or "demo"], flags, self._loader.data_dir)
        self._named = {spec.task: spec for spec in specs} if named else {}
        self._scoring = Spec("", policy=specs[0].policy, variants=specs[0].variants)
        self._indexes: dict[str, GoldIndex] = {}
        # NeMo-Skills names the folder after the task, and the files after their seeds.
        folder = first_file.resolve().parent.name
        unseeded = re.sub(r"-rs\d+$", "", stem(first_file))
        self._unnamed = folder if recognised(folder) in CATALOGUE else unseeded

    def name(self, reply: Imported, in_run: Container[str]) -> str:
        """A task that the run already holds under the file's own name goes on under it."""
        own = canonical(reply.task or "") if self._named else ""
        is_listed = own in CATALOGUE and not CATALOGUE[own].was_a_file
        if len(self._named) == 1 and not is_listed:
            return next(iter(self._named))
        given = reply.task or self._unnamed
        return given if given in in_run else _recognised(given)

    def spec(self, task: str) -> Spec:
        """Other tasks in the files are scored in the same way as the one that --task names."""
        return self._named.get(task) or replace(self._scoring, task=task)

    def problem(self, task: str, reply: Imported, place: str, lowest_id: float) -> Problem:
        needs_gold = reply.is_gradable
        if reply.gold is None and (task in self._named or (needs_gold and task in CATALOGUE)):
            try:
                return self._index(task).find(reply, lowest_id)
            except RowError:
                if not reply.failure:  # a sample is missing, whichever problem it was of
                    raise
        if reply.gold is None and needs_gold:
            raise RowError("no gold; name its column with --column gold=NAME, or pass --task")
        gold = reply.gold or NO_GOLD
        if reply.gold and task in CATALOGUE and CATALOGUE[task].last_number:
            gold = replace(gold, last_number=True)
        identity = reply.id or fingerprint(reply.problem or place)[:12]
        return Problem(identity, reply.problem, gold, reply.subject, reply.level, reply.columns)

    def _index(self, task: str) -> GoldIndex:
        if task not in self._indexes:
            spec = self.spec(task)
            is_file = bool(spec.path or spec.hub)
            dataset = (
                self._loader.load(spec) if is_file else self._loader.unscreened(CATALOGUE[task])
            )
            self._indexes[task] = GoldIndex(task, dataset, is_file=is_file)
        return self._indexes[task]
