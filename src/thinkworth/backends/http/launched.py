"""A server that is started from the user's command, and stopped afterwards."""

import asyncio
import contextlib
import os
import shlex
import signal
import socket
import subprocess
import tempfile

from thinkworth.backends.http.client import Client
from thinkworth.backends.protocol import Model, ServerCapabilities, TransientError
from thinkworth.errors import ThinkworthError

STARTUP_SECONDS = 1800

# The server's standard input is a pipe that only we hold. If we are killed, the pipe closes, and
# this shell ends the whole process group, so that no orphan keeps the GPU.
_WATCHDOG = 'exec 3<&0; (read _ <&3; kill -TERM 0) & exec "$@" </dev/null 3<&-'


class LaunchedServer(Client):
    def __init__(self, command: str, model: Model, silence: float) -> None:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            port = str(listener.getsockname()[1])
        super().__init__(f"http://127.0.0.1:{port}/v1", model, silence)
        with_port = command if "{port}" in command else f"{command} --port {{port}}"
        self._command = shlex.split(with_port.replace("{port}", port))
        self._process: subprocess.Popen[bytes] | None = None
        self._output = tempfile.TemporaryFile()  # noqa: SIM115

    async def open(self, headers: dict[str, str] | None = None) -> ServerCapabilities:
        if self._process is None or self._process.poll() is not None:
            await self._stop()
            self._process = subprocess.Popen(
                ["sh", "-c", _WATCHDOG, "sh", "env", *self._command],
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        for _ in range(STARTUP_SECONDS * 4):
            with contextlib.suppress(TransientError):
                return await super().open()
            if self._process.poll() is not None:
                break
            await asyncio.sleep(0.25)
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 400))
        last_lines = " | ".join(self._output.read().decode(errors="replace").splitlines())
        raise ThinkworthError(f"the server command did not start a server. It ended: {last_lines}")

    async def close(self) -> None:
        await super().close()
        await self._stop()
        self._output.close()

    async def _stop(self) -> None:
        if self._process is None:
            return
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(self._process.pid, signal.SIGTERM)
            await asyncio.to_thread(self._process.wait, 20)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._process = None
