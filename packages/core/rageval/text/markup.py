"""Hides what is no part of a text's wording, and leaves every other character where it was."""

import html
import re

from rageval.text.markers import RAISES, Marker, markers
from rageval.text.sentences import Span

HIDDEN = "\0"

_CODE = re.compile(r"`([^`\n]{1,300})`")
_TAGS = (
    "b|i|u|em|strong|span|sub|sup|br|p|div|a|code|mark|small|ul|ol|li|h[1-6]|answer|details"
    "|summary|font"
)
_MARKUP = re.compile(
    rf"</?(?:{_TAGS})\b[^<>\n]{{0,200}}>|!\[[^\]\n]{{0,200}}\]\([^)\n]{{0,500}}\)|\*\*+"
    r"|~~[^~\n]{1,200}~~"
    r"|\\(?=[^\w\s])"
    r"|(?<![\w*])\*(?=[^\s\d])|(?<=[^\s\d])\*(?![A-Za-z\d])|(?<!\w)__?(?=\w)|(?<=[^\W_])__?(?!\w)"
    r"|(?![🟢🔴])[\U0001f300-\U0001faff\ufe0f\u200b-\u200d\ufeff✨✈❤☺☀⚠ℹ]"
)
_EMOJI_STOP = re.compile(
    r"\w ?([\U0001f300-\U0001faff])[\U0001f300-\U0001faff\ufe0f]{0,8}(?: ?[\u4e00-\u9fff]"
    r"| [A-Z][a-z])"
)
_POWER = re.compile(rf"{RAISES}<sup>")
_BREAK = re.compile(r"<br|</(?:p|li|div|h[1-6])>")
_ENTITY = re.compile(r"&#?\w{2,8};")
_SPACE_BEFORE = re.compile(r" (?=[,.;:!?，。；：)](?!\d))")


class Masked:
    """`text` is as long as the original, with markup and citation markers hidden."""

    def __init__(self, original: str, *, citations: bool = True) -> None:
        chars = list(original.replace("’", "'"))
        outside_code = _CODE.sub(lambda code: "x" * len(code[0]), original)
        self.markers: list[Marker] = list(markers(outside_code)) if citations else []
        hidden = [found.span() for found in _MARKUP.finditer(outside_code)]
        for code in _CODE.finditer(original):
            hidden += [(code.start(), code.start(1)), (code.end(1), code.end())]
        for (start, end), _, words in self.markers:
            hidden += [(start, words[0]), (words[1], end)] if words else [(start, end)]
        for start, end in hidden:
            chars[start:end] = HIDDEN * (end - start)
        for gap in _BREAK.finditer(outside_code):
            chars[gap.start()] = " "
        for power in _POWER.finditer(outside_code):
            chars[power.start()] = "^"
        for stop in _EMOJI_STOP.finditer(outside_code):
            chars[stop.start(1)] = "." if stop[0][0].isascii() else "。"
        self.text = "".join(chars)

    def words(self, span: Span) -> str:
        shown = _ENTITY.sub(lambda found: html.unescape(found[0]), self.text[slice(*span)])
        shown = shown.replace(HIDDEN, "")
        return _SPACE_BEFORE.sub("", " ".join(shown.split()))
