"""Runs the snippets on the real libraries or on the drop-ins, and describes what they show.

It imports neither, so that the real Ragas's environment can run it too:
`python shapes.py ragas` prints the descriptions as JSON.
"""

import contextlib
import json
import math
import numbers
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
_SWAPS = {
    r"from ragas\b": "from rageval.compat.ragas",
    r"from llama_index\.core\.evaluation import": "from rageval_llamaindex import",
    r"from llama_index\.core import (?:(.*), )?evaluation": (
        lambda found: (
            "import rageval_llamaindex as evaluation"
            + (f"; from llama_index.core import {found[1]}" if found[1] else "")
        )
    ),
}


def snippets(library):
    return sorted((HERE / library).glob("*.py"))


def described(path, *, swapped):
    """What must be the same, and the form of the rest."""
    source = path.read_text("utf-8")
    for theirs, ours in _SWAPS.items() if swapped else ():
        source = re.sub(theirs, ours, source)
    names = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec(compile(source, str(path), "exec"), names)
    shown = dict(names["shown"])
    same = json.loads(json.dumps(shown.pop("same"), default=lambda each: each.item()))
    return {f"same.{name}": value for name, value in same.items()} | _form(shown)


def as_an_app(call):
    """For the tests' endpoint, when it is a query engine that asks and not a judge."""
    from support.endpoint import said

    is_app = "messages" in call.body and not call.body["messages"][-1]["content"].startswith("{")
    return said("The ferry leaves at nine.") if is_app else None


def _form(value):
    if isinstance(value, dict):
        return {name: _form(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_form(each) for each in value]
    if type(value).__name__ in ("bool", "bool_", "NoneType", "str"):
        return type(value).__name__.rstrip("_")
    assert isinstance(value, numbers.Real), value
    return "NaN" if math.isnan(value) else "number" if 0 <= value <= 5 else "out of range"


if __name__ == "__main__":
    with runpy.run_path(str(HERE / "peer_endpoint.py"))["serve"]() as url:
        os.environ |= {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": "sk-test"}
        with contextlib.redirect_stdout(sys.stderr):
            found = {path.stem: described(path, swapped=False) for path in snippets(sys.argv[1])}
    print(json.dumps(found))
