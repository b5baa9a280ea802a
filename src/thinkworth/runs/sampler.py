"""Make a run's replies, from the model and from what the run already holds."""

from msgspec.structs import replace

from thinkworth.backends.continuation import continue_reply, generate_reply
from thinkworth.backends.protocol import Generator, Request, ServerCapabilities
from thinkworth.records import Graded, Key, Mode, Reply
from thinkworth.runs.folder import read_reply
from thinkworth.runs.plan import Plan, PlannedSample, sample_seed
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
        self.capabilities, self.folder, self.stored = (
            capabilities,
            writer.path,
            writer.verdicts.by_key(),
        )
        self._writer, self._plan = writer, plan
        self._modes = {name: mode.with_fields(plan.extra_body) for name, mode in modes.items()}
        known = writer.manifest.generation.modes if writer.manifest.generation else {}
        self._sharing = {name: _sharing_a_trace(known[name], known) for name in modes}

    def chains(self, modes: list[str]) -> list[tuple[str, ...]]:
        """The modes, grouped by the trace that they share, with the longest thinker first."""
        groups = (tuple(m for m in self._sharing[name] if m in modes) for name in modes)
        return list(dict.fromkeys(groups))

    def request(self, key: Key, problem: str, max_tokens: int) -> Request:
        mode, seed = self._modes[key.mode], None
        if self._plan.seeded:
            # A budget draws the trace that the mode without one would, run before it or after.
            first = self._sharing[key.mode][0]
            owner = (
                key
                if not mode.budget
                else key._replace(mode=first if self._is_free(first) else Mode.LONG)
            )
            seed = sample_seed(self._plan.seed, owner)
        return Request(key, mode.messages(problem), mode, max_tokens, seed)

    def held(self, key: Key) -> Graded | None:
        """A stored reply, unless a lower cap cut it."""
        graded = self.stored.get(key)
        return (
            None if graded and self._writer.manifest.tasks[key.task].is_outgrown(graded) else graded
        )

    def read(self, graded: Graded) -> Reply:
        return read_reply(self.folder, graded)

    async def make(self, backend: Generator, wanted: PlannedSample) -> Reply:
        request = self.request(wanted.key, wanted.problem.text, wanted.spec.max_tokens)
        source = self._source(wanted.key) if request.mode.budget else None
        cut = self.stored.get(wanted.key)
        # A budget's reply that is the whole of its source goes on as the source did.
        if cut and (cut.forced or not source):
            return await continue_reply(backend, self.capabilities, request, self.read(cut))
        return await generate_reply(backend, self.capabilities, request, source)

    def store(self, reply: Reply, wanted: PlannedSample) -> Graded:
        task = self._writer.manifest.tasks[reply.task]
        if task.first_max_tokens:
            reply = replace(reply, max_tokens=task.max_tokens)
        self.stored[wanted.key] = graded = self._writer.append_graded(reply, wanted.problem.gold)
        return graded

    def _source(self, key: Key) -> Reply | None:
        """A stored reply of the same trace, which was free to think for longer."""
        sharing = self._sharing[key.mode]
        longer = (self.held(key._replace(mode=mode)) for mode in sharing[: sharing.index(key.mode)])
        return next((self.read(graded) for graded in longer if graded), None)

    def _is_free(self, mode: str) -> bool:
        generation = self._writer.manifest.generation
        return bool(generation and not generation.modes[mode].budget)


def _sharing_a_trace(mode: ModeSettings, known: dict[str, ModeSettings]) -> list[str]:
    """The modes that differ from this one in nothing but their budget, longest first."""
    free = replace(mode, budget=None)
    names = [name for name, other in known.items() if replace(other, budget=None) == free]
    return sorted(names, key=lambda name: -(known[name].budget or float("inf")))
