"""The problems of the run that an import adds to: their tasks, their ids and their golds."""

import contextlib
import logging
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec.structs import replace

from thinkworth.files.row import RowError, Warn, log_warning
from thinkworth.grading.verdict import same_answer
from thinkworth.importers.gold_index import GoldIndex, lowest_id
from thinkworth.importers.reply_file import FileProblem
from thinkworth.records import Gold, Notice, Problem, fingerprint, option
from thinkworth.tasks.catalogue import CATALOGUE, canonical, recognised
from thinkworth.tasks.load import Loader
from thinkworth.tasks.spec import Spec, policy_settings, resolve

log = logging.getLogger(__name__)


class RunProblems:
    def __init__(
        self,
        stored: dict[str, dict[str, Problem]],
        task: str | None,
        thinking: str | None,
        data_dir: Path | None,
    ) -> None:
        """``stored`` is changed in place. The other arguments are the options of those names."""
        self.stored, self._loader = stored, Loader(data_dir)
        flags = {option("thinking", thinking): policy_settings(thinking)} if thinking else {}
        specs = resolve([task or "demo"], flags, self._loader.data_dir)
        self.named = {spec.task: spec for spec in specs} if task else {}
        self._scoring = Spec("", policy=specs[0].policy, variants=specs[0].variants)
        self._indexes: dict[str, GoldIndex] = {}
        self._varying_columns: set[str] = set()

    def spec(self, task: str) -> Spec:
        """A task that the user did not name is scored in the same way as the one that they did."""
        return self.named.get(task) or replace(self._scoring, task=task)

    def task_name(self, given: FileProblem, default: str) -> str:
        """Return a problem's task. A benchmark that its row names outranks the user's task."""
        if len(self.named) == 1:
            (spec,) = self.named.values()
            needs_users_file = given.problem.gold is None and spec.task not in CATALOGUE
            if needs_users_file or canonical(given.task) not in CATALOGUE:
                return spec.task
        name = given.task or default
        return name if name in self.stored else recognised(name)

    def task_lacking_gold_for(self, problem: Problem) -> str | None:
        """Return the task in which the run holds this problem without a gold, if there is one."""
        for task, known in self.without_golds():
            if problem.fingerprint == known.fingerprint and (
                problem.text or problem.id == known.id
            ):
                return task
        return None

    def without_golds(self) -> list[tuple[str, Problem]]:
        return [(t, p) for t, each in self.stored.items() for p in each.values() if p.gold is None]

    def has_golds_for(self, task: str) -> bool:
        return bool(self.named) or task in CATALOGUE

    def index(self, task: str) -> GoldIndex:
        if task not in self._indexes:
            spec, loader = self.spec(task), self._loader
            is_file = bool(spec.path or spec.hub)
            dataset = loader.load(spec) if is_file else loader.unscreened(CATALOGUE[task])
            self._indexes[task] = GoldIndex(task, dataset, is_file=is_file)
        return self._indexes[task]

    def look_up(self, given: FileProblem, lowest: int | None, warn: Warn) -> Problem:
        """Return the benchmark's own problem, with its gold, in place of one that has none."""
        try:
            return self.index(given.task).find(given.problem, lowest, warn)
        except RowError:
            if given.needs_gold:
                raise
            return given.problem  # a failed sample is missing, whichever problem it was of

    def add_golds_of_named_tasks(self) -> bool:
        added = False
        for name in self.named:
            if self.without_golds():
                added |= self.add_golds(
                    self.index(name), [name] if name in self.stored else self.stored
                )
        return added

    def add_golds(self, index: GoldIndex, tasks: Collection[str]) -> bool:
        """Give golds to these tasks' problems that lack one, and return whether any got one."""
        lacking = [(task, problem) for task, problem in self.without_golds() if task in tasks]
        lowest, added = lowest_id(problem for _, problem in lacking), 0
        for task, problem in lacking:
            with contextlib.suppress(RowError):
                gold = index.find(problem, lowest, log_warning).gold
                self.stored[task][problem.id] = replace(problem, gold=_in_task(gold, task))
                added += gold is not None
        if added:
            log.info(
                "%s has golds for %d of the %d problems without", index.name, added, len(lacking)
            )
        return added > 0

    def add(self, task: str, problem: Problem, place: str, warn: Warn) -> str:
        """Store a problem, or merge it with what is known of it, and return its id in the run."""
        if not problem.id:
            made_up = (problem.fingerprint or fingerprint(place))[:12]
            problem = replace(problem, id=made_up, anonymous=not problem.text)
        problem = replace(problem, gold=_in_task(problem.gold, task))
        known = self.stored.setdefault(task, {}).setdefault(problem.id, problem)
        if known == problem:
            return problem.id
        if known.text and problem.text and not _is_same_question(known, problem):
            own_id = f"{problem.id}-{str(problem.fingerprint)[:6]}"
            message = f"the id {problem.id} is repeated for another problem, kept apart as {own_id}"
            warn(Notice("repeated_id", f"{place}: {message}"))
            return self.add(task, replace(problem, id=own_id), place, warn)
        if known.gold and problem.gold:
            was, now = known.gold.answers[0], problem.gold.answers[0]
            if was != now and not same_answer(was, now):
                raise RowError(
                    f"the id {problem.id} is repeated with the gold {now!r}, after {was!r}"
                )
        differing = (
            n for n, value in known.columns.items() if problem.columns.get(n, value) != value
        )
        self._varying_columns.update(differing)
        self.stored[task][problem.id] = replace(
            known if known.text or known.gold else problem,
            text=known.text or problem.text,
            gold=known.gold or problem.gold,
            columns=problem.columns | known.columns,
        )
        return problem.id

    def drop_varying_columns(self, within_files: Iterable[str]) -> None:
        """Drop the columns that differ between one problem's replies."""
        if varying := self._varying_columns.union(within_files):
            for problems in self.stored.values():
                for name, problem in problems.items():
                    kept = {n: value for n, value in problem.columns.items() if n not in varying}
                    problems[name] = replace(problem, columns=kept)


def _is_same_question(a: Problem, b: Problem) -> bool:
    """Under one id, a text is also the same question as a conversation that ends with it."""
    if a.messages and b.messages:
        return a.fingerprint == b.fingerprint
    return fingerprint(a.text) == fingerprint(b.text)


def _in_task(gold: Gold | None, task: str) -> Gold | None:
    is_by_last_number = task in CATALOGUE and CATALOGUE[task].last_number
    return replace(gold, last_number=True) if gold and is_by_last_number else gold
