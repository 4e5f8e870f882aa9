"""The lines of a Markdown text, each with its role and the headings that it stands under."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from rageval.text.markup import HIDDEN, Masked
from rageval.text.sentences import Span, is_wrapped, trimmed
from rageval.text.tables import HTML_TABLE, html_rows, pipe_cells
from rageval.text.words import length

Role = Literal["text", "heading", "code", "table"]

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_BULLET = re.compile(
    r"(?:[-*+][ \t]+(?:\[[ xX]\] )?|[•·▪◦●–][ \t]*|#{1,6}[ \t]+"
    r"|(?:step )?\d{1,2}(?:[.):][ \t\0]+|、(?!\d)|）|\.(?=[\u4e00-\u9fff]))|[(（]\d{1,2}[)）]"
    r"|[a-h]\) "
    r"|[一二三四五六七八九十]{1,2}、|第[一二三四五六七八九十\d]步[：:，]|[①-⑳])[ \t\0]*",
    re.IGNORECASE,
)
_BOLD = re.compile(r"\W{0,4}(\*\*|__)(?:(?!\1).){1,120}\1[:：]?")
_LABEL_RANK, _ITEM_RANK = 7, 10
_LONGEST_TITLE = 10


@dataclass(eq=False)
class Block:
    """`span` is all of it, and `body` the part after any bullet."""

    role: Role
    span: Span
    body: Span
    rank: float = 0
    """Of a heading, its level; of a list's item, its depth; of other text, 0."""
    rows: list[list[Span]] = field(default_factory=list)
    above: tuple["Block", ...] = ()
    leads: bool = False
    """Other blocks stand under it."""

    @property
    def is_item(self) -> bool:
        return self.rank >= _ITEM_RANK


def blocks(text: str, masked: Masked, start: int = 0, end: int | None = None) -> list[Block]:
    """Every character between `start` and `end` that is no white space lies in one block."""
    found: list[Block] = []
    for table in HTML_TABLE.finditer(text, start, end := len(text) if end is None else end):
        caption, rows = html_rows(text, table.span())
        if len(rows) > 1:
            found += _markdown(text, masked, start, table.start())
            opening = (
                table.start(),
                caption[1] if caption and caption[1] <= rows[0][0][0] else table.start(),
            )
            if caption and opening[1] > opening[0]:
                found.append(Block("heading", opening, caption, _LABEL_RANK))
            found.append(Block("table", (opening[1], table.end()), table.span(), rows=rows))
            start = table.end()
    found += _markdown(text, masked, start, end)
    _nest(found, text, masked)
    return found


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    # An indented line or one above a rule is prose to an assistant, and would hide a fact.
    return (
        MarkdownIt()
        .enable("table")
        .disable(["code", "lheading", "reference", "html_block", "inline"])
    )


def _markdown(text: str, masked: Masked, start: int, end: int) -> Iterator[Block]:
    lines = [found.span() for found in _LINE.finditer(text, start, end)]
    starts: dict[int, tuple[Role, int, float]] = {}
    depths, depth = dict[int, int](), 0
    for token in _parser().parse(text[start:end]):
        depth += {"list_item_open": 1, "list_item_close": -1}.get(token.type, 0)
        first, last = token.map or (0, 0)
        if token.type == "fence" and token.info.strip() not in ("markdown", "md"):
            starts[first] = "code", last, 0
        elif token.type == "table_open":
            starts[first] = "table", last, 0
        elif token.type == "heading_open":
            starts[first] = "heading", last, int(token.tag[1])
        elif token.type == "paragraph_open":
            depths.update(dict.fromkeys(range(first, last), depth))
    at = 0
    while at < len(lines):
        role, last, rank = starts.get(at, ("text", at + 1, 0))
        while (
            role == "text"
            and last < len(lines)
            and last not in starts
            and is_wrapped(text, lines[last][0] - 1)
        ):
            last += 1
        span = trimmed(text, (lines[at][0], lines[last - 1][1]))
        if role == "table":
            rows = [pipe_cells(text, line) for line in (lines[at], *lines[at + 2 : last])]
            yield Block(role, span, span, rows=[row for row in rows if row])
        elif span[0] < span[1]:
            body, bullets = _after_bullets(masked.text, span)
            if role == "text" and text.startswith("```", span[0]):
                role = "code"
            elif role == "text" and (bullets or depths.get(at)):
                # A bullet that Markdown does not know lies inside any item that it does.
                rank = (
                    _ITEM_RANK
                    + depths.get(at, 0)
                    + (0 if re.match(r"[-*+] |\d+[.)] ", text[span[0] : span[0] + 5]) else 0.5)
                )
            yield Block(role, span, body, rank)
        at = last


def _after_bullets(masked: str, span: Span) -> tuple[Span, int]:
    start, count = trimmed(masked, span, ">" + HIDDEN)[0], 0
    while bullet := _BULLET.match(masked, start, span[1]):
        start, count = bullet.end(), count + 1
    return trimmed(masked, (start, span[1]), HIDDEN), count


def _nest(found: list[Block], text: str, masked: Masked) -> None:
    stack: list[tuple[float, Block]] = []
    before: Block | None = None
    for block, following in zip(found, [*found[1:], None], strict=False):
        words = masked.words(block.body) if block.role == "text" else ""
        rank = block.rank
        if block.role == "text" and not block.is_item and following and words:
            is_title = words[-1] not in ".。!！;；,，" and length(words) <= _LONGEST_TITLE
            listed = following.is_item or following.role == "table"
            if is_title and _BOLD.fullmatch(text, *block.span):
                rank = _LABEL_RANK
            elif words.endswith((":", "：")) or (is_title and listed):
                rank = _LABEL_RANK + 1
        if stack and stack[-1] == (_LABEL_RANK + 1, before) and 0 < rank <= _LABEL_RANK:
            lead_in = stack.pop()[1]  # to several groups, each with its own heading
            del stack[bisect_left([each for each, _ in stack], rank) :]
            stack.append((rank - 0.5, lead_in))
        ends_a_list = before is not None and (before.is_item or before.role == "table")
        if rank:
            keep = rank
        elif block.role != "text" or (stack and stack[-1][1] is before and not ends_a_list):
            keep = _ITEM_RANK + 99 * (block.role == "code")
        else:  # prose after a list sums up, and a lead-in covers only what follows it at once
            keep = 0 if ends_a_list else _LABEL_RANK + 1
        del stack[bisect_left([each for each, _ in stack], keep) :]
        block.above = tuple(each for _, each in stack)
        for each in block.above:
            each.leads = True
        if rank:
            stack.append((rank, block))
        before = block
