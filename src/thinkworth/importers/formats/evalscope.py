"""The reviews and predictions of EvalScope, in ``reviews/<model>/<benchmark>_<subset>.jsonl``."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from thinkworth.files.reader import stem
from thinkworth.files.row import Row, dig
from thinkworth.importers.format import Format, RawReply
from thinkworth.importers.table import Table
from thinkworth.tasks.columns import GOLD, TEXT
from thinkworth.tasks.conversations import problem_text


class EvalScope(Table):
    """From release 1 on. Its predictions, unlike its reviews, are read as a plain table."""

    usual_names: ClassVar = {
        "id": ("sample_score.group_id", "index"),
        "response": ("sample_score.score.prediction",),
        "verdict": ("sample_score.score.value.acc",),
    }

    @staticmethod
    def matches(row: Row) -> bool:
        return isinstance(row.fields.get("sample_score"), dict)

    def replies(self, row: Row) -> Iterator[RawReply]:
        for reply in super().replies(row):
            yield replace(reply, model=reply.model or _model_of(self.path))


class EarlyEvalScope(Format):
    """Before release 1, a row is a chat completion that also holds the benchmark's row."""

    @staticmethod
    def matches(row: Row) -> bool:
        return isinstance(row.fields.get("raw_input"), dict) and type(row.get("choices")) is list

    def replies(self, row: Row) -> Iterator[RawReply]:
        source, subset = row.inner("raw_input"), row.get("subset_name")
        own, reviewed = source.first(GOLD), row.get("choices.0.review.gold")
        # A review's gold has been stripped, which damages LaTeX. But where it is a letter, it is
        # the only record of which option the model saw under it.
        is_letter = isinstance(reviewed, str) and len(reviewed) == 1 and reviewed.isupper()
        benchmark = stem(self.path).removesuffix(f"_{subset}")
        yield RawReply(
            model=row.get("model") or _model_of(self.path),
            task=None if benchmark == stem(self.path) else benchmark,
            id=row.get("index"),
            problem=problem_text(source.first(TEXT)),
            gold=reviewed if is_letter or own is None else own,
            source=source,
            response=row.fields,
            verdict=[dig(choice, "review", "result") for choice in row.fields["choices"]],
        )


def _model_of(path: Path) -> str | None:
    folder = path.absolute().parent
    return folder.name if folder.parent.name in ("reviews", "predictions") else None
