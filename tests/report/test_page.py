import os
import shutil
from pathlib import Path

import pytest

from tests.recorded import learnable, make_run, reply
from thinkworth.report import page as report_page

ATTACK = (
    "</p></details><script>window.hit = 1</script><img src=x onerror='window.hit = 1'> "
    r"$\text{<img src=x onerror='window.hit=1'>}$ $\href{javascript:hit=1}{x}$ "
    r"$\text{&#x3C;img src=x&#x3E;}$ $\style{background:url(x)}{y}$ {{ 7 * 7 }}"
)


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("needs Chromium on the PATH, or in CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(cli, browser):
    def open_report(*arguments, width=1200):
        result = cli("report", *arguments, "--html", "report.html")
        assert result.status == 0, result.err
        page, seen = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("pageerror", seen.append)
        page.goto(Path("report.html").resolve().as_uri())
        assert seen == [page.url]
        return page

    return open_report


@pytest.mark.parametrize("width", [1200, 375])
def test_charts_filters_and_maths(opened, width):
    cut = reply(
        99, "long", True, 999, response=r"<think>\boxed{99} or", problem=r"Find $\frac{a}{2}$."
    )
    page = opened(make_run("run", [*learnable(range(30)), cut]), width=width)
    assert page.locator("figcaption").all_inner_texts() == [
        "Accuracy against tokens",
        "Accuracy against the token cap",
        "Outcomes",
        "Token lengths",
        "sums: accuracy by level",
    ]
    assert "its threshold" in page.locator("figure").first.text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    shown = page.locator("article:visible")
    assert shown.count() == 61
    page.select_option("[name=outcome]", "wrong")
    assert shown.count() == 10
    page.select_option("[name=outcome]", "")
    page.check("[name=traceOnly]")
    assert shown.count() == 1
    assert shown.locator("mfrac").is_visible()
    assert not shown.locator(".trace").is_visible()
    shown.get_by_text("Trace", exact=True).click()
    assert shown.locator(".trace").inner_text() == r"<think>\boxed{99} or"


def test_model_text_stays_text(opened):
    fields = dict.fromkeys(("model", "benchmark", "problem", "gold", "problem_id"), ATTACK)
    text = f"<think>{ATTACK}</think>{ATTACK} \\boxed{{{ATTACK}}}"
    rows = [reply(0, mode, True, 9, response=text, **fields) for mode in ("short", "long")]
    page = opened(make_run("run", rows))
    assert page.evaluate("window.hit") is None
    assert page.locator("img, [href^=javascript], article [style]").count() == 0
    assert page.locator("script").count() == 1
    assert ATTACK in page.locator(".trace").first.text_content()


def test_a_large_run_gives_a_bounded_page_that_says_so(opened, monkeypatch):
    monkeypatch.setattr(report_page, "MOST_SAMPLES", 20)
    rows = [
        reply(n, "long", True, 9, response=f"<think>{'long ' * 9999}</think>\\boxed{{0}}")
        for n in range(60)
    ]
    page = opened(make_run("run", rows))
    assert "20 of 60 samples" in page.inner_text("body")
    assert page.locator("article[data-outcome=correct]").count() == 1  # the only one
    assert Path("report.html").stat().st_size < 200_000
