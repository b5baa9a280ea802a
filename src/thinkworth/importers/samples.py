"""Give each imported reply its sample number in the run.

Every row is a sample, however much it reads like another. Only two things count once: a sample
that a file numbers twice, and what a file repeats of a file that the run already holds.
"""

import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import msgspec

from thinkworth.errors import option
from thinkworth.files.row import Broken
from thinkworth.importers.paths import SEED, UNKNOWN_MODEL
from thinkworth.importers.reply_file import ReplyFile, ReplyRecord, digest
from thinkworth.records import Key, Reply
from thinkworth.runs.folder import REPLIES, read_failures
from thinkworth.runs.manifest import Source

log = logging.getLogger(__name__)

# Two samples of this many characters do not agree to the letter by chance.
_LONG_REPLY = 200

ByProblem = Mapping[Key, list[ReplyRecord]]
"""Records under the key of their problem's sample 0."""


class Samples:
    def __init__(self, folder: Path) -> None:
        self._stored: defaultdict[Key, dict[int, int]] = defaultdict(dict)
        """Under the key of a problem's sample 0, the digest of each sample's reply."""
        self._failed = set(read_failures(folder))
        with (folder / REPLIES).open("rb") as file:
            for line in file:
                with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                    reply = msgspec.json.decode(line, type=Reply)
                    self._stored[reply.key._replace(sample=0)][reply.sample] = digest(reply)
        self._had_replies = bool(self._stored)

    def number(
        self, file: ReplyFile, source: Source, earlier: Sequence[Source], adds_to_replies: bool
    ) -> None:
        """Set the sample in each record's key, and mark those that the run already holds.

        ``adds_to_replies`` says that the file has golds or probes, which the run lacks.
        """
        # Files that are imported together are taken for draws, and a later one may have grown.
        has_grown = self._had_replies and all(each.rows != source.rows for each in earlier)
        is_seed, equal = self._is_another_seed(file.path, earlier), 0
        for (model, _, _), by_problem in _by_row(file).items():
            shared = {
                key: replies
                for key, records in by_problem.items()
                if self._stored.get(key) and (replies := [r for r in records if not r.failure])
            }
            is_retry = any(key in self._failed and not self._stored.get(key) for key in by_problem)
            is_update = adds_to_replies or has_grown or (is_retry and self._had_replies)
            is_copy = not is_seed and self._mark_copies(shared, is_update)
            is_new_draw = not is_copy and any(
                record.sample is None or record.sample in self._stored[key]
                for key, records in shared.items()
                for record in records
            )
            if is_new_draw and model == UNKNOWN_MODEL and not is_seed:
                message = (
                    f"{file.path} names no model, and is pooled with other replies to the same "
                    f"problems; if it is another model's, give each file its {option('model')}"
                )
                file.warn("pooled_files", message)
            equal += sum(self._assign(key, each, is_new_draw) for key, each in by_problem.items())
        if equal:
            message = (
                f"{file.path}: some replies ({equal}) are the same as another to their problem, "
                "and each counts as a sample; if they are copies, remove them"
            )
            file.warn("equal_replies", message)
        if copies := [record for record in file.records if record.is_stored]:
            message = f"{file.path}: {len(copies)} replies are in the run already, and count once"
            is_proved = any(r.length >= _LONG_REPLY or r.sample is not None for r in copies)
            if is_proved or adds_to_replies:
                log.warning("%s", message)
            else:
                file.warn("short_copies", f"{message}; if they are new, number the samples")

    def _is_another_seed(self, path: Path, earlier: Sequence[Source]) -> bool:
        """Whether a file's path differs from an earlier one's only in the number of its seed."""
        names = {source.name for source in earlier}
        if path.name in names:  # the run records no folders, so only this import's are known
            return not self._had_replies and bool(SEED.search(str(path.parent)))
        return SEED.sub("", path.name) in {SEED.sub("", name) for name in names}

    def _mark_copies(self, shared: ByProblem, is_update: bool) -> bool:
        """Mark the replies that are copies of stored ones, and return whether there are any.

        A stored sample number is matched for all problems or for none, because matching single
        replies would drop the commonest answers. A long reply proves a match. Short ones may all
        agree by chance, so they count only if the file holds every stored sample, and either
        numbers its samples or looks like an update of an earlier file.
        """
        records = [record for each in shared.values() for record in each]
        lowest = min((record.sample or 0 for record in records), default=0)
        numbers = sorted({n for key in shared for n in self._stored[key] if n >= lowest})
        taken: dict[ReplyRecord, Key] = {}
        matches = []
        for number in numbers:
            if match := self._match(shared, number, taken):
                matches.append(match)
                taken |= match
        is_numbered = all(record.sample is not None for record in records)
        is_whole_copy = len(matches) == len(numbers) and (is_numbered or is_update)
        for match in matches:
            if is_whole_copy or any(record.length >= _LONG_REPLY for record in match):
                for record, key in match.items():
                    record.key, record.is_stored = key, True
        return any(record.is_stored for record in records)

    def _match(
        self, shared: ByProblem, number: int, taken: Container[ReplyRecord]
    ) -> dict[ReplyRecord, Key]:
        """Find each problem's stored sample of this number in the file, or else return nothing."""
        match = {}
        for key, records in shared.items():
            if (stored := self._stored[key].get(number)) is not None:
                # A reply may have been stored under a higher number than its own, never a lower.
                equal = (r for r in records if r.digest == stored and (r.sample or 0) <= number)
                if (twin := next((r for r in equal if r not in taken), None)) is None:
                    return {}
                match[twin] = key._replace(sample=number)
        return match

    def _assign(self, first: Key, records: list[ReplyRecord], is_new_draw: bool) -> int:
        """Number one problem's new records, and count the unnumbered ones that equal another.

        Unless the file is a new draw, a reply takes the place of a sample that failed earlier, and
        a failure is ignored if an earlier file answered it.
        """
        stored, next_number, equal = self._stored[first], 0, 0
        answered = stored.keys() - {r.key.sample for r in records if r.key and r.is_stored}
        digests = Counter(stored.values())
        failed = self._failed if is_new_draw else set()
        own_failures: set[int] = set()
        for record in [record for record in records if not record.is_stored]:
            if record.failure and answered and not is_new_draw:
                number = min(answered) if record.sample is None else record.sample
                if number in answered:
                    answered.remove(number)
                    record.key = None
                    continue
            key = first._replace(sample=record.sample or 0)
            while key.sample in stored or key.sample in own_failures or key in failed:
                key, next_number = first._replace(sample=next_number), next_number + 1
            record.key = key
            if record.failure:
                own_failures.add(key.sample)
                self._failed.add(key)
            else:
                if digests[record.digest] and record.length and record.sample != key.sample:
                    equal += 1
                stored[key.sample] = record.digest
                digests[record.digest] += 1
        return equal


def _by_row(file: ReplyFile) -> dict[tuple[str, str, str], ByProblem]:
    """Group a file's records by model, task and mode, and then by problem."""
    rows: defaultdict[tuple[str, str, str], dict[Key, list[ReplyRecord]]] = defaultdict(dict)
    for record in file.records:
        if key := record.key:
            rows[key.model, key.task, key.mode].setdefault(key, []).append(record)
    return {
        row: {key: _once_each(records, file) for key, records in by_problem.items()}
        for row, by_problem in rows.items()
    }


def _once_each(records: list[ReplyRecord], file: ReplyFile) -> list[ReplyRecord]:
    """Keep one record of each numbered sample. A reply takes the place of its failed attempts."""
    first: dict[tuple[str, int], ReplyRecord] = {}
    for record in sorted(records, key=lambda record: record.failure is not None):
        if record.sample is None:
            continue
        name = record.given.problem.id
        if (known := first.setdefault((name, record.sample), record)) is not record:
            record.key = None
            if not record.failure and record.digest != known.digest:
                what = f"the id {name}" if name else "the problem"
                cause = f"{what} and sample {record.sample} are repeated from {known.place}"
                file.broken.append(Broken(record.place, cause))
    return [record for record in records if record.key]
