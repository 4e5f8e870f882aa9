"""The citations of an answer: the words that each stands behind, and the context that it names."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from rageval.text.markers import FILE, URL, Target, names_in
from rageval.text.reader import Reading, read
from rageval.text.sentences import Span, trimmed
from rageval.text.words import folded, terms

_LISTED = re.compile(r"\W{0,3}?(\^?[\w-]{1,40})[\]】.)]:? ?(.+)")
_OPENING = 300
"""Characters. A context's name, if its text has it, is looked for this far."""


class Citation(NamedTuple):
    target: Target
    written: str
    span: Span
    whole_sentence: bool


def citations(answer: str) -> Iterator[Citation]:
    """A sentence's only markers cite all of it. Of several, each cites the words before it."""
    reading = read(answer)
    text = reading.masked.text
    for unit in (each for each in reading.units if each.kind in ("statement", "cell", "heading")):
        groups: list[tuple[Span, list[tuple[Target, str]]]] = []
        after = unit.body[0]
        for marker in unit.markers:
            before = trimmed(
                text,
                (min(after, marker.span[0]), (marker.words or marker.span[::-1])[1]),
                ",;，；\0",
            )
            if not groups or terms(text[slice(*before)]):
                groups.append((before, []))
            groups[-1][1].extend((each, answer[slice(*marker.span)]) for each in marker.targets)
            after = marker.span[1]
        groups = [each for each in groups if each[1]]
        for before, named in groups:
            whole = len(groups) == 1 or not terms(text[slice(*before)])
            for target, written in dict(named).items():
                yield Citation(target, written, unit.span if whole else before, whole)


class Sources:
    """Finds the contexts that a citation names: by id, file name or address, else by number."""

    def __init__(self, answer: str, contexts: Sequence[str], ids: Sequence[str | None]) -> None:
        self._ids = [_plain(each or "") for each in ids]
        self._openings = [_plain(each[:_OPENING]) for each in contexts]
        self._listed = dict(_listed(answer, read(answer)))

    def ranks(self, target: Target) -> list[int] | None:
        """Empty if it names a context that is not there, and None if there is no telling."""
        name, count = _plain(target.name), len(self._ids)
        for each in (name, *self._listed.get(name.lstrip("^"), ())):
            if not each.lstrip("^").isdigit() and (found := self._named(each)):
                return [target.rank] if target.rank in found else found
        if target.rank is not None and 0 <= target.rank < count:
            return [target.rank]
        if name in self._ids:
            return [self._ids.index(name)]
        # A name can be wrong only where the contexts have names of its kind.
        kind = re.compile(f"{URL}|{FILE}" if re.search(f"{URL}|{FILE}", name) else r"\A[^/.]+\Z")
        return (
            []
            if target.rank is not None
            or any(map(kind.search, self._ids))
            or (kind.search(name) and "." in name and any(map(kind.search, self._openings)))
            else None
        )

    def _named(self, name: str) -> list[int]:
        file = re.split("[#?]", name)[0].rstrip("/")
        is_file = re.search(rf"{FILE}\Z", file) and "://" not in file
        # "Document 1" at the start of a context is its name. Further in, it is a mention.
        reach = (
            _OPENING
            if re.search("[^a-z\\d _:-]", name) or not name[-1:].isdigit()
            else len(name) + 8
        )
        openings = [each[:reach] for each in self._openings]
        for spelling in dict.fromkeys(
            (name, file, *(re.split("[/ ]", file)[-1:] if is_file else ()))
        ):
            # A shortened name must not lie inside another that is as long.
            before = r"(?<![\w-])" if spelling in (name, file) else r"(?<![\w/-])(?<!\w )"
            whole = re.compile(rf"{before}{re.escape(spelling)}(?![a-z\d_-])")
            for texts in (self._ids, openings):
                if len(spelling) > 1 and (
                    found := [at for at, t in enumerate(texts) if whole.search(t)]
                ):
                    return found
        return []


def _listed(answer: str, reading: Reading) -> Iterator[tuple[str, list[str]]]:
    """What the answer's own list of sources, or its footnotes, say that each marker stands for."""
    for unit in reading.units:
        text = answer[slice(*unit.span)][:600].strip()
        if unit.kind == "sources" or (unit.markers and text.startswith("[")):
            for line in filter(None, map(_LISTED.match, re.split(r"(?=\[\^?\w{1,40}\])", text))):
                title = [line[2].strip(" .。,;*《》")] if unit.kind == "sources" else []
                yield _plain(line[1]).lstrip("^"), [*map(_plain, names_in(line[2]) or title)]


def _plain(name: str) -> str:
    return folded(unquote(name)).strip().rstrip(".")
