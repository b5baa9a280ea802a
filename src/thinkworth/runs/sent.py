"""What each mode really sends: for the manifest, and so that two modes are never one."""

import logging
from collections.abc import Callable
from itertools import combinations
from typing import Any

from thinkworth.backends.protocol import Generator, Request, Sent, ServerCapabilities
from thinkworth.records import ThinkworthError
from thinkworth.runs.writer import Writer
from thinkworth.thinking.modes import BUILT_IN, ModeSettings, Sampling

log = logging.getLogger(__name__)

_SAMPLING = (*Sampling.__struct_fields__, "generation_config", "seeded")


class SentLog:
    def __init__(
        self,
        writer: Writer,
        capabilities: ServerCapabilities,
        modes: dict[str, ModeSettings],
        request: Callable[[str], Request],
    ) -> None:
        """``request`` makes a mode's request, with ``{problem}`` for the problem."""
        self._writer, self._capabilities, self._modes, self._request = (
            writer,
            capabilities,
            modes,
            request,
        )
        self._sent: dict[str, Sent] = {}
        self._noted: dict[str, int] = {}

    async def check(self, backend: Generator) -> None:
        """Before the run."""
        for mode in self._modes:
            self._sent[mode] = await self._describe(backend, mode)
        self._refuse_twins()

    async def note(self, backend: Generator, mode: str, refused: set[str]) -> None:
        """Before a reply is stored. By then the server may have refused some of the request."""
        generation = self._writer.manifest.generation
        if self._noted.get(mode) == len(refused) or not generation:
            return
        count, self._sent[mode] = len(refused), await self._describe(backend, mode)
        self._refuse_twins()
        self._noted[mode] = count
        known, request = generation.sent.setdefault(mode, []), self._sent[mode].request
        if request in known and refused <= set(generation.refused_fields):
            return
        if request not in known:
            if known:
                log.warning("%s mode is now sent in another way; manifest.json has both", mode)
            known.append(request)
        generation.refused_fields = sorted({*refused, *generation.refused_fields})
        self._writer.save_manifest()

    async def _describe(self, backend: Generator, mode: str) -> Sent:
        sent, budget = await backend.describe(self._request(mode)), self._modes[mode].budget
        if not (budget and self._capabilities.continues):
            return sent
        transcript = self._capabilities.transcript()
        transcript.close(self._capabilities.family.cutoff)
        return Sent(sent.request | {"budget": budget, "closed_with": transcript.text}, None)

    def _refuse_twins(self) -> None:
        for (a, first), (b, second) in combinations(self._sent.items(), 2):
            x, y = self._modes[a], self._modes[b]
            switched = (x.switch, x.thinks) != (y.switch, y.thinks)
            if first.request == second.request or (switched and _ask(first) == _ask(second)):
                offered = ", ".join(mode for mode in BUILT_IN if mode in self._capabilities.modes)
                raise ThinkworthError(
                    f"the modes {a} and {b} send the same request to this model and server: run "
                    f"one of them, or check --family and --extra-body (on offer: {offered})"
                )
            if switched and first.rendered and first.rendered == second.rendered:
                log.warning("the modes %s and %s give this model the same prompt", a, b)


def _ask(sent: Sent) -> dict[str, Any]:
    return {name: value for name, value in sent.request.items() if name not in _SAMPLING}
