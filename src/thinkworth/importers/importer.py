"""Add files of replies to a run folder: read each once, give every reply a key, and store it."""

import hashlib
import logging
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from thinkworth.importers import grouping, keys
from thinkworth.importers.gold_index import GoldIndex
from thinkworth.importers.reply_file import ReplyFile
from thinkworth.importers.run_problems import RunProblems
from thinkworth.importers.samples import Samples
from thinkworth.importers.store import Store
from thinkworth.records import Notice, ThinkworthError, option
from thinkworth.runs.manifest import Manifest, Source
from thinkworth.runs.writer import Writer, writing
from thinkworth.scorers.load import GivenScorer
from thinkworth.tasks.columns import PROBLEM_ROLES, refuse
from thinkworth.tasks.problems import read_problems

log = logging.getLogger(__name__)

_MAX_BROKEN_NAMED = 10


class ImportConfig(Struct, frozen=True, kw_only=True):
    """What the user says of the files. The fields are the options of ``score``."""

    columns: Mapping[str, str] = {}
    model: str | None = None
    mode: str | None = None
    tokenizer: str | None = None
    task: str | None = None
    thinking: str | None = None
    data_dir: Path | None = None
    scorer: GivenScorer | None = None
    label: str | None = None
    step: int | None = None


def import_files(paths: Sequence[Path], out: Path, config: ImportConfig) -> bool:
    """Import all the files or none of them, and return whether every row could be used."""
    with (
        writing(out, config.scorer) as writer,
        writer.all_or_nothing(),
        tempfile.TemporaryFile(dir=out) as spool,
    ):
        if not (paths or writer.manifest.entries):
            raise ThinkworthError("name a file of replies")
        writer.manifest.set_name(config.label, config.step)
        problems = RunProblems(writer.problems, config.task, config.thinking, config.data_dir)
        store = Store(writer, config.tokenizer)
        if not (problems.add_golds_of_named_tasks() or paths) and config.task:
            raise ThinkworthError(f"{config.task} has no gold that the run lacks")
        sources = {path: _source(path, writer.manifest) for path in paths}
        files = {}
        for path, source in sources.items():
            if source in writer.manifest.sources:
                log.warning("%s is already in this run; to read it anew, use another folder", path)
                continue
            file = ReplyFile(path, config.columns, config.model, config.mode, spool)
            file.read()
            if file.records or not _add_golds_of_file(path, config.columns, problems):
                files[file] = source
        if files:
            _add_replies(files, writer, problems, store)
        store.save(problems)
        return not any(source.broken for source in sources.values())


def _source(path: Path, manifest: Manifest) -> Source:
    """Return the manifest's record of a file, or a new one if the run does not have the file."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    known = (s for s in manifest.sources if (s.name, s.sha256) == (path.name, digest))
    return next(known, Source(path.name, digest, 0, []))


def _add_golds_of_file(path: Path, columns: Mapping[str, str], problems: RunProblems) -> bool:
    """Read a file with no replies as problems, and return whether it gave the run any gold."""
    if not problems.without_golds():
        return False
    chosen = {role: name for role, name in columns.items() if role in (*PROBLEM_ROLES, "answer")}
    index = GoldIndex(path.name, read_problems(path, chosen, needs_text=False), is_file=True)
    return problems.add_golds(index, problems.stored)


def _add_replies(
    sources: Mapping[ReplyFile, Source], writer: Writer, problems: RunProblems, store: Store
) -> None:
    files = list(sources)
    keys.name_tasks(files, problems)
    for file in files:
        refuse(file.needs(has_other_golds=problems.has_golds_for))
    if writer.manifest.generation:
        raise ThinkworthError(
            f"{writer.path} holds a generated run, to which only golds can be added: use another "
            f"{option('out')}"
        )
    lacked_golds = len(problems.without_golds())
    keys.give_keys(files, problems, {entry.model for entry in writer.manifest.entries})
    brings_golds = len(problems.without_golds()) < lacked_golds
    samples = Samples(writer.path)
    for file, source in sources.items():
        source.rows = len(file.records) + len(file.broken)
        brings_probes = not store.has_probes() and any(r.has_probes for r in file.records)
        samples.number(file, source, writer.manifest.sources, brings_golds or brings_probes)
        store.add(file, files)
        writer.manifest.sources.append(source)
    grouping.check_pooling((record for file in files for record in file.records), files[0].warn)
    _check_usable(files, has_replies=bool(writer.manifest.entries))
    for file, source in sources.items():
        if any(row.ends_file for row in file.broken):
            message = f"{source.name} is damaged, and an unknown number of its rows were never read"
            file.warn(Notice("damaged_file", message))
        source.broken, source.notices = [*map(str, file.broken)], [*file.notices.values()]


def _check_usable(files: Sequence[ReplyFile], *, has_replies: bool) -> None:
    """Name the broken rows, and stop if there is nothing else.

    Failures alone will do for a run that has replies, because a batch lists them in a second file.
    """
    broken = [row for file in files for row in file.broken]
    kept = [record for file in files for record in file.records if record.key]
    if all(record.failure for record in kept) and (broken or not has_replies):
        more = f" (and {len(broken) - 1:,} more rows)" if len(broken) > 1 else ""
        raise ThinkworthError(f"{broken[0]}{more}" if broken else "the files hold no replies")
    for row in broken[:_MAX_BROKEN_NAMED]:
        log.warning("%s", row)
    if len(broken) > _MAX_BROKEN_NAMED:
        log.warning(
            "in all, %d rows are broken and left out; manifest.json lists them", len(broken)
        )
