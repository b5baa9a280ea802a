"""``probes.jsonl``: the probes and write-ups of long traces. Like the replies, it only grows.

{"key": ["m", "gsm8k", "17", "long", 0], "probes": [{"kind": "doubt", "at": 212, ...}]}
"""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from thinkworth.records import Graded, Key, Probe, ProbeKind, WriteUp

PROBES = "probes.jsonl"


class ProbeLine(Struct, omit_defaults=True):
    key: Key
    probes: list[Probe] = []
    covers: int | None = None
    """On a trace's last line, its reply's tokens. A reply that is continued needs more probes."""
    every: int | None = None
    """On that line too, the tokens between budget probes, unless the probes were imported."""
    write_ups: list[WriteUp] = []


class TraceProbes(Struct):
    """All that is stored of one trace."""

    probes: list[Probe] = []
    covers: int | None = None
    every: int | None = None
    write_ups: list[WriteUp] = []

    def in_order(self) -> list[Probe]:
        return sorted(self.probes, key=lambda probe: probe.at)

    def is_complete(self, sample: Graded) -> bool:
        """Whether every point of the trace has been probed, though some probes may have failed."""
        return self.covers == (sample.tokens or 0)


class _Place(Struct):
    kind: ProbeKind
    at: int


class _KeyOnly(Struct):
    key: Key


class _PlacesOnly(Struct):
    probes: list[_Place] = []


def read_probes(
    folder: Path, wanted: Callable[[Key], bool] = lambda _: True
) -> dict[Key, TraceProbes]:
    """A line that a kill tore is passed over, and leaves its trace incomplete."""
    traces: dict[Key, TraceProbes] = {}
    if not (folder / PROBES).is_file():
        return traces
    decode_key = msgspec.json.Decoder(_KeyOnly).decode
    with (folder / PROBES).open("rb", buffering=1 << 20) as file:
        for data in file:
            try:
                if not wanted(key := decode_key(data).key):
                    continue
                line = _read_line(key, data)
            except (msgspec.DecodeError, UnicodeError):
                continue
            trace = traces.setdefault(key, TraceProbes())
            # No strategy reads the single tokens, and they would take most of the memory.
            trace.probes += [replace(probe, pieces=None, logprobs=None) for probe in line.probes]
            trace.write_ups += line.write_ups
            if line.covers is not None:
                trace.covers, trace.every = line.covers, line.every
    for trace in traces.values():
        if trace.every:
            trace.probes = _newest_attempts(trace.probes)
    return traces


_decode_line = msgspec.json.Decoder(ProbeLine).decode


def _read_line(key: Key, data: bytes) -> ProbeLine:
    """A probe whose figures are not numbers has failed, and must not just go missing."""
    try:
        return _decode_line(data)
    except msgspec.ValidationError:
        places = msgspec.json.decode(data, type=_PlacesOnly).probes
        return ProbeLine(key, [Probe(place.kind, place.at, failed=True) for place in places])


def _newest_attempts(probes: list[Probe]) -> list[Probe]:
    """Keep the last attempt at each point. One that gave no tokens or no confidence has failed."""
    newest = {(probe.kind, probe.at): probe for probe in probes}
    for place, probe in newest.items():
        if probe.tokens == 0 or (probe.kind is ProbeKind.TRANSITION and probe.confidence is None):
            newest[place] = replace(probe, failed=True)
    return list(newest.values())
