"""``thinkworth tasks``."""

import logging
from pathlib import Path

from msgspec import Struct

from thinkworth.commands.arguments import Columns
from thinkworth.commands.command import command
from thinkworth.commands.output import Json, print_json
from thinkworth.report.output import print_tables
from thinkworth.report.table import Column, Table, Unit
from thinkworth.tasks.catalogue import CATALOGUE, SUITES
from thinkworth.tasks.hub import UnavailableError
from thinkworth.tasks.load import Loader
from thinkworth.tasks.spec import resolve

log = logging.getLogger(__name__)


class TaskListing(Struct):
    spec: str
    hash: str
    problems: int | None


def print_tasks(listed: list[TaskListing], *, specs: tuple[str, ...], json: Json = False) -> None:
    if json:
        print_json(listed)
        return
    columns = [Column("spec"), Column("hash"), Column("problems", Unit.COUNT)]
    print_tables([Table.of("", listed, columns)])
    if not specs:
        print(f"Suites: {', '.join(SUITES)}")
        print("Any data set on the Hub: hf:ORG/NAME[:config=NAME][:split=NAME]")
        print("Variants: :final_answer :whole_output :pass_at_N :Nk")


@command(print_tasks)
def tasks(*specs: str, data_dir: Path | None = None, column: Columns = {}) -> list[TaskListing]:
    """List the benchmarks, or resolve specs and show their hashes.

    Args:
        specs: Such as aime_2025:pass_at_32:final_answer, a suite, or a file of problems.
        data_dir: Count the problems in this folder's files (or THINKWORTH_DATA's).
        column: ROLE=NAME, where a file or an hf: data set has an unusual column, as for run.
    """
    loader = Loader(data_dir, allow_overlap=True, columns=dict(column))
    listed = []
    for spec in resolve(specs or CATALOGUE, data_dir=loader.data_dir):
        task, checksum = None if spec.path else CATALOGUE.get(spec.task), ""
        if task and task.hub and not loader.data_dir:
            count = task.rows[0] if task.rows else None
        else:
            try:
                dataset = loader.load(spec)
                count, checksum = len(dataset.problems), dataset.checksum
            except UnavailableError as error:
                if specs and not spec.suite:
                    raise
                log.warning("%s", error)
                count = None
        listed.append(TaskListing(str(spec), spec.hash(checksum), count))
    return listed
