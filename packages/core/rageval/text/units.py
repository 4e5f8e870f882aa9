"""The words and signs that measure a number."""

import re

UNITS_ZH = {
    "个月": "month",
    "小时": "hour",
    "个小时": "hour",
    "分钟": "minute",
    "秒": "second",
    "天": "day",
    "日": "day",
    "周": "week",
    "个星期": "week",
    "年": "year",
    "公里": "km",
    "千米": "km",
    "米": "m",
    "厘米": "cm",
    "毫米": "mm",
    "公斤": "kg",
    "千克": "kg",
    "克": "g",
    "毫克": "mg",
    "吨": "t",
    "斤": "jin",
    "升": "l",
    "毫升": "ml",
    "千瓦时": "kWh",
    "千瓦": "kW",
    "瓦": "W",
    "℃": "°C",
    "元": "¥",
    "块": "¥",
    "美元": "$",
    "欧元": "€",
    "英镑": "£",
    "港元": "港元",
    "日元": "日元",
    "微克": "mcg",
    "岁": "岁",
    "折": "折",
    "成": "成",
    "个工作日": "day",
}
MONEY = {
    "dollar": "$",
    "usd": "$",
    "euro": "€",
    "eur": "€",
    "gbp": "£",
    "yuan": "¥",
    "rmb": "¥",
    "cny": "¥",
    "￥": "¥",
}
SHARES = ("%", "% off", "折")
OUR_OWN = (*SHARES, *"$€£¥₹₩岁成", "港元", "日元")
"""Those that `pint` does not convert."""
_COUNTED_ZH = "个|次|位|名|人|件|本|张|台|条|份|层|楼|晚|倍|期|级|号|家|项|度"
_MEASURES_ZH = "|".join(sorted(UNITS_ZH, key=len, reverse=True))
UNIT = (
    rf"(?:\)? ?|-)(?P<unit>[%％‰]|per ?cent\b|{_MEASURES_ZH}|{_COUNTED_ZH}|(?:(?:business|working"
    rf"|calendar) )?[°µA-Za-z]{{1,12}}(?:/[hs]\b)?)"
)
_MEASURE = re.compile(
    r"(?i:(?:second|sec|minute|min|hour|hr|day|week|month|year|yr|decade|mile|yard|pound|lb|ounce"
    r"|gallon|tonne"
    r"|(?:kilo|centi|milli|micro|mega|giga|tera)?(?:met(?:er|re)|gram|lit(?:er|re)|watt|byte))s?"
    r"|inch(?:es)?|f[eo]+t)"
    r"|[kcmµ]?[mg]|m?[lL]|[kMG]?Wh?|[kMGT](?:B|bps|Hz)|m?Ah|m?s|h|t|oz|ft|mi|mph|km/h|°[CF]|jin"
    r"|mcg|IU|[kMG]B/s"
)


def is_unit(name: str) -> bool:
    """Whether a word after a number measures it. Any other word is what is counted."""
    return name in OUR_OWN or bool(_MEASURE.fullmatch(name))
