"""A closing row that adds up the others though no label says so, as a spreadsheet's AutoSum leaves."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.data.sampling import gaps, is_factor, join, pick
from regreport.data.screen.totals import ROUNDING

_LAST_ROWS = 4  # three candidates, and the row before them
_MANY_ROWS = 10


@dataclass(frozen=True)
class Sum:
    row: int
    columns: tuple[str, ...]  # in which the row is the sum of those above it
    certain: bool


@dataclass(frozen=True)
class Ledger:
    """The last rows, and enough of the others to tell whether one is their sum. Ledgers merge."""

    last: pd.DataFrame
    tallies: Mapping[str, Floats]  # each column's sum, sum of sizes and count of values other than zero

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Ledger":
        numbers = ((name, cells) for name, cells in frame.items() if not is_factor(cells))
        return cls(_last_rows(frame), {name: _tally(cells.to_numpy()) for name, cells in numbers})

    @np.errstate(all="ignore")
    def merge(self, later: "Ledger") -> "Ledger":
        tallies = {
            name: own + later.tallies[name] for name, own in self.tallies.items() if name in later.tallies
        }
        if len(later.last) == _LAST_ROWS and later.last.index[0] > self.last.index.to_numpy().max(initial=0):
            return Ledger(later.last, tallies)
        return Ledger(_last_rows(join([self.last, later.last])), tallies)

    def find_sum(self, missing: Counter[str], labelled: Collection[int]) -> Sum | None:
        """`missing` counts each column's gaps, and `labelled` rows have a label such as All."""
        last = self.last.sort_index()
        numbers = {name: last[name].to_numpy() for name in self.tallies}
        set_apart = np.array([row in labelled for row in last.index], bool)
        for name, cells in last.items():
            if missing[name] and (blank := gaps(cells)).sum() == missing[name]:
                set_apart |= blank
        found = (
            self._judge(numbers, place, int(last.index[place]), bool(set_apart[place]))
            for place in range(1, len(last))
        )
        return max(filter(None, found), key=lambda total: total.certain, default=None)

    @np.errstate(all="ignore")
    def _judge(self, last: Mapping[str, Floats], place: int, row: int, set_apart: bool) -> Sum | None:
        filled, agreeing, towering = 0, [], 0
        for name, tally in self.tallies.items():
            values = last[name]
            claimed = values[place]
            total, size, count = tally - _tally(values[place:])
            filled += not np.isnan(claimed)
            # Each term of 1, 2, 4, 8 is about the sum of the earlier ones.
            doubles = _is_near(claimed, 2 * values[place - 1], 0.01)
            if count >= 3 and claimed and not doubles and _is_near(claimed, total, ROUNDING):
                agreeing.append(name)
                towering += bool(abs(claimed) >= 4 * size / count)
        most = 2 * len(agreeing) > filled
        # Small numbers add up by chance, so it takes two signs beyond the sum itself.
        if row > _MANY_ROWS:
            certain = towering >= 2 or (most and set_apart + (towering > 0) + (len(agreeing) > 1) >= 2)
            doubtful = towering > 0
        else:
            certain = set_apart and most and (towering > 0 or len(agreeing) > 1)
            doubtful = towering >= 2 or (set_apart and towering > 0)
        return Sum(row, tuple(agreeing), certain) if certain or doubtful else None


def _is_near(value: float, target: float, share: float) -> bool:
    return bool(value == target or abs(value - target) <= share * abs(target) < np.inf)


@np.errstate(all="ignore")
def _tally(values: Floats) -> Floats:
    if np.isnan(total := values.sum()):
        values = values[~np.isnan(values)]
        total = values.sum()
    return np.array([total, np.abs(values).sum(), np.count_nonzero(values != 0)])


def _last_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """In the order of the file, which the blocks need not follow."""
    rows = frame.index.to_numpy()
    return pick(frame, rows > rows.max(initial=0) - _LAST_ROWS)
