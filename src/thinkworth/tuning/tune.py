"""Run the choice on a table of outcomes, and measure the whole procedure on unseen problems."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from thinkworth.backends.blocking import run_blocking
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Key, Mode, Notice
from thinkworth.strategies.goal import Goal
from thinkworth.strategies.protocol import Ladder, Strategy
from thinkworth.strategies.registry import built_in, is_built_in
from thinkworth.tuning import recommendation
from thinkworth.tuning.caveats import caveats
from thinkworth.tuning.choosing import SLICE_FACTOR, Chooser, Pick, limited, protected_groups
from thinkworth.tuning.draws import draws_of
from thinkworth.tuning.overview import role_of
from thinkworth.tuning.recommendation import Recommendation
from thinkworth.tuning.replay import ReplayContext
from thinkworth.tuning.rows import RowMaker, StrategyRow
from thinkworth.tuning.table import Outcomes, OutcomeTable

FOLDS = 10

LaddersFor = Callable[[Any], list[Ladder]]
"""Given the positions of the problems that may be learned from, the ladders to climb."""


class Tuning(Struct, kw_only=True):
    rows: list[StrategyRow]
    """The baseline, and the best of each kind that meets the goal, on the problems tuned on."""
    chosen: StrategyRow
    """Its figures are those of the whole procedure, on problems that it did not tune on."""
    against: str
    goal: Goal
    problems_needed: int | None
    """About how many problems it would take, where these cannot support the promise."""
    recommendation: Recommendation
    notices: list[Notice]


class Stop(NamedTuple):
    """What a strategy makes of one stored reply of the baseline."""

    at: int | None
    """The tokens after which it stops that reply's trace, if it does."""
    answer: str | None
    changed: bool


def ladders_for(
    table: OutcomeTable, goal: Goal, own: Sequence[Strategy] = (), *, answer_only: bool = False
) -> LaddersFor:
    """Every built-in strategy is tried, unless the user has named some."""
    for strategy in own:
        table.require(strategy)
    # More samples cost more than the baseline, so they can win only under a budget alone.
    wants_less = bool(limited(table.baseline, goal))
    votes = table.against.requires.samples.get(Mode.LONG, 1) if wants_less else None
    facts = table.facts(answer_only=answer_only, votes=votes)
    learnable = table.paired & (table.texts != "")

    def ladders(problems: Any) -> list[Ladder]:
        run = facts
        if learnable.any():
            run = facts._replace(pairs=table.pairs(problems[learnable[problems]]))
        if not own:
            return [ladder for kind in built_in().values() for ladder in kind.ladders(run)]
        found = []
        for strategy in own:
            offered = [] if is_built_in(strategy) else type(strategy).ladders(run)
            found += offered or [Ladder(str(strategy), [strategy])]
        return found

    return ladders


def tune(
    table: OutcomeTable, goal: Goal, ladders: LaddersFor, against: str, by: str | None = None
) -> tuple[Tuning, Strategy]:
    """Return the result, and the strategy to save, which may be the baseline."""
    check_promisable(table, goal)
    maker, everything = RowMaker(table, by), np.arange(len(table.tasks))

    def row(pick: Pick) -> StrategyRow:
        strategy = pick.strategy
        return maker.row(str(strategy), pick.outcomes, strategy.description, role_of(strategy))

    offered, chooser = ladders(everything), Chooser(maker, goal, everything)
    picks = chooser.picks(offered)
    baseline = row(Pick(table.against, table.baseline))
    baseline.strategy = against
    best, chosen, needed = chooser.best(picks), baseline, None
    rival = recommendation.unproven_mode(table, goal, best.outcomes if best else table.baseline)
    held_out = _cross_validated(maker, goal, ladders) if best and not rival else None
    if best and held_out:
        chosen = row(best._replace(outcomes=held_out))
        chosen.cross_validated = True
        advice = recommendation.use(chosen, against, goal)
    else:
        needed = _problems_needed(chooser, offered, len(everything))
        unproven = row(Pick(rival, table.outcomes(rival))) if rival else None
        has_options = any(map(table.supports, _other_rungs(offered, table.against)))
        advice = recommendation.keep(
            baseline, goal, needed, unproven, has_options, fits=chooser.fits(table.baseline)
        )
    rows = [baseline, *map(row, picks)]
    tuning = Tuning(
        rows=rows,
        chosen=chosen,
        against=against,
        goal=goal,
        problems_needed=needed,
        recommendation=advice,
        notices=[
            *caveats(table, [baseline, chosen]),
            *table.shortfalls([table.against, *_mostly_supported(table, offered)]),
            *_imported_probes(table, chosen),
            *_hard_hit(maker, goal, held_out or table.baseline),
        ],
    )
    return tuning, best.strategy if best and held_out else table.against


