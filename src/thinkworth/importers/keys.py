"""Decide the model, the task and the problem of each reply. Paths name what the rows do not."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from thinkworth.files.reader import stem
from thinkworth.files.row import Broken, RowError
from thinkworth.importers import grouping
from thinkworth.importers.gold_index import lowest_id
from thinkworth.importers.reply_file import FileProblem, ReplyFile
from thinkworth.importers.run_problems import RunProblems
from thinkworth.records import Key, Mode, Notice, option
from thinkworth.tasks.catalogue import CATALOGUE, recognised
from thinkworth.tasks.columns import flag

UNKNOWN_MODEL = "unknown"
SEED = re.compile(r"(?<![a-z])(?:rs|seed|run|trial|rep|repeat|sample)[-_=]?(\d+)", re.IGNORECASE)
"""The part of a path that numbers the files of one model's samples."""


def name_tasks(files: Sequence[ReplyFile], problems: RunProblems) -> None:
    for file in files:
        default = _task_from_path(file.path, [each.path for each in files], problems.stored)
        if first := next((g.problem for g in file.problems.values() if g.problem.gold), None):
            default = problems.task_lacking_gold_for(first) or default
        for given in file.problems.values():
            given.task = problems.task_name(given, default)


def give_keys(files: Sequence[ReplyFile], problems: RunProblems, models: set[str]) -> None:
    """Store the problems, and give each record the key of its problem's sample 0.

    ``models`` are those that the run already has.
    """
    every, first_ids = [given for file in files for given in file.problems.values()], {}
    if "id" not in files[0].chosen:
        grouping.identify_by_column(every, files[0].warn)
        known = [(task, p) for task, by_id in problems.stored.items() for p in by_id.values()]
        first_ids = grouping.first_ids(known + [(g.task, g.problem) for g in every], files[0].warn)
    lowest = lowest_id(given.problem for given in every)
    models = models | {record.model for file in files for record in file.records if record.model}
    for file, default in _models_from_paths(files).items():
        ids = _store_problems(file, problems, first_ids, lowest)
        # A failed request does not say whose it was.
        of_failures = min(models) if len(models) == 1 else default
        for record in file.records:
            if isinstance(name := ids[record.given], RowError):
                file.broken.append(Broken(record.place, str(name)))
            else:
                model = record.model or (of_failures if record.failure else default)
                record.key = Key(model, record.given.task, name, record.mode or Mode.LONG.value, 0)
        if len({(bool(r.model), bool(r.mode)) for r in file.records if not r.failure}) > 1:
            message = (
                f"{file.path}: some rows name their model or mode and others do not; those count "
                f"as the model {default} and the mode long"
            )
            file.warn(Notice("unlabelled_rows", message))
    problems.drop_varying_columns(name for file in files for name in file.varying_columns)


def _store_problems(
    file: ReplyFile,
    problems: RunProblems,
    first_ids: Mapping[tuple[str, str], str],
    lowest: int | None,
) -> dict[FileProblem, str | RowError]:
    """Return the id in the run of each of a file's problems, or why it cannot be stored."""
    ids: dict[FileProblem, str | RowError] = {}
    tasks_with_golds = {given.task for given in file.problems.values() if given.problem.gold}
    for given in file.problems.values():
        task, problem = given.task, given.problem
        is_looked_up = task in problems.named or (given.needs_gold and task in CATALOGUE)
        try:
            if not problem.gold and is_looked_up and file.chosen.get("gold") != "none":
                problem = problems.look_up(given, lowest, file.warn)
            elif not problem.gold and given.needs_gold and task in tasks_with_golds:
                raise RowError("no gold, although other rows have one")
            else:
                problem = replace(problem, id=first_ids.get((task, problem.id), problem.id))
            ids[given] = problems.add(task, problem, given.place, file.warn)
        except RowError as error:
            ids[given] = error
        if not (problem.id or problem.text) and len(file.problems) > 1:
            message = (
                f"{file.path}: rows with neither an id nor a problem's text each count as a "
                f"problem; if some are samples of one, name its column with {flag('id')}"
            )
            file.warn(Notice("anonymous_problems", message))
    return ids


def _task_from_path(path: Path, paths: Sequence[Path], in_run: Container[str]) -> str:
    """Return the benchmark that a file or its folder is named after, or else the files' name."""
    own, *stems = (re.sub(r"-rs\d+$", "", stem(each)) for each in (path, *paths))
    # NeMo-Skills names the folder after the task, and the files after their seeds.
    for name in (path.resolve().parent.name, own):
        if recognised(name) in CATALOGUE:
            return name
    stems = [name for name in stems if recognised(name) not in CATALOGUE]
    if stems[0] in in_run or len(set(stems)) == 1:
        return stems[0]
    # mmlu_anatomy and mmlu_biology are parts of mmlu, and neither names the whole.
    shared_words = re.fullmatch(r"(.+)[-_ .].*(?:\n\1[-_ .].*)+", "\n".join(stems))
    return shared_words[1] if shared_words else stems[0]


def _models_from_paths(files: Sequence[ReplyFile]) -> dict[ReplyFile, str]:
    """Return each file's model, for the rows that name none.

    Files in different folders that answer the same problems are taken for different models, unless
    the folders only number seeds. A model is named by the folders that the others lack.
    """
    folders = {file: Path(SEED.sub("", str(file.path.resolve().parent))).parts for file in files}
    answered_in = defaultdict(set)
    for file in files:
        for given, mode in {(r.given, r.mode) for r in file.records if not (r.model or r.failure)}:
            problem = given.problem.fingerprint or given.problem.id or given.problem.gold
            answered_in[given.task, mode, problem].add(folders[file])
    rivals = {folder for each in answered_in.values() if len(each) > 1 for folder in each}
    names = dict.fromkeys(files, UNKNOWN_MODEL)
    for file, folder in folders.items():
        if folder in rivals:
            own = (part for part in folder if not all(part in rival for rival in rivals))
            names[file] = "/".join(p for p in own if recognised(p) not in CATALOGUE) or folder[-1]
            message = (
                "files in different folders answer the same problems and name no model, so each "
                f"folder is taken for a model; to pool them, pass {option('model', 'NAME')}"
            )
            file.warn(Notice("model_from_folder", message))
    return names
