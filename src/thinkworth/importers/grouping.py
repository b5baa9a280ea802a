"""Find rows that are samples of one problem, or replies of several models, and do not say so."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from thinkworth.files.row import Warn
from thinkworth.importers.checks import SWITCH_COLUMNS
from thinkworth.importers.reply_file import FileProblem, ReplyRecord
from thinkworth.records import Gold, Problem
from thinkworth.tasks.columns import flag

# A column repeats if it has at most this many values for each problem.
_MAX_DISTINCT_SHARE = 0.75
_ID_NAME = re.compile(
    r"(?!.*(?:answer|label|gold|class|choice)).*(?:id|idx|index|_no|_num|_number)"
)
_COUNTER_NAME = re.compile(
    r"(?:^|[._])(?:seed|samples?|trial|run|rep|repeat|repetition|rollout|attempt|try|draw|pass"
    r"|generation|gen|response|completion|idx|index|[ikn])(?:_(?:id|idx|index|no|num|number))?$"
    r"|(?:^|[._])(?:seed|idx|index)_"
)


def identify_by_column(problems: Sequence[FileProblem], warn: Warn) -> None:
    """Look for a column that groups rows as a problem's id would.

    Its values must repeat, and each must go with a single gold. If the column is named like an id,
    and the rows have neither an id nor a text, it becomes the id.
    """
    problems = [given for given in problems if not given.problem.text] or problems
    if len({given.problem.gold for given in problems}) < 2:
        return
    has_text = bool(problems[0].problem.text)
    count = len({(g.task, g.problem.fingerprint or g.problem.id or g.place) for g in problems})
    candidates = []
    # Beside texts, only a column's name can suggest that different texts are one problem.
    for name in (n for n in problems[0].problem.columns if _ID_NAME.fullmatch(n) or not has_text):
        golds: defaultdict[object, set[Gold | None]] = defaultdict(set)
        for given in problems:
            golds[given.task, given.problem.columns.get(name)].add(given.problem.gold)
        has_one_gold_each = all(len(each) == 1 for each in golds.values())
        if has_one_gold_each and len(golds) <= _MAX_DISTINCT_SHARE * count:
            candidates.append(name)
    id_like = list(filter(_ID_NAME.fullmatch, candidates))
    if len(id_like) == 1 and not (has_text or any(given.problem.id for given in problems)):
        for given in problems:
            given.problem = replace(given.problem, id=given.problem.columns.get(id_like[0], ""))
        message = (
            f"the column {id_like[0]} is taken for the problem's id, as each value has one gold"
        )
        warn("inferred_id", f"{message}; to use another, pass {flag('id')}")
    elif candidates:
        name = (id_like or candidates)[0]
        message = f"rows with one value of {name} have one gold, but count as different problems"
        flags = (
            f"{flag('id', name)} and {flag('problem', 'none')}" if has_text else flag("id", name)
        )
        warn("split_problems", f"{message}; if they are samples, pass {flags}")


def first_ids(problems: Iterable[tuple[str, Problem]], warn: Warn) -> dict[tuple[str, str], str]:
    """Map a task and id to the problem's first id, where ids count samples and not problems.

    That is so where most texts come under several ids. A benchmark that merely holds a few
    problems twice keeps them apart, as its authors count them.
    """
    # For each task and fingerprint, the gold under each id.
    by_task: defaultdict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    for task, problem in problems:
        if problem.id and (fingerprint := problem.fingerprint):
            by_task[task].setdefault(fingerprint, {})[problem.id] = problem.answers
    first: dict[tuple[str, str], str] = {}
    for task, by_text in by_task.items():
        copied = [ids for ids in by_text.values() if len(ids) > 1 and len(set(ids.values())) == 1]
        # Ids that come with several texts, as under several prompts, do not count samples.
        has_one_text = sum(map(len, by_text.values())) == len(set().union(*by_text.values()))
        counts = f"{task}: {sum(map(len, copied))} ids stand for {len(copied)} problems"
        if has_one_text and len(by_text) > 1 and 2 * len(copied) > len(by_text):
            first |= {(task, name): next(iter(ids)) for ids in copied for name in ids}
            warn("merged_ids", f"{counts}, whose copies count as samples")
        elif 10 * len(copied) > len(by_text):
            remedy = f"to know problems by their text alone, pass {flag('id', 'none')}"
            warn("split_problems", f"{counts}, but count as different ones; {remedy}")
    return first


def check_pooling(records: Iterable[ReplyRecord], warn: Warn) -> None:
    """Warn of a column that plays no role, yet divides each problem's replies as a model would.

    A setting divides most problems in the same way. A measurement, such as a latency, does not.
    """
    by_problem: defaultdict[object, list[dict[str, str]]] = defaultdict(list)
    for record in records:
        if record.key and record.labels:
            by_problem[record.key[:-1]].append(record.labels)
    sampled = [rows for rows in by_problem.values() if len(rows) > 1]
    settings = {}
    for name in sorted({n for rows in sampled for n in rows[0]} - SWITCH_COLUMNS):
        divisions = Counter(tuple(sorted(row.get(name, "") for row in rows)) for rows in sampled)
        ((division, problems),) = divisions.most_common(1)
        values = sorted(set(division) - {""})
        # A column named run numbers samples with r1 and r2, but not with base and tuned.
        is_counter = (
            _COUNTER_NAME.search(name) and len({v.rstrip("0123456789") for v in values}) == 1
        )
        if len(values) > 1 and 2 * problems > max(2, len(sampled)) and not is_counter:
            settings[name] = values
    if settings:
        # Of several such columns, one with names is likelier the setting than one with numbers.
        name = max(settings, key=lambda name: settings[name][0][:1].isalpha())
        examples = " and ".join(value[:40] for value in settings[name][:2])
        message = (
            f"each problem has replies under several values of {name}, such as {examples}, which "
            f"are pooled as samples; to keep them apart, pass {flag('model', name)} or "
            f"{flag('mode', name)}"
        )
        warn("pooled_column", message)
