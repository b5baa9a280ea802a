"""What the page says first: the score, which run is the best, and the one recommendation."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from thinkworth.analysis.checkpoints import Checkpoint, Ranking, rank
from thinkworth.analysis.summary import Result
from thinkworth.records import Mode
from thinkworth.report.ranking import describe_checkpoints, scored_series
from thinkworth.report.strategy_rows import gain_with_interval
from thinkworth.report.study import Studies, Study
from thinkworth.report.subjects import Subject
from thinkworth.report.table import Unit
from thinkworth.report.text import counted, listed, sentence
from thinkworth.report.views import AVERAGE, POOLED, WHOLES
from thinkworth.tasks.catalogue import recognised
from thinkworth.tuning.recommendation import Verdict
from thinkworth.tuning.rows import StrategyRow

MAX_MODES = 6

Figure = tuple[str, str, str]
"""A number, what it is, and a remark such as its interval."""


class Card(NamedTuple):
    question: str
    headline: str
    figures: Sequence[Figure]
    detail: str
    link: tuple[str, str] | None = None
    """Its words and its address."""
    folded: bool = False


class Method(NamedTuple):
    """One mode of one subject, with its figures in the view."""

    name: str
    subject: Subject
    row: Result


def cards(studies: Studies, view: str, rankings: Sequence[Ranking]) -> list[Card]:
    """With several models, only the advice for the most accurate is not folded away."""
    subjects = studies.report.subjects
    several_modes = len({mode for subject in subjects for mode in subject.modes}) > 1
    methods = {
        (row.run, row.model, mode): Method(
            f"{s.name} ({mode})" if several_modes else s.name, s, row
        )
        for s in subjects
        for mode in s.modes
        for row in s.rows_in(view, mode)[:1]
    }
    shown = []
    for ranking in rankings:
        best = methods[ranking.best.run, ranking.best.model, ranking.mode].row
        headline, others = describe_checkpoints(ranking)
        figure = _score(best, f"on all its {best.problems:,} problems")
        shown.append(Card("Which checkpoint is best?", headline, [figure], others))
        for other in (*ranking.tied, *ranking.worse):
            del methods[other.run, other.model, ranking.mode]
    ordered = sorted(methods.values(), key=lambda method: -(method.row.accuracy or 0))
    remaining = list(dict.fromkeys(method.subject for method in ordered))
    if len(remaining) > 1:
        shown.insert(0, _comparison(ordered, view))
    elif remaining and not shown:
        shown.append(_score_card(ordered, studies.of(remaining[0]), view))
    each = (_advice(study, view, subjects) for study in map(studies.of, remaining) if study)
    advice = [card for card in each if card]
    return shown + advice[:1] + [card._replace(folded=True) for card in advice[1:]]


def problems_link(subjects: Sequence[Subject], subject: Subject, **filters: str | None) -> str:
    """Return the address of the replies that pass filters, named as the controls in page.html."""
    if len(subjects) > 1:
        filters = {"run": str(subjects.index(subject)), **filters}
    return "#problems?" + urlencode({name: value for name, value in filters.items() if value})


def _score(row: Result, meaning: str) -> Figure:
    """Without golds, the figure is the tokens."""
    tokens = Unit.COUNT.to_text(row.mean_tokens)
    if row.accuracy is None or not row.ci95:
        return tokens, f"tokens, {meaning}", ""
    remark = f"({row.ci95[0]:.1%} to {row.ci95[1]:.1%})"
    if row.mean_tokens is not None:
        remark += f", {tokens} tokens"
    return f"{row.accuracy:.1%}", meaning, remark


def _scope(view: str, problems: int) -> str:
    if view == POOLED:
        return f"all {problems:,} problems, pooled"
    return f"{'the average of tasks' if view == AVERAGE else view} ({counted(problems, 'problem')})"


def _score_card(methods: Sequence[Method], study: Study | None, view: str) -> Card:
    rows = sorted((method.row for method in methods), key=lambda row: row.mode != Mode.LONG)
    first, figures = rows[0], [_score(row, row.mode) for row in rows[:MAX_MODES]]
    scope = _scope(view, first.problems)
    if first.accuracy is None:
        headline = "There are no golds, so there is no score"
        return Card("What does it spend?", headline, figures, f"Mean tokens on {scope}.")
    detail = f"On {scope}, with 95% intervals."
    short = study and study.replay.against == Mode.LONG and study.row_of(Mode.SHORT, view)
    if short and short.loss_ci95:
        gain, interval = map(Unit.POINTS_CHANGE.to_text, (short.loss, short.loss_ci95))
        detail += f" Thinking changes the score by {gain} points ({interval})."
    headline = f"{methods[0].subject.name} scores {first.accuracy:.1%} in {first.mode} mode"
    return Card("What does it score?", headline, figures, detail)


def _comparison(methods: Sequence[Method], view: str) -> Card:
    """Name the best and the cheapest, and those that a paired test cannot tell from the best."""
    # They are ranked as checkpoints are, with each method's position in place of a step.
    scored = [
        Checkpoint("", "", position, by_task)
        for position, method in enumerate(methods)
        if (by_task := scored_series(method.subject, method.row.mode, view))
    ]
    headline, detail = "These runs cannot be ranked", "They share no problem that has a gold."
    named = []
    if len(scored) > 1 and (ranking := rank("", "", scored)):
        best, *tied = (methods[standing.step] for standing in (ranking.best, *ranking.tied))
        headline, named = f"{best.name} scores highest", [best]
        detail = f"On the {counted(ranking.problems, 'problem')} that all have, a paired test "
        if tied:
            detail += f"cannot tell {listed(method.name for method in tied)} from it."
        else:
            detail += "finds every other worse."
        if tied and (cheapest := _cheapest([best, *tied])):
            detail += f" Of these, {cheapest.name} takes the fewest tokens."
    if (cheapest := _cheapest(methods)) in named:
        headline += ", and is the cheapest"
    elif cheapest:
        headline += f"; {cheapest.name} is the cheapest"
        named.append(cheapest)
    return Card("Which is best?", headline, [_score(m.row, m.name) for m in named], detail)


def _cheapest(methods: Sequence[Method]) -> Method | None:
    if any(method.row.mean_tokens is None for method in methods):
        return None
    return min(methods, key=lambda method: method.row.mean_tokens or 0)


def _advice(study: Study, view: str, subjects: Sequence[Subject]) -> Card | None:
    if not (tuning := study.tuning):
        return None
    advice, chosen = tuning.recommendation, tuning.chosen
    kept = "answers" if chosen.accuracy is None else "score"
    question = f"What is the cheapest way to keep the {kept}?"
    if len(subjects) > 1:
        question = f"{study.subject.name}. {question}"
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
    task = None if view in WHOLES or is_pooled else view
    stops = (stop for key, stop in study.stops.items() if task in (None, recognised(key.task)))
    link = None
    if changed := sum(stop.changed for stop in stops):
        words = f"See the {counted(changed, 'reply', 'replies')} whose answer it changes"
        link = words, problems_link(subjects, study.subject, task=task, changed="1")
    return Card(question, chosen.description.removesuffix("."), _effects(row), detail + basis, link)


def _effects(row: StrategyRow | None) -> list[Figure]:
    if row is None:
        return []
    interval = "({:.0%} to {:.0%})".format(*row.saved_ci95) if row.saved_ci95 else ""
    figures = [(f"{row.saved:.0%}", "fewer tokens", interval)]
    if row.loss is not None:
        gain, interval = gain_with_interval(row)
        if (worst := Unit.POINTS_CHANGE.to_text(-(row.worst_loss or 0))) != gain:
            interval += f", or {worst} if the cut and missing replies were right"
        figures.append((gain, "points of accuracy", interval))
    if row.changed is not None:
        figures.append((f"{row.changed:.1%}", "of answers change", ""))
    return figures
