"""Numbers and lists as they read in a sentence."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from regreport.core.document import Cell

# A number this small beside those that it was computed from is what the arithmetic left of zero.
ROUNDING = 1e-10
LEAST_P = 0.001  # that is printed
T = TypeVar("T")


class Caution(str):
    """A warning whose advice names a command, and so is for an analyst alone."""

    finding: str

    def __new__(cls, finding: str, advice: str = "") -> "Caution":
        self = super().__new__(cls, sentences(finding, advice))
        self.finding = finding
        return self


class Aside(str):
    """A warning about the data that cannot change an answer."""


def number(value: float, digits: int = 3) -> str:
    """`digits` significant digits, whole numbers in full, with thousands separators and a true minus."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    if not -6 <= magnitude < 12:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    decimals = 0 if value == round(value) else max(0, digits - 1 - magnitude)
    return f"{value:,.{decimals}f}".replace("-", "−")


def number_beside(value: float, other: float) -> str:
    """To the decimals that three digits give the larger of the two, as the ends of an interval are."""
    largest = max(abs(value), abs(other))
    if not (value and 1e-4 < largest < 1e12):
        return number(value)
    decimals = 2 - math.floor(math.log10(largest))
    if not (rounded := round(value, decimals)):
        return number(float(f"{value:.1g}"), 1)
    return f"{rounded:,.{max(decimals, 0)}f}".replace("-", "−")


def digits_apart(first: float, second: float, least: int = 3) -> int:
    """Enough for two numbers to read differently."""
    return next((d for d in range(least, 12) if number(first, d) != number(second, d)), least)


def are_years(values: Sequence[float], name: str) -> bool:
    """Of a column with this name. Years take no thousands separator."""
    likely = re.search("year|yr|time|date", name, re.IGNORECASE) or any(value % 1 == 0 for value in values)
    return bool(likely) and all(1800 <= value <= 2100 for value in values)


def percent(share: float) -> str:
    """A share as a percentage, with decimals only where rounding would mislead."""
    value = float(f"{100 * share:.12g}")
    if not math.isfinite(value):
        return number(value)
    if 99 < value < 100:
        return f"{min(value, 99.9):.1f}%"
    return f"{number(round(value) if abs(value) >= 9.95 else value, 2)}%"


def percentile(share: float) -> str:
    """`median`, `90th percentile`, `97.5th percentile`."""
    text = f"{100 * share:.6g}"
    is_teen = "." in text or text[-2:-1] == "1"
    ending = "th" if is_teen else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th")
    return "median" if share == 0.5 else f"{text}{ending} percentile"


def p_value(value: float) -> str:
    """A p-value as a table cell."""
    if math.isnan(value):
        return "–"
    return "< 0.001" if value < LEAST_P else f"{value:.3f}"


def cell(value: float, digits: int = 3) -> Cell:
    return Cell(number(value, digits), value)


def cells(values: Iterable[float], digits: int = 3) -> list[Cell]:
    return [cell(value, digits) for value in values]


def p_cell(value: float) -> Cell:
    return Cell(p_value(value), value)


def count(amount: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], limit: int = 6, conjunction: str = "and") -> str:
    """`a, b and c`, cut to `a, b and 7 more` past the limit."""
    names = [str(item) for item in items]
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sentences(*texts: object) -> str:
    """Those that are not empty or false, in a row."""
    return " ".join(str(text) for text in texts if text)


def only_if(condition: object, *items: T) -> list[T]:
    """The items, to unpack into a longer list, or none."""
    return list(items) if condition else []


def trimmed(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def capitalized(text: str) -> str:
    """For our own phrases only: a column's name keeps its case."""
    return text[:1].upper() + text[1:]


def p_text(value: float) -> str:
    if value > 1 - LEAST_P:
        return f"p > {1 - LEAST_P}"
    return f"p {p_value(value)}" if value < LEAST_P else f"p = {p_value(value)}"


def exact_percent(share: float) -> str:
    """For a level that the user set, such as 97.5%."""
    return f"{100 * share:.6g}%"


def interval_header(level: float) -> list[str]:
    return [f"{exact_percent(level)} low", f"{exact_percent(level)} high"]
