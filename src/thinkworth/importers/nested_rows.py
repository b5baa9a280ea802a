"""Give a row that is nested in other JSON records what those records say of it."""

from thinkworth.files.row import Row, tidy
from thinkworth.importers.roles import PROBLEM_AND_RUN_ROLES, RUN_ROLES, mode_name
from thinkworth.records import Mode
from thinkworth.tasks.columns import ID, Columns


def with_outer_fields(row: Row, columns: Columns) -> Row:
    if row.outer is None:
        return row
    outer = with_outer_fields(row.outer, columns)
    stands_alone = columns.has(row, "gold") or any(n in row.fields for n in ID if n != "index")
    is_sample = not columns.has(row, "problem") and (
        columns.has(outer, "gold") or (columns.has(outer, "problem") and not stands_alone)
    )
    return _as_sample(row, outer, columns) if is_sample else _as_problem(row, outer, columns)


def _as_sample(row: Row, outer: Row, columns: Columns) -> Row:
    """The row is a reply to the outer record's problem, so an answer in it is the model's own."""
    names = columns.names
    totals = {name for role in names.keys() - PROBLEM_AND_RUN_ROLES for name in names[role]}
    ignored = (*names["id"], *(names["gold"] if columns.has(outer, "gold") else ()))
    fields = {name: value for name, value in outer.fields.items() if name not in totals}
    fields |= {name: value for name, value in row.fields.items() if name not in ignored}
    if row.key and not row.key.isdecimal():
        role = "mode" if _is_short_or_long(row.key) else "model"
        if not columns.has(row, role):
            fields |= dict.fromkeys(names[role][:1], row.key)
    return row._replace(fields=fields, place=outer.place)


def _as_problem(row: Row, outer: Row, columns: Columns) -> Row:
    """The row has its own problem, and takes only the outer record's model, task and mode."""
    fields = dict(row.fields)
    for role in RUN_ROLES:
        if columns.has(row, role):
            continue
        for name in columns.names[role]:
            value = outer.get(name)
            is_label = isinstance(value, str) and (role != "mode" or _is_short_or_long(value))
            if is_label or (role in columns.chosen and value is not None):
                fields[tidy(name)] = value
    role = "problem" if " " in (row.key or "") else "id"
    if row.key and role not in columns.chosen and not columns.has(row, role):
        fields[role] = row.key
    return row._replace(fields=fields)


def _is_short_or_long(name: str) -> bool:
    return mode_name(name) in tuple(Mode)
