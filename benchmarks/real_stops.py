"""Tokens and seconds of a live early exit against long mode, on a real local server.

    python -m benchmarks.real_stops URL MODEL SERVER_PID FOLDER [PROBLEMS]

The demo's problems are asked one at a time, with the same seed in both ways. The seconds are the
CPU time of the server's process, as Linux gives it. With one thread, that is about how long a reply
takes on an idle machine.
"""

import os
import sys
from pathlib import Path

import thinkworth

WAYS = {"long": {"mode": "long"}, "confidence=0.95": {"strategy": "confidence=0.95"}}


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


url, model, pid, folder, *count = sys.argv[1:]
server = {"model": model, "base_url": url, "concurrency": 1}
# This puts the template's long system turn into the server's cache, for both ways alike.
thinkworth.run("demo", limit=1, max_tokens=1, out=Path(folder, "warm-up"), **server)
seconds = dict.fromkeys(WAYS, 0.0)
for limit in range(1, int(count[0]) + 1 if count else 25):
    for name, way in WAYS.items():
        before, out = cpu_seconds(pid), Path(folder, name)
        (row,) = thinkworth.run("demo", limit=limit, max_tokens=2048, out=out, **way, **server).rows
        seconds[name] += cpu_seconds(pid) - before
        print(
            f"{name}, {limit} problems: {row.accuracy:.0%} right, with a mean of "
            f"{row.mean_tokens:.0f} tokens and {seconds[name] / limit:.0f} s",
            flush=True,
        )
