"""Inspect's logs: a row for each sample, under a header that says which samples were planned."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError, Warn, dig
from thinkworth.importers.completions import message
from thinkworth.importers.format import Format, RawReply
from thinkworth.tasks.conversations import problem_text

MAX_PLANNED = 1_000_000


class Inspect(Format):
    shows_options = True

    def __init__(self, path: Path, chosen: Mapping[str, str], warn: Warn) -> None:
        super().__init__(path, chosen, warn)
        self._log: Row | None = None
        self._logged: set[tuple[str | None, int]] = set()

    @staticmethod
    def matches(row: Row) -> bool:
        is_sample = "epoch" in row.fields and "target" in row.fields
        return is_sample and bool("messages" in row.fields or _header(row))

    def replies(self, row: Row) -> Iterator[RawReply]:
        def attached(text: str | None) -> str | None:
            """Inspect moves a long text to the attachments, and leaves a link in its place."""
            if text and text.startswith("attachment://"):
                return dig(row.get("attachments"), text.removeprefix("attachment://")) or text
            return text

        self._log, sample = row.outer, max(0, row.fields["epoch"] - 1)
        self._logged.add((cells.label(row.get("id")), sample))
        text, reasoning = message(row.first(("output.choices.0.message", "output.completion")))
        limit, usage = row.get("limit.type"), row.get("output.usage")
        stopped = limit and f"Inspect stopped the sample at its {limit} limit"
        score = dig([*(row.get("scores") or {}).values()], 0, "value")
        metadata = row.inner("metadata")
        yield RawReply(
            model=dig(_header(row), "model") or row.get("output.model"),
            task=_task(_header(row)),
            id=row.get("id"),
            problem=attached(problem_text(row.get("input"))),
            gold=row.get("target"),
            source=metadata._replace(fields=metadata.fields | {"choices": row.get("choices")}),
            sample=sample,
            response=attached(text),
            reasoning=attached(reasoning),
            finish_reason=row.get("output.choices.0.stop_reason"),
            tokens=dig(usage, "output_tokens"),
            reasoning_tokens=dig(usage, "reasoning_tokens"),
            prompt_tokens=_prompt_tokens(usage or {}),
            cached_tokens=dig(usage, "input_tokens_cache_read"),
            verdict=None if score == "P" else score,  # partial credit is no verdict
            error=row.first(("error.message", "output.error")) or stopped,
        )

    def finish(self) -> Iterator[RawReply]:
        """Yield the samples that the header planned, and that a cancelled log never reached."""
        if self._log is None:
            return
        header, status = self._log.get("eval"), self._log.get("status")
        epochs, ids = dig(header, "config", "epochs") or 1, dig(header, "dataset", "sample_ids")
        if ids is None and status != "success" and not dig(header, "config", "sample_id"):
            ids = _made_up_ids(header, {name for name, _ in self._logged})
        if len(ids or ()) * epochs > MAX_PLANNED:
            raise RowError(f"the log plans more than the limit of {MAX_PLANNED:,} samples")
        error = f"Inspect's log ({status or 'unfinished'}) lacks samples that it planned"
        model, task = dig(header, "model"), _task(header)
        for name in map(cells.label, ids or ()):
            for sample in range(epochs):
                if (name, sample) not in self._logged:
                    yield RawReply(model=model, task=task, id=name, sample=sample, error=error)


def _made_up_ids(header: Any, seen: set[str | None]) -> list[str | None]:
    """Older logs give only the number of problems, so those that were not reached get new ids."""
    count, limit = dig(header, "dataset", "samples") or 0, dig(header, "config", "limit")
    if limit:
        count = len(range(count)[slice(*limit) if isinstance(limit, list) else slice(limit)])
    unseen = range(min(count, MAX_PLANNED + 1 + len(seen)) - len(seen))
    return [*sorted(seen, key=str), *(f"unlogged-{number}" for number in unseen)]


def _header(row: Row) -> Any:
    return (row.outer and row.outer.get("eval")) or row.get("eval")


def _task(header: Any) -> str:
    return str(dig(header, "task") or "").rpartition("/")[2]


def _prompt_tokens(usage: dict[str, Any]) -> int | None:
    """Its input tokens leave out the cached ones under some providers, and its total never does."""
    total, output = usage.get("total_tokens"), usage.get("output_tokens")
    return total - output if total and output is not None and total > output else None
