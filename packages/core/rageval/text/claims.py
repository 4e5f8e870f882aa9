"""Clause-sized claims that stand alone, with the spans of their own words.

An entailment model accepts a sentence of which one clause is true, so clauses are the unit.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rageval.text.clauses import CONDITIONAL, DEPENDENT, LIMITS, bare_yes_or_no, clauses, pieces
from rageval.text.filler import ATTRIBUTION, OPENING, Chances, by_rule, only_leads_in
from rageval.text.markers import names_in
from rageval.text.markup import HIDDEN, Masked
from rageval.text.quantities import measures
from rageval.text.reader import Unit, read
from rageval.text.sentences import Span, trimmed
from rageval.text.subjects import named_in, subject_of, with_referent, with_subject
from rageval.text.tables import stated, yes_or_no
from rageval.text.words import is_chinese, length

Label = Callable[[str], Chances]

BY_RULE = "rule"

_EDGE = ",;:，；：.。!！~～—" + HIDDEN
_FLAG = re.compile(r"(?!.*(?:[Aa]nswer|short|答|结论))([^:：,，?？]{1,40})[:：] ?(\S{1,5}?)[.。]?")
"""A field whose value may be a yes or a no: "Dogs allowed: no"."""
_FIGURE = re.compile(r"(?<![A-Za-z\d])\d")
_LIST_NUMBER = re.compile(r"\d{1,2}(?:\. |[)）] ?)(?=\D)")
_CONTRAST = re.compile(r"(?:[;；]|\b(?:while|whereas|but|yet)|但是?|而|不过) ?$")
_SURE_OF_WHOLE, _SURE_OF_PIECE = 0.2, 0.08
"""The chance of being a claim below which text is set aside. When in doubt, it is a claim."""
_SURE_IN_REFUSAL = 0.5
_STOCK_WORDS = 30
_REFUSAL = "a refusal"
_FORMS = {"code": "code", "reasoning": "reasoning", "sources": "a list of sources"}


@dataclass(frozen=True)
class Claim:
    """A statement to check. `text` may add what the words at `span` leave to their context."""

    text: str
    span: Span


@dataclass(frozen=True)
class ReadClaim(Claim):
    """`own` is the words at its span, `scope` what it stands under, `before` the last claim."""

    own: str = ""
    scope: tuple[str, ...] = ()
    before: str = ""
    is_cell: bool = False


class Aside(NamedTuple):
    span: Span
    why: str


class Split(list[Claim]):
    """A text's claims, with what was set aside, whether it is a refusal, and who decided."""

    def __init__(self, claims: Iterable[Claim] = (), method: str = BY_RULE) -> None:
        super().__init__(claims)
        self.asides: list[Aside] = []
        self.declines, self.method = False, method

    @property
    def gives_nothing(self) -> bool:
        return not self and all(each.why != "code" for each in self.asides)

    @property
    def says_it_cannot(self) -> bool:
        return any(each.why == _REFUSAL for each in self.asides)


def texts_to_label(text: str) -> list[str]:
    """All that `split` may ask its `label` about."""
    reading, found = read(text), list[str]()
    for unit in reading.units:
        if unit.kind in ("statement", "heading", "cell"):
            found += unit.scope[:-2] if unit.kind == "cell" else unit.scope
        if unit.kind == "statement" or _states_a_figure(unit):
            found += [unit.text, *(words for _, words in _pieces(unit, reading.masked))]
    return list(dict.fromkeys(filter(None, found)))


def statements(text: str) -> list[Claim]:
    """Whole sentences and cells with what they stand under, for a judge that splits them itself."""
    found = []
    for unit in read(text).units:
        if unit.kind == "cell":
            *above, row, column = unit.scope
            found.append(Claim(in_scope(tuple(above), stated(row, column, unit.text)), unit.body))
        elif unit.kind == "statement" or _states_a_figure(unit):
            found.append(Claim(in_scope(unit.scope, unit.text), unit.body))
    return found


def _limits(words: str) -> bool:
    """Whether these words may be the condition of what they stand beside."""
    return bool(CONDITIONAL.match(words) or DEPENDENT.match(words) or LIMITS.match(words))


