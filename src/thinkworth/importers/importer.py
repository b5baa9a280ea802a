"""Add files of replies to a run folder: read each once, give every reply a key, and store it."""

import hashlib
import logging
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from thinkworth.backends.counting import count_tokens
from thinkworth.errors import ThinkworthError, option
from thinkworth.importers import grouping
from thinkworth.importers.gold_index import GoldIndex
from thinkworth.importers.reply_file import ReplyFile
from thinkworth.importers.run_problems import RunProblems
from thinkworth.importers.samples import Samples
from thinkworth.records import Mode
from thinkworth.runs.folder import read_failures
from thinkworth.runs.manifest import Entry, Manifest, Source, TaskRecord
from thinkworth.runs.probes import PROBES, ProbeLine, read_probes
from thinkworth.runs.writer import Writer, writing
from thinkworth.scorers.load import GivenScorer
from thinkworth.tasks.columns import refuse
from thinkworth.tasks.names import PROBLEM_ROLES
from thinkworth.tasks.problems import Dataset, read_problems
from thinkworth.thinking.template import Tokenizer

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
        tokenizer = Tokenizer(config.tokenizer) if config.tokenizer else None
        if not (problems.add_golds_of_named_tasks() or paths) and config.task:
            raise ThinkworthError(f"{config.task} has no gold that the run lacks")
        sources = {path: _source(path, writer.manifest) for path in paths}
        fixed = {role: name for role in ("model", "mode") if (name := getattr(config, role))}
        files = {}
        for path, source in sources.items():
            if source in writer.manifest.sources:
                log.warning("%s is already in this run; to read it anew, use another folder", path)
                continue
            file = ReplyFile(path, config.columns, fixed, spool)
            file.read()
            if file.records or not _add_golds_of_file(path, config.columns, problems):
                files[file] = source
        if files:
            _add_replies(files, writer, problems, tokenizer)
        _save(writer, problems)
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
    sources: Mapping[ReplyFile, Source],
    writer: Writer,
    problems: RunProblems,
    tokenizer: Tokenizer | None,
) -> None:
    files = list(sources)
    problems.name_tasks(files)
    for file in files:
        refuse(file.needs(has_other_golds=problems.has_golds_for))
    if writer.manifest.generation:
        raise ThinkworthError(
            f"{writer.path} holds a generated run, to which only golds can be added: use another "
            f"{option('out')}"
        )
    lacked_golds = len(problems.without_golds())
    problems.give_keys(files, {entry.model for entry in writer.manifest.entries})
    brings_golds = len(problems.without_golds()) < lacked_golds
    samples = Samples(writer.path)
    for file, source in sources.items():
        source.rows = len(file.records) + len(file.broken)
        brings_probes = (
            any(r.has_probes for r in file.records) and not (writer.path / PROBES).exists()
        )
        samples.number(file, source, writer.manifest.sources, brings_golds or brings_probes)
        file.infer_prompts(files)
        _store(file, writer, problems, tokenizer)
        writer.manifest.sources.append(source)
    grouping.check_pooling((record for file in files for record in file.records), files[0].warn)
    _check_usable(files, has_replies=bool(writer.manifest.entries))
    for file, source in sources.items():
        if any(row.ends_file for row in file.broken):
            message = f"{source.name} is damaged, and an unknown number of its rows were never read"
            file.warn("damaged_file", message)
        source.broken, source.notices = [*map(str, file.broken)], file.notices


def _store(
    file: ReplyFile, writer: Writer, problems: RunProblems, tokenizer: Tokenizer | None
) -> None:
    """Write a file's new replies, failures and probes, and count them in the report's rows."""
    entries = {(entry.model, entry.task, entry.mode): entry for entry in writer.manifest.entries}
    again = {record.key for record in file.records if record.is_stored and record.has_probes}
    probed = read_probes(writer.path, again.__contains__) if again else {}
    failed = read_failures(writer.path)
    for record, reply, probes in file.replies():
        model, task, mode = row = reply.model, reply.task, reply.mode
        if row not in entries:
            spec = problems.spec(task)
            digest = spec.hash(Dataset([*problems.stored[task].values()]).checksum)
            entry = Entry(model, task, str(spec), digest, mode, spec.policy, 0, suite=spec.suite)
            writer.manifest.entries.append(entries.setdefault(row, entry))
        if not (record.is_stored or reply.key in failed):  # those are expected already
            entries[row].expected += 1
        if record.failure:
            writer.note_failure(reply.key, record.failure)
            continue
        if tokenizer and not record.is_stripped:  # the count would lack the trace
            reply = count_tokens(reply, tokenizer.encode)
        if not record.is_stored:
            writer.append(reply)
        if probes is not None and reply.key in probed:
            known = {(probe.kind, probe.at) for probe in probed[reply.key].probes}
            probes = [probe for probe in probes if (probe.kind, probe.at) not in known] or None
        if probes is not None:
            writer.append_probes(ProbeLine(reply.key, probes, reply.tokens or 0))


def _save(writer: Writer, problems: RunProblems) -> None:
    manifest = writer.manifest
    if not problems.without_golds():
        for source in manifest.sources:
            source.notices = [notice for notice in source.notices if notice.code != "no_golds"]
    if not manifest.generation:
        for task, by_id in problems.stored.items():
            manifest.tasks[task] = TaskRecord(Dataset([*by_id.values()]).checksum)
        models, tasks = [e.model for e in manifest.entries], [e.task for e in manifest.entries]
        manifest.entries.sort(
            key=lambda e: (models.index(e.model), tasks.index(e.task), e.mode != Mode.SHORT)
        )
    writer.save()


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
