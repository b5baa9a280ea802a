"""Check a reply's cells, and convert them to the records that a run stores."""

from collections.abc import Callable
from string import ascii_uppercase
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError, dig
from thinkworth.importers import completions
from thinkworth.importers.format import Format, RawReply
from thinkworth.importers.probes import read_probes
from thinkworth.importers.roles import PROBLEM_AND_RUN_ROLES, mode_name
from thinkworth.records import Gold, Probe, Problem, Reply, option
from thinkworth.tasks import choices
from thinkworth.tasks.columns import flag
from thinkworth.tasks.conversations import read_prompt
from thinkworth.tasks.golds import gold_of
from thinkworth.tasks.problems import topics

_NO_SOURCE = Row("", {}, record={})
_Value = TypeVar("_Value")


class ImportedReply(NamedTuple):
    place: str
    problem: Problem
    """Its id is empty if the file gives none."""
    reply: Reply
    """Its model, task and mode are empty if the file gives none. The rest of its key is unset."""
    sample: int | None
    probes: list[Probe] | None
    failure: str | None
    """Why the sample is missing, if it is."""
    may_be_stripped: bool


class Converter:
    """Converts the replies that one format reads from one file."""

    def __init__(self, reader: Format) -> None:
        self.reader, self._columns = reader, reader.columns
        names = self._columns.names
        self._reply_names = {
            n for role in names.keys() - PROBLEM_AND_RUN_ROLES for n in names[role]
        }
        self._last_cells: object = None
        self._last_problem = Problem("", "")

    def convert(self, raw: RawReply, place: str) -> ImportedReply:
        is_cut_by_excel = cells.CutText in (type(raw.response), type(raw.reasoning))
        if is_cut_by_excel:  # leaving out the longest replies would flatter, so they are missing
            raw = replace(raw, response=None, reasoning=None, extracted_answer=None, tokens=None)
            raw.error, raw.verdict = cells.CutText.CAUSE, None
        reply = self._reply(raw)
        problem, sample = self._problem(raw, place), cells.count(raw.sample, "the sample")
        probes = read_probes(raw.probes, reply.model, reply.tokens)
        failure = self._failure(raw, reply, place)
        return ImportedReply(place, problem, reply, sample, probes, failure, raw.may_be_stripped)

    def _reply(self, raw: RawReply) -> Reply:
        text, reasoning = completions.message(raw.response)
        if isinstance(raw.reasoning, str):
            reasoning = cells.text(raw.reasoning) or reasoning
        if "verdict" in self._columns.chosen:
            verdict = cells.truth(raw.verdict, "the verdict")
        else:  # a column named score may hold anything
            verdict = _if_readable(cells.truth, raw.verdict)
        finish_reason = completions.finish_reason(raw.finish_reason)
        if (was_cut := _if_readable(cells.truth, raw.truncated)) is not None:
            finish_reason = "length" if was_cut else finish_reason or "stop"
        tokens = cells.count(raw.tokens, "the token count")
        return Reply(
            model=cells.name(raw.model) or "",
            task=cells.name(raw.task) or "",
            problem="",
            mode=mode_name(raw.mode) or "",
            sample=0,
            text=text,
            reasoning=reasoning,
            finish_reason=finish_reason,
            tokens=tokens,
            reasoning_tokens=cells.count(raw.reasoning_tokens, "the reasoning tokens") or None,
            token_source=None if tokens is None else "source",
            prompt_trace=raw.prompt_trace,
            source_correct=verdict,
            extracted_answer=cells.text(raw.extracted_answer),
            prompt_tokens=_if_readable(cells.count, raw.prompt_tokens),
            cached_tokens=_if_readable(cells.count, raw.cached_tokens),
            seconds=_if_readable(cells.number, raw.seconds),
        )

    def _failure(self, raw: RawReply, reply: Reply, place: str) -> str | None:
        if reply.text or reply.reasoning or reply.extracted_answer:
            return None
        if raw.error and not reply.tokens:
            return str(dig(raw.error, "message") or raw.error)[:200]
        if reply.finish_reason in completions.FAILED_REASONS and not reply.tokens:
            return f"the request ended in {reply.finish_reason}"
        if reply.text is not None or reply.extracted_answer is not None:
            return None  # the model said nothing
        if reply.source_correct is None:
            return f"{place} has neither text nor verdict"
        if "verdict" not in self._columns.chosen:
            remedy = f"{option('verdict_column', 'NAME')} takes the source's verdict"
            raise RowError(f"no text to grade; {remedy}")
        return None

    def _problem(self, raw: RawReply, place: str) -> Problem:
        """Reading a problem is most of a row's cost, and its rows mostly follow each other."""
        source = raw.source or _NO_SOURCE
        others = [(n, type(v), v) for n, v in source.fields.items() if n not in self._reply_names]
        if (problem_cells := (raw.id, raw.problem, raw.gold, others)) != self._last_cells:
            text, messages = read_prompt(raw.problem)
            subject, level = topics(source, self.reader.source_columns)
            gold = gold_of(source._replace(place=place), raw.gold, self.reader.warn)
            self._last_problem = Problem(
                id=cells.label(raw.id) or "",
                text=text,
                gold=self._with_options(gold, raw, source) if self.reader.shows_options else gold,
                subject=subject,
                level=level,
                columns=self.reader.source_columns.labels(source),
                messages=messages,
            )
            self._last_cells = problem_cells
        return self._last_problem

    def _with_options(self, gold: Gold | None, raw: RawReply, row: Row) -> Gold | None:
        """Give a multiple-choice gold its options, and its letter if it is a text or an index."""
        columns = self._columns
        try:
            options = choices.options_of(row, columns, lettered=row.fields.keys() >= set("abcd"))
            readings = choices.readings_of(row, columns, raw.gold, options) if options else {}
        except RowError:  # the column holds something else, and the gold stands
            return gold
        if not (options and readings):
            return gold
        letters = {way: tuple(ascii_uppercase[at] for at in each) for way, each in readings.items()}
        texts = tuple(options.values())
        if "label" in letters:
            if gold is None or "gold_index" in columns.chosen or gold.answers[0].isdigit():
                gold = Gold(letters["label"])
            return replace(gold, options=texts)
        if gold and "text" in letters:
            return replace(gold, answers=(*gold.answers, *letters["text"]), options=texts)
        columns.needs.setdefault(
            "gold_index",
            f"{row.place}: the gold is a position among the choices; pass {flag('gold_index')} if "
            f"it counts from 0, write letters if not, or pass {flag('choices', 'none')}",
        )
        return gold


def _if_readable(read: Callable[[object, str], _Value], cell: object) -> _Value | None:
    try:
        return None if cell is None else read(cell, "a cell")
    except RowError:
        return None
