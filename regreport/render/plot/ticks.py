"""Round values along an axis, and their labels."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

Ticks = list[tuple[float, str]]

_EPOCH = datetime(1970, 1, 1)
_CALENDAR_DAYS = (-700_000, 2_900_000)  # inside the years 1 to 9999
_MOST_TICKS = 9


def tick_choices(low: float, high: float, style: str, log: bool) -> Iterator[Ticks]:
    """Sets of ticks from fine to coarse; the caller takes the first that has room."""
    if log and high / 8 > low:
        choices = _log_ticks(low, high, style)
    elif style == "date" and _CALENDAR_DAYS[0] < low < high < _CALENDAR_DAYS[1] and high - low > 1e-4:
        choices = _date_ticks(low, high)
    else:
        choices = _linear_ticks(low, high, style)
    return (ticks for ticks in choices if 0 < len(ticks) <= _MOST_TICKS)


def _multiples(low: float, high: float, step: float) -> range:
    return range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)


def _linear_ticks(low: float, high: float, style: str) -> Iterator[Ticks]:
    finest = math.floor(math.log10((high - low) / _MOST_TICKS))
    if style == "integer" and _multiples(low, high, 1):
        finest = max(finest, 0)
    are_years = style != "percent" and low >= 1700 and high <= 2200
    for power in range(finest, finest + 3):
        for step in (10.0**power, 2 * 10.0**power, 5 * 10.0**power):
            values = [index * step for index in _multiples(low, high, step)]
            labels = [_label(value, power, max(-low, high), style) for value in values]
            if are_years:
                labels = [label.replace(",", "") for label in labels]
            yield list(zip(values, labels, strict=True))


def _log_ticks(low: float, high: float, style: str) -> Iterator[Ticks]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    strides = [((1,), stride) for stride in (1, 2, 3, 5, 10, 20, 50, 100, 200)]
    for leads, stride in [((1, 2, 5), 1), ((1, 3), 1), *strides]:
        yield [
            (value, _label(value, power, value, style))
            for power in powers
            for lead in leads
            if power % stride == 0 and low <= (value := lead * 10.0**power) <= high
        ]


def _label(value: float, power: int, largest: float, style: str) -> str:
    """`value`, a multiple of 10^power, in the notation that suits the axis's largest value."""
    unit = ""
    if style == "percent":
        value, power, largest, unit = 100 * value, power + 2, 100 * largest, "%"
    if value == 0:
        return "0" + unit
    if not 1e-4 <= largest < 1e15:
        digits = max(0, math.floor(math.log10(abs(value)) + 1e-9) - power)
        mantissa, exponent = f"{value:.{digits}e}".split("e")
        return f"{mantissa}e{int(exponent)}{unit}".replace("-", "−")
    for size, suffix in ((12, "T"), (9, "B"), (6, "M")):
        if largest >= 10**size and power >= size - 1:
            value, power, unit = value / 10**size, power - size, suffix + unit
            break
    return f"{value:,.{max(0, -power)}f}{unit}".replace("-", "−")


def _date_ticks(low: float, high: float) -> Iterator[Ticks]:
    first, last = _EPOCH + timedelta(low), _EPOCH + timedelta(high)
    clock = "%H:%M" if first.date() == last.date() else "%m-%d %H:%M"
    steps = [(seconds / 86400, "%H:%M:%S") for seconds in (2, 5, 15, 30)]
    steps += [(minutes / 1440, clock) for minutes in (1, 2, 5, 15, 30, 60, 120, 180, 360, 720)]
    if high - low >= 3:
        steps.clear()  # whole days are enough, and their labels have room for the year
    steps += [(days, "%Y-%m-%d") for days in (1, 2, 4, 7, 14)]
    for step, pattern in steps:
        if len(indices := _multiples(low, high, step)) <= _MOST_TICKS:
            moments = [_EPOCH + timedelta(seconds=round(index * step * 86400)) for index in indices]
            yield [(_days(moment), moment.strftime(pattern)) for moment in moments]
    years = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
    for months in (1, 2, 3, 6, *(12 * count for count in years)):
        indices = _multiples(12 * first.year + first.month - 1, 12 * last.year + last.month - 1, months)
        if len(indices) <= _MOST_TICKS + 1:
            starts = [datetime(index * months // 12, index * months % 12 + 1, 1) for index in indices]
            pattern = "%Y-%m" if months < 12 else "%Y"
            yield [(_days(start), start.strftime(pattern)) for start in starts if start >= first]


def _days(moment: datetime) -> float:
    return (moment - _EPOCH) / timedelta(1)
