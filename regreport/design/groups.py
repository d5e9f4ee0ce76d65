"""Each group's own level or slopes, absorbed or random, as a prediction adds them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints
from regreport.data.hashing import Hashes, row_hashes, value_bits
from regreport.design.formula import RandomTerm

NODES, MOST_NODES = 15, 150


@dataclass(frozen=True)
class GroupEffects:
    term: RandomTerm
    keys: Hashes  # sorted
    values: Floats  # groups × the term's columns
    covariance: Floats | None = None  # between groups, if the effects are random
    sizes: Floats | None = None  # the weight of each group, if they are absorbed
    swept: Floats | None = None  # groups × the model's columns: what an absorbed effect takes from each
    doubts: Floats | None = None  # groups × columns × columns: the covariance of a known group's effects

    def places(self, frame: pd.DataFrame) -> Ints:
        """−1 for a group that is new, or not given."""
        if not set(self.term.by) <= set(frame.columns):
            return np.full(len(frame), -1)
        return np.asarray(self._index.get_indexer(group_keys(frame, self.term.by)))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)

    def added(self, z: Floats, frame: pd.DataFrame) -> Floats:
        """A new group is an average one if effects are random, and otherwise unknown."""
        new = np.full((1, z.shape[1]), np.nan if self.covariance is None else 0.0)
        return np.asarray(np.einsum("nk,nk->n", z, np.vstack([self.values, new])[self.places(frame)]))

    def between(self, z: Floats) -> Floats:
        """The variance that random effects give each row."""
        if self.covariance is None:
            return np.zeros(len(z))
        return np.asarray(np.einsum("nk,nk->n", z @ self.covariance, z))

    def variances(self, z: Floats, frame: pd.DataFrame) -> Floats:
        """What not knowing a new group adds to a row's variance."""
        return np.where(self.places(frame) < 0, self.between(z), 0.0)

    def errors(self, z: Floats, frame: pd.DataFrame) -> Floats:
        """What the error in a known group's effects adds to it."""
        if self.doubts is None:
            return np.zeros(len(z))
        places = self.places(frame)
        return np.asarray(np.einsum("nj,njk,nk->n", z, self.doubts[places], z) * (places >= 0))


def absorbed_variances(
    groups: Sequence[GroupEffects], frame: pd.DataFrame, without: Floats | float
) -> Floats:
    """Of each row's absorbed effects about their mean, over σ², if its groups are `without` this weight.
    Where two crossed factors are unbalanced it is approximate."""
    total = np.zeros(len(frame))
    for found in groups:
        if found.sizes is not None:
            sizes = found.sizes[found.places(frame)] - without
            total += 1 / np.where(sizes > 0, sizes, found.sizes.min()) - 1 / found.sizes.sum()
    return np.maximum(total, 0)


def normal_nodes(varies: bool, widest: float = 0.0) -> list[tuple[float, float]]:
    """Gauss and Hermite's values and shares for an average over a standard normal effect, if one varies.
    A link bends within a unit or so, and so needs more of them as the `widest` variance grows."""
    count = int(np.clip(4 * widest, NODES, MOST_NODES))
    nodes, weights = np.polynomial.hermite_e.hermegauss(count if varies else 1)
    return list(zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True))


def squares(columns: Sequence[Floats]) -> Floats:
    """From each random term's columns: the slopes of a row's variance in the terms' flattened covariances."""
    return np.hstack([(z[:, :, None] * z[:, None, :]).reshape(len(z), z.shape[1] ** 2) for z in columns])


def group_keys(frame: pd.DataFrame, by: Sequence[str]) -> Hashes:
    return value_bits(frame[by[0]]) if len(by) == 1 else row_hashes(frame[list(by)])
