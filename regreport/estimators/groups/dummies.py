"""Weighted least squares on the dummies of several factors, without forming them.

The largest factor is eliminated exactly, which leaves the others a small system: its Schur complement.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from regreport.core.arrays import Floats
from regreport.estimators.groups.rows import Grouping, in_parts

DENSE_LEVELS = 3_000  # of all factors but the largest: past this, they are solved for by iteration
EXACT_LEVERAGE_CELLS = 20_000_000
QUICK_STEPS = 20  # of conjugate gradients, which suffice where many rows join the levels
ACCURACY = 1e-11


class Layout:
    """What stays the same when the weights change."""

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.groupings, rows = groupings, len(groupings[0].codes)
        self.ends = np.cumsum([len(g.keys) for g in groupings[1:]], dtype=int)
        self.size = int(self.ends[-1]) if groupings[1:] else 0
        self.is_small = self.size <= DENSE_LEVELS and rows * self.size <= EXACT_LEVERAGE_CELLS
        # Each row's level of each later factor, among all of their levels.
        self.places = np.empty((rows, len(self.ends)), np.int32)
        for column, (g, end) in enumerate(zip(groupings[1:], self.ends, strict=True)):
            self.places[:, column] = g.codes + (end - len(g.keys))
        by_level = sparse.csc_array((np.ones(rows), groupings[0].codes, np.arange(rows + 1))).tocsr()
        self.order, self.starts = by_level.indices, by_level.indptr.astype(np.int32)
        self.ordered_places = self.places[self.order].ravel()

    def later(self, weight: Floats) -> Any:
        """Sparse: rows × the later factors' levels."""
        rows, count = self.places.shape
        starts = np.arange(rows + 1, dtype=np.int32) * count
        return sparse.csr_array((np.repeat(weight, count), self.places.ravel(), starts), (rows, self.size))

    def cross(self, weight: Floats) -> Any:
        """Sparse: the first factor's levels × those of the others, with an entry for each row."""
        count = len(self.ends)
        parts = np.repeat(weight[self.order], count), self.ordered_places, self.starts * count
        return sparse.csr_array(parts, (len(self.starts) - 1, self.size))

    @cached_property
    def redundant(self) -> int:
        """One effect in each set of levels that no row joins to the others. Exact for two factors."""
        first, second = (len(g.keys) for g in self.groupings[:2])
        targets = self.ordered_places[:: len(self.ends)] + np.int32(first)
        starts = np.pad(self.starts, (0, second), "edge")
        links = sparse.csr_array((np.ones(len(targets)), targets, starts), (first + second,) * 2)
        return int(connected_components(links, directed=False)[0]) + len(self.groupings) - 2


class Dummies:
    def __init__(self, layout: Layout, weight: Floats) -> None:
        self.layout, self.weight, self.codes = layout, weight, layout.groupings[0].codes
        self.sizes = np.bincount(self.codes, weight)
        self.later, self.cross = layout.later(weight), layout.cross(weight)
        self.diagonal = self.later.T @ np.ones(len(weight))

    def effects(self, values: Floats) -> list[Floats]:
        """Each factor's, on each column."""
        first = sparse.csc_array((self.weight, self.codes, np.arange(len(values) + 1)))
        main = first @ values / self.sizes[:, None]
        if not self.layout.size:
            return [main]
        others = self._solve(self.later.T @ values - self.cross.T @ main)
        return [main - self.cross @ others / self.sizes[:, None], *np.split(others, self.layout.ends[:-1])]

    @property
    def rank(self) -> int:
        layout = self.layout
        if not layout.size:
            return len(self.sizes)
        is_dense = layout.is_small or (len(layout.ends) > 1 and layout.size <= DENSE_LEVELS)
        return len(self.sizes) + (self._root.shape[1] if is_dense else layout.size - layout.redundant)

    def leverage(self, unit: Floats) -> Floats:
        """Of one row of each weight. On large data it is exact where the factors are balanced."""
        leverage, later = unit / self.sizes[self.codes], self.layout.later(np.ones(len(unit)))
        if not (self.layout.size and self.layout.is_small):
            return np.asarray(leverage + (1 - leverage) * unit * (later @ (1 / self.diagonal)))
        parts = later @ self._root - (self.cross @ self._root / self.sizes[:, None])[self.codes]
        return np.asarray(leverage + unit * np.einsum("ij,ij->i", parts, parts))

    @cached_property
    def _own(self) -> Any:
        if len(self.layout.ends) == 1:
            return sparse.diags_array(self.diagonal)
        return self.later.T @ self.layout.later(np.ones(len(self.weight)))

    @cached_property
    def _root(self) -> Floats:
        """Of an inverse of the Schur complement."""
        scaled = sparse.diags_array(self.sizes**-0.5) @ self.cross
        shared = in_parts(lambda part: (scaled[part].T @ scaled[part]).toarray(), len(self.sizes))
        lengths = np.sqrt(self.diagonal)
        values, vectors = np.linalg.eigh((self._own.toarray() - shared) / np.outer(lengths, lengths))
        real = values > 1e-10
        return np.asarray(vectors[:, real] / np.sqrt(values[real]) / lengths[:, None])

    def _solve(self, right: Floats) -> Floats:
        size = self.layout.size
        if not self.layout.is_small:
            found, is_solved = self._iterated(right, QUICK_STEPS if size <= DENSE_LEVELS else 10 * size)
            if is_solved or size > DENSE_LEVELS:
                return found
        return np.asarray(self._root @ (self._root.T @ right))

    def _iterated(self, right: Floats, steps: int) -> tuple[Floats, bool]:
        """Conjugate gradients on all the columns at once."""
        found, left, scaling = np.zeros_like(right), right.copy(), 1 / self.diagonal[:, None]
        direction = left * scaling
        current = np.sum(left * direction, axis=0)
        goal = ACCURACY**2 * current
        for _ in range(steps):
            if not (is_open := current > goal).any():
                return found, True
            image = self._own @ direction - self.cross.T @ (self.cross @ direction / self.sizes[:, None])
            bend = np.sum(direction * image, axis=0)
            # What rounding leaves of a column that the first factor absorbs has no bend to speak of.
            is_open &= bend > 1e-12 * np.sum(direction**2 / scaling, axis=0)
            length = np.divide(current, bend, out=np.zeros_like(bend), where=is_open)
            found, left = found + length * direction, left - length * image
            previous, current = current, np.sum(left**2 * scaling, axis=0) * is_open
            direction = (left * scaling + direction * current / np.maximum(previous, 1e-300)) * is_open
        return found, False
