"""From a block's rows and columns to spells in risk sets."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.rank import factorize
from regreport.core.triangle import triangle
from regreport.estimators.blocks import Block
from regreport.estimators.cox.risk_sets import snapped
from regreport.families.cox import Cox
from regreport.families.events.curves import Spells
from regreport.families.events.scoring import spells_of


@dataclass(frozen=True)
class Pieces:
    """A row gives one spell for each period that it reaches."""

    owner: Ints  # the row's place in its block
    spells: Spells
    cell: Ints
    x: Floats  # the slopes' columns, with those of the later period zero before it


class Layout:
    """A cell is a stratum in a period, and has a baseline of its own. The later periods come last."""

    def __init__(self, family: Cox, is_baseline: Mask, x: Floats) -> None:
        self.family, self.slopes = family, np.flatnonzero(~is_baseline)
        is_late = np.isin(np.arange(len(is_baseline)), family.late)
        self._is_late, self._early = is_late[self.slopes], np.flatnonzero(is_baseline & ~is_late)
        self._keys, first = np.unique(self._key(x), return_index=True)
        self.strata, self.periods = len(first), 1 + bool(family.late)
        patterns = x[first][:, self._early]
        span = factorize(triangle(patterns))
        back = span.root @ (patterns @ span.root).T
        # From each cell's log cumulative hazard to the coefficients.
        self.from_cells: Floats = np.zeros((len(is_baseline), self.cells))
        self.from_cells[self._early, : self.strata] = back
        self.estimable = np.zeros(len(is_baseline), bool)
        self.estimable[self._early] = span.kept
        if family.late:
            self.from_cells[is_baseline & is_late] = np.hstack([-back, back])
            self.estimable[is_baseline & is_late] = span.kept

    @property
    def cells(self) -> int:
        return self.strata * self.periods

    def _key(self, x: Floats) -> Floats:
        """Sums of whole numbers are exact, so the rows of a stratum share theirs."""
        marks = np.random.default_rng(0).integers(2**44, size=len(self._early))
        return np.asarray(x[:, self._early] @ marks.astype(float))

    def stratum(self, x: Floats) -> Ints:
        """−1 for a combination that no row had."""
        keys = self._key(x)
        place = np.searchsorted(self._keys, keys).clip(max=self.strata - 1)
        return np.where(self._keys[place] == keys, place, -1)

    def columns(self, x: Floats, period: int) -> Floats:
        own = x.T[self.slopes].T
        return own if period == self.periods - 1 else own * ~self._is_late

    def pieces(self, block: Block) -> Pieces:
        spells, stratum = spells_of(block.y, block.entry, block.weight), self.stratum(block.x)
        if (change := self.family.change) is None:
            return Pieces(np.arange(len(block)), spells, stratum, self.columns(block.x, 0))
        goes_on = snapped(spells.stop) > snapped(change)
        begins = (
            np.ones(len(block), bool) if spells.start is None else snapped(spells.start) < snapped(change)
        )
        owner = np.append(np.flatnonzero(begins), np.flatnonzero(goes_on))
        is_late, whole = np.arange(len(owner)) >= begins.sum(), spells.take(owner)
        is_cut = goes_on[owner] & ~is_late
        return Pieces(
            owner,
            Spells(whole.start, np.where(is_cut, change, whole.stop), whole.event & ~is_cut, whole.weight),
            stratum[owner] + self.strata * is_late,
            np.vstack([self.columns(block.x[begins], 0), self.columns(block.x[goes_on], 1)]),
        )
