"""Dates in their usual spellings, as days since 1970-01-01."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}  # with what comes first
FIRST_SHORT_YEAR = 1969  # `strptime` puts two-digit years in the century from here
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = "january february march april may june july august september october november december"
# As numbers, since the names that `strptime` knows depend on the locale.
_MONTHS = {f"q{quarter}": str(3 * quarter - 2) for quarter in (1, 2, 3, 4)} | {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}

_CLOCK = re.compile(
    r"(?:t|,? |:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_DAY, _NAME = r"(\d\d?)(?:st|nd|rd|th|\.)?", r"([a-z]{3,9})\.?"
# Each spelling, and what its groups are to `strptime`, by the order where that matters. Lenient parsers take
# codes such as 1.2.3 for dates, and swap a day and a month to make a cell fit, which hides a column's order.
_LONG, _SHORT = {"dmy": "dmY", "mdy": "mdY"}, {"dmy": "dmy", "mdy": "mdy", "ymd": "ymd"}
_SPELLINGS: dict[str, str | dict[str, str]] = {
    r"(\d{4})([-/.])(\d\d?)\2(\d\d?)": "Ymd",
    r"(\d\d?)([-/])(\d\d?)\2(\d{4})|(\d\d?)\. ?(\d\d?)\. ?(\d{4})": _LONG,
    r"(\d\d?)([-/])(\d\d?)\2(\d\d)|(\d\d)\.(\d\d)\.(\d\d)": _SHORT,
    rf"{_DAY}[- /]?{_NAME},?[- /]?(\d{{4}})": "dmY",
    rf"(?=\d\d){_DAY}[- /]?{_NAME},?[- /]?(\d\d)": _SHORT | {"mdy": "dmy"},
    rf"{_DAY}[- /]?{_NAME},?[- /]?(\d\d)": "dmy",
    rf"{_NAME}[- ]{_DAY},?[- ](\d{{4}})": "mdY",
    rf"{_NAME}[- ]{_DAY},?[- ](\d\d)": "mdy",
    rf"(\d{{4}})[- ]{_NAME}[- ]{_DAY}": "Ymd",
    rf"(\d{{4}})[- ]{_NAME}|([12]\d{{3}})[-/m](\d\d)|(\d{{4}})[- ]?(q\d)": "Ym",
    rf"{_NAME}[- ](\d{{4}})|(\d\d?)/([12]\d{{3}})|(q\d)[- /]?(\d{{4}})": "mY",
    rf"{_NAME}-(\d\d)": "my",
}
_FORMS = [(re.compile(spelling, re.ASCII), fields) for spelling, fields in _SPELLINGS.items()]


def read_date(text: str, order: str, local: bool = False) -> float | None:
    """The date, or None. `order` matters only to forms such as 01/02/2024 and 19-01-02.

    With `local`, it is the time as written, whatever its zone.
    """
    if len(text) > 60:
        return None
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    clock = _CLOCK.search(text)
    try:
        moment = _midnight(text[: clock.start()] if clock else text, order)
        return (moment + (_time_of_day(clock, local) if clock else timedelta()) - _EPOCH) / timedelta(days=1)
    except (KeyError, ValueError, OverflowError):
        return None


@lru_cache(maxsize=10_000)  # many times of day share a date
def _midnight(text: str, order: str) -> datetime:
    for spelling, fields in _FORMS:
        if match := spelling.fullmatch(text):
            parts = (_MONTHS.get(part, part) for part in match.groups() if part and part.isalnum())
            codes = fields if isinstance(fields, str) else fields[order]
            return datetime.strptime(" ".join(parts), "%" + " %".join(codes)).replace(tzinfo=UTC)
    raise ValueError("no date")


def _time_of_day(clock: re.Match[str], local: bool) -> timedelta:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    if hour > (12 if clock["half"] else 24) or minute > 59:
        raise ValueError("no such time")
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    if not local and (zone := clock["zone"]):
        hour -= int(zone)
        minute -= int(zone[0] + (clock["zone_minute"] or "0"))
    return timedelta(hours=hour, minutes=minute, seconds=float((clock["second"] or "0").replace(",", ".")))


def year_of(days: float) -> int:
    return (_EPOCH + timedelta(days=days)).year


def date_text(days: float) -> str:
    """ISO 8601, with the time of day only when there is one."""
    try:
        moment = _EPOCH + timedelta(seconds=round(days * 86_400, 3))
    except OverflowError:
        return f"day {days:g}"
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
