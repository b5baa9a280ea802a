"""Record in the manifest what each mode really sends, and refuse two modes that send the same."""

import logging
from itertools import combinations
from typing import Any

from thinkworth.backends.protocol import Generator, RequestDescription
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Key, Problem
from thinkworth.runs.sampler import Sampler
from thinkworth.runs.writer import Writer
from thinkworth.thinking.modes import BUILT_IN, ModeSettings, Sampling

log = logging.getLogger(__name__)

_SAMPLING = (*Sampling.__struct_fields__, "generation_config", "seeded")
_ANY_PROBLEM = Problem("", "{problem}", None)


class SentLog:
    def __init__(self, writer: Writer, sampler: Sampler, modes: dict[str, ModeSettings]) -> None:
        self._writer, self._sampler, self._modes = writer, sampler, modes
        self._sent: dict[str, RequestDescription] = {}
        self._refusals_noted: dict[str, int] = {}

    async def check(self, backend: Generator) -> None:
        """Call this before the run."""
        for mode in self._modes:
            self._sent[mode] = await self._describe(backend, mode)
        self._refuse_identical_modes()

    async def note(self, backend: Generator, mode: str, refused: set[str]) -> None:
        """Call this before a reply is stored. By then the server may have refused some fields."""
        generation = self._writer.manifest.generation
        if self._refusals_noted.get(mode) == len(refused) or not generation:
            return
        refusals = len(refused)
        self._sent[mode] = await self._describe(backend, mode)
        self._refuse_identical_modes()
        self._refusals_noted[mode] = refusals
        known, request = generation.sent.setdefault(mode, []), self._sent[mode].request
        if request in known and refused <= set(generation.refused_fields):
            return
        if request not in known:
            if known:
                log.warning("%s mode is now sent in another way; manifest.json has both", mode)
            known.append(request)
        generation.refused_fields = sorted({*refused, *generation.refused_fields})
        self._writer.save_manifest()

    async def _describe(self, backend: Generator, mode: str) -> RequestDescription:
        request = self._sampler.request(Key("", "", "", mode, 0), _ANY_PROBLEM, 1)
        sent, budget = await backend.describe(request), self._modes[mode].budget
        capabilities = self._sampler.capabilities
        if not (budget and capabilities.continues):
            return sent
        closed_with = capabilities.family.cutoff + capabilities.family.markers.closing
        return RequestDescription(
            sent.request | {"budget": budget, "closed_with": closed_with}, None
        )

    def _refuse_identical_modes(self) -> None:
        for (a, sent_a), (b, sent_b) in combinations(self._sent.items(), 2):
            mode_a, mode_b = self._modes[a], self._modes[b]
            switches_differ = (mode_a.switch, mode_a.thinks) != (mode_b.switch, mode_b.thinks)
            switch_was_lost = switches_differ and _less_sampling(sent_a) == _less_sampling(sent_b)
            if sent_a.request == sent_b.request or switch_was_lost:
                offered = (mode for mode in BUILT_IN if mode in self._sampler.capabilities.modes)
                raise ThinkworthError(
                    f"the modes {a} and {b} send the same request to this model and server: run "
                    f"one of them, or check {option('family')} and {option('extra_body')} (on "
                    f"offer: {', '.join(offered)})"
                )
            if switches_differ and sent_a.rendered and sent_a.rendered == sent_b.rendered:
                log.warning("the modes %s and %s give this model the same prompt", a, b)


def _less_sampling(sent: RequestDescription) -> dict[str, Any]:
    return {name: value for name, value in sent.request.items() if name not in _SAMPLING}
