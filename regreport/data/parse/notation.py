"""Ways of writing numbers that only a whole column can prove: 16.7*, 95.2K and 5:47."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from regreport.data.parse.meaning import is_non_answer
from regreport.data.parse.numbers import SECONDS, read_number

_FEW = 6  # so few different cells, such as 5K and 10K or 9:00 and 13:00, may be names
_ODD_SHARE = 0.2
# Statistical offices mark a value as provisional, estimated, a break in the series and so on.
_FLAG = re.compile(r"(?<=[\d:]) [bcdefinprsuz]{1,3}$|(?<=[\d%)]) ?[*#†‡]+$")
_POWERS = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9, "T": 12}
_MULTIPLE = re.compile(rf"(?<=\d)({'|'.join(_POWERS)})(?=\)?$)")
_CLOCK = re.compile(r"^(-?)(\d{1,4}):([0-5]\d)([.,]\d+)?$", re.ASCII)


@dataclass(frozen=True)
class Notation:
    pattern: re.Pattern[str]
    plain: Callable[[re.Match[str]], str]
    is_shown: Callable[[Collection[str], Collection[str]], bool]  # by the cells that match, and the others
    sentence: str
    doubtful: bool = False
    in_every_cell: bool = False

    def rewrite(self, text: str) -> str:
        return self.pattern.sub(self.plain, text)

    def rewritten(self, counts: Counter[str]) -> Counter[str]:
        return Counter({self.rewrite(text): size for text, size in counts.items() if text[0] != ":"})


def _shows_multiples(cells: Collection[str], others: Collection[str]) -> bool:
    """12B may be a house and 6M six months, but not beside 1.2M or 950K."""
    is_amount = any(re.search(r"[.,$£€]|[kK]", cell) for cell in cells)
    return is_amount and (len(cells) + len(others) > _FEW or any(re.search(r"\d[.,]\d", c) for c in cells))


def _are_times(cells: Collection[str]) -> bool:
    return bool(cells) and all((number := read_number(cell)) and number.unit == SECONDS for cell in cells)


NOTATIONS = {
    "flags": Notation(
        _FLAG,
        lambda _: "",
        lambda _, others: bool(others),  # a letter after every number is a unit
        "In {name}, flags after the numbers, as in 17.99 p or 16.7*, were left out.",
    ),
    "multiples": Notation(
        _MULTIPLE,
        lambda found: f"e{_POWERS[found[1]]}",
        _shows_multiples,
        "In {name}, K was read as thousands, M as millions, B as billions and T as trillions.",
    ),
    "minutes": Notation(
        _CLOCK,
        lambda found: f"{found[1]}{int(found[2]) // 60}:{int(found[2]) % 60:02}:{found[3]}{found[4] or ''}",
        lambda _, others: _are_times(others),
        "In {name}, times such as 59:30 were read as minutes and seconds, since others such as 1:02:10 give "
        "the hours. If they are hours and minutes, write them as 59:30:00.",
        doubtful=True,
    ),
    "sixtieths": Notation(
        _CLOCK,
        lambda found: f"{found[1]}{60 * int(found[2]) + int(found[3])}{found[4] or ''}",
        lambda cells, others: len(cells) > _FEW and set(others) <= {"0"},
        "In {name}, a time such as 5:47 was read as 347. So its unit is seconds if that means minutes and "
        "seconds, and minutes if it means hours and minutes.",
        doubtful=True,
        in_every_cell=True,
    ),
}


def find_notation(counts: Counter[str], choices: Collection[str] = tuple(NOTATIONS)) -> str | None:
    """The one in which nearly every cell is a number, so that parsing can name the few that are not."""
    for name in choices:
        notation = NOTATIONS[name]
        if not any(map(notation.pattern.search, counts)):
            continue
        numbers = {text for text in counts if read_number(notation.rewrite(text))}
        odd = sum(
            counts[text] for text in counts.keys() - numbers if text[0] != ":" and not is_non_answer(text)
        )
        cells = set(filter(notation.pattern.search, numbers))
        if cells and odd <= _ODD_SHARE * counts.total() and notation.is_shown(cells, numbers - cells):
            return name
    return None
