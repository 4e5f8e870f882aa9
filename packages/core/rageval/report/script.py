"""Joins the page's modules into one script, since a file that is opened offline can import none."""

import re
from graphlib import TopologicalSorter
from importlib.resources import files

_IMPORT = re.compile(r'^import [^;]+ from "\./(\w+\.js)";\n', re.MULTILINE)


def script() -> str:
    """They then share one scope, so no two may use a name at their top level."""
    folder = files(__package__) / "page" / "scripts"
    sources = {each.name: each.read_text("utf-8") for each in folder.iterdir()}
    order = TopologicalSorter({name: _IMPORT.findall(sources[name]) for name in sorted(sources)})
    whole = "\n".join(_IMPORT.sub("", sources[name]) for name in order.static_order())
    return re.sub(r"^export ", "", whole, flags=re.MULTILINE)
