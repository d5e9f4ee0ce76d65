"""The penalized least squares that every mixed model solves, as in Bates and others (2015).

The effects are b = Λu with u standard normal, and H = ΛᵀZᵀWZΛ + I. The term with the most groups is block
diagonal, and is eliminated group by group; any others form a dense remainder.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from regreport.core.arrays import Floats, Ints
from regreport.estimators.groups.rows import Grouping


@dataclass(frozen=True)
class Products:
    """ZᵀWZ."""

    blocks: Floats  # the first term's groups × columns × columns
    cross: Any = None  # sparse: its effects × the others
    rest: Floats | None = None


class RandomDesign:
    """Z. θ holds the lower triangle of each term's Λ, and effects run group by group within each term."""

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.groupings, self.matrices = groupings, [grouping.matrix() for grouping in groupings]
        self.z = sparse.hstack(self.matrices, format="csr")
        self.widths = [grouping.z.shape[1] for grouping in groupings]
        self.starts = np.cumsum([0, *(z.shape[1] for z in self.matrices)])
        self.first, self.size = int(self.starts[1]), int(self.starts[-1])
        self.later = self.z[:, self.first :] if groupings[1:] else None
        self.identity = self.theta([np.eye(width) for width in self.widths])

    def theta(self, factors: Sequence[Floats]) -> Floats:
        return np.concatenate([factor[np.tril_indices(len(factor))] for factor in factors])

    def factors(self, theta: Floats) -> list[Floats]:
        found = []
        for width in self.widths:
            found.append(np.zeros((width, width)))
            found[-1][np.tril_indices(width)], theta = np.split(theta, [width * (width + 1) // 2])
        return found

    def by_term(self, effects: Floats) -> list[Floats]:
        """Each is groups × the term's columns × any further axis."""
        parts = zip(np.split(effects, self.starts[1:-1]), self.widths, strict=True)
        return [part.reshape(-1, width, *effects.shape[1:]) for part, width in parts]

    def places(self, term: int) -> Ints:
        """Rows × the term's columns: where each row's own effects lie."""
        width = self.widths[term]
        return np.asarray(self.starts[term] + self.groupings[term].codes[:, None] * width + np.arange(width))

    def scaling(self, factors: Sequence[Floats]) -> Any:
        """Λ, sparse."""
        values = [np.tile(f.ravel(), len(g.keys)) for g, f in zip(self.groupings, factors, strict=True)]
        return sparse.csr_array((np.concatenate(values), *self._pattern), (self.size, self.size))

    @cached_property
    def _pattern(self) -> tuple[Ints, Ints]:
        parts = self.by_term(np.arange(self.size))  # type: ignore[arg-type]
        columns = np.concatenate([np.repeat(part, part.shape[1], axis=0).ravel() for part in parts])
        return columns.astype(int), np.append(0, np.repeat(self.widths, np.diff(self.starts)).cumsum())

    def blocks(self, term: int, weight: Floats) -> Floats:
        z, width = self.groupings[term].z, self.widths[term]
        return np.asarray(self.matrices[term].T @ (z * weight[:, None])).reshape(-1, width, width)

    def products(self, weight: Floats) -> Products:
        if self.later is None:
            return Products(self.blocks(0, weight))
        weighted = sparse.diags_array(weight) @ self.later
        return Products(
            self.blocks(0, weight), self.matrices[0].T @ weighted, (self.later.T @ weighted).toarray()
        )


def eliminating(blocks: Floats, factor: Floats) -> Floats:
    """For each group, L⁻¹ with LLᵀ = ΛᵀZᵀWZΛ + I."""
    if len(factor) == 1:
        return np.asarray((blocks * factor**2 + 1) ** -0.5)
    unit = np.eye(len(factor))
    lower = np.linalg.cholesky(factor.T @ blocks @ factor + unit)
    inverse = np.empty_like(lower)
    for row in range(len(factor)):
        known = np.einsum("gk,gkj->gj", lower[:, row, :row], inverse[:, :row])
        inverse[:, row] = (unit[row] - known) / lower[:, row, [row]]
    return inverse


def _diagonal(blocks: Floats) -> Any:
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))