def _states_a_figure(unit: Unit) -> bool:
    """Whether a heading is a claim as well: "There are 12 stops:"."""
    if unit.kind != "heading" or length(unit.text) < 3 or not _FIGURE.search(unit.text):
        return False
    return (unit.text.endswith((":", "：")) and length(unit.text) > 5) or (
        bool(measures(unit.text)) and not unit.in_table
    )


def split(
    text: str, question: str | None = None, label: Label = by_rule, *, declines: bool = False
) -> Split:
    """In a text that is known to decline, less goes for a claim."""
    reading = read(text)
    splitter = _Splitter(reading.masked, question or "", label, declines)
    for unit in reading.units:
        splitter.add(unit)
    found = splitter.found
    # With claims after it, they say what it means.
    if (span := splitter.yes_or_no) and not (found or declines):
        found.append(Claim(reading.masked.words(span), span))
        found.asides = [each for each in found.asides if each.span != span]
    found.declines = declines or (found.gives_nothing and found.says_it_cannot)
    return found


def with_asides(text: str, claims: Sequence[Claim], method: str) -> Split:
    """For a judge that gives only claims: whatever they leave out was set aside."""
    if isinstance(claims, Split):
        return claims
    found, claimed = Split(claims, method), bytearray(len(text))
    for start, end in {each.span for each in claims}:
        claimed[start:end] = b"\1" * len(claimed[start:end])
    for unit in read(text).units:
        if not any(claimed[slice(*unit.span)]) and unit.kind not in ("heading", "markup"):
            why = _REFUSAL if by_rule(unit.text).refusal else "no claim"
            found.asides.append(Aside(unit.body, _FORMS.get(unit.kind, why)))
    found.declines = found.gives_nothing
    return found


def is_refusal(text: str) -> bool:
    """Whether, by rule, the text says that it cannot answer and claims nothing."""
    return split(text).declines


def is_stock_refusal(text: str) -> bool:
    """Whether the whole text is so plain a refusal that no judge need read it."""
    return len(text) < 20 * _STOCK_WORDS and length(text) <= _STOCK_WORDS and is_refusal(text)


def in_scope(scope: tuple[str, ...], words: str) -> str:
    comma, colon = ("，", "：") if is_chinese("".join(scope)) else (", ", ": ")
    return comma.join(scope) + colon + words if scope else words


def _pieces(unit: Unit, masked: Masked) -> list[tuple[Span, str]]:
    spans = (trimmed(masked.text, each, _EDGE) for each in pieces(masked.text, *unit.body))
    return [(span, words) for span in spans if (words := masked.words(span))]


