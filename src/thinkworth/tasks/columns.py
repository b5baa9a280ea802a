"""Which column of a row plays which role: one with a usual name, unless the user names another."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from thinkworth.files import cells
from thinkworth.files.nesting import is_chat
from thinkworth.files.row import Row, RowError, Warn, listing, tidy, tidy_path
from thinkworth.records import Notice, ThinkworthError, option
from thinkworth.tasks.conversations import turns_of

TEXT = (
    *("problem", "question", "problem_text", "question_text", "query", "prompt", "input"),
    *("origin_prompt", "problem_statement", "messages", "conversation", "conversations"),
    *("body.messages", "request.messages", "request.body.messages", "body.input", "request.input"),
)
GOLD = (
    *("gold", "gold_answer", "answers", "final_answer", "expected_answer", "ground_truth"),
    *("correct_answer", "reference_answer", "answer", "gt", "target", "expected", "reference"),
    *("label", "solution", "reward_model.ground_truth", "standard_answer", "answer_key"),
    *("true_answer", "golden_answer", "metadata.answer", "metadata.solution"),
)
ID = (
    *("problem_id", "id", "question_id", "unique_id", "problem_idx", "doc_id", "idx", "uid"),
    "index",
)
SUBJECT = ("subject", "type", "problem_type", "subfield", "domain", "category", "topic")
LEVEL = ("level", "difficulty")
PROBLEM_ROLES: dict[str, tuple[str, ...]] = {
    "id": ID,
    "problem": TEXT,
    "gold": GOLD,
    "choices": ("choices", "options", "answer_choices"),
    "gold_index": ("gold_index", "answer_index", "answer_idx", "correct_index"),
    "subject": SUBJECT,
    "level": LEVEL,
}
"""The usual names of each role's column, in order of preference."""

VAGUE_NAMES = {
    *("output", "outputs", "model_answer", "code", "text", "content", "prediction", "predictions"),
    *("predict", "reasoning", "thinking"),
}
"""Names of replies and traces that are also given to solutions, problems and extracted answers."""
# A column whose name fits one of these plays the role, unless another has a usual and clear name.
_OTHER_NAMES = {
    "gold": re.compile(
        r"(?:\w+\.)?(?:(?:gold|golden|g?truth|ground_?truth|gt)(?:_answers?|_ans|_label)?"
        r"|(?:expected|reference|ref|target|true|correct|official)_(?:final_)?(?:answers?|ans))"
    ),
    "response": re.compile(
        r"(?:raw|full|llm|model|assistant|generated|sampled)_"
        r"(?:response|generation|completion|reply|output)s?|(?:response|completion|output)_texts?"
        r"|(?:generated|sampled)_texts?"
    ),
}
_MAX_LABEL_LENGTH = 200


def flag(role: str, name: str = "NAME") -> str:
    """Spell the option that names a role's column."""
    return option("column", f"{role}={name}")


class Conflict(NamedTuple):
    """The first row in which two columns that could play one role disagree."""

    place: str
    values: tuple[str, str]
    is_settled: bool
    """The first column's name is so much more specific that it wins."""


