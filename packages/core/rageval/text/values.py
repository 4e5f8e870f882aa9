"""Whether a value in a claim is one that a text gives, or follows from two that it gives."""

import math
import re
import threading
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import permutations
from typing import Any

from rageval.text.quantities import IN_A_NAME, Quantity, quantities
from rageval.text.sentences import sentences
from rageval.text.units import OUR_OWN, SHARES, is_unit
from rageval.text.words import is_chinese, terms

_PERIOD = re.compile(r"year|annu|12.month|年", re.IGNORECASE)
_VERSION = re.compile(r"\b\d+\.\d+\.\d+\b")
_MOST_OPERANDS = 12
_CLAUSE = re.compile(r"[，；;]|, (?!\d{4})| and ")
_loading = threading.Lock()


def equal(claimed: Quantity, given: Quantity) -> bool:
    if claimed.kind == "date" == given.kind:
        # A text often gives the year once, apart from its dates.
        year, *rest = zip(claimed.numbers, given.numbers, strict=True)
        return (None in year or year[0] == year[1]) and all(a in (None, b) for a, b in rest)
    if claimed.kind == "time" == given.kind:
        return not set(claimed.numbers).isdisjoint(given.numbers)
    if claimed.kind != "amount" or given.kind != "amount":
        return False
    value = _in_unit(given, claimed.unit)
    if value is None or (given.unit == IN_A_NAME and is_unit(claimed.unit)):
        return False
    mine = claimed.numbers[0] or 0
    converted = value != given.numbers[0] or claimed.step >= 1e3 > given.step
    rounded = converted and abs(mine - value) <= min(claimed.step / 2, 0.03 * abs(value))
    return math.isclose(mine, value) or rounded


def is_given(claimed: Quantity, given: Sequence[Quantity]) -> bool:
    """As `equal` to any, but a date or a time may also be given in parts, as in "15-20 June"."""
    if any(equal(claimed, each) for each in given):
        return True
    if claimed.kind == "amount":
        may_be_part = not is_unit(claimed.unit) or claimed.unit in ("year", "day")
        return may_be_part and claimed.numbers[0] in _parts(e for e in given if e.kind != "amount")
    loose = {
        each.numbers[0]
        for each in given
        if each.kind == "amount"
        and each.unit in ("", IN_A_NAME, "to", "and", "day", "year", "号", "th", "st", "nd", "rd")
    }
    if claimed.kind == "time":
        return any(
            n is not None and not n % 60 and (n / 60 in loose or n / 60 - 12 in loose)
            for n in claimed.numbers
        )
    return (claimed.numbers[2] or claimed.numbers[0]) in loose


def follows(
    claimed: Quantity, given: Sequence[Quantity], asked: Sequence[Quantity], *, yearly: bool
) -> bool:
    """By rounding where it says "about", or by one step of arithmetic on like units."""
    if claimed.kind != "amount" or not (mine := claimed.numbers[0]):
        return False
    amounts = [each for each in (*asked, *given) if each.kind == "amount" and each.is_firm][
        :_MOST_OPERANDS
    ]
    alike = [
        v
        for each in amounts
        if is_unit(each.unit) == is_unit(claimed.unit) and (v := _in_unit(each, claimed.unit))
    ]
    is_a_year = 1000 <= mine <= 2100 and (not is_unit(claimed.unit) or claimed.unit == "year")
    if (
        claimed.is_rough
        and not is_a_year
        and any(abs(mine - each) <= 0.1 * abs(each) for each in alike)
    ):
        return True
    results = [r for a, b in permutations(alike, 2) for r in (a + b, a - b)] if mine > 12 else []
    for one, other in permutations(amounts, 2):
        a, b = one.numbers[0] or 0, other.numbers[0] or 0
        if claimed.unit == "%" and one.unit == other.unit != "%" and is_unit(one.unit) and b:
            results += [100 * a / b, abs(100 * (a - b) / b)]
        elif one.unit == claimed.unit not in SHARES and other.unit in SHARES:
            results += [a * b / 100, a * (1 - b / 100)]
        elif one.unit == claimed.unit and other in asked:
            results.append(a * b)
    if (
        yearly and claimed.unit in OUR_OWN and claimed.unit not in SHARES
    ):  # by the month, and by the year
        results += [each * factor for each in alike for factor in (12, 1 / 12)]
        results += [12 * a + b for a, b in permutations(alike, 2)]
    if claimed.unit.startswith("day"):
        days = [each.numbers for each in given if each.kind == "date"][:_MOST_OPERANDS]
        results += [
            b[2] - a[2] + n
            for a, b in permutations(days, 2)
            for n in (0, 1)
            if a[1] == b[1] and a[2] and b[2]
        ]
    results += [
        100 - (each.numbers[0] or 0)
        for each in amounts
        if each.unit == "折" and claimed.unit == "%"
    ]
    slack = min(claimed.step, 1) / 2 if claimed.unit == "%" else 0
    return any(math.isclose(mine, each, abs_tol=slack) for each in results)


