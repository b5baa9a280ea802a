"""Put the page together."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from thinkworth.records import Mode
from thinkworth.report import tables
from thinkworth.report.fairness import scoring
from thinkworth.report.page import glossary, grids
from thinkworth.report.page.advice import advice
from thinkworth.report.page.assets import assets, viewer_file
from thinkworth.report.page.breakdowns import row_data, scoring_in_words
from thinkworth.report.page.packing import as_json, pack
from thinkworth.report.page.problems import Contents, contents
from thinkworth.report.page.steps import steps
from thinkworth.report.page.study import Study, has_choices, study
from thinkworth.report.page.trade_off import trade_off
from thinkworth.report.page.warnings import page_warnings
from thinkworth.report.paper import paper_table
from thinkworth.report.results import Report
from thinkworth.report.sample_filter import SampleFilter
from thinkworth.report.samples import pick
from thinkworth.report.subjects import Subject, subjects_of
from thinkworth.report.text import printable
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import recognised
from thinkworth.version import __version__

log = logging.getLogger(__name__)

MAX_BYTES = 14_000_000
MAX_STUDIES = 8
"""Replaying and tuning take seconds for each model."""
ADVICE_UNFOLDED, WARNINGS_UNFOLDED = 4, 8


def render(
    runs: Sequence[Run],
    report: Report,
    switchers: Sequence[Path] = (),
    wanted: SampleFilter = SampleFilter(),
    logged: Sequence[str] = (),
) -> bytes:
    """``logged`` are the warnings that reading the runs gave, beside the report's own."""
    subjects = subjects_of(runs)
    rows = [(subject, series) for subject in subjects for series in subject.series]
    studies, notes = _studies(subjects, report, switchers)
    columns = list(
        dict.fromkeys([*(c for s in report.slices[:1] for c in s.by or ()), "subject", "level"])
    )
    data: dict[str, Any] = {
        "subjects": [printable(subject.name) for subject in subjects],
        "has_runs": len(runs) > 1,
        "rows": [row_data(subjects.index(one), one, series, columns) for one, series in rows],
        "trade_off": trade_off(subjects, studies, report),
        "steps": steps(subjects, report),
    }
    overview = {
        "advice": list(advice(report.checkpoints, studies, named=len(subjects) > 1)),
        "warnings": page_warnings([*logged, *report.warnings, *notes], subjects, rows),
        "has_steps": bool(data["steps"]["lines"]),
        "has_trade_off": bool(data["trade_off"]["lines"]),
        "analyses": [grid for one in studies for grid in grids.study_grids(one)],
        **_headings(subjects),
        **_tables(subjects, report),
    }

    def page(held: Contents) -> bytes:
        packed = pack(as_json(data | {"problems": held.listed}))
        text = _template().render(
            overview, data=packed, replies=held.packed, left_out=_left_out(held, wanted)
        )
        return text.encode(errors="replace")

    room = MAX_BYTES - len(page(Contents([], [], 0, 0)))
    held = contents(pick(runs, wanted), [series for _, series in rows], room)
    if len(held.listed) < held.problems:
        log.info("the page holds %d of %d problems", len(held.listed), held.problems)
    return page(held)


def _template() -> jinja2.Template:
    jinja = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    jinja.filters["explained"] = glossary.explained
    jinja.globals.update(
        assets=assets(),
        terms=glossary.TERMS,
        version=__version__,
        most_advice=ADVICE_UNFOLDED,
        most_warnings=WARNINGS_UNFOLDED,
    )
    return jinja.from_string(viewer_file("page.html"))


