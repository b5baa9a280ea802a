"""The rollouts of NeMo Gym, which have the shape of OpenAI's Responses API."""

from collections.abc import Iterator

from thinkworth.files.row import Row
from thinkworth.importers.format import Format, RawReply
from thinkworth.tasks.conversations import problem_text


class NemoGym(Format):
    @staticmethod
    def matches(row: Row) -> bool:
        return "responses_create_params" in row.fields

    def replies(self, row: Row) -> Iterator[RawReply]:
        yield RawReply(
            problem=problem_text(row.get("responses_create_params.input")),
            gold=row.get("expected_answer"),
            response=row.fields["response"],
            verdict=row.get("reward"),
        )
