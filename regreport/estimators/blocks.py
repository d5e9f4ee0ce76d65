"""Rows as numbers, in the blocks that every solver takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.data.rows import Rows
from regreport.families.base import Family
from regreport.families.linear import Linearized


@dataclass(frozen=True)
class Block:
    x: Floats
    y: Floats  # the response as the formula transforms it, or the class's number
    weight: Floats
    row: Ints  # 1-based, as read
    fold: Ints
    family: Family
    cluster: Any = None  # one key per row
    driver: Floats | None = None  # the column that `--variance` names; level numbers for text
    observed: "Block | None" = None  # the same rows before an error model reworked them
    offset: Floats | None = None
    count: Floats | None = None  # of the identical rows that each stands for; a factor of `weight`
    sampling: Floats | None = None  # a survey's weights, with mean 1; a factor of `weight`
    stratum: Any = None
    second_cluster: Any = None
    time: Floats | None = None
    steps: Floats | None = None  # of time since the row before, once AR(1) errors have reworked the rows
    entry: Floats | None = None  # the time from which a row is at risk of an event
    instruments: Floats | None = None  # rows × their columns
    group_leverage: Floats | None = None  # the part of each row's leverage that its groups' effects add

    def __len__(self) -> int:
        return len(self.y)

    @property
    def original(self) -> "Block":
        return self if self.observed is None else self.observed

    @property
    def cases(self) -> Floats:
        """How much each row counts in an average over the rows."""
        return self.family.cases(self.weight, self.precision)

    @property
    def precision(self) -> Floats:
        """The part of the weight that is the inverse of a row's variance."""
        factor = self.count if self.sampling is None else self.sampling
        return self.weight if factor is None else self.weight / factor

    @property
    def counts(self) -> Floats:
        return np.ones(len(self)) if self.count is None else self.count

    @property
    def truth(self) -> Floats:
        """The response, as its family scores it."""
        return self.family.scoring.truth(self.y, self.entry, self.weight)

    @property
    def exposure(self) -> Floats | float:
        """What an offset multiplies the mean by, under the log link."""
        return np.exp(self.offset) if self.offset is not None and self.family.link.multiplies else 1.0

    def less_offset(self) -> "Block":
        """For least squares, where an offset is just taken from the response."""
        return (
            self
            if self.offset is None
            else replace(self, y=self.y - self.offset, offset=None, observed=self.original)
        )

    def predictor(self, coefficients: Floats) -> Floats:
        """Rows × linear predictors."""
        return self.family.predictor(self.x, coefficients, self.offset)

    def mean(self, coefficients: Floats) -> Floats:
        return self.family.mean(self.predictor(coefficients))

    def linearize(self, coefficients: Floats) -> Linearized:
        return self.family.linearize(self.y, self.weight, self.predictor(coefficients))

    def deviance(self, coefficients: Floats) -> float:
        return float(self.weight @ self.family.deviances(self.y, self.predictor(coefficients)))

    def take(self, rows: Mask | Ints | slice) -> "Block":
        parts = {name: values[rows] for name, values in self.arrays().items()}
        return replace(self, **parts, observed=None if self.observed is None else self.observed.take(rows))

    def arrays(self) -> dict[str, Any]:
        """The fields that have a value for each row."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


def stack(blocks: Sequence[Block]) -> Block:
    first = blocks[0]
    parts = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in first.arrays()}
    observed = None if first.observed is None else stack([block.original for block in blocks])
    return replace(first, **parts, observed=observed)  # type: ignore[arg-type]


def preceding(blocks: Rows[Block]) -> Callable[[Block], Block]:
    """One pass, so that a statistic of neighbouring rows can see the row before any block."""
    ends = blocks.reduce(
        lambda b: [(int(b.row[0]), b.take(np.arange(len(b))[-1:]))] if len(b) else [], lambda a, b: a + b
    )
    before, behind = {}, ends[0][1].take(slice(0))
    for first, end in ends:
        before[first], behind = behind, end
    return lambda block: before[int(block.row[0])] if len(block) else block
