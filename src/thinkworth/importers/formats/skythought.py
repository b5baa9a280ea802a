"""The results of SkyThought: an object of problems, each with its replies by temperature."""

from collections.abc import Iterator

from thinkworth.files.row import Row, dig
from thinkworth.importers.format import Format, RawReply
from thinkworth.tasks.columns import GOLD, ID, TEXT
from thinkworth.tasks.conversations import problem_text


class SkyThought(Format):
    @staticmethod
    def matches(row: Row) -> bool:
        return "token_usages" in row.fields and isinstance(row.get("responses"), dict | list)

    def replies(self, row: Row) -> Iterator[RawReply]:
        by_temperature, usages = row.get("responses"), row.get("token_usages")
        if isinstance(by_temperature, list):
            by_temperature, usages = {"": by_temperature}, {"": usages}
        for temperature, replies in by_temperature.items():
            usage = dig(usages, temperature)
            if isinstance(replies, dict):  # older files have one reply, and no list
                replies, usage = [replies], [usage]
            for number, reply in enumerate(replies):
                yield RawReply(
                    mode=f"temperature_{temperature}" if len(by_temperature) > 1 else None,
                    id=row.first(ID),
                    problem=problem_text(row.first(TEXT) or row.key),
                    gold=row.first(GOLD),
                    source=row,
                    response=reply["content"],
                    tokens=dig(usage, number, "completion_tokens"),
                    prompt_tokens=dig(usage, number, "prompt_tokens"),
                    verdict=reply.get("correctness"),
                )
