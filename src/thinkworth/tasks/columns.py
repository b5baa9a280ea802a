"""Which column of a row plays which role, in a file of problems or of replies.

A role's cell comes from the first column with a usual name that is not empty. If another column
contradicts it, a clear name wins over a vague one, with a warning. Otherwise the user must choose.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from thinkworth.errors import ThinkworthError, option
from thinkworth.files import cells
from thinkworth.files.nesting import is_chat
from thinkworth.files.row import Row, RowError, Warn, listing, log_warning, tidy, tidy_path
from thinkworth.tasks import names as usual
from thinkworth.tasks.conversations import problem_text, turns_of
from thinkworth.tasks.golds import is_another_gold

Roles = Mapping[str, tuple[str, ...]]
"""For each role, the names or paths of the columns that may play it."""
Cells = dict[str, Any]
"""A row's values by role, as the file holds them. A role whose cell is empty is left out."""

_CONTESTED_ROLES = ("gold", "response", "reasoning")
_SINGLE_VALUE_ROLES = ("model", "task", "mode", "id", "problem", "gold", "tokens")
_MAX_LABEL_LENGTH, _MAX_EXTRACT_LENGTH, _MAX_LAYOUTS = 200, 60, 64


def flag(role: str, name: str = "NAME") -> str:
    """Spell the option that names a role's column."""
    return option("column", f"{role}={name}")


def refuse(needs: Iterable[str]) -> None:
    """Stop with one message that names every flag that is needed, if any is."""
    if message := ". Also, ".join(needs):
        raise ThinkworthError(message)


