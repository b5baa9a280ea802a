"""Put the page together."""

import logging
import secrets
from collections import Counter, defaultdict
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
from thinkworth.report.page.problems import PageProblems, fit_problems
from thinkworth.report.samples import SampleFilter, select_samples
from thinkworth.report.scoring import SOURCE_VERDICTS, scoring_of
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


def write_page(studies: Studies, path: Path, filters: SampleFilter) -> None:
    """The page holds the replies that pass ``filters``. Its overview always covers all of them."""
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
    rows = [(number, row) for number, one in enumerate(report.model_runs) for row in one.series]
    data = {
        "names": [printable(model_run.name) for model_run in report.model_runs],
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
        "runs": {str(run.path): _provenance(run) for run in report.runs},
        "filters": filters.flags,
        "nonce": secrets.token_urlsafe(16),
    }

    def page(problems: PageProblems) -> bytes:
        packed = assets.pack(msgspec.json.encode(data | {"problems": problems.listed}))
        return _template("page.html").render(frame, data=packed, problems=problems).encode()

    room = MAX_BYTES - len(page(PageProblems([], [], 0, 0)))
    stops = {
        (study.model_run.run, key): stop
        for study in studies.all
        for key, stop in study.stops.items()
    }
    samples = select_samples(report.runs, filters)
    problems = fit_problems(samples, [series for _, series in rows], stops, room)
    if problems.left_out:
        log.info("to bound its size, the page leaves out %d problems", problems.left_out)
    with output_file(path) as file:
        file.write(page(problems))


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
    """Return the view in which the page opens.

    Rows that cover different tasks can be compared only on one task, so the commonest is taken.
    Advice is made for all problems pooled. Otherwise the average is what papers give.
    """
    report = studies.report
    if len(report.tasks) < 2:
        return next(iter(report.tasks), POOLED)
    by_task = [one.by_task(mode) for one in report.model_runs for mode in one.modes]
    counts = Counter(task for rows in by_task for task in rows)
    if any(0 < len(rows) < len(counts) for rows in by_task):
        return counts.most_common(1)[0][0]
    is_advised = any(study.tuning for study in studies.all)
    return POOLED if is_advised and not report.checkpoints else AVERAGE


def _link(report: Report, notice: Notice) -> str | None:
    """Return the address of the replies that a notice is about, if a filter finds them."""
    filters = _FILTERS_BY_NOTICE.get(notice.code)
    for model_run in report.model_runs:
        if filters and (str(model_run.run.path), model_run.model) == (notice.run, notice.model):
            row = {"task": notice.task, "mode": notice.mode}
            return problems_link(report.model_runs, model_run, **row, **filters)
    return None


def _row(report: Report, number: int, series: Series) -> dict[str, object]:
    """Return what the list of problems needs to know of a row of the report."""
    samples = series.all_samples()
    return {
        "model_run": number,
        "run": printable(str(report.model_runs[number].run.path)),
        "task": printable(recognised(series.task)),
        "spec": printable(series.spec if series.spec != series.task else recognised(series.task)),
        "mode": printable(series.mode),
        "scoring": scoring_of(series).sentence,
        "lacks_finish_reasons": bool(samples) and all(sample.cut is None for sample in samples),
    }


def _title(report: Report) -> str:
    model_runs = report.model_runs
    if len(model_runs) == 1:
        return model_runs[0].name
    title = f"{len(report.runs)} runs" if len(report.runs) > 1 else f"{len(model_runs)} models"
    names = {model_run.run.manifest.label or model_run.model for model_run in model_runs}
    return f"{min(names)}: {title}" if len(names) == 1 else title


def _subtitle(report: Report) -> str:
    # Rows of one task may share their samples, so each is counted by its key.
    keys = {(run, s.key) for run in report.runs for row in run.series for s in row.all_samples()}
    tasks = report.tasks
    where = ", ".join(tasks) if len(tasks) <= MAX_TASKS_NAMED else f"{len(tasks)} tasks"
    return f"{counted(len(keys), 'reply', 'replies')} on {where}"


def _provenance(run: Run) -> str:
    """Say where a run's replies came from, and how they were scored."""
    manifest = run.manifest
    models = ", ".join(f"`{model}`" for model in dict.fromkeys(row.model for row in run.series))
    label = f"{manifest.label}: " if manifest.label else ""
    step = "" if manifest.step is None else f" at step {manifest.step}"
    origin = "generated by thinkworth" if manifest.generation else "imported"
    parts = [f"{label}Replies of {models}{step}, {origin}."]
    if any(scoring_of(row) != SOURCE_VERDICTS for row in run.series):
        parts.append(f"The scorer is `{run.scorer.name}`.")
    if caps := sorted({row.max_tokens for row in run.series if row.max_tokens}):
        parts.append(f"The token cap was {' or '.join(f'{cap:,}' for cap in caps)}.")
    specs: defaultdict[str, list[str]] = defaultdict(list)
    for row in run.series:
        specs[scoring_of(row).sentence].append(row.spec)
    for words, own in specs.items():
        parts.append(f"On {', '.join(dict.fromkeys(own))}: {words}" if len(specs) > 1 else words)
    return " ".join(parts)
