import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from aiohttp import web

from tests.recorded import reply, write_lines


@pytest.fixture(scope="module")
def chromium():
    """Playwright keeps an event loop running, which must end before other modules start theirs."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("needs Chromium on the PATH, or in CHROMIUM")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # This bounds a wait for an event, on a busy machine too.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def judged(cli, serve):
    """A run of two right replies: the rules credit the first, and a judge the second."""

    def judge(body):
        ruling = "CORRECT" if "Marie Curie" in body["messages"][0]["content"] else "INCORRECT"
        choice = {"message": {"content": ruling}, "finish_reason": "stop"}
        return web.json_response({"choices": [choice]})

    def score():
        flags = "--scorer", "judge", "--judge-model", "fake", "--judge-base-url"
        return cli("score", "replies.jsonl", "--out", "judged", *flags, serve(fault=judge).url)

    in_words = {"gold": "Marie Curie", "response": "It was Madame Curie."}
    write_lines("replies.jsonl", [reply(0, "long", True, 9), reply(1, "long", True, 9, **in_words)])
    with ThreadPoolExecutor() as thread:  # Playwright may have an event loop running in this one.
        assert thread.submit(score).result().status == 0
    return Path("judged")


@pytest.fixture
def written(cli):
    """Run ``thinkworth report --html``, and give the page's address."""

    def write(*arguments):
        result = cli("report", *arguments, "--html", "report.html")
        assert result.status == 0, result.err
        return Path("report.html").resolve().as_uri()

    return write


@pytest.fixture
def opened(written, chromium):
    """Open a report in Chromium. It may ask for no other file, and raise no error."""
    pages, faults = [], []

    def open_report(*arguments, at="", width=1200, touch=False):
        address = written(*arguments)
        size = {"width": width, "height": 900}
        pages.append(page := chromium.new_page(viewport=size, has_touch=touch, is_mobile=touch))
        own = (address, "blob:", "data:")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.goto(address + at)
        page.wait_for_selector("body[data-shows]")
        return page

    yield open_report
    for page in pages:
        page.close()
    assert faults == []
