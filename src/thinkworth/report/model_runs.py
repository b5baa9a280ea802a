"""What a report sets side by side: each model of each run, in order and with a name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from thinkworth.analysis.summary import Result, averages, summarize
from thinkworth.records import Price, Series
from thinkworth.report.views import AVERAGE, POOLED, pool
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import recognised


@dataclass(frozen=True, eq=False)
class ModelRun:
    """One model in one run."""

    run: Run
    model: str
    title: str
    """Its label or else its model, with its step. Several runs may share a title."""
    name: str
    """The title, with the run's folder where that is needed to tell it from the others."""
    price: Price | None

    @property
    def step(self) -> int | None:
        return self.run.manifest.step

    @cached_property
    def series(self) -> list[Series]:
        return [series for series in self.run.series if series.model == self.model]

    @property
    def modes(self) -> list[str]:
        return list(dict.fromkeys(series.mode for series in self.series))

    @property
    def tasks(self) -> set[str]:
        """The tasks on which it has any sample."""
        return {recognised(series.task) for series in self.series if series.samples}

    def by_task(self, mode: str) -> dict[str, Series]:
        """Return a mode's rows that have samples. A task with several specs has its first."""
        rows: dict[str, Series] = {}
        for series in self.series:
            if series.mode == mode and series.samples:
                rows.setdefault(recognised(series.task), series)
        return rows

    def row_of(self, series: Series) -> Result:
        return self._rows[series.spec, series.mode]

    def rows_in(self, view: str, mode: str) -> list[Result]:
        """Return a mode's figures in a view. There are several where a task has several specs."""
        own = [series for series in self.series if series.mode == mode]
        if not self.by_task(mode):
            return []
        if view == POOLED:
            return [self._pooled_rows[mode]]
        if view == AVERAGE:
            return averages([*map(self.row_of, own)], own)
        return [self.row_of(s) for s in own if s.samples and recognised(s.task) == view]

    def series_in(self, view: str, mode: str, *, scored: bool) -> dict[str, Series]:
        """Return the rows that a view averages. ``scored`` keeps only the problems with a gold."""
        by_task = self.by_task(mode)
        if scored:
            by_task = {task: row.scored() for task, row in by_task.items() if row.has_golds}
        if view == POOLED and by_task:
            return {POOLED: pool(by_task)}
        return {task: row for task, row in by_task.items() if view in (AVERAGE, task)}

    def summarize(self, series: Series) -> Result:
        row = summarize(series, self.price)
        return replace(row, run=str(self.run.path), label=self.run.manifest.label, step=self.step)

    @cached_property
    def _rows(self) -> dict[tuple[str, str], Result]:
        return {(series.spec, series.mode): self.summarize(series) for series in self.series}

    @cached_property
    def _pooled_rows(self) -> dict[str, Result]:
        pools = {mode: pool(by_task) for mode in self.modes if (by_task := self.by_task(mode))}
        return {mode: replace(self.summarize(one), policy=None) for mode, one in pools.items()}


def in_order(runs: Sequence[Run]) -> list[Run]:
    """Sort runs by step. Those that have none come first, in the order given."""
    distinct = {run.path.resolve(): run for run in runs}.values()
    return sorted(distinct, key=lambda run: -1 if run.manifest.step is None else run.manifest.step)


def model_runs_of(runs: Sequence[Run], price: Price | None) -> list[ModelRun]:
    titled = [(run, model, _title(run, model)) for run in runs for model in run.models]
    titles = Counter(title for _, _, title in titled)
    folders = Counter(run.path.name for run in runs)

    def name(run: Run, title: str) -> str:
        folder = run.path.name if run.path.name and folders[run.path.name] == 1 else run.path
        return title if titles[title] == 1 else f"{title} ({folder})"

    return [ModelRun(run, model, title, name(run, title), price) for run, model, title in titled]


def _title(run: Run, model: str) -> str:
    label, step = run.manifest.label, run.manifest.step
    title = label or model
    if label and len(run.models) > 1:
        title += f", {model}"
    return title if step is None else f"{title}, step {step}"
