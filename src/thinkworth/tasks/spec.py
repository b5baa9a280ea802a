"""Spec strings: ``task[:variant...]``, such as ``hmmt_feb_2026:pass_at_32:16k:final_answer``."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, choice
from thinkworth.files.reader import SUFFIXES, stem
from thinkworth.records import Policy
from thinkworth.tasks.catalogue import CATALOGUE, SUITES, Task, canonical
from thinkworth.tasks.hub import hub_task

DEFAULT_MAX_TOKENS = 32 * 1024

# olmo-eval's flags. Each needs the ones before it, so the number that are on selects the policy.
FLAGS = ("strip_thinking", "strip_unclosed_thinking", "thinking_prefilled")
_POLICIES = (Policy.WHOLE, Policy.LENIENT, Policy.AUTO, Policy.PREFILLED)
_POLICY_VARIANTS = {"whole_output": Policy.WHOLE, "final_answer": Policy.PREFILLED}

Settings = Mapping[str, int]
"""Values for ``samples``, ``max_tokens`` and the three flags."""


class Spec(Struct, frozen=True):
    """A task, with all that its variants and the flags say of it."""

    task: str
    path: Path | None = None
    suite: str | None = None
    samples: int = 1
    max_tokens: int = DEFAULT_MAX_TOKENS
    policy: Policy = Policy.AUTO
    variants: tuple[str, ...] = ()
    sets_cap: bool = False
    """The user gave the cap, and did not leave it at its default."""
    hub: Task | None = None
    """The data set that ``hf:`` names."""

    def __str__(self) -> str:
        return ":".join((self.task, *self.variants))

    def hash(self, checksum: str = "") -> str:
        """Hash the settings with a benchmark's source, or with the ``checksum`` of a file.

        Settings at their defaults are left out, so a new one changes no existing hash.
        """
        identity: dict[str, object] = {"task": self.task}
        task = None if self.path else CATALOGUE.get(self.task)
        identity["source"] = [task.hub, *task.configs, task.split] if task else checksum
        for name in ("samples", "max_tokens", "policy"):
            if getattr(self, name) != getattr(Spec(""), name):
                identity[name] = getattr(self, name)
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]


def policy_settings(policy: str) -> Settings:
    on = _POLICIES.index(choice(Policy, policy, "thinking"))
    return {flag: at < on for at, flag in enumerate(FLAGS)}


def resolve(
    texts: Iterable[str], flags: Mapping[str, Settings] = {}, data_dir: Path | None = None
) -> list[Spec]:
    """Expand suites and apply variants. ``flags`` maps a flag, as typed, to what it sets."""
    specs: dict[tuple[str, Path | None], Spec] = {}
    for text in texts:
        name, variants = _split_variants(text)
        hub = None
        if name == "hf" and variants:
            hub, variants = _split_hub(variants)
        plain, suite = _with_settings(variants, flags), name if name in SUITES else None
        for member in SUITES.get(name, (name,)):
            task, path = (hub.name, None) if hub else _locate(member, data_dir)
            spec = replace(plain, task=task, path=path, suite=suite, hub=hub)
            specs.setdefault((str(spec), path), spec)
    return list(specs.values())


def spec_of_rows(name: str, flags: Mapping[str, Settings]) -> Spec:
    """Return the spec of problems that a program passes as records."""
    return replace(_with_settings([], flags), task=name)


def with_cap_of(spec: Spec, spelled: str) -> str:
    """Respell another spec of the same task, so that its ``Nk`` variant is that of ``spec``."""
    variants = [v for v in spelled.removeprefix(spec.task).split(":")[1:] if not v[0].isdigit()]
    at = sum(variant.startswith("pass_at_") for variant in variants)
    variants[at:at] = [variant for variant in spec.variants if variant[0].isdigit()]
    return ":".join((spec.task, *variants))


def find_file(folder: Path, name: str) -> Path | None:
    names = (folder / f"{name}{suffix}{zipped}" for suffix in SUFFIXES for zipped in ("", ".gz"))
    return next((path for path in names if path.is_file()), None)


def _with_settings(variants: list[str], flags: Mapping[str, Settings]) -> Spec:
    by_variants = {f":{variant}": _variant(variant) for variant in variants}
    settings, named = _merge({**by_variants, **flags}), _merge(by_variants)
    policy, samples = _policy(settings), settings.get("samples", 1)
    max_tokens = settings.get("max_tokens", DEFAULT_MAX_TOKENS)
    spelled = []
    if "samples" in named:
        spelled.append(f"pass_at_{samples}")
    if "max_tokens" in named:
        spelled.append(f"{max_tokens // 1024}k")
    if policy is Policy.LENIENT:
        spelled.append("strip_thinking")
    spelled += [variant for variant, meant in _POLICY_VARIANTS.items() if meant is policy]
    return Spec(
        task="",
        samples=samples,
        max_tokens=max_tokens,
        policy=policy,
        variants=tuple(spelled),
        sets_cap="max_tokens" in settings,
    )


def _split_variants(text: str) -> tuple[str, list[str]]:
    """A path may hold colons of its own, so the longest prefix that is a file is the task."""
    parts = text.split(":")
    files = (end for end in range(len(parts), 1, -1) if Path(":".join(parts[:end])).is_file())
    end = next(files, 1)
    return ":".join(parts[:end]), parts[end:]


def _split_hub(parts: list[str]) -> tuple[Task, list[str]]:
    """What follows ``hf:`` is a data set's id, then its settings and variants in any order."""
    settings: dict[str, str] = {}
    variants = []
    for part in parts[1:]:
        name, _, value = part.partition("=")
        if name in ("config", "split") and value:
            if settings.setdefault(name, value) != value:
                raise ThinkworthError(f":{part} contradicts :{name}={settings[name]}")
            continue
        try:
            _variant(part)
        except ThinkworthError as error:
            raise ThinkworthError(f"{error}; or write :config={part} or :split={part}") from None
        variants.append(part)
    return hub_task(parts[0], settings), variants