class Columns:
    """The columns of one file, and the flags that the user must pass before it can be read."""

    def __init__(
        self, roles: Roles, chosen: Mapping[str, str] = {}, warn: Warn = log_warning
    ) -> None:
        """``chosen`` maps a role to the column that the user named, or to ``none``."""
        chosen = {"gold" if role == "answer" else role: name for role, name in chosen.items()}
        if unknown := chosen.keys() - roles.keys():
            raise ThinkworthError(f"no column plays the role {min(unknown)!r}: {', '.join(roles)}")
        self.warn = warn
        self.absent = {role for role, name in chosen.items() if name == "none"}
        self.chosen = {r: tidy_path(name) for r, name in chosen.items() if r not in self.absent}
        self.names = {
            role: tuple(name for name in names if name not in self.chosen.values())
            for role, names in roles.items()
        } | {role: (name,) for role, name in self.chosen.items()}
        self.known = frozenset(tidy(name) for names in self.names.values() for name in names)
        self.settled = set(chosen)
        """The roles whose columns are beyond question, so that no other can contradict them."""
        self.used: dict[str, str] = {}
        """The column from which each role was last read."""
        self.needs: dict[str, str] = {}
        """For each role that the file leaves unclear, the cause and the flag that settles it."""
        self._conflicts: dict[tuple[str, str, str], tuple[str, bool]] = {}
        """By role, column read and column passed over: the cause, and whether names decide it."""
        self._stand_ins: set[str] = set()
        """Columns that some row has used in place of one with a better name."""
        topics = {*self.names["subject"], *self.names["level"]}
        self._not_labels = set(self.known - set(map(tidy, topics)))
        self._layouts: dict[tuple[str, ...], dict[str, list[str]]] = {}
        self._last: tuple[Row | None, dict[str, list[str]]] = (None, {})

    def present(self, row: Row) -> dict[str, list[str]]:
        """Return each role's columns in a row. They are found once for each layout of a row."""
        if row is not self._last[0]:
            if (layout := (row.path, *row.paths())) not in self._layouts:
                if len(self._layouts) == _MAX_LAYOUTS:
                    self._layouts.clear()
                found = ((r, self._find(row, r)) for r in self.names if r not in self.absent)
                self._layouts[layout] = {role: names for role, names in found if names}
            self._last = row, self._layouts[layout]
        return self._last[1]

    def _find(self, row: Row, role: str) -> list[str]:
        tops = {*row.fields, row.path.partition(".")[0]}
        names = [n for n in self.names[role] if n.partition(".")[0] in tops or tidy(n) in tops]
        has_clear_name = any(row.has(name) for name in names if name not in usual.VAGUE_TEXTS)
        if role in usual.VARIATIONS and role not in self.settled and not has_clear_name:
            variations = filter(usual.VARIATIONS[role].fullmatch, row.paths())
            names += [name for name in variations if tidy(name) not in self.known]
            self._not_labels.update(names)
        return names

    def has(self, row: Row, role: str) -> bool:
        return any(map(row.has, self.present(row).get(role, ())))

    def value(self, row: Row, role: str) -> Any:
        """Return a role's cell, without looking for columns that contradict it."""
        return row.first(self.present(row).get(role, ()))

    def other_candidates(self, row: Row, role: str, used: str) -> list[str]:
        """Return the other columns whose names suggest a role."""
        present = self.present(row)
        taken = (used, *self.chosen.values(), *present.get("response", ()))
        lookalikes = [name for name in _lookalikes(role, *row.paths()) if name not in taken]
        return [name for name in dict.fromkeys(present[role] + lookalikes) if name != used]

    def cells(self, row: Row) -> Cells:
        """Return a row's cells, and note what is unclear about its columns."""
        for role, name in self.chosen.items():
            # A reply that failed may lack its nested details, such as usage.tokens.
            is_optional = role not in ("gold", "problem", "response")
            if not (row.has(name) or (is_optional and name.partition(".")[0] in row.fields)):
                raise RowError(f"no column {name} for the {role}; it has {listing(row.fields)}")
        found: Cells = {}
        for role, names in self.present(row).items():
            is_contested = role in _CONTESTED_ROLES and role not in self.settled
            for name in names:
                cell = row.get(name)
                if cell in (None, "") or (is_contested and _is_switch(role, name, cell)):
                    continue
                if is_contested:
                    name = self._choose(row, role, name, found.get("problem"))
                    cell = row.get(name)
                if type(cell) is dict and role in _SINGLE_VALUE_ROLES:
                    remedy = f"name one with {flag(role, f'{name}.FIELD')}"
                    self.needs.setdefault(role, f"{row.place}: {name} holds fields; {remedy}")
                else:
                    self.used[role], found[role] = name, cell
                break
        return found

    def _choose(self, row: Row, role: str, used: str, prompt: object) -> str:
        """Weigh a role's first filled column against the others, and return the one to read."""
        present = self.present(row)[role]

        def is_clear(name: str) -> bool:
            if role == "gold":
                return name in usual.CERTAIN_GOLDS
            return name in present and name not in usual.VAGUE_TEXTS

        def contradicts(used: str, other: str) -> bool:
            if role == "gold":
                return not usual.WEAK_GOLD.fullmatch(other) and is_another_gold(row, used, other)
            if _is_switch(role, other, row.get(other)):
                return False
            return _is_another_text(row.get(used), row.get(other), other in present, prompt)

        if role == "gold" and any(map(is_clear, present[: present.index(used)])):
            self._stand_ins.add(used)
        for other in self.other_candidates(row, role, used):
            if not contradicts(used, other):
                continue
            is_fuller = role != "gold" and _first_text(row.get(used)) in _first_text(row.get(other))
            if is_fuller and other in present:  # such as the same reply with its trace
                self._stand_ins.add(used := other)
                continue
            if is_clear(other) and not is_clear(used):
                used, other = other, used
                if not contradicts(used, other):
                    continue
            self.add_conflict(row, role, used, other, is_clear(used) and not is_clear(other))
        return used

    def add_conflict(self, row: Row, role: str, used: str, other: str, is_decided: bool) -> None:
        if (role, used, other) not in self._conflicts:
            ours, theirs = (repr(str(row.get(name))[:40]) for name in (used, other))
            cause = f"{row.place}: the columns {used} ({ours}) and {other} ({theirs})"
            self._conflicts[role, used, other] = cause, is_decided

    def finish(self) -> None:
        """Turn each conflict into a warning if the names decide it, or else into a need."""
        for (role, used, other), (cause, is_decided) in self._conflicts.items():
            self.used[role] = used
            if is_decided and other not in self._stand_ins:
                remedy = f"the {role} is {used}, unless you pass {flag(role, other)}"
                self.warn(f"rival_{role}", f"{cause} differ; {remedy}")
            else:
                remedy = f"pass {flag(role, used)} or {flag(role, other)}"
                self.needs.setdefault(role, f"{cause} could both be the {role}; {remedy}")

    def note_no_golds(self, row: Row, name: str) -> None:
        """Say that a file has no golds, or ask if a column of its first row looks like one."""
        unused = {n: v for n, v in self._unused(row) if v and not isinstance(v, bool)}
        plain = (n for n, value in unused.items() if not isinstance(cells.items(value)[0], dict))
        message = f"{name} has no golds, so its replies are not scored"
        if "gold" in self.absent or not unused:
            self.warn("no_golds", message)
        elif likely := next(filter(usual.MAYBE_GOLD.fullmatch, plain), None):
            self.needs["gold"] = (
                f"{row.place}: no answer column has a usual name; pass {flag('gold', likely)} if "
                f"that is the gold, or {flag('gold', 'none')} if there are no golds"
            )
        else:
            remedy = f"if they are in one of {listing(unused)}, name it with {flag('gold')}"
            self.warn("no_golds", f"{message}; {remedy}")

    def in_use(self, roles: Iterable[str]) -> str:
        return "columns used: " + ", ".join(f"{r}={self.used[r]}" for r in roles if r in self.used)

    def names_path(self, row: Row) -> bool:
        """Whether the user named a field of this row in full, which picks its list of rows."""
        return bool(row.path) and any(n.startswith(f"{row.path}.") for n in self.chosen.values())

    def split_parallel_lists(self, row: Row) -> list[Row]:
        """Turn ``{"question": [...], "answer": [...]}`` into rows. Other rows stay as they are."""
        text, name = self.value(row, "problem"), self.value(row, "id")
        if isinstance(text or name, str | int):
            return [row]
        gold, reply = self.value(row, "gold"), self.value(row, "response")
        given = [cell for cell in (text or name, gold, reply) if cell is not None]
        if not (given and all(type(cell) is list and len(cell) == len(given[0]) for cell in given)):
            return [row]
        if text:
            is_parallel = all(isinstance(item, str) or turns_of(item) for item in text)
        else:  # one problem may also have several answers and several replies, but not several ids
            is_parallel = bool(name) or (len(given) > 1 and len(gold) > 1 and not is_chat(reply))
        if not is_parallel:
            return [row]
        # A nested field's item goes under its flattened name, which Row.get looks for first.
        nested = (name for names in self.present(row).values() for name in names if "." in name)
        fields = row.fields | {tidy(name): row.get(name) for name in nested}
        lists = {n: v for n, v in fields.items() if type(v) is list and len(v) == len(given[0])}
        items = ({n: values[at] for n, values in lists.items()} for at in range(len(given[0])))
        return [
            row._replace(place=f"{row.place}, item {number}", fields=row.fields | item)
            for number, item in enumerate(items, 1)
        ]

    def labels(self, row: Row) -> dict[str, str]:
        """Return the short values in the columns that play no role, for slicing results by."""
        labels = {name: _label(value) for name, value in self._unused(row)}
        return {name: label for name, label in labels.items() if label is not None}

    def _unused(self, row: Row) -> Iterator[tuple[str, Any]]:
        for name in sorted(row.fields.keys() - self._not_labels):
            if isinstance(value := row.fields[name], dict):
                yield from ((f"{name}.{tidy(part)}", inner) for part, inner in value.items())
            else:
                yield name, value


