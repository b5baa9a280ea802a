"""The size of the HTML page on recorded runs, and how soon it can be used in Chromium.

    python benchmarks/page_cost.py DATA

DATA holds the folders replies and strategies. Times are medians, each from a new browser.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Playwright, sync_playwright

import thinkworth

FILES = (
    "strategies/probes_qwen3-8b",
    "replies/traces/r1-distill_qwq_capped_math500_gsm8k",
    "replies/paired/qwen3-30b-a3b_gsm8k_aime_text",
)
ROUNDS = 5

WATCH = """
window.seen = {};
new MutationObserver(() => {
  if (document.body?.dataset.shows !== undefined) seen.usable ??= performance.now();
  if (document.querySelector("#trade-off [data-drawn]")) seen.chart ??= performance.now();
}).observe(document, { subtree: true, attributeFilter: ["data-shows", "data-drawn"] });
"""
OPEN_A_TRACE = """async () => {
  const until = async (selector) => {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    return document.querySelector(selector);
  };
  location.hash = "problems?outcome=unfinished";
  const link = await until("#problem-list a"), start = performance.now();
  link.click();
  (await until(".thinking")).open = true;
  (await until(".thinking .prose")).getBoundingClientRect();
  return performance.now() - start;
}"""


def write_page(replies: Path, folder: Path) -> tuple[Path, float]:
    """Write the page of a file of replies, and time that without the grading."""
    run, page = folder / replies.name.partition(".")[0], folder / "report.html"
    report, start = thinkworth.score(replies, out=run), time.perf_counter()
    report.write_page(page)
    return page, time.perf_counter() - start


def load_times(playwright: Playwright, path: Path) -> tuple[float, float, float]:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 1400})  # The chart is in view.
    page.add_init_script(WATCH)
    page.goto(path.as_uri())
    page.wait_for_selector("#trade-off [data-drawn]")
    seen, trace = page.evaluate("seen"), page.evaluate(OPEN_A_TRACE)
    browser.close()
    return seen["usable"], seen["chart"], trace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Run | MB | Written in | Tables and search work | Chart is drawn | A trace opens |")
    print("|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        for name in FILES:
            path, writing = write_page(data / f"{name}.jsonl.gz", Path(folder))
            rounds = [load_times(playwright, path) for _ in range(ROUNDS)]
            times = " | ".join(f"{median(each) / 1000:.2f} s" for each in zip(*rounds, strict=True))
            size = path.stat().st_size / 1e6
            print(f"| {Path(name).name} | {size:.1f} | {writing:.0f} s | {times} |", flush=True)


if __name__ == "__main__":
    main()
