"""Read anyone's router from a file that has a line for each problem.

{"benchmark": "gsm8k", "problem_id": "17", "score": 0.4}
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thinkworth.errors import ThinkworthError
from thinkworth.files import cells
from thinkworth.files.reader import read_rows
from thinkworth.files.row import Broken, RowError
from thinkworth.switcher.pairs import Floats
from thinkworth.tasks.catalogue import recognised
from thinkworth.tuning.samples import Case


def read_scores(path: Path, cases: Sequence[Case]) -> Floats:
    scores: dict[tuple[str, str], float] = {}
    tasks = {case.task for case in cases}
    for row in read_rows(path, ("benchmark", "problem_id", "score")):
        if isinstance(row, Broken):
            raise ThinkworthError(str(row))
        try:
            task, name = (cells.label(row.fields.get(n)) for n in ("benchmark", "problem_id"))
            score = cells.number(row.fields.get("score"), "the score", row.delimiter)
            if task is None or name is None or score is None or not math.isfinite(score):
                raise RowError("it needs a benchmark, a problem_id and a finite score")
            if scores.setdefault((_task_named(task, tasks), name), score) != score:
                raise RowError(f"{task} problem {name} is repeated with another score")
        except RowError as error:
            raise ThinkworthError(f"{row.place}: {error}") from None
    keys = [(case.task, case.problem.id) for case in cases]
    if absent := [key for key in keys if key not in scores]:
        raise ThinkworthError(
            f"{path} has no score for {len(absent)} of the run's {len(keys)} problems, "
            f"such as {absent[0][0]} problem {absent[0][1]}"
        )
    return np.array([scores[key] for key in keys])


def _task_named(name: str, tasks: set[str]) -> str:
    """Return the run's task for a name, which may be spelled otherwise or carry variants."""
    parts = name.split(":")
    spellings = (":".join(parts[:end]) for end in range(len(parts), 0, -1))
    alike = (task for task in sorted(tasks) if recognised(task) == recognised(parts[0]))
    return next((spelled for spelled in spellings if spelled in tasks), None) or next(alike, name)
