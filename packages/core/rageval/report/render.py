"""Puts the page together. The summary is drawn here; the samples are data for scripts."""

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from rageval._util.jsonable import to_json
from rageval.decisions.comparison import compare
from rageval.errors import InputError
from rageval.report import charts
from rageval.report.rows import page_data
from rageval.report.script import script
from rageval.report.topics import topics_of
from rageval.runs.diagnosis import CAUSES
from rageval.runs.file import output_path, writing
from rageval.runs.result import Result, Run, named_runs

_MOST_GROUPS, _MOST_COLUMNS = 12, 4


def write_report(
    *runs: Run | Sequence[Run] | Mapping[str, Run], out: str | os.PathLike[str] = "report.html"
) -> Path:
    """Write to `out` the report of `runs`: results or paths, each compared to the first."""
    import jinja2

    if not (results := named_runs(runs)):
        raise InputError("A report needs a run.")
    path, folder = output_path(out), files(__package__) / "page"
    style, code = (folder / "report.css").read_text("utf-8"), script()
    comparison, no_comparison = None, None
    try:
        comparison = compare(results) if len(results) > 1 else None
    except InputError as error:
        no_comparison = str(error)
    topics = {name: topics_of(result) for name, result in results.items()}
    data = page_data(results, topics)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html").render(
        runs=[
            _overview(name, result) | {"topics": topics[name]} for name, result in results.items()
        ],
        comparison=comparison,
        no_comparison=no_comparison,
        causes=CAUSES,
        style=style,
        script=code,
        shown_time=charts.shown_time,
        script_hash=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
        data=to_json(data).replace("<", "\\u003c"),  # so that no text can end its element
    )
    with writing(path):
        path.write_bytes(page.encode(errors="replace"))
    return path


def _overview(name: str, result: Result) -> dict[str, Any]:
    judges = (each.get("judge", {}).get("name") for each in result.settings["metrics"].values())
    return {
        "name": name,
        "result": result,
        "judges": list(dict.fromkeys(filter(None, judges))),
        "histograms": {metric: charts.histogram(s.values) for metric, s in result.summary.items()},
        "timelines": charts.timelines(result),
        "causes": result.causes().most_common(),
        "groups": {column: result.table(column) for column in _grouping_columns(result)},
    }


def _grouping_columns(result: Result) -> list[str]:
    """Metadata with a few values, such as a team or a kind of question."""
    seen: dict[str, set[object]] = {}
    for row in result.rows:
        for column, value in row.sample.metadata.items():
            if isinstance(value, str | int) and len(seen.setdefault(column, set())) <= _MOST_GROUPS:
                seen[column].add(value)
    most = min(_MOST_GROUPS, len(result.rows) // 2)
    return [column for column, values in seen.items() if 1 < len(values) <= most][:_MOST_COLUMNS]
