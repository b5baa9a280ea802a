"""``judgements.jsonl``, which is append-only, and the scorer that a run folder is read with.

A line either names a judge, or holds one ruling of the judge that was named last before it:

    {"type": "judge", "model": "gpt-4.1", "prompt": "You are grading...", "judges_all": false}
    {"type": "ruling", "question": "9f2c...", "task": "omni", "problem": "17",
     "ruling": "correct", "output": "Both name the same set.\\nCORRECT"}
"""

from pathlib import Path

import msgspec
from msgspec import Struct

from thinkworth.scorers.judge import Judge, JudgeSettings, Ruling
from thinkworth.scorers.load import GivenScorer, recorded_scorer
from thinkworth.scorers.protocol import Scorer

JUDGEMENTS = "judgements.jsonl"


class Judgement(Struct, tag="ruling", omit_defaults=True):
    question: str
    """The id of the question."""
    task: str
    problem: str
    ruling: Ruling
    output: str
    """The judge's own words."""
    cut_at: int | None = None
    """The token cap, if it ended the judge's reply. A higher cap asks again."""


def scorer_for(folder: Path, recorded: str, given: GivenScorer | None) -> Scorer:
    """Return the scorer that the user gives, or else the built-in one that the run records."""
    scorer = recorded_scorer(recorded, given, folder)
    if type(scorer) is not Judge:
        return scorer
    settings, judgements = read_judgements(folder)
    return Judge(settings, {one.question: one.ruling for one in judgements})


def read_judgements(folder: Path) -> tuple[JudgeSettings | None, list[Judgement]]:
    """Return the latest judge and all rulings. A line that a kill tore is passed over."""
    settings, judgements = None, []
    path = folder / JUDGEMENTS
    decode = msgspec.json.Decoder(JudgeSettings | Judgement).decode
    for data in path.read_bytes().splitlines() if path.is_file() else []:
        try:
            line = decode(data)
        except (msgspec.DecodeError, UnicodeError):
            continue
        if isinstance(line, JudgeSettings):
            settings = line
        else:
            judgements.append(line)
    return settings, judgements
