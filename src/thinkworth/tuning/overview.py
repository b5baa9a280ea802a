"""What ``replay`` shows: the strategies that were named, or every curve that a run supports."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from thinkworth.records import Notice
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.load import LoadedStrategy
from thinkworth.strategies.protocol import Ladder, RunFacts, Strategy
from thinkworth.strategies.registry import built_in
from thinkworth.tuning.caveats import caveats
from thinkworth.tuning.oracle import oracle
from thinkworth.tuning.rows import Role, RowMaker, StrategyRow
from thinkworth.tuning.table import OutcomeTable

POINTS_SHOWN = 12
ORACLE = "For each problem, the cheapest mode or stop that is no worse than the baseline."


class Replay(Struct):
    rows: list[StrategyRow]
    against: str
    notices: list[Notice]
    is_overview: bool = False
    """No strategy was named, so the rows are all that the run supports."""


def named_rows(
    table: OutcomeTable, named: Sequence[LoadedStrategy], against: str, by: str | None = None
) -> Replay:
    """Return a row for each strategy, and then one for the baseline."""
    maker, strategies = RowMaker(table, by), {one.name: one.strategy for one in named}
    strategies.setdefault(against, table.against)
    for strategy in strategies.values():
        table.require(strategy)
    rows = [_row(maker, name, strategy) for name, strategy in strategies.items()]
    return Replay(rows, against, [*caveats(table, rows), *table.shortfalls([*strategies.values()])])


def overview(
    table: OutcomeTable, against: str, by: str | None = None, *, fit_switcher: bool = False
) -> Replay:
    """Return every mode, every curve and the oracle. A switcher's curve is cross-validated."""
    maker, facts = RowMaker(table, by), table.facts(answer_only=False)
    if fit_switcher:
        facts = facts._replace(pairs=table.pairs(table.paired & (table.texts != "")))
    shown: list[tuple[str | None, Strategy]] = [(None, OneMode(m)) for m in table.data.modes]
    shown += _curve_points(table, facts)
    shown = [(curve, strategy) for curve, strategy in shown if table.supports(strategy)]
    rows = []
    for curve, strategy in shown:
        row = _row(maker, str(strategy), strategy)
        row.curve, row.cross_validated = curve, strategy.requires.problem_text
        rows.append(row)
    if against not in (row.strategy for row in rows):
        rows.insert(len(table.data.modes), _row(maker, against, table.against))
    rows.append(maker.row("oracle", oracle(table), ORACLE, "oracle"))
    shortfalls = table.shortfalls([table.against, *(strategy for _, strategy in shown)])
    return Replay(rows, against, [*caveats(table, rows), *shortfalls], is_overview=True)


def role_of(strategy: Strategy) -> Role:
    return "mode" if strategy.single_mode == str(strategy) else "strategy"


def _row(maker: RowMaker, name: str, strategy: Strategy) -> StrategyRow:
    outcomes = maker.table.outcomes(strategy)
    return maker.row(name, outcomes, strategy.description, role_of(strategy))


def _curve_points(table: OutcomeTable, facts: RunFacts) -> Iterator[tuple[str, Strategy]]:
    for kind in built_in().values():
        for ladder in kind.ladders(facts):
            yield from ((ladder.name, strategy) for strategy in _shown(table, ladder))


def _shown(table: OutcomeTable, ladder: Ladder) -> Sequence[Strategy]:
    if ladder.shown is not None:
        return ladder.shown
    rungs = [strategy for strategy in ladder.rungs if table.supports(strategy)]
    spread = np.linspace(0, len(rungs) - 1, min(len(rungs), POINTS_SHOWN))
    return [rungs[round(at)] for at in spread]
