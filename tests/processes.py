"""Real processes for tests and benchmarks. Each is ended by whoever started it."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

THINKWORTH = [sys.executable, "-m", "thinkworth"]
FAKE_SERVER = [sys.executable, str(Path(__file__).with_name("fake_server.py"))]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            if options.get("start_new_session"):  # with the processes that it started
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()


@contextlib.contextmanager
def serving(command, route="/v1/models", port=None, **options):
    """Start a server, and yield its process and its address. It is told a free port if none is."""
    if port is None:
        command = [*command, "--port", port := free_port()]
    with started(command, **options) as process:

        def answers():
            assert process.poll() is None, "the server exited"
            with contextlib.suppress(OSError):
                return urllib.request.urlopen(f"http://127.0.0.1:{port}{route}", timeout=5).read()

        wait_for(answers, 900)
        yield process, f"http://127.0.0.1:{port}/v1"