def check_promisable(table: OutcomeTable, goal: Goal) -> None:
    if goal.max_accuracy_loss is not None and not table.data.has_golds:
        raise ThinkworthError(
            f"{option('max_accuracy_loss')} needs a gold for every problem; without golds, "
            f"{option('max_changed')} bounds the loss of accuracy too"
        )
    if anonymous := sum(case.problem.anonymous for case in table.data.cases):
        raise ThinkworthError(
            f"{anonymous} problems have neither an id nor a text, so samples of one problem would "
            f"count as several problems: import them with {option('column', 'id=NAME')} or "
            f"{option('column', 'problem=NAME')}"
        )


def stops_of(table: OutcomeTable, strategy: Strategy) -> dict[Key, Stop]:
    """Return what a strategy does in place of each of the baseline's stored replies."""
    covered = table.coverage(strategy).covered & table.measured
    draws, _ = draws_of([table.data.cases[at] for at in np.flatnonzero(covered)], table.against)

    async def replay() -> dict[Key, Stop]:
        stops = {}
        for draw in draws:
            own = await ReplayContext(strategy, *draw).solve()
            baseline = await table.replayer.baseline_reply(draw)
            changed = (await table.replayer.outcome(strategy, draw)).changed
            at = own.stop.tokens if own.stop and own.original is baseline.original else None
            stops[baseline.key] = Stop(at, own.answer, changed == 1)
        return stops

    return run_blocking(replay())


def _cross_validated(maker: RowMaker, goal: Goal, ladders: LaddersFor) -> Outcomes | None:
    """Give each problem the choice that was made without it.

    It is ``None`` if most folds keep the baseline. The problems are then so nearly too few that
    nothing can be said of how the choice does on others.
    """
    table = maker.table
    cases = table.data.cases
    # A fingerprint is a hash, so this spreads each task evenly over the folds, and at random.
    order = sorted(range(len(cases)), key=lambda at: (cases[at].task, cases[at].fingerprint))
    fold = np.argsort(order) % FOLDS
    outcomes, chose = table.baseline, []
    for number in np.unique(fold):
        others = np.flatnonzero(fold != number)
        if not table.measured[others].any():
            return None
        chooser = Chooser(maker, goal, others)
        pick = chooser.best(chooser.picks(ladders(others)))
        chose.append(pick is not None)
        if pick:
            outcomes = pick.outcomes.where(fold == number, outcomes)
    return outcomes if 2 * sum(chose) > len(chose) else None


def _problems_needed(chooser: Chooser, ladders: Sequence[Ladder], held: int) -> int | None:
    """Every fold must have enough too. The count is rounded up to two digits."""
    if not (count := chooser.problems_needed(ladders)):
        return None
    count = max(held, count) * FOLDS // (FOLDS - 1) + 1
    step: int = 10 ** max(0, len(str(count)) - 2)
    return -(-count // step) * step


def _other_rungs(ladders: Sequence[Ladder], baseline: Strategy) -> Iterator[Strategy]:
    return (rung for ladder in ladders for rung in ladder.rungs if rung != baseline)


def _mostly_supported(table: OutcomeTable, ladders: Sequence[Ladder]) -> Iterator[Strategy]:
    """Yield a rung of each ladder that the run was evidently made for."""
    for ladder in ladders:
        rungs = (rung for rung in ladder.rungs if table.coverage(rung).covered.mean() >= 0.5)
        if ladder.weight and (first := next(rungs, None)):
            yield first


def _imported_probes(table: OutcomeTable, chosen: StrategyRow) -> Iterator[Notice]:
    if chosen.probe_cost > 0 and not all(run.manifest.spacing for run in table.data.runs):
        yield Notice(
            "imported_probes",
            "the probes were made by another tool, whose cue and places differ from ours, so the "
            "promise does not carry over to live probes: confirm it with `thinkworth run`",
        )


def _hard_hit(maker: RowMaker, goal: Goal, held_out: Outcomes) -> Iterator[Notice]:
    """The choice spares every group on the problems tuned on. A fold's choice may not have."""
    for losses, limit in limited(held_out, goal):
        for name, group in protected_groups(maker).items():
            if (loss := losses[group].mean()) > SLICE_FACTOR * limit + 1e-9:
                yield Notice(
                    "uneven_loss",
                    f"under cross-validation {name} lost {loss * 100:.1f} points, over "
                    f"{SLICE_FACTOR} times the goal: tune on more such problems if you serve them",
                )