class System:
    """H = LLᵀ."""

    def __init__(self, design: RandomDesign, products: Products, factors: Sequence[Floats]) -> None:
        self.design, self.factors, self.scaling = design, factors, design.scaling(factors)
        self.inverses = eliminating(products.blocks, factors[0])
        self.inverse, self.lower = _diagonal(self.inverses), np.zeros((0, 0))
        if products.rest is not None:
            later = self.scaling[design.first :, design.first :]
            self.cross = (_diagonal(self.inverses @ factors[0].T) @ products.cross @ later).tocsr()
            left = later.T @ products.rest @ later - (self.cross.T @ self.cross).toarray()
            self.lower = np.linalg.cholesky(left + np.eye(len(left)))
        self.log_determinant = 2 * float(
            np.log(np.diag(self.lower)).sum() - np.log(np.einsum("gii->gi", self.inverses)).sum()
        )

    def whitened(self, pulls: Floats) -> Floats:
        """L⁻¹ times a vector or a matrix."""
        own = self.inverse @ pulls[: self.design.first]
        if not len(self.lower):
            return np.asarray(own)
        left = pulls[self.design.first :] - self.cross.T @ own
        return np.concatenate(
            [own, linalg.solve_triangular(self.lower, left, lower=True, check_finite=False)]
        )

    def unwhitened(self, values: Floats) -> Floats:
        """L⁻ᵀ times one."""
        own, rest = np.split(values, [self.design.first])
        if len(self.lower):
            rest = linalg.solve_triangular(self.lower, rest, "T", lower=True, check_finite=False)
            own = own - self.cross @ rest
        return np.concatenate([_diagonal(self.inverses.transpose(0, 2, 1)) @ own, rest])

    def solve(self, pulls: Floats) -> Floats:
        return self.unwhitened(self.whitened(pulls))

    def along(self, effects: Floats) -> Floats:
        """ZΛ times them."""
        return np.asarray(self.design.z @ (self.scaling @ effects))

    def pulls(self, values: Floats) -> Floats:
        """ΛᵀZᵀ times them."""
        return np.asarray(self.scaling.T @ (self.design.z.T @ values))

    @cached_property
    def _covariances(self) -> tuple[Floats, Floats, Floats]:
        """Of H⁻¹: the first term's diagonal blocks, its effects × the others, and those others."""
        own, width = self.inverses.transpose(0, 2, 1) @ self.inverses, self.design.widths[0]
        if not len(self.lower):
            return own, self.lower, self.lower
        rest = linalg.cho_solve((self.lower, True), np.eye(len(self.lower)))
        carried = (_diagonal(self.inverses.transpose(0, 2, 1)) @ self.cross).tocsr()
        between = -(carried @ rest)
        for j, k in np.ndindex(width, width):
            own[:, j, k] -= carried[j::width].multiply(between[k::width]).sum(axis=1)
        return own, between, rest

    def doubts(self) -> list[Floats]:
        """For each term, groups × columns × columns: the covariance of a group's u, given the rows."""
        (own, _, rest), design = self._covariances, self.design
        places = design.by_term(np.arange(design.size) - design.first)  # type: ignore[arg-type]
        return [own, *(rest[at[:, :, None], at[:, None, :]] for at in places[1:])]  # type: ignore[index]

    def own_parts(self) -> tuple[list[Floats], Floats]:
        """With a for a row of ZΛ: for each term, the part of H⁻¹a in the row's own group; and aᵀH⁻¹a."""
        (own, between, rest), design = self._covariances, self.design
        first, *others = (g.z @ f for g, f in zip(design.groupings, self.factors, strict=True))
        part = np.einsum("nij,nj->ni", own[design.groupings[0].codes], first)
        if not others:
            return [part], np.einsum("ni,ni->n", part, first)
        later = np.hstack(others)
        places = np.hstack([design.places(term) for term in range(1, len(design.widths))]) - design.first
        mixed = between[design.places(0)[:, :, None], places[:, None, :]]
        part += np.einsum("nij,nj->ni", mixed, later)
        further = np.einsum("nij,ni->nj", mixed, first)
        further += np.einsum("nij,nj->ni", rest[places[:, :, None], places[:, None, :]], later)
        variances = np.einsum("ni,ni->n", part, first) + np.einsum("ni,ni->n", further, later)
        return [part, *np.split(further, np.cumsum(design.widths[1:-1], dtype=int), axis=1)], variances
