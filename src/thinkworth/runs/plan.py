"""Turn options into the samples that a run wants, and check them against what it holds."""

import hashlib
import json
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from thinkworth.backends.protocol import Card, Request
from thinkworth.options import RunOptions, flag
from thinkworth.records import Key, Mode, Problem, ThinkworthError
from thinkworth.runs.manifest import SWITCHED, Entry, Generation, ModeRecord, TaskRecord
from thinkworth.runs.writer import Writer
from thinkworth.tasks.load import Dataset, Loader
from thinkworth.tasks.spec import FLAGS, Settings, Spec, policy_settings, resolve


class Router(NamedTuple):
    """All that a run sees of a switcher."""

    identity: dict[str, Any]
    choose: Callable[[Sequence[str]], list[Mode]]


class Plan:
    def __init__(self, specs: Sequence[str], options: RunOptions, router: Router | None) -> None:
        options.check()
        if not specs:
            raise ThinkworthError("name a task, a suite or a file of problems")
        self._options, self._router = options, router
        both = router or options.mode == "both"
        self.modes = list(Mode) if both else [Mode(options.mode or Mode.LONG)]
        self._extra = _extra_body(options.extra_body)
        loader = Loader(options.data_dir, allow_overlap=options.allow_overlap)
        self._tasks = loader.load_all(resolve(specs, _flags(options), loader.data_dir))
        self._chosen: dict[tuple[str, str], Mode] = {}
        if router:
            asked = {
                (s.task, p.id): p.text for s, d in self._tasks for p in d.problems[: options.limit]
            }
            self._chosen = dict(zip(asked, router.choose([*asked.values()]), strict=True))

    def add_tasks(self, writer: Writer) -> None:
        """Add the problems and rows to a run, unless they contradict it."""
        manifest, limit = writer.manifest, self._options.limit
        if manifest.sources:
            raise ThinkworthError(f"{writer.path} holds imported replies: use another --out")
        for spec, dataset in self._tasks:
            record = TaskRecord(dataset.checksum, spec.max_tokens, dataset.screened)
            cap = manifest.tasks.get(spec.task, record).max_tokens
            if cap != spec.max_tokens:
                raise _refusal(writer, f"{spec.task}'s max_tokens is {spec.max_tokens}, not {cap}")
            stored = writer.problems.setdefault(spec.task, {})
            if change := _data_change(stored, dataset):
                raise _refusal(writer, f"the data of {spec.task} has changed ({change})")
            wanted = dataset.problems[:limit]
            stored |= {problem.id: problem for problem in wanted}
            manifest.tasks[spec.task] = record
            names = {problem.id for problem in wanted}
            count = max(at for at, name in enumerate(stored, 1) if name in names)
            for mode in [SWITCHED] if self._router else self.modes:
                self._add_entry(writer, spec, mode, count)

    def add_generation(self, writer: Writer, card: Card) -> Generation:
        options = self._options
        names = ("temperature", "top_p", "top_k", "min_p")
        chosen = {name: value for name in names if (value := getattr(options, name)) is not None}
        modes = {}
        for mode in self.modes:
            setting = card.family.setting(mode)
            ways = ("kwargs", "effort", "hint", "close", "prefill")
            switch = {name: value for name in ways if (value := getattr(setting, name))}
            sampling = replace(setting.sampling, **chosen)
            modes[mode] = ModeRecord(
                options.prompt or setting.prompt, options.system, sampling, switch
            )
        switcher = self._router.identity if self._router else None
        new = Generation(
            options.model,
            card.family.name,
            options.seed,
            self._extra,
            switcher,
            modes,
            card.checkpoint,
        )
        if old := writer.manifest.generation:
            if found := old.differences(new, same_weights=options.same_weights):
                raise _refusal(writer, "; ".join(found))
            new.modes, new.checkpoint = old.modes | modes, old.checkpoint | new.checkpoint
            new.refused_fields = old.refused_fields
        writer.manifest.generation = new
        return new

    def wanted(self) -> Iterator[tuple[Key, Problem, Spec]]:
        """First samples first and modes side by side, so that a part of a run is a fair part."""
        for number in range(max(spec.samples for spec, _ in self._tasks)):
            due = {spec.task: (spec, data) for spec, data in self._tasks if number < spec.samples}
            for task, (spec, dataset) in due.items():
                for problem in dataset.problems[: self._options.limit]:
                    for mode in [self._chosen[task, problem.id]] if self._router else self.modes:
                        yield (
                            Key(self._options.model, task, problem.id, mode, number),
                            problem,
                            spec,
                        )

    def requests(
        self, generation: Generation, stored: Container[Key]
    ) -> Iterator[tuple[Request, Problem, Spec]]:
        for key, problem, spec in self.wanted():
            if key not in stored:
                how = generation.modes[key.mode]
                turns = [
                    ("system", how.system),
                    ("user", how.prompt.replace("{problem}", problem.text)),
                ]
                messages: list[Any] = [
                    {"role": role, "content": text} for role, text in turns if text
                ]
                seed = sample_seed(generation.seed, key)
                request = Request(key, messages, how.sampling, spec.max_tokens, seed, self._extra)
                yield request, problem, spec

    def _add_entry(self, writer: Writer, spec: Spec, mode: str, problems: int) -> None:
        entries = writer.manifest.entries
        entry = next((e for e in entries if (e.spec, e.mode) == (str(spec), mode)), None)
        if entry is None:
            entry = Entry(self._options.model, spec.task, str(spec), "", mode, spec.policy, 0)
            entries.append(entry)
        entry.samples = max(entry.samples or 0, spec.samples)
        entry.problems = max(entry.problems or 0, problems)
        entry.expected = entry.samples * entry.problems
        entry.hash = replace(spec, samples=entry.samples).hash(
            writer.manifest.tasks[spec.task].checksum
        )
        entry.suite = spec.suite or entry.suite


def sample_seed(seed: int, key: Key) -> int:
    """The same for a key wherever and whenever it runs. Some servers take only 31 bits."""
    return int.from_bytes(hashlib.sha256(msgspec.json.encode([seed, *key])).digest()[:4]) >> 1


def _flags(options: RunOptions) -> dict[str, Settings]:
    flags: dict[str, Settings] = {}
    for name in ("samples", "max_tokens", *FLAGS):
        if (value := getattr(options, name)) is not None:
            flags[f"{flag(name)} {str(value).lower()}"] = {name: value}
    if options.thinking:
        flags[f"--thinking {options.thinking}"] = policy_settings(options.thinking)
    return flags


def _extra_body(text: str | None) -> dict[str, Any]:
    try:
        fields = json.loads(text or "{}")
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ThinkworthError(f"--extra-body must be a JSON object, not {text!r}")
    if ours := fields.keys() & {"model", "messages", "prompt", "n", "stream", "max_tokens", "seed"}:
        raise ThinkworthError(f"--extra-body cannot set {min(ours)}: the run sets that")
    return fields


def _data_change(stored: dict[str, Problem], dataset: Dataset) -> str | None:
    """New problems may follow the stored ones, which must stay as they were."""
    now = {problem.id: problem for problem in dataset.problems}
    for name, problem in stored.items():
        if name not in now:
            return f"problem {name} is gone"
        if now[name].text != problem.text:
            return f"problem {name} has another text"
        if now[name].gold != problem.gold:
            return f"problem {name} has another answer"
    return None


def _refusal(writer: Writer, difference: str) -> ThinkworthError:
    return ThinkworthError(
        f"this differs from the run in {writer.path}: {difference}. Use another --out"
    )
