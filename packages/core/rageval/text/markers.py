"""Citation markers in the styles that assistants write them, and what each one names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rageval.text.sentences import Span

FILE = r"[\w./%-]{1,120}\.(?:pdf|docx?|md|txt|html?|xlsx?|csv|pptx?|json|rst)\b"
URL = r"https?://[^\s)\]>）】\"]{1,500}"
RAISES = r"(?:(?<=\b10)|(?<=\bm)|(?<=\b[ck]m))"
"""What a raised number after it is a power of."""
_NOUN = (
    r"(?:doc(?:ument)?|source|src|ref(?:erence)?|passage|context|chunk|excerpt|citation|cite|id"
    r"|来源|资料|文档|引用|参考(?:资料|文献)?|出处|片段|段落)s?"
)
_NUMBERS = r"\d{1,3}(?: ?(?:[,，、–-]|,? ?and|&) ?\d{1,3}){0,20}"
_LINK = r"\[[^\[\]\n]{1,120}\]\([^()\s]{1,500}(?: \"[^\"\n]{0,100}\")?\)"
_MARKER = re.compile(
    rf"(?P<link>[(（](?:(?:see|source:|来源：) ?)?{_LINK}(?:[,;] ?{_LINK}){{0,9}}[)）]|{_LINK})"
    r"|##(?P<ragflow>\d{1,3})\$\$|\ue200(?P<private>[^\ue201]{1,200})\ue201"
    rf"|(?!{RAISES})<sup>\[?(?P<raised>{_NUMBERS})\]?</sup>|(?:(?<=[.。,，\u4e00-\u9fff])|"
    rf"(?<=[a-z]{3}))"
    rf"(?P<tiny>[¹²³⁴⁵⁶⁷⁸⁹]{{1,2}})"
    r"|\[\[?(?P<square>[^\[\]\n]{1,160})\]\]?|[【［〔](?P<wide>[^【】［］〔〕\n]{1,160})[】］〕]"
    r"|[(（](?P<round>[^()（）\n]{1,160})[)）]",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    rf"(?:(?:see|from|as\ \w+\ in|according\ to|见)\ ?)?(?P<noun>{_NOUN})?[\s_:：#^-]{{0,3}}"
    rf"(?P<numbers>{_NUMBERS}(?:(?:[,;，、]|,? and) ?{_NOUN}[\s_:：#]{{0,3}}\d{{1,3}}){{0,20}})\^?",
    re.IGNORECASE,
)
_SOURCE_IS = re.compile(rf"{_NOUN} ?[:：] ?(.+)", re.IGNORECASE)
_FILE_CITED = re.compile(
    rf"(?:see |详?见)?((?:[A-Z]\w* ){{0,4}}{FILE}|{URL})(?:[#,，:;\s].{{0,40}})?", re.IGNORECASE
)
_PAGE = re.compile(
    r"(?:see )?(?:pp?\.|pages?|§|sec\.|section) ?[\d.–-]{1,9}|第\d{1,4}页", re.IGNORECASE
)
_DAGGER = re.compile(r"(?:\d+:)?(\d{1,3})†(.*)")
_ID = re.compile(r"\^[\w-]{1,40}|(?=\S*\d)[A-Za-z\d][A-Za-z\d_:#./-]{2,80}|[a-z]+(?:[_-][a-z]+)+")
_A_VALUE = re.compile(r"0 ?[,–-] ?\d+|(?:ID:? ?)?\d{4,}|[\d.]+[A-Za-z]{1,3}")
_RANGE = re.compile(r"(\d+)(?: ?[–-] ?(\d+))?")


class Target(NamedTuple):
    """`name` is an id, a file's name or an address. `rank` counts from 0."""

    name: str
    rank: int | None = None


class Marker(NamedTuple):
    span: Span
    targets: tuple[Target, ...]
    words: Span | None = None
    """Of a link whose text is part of its sentence."""


def markers(text: str) -> Iterator[Marker]:
    position = 0
    while found := _MARKER.search(text, position):
        marker = _link(text, found) if found["link"] else _bracketed(found)
        position = found.end() if marker else found.start() + 1
        if marker:
            yield marker


def names_in(text: str) -> list[str]:
    """Addresses and files. Capitalised words before a file's name may be a part of it."""
    return re.findall(rf"{URL}|(?:(?!See )[A-Z]\w* ){{0,4}}{FILE}", text)


def _link(text: str, found: re.Match[str]) -> Marker:
    links = re.findall(r"\[([^\]]*)\]\(([^\s)]*)", found[0])
    numbers = [_NUMBERED.fullmatch(label) for label, _ in links]
    targets = tuple(
        Target(address, _numbered(number)[0].rank if number else None)
        for (_, address), number in zip(links, numbers, strict=True)
    )
    label, start = links[0][0], found.start()
    follows_stop = text[max(start - 2, 0) : start].rstrip(" ").endswith((".", "。"))
    ends_line = text[found.end() : found.end() + 1] in ("", "\n")
    only_cites = (
        numbers[0] or re.fullmatch(_NOUN, label, re.IGNORECASE) or (follows_stop and ends_line)
    )
    apart = found[0][0] != "[" or only_cites
    return Marker(found.span(), targets, None if apart else (start + 1, start + 1 + len(label)))


def _bracketed(found: re.Match[str]) -> Marker | None:
    style = str(found.lastgroup)
    inner, square = found[style].strip(), style in ("square", "wide")
    targets: list[Target] = []
    if _A_VALUE.fullmatch(inner) or re.search("[$€£¥%]\\d|\\d[%元]", re.sub(URL, "", inner)):
        return None
    if style == "ragflow":
        targets = [Target(inner, int(inner))]
    elif style == "tiny":
        targets = [Target(inner, int(inner.translate(str.maketrans("¹²³⁴⁵⁶⁷⁸⁹", "123456789"))) - 1)]
    elif (number := _NUMBERED.fullmatch(inner)) and (number["noun"] or style != "round"):
        targets = _numbered(number)
    elif dagger := _DAGGER.fullmatch(inner):
        targets = [Target(dagger[2].removesuffix("source"), int(dagger[1]))]
    elif named := _SOURCE_IS.fullmatch(inner) or _FILE_CITED.fullmatch(inner):
        targets = [Target(each) for each in names_in(inner) or [named[1]]]
    elif square and _ID.fullmatch(inner):
        targets = [Target(inner)]
    elif not (style == "private" or _PAGE.fullmatch(inner)):
        return None
    return Marker(found.span(), tuple(targets))


def _numbered(found: re.Match[str]) -> list[Target]:
    noun = "^" if "^" in found[0] else found["noun"] or ""
    first = 0 if noun.lower() == "id" else 1
    ranges = (
        range(int(a), max(int(a), int(b or a)) + 1) for a, b in _RANGE.findall(found["numbers"])
    )
    if found["noun"] and found["numbers"].isdigit():  # spelled as it is, since it may be an id
        return [Target(found[0][found.start("noun") :], int(found["numbers"]) - first)]
    return [Target(f"{noun}{n}", n - first) for n in dict.fromkeys(n for r in ranges for n in r)]
