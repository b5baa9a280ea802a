import logging
from pathlib import Path

from thinkworth.cli.output import Json, print_json
from thinkworth.options import Thinking
from thinkworth.records import Policy, ThinkworthError

log = logging.getLogger(__name__)


def report(*runs: Path, thinking: Thinking | None = None, json: Json = False) -> None:
    """Show the results of runs side by side. No model is called."""
    from thinkworth.report import results, tables
    from thinkworth.runs.folder import Run

    if not runs:
        raise ThinkworthError("name a run folder")
    found = results.build([Run(path) for path in runs], Policy(thinking) if thinking else None)
    if json:
        print_json(found)
    else:
        from thinkworth.report.terminal import print_table

        print_table(tables.results_table(found))
    for warning in found.warnings:
        log.warning("%s", warning)
