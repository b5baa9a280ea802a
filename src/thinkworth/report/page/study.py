"""What ``replay``, ``tune`` and ``curve`` would say of one model in one run."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thinkworth.records import Mode, ThinkworthError
from thinkworth.report.notices import logged_warnings
from thinkworth.report.subjects import Subject
from thinkworth.runs.probes import PROBES
from thinkworth.strategies.ladders import Ladders
from thinkworth.strategies.named import Named
from thinkworth.strategies.one_mode import OneMode
from thinkworth.strategies.overview import Replayed, overview
from thinkworth.strategies.recorded import recorded
from thinkworth.strategies.tuned import Goal
from thinkworth.strategies.tuning import Tuning, tune
from thinkworth.switcher.evaluation import Evaluation, evaluate
from thinkworth.switcher.training import labelled

log = logging.getLogger(__name__)

MAX_PROBLEMS = 10_000
FOLDS = 5


@dataclass
class Study:
    subject: Subject
    replayed: Replayed | None = None
    tuning: Tuning | None = None
    evaluation: Evaluation | None = None
    is_cross_validated: bool = False
    """The evaluation's router was trained here, and is no switcher of the user's."""
    notes: list[str] = field(default_factory=list)

    def in_plain_words(self, text: str) -> str:
        """Without the name of the method by which a switcher was trained here."""
        if not (self.evaluation and self.is_cross_validated):
            return text
        return text.replace(self.evaluation.routers[0].name, "a trial switcher")


def has_choices(subject: Subject) -> bool:
    """Whether it holds more than one way to spend tokens on a problem."""
    groups = (group for one in subject.series for group in one.samples.values())
    has_probes = (subject.run.path / PROBES).is_file()
    return len(subject.modes) > 1 or has_probes or any(len(group) > 1 for group in groups)


def study(subject: Subject, switchers: Sequence[Path]) -> Study:
    log.info("trying strategies on %s, for the page", subject.name)
    result = Study(subject)
    problems = {(one.task, name) for one in subject.series for name in one.samples}
    is_large = len(problems) > MAX_PROBLEMS
    if is_large:
        result.notes.append(
            f"strategies are not drawn for over {MAX_PROBLEMS:,} problems; "
            "`thinkworth replay` and `thinkworth tune` have no such limit"
        )
    else:
        _add_strategies(result)
    if set(subject.modes) >= set(Mode) and (switchers or not is_large):
        _add_switchers(result, switchers)
    return result


def _add_strategies(result: Study) -> None:
    try:
        data = recorded([result.subject.run], result.subject.model)
        against = Named(data.usual_baseline, OneMode(data.usual_baseline), {})
        result.replayed = overview(data, [], against)
        result.notes += [f"in replaying strategies, {note}" for note in result.replayed.notes]
        if len(data.modes) > 1 or any(one.probes for case in data.cases for one in case.long):
            result.tuning, _ = tune(Ladders(data, against.strategy), against, Goal())
    except ThinkworthError as error:
        result.notes.append(f"no strategy is drawn: {error}")


def _add_switchers(result: Study, switchers: Sequence[Path]) -> None:
    try:
        with logged_warnings() as logged:
            data = labelled([result.subject.run], result.subject.model)
            result.evaluation = evaluate(data, switchers, folds=None if switchers else FOLDS)
    except ThinkworthError as error:
        if switchers:
            raise
        result.notes.append(f"no switcher is drawn: {error}")
    else:
        result.is_cross_validated = not switchers
        notes = dict.fromkeys([*logged, *result.evaluation.notes])
        result.notes += [f"in judging switchers, {note}" for note in notes]
