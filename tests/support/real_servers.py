"""Real model servers on loopback, started from the folder that `.ci/servers` builds."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

VARIABLE = "MULTIVIDEO_BENCH_SERVERS"
_STARTUP_S = 600
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class RealServer:
    url: str
    model: str

    def prompt_tokens(self, messages):
        """The server's own count for a chat, asked without the package."""
        body = json.dumps({"model": self.model, "messages": messages, "max_tokens": 1}).encode()
        request = urllib.request.Request(
            f"{self.url}/chat/completions", body, {"Content-Type": "application/json"}
        )
        with _DIRECT.open(request, timeout=_STARTUP_S) as reply:
            return json.load(reply)["usage"]["prompt_tokens"]


def built(*steps):
    """The folder. Whoever names one expects its tests to run, so what it lacks is a failure."""
    if not os.environ.get(VARIABLE):
        pytest.skip(f"needs real servers: run `.ci/servers DIR`, and set {VARIABLE}=DIR")
    folder = Path(os.environ[VARIABLE]).resolve()
    for step in ("model", *steps):
        if step == "transformers" and not (folder / step).exists():
            pytest.skip("needs the environment that `.ci/servers DIR transformers` adds")
        if not (folder / f"{step}.done").exists():
            pytest.fail(f'{VARIABLE} names {folder}, where "{step}" is not built; run .ci/servers.', False)
    return folder


def llama_server(*flags, projector=True):
    folder = built("llama")
    command = [folder / "llama/bin/llama-server", "--model", folder / "model.gguf", "--ctx-size", 2048]
    command += ["--mmproj", folder / "mmproj.gguf"] if projector else []
    return _serving([*command, "--poll", 0, *flags], "smolvlm")


def transformers_serve(model="model"):
    folder = built("transformers")
    command = [folder / "transformers/bin/transformers", "serve", folder / model]
    command += ["--device", "cpu", "--dtype", "float32"]
    # The environment was installed uncompiled, and starts much sooner once it has kept its bytecode.
    variables = {"LD_LIBRARY_PATH": str(folder / "ffmpeg/lib"), "PYTHONDONTWRITEBYTECODE": ""}
    return _serving(command, str(folder / model), **variables)


@contextmanager
def _serving(command, model, **variables):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    # Threads that spin while they wait make each other crawl on a busy machine.
    environment = os.environ | variables | {"OMP_WAIT_POLICY": "PASSIVE"}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            if not _came_up(process, address):
                log.seek(0)
                pytest.fail(f"{command[0]} did not start:\n{log.read().decode(errors='replace')}", False)
            yield RealServer(f"{address}/v1", model)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()


def _came_up(process, address):
    deadline = time.monotonic() + _STARTUP_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), _DIRECT.open(f"{address}/health", timeout=10):
            return True
        time.sleep(0.2)
    return False
