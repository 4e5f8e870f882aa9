"""Decides whether a run file holds the run that is about to be made."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rageval._util.jsonable import to_json
from rageval.errors import InputError
from rageval.runs.file import StoredRun
from rageval.runs.settings import changes
from rageval.sample import Sample
from rageval.traces.service import NAMES

REMEDY = "Name another file, or replace this one with overwrite=True (--overwrite)."


def resumable(path: Path, header: Mapping[str, Any], samples: Iterable[Sample] | None) -> StoredRun:
    """The stored run, if it has these metrics, judges and samples. The data may have grown."""
    try:
        stored = StoredRun(path)
    except InputError:
        raise InputError(f"{path} exists, and is no run that can be resumed. {REMEDY}") from None
    difference = settings_difference(stored.header, header)
    if samples is not None:
        difference = difference or _data_difference(stored, samples)
    if difference:
        raise InputError(f"{path} holds a different run: {difference}. {REMEDY}")
    return stored


def settings_difference(
    stored: Mapping[str, Any], wanted: Mapping[str, Any], *, shipped: bool = True
) -> str | None:
    """Without `shipped`, what an upgrade changed is passed over."""
    if stored["metrics"].keys() != wanted["metrics"].keys():
        return f"its metrics are {', '.join(stored['metrics'])}"
    for each in changes(stored, wanted):
        if shipped or not each.shipped:
            cause = ", from another version of rageval" if each.shipped else ""
            return f"for {each.metric}, its {' '.join(each.path)} is {to_json(each.before)}{cause}"
    for key in ("kind", "repeats"):
        if stored.get(key) != wanted.get(key):
            return f"it has {key} = {stored.get(key)}"
    return None


def _compared(sample: Sample) -> Any:
    """Release 0.1.0 kept no trace's service."""
    added = NAMES.values() if sample.trace_id else ()
    noted = {key: value for key, value in sample.metadata.items() if key not in added}
    return json.loads(to_json(replace(sample, metadata=noted).to_dict()))


def _data_difference(stored: StoredRun, samples: Iterable[Sample]) -> str | None:
    given = enumerate(samples)
    for position, row in stored.numbered():
        sample = next((sample for at, sample in given if at == position), None)
        was_unanswered = row.sample.answer is None and "problem" in row.sample.metadata
        if was_unanswered and sample and sample.question == row.sample.question:
            stored.failed.add(position)  # the app has been asked again
        elif sample is None or _compared(sample) != _compared(row.sample):
            return f"its sample {position + 1} is not in this data"
    return None
