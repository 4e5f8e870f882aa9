"""The one reader of answers. It cuts a text into units and says what each is by its form.

Whether a statement is a claim, a courtesy or a refusal is for a judge to say.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from rageval.text.blocks import Block, blocks
from rageval.text.markers import FILE, URL, Marker
from rageval.text.markup import HIDDEN, Masked
from rageval.text.quantities import measures
from rageval.text.sentences import Span, sentences
from rageval.text.tables import is_transposed, row_name
from rageval.text.words import length

VERSION = 2
"""Run files record it. Raise it when a change here or in `claims` can move a score."""

Kind = Literal["statement", "cell", "heading", "code", "reasoning", "sources", "markup"]

_THOUGHT = "think|thinking|thought|reasoning|scratchpad"
_REASONING = re.compile(
    rf"(?<!`)<({_THOUGHT})>.*?(?:</\1>|\Z)|◁think▷.*?(?:◁/think▷|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)"
    r"|<details[^<>]{0,200}>\s*<summary>\W*(?:Th(?:ink|ought)|思考).*?(?:</details>|\Z)"
    rf"|\A(?:(?!<(?:{_THOUGHT})>).)*?</(?:{_THOUGHT})>",
    re.DOTALL | re.IGNORECASE,
)
_SOURCES = re.compile(
    r"\W{0,4}(?:(?:sources?|references?|citations?|footnotes?)(?: used| cited| consulted"
    r"| documents?)?"
    r"|(?:参考|引用|信息|资料|数据)?(?:来源|出处)|(?:参考|引用)(?:资料|文献|文档|链接)?)\W{0,2}?"
    r"(?:[:：]|$)",
    re.IGNORECASE,
)
_NAMES_A_SOURCE = re.compile(rf"{URL}|{FILE}|《|\b(?:pp?\.|page|section|clause) ?\d", re.IGNORECASE)
_FOOTNOTE = re.compile(r"\[\^?[\w-]{1,40}\]:|[¹²³⁴⁵⁶⁷⁸⁹]")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|can|must|will)\b|[是为]")
_OBJECT = re.compile(r"[a-z]{3}s (?:an?|the|only) |规定|占")
_LABEL = re.compile(r"([^:：.。,，\n]{1,40})(?::(?=[\s\0])|：)")
_LONGEST_SCOPE = 200


@dataclass(frozen=True)
class Unit:
    """`span` holds all of its characters, and `body` leaves out bullets and closing markers.

    `text` is its wording without markup. `scope` is the headings, labels and lead-ins above it,
    the outermost first; for a cell, its row and column come last.
    """

    text: str
    span: Span
    kind: Kind
    body: Span
    scope: tuple[str, ...] = ()
    is_item: bool = False
    in_table: bool = False
    markers: tuple[Marker, ...] = ()


@dataclass(frozen=True)
class Reading:
    """Every letter of the text lies in exactly one of `units`."""

    units: tuple[Unit, ...]
    masked: Masked


@lru_cache(maxsize=64)
def read(text: str) -> Reading:
    masked, units, start = Masked(text), list[Unit](), 0
    for span in (*(found.span() for found in _REASONING.finditer(text)), (len(text), len(text))):
        in_sources: set[Block] = set()
        for block in blocks(text, masked, start, span[0]):
            if _lists_sources(block, text, masked, in_sources):
                in_sources.add(block)
                units.append(Unit(masked.words(block.body), block.span, "sources", block.body))
            else:
                units += _units(block, text, masked)
        if span[0] < span[1]:
            units.append(Unit(text[slice(*span)], span, "reasoning", span))
        start = span[1]
    return Reading(tuple(_with_markers(units, masked.markers)), masked)


def _lists_sources(block: Block, text: str, masked: Masked, earlier: set[Block]) -> bool:
    """A line that reads as a sentence is kept, wherever it stands: it may hide a fact."""
    if block.role in ("code", "table"):
        return False
    words, line = masked.words(block.body), text[slice(*block.span)]
    rest = re.sub(rf"{URL}|{FILE}|《.*?》|[\"“].*?[\"”]", "", words[:600])
    is_sentence = rest.endswith((".", "。")) and _OBJECT.search(rest)
    if measures(rest) or is_sentence or (_VERB.search(rest) and length(words) > 4):
        return False
    names_one = bool(_NAMES_A_SOURCE.search(line[:600]))
    if label := _SOURCES.match(words):
        return names_one or length(words[label.end() :]) <= 8
    opens_with_marker = masked.text.startswith(HIDDEN, block.span[0]) and line[0] in "[【"
    listed = bool(earlier) and (opens_with_marker or names_one)
    heads = (masked.words(each.body) for each in block.above if each in earlier)
    under_label = any(map(_SOURCES.fullmatch, heads)) or (
        listed and earlier.issuperset(block.above)
    )
    bare = re.fullmatch(rf"<?(?:{URL}|{FILE})>?", words) and not block.above
    return bool(under_label or _FOOTNOTE.match(line) or (opens_with_marker and names_one) or bare)


def _units(block: Block, text: str, masked: Masked) -> Iterator[Unit]:
    scope = tuple(filter(None, (_as_scope(each, masked) for each in block.above)))
    if block.role == "code":
        yield Unit(text[slice(*block.span)], block.span, "code", block.span)
        return
    if block.role == "table":
        yield from _covering(list(_cells(block, masked, scope)), block.span, masked)
        return
    start, end = block.body
    found = sentences(masked.text[start:end].replace(HIDDEN, " "))
    units = []
    for number, (a, b) in enumerate(found, 1):
        body = start + a, start + b
        heads = (
            block.leads and number == len(found) and not masked.words(body).endswith((".", "。"))
        )
        units.append(
            Unit(
                masked.words(body),
                body,
                "heading" if heads else "statement",
                body,
                scope,
                block.is_item,
            )
        )
        if number == 1 and (label := _LABEL.match(masked.text, *body)):
            scope += (masked.words(label.span(1)),)
    yield from _covering(units, block.span, masked)


def _as_scope(block: Block, masked: Masked) -> str:
    start, end = block.body
    words = masked.words((max(start, end - _LONGEST_SCOPE), end))
    last = [words[a:b] for a, b in sentences(words)][-1:]
    return "".join(last).strip(" :：#")


def _cells(table: Block, masked: Masked, scope: tuple[str, ...]) -> Iterator[Unit]:
    header = [masked.words(cell)[:_LONGEST_SCOPE] for cell in table.rows[0]] if table.rows else []
    reached = table.span[0]
    if is_bare := len(header) == 2 and bool(measures(header[1])):  # its first row is a fact too
        header = ["", ""]
    order = -1 if is_transposed([[masked.words(c) for c in row] for row in table.rows[:20]]) else 1
    for number, row in enumerate(table.rows):
        name = row_name(header, [masked.words(row[0])[:_LONGEST_SCOPE]])
        for column, cell in enumerate(row):
            if cell[0] >= reached and cell[0] < cell[1]:  # else it is merged, and has been read
                reached = cell[1]
                is_value = (number or is_bare) and (column or len(row) == 1)
                place = (name if column else "", "".join(header[column : column + 1]))[::order]
                yield Unit(
                    masked.words(cell),
                    cell,
                    "cell" if is_value else "heading",
                    cell,
                    scope + place,
                    in_table=True,
                )


def _covering(units: list[Unit], whole: Span, masked: Masked) -> Iterator[Unit]:
    """The units, widened over the markup between them. A marker goes with the one before it."""
    if not units:
        yield Unit("", whole, "markup", whole)
    start = whole[0]
    for unit, following in zip(units, [*units[1:], None], strict=False):
        end = whole[1]
        if following:
            at = bisect_left(masked.markers, following.body[0], key=lambda each: each.span[1] - 1)
            end = max(unit.body[1], masked.markers[at - 1].span[1] if at else 0)
        yield replace(unit, span=(start, end))
        start = end


def _with_markers(units: list[Unit], markers: list[Marker]) -> Iterator[Unit]:
    own: dict[int, list[Marker]] = {}
    for marker in markers:
        at = bisect_right(units, marker.span[0], key=lambda each: each.span[0]) - 1
        at -= at > 0 and units[at].kind == "markup"  # it is on a line of its own
        own.setdefault(at, []).append(marker)
    return (replace(unit, markers=tuple(own.get(at, ()))) for at, unit in enumerate(units))
