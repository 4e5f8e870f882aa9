"""A small table of text, for a terminal, a pull request or a notebook."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from rageval.runs.highlight import one_line

_NUMERIC = re.compile(r"[-+]?[\d,.]+%?|-")
_MARKDOWN = re.compile(r"[\\`*\[\]|~#!$:]|(?<!\w)_|_(?!\w)|(?<=www)\.")


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        lines = self._lines()
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        right = self._numeric()

        def padded(cell: str, at: int) -> str:
            gap = " " * (widths[at] - _width(cell))
            return gap + cell if right[at] else cell + gap

        return "\n".join("  ".join(map(padded, line, range(len(line)))).rstrip() for line in lines)

    def markdown(self) -> str:
        header, *rows = ([markdown_text(cell) for cell in line] for line in self._lines())
        rule = ["--:" if right else "---" for right in self._numeric()]
        return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))

    def __html__(self) -> str:
        sides = ["right" if right else "left" for right in self._numeric()]
        rows = (
            "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(line, sides, strict=True)
            )
            for at, line in enumerate(self._lines())
            for tag in ["td" if at else "th"]
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

    def _lines(self) -> list[list[str]]:
        return [[one_line(str(cell)) for cell in line] for line in (self.header, *self.rows)]

    def _numeric(self) -> list[bool]:
        return [
            all(_NUMERIC.fullmatch(str(row[at])) for row in self.rows)
            for at in range(len(self.header))
        ]


Block = Table | str
"""A table, or a paragraph of plain text."""


def as_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(str, blocks))


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(
        each.markdown() if isinstance(each, Table) else markdown_text(each).replace("\n", "  \n")
        for each in blocks
    )


def as_html(blocks: Sequence[Block]) -> str:
    inner = (
        each.__html__()
        if isinstance(each, Table)
        else f'<p style="white-space:pre-wrap">{html.escape(each)}</p>'
        for each in blocks
    )
    return in_notebook("".join(inner))


def in_notebook(markup: str) -> str:
    # Without these classes, Jupyter reads the text between two prices as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def markdown_text(text: str) -> str:
    """Text that makes no link, image, markup or @mention."""
    if re.fullmatch(r"\[[-+\d., ]+\]", text):
        return text
    escaped = _MARKDOWN.sub(r"\\\g<0>", html.escape(text, quote=False)).replace("\\: ", ": ")
    return re.sub(r"@(?=\w*[^\W\d])", "@\u200b", escaped)


def number(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.3f}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
