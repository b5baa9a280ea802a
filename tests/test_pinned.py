"""The figures of ``report``, ``replay``, ``tune`` and ``curve`` on recorded runs stay as they are.

After a change that is meant to move them, run this with THINKWORTH_UPDATE_PINS=1 and read the diff.
"""

import json
import os
from pathlib import Path

import pytest

PINS = Path(__file__).with_name("pinned.json")
BARE = "confidence=0.995+budget=8192+skip_write_up"
RUNS = {
    "strategies/probes_r1-distill-7b": (
        [],
        ["report", "replay", f"replay --strategy {BARE}", "tune", "tune --max-changed 0.02"],
    ),
    "strategies/effort_o3-mini_aime24": ([], ["report", "replay"]),
    "replies/paired/r1-distill-1.5b_test485": (
        ["--verdict-column", "source_correct"],
        ["report", "replay", "tune --max-accuracy-loss 0.1", "curve --cross-validate 5"],
    ),
}
KEYS = (
    *("problems", "accuracy", "mean_tokens", "truncated", "maj_at_k"),
    *("loss", "worst_loss", "changed", "saved", "prompt_tokens"),
)


def figures(command, result):
    if command.startswith("curve"):
        rows = {row["name"]: row["average"] for row in result["table"]}
        areas = {c["task"]: c["nauc_ac"] for c in (*result["tasks"], result["pooled"])}
        points = {name: [row["accuracy"], row["tokens"]] for name, row in rows.items()}
        return points | {f"nauc_ac of {task}": [area] for task, area in areas.items()}
    rows = [result["chosen"], *result["chosen"]["tasks"]] if "chosen" in result else result["rows"]
    return {
        f"{row.get('strategy') or row['mode']} on {row['task']}": [
            row[key] for key in KEYS if key in row
        ]
        for row in rows
    }


@pytest.mark.parametrize("name", RUNS)
def test_the_figures_are_those_that_were_pinned(cli, shared, name):
    flags, commands = RUNS[name]
    assert cli("score", shared / f"{name}.jsonl.gz", *flags, "--out", "run").status == 0
    found = {}
    for command in commands:
        verb, *rest = command.split()
        out = ["--out", "tuned"] if verb == "tune" else []
        rows = figures(command, cli(verb, "run", *rest, *out, "--json").json)
        found |= {f"{name}: {command}: {row}": values for row, values in rows.items()}
    pins = json.loads(PINS.read_text())
    if os.environ.get("THINKWORTH_UPDATE_PINS"):
        pins = {key: row for key, row in pins.items() if not key.startswith(name)}
        pins |= {key: [v and round(v, 6) for v in values] for key, values in found.items()}
        lines = (f"{json.dumps(key)}: {json.dumps(row)}" for key, row in pins.items())
        PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    expected = {key: row for key, row in pins.items() if key.startswith(name)}
    assert found == {key: pytest.approx(row, abs=1e-4) for key, row in expected.items()}
