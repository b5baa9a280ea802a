"""The details of lighteval, in ``details/<model>/<date>/details_<task>_<date>.parquet``."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from thinkworth.files import cells
from thinkworth.files.row import Row, dig
from thinkworth.importers.format import Format, RawReply
from thinkworth.thinking.markers import state_after

# It writes "ANSWER: " before MATH-500's worked solutions, and its translations do the like.
_ANSWER_LABEL = re.compile(r"\A[A-Z]{4,}: ")
_ASKS_FOR_SEVERAL = re.compile("multiple answers connected with commas|用英文逗号连接")
_FILE_NAME = re.compile(r"details_(.+)_\d{4}-\d\d-\d\dT.*")


class Lighteval(Format):
    @staticmethod
    def matches(row: Row) -> bool:
        return "doc" in row.fields and isinstance(row.get("model_response"), dict)

    def replies(self, row: Row) -> Iterator[RawReply]:
        doc, response = row.get("doc"), row.get("model_response")
        return _replies(row, self.path, doc, response, row.get("metric"))


class FlatLighteval(Format):
    """The older layout. Its ``truncated`` counts tokens cut from the prompt, and is not read."""

    @staticmethod
    def matches(row: Row) -> bool:
        return "cont_tokens" in row.fields and row.fields.keys() >= {"full_prompt", "predictions"}

    def replies(self, row: Row) -> Iterator[RawReply]:
        def by_sample(name: str) -> list[Any]:
            items = cells.as_list(row.get(name)) or []  # some releases save lists as text
            return items[0] if isinstance(dig(items, 0), list) else items

        named, tokens = _FILE_NAME.fullmatch(self.path.name), by_sample("cont_tokens")
        doc = {
            "task_name": named and named[1],
            "query": row.first(("example", "full_prompt")),
            "choices": [cells.as_list(row.get("gold")) or []],
            "gold_index": 0,
        }
        response = {
            "input": row.get("full_prompt"),
            "text": by_sample("predictions"),
            "output_tokens": tokens if isinstance(dig(tokens, 0), list) else [tokens],
        }
        return _replies(row, self.path, doc, response, row.get("metrics"))


def _replies(row: Row, path: Path, doc: Any, response: Any, metrics: Any) -> Iterator[RawReply]:
    task = [part for part in str(doc.get("task_name") or "").split("|") if not part.isdigit()]
    # OlympiadBench's choice is itself a list.
    golds = [g for at in cells.items(doc["gold_index"]) for g in cells.items(doc["choices"][at])]
    terms = {"is_multiple_answer": True} if _ASKS_FOR_SEVERAL.search(doc.get("query") or "") else {}
    scores = [*metrics.values()] if isinstance(metrics, dict) else []
    # Its post-processed text loses only complete pairs of tags, so the raw text is read.
    for number, text in enumerate(response["text"]):
        yield RawReply(
            model=_model_of(path),
            task=task[-1] if task else None,
            id=doc.get("id"),
            problem=doc.get("query"),
            gold=[_ANSWER_LABEL.sub("", gold) if isinstance(gold, str) else gold for gold in golds],
            source=row._replace(fields=terms),
            # Without ids, two rows with one text would give two replies the same number.
            sample=number if cells.label(doc.get("id")) else None,
            response=text,
            reasoning=dig(response, "reasonings", number),
            tokens=len(dig(response, "output_tokens", number) or ()) or None,
            verdict=dig(scores, 0) if len(response["text"]) == 1 else None,
            prompt_trace=state_after(str(response.get("input") or "")),
        )


def _model_of(path: Path) -> str | None:
    """A model's name takes one folder or two, as in ``details/Qwen/Qwen3-8B/<date>/``."""
    folders = path.resolve().parent.parent.parts
    for length in (1, 2):
        if folders[-length - 1 : -length] == ("details",):
            return "/".join(folders[-length:])
    return None
