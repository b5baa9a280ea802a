"""Make a run's replies, from the model and from what the run already holds."""

import hashlib
import math

import msgspec
from msgspec.structs import replace

from thinkworth.backends.protocol import Generator, Request, ServerCapabilities
from thinkworth.backends.replies import continue_reply, generate_reply
from thinkworth.records import Graded, Key, Mode, Problem, Reply
from thinkworth.runs.folder import read_reply
from thinkworth.runs.plan import Plan, PlannedSample
from thinkworth.runs.writer import Writer
from thinkworth.thinking.modes import ModeSettings


class Sampler:
    def __init__(
        self,
        writer: Writer,
        plan: Plan,
        capabilities: ServerCapabilities,
        modes: dict[str, ModeSettings],
    ) -> None:
        self.capabilities = capabilities
        self.stored = writer.verdicts.by_key()
        self._writer, self._options = writer, plan.request
        self._modes = {
            name: mode.with_fields(plan.request.extra_body) for name, mode in modes.items()
        }
        self._default_prompts = {mode.prompt for mode in capabilities.modes.values()}
        self._default_prompts.add(plan.scorer.prompt)
        self._known = writer.manifest.generation.modes if writer.manifest.generation else {}
        self._sharing = {name: _sharing_a_trace(name, self._known) for name in modes}

    def chains(self, modes: list[str]) -> list[tuple[str, ...]]:
        """Group modes by the trace that they share, with the longest thinker first."""
        groups = (tuple(mode for mode in self._sharing[name] if mode in modes) for name in modes)
        return list(dict.fromkeys(groups))

    def request(self, key: Key, problem: Problem, max_tokens: int) -> Request:
        mode = self._modes[key.mode]
        if not problem.messages:
            messages = mode.messages(problem.text)
        elif mode.prompt in self._default_prompts:  # A conversation brings its own instructions.
            messages = replace(mode, prompt="{problem}").conversation(problem.messages)
        else:
            messages = mode.conversation(problem.messages)
        seed = (
            None if self._options.no_seed else sample_seed(self._options.seed, self._seed_key(key))
        )
        return Request(key=key, messages=messages, mode=mode, max_tokens=max_tokens, seed=seed)

    def held(self, key: Key) -> Graded | None:
        """Return a stored reply, unless a lower cap cut it."""
        graded = self.stored.get(key)
        if graded and self._writer.manifest.tasks[key.task].is_outgrown(graded):
            return None
        return graded

    def read(self, graded: Graded) -> Reply:
        return read_reply(self._writer.path, graded)

    async def make(self, backend: Generator, sample: PlannedSample) -> Reply:
        request = self.request(sample.key, sample.problem, sample.spec.max_tokens)
        longer = self._longer_reply(sample.key) if request.mode.budget else None
        cut = self.stored.get(sample.key)
        # A cut reply whose budget was never reached is a copy of the longer reply, which has been
        # continued already. So it is copied again.
        if cut and (cut.forced or not longer):
            return await continue_reply(backend, self.capabilities, request, self.read(cut))
        return await generate_reply(backend, self.capabilities, request, longer=longer)

    def store(self, reply: Reply) -> Graded:
        task = self._writer.manifest.tasks[reply.task]
        if task.first_max_tokens:
            reply = replace(reply, max_tokens=task.max_tokens)
        self.stored[reply.key] = graded = self._writer.append_graded(reply)
        return graded

    def _seed_key(self, key: Key) -> Key:
        """A budget takes the seed of its mode without one, so that both draw the same trace."""
        if not self._modes[key.mode].budget:
            return key
        longest = self._sharing[key.mode][0]
        return key._replace(mode=Mode.LONG if self._known[longest].budget else longest)

    def _longer_reply(self, key: Key) -> Reply | None:
        """Return a stored reply of the same trace that was free to think for longer."""
        sharing = self._sharing[key.mode]
        longer = (self.held(key._replace(mode=mode)) for mode in sharing[: sharing.index(key.mode)])
        return next((self.read(graded) for graded in longer if graded), None)


def sample_seed(seed: int, key: Key) -> int:
    """A sample has the same seed wherever and whenever it runs. Some servers take only 31 bits."""
    return int.from_bytes(hashlib.sha256(msgspec.json.encode([seed, *key])).digest()[:4]) >> 1


def _sharing_a_trace(name: str, known: dict[str, ModeSettings]) -> list[str]:
    """Return the modes that differ from one in nothing but their budget, longest first."""
    unlimited = replace(known[name], budget=None)
    names = [other for other, mode in known.items() if replace(mode, budget=None) == unlimited]
    return sorted(names, key=lambda other: -(known[other].budget or math.inf))
