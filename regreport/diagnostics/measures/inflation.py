"""Variance inflation: how much overlap with the other terms widens each term's errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.rank import factorize
from regreport.core.triangle import merge_triangles, triangle
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block
from regreport.inference.fit import Fit

ALL_ROWS_BUDGET = 2e9


@dataclass(frozen=True)
class Overlap:
    """The centred, weighted columns, scaled to unit length: C = upperᵀ·upper and C⁻¹ = root·rootᵀ."""

    upper: Floats
    root: Floats
    kept: Sequence[bool]
    on_sample: bool

    def among(self, columns: Sequence[int]) -> "Overlap":
        """As if the design had these columns only."""
        if np.isin(np.flatnonzero(self.kept), columns).all():
            return self
        upper = triangle(self.upper * np.isin(np.arange(len(self.upper)), columns))
        span = factorize(upper)
        return Overlap(upper, span.root, span.kept.tolist(), self.on_sample)

    def inflation(self, columns: Sequence[int]) -> float:
        """Fox and Monette's generalized VIF: det C₁₁ · det C₂₂ / det C, which is det C₁₁ · det (C⁻¹)₁₁."""
        own = [column for column in columns if self.kept[column]]
        if not own:
            return np.nan
        diagonals = [np.diag(triangle(matrix)) for matrix in (self.upper[:, own], self.root[own].T)]
        return float(np.exp(min(2 * np.log(np.abs(diagonals)).sum(), 700)))


def measure_overlap(fit: Fit) -> Overlap:
    upper, on_sample = _own_factor(fit), False
    if upper is None:
        on_sample = (
            fit.dataset.sampled and fit.dataset.rows_used * len(fit.design.names) ** 2 > ALL_ROWS_BUDGET
        )
        upper = _factor_with_constant(fit, MemoryRows([fit.sample]) if on_sample else fit.blocks)
    centred = upper[1:, 1:]
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > 1e-11 * np.linalg.norm(upper[:, 1:], axis=0)
    centred = centred * varies / np.where(varies, lengths, 1)
    span = factorize(centred)
    return Overlap(centred, span.root, span.kept.tolist(), on_sample)


def _own_factor(fit: Fit) -> Floats | None:
    """With an intercept, the fit's own R factor already holds the centred columns below its first row."""
    solution = fit.solution
    plain = solution.inference and solution.infinite is None and fit.estimator.at_maximum
    if not (plain and fit.design.formula.intercept and fit.outcome.width == 1):
        return None
    upper = np.zeros((len(solution.estimable) + 1,) * 2)
    places = np.flatnonzero(solution.estimable) + 1
    upper[np.ix_(places, places)] = triangle(np.linalg.inv(solution.root[solution.estimable]))
    upper[[0, 1]] = upper[[1, 0]]
    return upper


def _factor_with_constant(fit: Fit, blocks: Rows[Block]) -> Floats:
    """A binomial model's columns are weighted by p(1 − p), as its covariance is."""
    coefficients = fit.solution.coefficients
    reweight = fit.outcome.width == 1 and fit.solution.converged

    is_reworked = fit.solution.held is not None

    def summarize(block: Block) -> Floats:
        block = block.original if is_reworked else block
        root_weight = block.linearize(coefficients).mixing[0, 0] if reweight else np.sqrt(block.weight)
        return triangle(root_weight, block.x * root_weight[:, None])

    return blocks.reduce(summarize, merge_triangles)


def variance_inflation(fit: Fit, overlap: Overlap) -> Mapping[str, float]:
    return {term.name: overlap.inflation(term.columns) for term in fit.design.terms if term.is_effect}