def _studies(
    subjects: Sequence[Subject], report: Report, switchers: Sequence[Path]
) -> tuple[list[Study], list[str]]:
    """Of a training's checkpoints, only the best is studied."""
    bests = {(one.best.run, one.best.model) for one in report.checkpoints}
    ranked = {(s.run, s.model) for one in report.checkpoints for s in (*one.tied, *one.worse)}
    worthy = [
        s for s in subjects if has_choices(s) and (str(s.run.path), s.model) not in ranked - bests
    ]
    studies = [study(subject, switchers) for subject in worthy[:MAX_STUDIES]]
    lead = "{}: " if len(subjects) > 1 else ""
    notes = [lead.format(one.subject.name) + note for one in studies for note in one.notes]
    if rest := worthy[MAX_STUDIES:]:
        notes.append(f"only the modes are drawn for {len(rest)} models, and no strategies")
    if switchers and not any(set(one.subject.modes) >= set(Mode) for one in studies):
        notes.append("no switcher is drawn: that needs a run with --mode both")
    return studies, notes


def _headings(subjects: Sequence[Subject]) -> dict[str, object]:
    series = [one for subject in subjects for one in subject.series]
    names = {subject.run.manifest.label or subject.model for subject in subjects}
    runs = list(dict.fromkeys(subject.run for subject in subjects))
    title = (
        subjects[0].name
        if len(subjects) == 1
        else f"{len(runs)} runs"
        if runs[1:]
        else f"{len(subjects)} models"
    )
    if len(subjects) > 1 and len(names) == 1:
        title = f"{min(names)}: {title}"
    tasks = list(dict.fromkeys(recognised(one.task) for one in series))
    replies = len({id(sample) for one in series for sample in one.all_samples()})
    where = ", ".join(tasks) if len(tasks) <= 6 else f"{len(tasks)} tasks"
    return {
        "title": printable(title),
        "subtitle": printable(f"{replies:,} {'reply' if replies == 1 else 'replies'} on {where}"),
        "runs": [(printable(str(run.path)), _account(run)) for run in runs],
    }


def _account(run: Run) -> str:
    """Where a run's replies came from, and how they were scored."""
    manifest, series = run.manifest, run.series
    models = ", ".join(f"`{model}`" for model in dict.fromkeys(one.model for one in series))
    made = "generated by thinkworth" if manifest.generation else "imported"
    step = "" if manifest.step is None else f" at step {manifest.step}"
    parts = [f"{manifest.label}: " * bool(manifest.label) + f"Replies of {models}{step}, {made}."]
    if caps := sorted({one.max_tokens for one in series if one.max_tokens}):
        parts.append(f"The token cap was {' or '.join(f'{cap:,}' for cap in caps)}.")
    scorings = {scoring(one): scoring_in_words(one) for one in series}
    for name, words in scorings.items():
        specs = ", ".join(dict.fromkeys(one.spec for one in series if scoring(one) == name))
        parts.append(f"On {specs}: " * (len(scorings) > 1) + f"{words[:-1]} ({name}).")
    return " ".join(parts)


def _tables(subjects: Sequence[Subject], report: Report) -> dict[str, object]:
    paper, lacking = paper_table(subjects, report), "a method has no replies there"
    reasons = {"average": "it is given only for methods that have every benchmark"}
    is_telling = len(paper.rows) > 1 and len(paper.header) > 2
    return {
        "methods": grids.grid(paper, reasons, lacking) if is_telling else None,
        "results": grids.grid(
            tables.results_table(report), grids.RESULT_GAPS, "nothing was recorded"
        ),
    }


def _left_out(held: Contents, wanted: SampleFilter) -> str:
    parts = [f"Only the replies that match `{wanted.flags}` are here."] * bool(wanted.flags)
    if count := held.problems - len(held.listed):
        replies = held.samples - sum(len(one.samples) for one in held.listed)
        parts.append(
            f"To bound its size, this page leaves out {count:,} of {held.problems:,} problems, "
            f"with their {replies:,} replies. Those here are drawn evenly from each task and mix "
            "of outcomes, so they are no fair sample. Flags such as `--task` and `--outcome` "
            "choose what goes in."
        )
    return " ".join([*parts, "The overview covers every reply."]) if parts else ""
