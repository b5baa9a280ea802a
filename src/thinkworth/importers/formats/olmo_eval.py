"""The output of olmo-eval, in ``predictions/<model>/<spec>[_<hash>]-predictions.jsonl``."""

import re
from collections.abc import Iterator
from functools import cached_property

from thinkworth.files.reader import read_rows
from thinkworth.files.row import Row
from thinkworth.importers.format import Format, RawReply
from thinkworth.tasks.conversations import problem_text

_FILE_NAME = re.compile(r"(.+?)(_[0-9a-f]{6})?-predictions\..*")
_FIRST_VARIANT = re.compile(r":|_(?=pass_at_|final_answer|\d+k)")


class OlmoEval(Format):
    @staticmethod
    def matches(row: Row) -> bool:
        return "doc_id" in row.fields and isinstance(row.get("model_output"), list)

    def replies(self, row: Row) -> Iterator[RawReply]:
        named, folder = _FILE_NAME.fullmatch(self.path.name), self.path.absolute().parent
        outputs = row.fields["model_output"]
        for number, output in enumerate(outputs):
            score = output.get("sample_metrics")
            if not score and len(outputs) == 1:
                score = row.get("instance_metrics")
            while isinstance(score, dict):
                score = next(iter(score.values()), None)
            yield RawReply(
                model=folder.name if folder.parent.name == "predictions" else None,
                task=named and _FIRST_VARIANT.split(named[1])[0],
                id=row.get("doc_id"),
                problem=problem_text(row.get("doc.query") or self._queries.get(row.get("doc_id"))),
                gold=row.get("label"),
                sample=number,
                response=output["text"],
                tokens=output.get("num_tokens") or None,
                verdict=score,
            )

    @cached_property
    def _queries(self) -> dict[object, object]:
        """The questions are in a requests file, which is beside this one or in a parallel tree."""
        folder = self.path.absolute().parent
        name = self.path.name.replace("-predictions", "-requests")
        for path in (folder / name, folder.parent.parent / "requests" / folder.name / name):
            if name != self.path.name and path.is_file():
                rows = (row for row in read_rows(path, ("doc_id",)) if isinstance(row, Row))
                return {row.get("doc_id"): row.get("doc.query") for row in rows}
        return {}
