"""The table of outcomes: what each strategy scores and spends on each problem."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode, Notice, Price
from thinkworth.strategies.builtin.early_exit import EarlyExit
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.protocol import RunFacts, Strategy
from thinkworth.switcher.pairs import Floats, Origin, Pairs
from thinkworth.tuning.coverage import Coverage, Mask, coverage, covers_any
from thinkworth.tuning.draws import Replayer, draws_of
from thinkworth.tuning.recordings import Recordings
from thinkworth.tuning.sweep import EarlyExitSweep

MAX_BUDGETS, MAX_VOTES = 32, 64
SHORT, LONG = OneMode(Mode.SHORT.value), OneMode(Mode.LONG.value)


class Outcomes(NamedTuple):
    """One strategy's column of the table: for each problem, the means of ``Outcome``'s fields.

    A problem that the strategy cannot be replayed on has the baseline's score and tokens, and the
    worst losses.
    """

    score: Floats
    changed: Floats
    worst_loss: Floats
    """The baseline's score minus this one, with all that is unknown counted against it."""
    tokens: Floats
    thinking: Floats
    probing: Floats
    prompt_tokens: Floats
    cached_tokens: Floats
    thought: Floats
    estimated: Floats
    covered: Floats
    """1 where it was replayed."""

    def of(self, problems: Any) -> "Outcomes":
        return Outcomes(*(column[problems] for column in self))

    def where(self, problems: Mask, otherwise: "Outcomes") -> "Outcomes":
        return Outcomes(*np.where(problems, self, otherwise))


