"""The probes that come with a reply, in a column of lists."""

import math
from typing import Any

import msgspec
from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.files import cells
from thinkworth.files.row import listing
from thinkworth.records import Probe, ProbeKind
from thinkworth.thinking.confidence import confidence
from thinkworth.thinking.detection import detect

_ROUNDING = 1e-6


class ProbesError(ThinkworthError):
    """A file's probes do not mean what their fields say, so the whole import stops."""


def read_probes(cell: Any, model: str, tokens: int | None) -> list[Probe] | None:
    """Read the probes of a reply that has this many tokens, in the order of their places."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    items: Any = cells.as_list(cell) if isinstance(cell, str) else cell
    try:
        try:
            probes = msgspec.convert(items, list[Probe], strict=False)
        except msgspec.ValidationError:
            probes = msgspec.convert([*map(_respelled, items)], list[Probe], strict=False)
    except (ValueError, TypeError, AttributeError) as error:
        raise ProbesError(
            f"the probes must be a list of objects with kind and at: {error}"
        ) from None
    for at, probe in enumerate(probes):
        if probe.answer is None and not (probe.failed or "answer" in items[at]):
            raise ProbesError(
                f"a probe has no field named answer, only {listing(items[at])}; write null where "
                "a probe gave none"
            )
        if probe.at < 0 or (probe.tokens is not None and probe.tokens < 0):
            raise ProbesError("a probe's at and tokens cannot be negative")
        if tokens is not None and probe.at > tokens:
            raise ProbesError(
                f"a probe is at {probe.at}, past the end of its reply of {tokens} tokens; at "
                "counts tokens, not characters, and tokens includes the trace"
            )
        if probe.confidence is not None or probe.logprobs:
            probes[at] = _with_confidence(probe, model)
    return sorted(probes, key=lambda probe: probe.at)


def _respelled(item: dict[str, Any]) -> dict[str, Any]:
    """An answer may have been saved as a number, and JSON writes a NaN as null."""
    fields = dict(item)
    if "answer" in fields:
        fields["answer"] = cells.text(fields["answer"])
    if fields.get("logprobs"):
        fields["logprobs"] = [math.nan if value is None else value for value in fields["logprobs"]]
    return fields


def _with_confidence(probe: Probe, model: str) -> Probe:
    """A confidence stands as given, or else is computed. Unsound numbers make a probe fail."""
    given, logprobs = probe.confidence, probe.logprobs or ()
    if given is not None and (given < 0 or given > 1 + _ROUNDING):
        raise ProbesError(f"a probe's confidence must be from 0 to 1, not {given}")
    if logprobs and not (math.isfinite(sum(logprobs)) and max(logprobs) <= _ROUNDING):
        return replace(probe, failed=True, answer=None, confidence=None, logprobs=None)
    if given is not None and not math.isnan(given):
        return probe
    if not logprobs:
        # A table of probes has NaN for the budget probes, which need no confidence.
        if probe.kind is ProbeKind.BUDGET:
            return replace(probe, confidence=None)
        return replace(probe, failed=True, answer=None, confidence=None)
    family = detect(model, None)
    closed = probe.closed_think or family.markers.closer in "".join(probe.pieces or ())
    computed = confidence(logprobs, closed, closes_when_sure=family.closes_when_sure)
    return replace(probe, confidence=computed)
