"""Inspect's logs: a sample a row, under a header that says which samples were planned."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError
from thinkworth.importers.completions import message
from thinkworth.importers.endings import finish_reason
from thinkworth.importers.imported import PROBLEM_COLUMNS, Imported, dig, inner_row, passed
from thinkworth.tasks import problems

MAX_PLANNED = 1_000_000


def is_sample(row: Row) -> bool:
    fields = row.fields
    return "epoch" in fields and "target" in fields and bool("messages" in fields or _eval(row))


def sample(row: Row, path: Path) -> Iterator[Imported]:
    fields, output = row.fields, row.fields.get("output")

    def attached(text: str | None) -> str | None:
        name = (text or "").removeprefix("attachment://")
        return dig(fields, "attachments", name) or text if name != text else text

    text, reasoning = message(dig(output, "choices", 0, "message") or dig(output, "completion"))
    error = dig(fields, "error", "message") or dig(output, "error")
    if limit := None if error else dig(fields, "limit", "type"):
        error = f"Inspect stopped the sample at its {limit} limit"
    metadata = inner_row(row, "metadata")
    subject, level = problems.topics(metadata)
    yield Imported(
        model=dig(_eval(row), "model") or dig(output, "model"),
        task=_task(row),
        id=cells.label(fields.get("id")),
        problem=attached(problems.problem_text(fields.get("input"))) or "",
        gold=problems.gold_of(row, fields["target"]),
        subject=subject,
        level=level,
        columns=PROBLEM_COLUMNS.others(metadata),
        sample=max(0, fields["epoch"] - 1),
        text=attached(text),
        reasoning=attached(reasoning),
        finish_reason=finish_reason(dig(output, "choices", 0, "stop_reason")),
        tokens=dig(output, "usage", "output_tokens"),
        reasoning_tokens=dig(output, "usage", "reasoning_tokens") or None,
        prompt_tokens=_prompt_tokens(dig(output, "usage") or {}),
        cached_tokens=dig(output, "usage", "input_tokens_cache_read"),
        verdict=passed(dig(list((fields.get("scores") or {}).values()), 0, "value")),
        failure=str(error) if error and not (text or reasoning) else None,
    )


def unlogged(row: Row, logged: set[tuple[str | None, int | None]]) -> list[Imported]:
    """The samples that the header above a row plans, and that a cancelled log never reached."""
    header, status = _eval(row), row.outer and row.outer.fields.get("status")
    epochs, ids = dig(header, "config", "epochs") or 1, dig(header, "dataset", "sample_ids")
    if ids is None and status != "success" and not dig(header, "config", "sample_id"):
        ids = _stand_in_ids(header, {name for name, _ in logged})
    if len(ids or ()) * epochs > MAX_PLANNED:
        raise RowError(f"the log plans more than the limit of {MAX_PLANNED:,} samples")
    reason = f"Inspect's log ({status or 'unfinished'}) lacks samples that it planned"
    model, task = dig(header, "model"), _task(row)
    return [
        Imported(model=model, task=task, id=name, sample=number, failure=reason)
        for name in map(cells.label, ids or ())
        for number in range(epochs)
        if (name, number) not in logged
    ]


def _stand_in_ids(header: Any, seen: set[str | None]) -> list[str | None]:
    """Older logs give only the number of problems."""
    count, limit = dig(header, "dataset", "samples") or 0, dig(header, "config", "limit")
    if limit:
        count = len(range(count)[slice(*limit) if isinstance(limit, list) else slice(limit)])
    unseen = range(min(count, MAX_PLANNED + 1 + len(seen)) - len(seen))
    return [*sorted(seen, key=str), *(f"unlogged-{number}" for number in unseen)]


def _eval(row: Row) -> Any:
    return (row.outer and row.outer.fields.get("eval")) or row.fields.get("eval")


def _task(row: Row) -> str | None:
    return str(dig(_eval(row), "task") or "").rpartition("/")[2] or None


def _prompt_tokens(usage: dict[str, Any]) -> int | None:
    """Its input tokens leave out the cached ones under some providers, and its total never does."""
    total, output = usage.get("total_tokens"), usage.get("output_tokens")
    return total - output if total and output is not None and total > output else None
