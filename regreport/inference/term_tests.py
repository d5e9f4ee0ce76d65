"""One test for each term, however many columns it has, and one for the whole model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import chdtrc, fdtrc

from regreport.core.arrays import Floats
from regreport.core.threads import one_thread
from regreport.design.matrix import Term
from regreport.estimators.irls import irls_in_memory
from regreport.families.linear import flatten
from regreport.inference.fit import Fit
from regreport.inference.hypotheses import wald_test
from regreport.inference.margins import Margin

# Rows × columns² × refits, past which a classifier gets Wald tests in place of likelihood ratios.
REFIT_BUDGET = 2e9
MANY_COLUMNS = 300


@dataclass(frozen=True)
class TermTest:
    term: str
    kind: str  # "F", "likelihood ratio" or "Wald"
    statistic: float
    df: int
    p_value: float


@one_thread()
def term_tests(fit: Fit) -> tuple[TermTest, ...]:
    """Type II: each term given all others except the interactions that contain it."""
    if not fit.solution.inference or fit.statistics.perfect_fit:
        return ()
    terms = [term for term in fit.design.terms if term.is_effect]
    interactions = [term for term in terms if len(term.factors) > 1]
    return tuple(
        _test(
            fit,
            term.name,
            [term],
            [other for other in interactions if set(term.factors) < set(other.factors)],
        )
        for term in terms
    )


def variable_test(fit: Fit, variables: Sequence[str], known: Sequence[TermTest] = ()) -> float:
    """The p-value of all the terms in just these variables together, such as x and its square; NaN if there
    is none. It is looked up among `known` tests where one term is all."""
    wanted, terms = set(variables), fit.design.terms
    own = [term for term in terms if set(term.variables) == wanted]
    if not own or not fit.solution.inference or fit.statistics.perfect_fit:
        return np.nan
    found = next((test for test in known if test.term == own[0].name and not own[1:]), None)
    return (found or _test(fit, "", own, [t for t in terms if wanted < set(t.variables)])).p_value


def overall_test(fit: Fit) -> TermTest | None:
    """All terms together, against the intercept alone (or against zero, with no intercept)."""
    terms = [term for term in fit.design.terms if term.is_effect]
    testable = fit.solution.inference and terms and not fit.statistics.perfect_fit
    return _test(fit, "all terms", terms, []) if testable else None


def _test(fit: Fit, name: str, tested: Sequence[Term], above: Sequence[Term]) -> TermTest:
    own, ignored = _columns(fit, tested), _columns(fit, above)
    df, solution, large_sample = len(_places(fit, own)), fit.solution, np.isinf(fit.covariance.degrees)
    cost = len(fit.sample) * solution.coefficients.size**2 * fit.outcome.width * len(fit.design.terms)
    by_likelihood = has_likelihood_ratios(fit) and not (fit.dataset.sampled or cost > REFIT_BUDGET)
    kind = "likelihood ratio" if by_likelihood else "Wald" if large_sample else "F"
    if not df or (solution.infinite is not None and solution.infinite[own].any()):
        return TermTest(name, kind, np.nan, df, np.nan)
    measure = _deviance_without if by_likelihood else _wald
    statistic = float(np.maximum(measure(fit, own + ignored) - measure(fit, ignored), 0))
    if by_likelihood:
        return TermTest(name, kind, statistic, df, float(chdtrc(df, statistic)))
    contrasts = 1.0 * (np.c_[_places(fit, own)] == np.arange(solution.coefficients.size))
    if ignored and (fit.covariance.ways or fit.draws):  # the part that the interactions' estimates leave
        factor, others = np.nan_to_num(fit.covariance.factor), _places(fit, ignored)
        contrasts[:, others] = -np.linalg.lstsq(factor[others].T, (contrasts @ factor).T)[0].T
    if fit.draws:
        found = wald_test(fit, name, Margin(contrasts @ flatten(solution.coefficients), contrasts))
        return TermTest(name, found.kind, found.statistic, df, found.p_value)
    kind, statistic, _, chance = fit.covariance.joint_test(contrasts, statistic, df)
    return TermTest(name, kind, statistic, df, chance)


def _places(fit: Fit, columns: list[int]) -> list[int]:
    uses = fit.design.uses(fit.outcome.width)
    return [k * len(uses) + column for k in range(fit.outcome.width) for column in columns if uses[column, k]]


def _columns(fit: Fit, terms: Sequence[Term]) -> list[int]:
    return [column for term in terms for column in term.columns if fit.solution.estimable[column]]


def _wald(fit: Fit, columns: list[int]) -> float:
    """bᵀV⁻¹b over these columns; NaN where V is singular, as with more columns than clusters."""
    if not columns:
        return 0.0
    places = _places(fit, columns)
    factor, errors = fit.covariance.factor[places], fit.covariance.errors[places]
    if not (errors > 0).all() or (0 < fit.covariance.clusters <= len(places)):
        return np.nan
    z = flatten(fit.solution.coefficients)[places] / errors
    if (
        len(places) > MANY_COLUMNS and fit.covariance.kind == "classical"
    ):  # of full rank, so Cholesky's way serves
        scaled = factor / errors[:, None]
        with suppress(np.linalg.LinAlgError):
            return float(z @ cho_solve(cho_factor(scaled @ scaled.T), z))
    solution, _, rank, _ = np.linalg.lstsq(factor / errors[:, None], z, rcond=1e-13)
    return float(solution @ solution) if rank == len(places) else np.nan


def _deviance_without(fit: Fit, columns: list[int]) -> float:
    if not columns:
        return fit.statistics.deviance
    kept = fit.solution.estimable.copy()
    kept[columns] = False
    reduced = replace(fit.sample, x=fit.sample.x[:, kept])
    start: Floats = np.zeros((int(kept.sum()), fit.outcome.width))
    if start.size and (wanted := fit.family.start(reduced.y) - reduced.predictor(start)).any():
        start = np.linalg.lstsq(reduced.x, wanted)[0]
    return irls_in_memory(reduced, start, 1e-5).deviances[-1]


def has_likelihood_ratios(fit: Fit) -> bool:
    """Whether a difference of deviances is χ². With an estimated scale or shape, Wald's test takes its
    place."""
    is_plain = fit.covariance.kind == "classical" and fit.estimator.at_maximum and not fit.draws
    return is_plain and not fit.family.estimates_spread


@dataclass(frozen=True)
class AnovaRow:
    term: str
    df: float
    sum_of_squares: float
    mean_square: float
    statistic: float = np.nan
    p_value: float = np.nan


def anova(fit: Fit) -> tuple[AnovaRow, ...]:
    """Sequential (type I): what each term adds to those before it. For least squares with classical errors'
    assumptions, whatever errors the fit itself reports."""
    solution, kept = fit.solution, fit.solution.estimable
    if (
        not (fit.family.least_squares and fit.estimator.at_maximum and solution.inference)
        or solution.noise.robust
        or fit.options.sampling_weights
        or fit.draws
    ):
        return ()
    # The root is R⁻¹, and the squares of R·b are what each column adds.
    squares = np.zeros(len(kept))
    squares[kept] = (solve_triangular(solution.root[kept], solution.coefficients[kept, 0])) ** 2
    left, variance = fit.statistics.df_residual, fit.statistics.sigma**2
    rows = []
    for term in fit.design.terms:
        if term.factors and (df := len(_columns(fit, [term]))):
            mean = float(squares[list(term.columns)].sum() / df)
            ratio = mean / (variance or np.nan)
            rows.append(AnovaRow(term.name, df, mean * df, mean, ratio, float(fdtrc(df, left, ratio))))
    return (*rows, AnovaRow("Residuals", left, variance * left, variance))
