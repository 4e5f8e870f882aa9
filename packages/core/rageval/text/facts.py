"""A passage as statements that each stand alone: a cell with its row, a sentence with its title."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rageval.text.blocks import Block, blocks
from rageval.text.clauses import is_fragment
from rageval.text.markup import HIDDEN, Masked
from rageval.text.quantities import quantities
from rageval.text.records import LONGEST_NAME, fields, records
from rageval.text.sentences import sentences
from rageval.text.tables import DELIMITERS, delimited_rows, is_transposed, row_name, stated
from rageval.text.words import is_chinese, length


class Fact(NamedTuple):
    """Cells of one row, or fields of one record, share a `row`. Sentences have none."""

    text: str
    title: str = ""
    row: object = None
    name: str = ""
    """Of its row."""
    family: str = ""
    """Rows of one passage, title and family are about things of a kind."""


@lru_cache(maxsize=256)
def facts(passage: str) -> tuple[Fact, ...]:
    found, done = list[Fact](), 0
    for start, end, value in records(passage):
        found += _prose(passage[done:start])
        for thing, key, cell, row, family in fields(value):
            found += [each._replace(family=family) for each in _cell(thing, key, cell, "", row)]
        done = end
    return (*found, *_prose(passage[done:]))


def _cell(name: str, column: str, cell: str, title: str, row: object) -> Iterator[Fact]:
    is_prose = length(cell) > 10 and cell.rstrip()[-1] in ".!?。！？"
    if is_prose or (length(cell) > 30 and not (";" in cell and len(cell) < 400)):
        yield from (Fact(cell[a:b], f"{name} {column}".strip()) for a, b in sentences(cell))
    elif cell:
        text = stated(name, column, cell.rstrip(".。"))
        yield Fact(text + ("。" if is_chinese(text) else "."), title, row, name)


def _table(rows: Sequence[Sequence[str]], title: str) -> Iterator[Fact]:
    header = [each[:LONGEST_NAME] for each in rows[0]]
    # It may have no header, and begin with a fact.
    if len(rows) == 1 or (len(header) <= 2 and (length(header[-1]) > 3 or quantities(header[-1]))):
        yield Fact(": ".join(rows[0]), title)
    if is_transposed(rows) and all(len(row) == len(header) for row in rows):
        rows = list(zip(*rows, strict=True))
        header = [each[:LONGEST_NAME] for each in rows[0]]
    for row in rows[1:]:
        name, same = row_name(header, row)[:LONGEST_NAME], object()
        for at in range(len(row) > 1, len(row)):
            yield from _cell(name if at else "", "".join(header[at : at + 1]), row[at], title, same)


def _prose(text: str) -> Iterator[Fact]:
    masked = Masked(text, citations=False)
    found, title, at = blocks(text, masked), "", 0
    while at < len(found):
        block, run = found[at], _run(found, at, text)
        above = [
            masked.words((b.body[0], min(b.body[1], b.body[0] + LONGEST_NAME))) for b in block.above
        ]
        heading = " ".join(dict.fromkeys(filter(None, (title, *above))))
        if rows := delimited_rows([text[slice(*each.span)] for each in run]):
            yield from _table(rows, heading)
        elif block.role == "table" and block.rows:
            yield from _table([[masked.words(cell) for cell in row] for row in block.rows], heading)
        else:
            for block in run:
                start, end = block.body
                for a, b in sentences(masked.text[start:end].replace(HIDDEN, " ")):
                    words = masked.words((start + a, start + b))
                    yield Fact(words, heading)
                    opens = block is found[0] and not a and not title and block.role == "text"
                    if (
                        opens
                        and length(words) <= 10
                        and (is_fragment(words) or words[-1] not in ".。!?！？")
                    ):
                        title = heading = words
        at += len(run)


def _run(found: Sequence[Block], at: int, text: str) -> Sequence[Block]:
    """Lines in a row that may be CSV, or else the one block."""

    def shape(block: Block) -> tuple[str, int] | None:
        line = re.sub('"[^"]*"', "", text[slice(*block.span)])
        counts = ((mark, line.count(mark)) for mark in DELIMITERS if mark in line)
        return None if block.rank or block.role != "text" else next(counts, None)

    end = at + 1
    while end < len(found) and (count := shape(found[end])) and count == shape(found[end - 1]):
        end += 1
    return found[at:end]