class _Splitter:
    def __init__(self, masked: Masked, question: str, label: Label, declines: bool) -> None:
        self._masked, self._label = masked, label
        self._bars = (_SURE_IN_REFUSAL,) * 2 if declines else (_SURE_OF_WHOLE, _SURE_OF_PIECE)
        self._asked = set(re.findall(r"\d+", question))
        self._measures_asked = measures(question)
        self._subject = named_in(question)
        self.found = Split()
        self.yes_or_no: Span | None = None

    def add(self, unit: Unit) -> None:
        if unit.kind in _FORMS:
            self.found.asides.append(Aside(unit.span, _FORMS[unit.kind]))
        elif unit.kind == "cell":
            self._cell(unit)
        elif unit.kind == "statement" or (_states_a_figure(unit) and self._has_figure(unit.text)):
            self._statement(unit)

    def _cell(self, unit: Unit) -> None:
        if (by_rule(unit.text).refusal and not measures(unit.text)) or not (
            unit.text.strip("-–—/ ")
        ):
            self.found.asides.append(Aside(unit.body, "a cell with no value"))
        else:
            text = stated(unit.scope[-2], unit.scope[-1], unit.text.rstrip(".。"))
            self._claim(
                text,
                unit.body,
                unit.text,
                self._telling(unit.scope[:-2]) + unit.scope[-2:],
                is_cell=True,
            )

    def _statement(self, unit: Unit) -> None:
        parts, scope = _pieces(unit, self._masked), self._telling(unit.scope)
        if (flag := _FLAG.fullmatch(unit.text)) and yes_or_no(flag[2]) is not None:
            text = in_scope(scope, stated("", flag[1], flag[2]))
            self._claim(text, unit.body, flag[1], scope)
            return
        whys = self._whys(unit, [words for _, words in parts])
        for at, (span, words) in enumerate(parts):
            if all(whys[:at]) and not scope and bare_yes_or_no(words) is not None:
                self.yes_or_no, whys[at] = self.yes_or_no or span, "a yes or no that is spelled out"
        # What lies between two claims stays with them, as does what may limit one.
        kept = [span for (span, _), why in zip(parts, whys, strict=True) if not why]
        kept += [
            span for span, words in parts if kept and _limits(words) and not only_leads_in(words)
        ]
        start, end = (min(kept)[0], max(kept)[1]) if kept else (0, 0)
        self.found.asides += [
            Aside(span, why)
            for (span, _), why in zip(parts, whys, strict=True)
            if not start <= span[0] < end
        ]
        self._clauses(start, end, scope)

    def _whys(self, unit: Unit, parts: list[str]) -> list[str]:
        """Why each part of a sentence is no claim, or nothing if it is one."""
        whole, chances = self._label(unit.text), [self._label(words) for words in parts]
        asks = unit.text.endswith(("?", "？"))
        of_whole, of_piece = self._bars
        if unit.is_item and unit.scope:
            of_whole = of_piece = of_piece / 4
        has_fact = len(parts) > 1 and max(each.claim for each in chances) >= 0.9
        is_empty = asks or (whole.claim <= of_whole and not has_fact)

        def why(words: str, chance: Chances) -> str:
            if only_leads_in(words):
                return "a lead-in"
            if not (is_empty or chance.claim < of_piece):
                return ""
            if (sure := whole if is_empty else chance).refusal > sure.courtesy:
                return _REFUSAL if measures(words) <= self._measures_asked else ""
            if chance.claim >= (0.9 if asks else 0.02) and self._has_figure(words):
                return ""
            return "a question" if asks else "a courtesy"

        return list(map(why, parts, chances))

    def _clauses(self, start: int, end: int, scope: tuple[str, ...]) -> None:
        masked, condition, lender = self._masked, "", None
        for whole in clauses(masked.text, start, end):
            span = trimmed(masked.text, whole, _EDGE)
            if number := _LIST_NUMBER.match(masked.text, *span):
                span = number.end(), span[1]
            if (opening := OPENING.match(masked.text, *span)) and opening.end() < span[1]:
                span = trimmed(masked.text, (opening.end(), span[1]), _EDGE)
            own = ATTRIBUTION.sub("", masked.words(span)).strip(_EDGE + " ")
            own = own.replace(":,", ":")
            if not length(own):
                continue
            joint = masked.text[max(whole[0] - 10, start) : whole[0]]
            if _CONTRAST.search(joint):
                condition = ""
            if joint.endswith((", which ", ", who ")):
                text = f"This {own}"
            else:
                text = with_subject(with_referent(own, self._subject), lender)
                lender = subject_of(text) or lender
                self._subject = lender or self._subject
            first, comma, _ = own.partition("，" if is_chinese(own) else ", ")
            if comma and CONDITIONAL.match(first):
                condition = first + comma
            else:
                text = condition + text
            self._claim(in_scope(scope, text), span, own, scope)

    def _claim(
        self, text: str, span: Span, own: str, scope: tuple[str, ...], *, is_cell: bool = False
    ) -> None:
        before = self.found[-1].text if self.found else ""
        stop = "。" if is_chinese(text) else "."
        self.found.append(ReadClaim(text + stop, span, own, scope, before, is_cell))

    def _telling(self, scope: tuple[str, ...]) -> tuple[str, ...]:
        """Without headings such as "Here is a summary", which add nothing to what they head."""
        kept = (
            OPENING.sub("", each, count=1) if OPENING.match(each) else each
            for each in scope
            if _limits(each) or length(each) <= 2 or self._label(each).claim >= _SURE_OF_PIECE
        )
        return tuple(
            each for each in kept if each and not (only_leads_in(f"from {each}") or names_in(each))
        )

    def _has_figure(self, words: str) -> bool:
        return bool(_FIGURE.search(words)) and not self._asked.issuperset(re.findall(r"\d+", words))
