"""Quantile regression, with Hendricks and Koenker's errors, which let the spread differ between rows.

The covariance is τ(1 − τ)·H⁻¹JH⁻¹, where J = Σw²xxᵀ and H = Σw·f·xxᵀ. Each row's density f at the quantile is
2h over the distance between its fitted quantiles at τ − h and τ + h.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.rank import factorize
from regreport.core.triangle import triangle
from regreport.estimators.blocks import Block, stack
from regreport.estimators.designs.pinball import ON_LINE, Minimum, minimize_pinball
from regreport.estimators.problem import Problem, too_few_rows
from regreport.estimators.solution import NO_LIKELIHOOD, Solution
from regreport.families.quantile import pinball

MAX_CELLS = 50_000_000
NO_SQUARES = dict.fromkeys(("r_squared", "adj_r_squared", "sigma", "dispersion", "null_deviance"), np.nan)
TIED = 1e-8  # of the typical residual: a distance between two fitted quantiles that is none
NOT_UNIQUE = (
    "Other lines fit exactly as well, as any value between two middle ones is a median. This lies amid them."
)
BY_KERNEL = (
    "Neighbouring quantiles coincide in some rows, so the standard errors take the density from a kernel, "
    "and are rough. Check them with --bootstrap."
)


@dataclass(frozen=True)
class QuantileRecord:
    spread: Floats  # the coefficients at τ + h less those at τ − h
    slack: float  # the size of a residual that is zero
    on_line: float  # the rows that lie on it


@dataclass(frozen=True)
class _Rows:
    """Each times its weight, in coordinates where the columns are orthonormal."""

    x: Floats
    y: Floats
    root: Floats

    @classmethod
    def of(cls, rows: Block) -> "_Rows":
        x = rows.x if (rows.weight == 1).all() else rows.x * rows.weight[:, None]
        root = factorize(triangle(x)).root
        return cls(x @ root, rows.y * rows.weight, root)

    def solved(self, share: float, start: Floats | None = None) -> Minimum:
        near = None if start is None else np.linalg.lstsq(self.root, start)[0]
        found = minimize_pinball(self.x, self.y, share, near)
        return found._replace(coefficients=self.root @ found.coefficients)


def bandwidth(share: float, rows: int) -> float:
    """Hall and Sheather's h, halved until τ ± h are shares."""
    z = ndtri(share)
    found = (ndtri(0.975) ** 2 * 1.5 * np.exp(-z * z) / (2 * np.pi) / (2 * z * z + 1) / rows) ** (1 / 3)
    while found > min(share, 1 - share):
        found /= 2
    return float(found)


def solve_quantile(problem: Problem) -> Solution:
    dataset, share = problem.dataset, float(problem.options.quantile or 0.5)
    if dataset.rows_used * (len(problem.design.names) + 1) > MAX_CELLS:
        raise DataError(
            f"--quantile holds every row in memory, up to {MAX_CELLS:,} cells (rows × columns). Use fewer "
            "rows or columns."
        )
    rows = stack(list(problem.blocks)) if dataset.sampled else problem.sample
    span, posed = factorize(triangle(rows.x * np.sqrt(rows.weight)[:, None])), _Rows.of(rows)
    if not 0 < span.rank < dataset.rows_used:
        raise too_few_rows(dataset, len(problem.design.names))
    found, step = posed.solved(share), bandwidth(share, dataset.rows_used)
    low, high = (posed.solved(share + side * step, found.coefficients).coefficients for side in (-1, 1))
    errors, distances = rows.y - rows.x @ found.coefficients, rows.x @ (high - low)
    unit = float(np.abs(errors).mean())
    densities = np.divide(2 * step, distances, out=np.zeros(len(rows)), where=distances > TIED * unit)
    whitening = factorize(triangle(rows.x * (rows.weight / np.sqrt(rows.counts))[:, None])).root
    bread, remarks = _bread(rows, densities, whitening), [] if found.is_unique else [NOT_UNIQUE]
    if bread is None and unit:
        bread = _bread(rows, _kernel_densities(errors, share, step), whitening)
        remarks += [] if problem.options.bootstrap or unit < 1e-12 * np.abs(rows.y).max() else [BY_KERNEL]
    spread, slack = np.sqrt(share * (1 - share)), ON_LINE * unit + 1e-14 * float(np.abs(rows.y).max())
    refit = partial(_refit, share, found.coefficients)
    return Solution(
        coefficients=found.coefficients[:, None],
        estimable=span.kept,
        root=span.root,
        parameters=span.rank,
        fold_coefficients=problem.refit_folds(lambda part: refit(part)[0]),
        method=problem.family.method,
        converged=found.converged,
        inference=bread is not None,
        remarks=tuple(remarks),
        figures={**NO_LIKELIHOOD, **NO_SQUARES, "deviance": float(rows.weight @ pinball(errors, share))},
        bread=None if bread is None else spread * bread,
        scores=partial(_scores, share, found.coefficients, slack, whitening / spread),
        refit=refit,
        detail=QuantileRecord(high - low, slack, float(rows.counts @ (np.abs(errors) <= slack))),
    )


def signs(errors: Floats, share: float, slack: float) -> Floats:
    """ψ = τ − 1[e < 0], and 0 on the line."""
    return np.asarray((share - (errors < 0)) * (np.abs(errors) > slack))


def _bread(rows: Block, densities: Floats, whitening: Floats) -> Floats | None:
    """None where H is singular."""
    x = rows.x @ whitening
    sizes, directions = np.linalg.eigh((x.T * (rows.weight * densities)) @ x)
    return whitening @ (directions / sizes) @ directions.T if sizes[0] > 1e-12 * sizes[-1] else None


def _kernel_densities(errors: Floats, share: float, step: float) -> Floats:
    """Powell's, with a normal kernel."""
    spread = min(errors.std(), np.ptp(np.quantile(errors, [0.25, 0.75])) / 1.34) or errors.std()
    width = (ndtri(min(share + step, 1 - 1e-9)) - ndtri(max(share - step, 1e-9))) * spread
    return np.asarray(np.exp(-((errors / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi)))


def _scores(share: float, coefficients: Floats, slack: float, whitening: Floats, rows: Block) -> Floats:
    pulls = rows.weight * signs(rows.y - rows.x @ coefficients, share, slack)
    return np.asarray(pulls[:, None] * (rows.x @ whitening))


def _refit(share: float, start: Floats, rows: Block) -> tuple[Floats, int]:
    posed = _Rows.of(rows.less_offset())
    if not (rank := posed.root.shape[1]):
        return np.zeros((len(start), 1)), 0
    return posed.solved(share, start).coefficients[:, None], rank
