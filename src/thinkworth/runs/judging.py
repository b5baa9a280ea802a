"""Ask the judge for the rulings that a run lacks, and store each one as it arrives."""

import asyncio
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock
import msgspec

from thinkworth.backends.blocking import run_blocking
from thinkworth.backends.protocol import SampleError, TransientError
from thinkworth.errors import ThinkworthError
from thinkworth.records import Ending, Problem, Reply
from thinkworth.runs import verdicts
from thinkworth.runs.folder import REPLIES, Run
from thinkworth.runs.journal import LOCK
from thinkworth.runs.judge_client import JudgeClient
from thinkworth.runs.judge_options import JudgeOptions
from thinkworth.runs.judgements import JUDGEMENTS, Judgement, read_judgements
from thinkworth.runs.probes import read_probes
from thinkworth.scorers.judge import NOT_ASKED, Judge, JudgeSettings, Question, read_ruling
from thinkworth.thinking.trace import split

log = logging.getLogger(__name__)

_MAX_FAILURES_IN_A_ROW = 20
_LOG_EVERY = 500

_Case = tuple[str, Problem, str]
"""A task's name, one of its problems, and a text to be judged."""


def judge_run(folder: Path, options: JudgeOptions) -> bool:
    """Return whether every question has a ruling. With no judge named, nothing is asked."""
    if not (options.judge_model and options.judge_base_url):
        return True
    try:
        with filelock.FileLock(folder / LOCK, timeout=0):
            return _judge(folder, options)
    except filelock.Timeout:
        raise ThinkworthError(f"another thinkworth is already writing to {folder}") from None


def _judge(folder: Path, options: JudgeOptions) -> bool:
    settings, path = options.settings(), folder / JUDGEMENTS
    stored_settings, stored = read_judgements(folder)
    latest = {one.question: one for one in stored}.values()
    cap = options.judge_max_tokens
    judge = Judge(settings, {j.question: j.ruling for j in latest if (j.cut_at or cap) >= cap})
    with path.open("ab") as file:
        file.truncate(verdicts.whole_lines(path))  # A kill may have torn the last line.
        if settings != stored_settings:
            _append(file, settings)
        session = _JudgingSession(judge, options, file)
        if cases := list(_unjudged(Run(folder), judge)):
            log.info("asking the judge %s about %s answers", settings.model, f"{len(cases):,}")
            run_blocking(session.judge_all(iter(cases)))
        os.fsync(file.fileno())
    if session.last_failure:
        log.warning(
            "the judge failed, so some samples are undecided; repeat the command to ask again: %s",
            session.last_failure,
        )
    return session.last_failure is None


def _unjudged(run: Run, judge: Judge) -> Iterator[_Case]:
    """Yield the final texts that wait for the judge, then the answers of probes and write-ups."""
    graded = verdicts.load(run.path / REPLIES, run.problems, judge).by_key()
    for key, sample in graded.items():
        policies = [entry.policy for entry in run.manifest.entries if entry.covers(key)]
        # Where a policy takes the text for an unclosed trace, the judge must not see it.
        if sample.final.reason == NOT_ASKED and any(map(sample.ending.is_scored, policies)):
            reply = run.reply(sample)
            text = split(reply).final or reply.extracted_answer or ""
            yield key.task, run.problems[key.task][key.problem], text
    for key, trace in read_probes(run.path, graded.__contains__).items():
        problem = run.problems[key.task][key.problem]
        answers = [probe.answer for probe in trace.probes]
        for write_up in trace.write_ups:
            cut = write_up.finish_reason == "length"
            answers.append(judge.grade(write_up.text, problem, cut=cut).answer)
        for answer in dict.fromkeys(answers):
            if answer and judge.grade_answer(answer, problem).reason == NOT_ASKED:
                yield key.task, problem, answer


class _JudgingSession:
    def __init__(self, judge: Judge, options: JudgeOptions, file: BinaryIO) -> None:
        self.last_failure: str | None = None
        self._judge, self._options, self._file = judge, options, file
        self._asked: set[str] = set()
        self._failures_in_a_row = 0
        self._has_given_up = False

    async def judge_all(self, cases: Iterator[_Case]) -> None:
        options = self._options
        client = JudgeClient(
            options.judge_base_url or "", self._judge.settings.model, options.judge_max_tokens
        )
        try:
            workers = (self._work(client, cases) for _ in range(options.judge_concurrency))
            await asyncio.gather(*workers)
        finally:
            await client.close()

    async def _work(self, client: JudgeClient, cases: Iterator[_Case]) -> None:
        """Take cases from the iterator that all workers share. Equal replies are asked once."""
        for task, problem, text in cases:
            while question := self._judge.next_question(text, problem):
                if self._has_given_up:
                    return
                if question.id in self._asked:
                    break
                self._asked.add(question.id)
                await self._ask(client, question, task, problem)

    async def _ask(
        self, client: JudgeClient, question: Question, task: str, problem: Problem
    ) -> None:
        try:
            said = await client.ask(question.text)
        except (SampleError, TransientError, ThinkworthError) as error:
            self.last_failure = str(error)
            # A question that the server refuses, such as a long one, says nothing of the others.
            if isinstance(error, TransientError):
                self._failures_in_a_row += 1
            is_down = self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW
            self._has_given_up |= is_down or isinstance(error, ThinkworthError)
            return
        self._failures_in_a_row = 0
        reply = Reply("", "", "", "", 0, said.text, said.reasoning or None, said.finish_reason)
        parts = split(reply)
        is_whole = not reply.cut and parts.ending is not Ending.INSIDE
        ruling = read_ruling(parts.final) if is_whole else "unclear"
        cut_at = self._options.judge_max_tokens if reply.cut else None
        _append(self._file, Judgement(question.id, task, problem.id, ruling, parts.final, cut_at))
        self._judge.rulings[question.id] = ruling
        if len(self._judge.rulings) % _LOG_EVERY == 0:
            log.info("%s rulings are stored", f"{len(self._judge.rulings):,}")


def _append(file: BinaryIO, line: JudgeSettings | Judgement) -> None:
    file.write(msgspec.json.encode(line) + b"\n")
    file.flush()
