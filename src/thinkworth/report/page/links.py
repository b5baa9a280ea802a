"""Links from the overview to the replies that it speaks of."""

from urllib.parse import urlencode

from thinkworth.records import Notice
from thinkworth.report.subjects import Subject
from thinkworth.report.summary import Report

_FILTERS_BY_CODE = {
    "cut": {"cut": "1"},
    "cut_at_old_cap": {"cut": "1"},
    "cut_credited": {"cut": "1", "outcome": "correct"},
    "undecided": {"outcome": "undecided"},
    "no_answer": {"outcome": "no_answer"},
    "source_differs": {"differs": "1"},
}


def problems_link(report: Report, subject: Subject, **filters: str | None) -> str:
    """The filters have the names of the controls in page.html."""
    if len(report.subjects) > 1:
        filters = {"run": str(report.subjects.index(subject)), **filters}
    return "#problems?" + urlencode({name: value for name, value in filters.items() if value})


def notice_link(report: Report, notice: Notice) -> str | None:
    filters = _FILTERS_BY_CODE.get(notice.code)
    for subject in report.subjects:
        if filters and (str(subject.run.path), subject.model) == (notice.run, notice.model):
            return problems_link(report, subject, task=notice.task, mode=notice.mode, **filters)
    return None
