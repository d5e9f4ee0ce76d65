"""What the training rows alone say: information criteria, and tests between nested models."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add

import numpy as np
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.families.linear import flatten
from regreport.inference.fit import Fit
from regreport.inference.term_tests import has_likelihood_ratios

# The share of a column that may lie outside a larger model's span, as rounding.
NESTING_TOLERANCE = 1e-6


@dataclass(frozen=True)
class NestedTest:
    smaller: int  # places among the candidates
    larger: int
    kind: str  # "F", "likelihood ratio" or "Wald"
    statistic: float
    df: int
    p_value: float


def information_criteria(fit: Fit) -> tuple[float, float]:
    """AIC and BIC of the response's own column: a transform z(y) adds Σ log |dz/dy| to the log-likelihood."""
    scale, jacobian = fit.outcome.scale, 0.0
    if scale and scale.steps:
        with np.errstate(all="ignore"):
            jacobian = fit.problem.blocks.reduce(
                lambda b: float(b.counts @ scale.log_jacobian(scale.inverse(b.y))), add
            )
    if not np.isfinite(jacobian):
        return np.nan, np.nan
    return float(fit.statistics.aic - 2 * jacobian), float(fit.statistics.bic - 2 * jacobian)


def share_baselines(fits: Sequence[Fit]) -> bool:
    """Partial likelihoods with different strata are of different comparisons."""
    strata = ({name for name in fit.design.formula.predictors if fit.design.stratifies(name)} for fit in fits)
    return len(set(map(frozenset, strata))) == 1


def nested_tests(fits: Sequence[Fit]) -> tuple[NestedTest, ...]:
    """Each model against the largest other that it contains, judged by their columns and not their names."""
    testable = [place for place, fit in enumerate(fits) if _is_testable(fit)]
    testable.sort(key=lambda place: fits[place].problem.span.rank)
    tests = []
    for position, larger in enumerate(testable):
        for smaller in reversed(testable[:position]):
            if (added := _added_directions(fits[smaller], fits[larger])) is not None:
                tests.append(NestedTest(smaller, larger, *_test(fits[smaller], fits[larger], added)))
                break
    return tuple(tests)


def _is_testable(fit: Fit) -> bool:
    solution = fit.solution
    sound = solution.inference and solution.converged and not fit.statistics.perfect_fit
    return sound and not fit.estimator.shrinks and (solution.infinite is None or not solution.infinite.any())


def _added_directions(smaller: Fit, larger: Fit) -> Floats | None:
    """Contrasts of the larger model's coefficients that are zero just when the smaller one holds."""
    inner, outer = smaller.problem, larger.problem
    if inner.design.members or outer.design.members:  # their columns are those of two parts together
        return None
    if not share_baselines([smaller, larger]) or inner.design.late.any() or outer.design.late.any():
        return None
    if inner.span.rank == outer.span.rank or not np.array_equal(inner.sample.y, outer.sample.y):
        return None
    # Under a curved link, other random terms give the coefficients another meaning.
    if not inner.family.least_squares and set(inner.design.formula.random) != set(
        outer.design.formula.random
    ):
        return None
    inner_basis, outer_basis = (problem.sample.x @ problem.span.root for problem in (inner, outer))
    overlap = outer_basis.T @ inner_basis
    if np.linalg.norm(inner_basis - outer_basis @ overlap, axis=0).max() > NESTING_TOLERANCE:
        return None
    beyond = np.linalg.qr(overlap, mode="complete")[0][:, inner.span.rank :]
    return np.asarray((outer_basis @ beyond).T @ outer.sample.x)


def _test(smaller: Fit, larger: Fit, added: Floats) -> tuple[str, float, int, float]:
    """Wald's statistic takes the larger model's own covariance; with classical errors it is the usual F."""
    covariance = larger.covariance
    df = len(added) * larger.outcome.width
    if has_likelihood_ratios(larger) or (larger.family.has_baseline and covariance.kind == "classical"):
        statistic = max(smaller.statistics.deviance - larger.statistics.deviance, 0.0)
        return "likelihood ratio", statistic, df, float(chdtrc(df, statistic))
    contrasts = np.kron(np.eye(larger.outcome.width), added)
    spread, statistic = contrasts @ covariance.factor, np.nan
    if np.isfinite(spread).all() and not 0 < covariance.clusters <= df:
        z, _, rank, _ = np.linalg.lstsq(
            spread, contrasts @ flatten(larger.solution.coefficients), rcond=1e-13
        )
        statistic = float(z @ z) if rank == df else np.nan
    kind, statistic, _, chance = covariance.joint_test(contrasts, statistic, df)
    return kind, statistic, df, chance
