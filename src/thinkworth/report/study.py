"""What ``replay`` and ``tune`` would say of each model in a report, for its page and its chart."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Key, Mode, Notice
from thinkworth.report.charts.chart import Chart
from thinkworth.report.charts.trade_off import Point, trade_off_chart
from thinkworth.report.curve_result import router_points
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.run_notices import within
from thinkworth.report.strategy_rows import in_view, point_of, tasks_of
from thinkworth.report.summary import Report
from thinkworth.report.views import OVERALL_VIEWS
from thinkworth.runs.probes import PROBES
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.goal import Goal
from thinkworth.switcher.recipe import Recipe
from thinkworth.switcher.switcher import Switcher
from thinkworth.tuning.overview import Replay, overview
from thinkworth.tuning.recommendation import Verdict
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.routers import Evaluation, evaluate
from thinkworth.tuning.rows import StrategyRow
from thinkworth.tuning.table import OutcomeTable
from thinkworth.tuning.train import ThresholdRule
from thinkworth.tuning.tune import Stop, Tuning, ladders_for, stops_of, tune

log = logging.getLogger(__name__)

# Replaying and tuning take seconds for each model.
MAX_STUDIES, MAX_PROBLEMS = 8, 10_000
FLATTERED_FROM = 0.02
"""A curve gets a warning if its worst loss is this far above its loss."""


@dataclass
class Study:
    """What replaying and tuning found for one model."""

    model_run: ModelRun
    replay: Replay
    tuning: Tuning | None = None
    stops: Mapping[Key, Stop] = field(default_factory=dict)
    """What the advised strategy does in place of each of the baseline's replies."""
    switchers: Evaluation | None = None

    def rows_in(self, view: str) -> list[StrategyRow]:
        return in_view(self.replay.rows, view, tasks_of(self.replay.rows))

    def row_of(self, strategy: str, view: str) -> StrategyRow | None:
        return next((row for row in self.rows_in(view) if row.strategy == strategy), None)

    def advised(self, view: str) -> StrategyRow | None:
        """Return the cross-validated figures of the strategy that tuning chose, if it chose one."""
        if not self.tuning or self.tuning.recommendation.verdict is not Verdict.USE:
            return None
        return next(iter(in_view([self.tuning.chosen], view, tasks_of(self.replay.rows))), None)


