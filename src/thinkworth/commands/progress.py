"""Show a run's progress: a live bar on a terminal, and otherwise a log line now and then."""

import datetime
import logging
import sys
import time
from typing import TYPE_CHECKING

from thinkworth.runs.progress import Progress

if TYPE_CHECKING:
    import rich.progress

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
SECONDS_BETWEEN_REDRAWS = 0.1


class ProgressDisplay:
    """It is silent unless the logger shows INFO, as it does on the command line."""

    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._started: float | None = None
        self._done_at_start = 0
        self._next_update = 0.0

    def __call__(self, progress: Progress) -> None:
        now, done = time.monotonic(), progress.stored + progress.failed
        if self._started is None:
            self._started, self._done_at_start = now, done
            if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
                self._bar = _start_bar(progress.total)
            else:
                self._next_update = now + SECONDS_BETWEEN_LINES
        finished = done >= progress.total and not progress.unprobed
        if now < self._next_update and not finished:
            return
        text = _describe(progress, now - self._started, done - self._done_at_start)
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, description=text)
        elif done > self._done_at_start or progress.new_tokens:
            log.info("%s", text)
        self._next_update = now + (SECONDS_BETWEEN_REDRAWS if self._bar else SECONDS_BETWEEN_LINES)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _start_bar(total: int) -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, SpinnerColumn
    from rich.progress import Progress as Bar

    columns = (SpinnerColumn(), BarColumn(bar_width=None), "{task.description}")
    bar = Bar(*columns, console=Console(stderr=True), refresh_per_second=4)
    bar.add_task("", total=total)
    bar.start()
    return bar


def _describe(progress: Progress, seconds: float, new_samples: int) -> str:
    parts = [f"{progress.stored}/{progress.total}"]
    if new_samples and seconds:
        if progress.new_tokens:
            parts.append(f"{progress.new_tokens / seconds:,.0f} tokens/s")
        else:
            parts.append(f"{new_samples / seconds:.1f} samples/s")
        left = (progress.total - progress.stored - progress.failed) * seconds / new_samples
        parts.append(f"{datetime.timedelta(seconds=round(left))} left")
    if progress.accuracy is not None:
        parts.append(f"accuracy {progress.accuracy:.0%}")
    if progress.stored:
        parts.append(f"cut {progress.cut / progress.stored:.0%}")
    if progress.unprobed:
        parts.append(f"{progress.unprobed} traces to probe")
    if progress.failed:
        parts.append(f"{progress.failed} failed")
    return ", ".join(parts)