class OutcomeTable:
    def __init__(self, data: Recordings, baseline: Strategy, price: Price | None = None) -> None:
        self.data, self.price = data, price
        self.tasks = np.array([case.task for case in data.cases], object)
        self._coverage: dict[str, Coverage] = {}
        self._supported: dict[str, bool] = {}
        self._sweeps: dict[bytes, EarlyExitSweep] = {}
        self._outcomes: dict[str, tuple[Strategy, Outcomes]] = {}
        """Each strategy is kept too, since its ``repr`` may hold an address."""
        self.against = self._as_stored(baseline)
        self.replayer = Replayer(self.against)
        self.measured = self.coverage(self.against).covered
        """The problems that the baseline can be replayed on."""
        try:
            self.require(baseline)
        except ThinkworthError as error:
            raise ThinkworthError(f"{error}. {option('against')} names another baseline") from None
        means = np.zeros((len(Outcomes._fields), len(data.cases)))
        means[:, self.measured] = self._replay(self.against, self.measured)
        zeros = np.zeros(len(data.cases))
        self.baseline = Outcomes(*means)._replace(changed=zeros, worst_loss=zeros)

    def coverage(self, strategy: Strategy) -> Coverage:
        requires = self._as_stored(strategy).requires
        if repr(requires) not in self._coverage:
            self._coverage[repr(requires)] = coverage(self.data, requires)
        return self._coverage[repr(requires)]

    def supports(self, strategy: Strategy) -> bool:
        requires = self._as_stored(strategy).requires
        if repr(requires) not in self._supported:
            self._supported[repr(requires)] = covers_any(self.data, requires, self.measured)
        return self._supported[repr(requires)]

    def require(self, strategy: Strategy) -> None:
        if not self.supports(strategy):
            lacking = self.coverage(strategy).lacking or "problems in common with the baseline"
            raise ThinkworthError(f"the run cannot support {strategy}: it lacks {lacking}")

    def shortfalls(self, strategies: Sequence[Strategy]) -> Iterator[Notice]:
        """Say what the problems lack on which these strategies could not be replayed."""
        each = [self.coverage(strategy) for strategy in strategies]
        for lacking, covered in {one.lacking: one.covered for one in each if one.lacking}.items():
            yield Notice(
                "unsupported_problems",
                f"{np.sum(~covered)} of {len(covered)} problems lack {lacking}. The strategies "
                "that need this leave them out, and a promise counts each as a loss",
            )

    def outcomes(self, strategy: Strategy) -> Outcomes:
        strategy = self._as_stored(strategy)
        if strategy == self.against:
            return self.baseline
        if not strategy.single_mode and (routed := self._routed(strategy)):
            return routed
        key = repr(strategy)  # A user's strategy may have settings that cannot be hashed.
        if key not in self._outcomes:
            self._outcomes[key] = strategy, self._compared(strategy)
        return self._outcomes[key][1]

    def cost(self, outcomes: Outcomes) -> Floats:
        """Return what is to be saved: money where there is a price, and else generated tokens."""
        if self.price is None:
            return outcomes.tokens
        money: Floats = self.price.cost(
            outcomes.prompt_tokens, outcomes.tokens, outcomes.cached_tokens
        )
        return money

    def facts(self, *, answer_only: bool, votes: int | None = None) -> RunFacts:
        """``votes`` is by default as many long samples as the usual problem has."""
        data, budgets = self.data, self.data.budgets
        if len(budgets) > MAX_BUDGETS:  # Large budgets differ little, so they are thinned.
            spread = np.geomspace(budgets[0], budgets[-1], 2 * MAX_BUDGETS)
            nearest = np.abs(np.array(budgets)[:, None] - spread).argmin(0)
            budgets = [budgets[at] for at in np.unique(nearest)]
        held = sorted(len(case.long) for case in data.cases)[(len(data.cases) - 1) // 2]
        return RunFacts(
            modes=data.modes_by_cost,
            budgets=budgets[::-1],
            votes=votes or min(held, MAX_VOTES),
            has_text=all(sample.has_text for sample in data.traces),
            answer_only=answer_only,
        )

    @cached_property
    def paired(self) -> Mask:
        """The problems that have replies in both short and long mode."""
        return self.coverage(SHORT).covered & self.coverage(LONG).covered & self.measured

    @cached_property
    def texts(self) -> Any:
        return np.array([case.problem.text for case in self.data.cases], object)

    def pairs(self, problems: Any) -> Pairs:
        """Return the columns of short and long mode, for some of the ``paired`` problems."""
        made = [run.manifest.generation for run in self.data.runs if run.manifest.generation]
        prompts = sorted({mode.prompt for how in made for mode in how.modes.values()})
        origin = Origin(self.data.model, made[0].family if made else None, prompts)
        short, long = self.outcomes(SHORT), self.outcomes(LONG)
        if self.data.has_golds:
            scores = short.score, long.score
        else:  # With no golds, a mode is right where it gives the baseline's answer.
            scores = 1 - short.changed, 1 - long.changed
        labels = np.arange(len(self.tasks)), self.tasks, self.texts
        return Pairs(*labels, *scores, short.tokens, long.tokens, origin)[problems]

    def _as_stored(self, strategy: Strategy) -> Strategy:
        """A budget is read from its own mode where the run has that, and else from probes."""
        mode = strategy.single_mode
        return OneMode(mode) if mode and mode in self.data.modes else strategy

    def _routed(self, strategy: Strategy) -> Outcomes | None:
        """A strategy that picks a mode from the problem alone has that mode's outcomes."""
        covered = self.coverage(strategy).covered
        modes = np.full(len(covered), "", object)
        for at in np.flatnonzero(covered):
            if (route := strategy.route(self.texts[at])) is None:
                return None
            modes[at] = route.mode
        routed = self._unknown
        for mode in set(modes[covered]):
            routed = self.outcomes(OneMode(mode)).where(modes == mode, routed)
        return routed

    @cached_property
    def _unknown(self) -> Outcomes:
        ones = np.ones(len(self.tasks))
        return self.baseline._replace(changed=ones, worst_loss=ones, covered=0 * ones)

    def _compared(self, strategy: Strategy) -> Outcomes:
        covered = self.coverage(strategy).covered & self.measured
        means = np.array(self._unknown)
        if covered.any():
            own = Outcomes(*self._replay(strategy, covered))
            # In ``_replay``'s columns the third is still the penalty alone.
            worst_loss = self.baseline.score[covered] - own.score + own.worst_loss
            missing = self._missing_share(strategy)[covered]
            means[:, covered] = own._replace(
                changed=own.changed + missing * (1 - own.changed),
                worst_loss=worst_loss + missing * (1 - worst_loss),
            )
        return Outcomes(*means)

    def _replay(self, strategy: Strategy, problems: Mask) -> Floats:
        """Return the mean of each field of ``Outcome`` for each problem, and a row of ones."""
        cases = [self.data.cases[at] for at in np.flatnonzero(problems)]
        draws, counts = draws_of(cases, strategy)
        if type(strategy) is EarlyExit:  # It has hundreds of settings, so they share their work.
            if problems.tobytes() not in self._sweeps:
                self._sweeps[problems.tobytes()] = EarlyExitSweep(self.replayer, draws)
            outcomes = self._sweeps[problems.tobytes()].outcomes(strategy)
        else:
            outcomes = self.replayer.outcomes(strategy, draws)
        sums = np.add.reduceat(outcomes, np.cumsum([0, *counts[:-1]]))
        return np.vstack([sums.T / counts, np.ones(len(counts))])

    def _missing_share(self, strategy: Strategy) -> Floats:
        """Return, for each problem, the share of the samples in play that are missing."""
        share = np.zeros(len(self.tasks))
        for mode in {*strategy.requires.samples, *self.against.requires.samples}:
            for at, case in enumerate(self.data.cases):
                if missing := case.missing.get(mode):
                    held = len(case.samples.get(mode, ()))
                    share[at] = max(share[at], missing / (held + missing))
        return share
