"""Dates in their usual spellings, as days since 1970-01-01."""

import re
from datetime import UTC, datetime, timedelta

ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}  # with what comes first
FIRST_SHORT_YEAR = 1969  # two-digit years lie in the century from here, as in POSIX
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}

_CLOCK = re.compile(
    r"(?:t|,? |:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2{_YEAR}",
        r"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
        rf"(?P<year>\d{{4}})[- ]{_NAME}(?:[- ]{_DAY})?",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
        rf"{_NAME}-(?P<year>\d\d)",
        r"(?P<year>[12]\d{3})(?:[-/]|m)(?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>[12]\d{3})",
        r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[- /]?(?P<year>\d{4})",
    )
]


def read_date(text: str, order: str) -> float | None:
    """The date, or None. `order` matters only to forms such as 01/02/2024 and 19-01-02."""
    if len(text) > 60:
        return None
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    clock = _CLOCK.search(text)
    text = text[: clock.start()] if clock else text
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None:
        return None
    try:
        fields = _year_first(match) if order == "ymd" else match.groupdict()
        moment = _midnight(fields, order) + (_time_of_day(clock) if clock else timedelta())
    except (KeyError, ValueError, OverflowError):
        return None
    return (moment - _EPOCH) / timedelta(days=1)


def _year_first(match: re.Match[str]) -> dict[str, str]:
    fields = match.groupdict()
    if "first" in fields:
        if len(fields["first"]) != 2 or len(fields["year"]) != 2:
            raise ValueError("the year is not first")
        return {"year": fields["first"], "month": fields["second"], "day": fields["year"]}
    if len(fields["year"]) == 2 and fields.get("day") and match.span("day") == (0, 2):
        return fields | {"year": fields["day"], "day": fields["year"]}
    return fields


def _midnight(fields: dict[str, str], order: str) -> datetime:
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
    day = int(fields.get("day") or 1)
    if "first" in fields:
        first, second = int(fields["first"]), int(fields["second"])
        day, month = (first, second) if order == "dmy" else (second, first)
    elif "name" in fields:
        month = _MONTHS[fields["name"]]
    elif "quarter" in fields:
        month = 3 * int(fields["quarter"]) - 2
    else:
        month = int(fields["month"])
    return datetime(year, month, day, tzinfo=UTC)


def _time_of_day(clock: re.Match[str]) -> timedelta:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    if hour > (12 if clock["half"] else 24) or minute > 59:
        raise ValueError("no such time")
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    if zone := clock["zone"]:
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
