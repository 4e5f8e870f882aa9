"""Files with a row for each retrieved passage."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

from rageval._util.jsonable import to_json
from rageval.datasets import cells
from rageval.datasets.layout import Layout, flag
from rageval.datasets.names import tidy, words_of
from rageval.errors import InputError
from rageval.sample import Context, Sample

_OF_A_PASSAGE = (
    "doc(?:ument)?|chunk|passage|context|node|segment|retrieval|hit|文档|片段|分段|检索|召回"
)
_RANK = re.compile(
    rf"(?:{_OF_A_PASSAGE})?(?:rank|ranking|position|排名|名次|排序)"
    rf"|(?:{_OF_A_PASSAGE})(?:index|idx|no|number|order|序号)"
)
_PASSAGE_ID = re.compile(rf"(?:{_OF_A_PASSAGE})(?:id|编号)")
_ABOUT_A_PASSAGE = re.compile(
    rf"(?:{_OF_A_PASSAGE}|source|file|page|similarity|relevance|rerank)*"
    r"(?:id|name|title|path|url|number|score|similarity|distance|编号|名称|相似度|得分|来源|页码)?"
)
_OF_A_VERSION = re.compile(r".*(?:model|system|run|version|method|config|size|variant|模型|版本).*")
_QUESTION_ID = re.compile(r"(?:query|question|q|trace|request|问题)(?:id|编号)")
_HEAD = 500


class PassageRows:
    """Knows whether a source's rows are passages, from its layout and its first samples."""

    def __init__(self, layout: Layout, samples: Iterable[Sample], name: str) -> None:
        self._group, self._rank = (layout.fields.get(f, [None])[0] for f in ("group", "rank"))
        self._rank = self._rank or _named(layout, _RANK)
        self._group_field = next(
            (
                f
                for f, c in layout.fields.items()
                if self._group in c and f in ("question", "id", "trace_id", "span_id")
            ),
            None,
        )
        self._id = _named(layout, _PASSAGE_ID)
        self.found = bool(layout.mapped & {"group", "rank"})
        column = layout.fields.get("contexts", [None])[0]
        texts = layout.values.get(column, ())
        is_text = all(isinstance(cells.unprinted(each), str) for each in texts)
        if self.found or not (texts and is_text and "question" in layout.fields) or layout.series:
            return
        head = list(islice(samples, _HEAD))
        runs = [(a, b) for a, b in pairwise(head) if _continues(a, b) and a.contexts != b.contexts]
        if tidy(self._rank) == "position" and len({each.id for each in head} - {None}) == len(head):
            self._rank = None  # the rows' own order
        if self._rank is not None:
            self.found = len(head) == _HEAD or len(set(map(_key, head))) < len(head) or bool(runs)
        elif runs and all(_differ_in_passage_alone(*each) for each in runs):
            self.found = (
                any(not b.has("question") or a.metadata != b.metadata for a, b in runs)
                or _named(layout, _QUESTION_ID) is not None
                or not (layout.is_exact("contexts") or words_of(column)[-1].endswith("s"))
            )
            if not self.found and 3 * len(runs) >= len(head):
                asked = layout.fields.get("question", ["NAME"])[0]
                raise InputError(
                    f"{name or 'The data'}: rows repeat a question and its answer, each with "
                    f"another text in '{column}'. "
                    f"If these are the contexts of one sample, pass {flag('group', asked)}. If "
                    f"each row is a sample, {flag('contexts', f'[{column}]')}."
                )

    def gathered(self, rows: Iterable[tuple[str, Sample]]) -> Iterator[tuple[str, Sample]]:
        """A sample's rows need not be neighbours, so the whole source is held."""
        groups: list[tuple[str, dict[Any, Sample]]] = []
        by_key: dict[Any, list[dict[Any, Sample]]] = {}
        seen: dict[Any, int] = {}
        key = first = None
        for number, (place, row) in enumerate(rows):
            if self._group is not None:
                own = self._group_field and getattr(row, self._group_field)
                key = own or _cell(row, self._group) or key
            elif first is None or not _continues(first, row):
                key, first = _key(row), row
            rank = self._rank_of(row) if self._rank is not None else None
            # A rank that comes again starts another sample: the question was asked twice.
            time = seen[key, rank] = seen.get((key, rank), -1) + 1 if rank is not None else 0
            if time == len(same := by_key.setdefault(key, [])):
                same.append({})
                groups.append((place, same[-1]))
            same[time][number if rank is None else rank] = row
        return ((place, self._merged(ranked)) for place, ranked in groups)

    def _rank_of(self, row: Sample) -> float | None:
        cell = row.metadata.get(str(self._rank))
        try:
            return None if cell is None else float(cell)
        except (TypeError, ValueError):  # "N/A", where nothing was retrieved
            return None

    def _merged(self, ranked: dict[Any, Sample]) -> Sample:
        first, rows = next(iter(ranked.values())), [ranked[rank] for rank in sorted(ranked)]
        contexts = [
            Context(each, getattr(each, "id", None) or _cell(row, self._id))
            for row in rows
            for each in row.contexts or ()
        ]
        metadata = {}
        for name in dict.fromkeys(name for row in rows for name in row.metadata):
            values = [row.metadata.get(name) for row in rows]
            filled = [each for each in values if each is not None]
            metadata[name] = filled[0] if filled.count(filled[0]) == len(filled) else values
        return replace(first, contexts=contexts, contexts_joined=False, metadata=metadata)


def _named(layout: Layout, pattern: re.Pattern[str]) -> Any:
    for column, values in layout.values.items():
        is_named = values and pattern.fullmatch(tidy(column))
        if is_named and (pattern is not _RANK or all(map(_is_whole_number, values))):
            return column
    return None


def _is_whole_number(cell: Any) -> bool:
    try:
        return float(str(cell)).is_integer()
    except ValueError:
        return False


def _cell(row: Sample, column: Any) -> str | None:
    if column is None:
        return None
    found = row.metadata.get(str(column))
    return None if found is None else cells.read_text(found)


def _key(row: Sample) -> tuple[Any, ...]:
    named = ((tidy(name), value) for name, value in row.metadata.items())
    ids = [to_json(v) for k, v in named if _QUESTION_ID.fullmatch(k) or _OF_A_VERSION.fullmatch(k)]
    return row.question, row.answer, row.ground_truth, row.trace_id, row.span_id, *ids


def _continues(first: Sample, row: Sample) -> bool:
    """A spreadsheet's merged cells are empty in all but their first row."""
    pairs = zip(_key(first), _key(row), strict=False)
    return all(b in (a, None) for a, b in pairs) or not any(_key(row))


def _differ_in_passage_alone(one: Sample, other: Sample) -> bool:
    changed = (k for k, v in other.metadata.items() if one.metadata.get(k) != v)
    has_own_id = other.id not in (None, one.id)
    return not has_own_id and all(_ABOUT_A_PASSAGE.fullmatch(tidy(each)) for each in changed)
