"""Name the task and the model of a file whose rows do not, after its path."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from pathlib import Path

from thinkworth.errors import option
from thinkworth.files.reader import stem
from thinkworth.importers.reply_file import ReplyFile
from thinkworth.tasks.catalogue import CATALOGUE, recognised

UNKNOWN_MODEL = "unknown"
SEED = re.compile(r"(?<![a-z])(?:rs|seed|run|trial|rep|repeat|sample)[-_=]?(\d+)", re.IGNORECASE)
"""The part of a path that numbers the files of one model's samples."""


def task_from_path(path: Path, paths: Sequence[Path], in_run: Container[str]) -> str:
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


def models_from_paths(files: Sequence[ReplyFile]) -> dict[ReplyFile, str]:
    """Return each file's model, for the rows that name none.

    Files in different folders that answer the same problems are taken for different models, unless
    the folders only number seeds. A model is named by the folders that the others lack.
    """
    folders = {file: _folders_without_seeds(file.path) for file in files}
    answered_in = defaultdict(set)
    for file in files:
        for problem in _answered(file):
            answered_in[problem].add(folders[file])
    models = {folder for each in answered_in.values() if len(each) > 1 for folder in each}
    names = dict.fromkeys(files, UNKNOWN_MODEL)
    for file, folder in folders.items():
        if folder in models:
            own = (part for part in folder if not all(part in other for other in models))
            names[file] = "/".join(p for p in own if recognised(p) not in CATALOGUE) or folder[-1]
    if models:
        message = (
            "files in different folders answer the same problems and name no model, so each "
            f"folder is taken for a model; to pool them, pass {option('model', 'NAME')}"
        )
        files[0].warn("model_from_folder", message)
    return names


def _folders_without_seeds(path: Path) -> tuple[str, ...]:
    folders = (SEED.sub("", part).strip("-_") for part in path.resolve().parent.parts)
    return tuple(filter(None, folders))


def _answered(file: ReplyFile) -> Iterator[Hashable]:
    """Yield keys for what a file answers without naming a model, to find it in another file."""
    answered = {(r.given, r.mode) for r in file.records if not (r.model or r.failure)}
    for given, mode in answered:
        yield given.task, mode, given.problem.fingerprint or given.problem.id or given.problem.gold
    # Each model's prompt may wrap the problems in its own words, but the golds stay the same.
    golds = Counter((given.task, mode, given.problem.answers) for given, mode in answered)
    if len({answers for _, _, answers in golds}) > 1:
        yield frozenset(golds.items())
