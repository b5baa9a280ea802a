"""Read a run folder.

manifest.json    what was asked for, and how
problems.jsonl   the problems and their golds, so that a report needs no benchmark data
replies.jsonl    append-only, as received
probes.jsonl     append-only, where traces were probed
failures.jsonl   why samples are missing
judgements.jsonl append-only, where a judge was asked
verdicts.cache   derived, and safe to delete
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from thinkworth import migrations
from thinkworth.errors import ThinkworthError, choice, option
from thinkworth.measurement import Measurement
from thinkworth.records import Graded, Key, Notice, Policy, Problem, Reply, Series
from thinkworth.runs import journal, verdicts
from thinkworth.runs.judgements import scorer_for
from thinkworth.runs.manifest import Entry, Manifest, read_manifest
from thinkworth.runs.verdicts import Problems
from thinkworth.scorers.load import GivenScorer
from thinkworth.scorers.protocol import Scorer

PROBLEMS, REPLIES, FAILURES = "problems.jsonl", "replies.jsonl", "failures.jsonl"


class TaskProblem(Struct):
    task: str
    problem: Problem


class Failure(Struct):
    key: Key
    reason: str


class Run:
    def __init__(
        self, path: Path | str, thinking: str | None = None, scorer: GivenScorer | None = None
    ) -> None:
        """``thinking`` and ``scorer`` replace the run's own policies and scorer, if given."""
        self.path = Path(path)
        self._policy = None if thinking is None else choice(Policy, thinking, "thinking")
        self._given_scorer = scorer
        journal.undo_if_abandoned(self.path)
        if not (manifest := read_manifest(self.path)):
            raise ThinkworthError(
                f"{self.path} is not a run folder; `thinkworth run` and `thinkworth score` make one"
            )
        self.manifest: Manifest = manifest
        self.problems = self._read_problems()

    @cached_property
    def scorer(self) -> Scorer:
        return scorer_for(self.path, self.manifest.scorer, self._given_scorer)

    @cached_property
    def verdicts(self) -> verdicts.Verdicts:
        return verdicts.load(self.path / REPLIES, self.problems, self.scorer)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(entry.model for entry in self.manifest.entries))

    @cached_property
    def notices(self) -> list[Notice]:
        """The caveats about the folder as a whole, including those of its imported files."""
        found = [*self.manifest.notices]
        found += (notice for source in self.manifest.sources for notice in source.notices)
        found += verdicts.damage_notices(self.path / REPLIES, self.verdicts)
        return [replace(notice, run=str(self.path)) for notice in found]

    def measurement(self, model: str) -> Measurement:
        """Return how this run measured one of its models."""
        manifest = self.manifest
        entries = [entry for entry in manifest.entries if entry.model == model]
        caps = {manifest.tasks[entry.task].max_tokens for entry in entries}
        return replace(
            manifest.generation.measurement if manifest.generation else Measurement(model),
            step=manifest.step,
            max_tokens=tuple(sorted(filter(None, caps))),
            policies=tuple(sorted({self._policy or entry.policy for entry in entries})),
            scorer=self.scorer.name,
            cue=manifest.probe_cue,
            spacing=manifest.spacing,
        )

    @cached_property
    def series(self) -> list[Series]:
        """The samples behind each row of the report."""
        groups: defaultdict[tuple[str, str], list[Graded]] = defaultdict(list)
        for key, graded in self.verdicts.by_key().items():
            groups[key.model, key.task].append(graded)
        return [
            self._series(entry, groups[entry.model, entry.task], self._policy or entry.policy)
            for entry in self.manifest.entries
        ]

    def reply(self, graded: Graded) -> Reply:
        return read_reply(self.path, graded)

    def failures(self) -> Counter[str]:
        """Count the samples that failed and are still missing, by their last reason."""
        if not (reasons := self._failed):
            return Counter()
        stored = self.verdicts.by_key()
        rows = [(entry, self._problems_of(entry)) for entry in self.manifest.entries]

        def is_wanted(key: Key) -> bool:
            return any(entry.covers(key) and key.problem in problems for entry, problems in rows)

        return Counter(
            reason for key, reason in reasons.items() if key not in stored and is_wanted(key)
        )

    @cached_property
    def _failed(self) -> dict[Key, str]:
        return read_failures(self.path)

    def _gaps(self, entry: Entry, samples: dict[str, list[Graded]]) -> dict[str, int]:
        """Count each problem's missing samples. An imported row knows only those that failed."""
        if entry.samples is not None:
            gaps = {name: entry.samples - len(group) for name, group in samples.items()}
            return {name: count for name, count in gaps.items() if count > 0}
        failed = self._failed.keys() - {one.key for group in samples.values() for one in group}
        return Counter(key.problem for key in self._failed if key in failed and entry.covers(key))

    def _problems_of(self, entry: Entry) -> dict[str, Problem]:
        return dict(islice(self.problems.get(entry.task, {}).items(), entry.problems))

    def _series(self, entry: Entry, graded: list[Graded], policy: Policy) -> Series:
        problems = self._problems_of(entry)
        samples: dict[str, list[Graded]] = {name: [] for name in problems}
        for one in graded:
            if entry.covers(one.key) and one.key.problem in samples:
                samples[one.key.problem].append(one)
        for group in samples.values():
            group.sort(key=lambda one: one.key.sample)
        task = self.manifest.tasks[entry.task]
        missing = max(0, entry.expected - sum(map(len, samples.values())))
        return Series(
            model=entry.model,
            task=entry.task,
            spec=entry.spec,
            mode=entry.mode,
            policy=policy,
            max_tokens=task.max_tokens,
            missing=missing,
            gaps=self._gaps(entry, samples) if missing else {},
            problems=problems,
            scorer=self.scorer,
            switched=entry.switched,
            outgrown=sum(task.is_outgrown(one) for group in samples.values() for one in group),
            samples={name: group for name, group in samples.items() if group},
        )

    def _read_problems(self) -> Problems:
        path, manifest = self.path / PROBLEMS, self.manifest
        try:
            lines = msgspec.json.Decoder(TaskProblem).decode_lines(path.read_bytes())
        except OSError as error:
            raise ThinkworthError(f"cannot read {path}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ThinkworthError(f"{path} is damaged: {error}") from None
        problems: Problems = {}
        for line in lines:
            problem = line.problem
            if manifest.format_version < migrations.RUN_FORMAT:
                problem = migrations.run_problem(
                    problem, manifest.thinkworth_version, imported=bool(manifest.sources)
                )
            problems.setdefault(line.task, {})[problem.id] = problem
        return problems


def read_failures(folder: Path) -> dict[Key, str]:
    """Return the last reason for each sample that ever failed."""
    if not (folder / FAILURES).is_file():
        return {}
    reasons = {}
    for line in (folder / FAILURES).read_bytes().splitlines():
        try:
            failure = msgspec.json.decode(line, type=Failure)
        except (msgspec.DecodeError, UnicodeError):
            continue  # A kill tore this line. Its sample still counts as missing.
        reasons[failure.key] = failure.reason
    return reasons


def read_reply(folder: Path, graded: Graded) -> Reply:
    with (folder / REPLIES).open("rb") as file:
        file.seek(graded.offset)
        return msgspec.json.decode(file.readline(), type=Reply)


def one_model(series: Sequence[Series], model: str | None) -> list[Series]:
    """Return the rows of the model that the user named, or of the only one."""
    models = list(dict.fromkeys(one.model for one in series))
    if not models:
        raise ThinkworthError("the run is empty")
    if model is None and len(models) > 1:
        raise ThinkworthError(
            f"there are several models; pick one with {option('model')}: {', '.join(models)}"
        )
    if model is not None and model not in models:
        raise ThinkworthError(f"no model {model!r}; {option('model')} can be {', '.join(models)}")
    return [one for one in series if model in (None, one.model)]


def one_mode(series: Sequence[Series], mode: str) -> list[Series]:
    modes = dict.fromkeys(one.mode for one in series)
    if mode not in modes:
        raise ThinkworthError(f"no mode {mode!r}; {option('mode')} can be {', '.join(modes)}")
    return [one for one in series if one.mode == mode]
