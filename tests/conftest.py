import os
import signal
from importlib.metadata import distribution

import pytest
from hypothesis import HealthCheck, settings

from support.endpoint import Endpoint

os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    # Early LlamaIndex 0.14 would download the word lists that it ships with.
    "NLTK_DATA": str(
        distribution("llama-index-core").locate_file("llama_index/core/_static/nltk_cache")
    ),
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "TOKENIZERS_PARALLELISM": "false",
}
# Under nohup or `&` it is ignored, and the children that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("RAGEVAL_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def endpoint(monkeypatch):
    """A scripted OpenAI-compatible server on loopback, which the environment points to."""
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", server.key)
        yield server


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("rageval.calls.gateway._FIRST_WAIT", 0.005)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""
    from rageval.cli import main
    from support import Ran

    def run(*arguments):
        capsys.readouterr()
        status = main([str(each) for each in arguments])
        return Ran(status, *capsys.readouterr())

    return run
