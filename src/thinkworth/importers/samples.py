"""Give each imported reply its sample number in the run.

Every row is a sample, however much it reads like another. Only two things count once: a sample
that a file numbers twice, and what a file repeats of a file that the run already holds.
"""

import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from thinkworth.files.row import Broken
from thinkworth.importers.keys import SEED, UNKNOWN_MODEL
from thinkworth.importers.reply_file import Record, ReplyFile, digest
from thinkworth.records import Key, Notice, Reply, option
from thinkworth.runs.folder import REPLIES, read_failures
from thinkworth.runs.manifest import Source

log = logging.getLogger(__name__)

ByProblem = Mapping[Key, list[Record]]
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

    def number(
        self, file: ReplyFile, source: Source, earlier: Sequence[Source], adds_to_replies: bool
    ) -> None:
        """Set the sample in each record's key, and mark those that the run already holds.

        ``adds_to_replies`` says that the file has golds or probes, which the run lacks.
        """
        seed, seeds = SEED.findall(source.name), [SEED.findall(each.name) for each in earlier]
        is_other_seed = bool(seed) and any(seeds) and seed not in seeds
        differs = adds_to_replies or all(each.rows != source.rows for each in earlier)
        rows: defaultdict[tuple[str, ...], dict[Key, list[Record]]] = defaultdict(dict)
        for record in file.records:
            if key := record.key:
                rows[key.model, key.task, key.mode].setdefault(key, []).append(record)
        equal = 0
        for row, by_problem in rows.items():
            by_problem = {key: _once_each(records, file) for key, records in by_problem.items()}
            shared = {
                key: replies
                for key, records in by_problem.items()
                if self._stored.get(key) and (replies := [r for r in records if not r.failure])
            }
            fills_gaps = any(
                not self._stored.get(key) and key in self._failed for key in by_problem
            )
            is_copy = not is_other_seed and self._mark_copies(shared, differs or fills_gaps)
            is_new_draw = not is_copy and any(
                record.sample is None or record.sample in self._stored[key]
                for key, records in shared.items()
                for record in records
            )
            is_seed = SEED.search(str(Path(*file.path.parts[-2:])))
            if is_new_draw and row[0] == UNKNOWN_MODEL and not is_seed:
                message = (
                    f"{file.path} names no model, and is pooled with other replies to the same "
                    f"problems; if it is another model's, give each file its {option('model')}"
                )
                file.warn(Notice("pooled_files", message))
            for key, records in by_problem.items():
                equal += self._assign(key, records, is_new_draw)
        if equal:
            message = (
                f"{file.path}: {equal} replies are the same as another to their problem, and each "
                "counts as a sample; if they are copies, remove them"
            )
            file.warn(Notice("equal_replies", message))
        if copies := sum(record.is_stored for record in file.records):
            log.warning("%s: %d replies are in the run already, and count once", file.path, copies)

    def _mark_copies(self, shared: ByProblem, differs: bool) -> bool:
        """Mark the replies that are copies of stored ones, and return whether there are any.

        A stored sample number is matched for all problems or for none, because matching single
        replies would drop the commonest answers. A long reply proves a match. Short ones may all
        agree by chance, so they count only if the file holds every stored sample, and either
        numbers its own or is not just another file like the earlier ones.
        """
        records = [record for each in shared.values() for record in each]
        lowest = min((record.sample or 0 for record in records), default=0)
        numbers = sorted({n for key in shared for n in self._stored[key] if n >= lowest})
        taken: dict[Record, Key] = {}
        matches = []
        for number in numbers:
            if match := self._match(shared, number, taken):
                matches.append(match)
                taken |= match
        is_numbered = all(record.sample is not None for record in records)
        is_whole_copy = len(matches) == len(numbers) and (is_numbered or differs)
        for match in matches:
            if is_whole_copy or any(record.is_long for record in match):
                for record, key in match.items():
                    record.key, record.is_stored = key, True
        return any(record.is_stored for record in records)

    def _match(self, shared: ByProblem, number: int, taken: Iterable[Record]) -> dict[Record, Key]:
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

    def _assign(self, first: Key, records: list[Record], is_new_draw: bool) -> int:
        """Number one problem's new records, and count the unnumbered ones that equal another.

        Unless the file is a new draw, a reply takes the place of a sample that failed earlier, and
        a failure is ignored if an earlier file answered it.
        """
        stored, next_number, equal = self._stored[first], 0, 0
        answered = stored.keys() - {r.key.sample for r in records if r.key and r.is_stored}
        digests = Counter(stored.values())
        failed = self._failed if is_new_draw else set()
        own_failures: set[int] = set()
        for record in records:
            if record.is_stored:
                continue
            if (
                record.failure
                and answered
                and not is_new_draw
                and record.sample in (None, *answered)
            ):
                answered.remove(min(answered) if record.sample is None else record.sample)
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
                equal += bool(
                    digests[record.digest] and record.length and record.sample != key.sample
                )
                stored[key.sample] = record.digest
                digests[record.digest] += 1
        return equal


def _once_each(records: list[Record], file: ReplyFile) -> list[Record]:
    """Keep one record of each numbered sample. A reply takes the place of its failed attempts."""
    first: dict[tuple[str, int], Record] = {}
    for record in sorted(records, key=lambda record: record.failure is not None):
        if record.sample is None:
            continue
        name = record.about.problem.id
        if (known := first.setdefault((name, record.sample), record)) is not record:
            record.key = None
            if not record.failure and record.digest != known.digest:
                what = f"the id {name}" if name else "the problem"
                cause = f"{what} and sample {record.sample} are repeated from {known.place}"
                file.broken.append(Broken(record.place, cause))
    return [record for record in records if record.key]
