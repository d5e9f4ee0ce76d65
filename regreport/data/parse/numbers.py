"""Numbers as people write them: decimal commas, thousands separators, currency and percent signs."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

# In a column of numbers or dates these can only mean "missing". They are matched in any case.
MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "<na>", "nat", "null", "none", "missing", "\\n", "?", ".", ".."}
    | {"...", "…", "-", "--", "–", "—", "#div/0!", "#n/a", "#value!", "#num!", "#ref!", "#name?", "#null!"}
    | {"#nv", "#wert!", ":", "---", "----", "#spill!", "#calc!"}
)

SECONDS = "seconds"
_DURATION = re.compile(r"(-?)(?:(\d+) days?,? )?(\d{1,6}):([0-5]\d):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_TICKS = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*", re.ASCII)
_SIGNS = r"%|(?:US|AU|CA|NZ|HK|[ACR])?\$|[£¥₠-₿]|USD|EUR|GBP|CHF|JPY|kr\.?|zł|Kč"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?(?P<before>{_SIGNS})? ?(?P<inner>[+-])?"
    rf"(?P<digits>[.,]?\d(?:[\d.,' ]{{0,400}}[\d.,])?(?:[eE][+-]?\d+)?|(?i:inf|infinity)|∞)"
    rf" ?(?P<after>{_SIGNS})?(?(open)\))",
    re.ASCII,
)


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    # The second form is the Indian grouping, 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(rf"(?:{grouped}|\d*)(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")


_WITH_POINT = _spelling(".", ",")
_WITH_COMMA = _spelling(",", ".")
_POINT_TO_PLAIN = str.maketrans("", "", ",' ")
_COMMA_TO_PLAIN = str.maketrans(",", ".", ".' ")
_TYPOGRAPHY = str.maketrans("−–’", "--'")


@dataclass(frozen=True, slots=True)
class Number:
    """A cell's value if the decimal mark is a point, and if it is a comma. None where it cannot be."""

    point: float | None
    comma: float | None
    unit: str | None = None

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        return "." if self.comma is None else "," if self.point is None else None

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and self.point != self.comma


def read_number(text: str) -> Number | None:
    if not text.isascii():
        # Only the width of characters is undone: full NFKC would turn 10² into 102.
        text = "".join(
            unicodedata.normalize("NFKC", char) if "！" <= char <= "～" or char.isspace() else char
            for char in text
        ).translate(_TYPOGRAPHY)
    if clock := _DURATION.fullmatch(text.strip()):
        minus, days, hours, minutes, seconds = clock.groups()
        total = (
            (int(days or 0) * 24 + int(hours)) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
        )
        return Number(-total if minus else total, -total if minus else total, SECONDS)
    match = _DRESSED.fullmatch(text.strip())
    if match is None:
        return None
    bracket, sign, before, inner, digits, after = match.groups()
    if (before and after) or bool(bracket) + bool(sign) + bool(inner) > 1:
        return None
    # Accountants bracket a negative amount. A bare (1) is more likely a footnote or a label.
    if bracket and not (before or after) and digits.isdigit():
        return None
    scale = -1 if bracket or "-" in (sign, inner) else 1
    if digits[0] in "iI∞":
        return Number(scale * float("inf"), scale * float("inf"))
    point = _value(digits, _WITH_POINT, _POINT_TO_PLAIN, scale)
    comma = _value(digits, _WITH_COMMA, _COMMA_TO_PLAIN, scale)
    return None if point is None and comma is None else Number(point, comma, before or after)


def _value(digits: str, spelling: re.Pattern[str], plain: dict[int, int | None], scale: int) -> float | None:
    try:
        return scale * float(digits.translate(plain)) if spelling.fullmatch(digits) else None
    except ValueError:
        return None


def count_marks(numbers: Iterable[Number | None]) -> tuple[int, int]:
    """How many cells prove a decimal point, and how many a decimal comma."""
    marks = [number.mark for number in numbers if number]
    return marks.count("."), marks.count(",")


def plain_text(value: float) -> str:
    """A number as a label: 3, not 3.0."""
    return str(int(value)) if abs(value) < 1e16 and value == int(value) else repr(float(value))


def ticked_boxes(cells: Iterable[str]) -> int:
    """The most boxes in one cell, if all are rising lists of boxes such as "1,3"; else 0."""
    lists = [list(map(int, cell.split(","))) if _TICKS.fullmatch(cell) else [] for cell in cells]
    return (
        max(map(len, lists), default=0)
        if all(boxes and boxes == sorted(set(boxes)) for boxes in lists)
        else 0
    )