def _locate(name: str, data_dir: Path | None) -> tuple[str, Path | None]:
    """Return the task's name and, unless it is one of the catalogue's, its file."""
    if name in CATALOGUE:
        return name, None
    path: Path | None = Path(name).expanduser()
    if not Path(name).expanduser().is_file():
        if canonical(name) in CATALOGUE:
            return canonical(name), None
        path = find_file(data_dir, name) if data_dir else None
    if path:
        # A file is never reported under a benchmark's name, so such a file keeps its suffix.
        return path.name if canonical(stem(path)) in CATALOGUE else stem(path), path
    if "/" in name or Path(name).suffix:
        raise ThinkworthError(f"no file of problems at {name}")
    near = _nearest(name, [*CATALOGUE, *SUITES])
    raise ThinkworthError(f"unknown task {name!r}; the nearest is {near} (see `thinkworth tasks`)")


def _variant(variant: str) -> Settings:
    if variant in _POLICY_VARIANTS:
        return policy_settings(_POLICY_VARIANTS[variant])
    if match := re.fullmatch(r"pass_at_([1-9]\d{0,5})", variant):
        return {"samples": int(match[1])}
    if match := re.fullmatch(r"([1-9]\d{0,4})k", variant):
        return {"max_tokens": int(match[1]) * 1024}
    flag, _, value = variant.partition("=")
    if flag in FLAGS and value.lower() in ("", "true", "false"):
        return {flag: value.lower() != "false"}
    number = next(iter(re.findall(r"[1-9]\d*", variant)), "8")
    near = _nearest(variant, [*_POLICY_VARIANTS, f"pass_at_{number}", f"{number}k", *FLAGS])
    raise ThinkworthError(f"unknown variant {variant!r}; the nearest is {near}")


def _merge(sources: Mapping[str, Settings]) -> Settings:
    """Combine what variants and flags set, and refuse two that contradict each other."""
    merged: dict[str, tuple[int, str]] = {}
    for source, settings in sources.items():
        for name, value in settings.items():
            implied: tuple[str, ...] = (name,)
            if name in FLAGS:  # a flag that is on implies the earlier ones, and off the later ones
                at = FLAGS.index(name)
                implied = FLAGS[: at + 1] if value else FLAGS[at:]
            for each in implied:
                known, by = merged.setdefault(each, (value, source))
                if known != value:
                    raise ThinkworthError(f"{source} contradicts {by}")
    return {name: value for name, (value, _) in merged.items()}


def _policy(settings: Settings) -> Policy:
    """The last flag that is on decides, or else the first that is off. The default is auto."""
    if on := sum(settings.get(flag, 0) for flag in FLAGS):
        return _POLICIES[on]
    return _POLICIES[next((at for at, flag in enumerate(FLAGS) if flag in settings), 2)]


def _nearest(name: str, names: list[str]) -> str:
    return difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)[0]