@lru_cache(maxsize=_MAX_LAYOUTS)
def _lookalikes(role: str, *names: str) -> list[str]:
    return [*filter(usual.LOOKALIKES[role].fullmatch, names)] if role in usual.LOOKALIKES else []


def _first_text(cell: object) -> str:
    first = cell[0] if isinstance(cell, list) and cell else cell
    return first.strip() if isinstance(first, str) else ""


def _is_switch(role: str, name: str, cell: object) -> bool:
    """Whether a column that is named like a trace only says whether or how the model thought."""
    is_no_trace = cells.is_setting if name in usual.VAGUE_TEXTS else cells.is_flag
    return role == "reasoning" and is_no_trace(cell)


def _is_another_text(used: object, other: object, has_usual_name: bool, prompt: object) -> bool:
    """Whether a cell is more than a part of a reply, the answer taken from it, or the prompt."""
    reply, text = _first_text(used), _first_text(other)
    is_short = len(text) < _MAX_EXTRACT_LENGTH and "boxed" not in text
    if not reply or text in reply or (not has_usual_name and (is_short or " " not in text)):
        return False
    if is_short and (len(reply) >= _MAX_EXTRACT_LENGTH or ("boxed" in reply and " " not in text)):
        return False
    problem = problem_text(prompt)
    return not (len(problem) > 10 and problem in text and problem not in reply)


def _label(value: object) -> str | None:
    if isinstance(value, list) and 0 < len(value) < 10 and all(isinstance(v, str) for v in value):
        value = ", ".join(item.strip() for item in value)
    if isinstance(value, list | dict | bytes) or len(str(value)) > _MAX_LABEL_LENGTH:
        return None
    return cells.name(value if isinstance(value, str | int | float | None) else str(value))