class Columns:
    """The columns of one file, and the flags that the user must pass before it can be read."""

    def __init__(self, roles: Mapping[str, tuple[str, ...]], chosen: Mapping[str, str]) -> None:
        """``chosen`` maps a role to the column that the user named, or to ``none``."""
        chosen = {"gold" if role == "answer" else role: name for role, name in chosen.items()}
        if unknown := chosen.keys() - roles.keys():
            raise ThinkworthError(f"no column plays the role {min(unknown)!r}: {', '.join(roles)}")
        self.absent = {role for role, name in chosen.items() if name == "none"}
        self.chosen = {r: tidy_path(name) for r, name in chosen.items() if r not in self.absent}
        self.names = {
            role: tuple(name for name in names if name not in self.chosen.values())
            for role, names in roles.items()
        } | {role: (name,) for role, name in self.chosen.items()}
        self.known = frozenset(tidy(name) for names in self.names.values() for name in names)
        self.settled = set(chosen)
        """The roles whose columns are beyond question, so that no other can contradict them."""
        self.needs: dict[str, str] = {}
        """For each role that the file leaves unclear, the cause and the flag that settles it."""
        self.conflicts: dict[tuple[str, str, str], Conflict] = {}
        """By role, the column that is read, and the one that disagrees with it."""
        self.stand_ins: set[str] = set()
        """Columns that some row has used in place of a preferred one."""
        self._not_labels = {
            tidy(name)
            for role, names in self.names.items()
            for name in names
            if role not in ("subject", "level")
        }
        self._row: Row | None = None
        self._layout: object = None
        self._present: dict[str, list[str]] = {}

    def present(self, row: Row) -> dict[str, list[str]]:
        """Return each role's columns in a row. Rows mostly have the columns of the one before."""
        if row is self._row:
            return self._present
        self._row = row
        if self._layout != (layout := (row.path, *row.fields)):
            self._layout = layout
            found = {role: self._find(row, role) for role in self.names if role not in self.absent}
            self._present = {role: names for role, names in found.items() if names}
        return self._present

    def _find(self, row: Row, role: str) -> list[str]:
        tops = {*row.fields, row.path.partition(".")[0]}
        names = [n for n in self.names[role] if n.partition(".")[0] in tops or tidy(n) in tops]
        has_clear_name = any(row.has(name) for name in names if name not in VAGUE_NAMES)
        if role in _OTHER_NAMES and role not in self.settled and not has_clear_name:
            unused = (name for name in row.paths() if tidy(name) not in self.known)
            others = list(filter(_OTHER_NAMES[role].fullmatch, unused))
            self._not_labels.update(others)
            names += others
        return names

    def value(self, row: Row, role: str) -> Any:
        names = self.present(row).get(role)
        return row.first(names) if names else None

    def has(self, row: Row, role: str) -> bool:
        return any(map(row.has, self.present(row).get(role, ())))

    def check_chosen(self, row: Row) -> None:
        for role, name in self.chosen.items():
            # A reply that failed may lack its nested details, such as usage.tokens.
            optional = role not in ("gold", "problem", "response")
            if not (row.has(name) or (optional and name.partition(".")[0] in row.fields)):
                raise RowError(f"no column {name} for the {role}; it has {listing(row.fields)}")

    def names_path(self, row: Row) -> bool:
        """Whether the user named a field of this row in full, which picks its list of rows."""
        return bool(row.path) and any(n.startswith(f"{row.path}.") for n in self.chosen.values())

    def split_parallel_lists(self, row: Row) -> list[Row]:
        """Turn ``{"question": [...], "answer": [...]}`` into rows. Other rows stay as they are."""
        text, name, gold, reply = (
            self.value(row, r) for r in ("problem", "id", "gold", "response")
        )
        given = [cell for cell in (text or name, gold, reply) if cell is not None]
        if not (given and all(type(cell) is list and len(cell) == len(given[0]) for cell in given)):
            return [row]
        if text:
            is_parallel = all(isinstance(item, str) or turns_of(item) for item in text)
        else:  # one problem may also have several answers and several replies, but not several ids
            is_parallel = bool(name) or (len(given) > 1 and len(gold) > 1 and not is_chat(reply))
        if not is_parallel:
            return [row]
        lists = {n: v for n, v in row.fields.items() if type(v) is list and len(v) == len(given[0])}
        return [
            row._replace(
                place=f"{row.place}, item {at + 1}",
                fields=row.fields | {name: values[at] for name, values in lists.items()},
            )
            for at in range(len(given[0]))
        ]

    def unused(self, row: Row) -> Iterator[tuple[str, Any]]:
        """Yield the columns that play no role, and the fields directly inside them."""
        for name in sorted(row.fields.keys() - self._not_labels):
            if isinstance(value := row.fields[name], dict):
                yield from ((f"{name}.{tidy(part)}", inner) for part, inner in value.items())
            else:
                yield name, value

    def labels(self, row: Row) -> dict[str, str]:
        """Return the short values in the columns that play no role, for slicing results by."""
        labels = {name: _label(value) for name, value in self.unused(row)}
        return {name: label for name, label in labels.items() if label is not None}

    def in_use(self, row: Row, roles: Iterable[str]) -> str:
        """Describe the columns that a row is read from, as in ``gold=target, response=output``."""
        overruled = {other for _, _, other in self.conflicts}
        used = []
        for role in roles:
            names = [name for name in self.present(row).get(role, ()) if name not in overruled]
            used += [f"{role}={name}" for name in names if row.first([name]) is not None][:1]
        return "columns used: " + ", ".join(used)

    def finish(self, warn: Warn) -> None:
        """Turn each conflict into a warning if the names settle it, or else into a need."""
        for (role, used, other), conflict in self.conflicts.items():
            ours, theirs = (repr(value[:40]) for value in conflict.values)
            cause = f"{conflict.place}: the columns {used} ({ours}) and {other} ({theirs})"
            if conflict.is_settled and other not in self.stand_ins:
                remedy = f"the {role} is {used}, unless you pass {flag(role, other)}"
                warn(Notice(f"rival_{role}", f"{cause} differ; {remedy}"))
            else:
                remedy = f"pass {flag(role, used)} or {flag(role, other)}"
                self.needs.setdefault(role, f"{cause} could both be the {role}; {remedy}")


def refuse(needs: Iterable[str]) -> None:
    """Stop with one message that names every flag that is needed, if any is."""
    if message := ". Also, ".join(needs):
        raise ThinkworthError(message)


def _label(value: object) -> str | None:
    if isinstance(value, list) and 0 < len(value) < 10 and all(isinstance(v, str) for v in value):
        value = ", ".join(item.strip() for item in value)
    if isinstance(value, list | dict | bytes) or len(str(value)) > _MAX_LABEL_LENGTH:
        return None
    return cells.name(value if isinstance(value, str | int | float | None) else str(value))
