"""Which of the three numbers in a column's dates is the day, which the month and which the year."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from regreport.data.parse.dates import ORDERS, read_date

THREE_NUMBERS = re.compile(r"(?<![\d./-])(\d\d?)([-/.]) ?\d\d?\2 ?(\d+)")
CLEARLY_FEWER, ABOUT_AS_MANY = 0.8, 0.9  # of the cells that fit the rival order


def find_order(texts: Iterable[str], expected: str | None = None) -> str | None:
    """None if the cells leave it open. `texts` are distinct and in the order of the rows."""
    texts = [text for text in texts if THREE_NUMBERS.search(text)]
    days = {order: [day for text in texts if (day := read_date(text, order)) is not None] for order in ORDERS}
    fits = {order: len(found) for order, found in days.items()}
    if expected and fits.get(expected) == max(fits.values()):
        return expected
    usual = max("dmy", "mdy", key=fits.__getitem__)
    # A mistyped date such as 31/02/24 fits only the other order, so a few cells prove nothing.
    if fits[usual] < CLEARLY_FEWER * fits["ymd"]:
        return "ymd"
    if fits["dmy"] == fits["mdy"]:
        return None
    contested = fits["ymd"] >= max(1, min(fits[usual] - 1, ABOUT_AS_MANY * fits[usual]))
    return usual if not contested or _year_is_last(texts, days[usual], days["ymd"]) else None


def _year_is_last(texts: Sequence[str], if_last: Sequence[float], if_first: Sequence[float]) -> bool:
    """Days that are read as years leap about, so the right reading takes the shorter steps."""
    cells = [match for text in texts if (match := THREE_NUMBERS.search(text))]
    if {int(cell[3]) for cell in cells} <= {1, 28, 29, 30, 31}:
        return False  # as in monthly data with the year first
    # With dashes the year often comes first, so the first number must also run as far as days do.
    if cells[0][2] == "-" and max(int(cell[1]) for cell in cells) < 28:
        return False
    return _mean_step(if_last) < _mean_step(if_first)


def _mean_step(days: Sequence[float]) -> float:
    steps = [abs(later - earlier) for earlier, later in pairwise(days)]
    return sum(steps) / len(steps) if steps else float("inf")
