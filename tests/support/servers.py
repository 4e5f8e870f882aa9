"""A real Phoenix and a real MLflow on loopback, from the environment `make test-servers` makes."""

import contextlib
import os
import signal
import socket
import subprocess
import urllib.request

from support import ROOT, eventually

BIN = ROOT / ".venv-servers" / "bin"
QUIET = {
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "DO_NOT_TRACK": "1",
}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return str(held.getsockname()[1])


@contextlib.contextmanager
def started(name, folder):
    port = _free_port()
    store = f"sqlite:///{folder}/mlflow.db"
    command = {
        "phoenix": ["serve"],
        "mlflow": ["server", "--port", port, "--workers", "1", "--backend-store-uri", store],
    }[name]
    own = {"PHOENIX_HOST": "127.0.0.1", "PHOENIX_PORT": port, "PHOENIX_GRPC_PORT": _free_port()}
    own |= {"PHOENIX_WORKING_DIR": str(folder), "PATH": f"{BIN}:{os.environ['PATH']}"}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [BIN / name, *command],
            cwd=folder,
            env=os.environ | QUIET | own,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    url = f"http://127.0.0.1:{port}"

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()[-3000:]
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"{url}/{'health' if name == 'mlflow' else 'healthz'}")

    try:
        eventually(is_up, 200).close()
        yield url
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
