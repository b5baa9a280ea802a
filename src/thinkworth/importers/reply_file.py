"""One file of replies, and what a first pass learns of it: its columns, and what it repeats."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from thinkworth.files.row import Broken, Row
from thinkworth.importers import repeats
from thinkworth.importers.doubts import SWITCHES, FileDoubts
from thinkworth.importers.imported import Imported, mode
from thinkworth.importers.layouts import PlacedReply, RowWatcher, read_replies
from thinkworth.importers.rival_texts import RivalTexts
from thinkworth.importers.survey import Survey
from thinkworth.importers.table import ReplyColumns
from thinkworth.records import Mode, ThinkworthError
from thinkworth.tasks.rival_golds import RivalGolds

log = logging.getLogger(__name__)

MAX_BROKEN_AT_FIRST = 10_000
_OUTLINE = ("model", "task", "mode", "id", "problem", "gold", "subject", "level", "failure")
_SAID = ("id", "problem", "gold", "response", "reasoning", "extracted_answer", "tokens")


class Reading(NamedTuple):
    """What the user says of the files, in place of what they say themselves."""

    columns: dict[str, str]
    model: str | None = None
    mode: str | None = None
    tokenizer: str | None = None


class ReplyFile:
    def __init__(self, path: Path, reading: Reading, survey: Survey) -> None:
        self.path, self._reading = path, reading
        self._columns = ReplyColumns(reading.columns, ignore_mode=bool(reading.mode))
        self._golds = RivalGolds(self._columns, str(path))
        self._texts = RivalTexts(self._columns, str(path))
        self._first_row: Row | None = None
        self._has_traces = False
        self._doubts = FileDoubts(
            model_is_given=bool(reading.model), mode_is_given=bool(reading.mode)
        )
        self._survey = survey

        self._columns.reads_probes = False  # they are most of the work, and only stored
        self.glances = self._glance(self._watch)
        if any([self._golds.settle(), self._texts.settle()]):
            survey.forget(path)
            self.glances = self._glance(None)
        self._columns.reads_probes = True
        self.repeated = repeats.repeated_rows(self.glances)
        self.left_out = self.repeated | repeats.retried(self.glances)
        self.first_ids = repeats.first_ids(self.glances)
        self._report()

    def read(self, watch: RowWatcher | None = None) -> Iterator[PlacedReply]:
        named = mode(self._reading.mode)
        for item in read_replies(self.path, self._columns, watch):
            if not isinstance(item, Broken):
                place, reply = item
                reply.model = self._reading.model or reply.model
                reply.mode = named or reply.mode or Mode.LONG.value
                if not (reply.is_gradable or reply.failure) and reply.verdict is None:
                    reply.failure = f"{place} has neither text nor verdict"
            yield item

    def _glance(self, watch: RowWatcher | None) -> list[repeats.Glance]:
        glances: list[repeats.Glance] = []
        outlines: dict[object, Imported] = {}
        first_places: dict[object, str] = {}
        for number, item in enumerate(self.read(watch)):
            if isinstance(item, Broken):
                if number >= MAX_BROKEN_AT_FIRST and not glances:
                    raise ThinkworthError(f"{item}; nor can the {number:,} rows before it be read")
                continue
            place, reply = item
            self._survey.add(self.path, reply)
            self._doubts.add_reply(reply)
            named = {name: getattr(reply, name) for name in _OUTLINE}
            shared = (*named.values(), reply.is_gradable)
            if shared not in outlines:
                outlines[shared] = Imported(**named, text="" if reply.is_gradable else None)
                first_places[shared] = place
            # Without an id or a text, a problem is known by its place.
            place = first_places[shared] if reply.id or reply.problem else place
            marks = reply.sample, reply.row_digest, repeats.digest(reply), repeats.is_long(reply)
            glances.append(repeats.Glance(number, place, outlines[shared], *marks))
        return glances

    def _watch(self, row: Row, reply: Imported) -> None:
        self._first_row = self._first_row or row
        self._has_traces |= bool(reply.reasoning)
        self._golds.add(row, reply.text or reply.extracted_answer, reply.columns)
        self._texts.add(row, reply.problem)
        self._doubts.add_row(row, reply)
        labels = self._columns.unused_labels(row) | reply.columns
        self._survey.pooled.add(reply, {n: v for n, v in labels.items() if n not in SWITCHES})

    def _report(self) -> None:
        if self._first_row:
            roles = [role for role in _SAID if role != "reasoning" or self._has_traces]
            log.info("%s: %s", self.path.name, self._columns.in_use(self._first_row, roles))
        for doubt in self._doubts.messages():
            log.warning("%s: %s", self.path, doubt)
        if self.first_ids:
            log.warning(
                "%s: %d ids stand for %d problems, whose copies count as samples",
                *(
                    self.path,
                    len(self.first_ids),
                    len({(t, n) for (t, _), n in self.first_ids.items()}),
                ),
            )
