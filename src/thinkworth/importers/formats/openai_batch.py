"""The output of OpenAI's Batch API, and of vLLM's ``run_batch``."""

from collections.abc import Iterator

from thinkworth.files.row import Row, dig
from thinkworth.importers.format import Format, RawReply
from thinkworth.tasks.columns import TEXT


class OpenAIBatch(Format):
    @staticmethod
    def matches(row: Row) -> bool:
        if "custom_id" not in row.fields or not row.fields.keys() & {"response", "error"}:
            return False
        return not isinstance(row.get("response"), str | list)

    def replies(self, row: Row) -> Iterator[RawReply]:
        body = row.get("response.body") or row.get("response")
        has_reply = dig(body, "choices") or dig(body, "output")
        error = row.get("error") or dig(body, "error") or "the batch holds no reply"
        yield RawReply(
            id=row.get("custom_id"),
            problem=row.first(TEXT),  # only where the requests have been merged in
            response=body if has_reply else None,
            error=None if has_reply else error,
        )
