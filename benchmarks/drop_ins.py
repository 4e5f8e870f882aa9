"""Runs the same scripts on the real Ragas and LlamaIndex, and with only their imports changed.

    python benchmarks/drop_ins.py --ragas PYTHON [--save]

PYTHON is that of an environment with ragas, rapidfuzz and llama-index-llms-openai-like. Names,
columns, lengths and ranges are compared. Both sides are served by scripts, so values are not.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from snippets import shapes  # noqa: E402
from support.endpoint import Endpoint  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ragas", required=True, metavar="PYTHON")
    parser.add_argument("--save", action="store_true", help="renew what the tests compare with")
    arguments = parser.parse_args()
    words = distribution("llama-index-core").locate_file("llama_index/core/_static/tiktoken_cache")
    os.environ |= {"RAGAS_DO_NOT_TRACK": "true", "TIKTOKEN_CACHE_DIR": str(words)}
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "LANGSMITH_TRACING": "false"}
    real = {
        library: json.loads(
            subprocess.run(
                [python, shapes.__file__, library], capture_output=True, check=True
            ).stdout
        )
        for library, python in {"ragas": arguments.ragas, "llamaindex": sys.executable}.items()
    }
    if arguments.save:
        (shapes.HERE / "real.json").write_text(json.dumps(real, indent=1) + "\n")
    with Endpoint() as server, tempfile.TemporaryDirectory() as cache:
        os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_BASE": server.url}
        os.environ |= {"OPENAI_API_KEY": server.key, "RAGEVAL_CACHE_DIR": cache}
        server.script = shapes.as_an_app
        for library, theirs in real.items():
            alike = 0
            for path in shapes.snippets(library):
                ours, wanted = shapes.described(path, swapped=True), theirs[path.stem]
                alike += ours == wanted
                for name in (each for each in wanted if ours.get(each) != wanted[each]):
                    print(f"  {path.stem}, {name}: {wanted[name]} there, {ours.get(name)} here")
            print(f"{library}: {len(theirs)} scripts ran on both, {alike} with the same outcome")


if __name__ == "__main__":
    main()
