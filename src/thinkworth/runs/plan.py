"""The samples that a command wants, and the request for each."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from thinkworth.backends.protocol import Card, Request
from thinkworth.options import RunOptions, flag
from thinkworth.records import Key, Mode, Problem, ThinkworthError
from thinkworth.runs.manifest import Generation, ModeRecord
from thinkworth.tasks.load import Loader
from thinkworth.tasks.spec import FLAGS, Settings, Spec, policy_settings, resolve


class Router(NamedTuple):
    """All that a run sees of a switcher."""

    identity: dict[str, Any]
    choose: Callable[[Sequence[str]], list[Mode]]


class Wanted(NamedTuple):
    key: Key
    problem: Problem
    spec: Spec

    def request(self, generation: Generation) -> Request:
        how = generation.modes[self.key.mode]
        system = [{"role": "system", "content": how.system}] if how.system else []
        user = {"role": "user", "content": how.prompt.replace("{problem}", self.problem.text)}
        seed, cap = sample_seed(generation.seed, self.key), self.spec.max_tokens
        return Request(self.key, [*system, user], how.sampling, cap, seed, generation.extra_body)


class Plan:
    def __init__(self, specs: Sequence[str], options: RunOptions, router: Router | None) -> None:
        options.check()
        if not specs:
            raise ThinkworthError("name a task, a suite or a file of problems")
        self.options, self.router = options, router
        both = router or options.mode == "both"
        self.modes = list(Mode) if both else [Mode(options.mode or Mode.LONG)]
        self._extra = _extra_body(options.extra_body)
        loader = Loader(options.data_dir, allow_overlap=options.allow_overlap)
        self.tasks = loader.load_all(resolve(specs, _flags(options), loader.data_dir))
        self._chosen: dict[str, Mode] = {}
        if router:
            texts = [p.text for _, data in self.tasks for p in data.problems[: options.limit]]
            self._chosen = dict(zip(texts, router.choose(texts), strict=True))

    def wanted(self) -> Iterator[Wanted]:
        """First samples first and modes side by side, so that a part of a run is a fair part."""
        model, limit = self.options.model, self.options.limit
        for number in range(max(spec.samples for spec, _ in self.tasks)):
            due = {spec.task: (spec, data) for spec, data in self.tasks if number < spec.samples}
            for spec, dataset in due.values():
                for problem in dataset.problems[:limit]:
                    for mode in [self._chosen[problem.text]] if self.router else self.modes:
                        yield Wanted(Key(model, spec.task, problem.id, mode, number), problem, spec)

    def generation(self, card: Card) -> Generation:
        """The family's settings, with the user's on top."""
        options, modes = self.options, {}
        chosen = _given(options, ("temperature", "top_p", "top_k", "min_p"))
        for mode in self.modes:
            setting = card.family.setting(mode)
            ways = _given(setting, ("kwargs", "effort", "hint", "close", "prefill"))
            modes[mode] = ModeRecord(
                prompt=options.prompt or setting.prompt,
                system=options.system,
                sampling=replace(setting.sampling, **chosen),
                switch={name: value for name, value in ways.items() if value},
            )
        return Generation(
            model=options.model,
            family=card.family.name,
            seed=options.seed,
            extra_body=self._extra,
            switcher=self.router.identity if self.router else None,
            modes=modes,
            checkpoint=card.checkpoint,
        )


def sample_seed(seed: int, key: Key) -> int:
    """The same for a key wherever and whenever it runs. Some servers take only 31 bits."""
    return int.from_bytes(hashlib.sha256(msgspec.json.encode([seed, *key])).digest()[:4]) >> 1


def _given(source: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(source, name)) is not None}


def _flags(options: RunOptions) -> dict[str, Settings]:
    flags: dict[str, Settings] = {
        f"{flag(name)} {str(value).lower()}": {name: value}
        for name, value in _given(options, ("samples", "max_tokens", *FLAGS)).items()
    }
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