def accounted(claim: str, text: str, asked: Sequence[Quantity]) -> tuple[str | None, list[str]]:
    """The first value of the claim that neither the text nor the user gives, and those derived."""
    given, derived = quantities(text), list[str]()
    claimed = quantities(claim)
    known = {each.span for each in claimed if is_given(each, [*given, *asked])}  # in any reading
    if versions := _VERSION.findall(text):
        dated = "".join(claim[slice(*each.span)] for each in claimed)
        if new := [v for v in _VERSION.findall(claim) if v not in versions and v not in dated]:
            return new[0], []
    for each in claimed:
        if each.span not in known:
            words = claim[slice(*each.span)]
            if (
                each.kind == "amount"
                and not is_unit(each.unit)
                and re.search(rf"(?<![\d.,]){re.escape(words)}(?![.,]?\d)", text)
            ):
                continue  # as a part of a name, such as "401k"
            # "Three options" may count a list, so a word needs a like amount to differ from.
            is_figure = any(map(str.isdigit, words)) or any(
                other.kind == each.kind
                and is_unit(other.unit) == is_unit(each.unit)
                and (is_unit(each.unit) or other.unit == each.unit)
                for other in given
            )
            if follows(each, given, asked, yearly=bool(_PERIOD.search(claim + text))):
                derived.append(words)
            elif each.is_firm and is_figure:
                return words, derived
    return None, derived


def misplaced(claim: str, text: str) -> str | None:
    """A value that the text gives for something else, while it gives another for this."""
    if not (values := [each for each in quantities(claim) if each.is_firm]):
        return None
    about = set(terms(_without_values(claim)))
    parts: list[tuple[tuple[Quantity, ...], dict[str, float]]] = []
    for start, end in sentences(text):
        earlier = dict.fromkeys(terms(_without_values(text[start:end])), 0.3)
        for clause in _CLAUSE.split(text[start:end]):
            own = terms(_without_values(clause))
            parts.append((quantities(clause), earlier | dict.fromkeys(own, 1.0)))
            earlier |= dict.fromkeys(own, 0.3 if parts[-1][0] else 1)
    for value in (v for v in values if sum(_is_like(v, other) for other in values) == 1):
        fits: dict[bool, list[float]] = {True: [], False: []}
        for given, words in parts:
            if (holds := is_given(value, given)) or any(_is_like(value, each) for each in given):
                fits[holds].append(sum(words.get(term, 0) for term in about))
        if (
            all(fits.values())
            and max(fits[False]) >= 0.5 * len(about)
            and max(fits[False]) - max(fits[True]) >= (1.4 if is_chinese(claim) else 0.7)
        ):
            return claim[slice(*value.span)]
    return None


def _is_like(one: Quantity, other: Quantity) -> bool:
    if one.kind != "amount" or other.kind != "amount":
        return one.kind == other.kind
    return is_unit(one.unit) and is_unit(other.unit) and _in_unit(other, one.unit) is not None


def _without_values(text: str) -> str:
    for each in reversed(quantities(text)):
        text = f"{text[: each.span[0]]} {text[each.span[1] :]}"
    return text


def respelled(text: str, claim: str) -> str:
    """The text with the claim's spelling for each value that they share. A model reads no sums."""
    parts, position, wanted = [], 0, quantities(claim)
    for given in quantities(text):
        spellings = [claim[slice(*c.span)] for c in wanted if _may_stand_for(c, given)]
        if spellings and given.span[0] >= position and text[slice(*given.span)] not in spellings:
            parts += [text[position : given.span[0]], spellings[0]]
            position = given.span[1]
    return "".join([*parts, text[position:]])


def _may_stand_for(claimed: Quantity, given: Quantity) -> bool:
    if claimed.kind == "amount" and is_unit(claimed.unit) != is_unit(given.unit):
        return False
    adds_a_year = claimed.kind == "date" and claimed.numbers[0] and not given.numbers[0]
    return (claimed.is_firm or given.is_firm) and not adds_a_year and equal(claimed, given)


def _parts(moments: Iterable[Quantity]) -> set[float]:
    return {
        n // 60 % 12 if each.kind == "time" else n
        for each in moments
        for n in each.numbers
        if n is not None
    }


def _in_unit(amount: Quantity, unit: str) -> float | None:
    number = amount.numbers[0] or 0
    if amount.unit.removesuffix("s") == unit.removesuffix("s") or not (
        is_unit(unit) and is_unit(amount.unit)
    ):
        return number
    if unit in SHARES and amount.unit in SHARES:  # 八折 is 80%, and 20% off
        return 100 - number if {amount.unit, unit} == {"折", "% off"} else number
    if unit in OUR_OWN or amount.unit in OUR_OWN:
        both = {each.lower().removesuffix("s") for each in (unit, amount.unit)}
        return number if both in ({"£", "pound"}, {"岁", "year"}) else None
    return _converted(number, amount.unit, unit)


@lru_cache(maxsize=4096)
def _converted(number: float, unit: str, wanted: str) -> float | None:
    import pint

    names = [
        each.lower() if each.istitle() and len(each) > 2 and "bps" not in each else each
        for each in (unit, wanted)
    ]
    with _loading:
        try:
            return float(_registry().Quantity(number, names[0]).to(names[1]).magnitude)
        except pint.PintError:
            return None


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("jin = 500 * gram")
    registry.define("mcg = microgram")
    return registry
