"""Variance inflation: how much overlap with the other terms widens each term's errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regreport.arrays import Floats
from regreport.data.triangle import merge_triangles, triangle
from regreport.models.families import linearize
from regreport.models.fit import Fit
from regreport.models.problem import Block
from regreport.models.rank import factorize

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
    """A binomial model's columns are weighted by p(1 − p), as its covariance is."""
    solution, binomial = fit.solution, fit.outcome.family == "binomial"
    coefficients, on_sample = solution.coefficients, False
    reweight = binomial and solution.infinite is None

    def summarize(block: Block) -> Floats:
        root_weight = np.sqrt(block.weight)
        if reweight:
            root_weight = linearize(block.y, block.weight, block.x @ coefficients, True).mixing[0, 0]
        return triangle(root_weight, block.x * root_weight[:, None])

    if (
        fit.design.formula.intercept
        and fit.outcome.family != "multinomial"
        and solution.inference
        and solution.infinite is None
        and solution.estimable[0]
    ):
        # The fit's own factor already holds the centred columns, below the intercept's row.
        upper = np.zeros((len(coefficients) + 1,) * 2)
        places = np.flatnonzero(solution.estimable) + 1
        upper[np.ix_(places, places)] = triangle(np.linalg.inv(solution.root[solution.estimable]))
        upper[0], upper[1] = upper[1].copy(), 0
    elif (
        on_sample := fit.dataset.sampled and fit.dataset.rows_used * len(coefficients) ** 2 > ALL_ROWS_BUDGET
    ):
        upper = summarize(fit.sample)
    else:
        upper = fit.blocks.reduce(summarize, merge_triangles)
    centred = upper[1:, 1:]
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > 1e-11 * np.linalg.norm(upper[:, 1:], axis=0)
    centred = centred * varies / np.where(varies, lengths, 1)
    span = factorize(centred)
    return Overlap(centred, span.root, span.kept.tolist(), on_sample)


def variance_inflation(fit: Fit, overlap: Overlap) -> Mapping[str, float]:
    return {term.name: overlap.inflation(term.columns) for term in fit.design.terms if term.factors}
