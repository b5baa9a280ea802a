"""What the page says first: the score, which run is the best, and the one recommendation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thinkworth.analysis.checkpoints import Checkpoint, Ranking, rank
from thinkworth.analysis.summary import Result
from thinkworth.records import Mode
from thinkworth.report.page.links import problems_link
from thinkworth.report.ranking import describe_checkpoints, scored_series
from thinkworth.report.strategy_rows import gain_with_interval
from thinkworth.report.study import Studies, Study
from thinkworth.report.subjects import Subject
from thinkworth.report.summary import Report
from thinkworth.report.table import Unit
from thinkworth.report.text import counted, listed, sentence
from thinkworth.report.views import AVERAGE, POOLED, WHOLES
from thinkworth.tasks.catalogue import recognised
from thinkworth.tuning.recommendation import Verdict
from thinkworth.tuning.rows import StrategyRow

MAX_MODES = 6


class Figure(NamedTuple):
    value: str
    meaning: str
    remark: str = ""


class Card(NamedTuple):
    question: str
    headline: str
    figures: Sequence[Figure]
    detail: str
    link: tuple[str, str] | None = None
    """Its words and its address."""


class Method(NamedTuple):
    """One mode of one subject, with its figures in the view."""

    name: str
    subject: Subject
    row: Result


def cards(
    studies: Studies, view: str, rankings: Sequence[Ranking]
) -> tuple[list[Card], list[Card]]:
    """Return the cards that are shown, and the advice for other models, which is folded away."""
    report = studies.report
    methods = [*_methods(report, view)]
    shown = [_checkpoint_card(ranking, methods) for ranking in rankings]
    beaten = {(s.run, s.model, r.mode) for r in rankings for s in (*r.tied, *r.worse)}
    rivals = [m for m in methods if (m.row.run, m.row.model, m.row.mode) not in beaten]
    rivals.sort(key=lambda method: -(method.row.accuracy or 0))
    if len({method.subject for method in rivals}) > 1:
        shown.insert(0, _comparison_card(rivals, view))
    elif rivals and not shown:
        shown.append(_score_card(rivals, studies.of(rivals[0].subject), view))
    in_order = (studies.of(subject) for subject in dict.fromkeys(m.subject for m in rivals))
    advice = [card for study in in_order if study and (card := _advice_card(study, view, report))]
    return shown + advice[:1], advice[1:]


def _methods(report: Report, view: str) -> Iterator[Method]:
    several_modes = len({row.mode for row in report.rows}) > 1
    for subject in report.subjects:
        for mode in subject.modes:
            name = f"{subject.name} ({mode})" if several_modes else subject.name
            yield from (Method(name, subject, row) for row in subject.rows_in(view, mode)[:1])


def _score(row: Result, meaning: str) -> Figure:
    """Without golds, the figure is the tokens."""
    tokens = "" if row.mean_tokens is None else f"{row.mean_tokens:,.0f}"
    if row.accuracy is None or not row.ci95:
        return Figure(tokens or "Uncounted", f"tokens, {meaning}")
    interval = f"({row.ci95[0]:.1%} to {row.ci95[1]:.1%})"
    return Figure(
        f"{row.accuracy:.1%}", meaning, f"{interval}, {tokens} tokens" if tokens else interval
    )


def _scope(view: str, problems: int) -> str:
    if view == POOLED:
        return f"all {problems:,} problems, pooled"
    if view == AVERAGE:
        return f"the average of tasks ({problems:,} problems)"
    return f"{view} ({counted(problems, 'problem')})"


def _score_card(methods: Sequence[Method], study: Study | None, view: str) -> Card:
    subject = methods[0].subject
    rows = sorted((method.row for method in methods), key=lambda row: row.mode != Mode.LONG)
    figures = [_score(row, row.mode) for row in rows[:MAX_MODES]]
    first = rows[0]
    if first.accuracy is None:
        detail = f"Mean tokens on {_scope(view, first.problems)}."
        return Card(
            "What does it spend?", "There are no golds, so there is no score", figures, detail
        )
    detail = f"On {_scope(view, first.problems)}, with 95% intervals."
    short = study and study.replay.against == Mode.LONG and study.row_of(Mode.SHORT, view)
    if short and short.loss_ci95:
        gain, interval = map(Unit.POINTS_CHANGE.to_text, (short.loss, short.loss_ci95))
        detail += f" Thinking changes the score by {gain} points ({interval})."
    headline = f"{subject.name} scores {first.accuracy:.1%} in {first.mode} mode"
    return Card("What does it score?", headline, figures, detail)


def _checkpoint_card(ranking: Ranking, methods: Sequence[Method]) -> Card:
    best = (ranking.best.run, ranking.best.model, ranking.mode)
    rows = [m.row for m in methods if (m.row.run, m.row.model, m.row.mode) == best]
    figures = [_score(row, f"on all its {row.problems:,} problems") for row in rows]
    headline, others = describe_checkpoints(ranking)
    return Card("Which checkpoint is best?", headline, figures, others)


def _comparison_card(methods: Sequence[Method], view: str) -> Card:
    """Name the best and the cheapest, and those that a paired test cannot tell from the best."""
    entries = [
        Checkpoint("", "", number, scored_series(method.subject, method.row.mode, view))
        for number, method in enumerate(methods)
    ]
    scored = [entry for entry in entries if entry.by_task]
    ranking = rank("", "", scored) if len(scored) > 1 else None
    figures, headline = [], "These runs cannot be ranked"
    detail = "They share no problem that has a gold."
    if ranking:
        best, tied = methods[ranking.best.step], [methods[one.step] for one in ranking.tied]
        headline, figures = f"{best.name} scores highest", [_score(best.row, best.name)]
        detail = f"On the {counted(ranking.problems, 'problem')} that all have, a paired test "
        if tied:
            detail += f"cannot tell {listed(method.name for method in tied)} from it."
        else:
            detail += "finds every other worse."
        if tied and (cheapest := _cheapest([best, *tied])):
            detail += f" Of these, {cheapest.name} takes the fewest tokens."
    if cheapest := _cheapest(methods):
        if ranking and cheapest is best:
            headline += ", and is the cheapest"
        else:
            headline += f"; {cheapest.name} is the cheapest"
            figures.append(_score(cheapest.row, cheapest.name))
    return Card("Which is best?", headline, figures, detail)


def _cheapest(methods: Sequence[Method]) -> Method | None:
    if any(method.row.mean_tokens is None for method in methods):
        return None
    return min(methods, key=lambda method: method.row.mean_tokens or 0)


def _advice_card(study: Study, view: str, report: Report) -> Card | None:
    if not (tuning := study.tuning):
        return None
    question = "What is the cheapest way to keep the score?"
    if tuning.chosen.accuracy is None:
        question = "What is the cheapest way to keep the answers?"
    if len(report.subjects) > 1:
        question = f"{study.subject.name}. {question}"
    advice, is_one_task = tuning.recommendation, len(report.tasks) == 1
    basis = "" if view == POOLED or is_one_task else " The advice is made for all problems, pooled."
    if advice.verdict is not Verdict.USE:
        row = study.row_of(advice.strategy, view) if advice.strategy != tuning.against else None
        # The reason for an unproven mode quotes pooled figures, which belong in that view only.
        reason = "This run cannot promise it." if row and basis else sentence(advice.reason)
        return Card(question, advice.headline, _effects(row) if row else [], reason + basis)
    row = study.advised(view)
    detail = (
        f"`thinkworth tune` saves this as `{advice.strategy}`. The goal was {tuning.goal}.{basis}"
    )
    if row:
        detail = (
            f"Against {tuning.against} mode, on {_scope(view, row.problems)}. The figures are "
            f"cross-validated. {detail}"
        )
    if tuning.chosen.estimated:
        detail += " The replies after a stop are estimated."
    task = None if view in WHOLES or is_one_task else view
    changed = sum(
        stop.changed and task in (None, recognised(key.task)) for key, stop in study.stops.items()
    )
    words = f"See the {counted(changed, 'stored reply', 'stored replies')} whose answer it changes"
    address = problems_link(report, study.subject, task=task, changed="1")
    headline = tuning.chosen.description.removesuffix(".")
    link = (words, address) if changed else None
    return Card(question, headline, _effects(row) if row else [], detail, link)


def _effects(row: StrategyRow) -> list[Figure]:
    saved = "({:.0%} to {:.0%})".format(*row.saved_ci95) if row.saved_ci95 else ""
    figures = [Figure(f"{row.saved:.0%}", "fewer tokens", saved)]
    if row.loss is not None:
        gain, interval = gain_with_interval(row)
        if (worst := Unit.POINTS_CHANGE.to_text(-(row.worst_loss or 0))) != gain:
            interval += f", or {worst} if the cut and missing replies were right"
        figures.append(Figure(gain, "points of accuracy", interval))
    if row.changed is not None:
        figures.append(Figure(f"{row.changed:.1%}", "of answers change"))
    return figures
