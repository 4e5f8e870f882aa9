"""Amounts, dates and times in English and Chinese text, however they are spelled."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from rageval.text.sentences import Span
from rageval.text.units import MONEY, UNIT, UNITS_ZH, is_unit

_MONTHS = dict(
    zip("jan feb mar apr may jun jul aug sep oct nov dec".split(), range(1, 13), strict=True)
)
_MONTH = (
    r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep"
    r"(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b", r"(?P<year>[12]\d{3})\b"
_HAN = "零〇一二两三四五六七八九十百千"
_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven"
    "|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_SCALES = {
    "k": 1e3,
    "thousand": 1e3,
    "M": 1e6,
    "mn": 1e6,
    "million": 1e6,
    "bn": 1e9,
    "B": 1e9,
    "billion": 1e9,
    "trillion": 1e12,
}
_SCALES |= {
    "K": 1e3,
    "千": 1e3,
    "万": 1e4,
    "百万": 1e6,
    "千万": 1e7,
    "亿": 1e8,
    "万亿": 1e12,
    "dozen": 12,
}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
IN_A_NAME = "#"
"""The unit of the 2 in "Terra 2"."""
_NAME = re.compile(r"\b[A-Z]\w+ \Z")
_REFERENCE = re.compile(
    r"\b(?:passage|context|document|source)s? (?:\d,? (?:and )?)*\Z", re.IGNORECASE
)
_MINUS = re.compile(r"(?:(?<![\d°CF℃])(?<![\d°CF℃] )[-−]|minus |零下)\Z")
_RANGE_END = re.compile(r" ?(?:[-–~到至]|to) ?[$€£]?\d{1,3}(?:\.\d)? ?(thousand|[mb]illion|[万亿])")
_HEDGE = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|(?:more|less|fewer) than"
    r"|at least"
    r"|~|约|近|超过|不到|大概)\s?\Z",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Quantity:
    """An amount has one number, a date (year, month, day), a time each minute it may mean."""

    kind: str
    numbers: tuple[float | None, ...]
    unit: str = ""
    span: Span = (0, 0)
    step: float = 0
    """The last place of an amount, to which it may have been rounded."""
    is_firm: bool = True
    """It is no word such as "one" or 一个, which often counts nothing."""
    is_rough: bool = False


@lru_cache(maxsize=4096)
def quantities(text: str) -> tuple[Quantity, ...]:
    found, rest = [], list(text)
    for pattern, read in _READERS:
        for match in pattern.finditer("".join(rest)):
            for each in read(match):
                start, end = span = each.span if each.span[1] else match.span()
                rough = _HEDGE.search(text, max(start - 16, 0), start) or text.startswith(
                    ("左右", "多", "余", "+"), end
                )
                found.append(replace(each, span=span, is_rough=bool(rough)))
                rest[start:end] = "\0" * (end - start)
    return tuple(sorted(found, key=lambda each: each.span))


def _number(spelled: str) -> float | None:
    try:
        if spelled[0].isdigit():
            return float(spelled.replace(",", ""))
        if spelled.isascii():
            from text_to_num import text2num

            return float(text2num(re.sub("^an? ", "one ", spelled.lower()), "en"))
        import cn2an

        return float(cn2an.cn2an(spelled, "smart"))
    except (ValueError, KeyError):
        return None


def _date(match: re.Match[str]) -> Iterator[Quantity]:
    parts = match.groupdict()
    year, month, day = (
        _MONTHS.get(text[:3].lower()) or _number(text) if (text := parts.get(name)) else None
        for name in ("year", "month", "day")
    )
    if month and month <= 12 and (day or 0) <= 31:
        yield Quantity("date", (year, month, day))


def _slashed(match: re.Match[str]) -> Iterator[Quantity]:
    """Either order of day and month."""
    one, other, year = map(float, match.groups())
    return (Quantity("date", (year, m, d)) for m, d in {(one, other), (other, one)} if m <= 12)


def _time(match: re.Match[str]) -> Iterator[Quantity]:
    parts = match.groupdict()
    hour, half = _number(parts.get("hour") or "12"), (parts.get("half") or "").lower()
    minute = 30 if parts.get("minute") == "半" else _number(parts.get("minute") or "0")
    if (
        hour is not None
        and minute is not None
        and hour <= 24
        and minute < 60
        and match[0] != "一点"
    ):
        late, early = (
            half.startswith(("p", "下", "晚", "傍", "noon", "midd")),
            half.startswith(("a", "上", "早", "凌", "midn")),
        )
        hours = [hour % 12 + 12] if late else [hour % 12] if early else [hour % 24]
        hours += [hour + 12] * (not half and hour < 12 and match[0][0] != "0")
        yield Quantity("time", tuple(60 * each + minute for each in hours))


def _fraction(match: re.Match[str]) -> Iterator[Quantity]:
    share = (_number(re.sub("(?i)^an?$", "one", match["count"] or "one")) or 1) / _PARTS[
        match["part"].lower()
    ]
    yield Quantity("amount", (100 * share,), "%", step=1, is_firm=match["count"] is not None)


def _midnight(match: re.Match[str]) -> Iterator[Quantity]:
    yield Quantity("time", (0,), is_firm=False)


def _vulgar(match: re.Match[str]) -> Iterator[Quantity]:
    whole, above, below = (int(each or 0) for each in match.groups())
    if above < below:
        yield Quantity("amount", (whole + above / below,), step=0.01)


def _interval(match: re.Match[str]) -> Iterator[Quantity]:
    count = {"third": 3, "fourth": 4}.get(match["nth"], 2)
    yield Quantity("amount", (count,), match["unit"] or "week", step=1)


def _spoken_time(match: re.Match[str]) -> Iterator[Quantity]:
    minutes = 60 * (_number(match["hour"]) or 0) + {"half past": 30, "quarter past": 15}.get(
        match["part"].lower(), -15
    )
    yield Quantity("time", (minutes, minutes + 720))


def _amount(match: re.Match[str]) -> Iterator[Quantity]:
    parts = match.groupdict()
    spelled, unit, end = parts.get("number") or "", parts.get("unit") or "", match.end()
    number = 0 if not spelled else 1 if spelled.lower() in ("a", "an") else _number(spelled)
    if number is None:
        return
    number += 0.5 * any(parts.get(name) for name in ("half", "half_after"))
    scale, money = _SCALES.get(parts.get("scale") or "", 1), parts.get("money") or ""
    scale *= {"千": 0.1, "万": 0.01}.get((parts.get("percent") or " ")[0], 1)
    if not parts.get("scale") and (
        far := _RANGE_END.match(match.string, match.end("number") if spelled else end)
    ):
        scale = _SCALES[far[1]]  # "3-5万"
    if unit in ("cent", "cents", "‰"):
        scale, unit = (scale / 10, "%") if unit == "‰" else (scale / 100, "dollar")
    if money and unit == "m":
        scale, unit = 1e6, ""
    name = UNITS_ZH.get(unit) or {"F": "°F", "C": "°C"}.get(unit) or unit.rpartition(" ")[2]
    name = "%" if parts.get("percent") or re.fullmatch("％|per ?cent", unit) else name
    name = MONEY.get((money or name).lower().removesuffix("s"), money or name)
    if unit and name != "%" and not parts.get("half_after") and (money or not is_unit(name)):
        end = len(match.string[match.start() : match.start("unit")].rstrip(" -)")) + match.start()
    start = match.start()
    before = match.string[max(start - 24, 0) : start]
    if _REFERENCE.search(before):
        return
    if name.startswith("°") and (sign := _MINUS.search(before)):
        number, start = -number, start - len(sign[0])
    if not is_unit(name) and _NAME.search(before) and 0 < number < 100:
        name = IN_A_NAME
    if name in ("折", "成"):
        number, name = number * (10 if number <= 10 else 1), name.replace("成", "%")
    elif name == "%" and (off := re.match(r" (?:off|discount)\b", match.string[end : end + 10])):
        name, end = "% off", end + off.end()
    elif name == "%" and match.string.endswith(("便宜", "优惠", "减", "省"), 0, match.start()):
        name = "% off"
    digits = spelled.replace(",", "")
    step = 10.0 ** (
        -len(digits.partition(".")[2]) if "." in digits else len(digits) - len(digits.rstrip("0"))
    )
    is_one = spelled.lower() in ("one", "一") and name in ("year", "month", "week", "hour")
    is_firm = (
        is_one
        or (spelled[:1].isdigit() and (number > 0 or is_unit(name)))
        or (number not in (0, 1) and (is_unit(name) or (number > 2 and bool(name))))
    )
    yield Quantity("amount", (number * scale,), name, (start, end), step * scale, is_firm)


_DIGITS = (
    r"(?:(?<![A-Za-z\d._/#])|(?<=RMB|USD|CNY|EUR))(?<![A-Za-z]-)(?P<number>\d{1,3}(?:,\d{3}){1,5}"
    r"(?:\.\d{1,9})?|\d{1,15}"
    r"(?:\.\d{1,9})?)(?!\d|\.\d)"
)
_WORDS = (
    rf"\b(?P<number>(?:{_SMALL}|an?(?= hundred| thousand))(?:[ -](?:{_SMALL}|hundred(?: and(?= "
    rf"(?:{_SMALL})))?|thousand)){{0,9}})\b"
)
_SCALE = (
    r"(?: ?(?P<scale>(?:thousand|[mb]illion|trillion|dozen|bn|mn)\b|(?<! )[kKMB]\b"
    r"|[百千万]?[万亿]|千(?![米克瓦])))?"
)
_HALF = r"and (?:a|one)[ -]half"
_CLOCK_ZH = rf"(?P<half>[上下]午|早上|晚上|凌晨|傍晚)? ?(?P<hour>\d{{1,2}}|[{_HAN}]{{1,3}})"
_READERS: list[tuple[re.Pattern[str], Callable[[re.Match[str]], Iterator[Quantity]]]] = [
    (re.compile(pattern), read)
    for pattern, read in (
        (r"(?<!\d)(?P<year>[12]\d{3})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)", _date),
        (r"(?<![\d.])(\d\d?)[/.](\d\d?)[/.]([12]\d{3})\b", _slashed),
        (rf"\b{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?", _date),
        (rf"\b{_MONTH} (?:{_DAY}(?![,.:]\d),? ?)?{_YEAR}", _date),
        (rf"\b{_MONTH} {_DAY}(?![,.:]\d)", _date),
        (
            rf"(?:(?P<year>\d{{4}}|[{_HAN}]{{4}}) ?年 ?)?(?P<month>\d\d?|[{_HAN}]{{1,2}}) ?月"
            rf"(?: ?(?P<day>\d\d?|[{_HAN}]{{1,3}}) ?[日号])?",
            _date,
        ),
        (
            r"(?i)\b(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap](?:m\b|\.m\b\.?))|\b"
            r"(?:12 )?noon\b",
            _time,
        ),
        (r"(?i)\b(?:12 )?midnight\b|(?:晚上|半夜|午夜)(?:12|十二)点(?![半\d])", _midnight),
        (
            r"(?P<half>[上下]午|早上|晚上|凌晨|傍晚)?(?<![\d:])(?P<hour>\d\d?)[:：]"
            r"(?P<minute>\d\d)(?::\d\d)?(?!\d)",
            _time,
        ),
        (
            rf"(?i)\b(?:a )?(?P<part>half past|quarter (?:past|to)) (?P<hour>\d\d?|{_SMALL})\b",
            _spoken_time,
        ),
        (
            rf"{_CLOCK_ZH}(?:点|(?<=\d)时)(?![{_HAN}]+[^分{_HAN}])(?:(?P<minute>半|\d\d?"
            rf"|[{_HAN}]{{1,3}}(?=分))分?)?",
            _time,
        ),
        (rf"(?i)\b(?P<number>an?|{_SMALL}|\d+){UNIT} (?P<half_after>{_HALF})", _amount),
        (
            rf"(?i)(?<!and a )(?<!one-)\b(?P<half>half)(?: an?)?{UNIT}(?<=hour|year|nute| day"
            r"|mile|itre|iter)",
            _amount,
        ),
        (
            rf"(?i)\b(?:(?P<count>an?|{_SMALL})[ -]|(?=half))(?<!and a )(?<!and one-)"
            r"(?P<part>half|third|quarter|fifth|tenth)s?(?= of\b| the\b|[.,]|$)",
            _fraction,
        ),
        (r"(?<![\d/])(?:(\d) )?([1-7])/([2348])(?= [a-z])", _vulgar),
        (
            rf"(?P<money>[$€£¥￥₹₩]|\b(?:USD|EUR|GBP|RMB|CNY))?(?(money) ?){_DIGITS}{_SCALE}"
            rf"(?:{UNIT})?",
            _amount,
        ),
        (rf"(?i){_WORDS}(?: (?P<half>{_HALF}))?{_SCALE}(?:{UNIT})?", _amount),
        (r"\b(?P<number>an?) (?P<unit>hour|day|week|month|year|decade)\b", _amount),
        (rf"(?P<percent>[百千万]分之)(?P<number>[{_HAN}点]{{1,8}})", _amount),
        (
            r"(?i)\b(?:an?|one) fortnight\b|\bevery (?P<nth>other|second|third|fourth) "
            r"(?P<unit>day|week|month|year)\b",
            _interval,
        ),
        (
            rf"(?<![周第])(?<!星期|礼拜)(?P<number>[{_HAN}][{_HAN}万亿]{{0,11}}?)?(?:个?"
            rf"(?P<half>半))?(?<=[{_HAN}万亿半]){UNIT}(?P<half_after>半)?",
            _amount,
        ),
        (rf"(?P<number>[{_HAN}]{{1,6}}[万亿][{_HAN}万]{{0,8}})", _amount),
    )
]


def measures(text: str) -> set[tuple[float | None, ...]]:
    """The amounts that have a unit, but for years of the calendar. Few titles or apologies do."""
    return {
        each.numbers
        for each in quantities(text)
        if is_unit(each.unit)
        and each.is_firm
        and not (each.unit == "year" and (each.numbers[0] or 0) > 999)
    }
