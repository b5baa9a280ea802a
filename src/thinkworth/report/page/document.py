"""Put the page together."""

import logging
import secrets
from collections import defaultdict
from functools import cache
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from thinkworth.files.storage import output_file
from thinkworth.records import Notice, Series
from thinkworth.report.command_result import by_kind
from thinkworth.report.page import assets, glossary
from thinkworth.report.page.cards import problems_link
from thinkworth.report.page.overview import gaps, overview
from thinkworth.report.page.problems import Contents, contents
from thinkworth.report.samples import SampleFilter, pick
from thinkworth.report.scoring import scoring_of
from thinkworth.report.study import Studies
from thinkworth.report.summary import Report
from thinkworth.report.text import counted, printable, sentence
from thinkworth.report.views import AVERAGE, POOLED, view_title, views_of
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import recognised
from thinkworth.version import __version__

log = logging.getLogger(__name__)

MAX_BYTES = 14_000_000
MAX_TASKS_NAMED = 6

_FILTERS_BY_NOTICE = {
    "cut": {"cut": "1"},
    "cut_at_old_cap": {"cut": "1"},
    "cut_credited": {"cut": "1", "outcome": "correct"},
    "undecided": {"outcome": "undecided"},
    "no_answer": {"outcome": "no_answer"},
    "source_differs": {"differs": "1"},
}


def write_page(studies: Studies, path: Path, wanted: SampleFilter) -> None:
    """``wanted`` picks the replies that the page holds. Its overview always covers all of them."""
    report = studies.report
    first_view = _first_view(studies)
    warnings = [
        [(notice, _link(report, notice)) for notice in alike]
        for alike in by_kind([*report.notices, *studies.notices])
    ]
    views = {
        view: _template("view.html").render(overview(studies, view), warnings=warnings)
        for view in views_of(report.tasks)
    }
    rows = [(number, series) for number, s in enumerate(report.subjects) for series in s.series]
    data = {
        "subjects": [printable(subject.name) for subject in report.subjects],
        "has_runs": len(report.runs) > 1,
        "rows": [_row(report, number, series) for number, series in rows],
    }
    frame = {
        "title": _title(report),
        "subtitle": _subtitle(report),
        "views": {view: view_title(view) for view in views},
        "first_view": first_view,
        "first_html": Markup(views.get(first_view, "")),
        "packed_views": [assets.pack(b"" if v == first_view else views[v].encode()) for v in views],
        "runs": {str(run.path): _account(run) for run in report.runs},
        "filters": wanted.flags,
        "nonce": secrets.token_urlsafe(16),
    }

    def page(held: Contents) -> bytes:
        packed = assets.pack(msgspec.json.encode(data | {"problems": held.listed}))
        return _template("page.html").render(frame, data=packed, held=held).encode()

    room = MAX_BYTES - len(page(Contents([], [], 0, 0)))
    stops = {(s.subject.run, key): stop for s in studies.all for key, stop in s.stops.items()}
    held = contents(pick(report.runs, wanted), [series for _, series in rows], stops, room)
    if held.problems_left_out:
        log.info("to bound its size, the page leaves out %d problems", held.problems_left_out)
    with output_file(path) as file:
        file.write(page(held))


@cache
def _template(name: str) -> jinja2.Template:
    jinja = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    jinja.filters.update(explained=glossary.explained, sentence=sentence, gaps=gaps)
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # It must not sort keys.
    jinja.globals.update(assets=assets, terms=glossary.TERMS, version=__version__)
    return jinja.from_string(assets.viewer_file(name))


def _first_view(studies: Studies) -> str:
    """Advice is for all problems pooled. Rows that cover different tasks compare only by task."""
    report = studies.report
    covered = [[*rows] for s in report.subjects for mode in s.modes if (rows := s.by_task(mode))]
    tasks = [task for own in covered for task in own]
    if len(report.tasks) < 2:
        return next(iter(report.tasks), POOLED)
    if any(len(own) < len(set(tasks)) for own in covered):
        return max(tasks, key=tasks.count)
    is_advised = any(study.tuning for study in studies.all)
    return POOLED if is_advised and not report.checkpoints else AVERAGE


def _link(report: Report, notice: Notice) -> str | None:
    """Return the address of the replies that a notice is about, if a filter finds them."""
    filters = _FILTERS_BY_NOTICE.get(notice.code)
    for subject in report.subjects:
        if filters and (str(subject.run.path), subject.model) == (notice.run, notice.model):
            row = {"task": notice.task, "mode": notice.mode}
            return problems_link(report.subjects, subject, **row, **filters)
    return None


def _row(report: Report, subject: int, series: Series) -> dict[str, object]:
    """Return what the list of problems needs to know of a row of the report."""
    samples = series.all_samples()
    return {
        "subject": subject,
        "run": printable(str(report.subjects[subject].run.path)),
        "task": printable(recognised(series.task)),
        "spec": printable(series.spec if series.spec != series.task else recognised(series.task)),
        "mode": printable(series.mode),
        "scoring": scoring_of(series).meaning,
        "lacks_finish_reasons": bool(samples) and all(sample.cut is None for sample in samples),
    }


def _title(report: Report) -> str:
    subjects = report.subjects
    if len(subjects) == 1:
        return subjects[0].name
    title = f"{len(report.runs)} runs" if len(report.runs) > 1 else f"{len(subjects)} models"
    names = {subject.run.manifest.label or subject.model for subject in subjects}
    return f"{min(names)}: {title}" if len(names) == 1 else title


def _subtitle(report: Report) -> str:
    # Rows of one task may share their samples, so each is counted by its key.
    keys = {(run, s.key) for run in report.runs for row in run.series for s in row.all_samples()}
    tasks = report.tasks
    where = ", ".join(tasks) if len(tasks) <= MAX_TASKS_NAMED else f"{len(tasks)} tasks"
    return f"{counted(len(keys), 'reply', 'replies')} on {where}"


def _account(run: Run) -> str:
    """Say where a run's replies came from, and how they were scored."""
    manifest = run.manifest
    models = ", ".join(f"`{model}`" for model in dict.fromkeys(row.model for row in run.series))
    label = f"{manifest.label}: " if manifest.label else ""
    step = "" if manifest.step is None else f" at step {manifest.step}"
    origin = "generated by thinkworth" if manifest.generation else "imported"
    parts = [f"{label}Replies of {models}{step}, {origin}. The scorer is `{run.scorer.name}`."]
    if caps := sorted({row.max_tokens for row in run.series if row.max_tokens}):
        parts.append(f"The token cap was {' or '.join(f'{cap:,}' for cap in caps)}.")
    specs: defaultdict[str, list[str]] = defaultdict(list)
    for row in run.series:
        scoring = scoring_of(row)
        specs[f"{scoring.meaning.removesuffix('.')} ({scoring.name})."].append(row.spec)
    for words, own in specs.items():
        parts.append(f"On {', '.join(dict.fromkeys(own))}: {words}" if len(specs) > 1 else words)
    return " ".join(parts)
