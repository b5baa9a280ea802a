"""Write imported replies, their probes and their rows of the report to the run folder."""

from collections import Counter
from collections.abc import Sequence

from thinkworth.backends.counting import count_tokens
from thinkworth.importers.reply_file import ReplyFile
from thinkworth.importers.run_problems import RunProblems
from thinkworth.records import Mode
from thinkworth.runs.folder import read_failures
from thinkworth.runs.manifest import Entry, TaskRecord
from thinkworth.runs.probes import PROBES, ProbeLine, read_probes
from thinkworth.runs.writer import Writer
from thinkworth.tasks.problems import Dataset
from thinkworth.thinking.template import Tokenizer


class Store:
    def __init__(self, writer: Writer, tokenizer: str | None) -> None:
        self._writer = writer
        self._tokenizer = Tokenizer(tokenizer) if tokenizer else None
        self._added: Counter[tuple[str, str, str]] = Counter()
        """How many more samples each model, task and mode now expects."""

    def has_probes(self) -> bool:
        return (self._writer.path / PROBES).exists()

    def add(self, file: ReplyFile, all_files: Sequence[ReplyFile]) -> None:
        file.infer_prompts(all_files)
        failed, probed = read_failures(self._writer.path), {}
        if again := {
            record.key for record in file.records if record.is_stored and record.has_probes
        }:
            probed = read_probes(self._writer.path, again.__contains__)
        for record, reply, probes in file.replies():
            if not (record.is_stored or reply.key in failed):  # those are expected already
                self._added[reply.model, reply.task, reply.mode] += 1
            if record.failure:
                self._writer.note_failure(reply.key, record.failure)
                continue
            if self._tokenizer and not record.is_stripped:  # the count would lack the trace
                reply = count_tokens(reply, self._tokenizer.encode)
            if not record.is_stored:
                self._writer.append(reply)
            if probes is not None and reply.key in probed:
                known = {(probe.kind, probe.at) for probe in probed[reply.key].probes}
                probes = [probe for probe in probes if (probe.kind, probe.at) not in known] or None
            if probes is not None:
                self._writer.append_probes(ProbeLine(reply.key, probes, reply.tokens or 0))

    def save(self, problems: RunProblems) -> None:
        manifest = self._writer.manifest
        if not problems.without_golds():
            for source in manifest.sources:
                source.notices = [notice for notice in source.notices if notice.code != "no_golds"]
        if not manifest.generation:
            for task, by_id in problems.stored.items():
                manifest.tasks[task] = TaskRecord(Dataset([*by_id.values()]).checksum)
            manifest.entries = self._entries(problems)
        self._writer.save()

    def _entries(self, problems: RunProblems) -> list[Entry]:
        """Return the report's rows, by model and then task, with short mode first."""
        manifest = self._writer.manifest
        entries = {(entry.model, entry.task, entry.mode): entry for entry in manifest.entries}
        for (model, task, mode), count in self._added.items():
            spec = problems.spec(task)
            digest = spec.hash(manifest.tasks[task].checksum)
            new = Entry(model, task, str(spec), digest, mode, spec.policy, 0, suite=spec.suite)
            entries.setdefault((model, task, mode), new).expected += count
        models = list(dict.fromkeys(model for model, _, _ in entries))
        tasks = list(dict.fromkeys(task for _, task, _ in entries))
        return sorted(
            entries.values(),
            key=lambda e: (models.index(e.model), tasks.index(e.task), e.mode != Mode.SHORT),
        )
