"""What the commands ``run`` and ``report`` do, for Python programs.

report = thinkworth.run("aime_2025", model="Qwen/Qwen3-8B", mode="both",
                        base_url="http://localhost:8000/v1", out="runs/qwen3")
report.rows[0].accuracy
"""

import asyncio
import dataclasses
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from thinkworth.options import RunOptions
from thinkworth.report import results
from thinkworth.report.results import Report
from thinkworth.runs.folder import Run
from thinkworth.runs.generate import Watcher, generate
from thinkworth.runs.plan import Plan, Router

StrPath = str | os.PathLike[str]


def run(specs: StrPath | Sequence[StrPath], *, model: str, out: StrPath, **options: Any) -> Report:
    """Evaluate a model, or resume doing so, and return the report of the whole run.

    The options are the flags of ``thinkworth run``, with underscores. A run that could not be
    completed returns too: look at ``missing`` in its rows.
    """
    known = {field.name for field in dataclasses.fields(RunOptions)}
    if unknown := options.keys() - known:
        raise TypeError(f"run() got an unexpected keyword argument {min(unknown)!r}")
    urls = options.get("base_url") or ()
    options["base_url"] = (urls,) if isinstance(urls, str) else tuple(urls)
    if isinstance(options.get("extra_body"), dict):
        options["extra_body"] = json.dumps(options["extra_body"])
    texts = [specs] if isinstance(specs, str | os.PathLike) else specs
    execute([os.fspath(text) for text in texts], RunOptions(model=model, out=Path(out), **options))
    return summarize(out)


def summarize(*runs: StrPath, thinking: str | None = None) -> Report:
    """The report of run folders, under another scoring policy if ``thinking`` names one."""
    return results.build([Run(Path(path), thinking) for path in runs])


def execute(specs: Sequence[str], options: RunOptions, watch: Watcher = lambda _: None) -> bool:
    """Fill a run folder, and return whether it is complete."""
    work = generate(Plan(specs, options, _router(options)), watch)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook's loop is running in this thread
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _router(options: RunOptions) -> Router | None:
    if options.switcher is None:
        return None
    from thinkworth.switcher.switcher import Switcher, digest, warn_if_foreign

    switcher = Switcher.load(options.switcher, threshold=options.threshold)
    warn_if_foreign(switcher, options.model)
    identity = {"digest": digest(options.switcher), "threshold": switcher.threshold}
    return Router(identity, lambda texts: [switcher.mode_for(s) for s in switcher.scores(texts)])
