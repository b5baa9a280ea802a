"""The problems of the run that an import adds to: their tasks, their ids and their golds."""

import contextlib
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from thinkworth.errors import option
from thinkworth.files.row import Broken, RowError, Warn, log_warning
from thinkworth.grading.verdict import same_answer
from thinkworth.importers import grouping, paths
from thinkworth.importers.gold_index import GoldIndex, lowest_id
from thinkworth.importers.reply_file import FileProblem, ReplyFile, ReplyRecord
from thinkworth.records import Gold, Key, Mode, Problem, fingerprint
from thinkworth.tasks.catalogue import CATALOGUE, canonical, recognised
from thinkworth.tasks.columns import flag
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

    def spec(self, task: str) -> Spec:
        """A task that the user did not name is scored in the same way as the one that they did."""
        return self.named.get(task) or replace(self._scoring, task=task)

    def without_golds(self) -> list[tuple[str, Problem]]:
        return [(t, p) for t, each in self.stored.items() for p in each.values() if p.gold is None]

    def has_golds_for(self, task: str) -> bool:
        return bool(self.named) or task in CATALOGUE

    def _index(self, task: str) -> GoldIndex:
        if task not in self._indexes:
            spec, loader = self.spec(task), self._loader
            is_file = bool(spec.path or spec.hub)
            dataset = loader.load(spec) if is_file else loader.unscreened(CATALOGUE[task])
            self._indexes[task] = GoldIndex(task, dataset, is_file=is_file)
        return self._indexes[task]

    def add_golds_of_named_tasks(self) -> bool:
        added = False
        for name in self.named:
            tasks = [name] if name in self.stored else self.stored
            added |= bool(self.without_golds()) and self.add_golds(self._index(name), tasks)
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
            log.info("%s has %d of the %d missing golds", index.name, added, len(lacking))
        return added > 0

    def name_tasks(self, files: Sequence[ReplyFile]) -> None:
        """Set each problem's task. A benchmark that its row names outranks the user's task."""
        users = next(iter(self.named)) if len(self.named) == 1 else None
        lacking = {p.fingerprint or p.id: task for task, p in reversed(self.without_golds())}
        for file in files:
            default = paths.task_from_path(file.path, [each.path for each in files], self.stored)
            # A file that brings golds for the run's problems belongs to their task.
            if first := next((g.problem for g in file.problems.values() if g.problem.gold), None):
                default = lacking.get(first.fingerprint or first.id, default)
            for given in file.problems.values():
                needs_users_file = given.problem.gold is None and users not in CATALOGUE
                if users and (needs_users_file or canonical(given.task) not in CATALOGUE):
                    given.task = users
                else:
                    name = given.task or default
                    given.task = name if name in self.stored else recognised(name)

    def give_keys(self, files: Sequence[ReplyFile], models: set[str]) -> None:
        """Store the problems, and give each record the key of its problem's sample 0.

        ``models`` are those that the run already has.
        """
        every, first_ids = [given for file in files for given in file.problems.values()], {}
        if "id" not in files[0].chosen:
            grouping.identify_by_column(every, files[0].warn)
            known = [(task, p) for task, by_id in self.stored.items() for p in by_id.values()]
            known += [(given.task, given.problem) for given in every]
            first_ids = grouping.first_ids(known, files[0].warn)
        lowest = lowest_id(given.problem for given in every)
        models = models | {r.model for file in files for r in file.records if r.model}
        for file, default in paths.models_from_paths(files).items():
            ids = self._add_file(file, first_ids, lowest)
            # A failed request does not say whose it was.
            of_failures = min(models) if len(models) == 1 else default
            for record in file.records:
                if isinstance(name := ids[record.given], RowError):
                    file.broken.append(Broken(record.place, str(name)))
                    continue
                model = record.model or (of_failures if record.failure else default)
                record.key = Key(model, record.given.task, name, record.mode or Mode.LONG.value, 0)
            if len({(bool(r.model), bool(r.mode)) for r in file.records if not r.failure}) > 1:
                file.warn(
                    "unlabelled_rows",
                    f"{file.path}: some rows name their model or mode and others do not; those "
                    f"count as the model {default} and the mode long",
                )
        self._drop_varying_columns(record for file in files for record in file.records)

    def _add_file(
        self, file: ReplyFile, first_ids: Mapping[tuple[str, str], str], lowest: int | None
    ) -> dict[FileProblem, str | RowError]:
        """Return the id in the run of each of a file's problems, or why it cannot be stored."""
        ids: dict[FileProblem, str | RowError] = {}
        tasks_with_golds = {given.task for given in file.problems.values() if given.problem.gold}
        for given in file.problems.values():
            task, problem = given.task, given.problem
            is_looked_up = task in self.named or (given.needs_gold and task in CATALOGUE)
            try:
                if not problem.gold and is_looked_up and file.chosen.get("gold") != "none":
                    problem = self._look_up(given, lowest, file.warn)
                elif not problem.gold and given.needs_gold and task in tasks_with_golds:
                    raise RowError("no gold, although other rows have one")
                else:
                    problem = replace(problem, id=first_ids.get((task, problem.id), problem.id))
                ids[given] = self._add(task, problem, given.place, file.warn)
            except RowError as error:
                ids[given] = error
            if not (problem.id or problem.text) and len(file.problems) > 1:
                file.warn(
                    "anonymous_problems",
                    f"{file.path}: rows with neither an id nor a problem's text each count as a "
                    f"problem; if some are samples of one, name its column with {flag('id')}",
                )
        return ids

    def _look_up(self, given: FileProblem, lowest: int | None, warn: Warn) -> Problem:
        """Return the benchmark's own problem, with its gold, in place of one that has none."""
        try:
            return self._index(given.task).find(given.problem, lowest, warn)
        except RowError:
            if given.needs_gold:
                raise
            return given.problem  # a failed sample is missing, whichever problem it was of

    def _add(self, task: str, problem: Problem, place: str, warn: Warn) -> str:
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
            warn("repeated_id", f"{place}: {message}")
            return self._add(task, replace(problem, id=own_id), place, warn)
        if known.gold and problem.gold:
            was, now = known.answers[0], problem.answers[0]
            if was != now and not same_answer(was, now):
                raise RowError(f"the id {problem.id} has the gold {now!r} here, and {was!r} before")
        self.stored[task][problem.id] = replace(
            known if known.text or known.gold else problem,
            text=known.text or problem.text,
            gold=known.gold or problem.gold,
            columns=problem.columns | known.columns,
        )
        return problem.id

    def _drop_varying_columns(self, records: Iterable[ReplyRecord]) -> None:
        """Drop the columns that differ between one problem's replies, and so do not describe it."""
        varying: set[str] = set()
        for record in records:
            if key := record.key:
                columns = self.stored[key.task][key.problem].columns
                varying.update(n for n, v in columns.items() if record.labels.get(n, v) != v)
        if varying:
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
