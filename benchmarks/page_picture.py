"""Draw docs/report.png: the top of the page for recorded Qwen3-8B traces.

python benchmarks/page_picture.py DATA
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from page_cost import FILES, write_page
from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "report.png"
WIDTH = 1240


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    replies = parser.parse_args().data / f"{FILES[0]}.jsonl.gz"
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        size = {"width": WIDTH, "height": 1400}
        page = browser.new_page(viewport=size, device_scale_factor=1.5)
        page.goto(write_page(replies, Path(folder))[0].as_uri())
        page.add_style_tag(content=".warnings { display: none }")  # They would dwarf the chart.
        page.wait_for_selector("#trade-off [data-drawn]")
        card = page.locator("#trade-off").bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": card["y"] + card["height"] + 12}
        page.screenshot(path=PICTURE, clip=clip)


if __name__ == "__main__":
    main()