class Studies:
    """A study of each model that has more than one way to spend tokens."""

    def __init__(self, report: Report, switchers: Sequence[Path] = ()) -> None:
        self.report = report
        self.all: list[Study] = []
        self.notices: list[Notice] = []
        self._switchers = {str(path): Switcher.load(path) for path in switchers}
        self._tasks = {task for one in report.model_runs for task in one.tasks}
        model_runs = [
            one for one in report.model_runs if _has_choices(one) and not _is_beaten(one, report)
        ]
        for model_run in model_runs[:MAX_STUDIES]:
            self._study(model_run)
        if rest := model_runs[MAX_STUDIES:]:
            message = f"only the modes are drawn for {len(rest)} models, and no strategies"
            self.notices.append(Notice("not_studied", message))
        if switchers and not any(study.switchers for study in self.all):
            message = f"no switcher is drawn: that needs a run with {option('mode', 'both')}"
            self.notices.append(Notice("not_studied", message))

    def of(self, model_run: ModelRun) -> Study | None:
        return next((study for study in self.all if study.model_run is model_run), None)

    def chart(self, view: str, lines: Sequence[str]) -> Chart:
        """Return the chart. It cannot carry warnings, so those on its strategies are logged."""
        chart = trade_off_chart(self.points(view), view, lines)
        for notice in (*self.notices, *self.left_out(view), *self.flattered(view)):
            log.warning("%s", notice)
        return chart

    def points(self, view: str) -> list[Point]:
        points = [
            Point.of_mode(model_run, row)
            for model_run in self.report.model_runs
            for mode in model_run.modes
            if not self._lacks_tasks(model_run.by_task(mode), view)
            for row in model_run.rows_in(view, mode)
        ]
        for study in self.all:
            name, against = study.model_run.name, study.replay.against
            if self._lacks_tasks(tasks_of(study.replay.rows), view):
                continue
            # Without golds, only the replay knows how many answers a mode changes.
            rows = [r for r in study.rows_in(view) if r.role != "mode" or r.accuracy is None]
            points += [point_of(row, name, against) for row in rows]
            if advised := study.advised(view):
                points.append(point_of(advised, name, against, "advised"))
            if study.switchers:
                points += router_points(study.switchers, view, name)
        return points

    def left_out(self, view: str) -> Iterator[Notice]:
        """Name what is drawn for single tasks, and not in this view of them all."""
        several = len(self.report.model_runs) > 1
        names = [
            f"{model_run.name} ({mode})" if several else mode
            for model_run in self.report.model_runs
            for mode in model_run.modes
            if (tasks := model_run.by_task(mode)) and self._lacks_tasks(tasks, view)
        ]
        for row in (row for study in self.all for row in study.replay.rows):
            if row.role == "strategy" and self._lacks_tasks(tasks_of([row]), view):
                names.append(row.curve or row.strategy)
        if names:
            message = "these lack some tasks, so they are drawn only in the view of a single task: "
            yield Notice("not_drawn", message + "; ".join(dict.fromkeys(names)))

    def flattered(self, view: str) -> Iterator[Notice]:
        """Name the curves that the chart shows too high, if the unknown replies were right."""
        curves = dict.fromkeys(
            row.curve
            for study in self.all
            for row in study.rows_in(view)
            if row.curve and (row.worst_loss or 0) - (row.loss or 0) > FLATTERED_FROM
        )
        if curves:
            message = (
                "the baseline's cut or missing replies might have been right, so these may look "
                f"over {FLATTERED_FROM * 100:g} points better than they are: {'; '.join(curves)}"
            )
            yield Notice("flattered", message)

    def _lacks_tasks(self, tasks: Collection[str], view: str) -> bool:
        """A row that lacked a hard task would seem to beat those that have it."""
        return view in OVERALL_VIEWS and len(tasks) < len(self._tasks)

    def _study(self, model_run: ModelRun) -> None:
        log.info("trying strategies on %s", model_run.name)
        try:
            self.all.append(self._replay(model_run))
            notices = self.all[-1].replay.notices
        except ThinkworthError as error:
            if self._switchers:
                raise
            notices = [Notice("not_studied", f"no strategy is drawn: {error}")]
        if len(self.report.model_runs) > 1:
            notices = [within(model_run.name, notice) for notice in notices]
        self.notices += dict.fromkeys(notices)

    def _replay(self, model_run: ModelRun) -> Study:
        problems = {(series.task, name) for series in model_run.series for name in series.samples}
        if len(problems) > MAX_PROBLEMS and not self._switchers:
            raise ThinkworthError(
                f"there are over {MAX_PROBLEMS:,} problems; `thinkworth replay` and "
                "`thinkworth tune` have no such limit"
            )
        data = gather([model_run.run], model_run.model)
        against = data.usual_baseline
        table = OutcomeTable(data, OneMode(against), model_run.price)
        study = Study(model_run, overview(table, against, fit_switcher=not self._switchers))
        if self._switchers and set(data.modes) >= set(Mode):
            study.switchers = evaluate(data, self._switchers, (), None, Recipe(), ThresholdRule())
            study.replay.notices += study.switchers.notices
        if len(data.modes) > 1 or any(trace.probes for trace in data.traces):
            goal = Goal().or_default(has_golds=data.has_golds)
            try:
                study.tuning, strategy = tune(table, goal, ladders_for(table, goal), against)
            except ThinkworthError as error:
                study.replay.notices.append(Notice("not_tuned", f"there is no advice: {error}"))
                return study
            study.replay.notices += study.tuning.notices
            if study.tuning.recommendation.verdict is Verdict.USE:
                study.stops = stops_of(table, strategy)
        return study


def _is_beaten(model_run: ModelRun, report: Report) -> bool:
    """Say whether it is a checkpoint of a training, and the best in none of its modes."""
    key = str(model_run.run.path), model_run.model
    best = {(ranking.best.run, ranking.best.model) for ranking in report.checkpoints}
    others = (one for ranking in report.checkpoints for one in (*ranking.tied, *ranking.worse))
    return key not in best and any(key == (one.run, one.model) for one in others)


def _has_choices(model_run: ModelRun) -> bool:
    """Say whether a model's replies hold more than one way to spend tokens on a problem."""
    counts = (len(samples) for series in model_run.series for samples in series.samples.values())
    has_probes = (model_run.run.path / PROBES).is_file()
    return len(model_run.modes) > 1 or has_probes or any(count > 1 for count in counts)
