"""Tables in Markdown, HTML and CSV as rows, and a cell in words with its row and column."""

import csv
import itertools
import re
from collections.abc import Sequence

from rageval.text.sentences import Span, trimmed
from rageval.text.words import is_chinese

_WIDEST = 30
"""Past this column a merged cell is not repeated, or a few tags could make a vast table."""
DELIMITERS = "\t|,;"
HTML_TABLE = re.compile(
    r"<(?:table|tr)\b(?=[^<>]{0,500}>\s*<).*?(?:</table>|\Z)", re.DOTALL | re.IGNORECASE
)
_HTML_PART = re.compile(r"<(/?)(tr|t[dh]|caption|table)\b([^<>]{0,500})>", re.IGNORECASE)
_SPANS = re.compile(r"(row|col)span\W{1,3}(\d{1,2})", re.IGNORECASE)
_PIPE = re.compile(r"(?<!\\)\|")
_YES = re.compile(
    r"[✅✓✔☑√●🟢]\W*|yes|y|true|是|有|支持|可以|包含|需要|included|supported", re.IGNORECASE
)
_NO = re.compile(
    r"[❌✗✘✖❎×✕🔴]\W*|no|n|false|否|无|没有|不支持|不可以|不含|不需要|not (?:included|supported)",
    re.IGNORECASE,
)
_PROPERTIES = re.compile(
    r"|(?:feature|spec(?:ification)?|attribute|aspect|benefit|permission|capability|detail)s?"
    r"|criteria"
    r"|功能|特性|参数|权益|权限|规格|维度|对比项目?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"(.+?) ?[(（]([^()（）]{1,12})[)）]")
_UNIT_LAST = re.compile(
    r"(.+?)(?:[_ ]|(?<=[\u4e00-\u9fff]))(usd|eur|gbp|cny|[kmc]?[mg](?:_l)?|m?l|k?wh?|[mgt]b|mins?"
    r"|minutes|hours|days|months|元)",
    re.IGNORECASE,
)
_SIGNS = {"usd": "$", "eur": "€", "gbp": "£", "cny": "¥"} | {sign: sign for sign in "$€£¥"}


def pipe_cells(text: str, row: Span) -> list[Span]:
    start, end = trimmed(text, row, ">")
    bars = [start - 1, *(bar.start() for bar in _PIPE.finditer(text, start, end)), end]
    cells = [trimmed(text, (a + 1, b)) for a, b in itertools.pairwise(bars)]
    return cells[text.startswith("|", start) : len(cells) - text.endswith("|", start, end)]


def html_rows(text: str, table: Span) -> tuple[Span | None, list[list[Span]]]:
    """The caption and the rows. A cell that spans several places stands in each of them."""
    tags = list(_HTML_PART.finditer(text, *table))
    caption, rows = None, list[dict[int, Span]]()
    at, column = -1, 0
    for tag, end in zip(tags, [*(each.start() for each in tags[1:]), table[1]], strict=False):
        name, cell = tag[1] + tag[2].lower(), trimmed(text, (tag.end(), end))
        if name == "tr":
            at, column = at + 1, 0
        elif name == "caption":
            caption = cell
        elif name in ("td", "th") and at >= 0:
            size = {side.lower(): max(int(count), 1) for side, count in _SPANS.findall(tag[3])}
            rows += [{} for _ in range(at + size.get("row", 1) - len(rows))]
            column = next(n for n in itertools.count(column) if n not in rows[at])
            for row in rows[at : at + size.get("row", 1)]:
                row.update(
                    dict.fromkeys(range(column, min(column + size.get("col", 1), _WIDEST)), cell)
                )
            rows[at][column] = cell
    return caption, [[row[n] for n in sorted(row)] for row in rows[: at + 1] if row]


def delimited_rows(lines: Sequence[str]) -> list[list[str]] | None:
    """The lines as a table, if they have the same number of short fields under a header."""
    for delimiter in DELIMITERS if len(lines) > 1 else ():
        rows = [
            [
                cell.strip()
                for cell in next(
                    csv.reader([" ".join(line[:10_000].splitlines())], delimiter=delimiter), []
                )
            ]
            for line in lines
        ]
        names = rows[0]
        is_header = all(len(name) <= 40 and name[-1:] not in (".", "。") for name in names)
        is_prose = delimiter in ",;" and f"{delimiter} " in lines[0] and len(lines) < 3
        if (
            len(names) > 1
            and is_header
            and not is_prose
            and all(len(r) == len(names) for r in rows)
        ):
            return rows
    return None


def yes_or_no(cell: str) -> bool | None:
    return True if _YES.fullmatch(cell) else False if _NO.fullmatch(cell) else None


def row_name(header: Sequence[str], row: Sequence[str]) -> str:
    """A first cell such as "3" or "W101" says little without its column's name."""
    is_code = re.fullmatch(r"[A-Za-z#-]{0,3}[\d.-]+", row[0])
    return f"{header[0].replace('_', ' ')} {row[0]}".strip() if is_code else row[0]


def is_transposed(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the things are in the columns, and their properties in the rows."""
    if not (rows and len(rows[0]) > 2 and _PROPERTIES.fullmatch(rows[0][0])):
        return False
    # The cells of one property are all of one sort.
    sorts = [[(yes_or_no(c) is None, c[:1].isdigit()) for c in row[1:]] for row in rows[1:20]]
    across, down = (
        sum(len(set(line)) == 1 for line in lines) / (len(lines) or 1)
        for lines in (sorts, list(zip(*sorts, strict=False)))
    )
    return across >= down or len(sorts) < 2


def stated(row: str, column: str, cell: str) -> str:
    """A sentence, with no final stop."""
    if (unit := _UNIT.fullmatch(column) or _UNIT_LAST.fullmatch(column)) and re.fullmatch(
        r"[\d.,]+", cell
    ):
        sign = _SIGNS.get(unit[2].lower())
        column, cell = unit[1], sign + cell if sign else f"{cell} {unit[2].replace('_', '/')}"
    holds, column = yes_or_no(cell), column.replace("_", " ").rstrip("?？")
    if is_chinese(row + column + cell):
        if holds is None:
            return f"{row}{'的' if row and column else ''}{column}是{cell}"
        what = column.replace("是否", "")
        return (
            f"{row}{'' if holds else '不'}{what}"
            if what != column
            else f"{row}{'有' if holds else '没有'}{what}"
        )
    if holds is not None and (state := re.fullmatch(r"(.*?) ?(\w{3,}(?:ed|able))", column)):
        subject = f"For {row}, {state[1]}" if state[1] and row else state[1] or row
        return f"{subject} is {'' if holds else 'not '}{state[2].lower()}"
    if holds is not None:
        return f"{row or 'It'} {'has' if holds else 'does not have'} {column}"
    return f"For {row}, the {column or 'value'} is {cell}" if row else f"The {column} is {cell}"
