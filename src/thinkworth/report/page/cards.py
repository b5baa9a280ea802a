"""What the page says first: the score, which model is the best, and the one recommendation."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from thinkworth.analysis.ranking import RowsByTask, on_shared_problems, rank
from thinkworth.analysis.summary import Result, average, summarize
from thinkworth.records import Mode
from thinkworth.report.checkpoints import Ranking, describe_checkpoints
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.strategy_rows import gain_at_worst, gain_with_interval
from thinkworth.report.study import Studies, Study
from thinkworth.report.table import Unit, percent
from thinkworth.report.text import counted, listed, sentence
from thinkworth.report.views import AVERAGE, OVERALL_VIEWS, POOLED
from thinkworth.tasks.catalogue import recognised
from thinkworth.tuning.recommendation import Verdict
from thinkworth.tuning.rows import StrategyRow

MAX_MODES = 6


class KeyFigure(NamedTuple):
    number: str
    label: str
    remark: str = ""


class Link(NamedTuple):
    text: str
    address: str


class Card(NamedTuple):
    question: str
    headline: str
    figures: Sequence[KeyFigure]
    detail: str
    link: Link | None = None
    folded: bool = False


class Method(NamedTuple):
    """One mode of one model, with its figures in the view."""

    name: str
    model_run: ModelRun
    row: Result


def cards(studies: Studies, view: str, rankings: Sequence[Ranking]) -> list[Card]:
    """With several models, only the advice for the most accurate is not folded away."""
    model_runs = studies.report.model_runs
    several_modes = len({mode for one in model_runs for mode in one.modes}) > 1
    methods = {}
    for one in model_runs:
        for mode in one.modes:
            if rows := one.rows_in(view, mode):
                name = f"{one.name} ({mode})" if several_modes else one.name
                methods[str(one.run.path), one.model, mode] = Method(name, one, rows[0])

    shown = []
    for ranking in rankings:  # A training takes part in the rest with only its best checkpoint.
        best = methods[ranking.best.run, ranking.best.model, ranking.mode].row
        headline, others = describe_checkpoints(ranking)
        figure = _score(best, f"on all its {best.problems:,} problems")
        shown.append(Card("Which checkpoint is best?", headline, [figure], others))
        for other in (*ranking.tied, *ranking.worse):
            del methods[other.run, other.model, ranking.mode]

    ordered = sorted(methods.values(), key=lambda method: -(method.row.accuracy or 0))
    remaining = list(dict.fromkeys(method.model_run for method in ordered))
    if len(remaining) > 1:
        shown.insert(0, _comparison_card(ordered, view))
    elif remaining and not shown:
        shown.append(_score_card(ordered, studies.of(remaining[0]), view))
    each = (_advice_card(study, view, model_runs) for study in map(studies.of, remaining) if study)
    advice = [card for card in each if card]
    return shown + advice[:1] + [card._replace(folded=True) for card in advice[1:]]


def problems_link(model_runs: Sequence[ModelRun], own: ModelRun, **filters: str | None) -> str:
    """Return the address of the replies that pass filters, named as the controls in page.html."""
    if len(model_runs) > 1:
        filters = {"run": str(model_runs.index(own)), **filters}
    return "#problems?" + urlencode({name: value for name, value in filters.items() if value})


def _score(row: Result, label: str) -> KeyFigure:
    """Without golds, the figure is the tokens."""
    tokens = Unit.COUNT.to_text(row.mean_tokens)
    if row.accuracy is None:
        return KeyFigure(tokens, f"tokens, {label}")
    remark = f"({percent(row.ci95)})"
    if row.mean_tokens is not None:
        remark += f", {tokens} tokens"
    return KeyFigure(percent(row.accuracy), label, remark)


def _scope(view: str, problems: int) -> str:
    if view == POOLED:
        return f"{counted(problems, 'problem')}, pooled"
    return f"{'the average of tasks' if view == AVERAGE else view} ({counted(problems, 'problem')})"


def _score_card(methods: Sequence[Method], study: Study | None, view: str) -> Card:
    def problems(row: Result) -> int:
        return row.problems if row.accuracy is None else row.problems - row.without_gold

    rows = sorted((method.row for method in methods), key=lambda row: row.mode != Mode.LONG)
    first, figures = rows[0], []
    for row in rows[:MAX_MODES]:
        label = row.mode
        if problems(row) != problems(first):
            label += f", on {counted(problems(row), 'problem')}"
        figures.append(_score(row, label))
    scope = _scope(view, problems(first))
    if first.accuracy is None:
        headline = "There are no golds, so there is no score"
        return Card("What does it spend?", headline, figures, f"Mean tokens on {scope}.")
    detail = f"On {scope}, with 95% intervals."
    short = study and study.replay.against == Mode.LONG and study.row_of(Mode.SHORT, view)
    if short and short.loss_ci95:
        gain, interval = map(Unit.POINTS_CHANGE.to_text, (short.loss, short.loss_ci95))
        detail += f" Thinking changes the score by {gain} points ({interval})."
    headline = f"{methods[0].model_run.name} scores {percent(first.accuracy)} in {first.mode} mode"
    return Card("What does it score?", headline, figures, detail)


def _comparison_card(methods: Sequence[Method], view: str) -> Card:
    """Name the best and the cheapest, and those that a paired test cannot tell from the best.

    Every figure is for the problems that all have, since easy problems also take fewer tokens.
    """
    scored = [method for method in methods if method.row.accuracy is not None]
    can_rank = len(scored) > 1
    methods = scored if can_rank else methods
    shared = on_shared_problems(
        [one.model_run.series_in(view, one.row.mode, scored=can_rank) for one in methods]
    )
    if not shared[0]:
        return Card("Which is best?", "These cannot be compared", [], "They share no problem.")
    most = max(method.row.problems for method in methods)
    methods = [one._replace(row=_overall(rows)) for one, rows in zip(methods, shared, strict=True)]
    scope = f"These figures are for the {counted(methods[0].row.problems, 'problem')} that all have"
    if methods[0].row.problems < most:
        scope += ", and those below for each one's own"
    cheapest = _cheapest(methods)
    if not can_rank:
        headline = f"{cheapest.name} is the cheapest" if cheapest else "These cannot be compared"
        figures = [_score(cheapest.row, cheapest.name)] if cheapest else []
        return Card("Which is best?", headline, figures, f"{scope}. A ranking needs golds.")

    winner, ties, _ = rank(shared)
    best, *tied = (methods[place.position] for place in (winner, *ties))
    headline, named = f"{best.name} scores highest", [best]
    if cheapest is best:
        headline += ", and is the cheapest"
    elif cheapest:
        headline += f"; {cheapest.name} is the cheapest"
        named.append(cheapest)
    detail = f"{scope}. A paired test finds every other worse than the best."
    if tied:
        names = listed(method.name for method in tied)
        detail = f"{scope}. A paired test cannot tell {names} from the best."
        if cheapest_tied := _cheapest([best, *tied]):
            detail += f" Of these, {cheapest_tied.name} takes the fewest tokens."
    return Card("Which is best?", headline, [_score(one.row, one.name) for one in named], detail)


def _overall(rows: RowsByTask) -> Result:
    return average([summarize(series) for series in rows.values()])


def _cheapest(methods: Sequence[Method]) -> Method | None:
    if any(method.row.mean_tokens is None for method in methods):
        return None
    return min(methods, key=lambda method: method.row.mean_tokens or 0)


def _advice_card(study: Study, view: str, model_runs: Sequence[ModelRun]) -> Card | None:
    if not (tuning := study.tuning):
        return None
    advice, chosen = tuning.recommendation, tuning.chosen
    kept = "answers" if chosen.accuracy is None else "score"
    question = f"What is the cheapest way to keep the {kept}?"
    if len(model_runs) > 1:
        question = f"{study.model_run.name}. {question}"
    is_pooled = view == POOLED or len(chosen.tasks) == 1
    basis = "" if is_pooled else " The advice is made for all problems, pooled."
    if advice.verdict is not Verdict.USE:
        row = study.row_of(advice.strategy, view) if advice.strategy != tuning.against else None
        # The reason for an unproven mode quotes pooled figures, which belong in that view only.
        reason = "This run cannot promise it." if row and basis else sentence(advice.reason)
        return Card(question, advice.headline, _effects(row), reason + basis)

    row = study.advised(view)
    detail = f"`thinkworth tune` saves this as `{advice.strategy}`. The goal was {tuning.goal}."
    if row:
        scope = _scope(view, row.problems)
        detail = f"Against {tuning.against} mode, on {scope}, and cross-validated. {detail}"
    if chosen.estimated:
        detail += " The replies after a stop are estimated."
    task = None if view in OVERALL_VIEWS or is_pooled else view
    stops = (stop for key, stop in study.stops.items() if task in (None, recognised(key.task)))
    link = None
    if changed := sum(stop.changed for stop in stops):
        link = Link(
            f"See the {counted(changed, 'reply', 'replies')} of this run whose answer it changes",
            problems_link(model_runs, study.model_run, task=task, changed="1"),
        )
    return Card(question, chosen.description.removesuffix("."), _effects(row), detail + basis, link)


def _effects(row: StrategyRow | None) -> list[KeyFigure]:
    if row is None:
        return []
    if row.saved < 0:
        figures = [KeyFigure(f"{-row.saved:.0%}", "more tokens")]
    else:
        interval = "({:.0%} to {:.0%})".format(*row.saved_ci95) if row.saved_ci95 else ""
        figures = [KeyFigure(f"{row.saved:.0%}", "fewer tokens", interval)]
    if row.loss is not None:
        gain, interval = gain_with_interval(row)
        if worst := gain_at_worst(row):
            interval += f", or {worst} if the cut and missing replies were right"
        figures.append(KeyFigure(gain, "points of accuracy", interval))
    if row.changed is not None:
        interval = f"({percent(row.changed_ci95)})"
        figures.append(KeyFigure(percent(row.changed), "of answers change", interval))
    return figures
