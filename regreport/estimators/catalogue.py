"""The ways to turn a problem into a solution, and what the rest of the program needs to know of each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module

from regreport.estimators.blocks import Block
from regreport.estimators.cox.fit import solve_cox
from regreport.estimators.descent.fit import by_squared_error, solve_descent, wants_descent
from regreport.estimators.firth import solve_firth
from regreport.estimators.least_squares import solve_least_squares
from regreport.estimators.likelihood import solve_likelihood
from regreport.estimators.penalties.fit import solve_penalized
from regreport.estimators.problem import Problem
from regreport.estimators.shapes import with_joint_errors
from regreport.estimators.solution import Solution
from regreport.estimators.two_parts import solve_two_parts


@dataclass(frozen=True)
class Estimator:
    is_asked: Callable[[Problem], bool]
    solve: Callable[[Problem], Solution]
    takes_error_model: bool = False  # whether `variance`, `robust` and `ar1` can be added to its options
    at_maximum: bool = True  # of the plain likelihood, so that likelihood ratios and its curvature hold
    shrinks: bool = False  # on purpose, so that it needs no spare rows
    has_sandwich: bool = True  # whether its rows' scores give robust standard errors
    errors: str = "classical"  # its usual standard errors
    not_in_statsmodels: str = ""  # why that library cannot repeat it
    target: str = "mean"  # what of the response its coefficients describe
    skips: tuple[str, ...] = ()  # checks that suit the family, and say nothing of this target
    adds: tuple[str, ...] = ()  # checks of its own assumptions, which suit no other fit
    is_causal: bool = False  # whether it estimates an effect, so that each row keeps its own residual


def _lazily(module: str, name: str) -> Callable[[Problem], Solution]:
    """These need sparse matrices and an optimizer, which are slow to import."""
    return lambda problem: getattr(import_module(f"regreport.estimators.{module}"), name)(problem)


def _has_fractions(problem: Problem) -> bool:
    """Such weights count no rows, but are inverse chances, for which only robust errors hold."""
    return bool(problem.options.weights and (problem.sample.precision % 1).any())


NO_SUCH_FIT = "it has no such fit"
COX = Estimator(
    lambda problem: problem.family.has_baseline,
    solve_cox,
    at_maximum=False,
    target="hazard",
    adds=("proportional_hazards",),
)
CENSORED = Estimator(
    lambda problem: problem.family.is_censored,
    solve_likelihood,
    not_in_statsmodels="it has no such model",
    adds=("distribution",),
)
# The first that is asked for is used.
ESTIMATORS = (
    replace(COX, is_asked=lambda problem: COX.is_asked(problem) and _has_fractions(problem), errors="HC0"),
    COX,
    replace(CENSORED, is_asked=lambda p: p.family.kind == "events" and _has_fractions(p), errors="HC0"),
    CENSORED,
    Estimator(
        lambda problem: bool(problem.family.parts),
        solve_two_parts,
        at_maximum=False,
        not_in_statsmodels="that is not done for two-part models, but the script repeats the fit",
    ),
    Estimator(
        lambda problem: bool(problem.design.formula.random) and not problem.family.least_squares,
        _lazily("groups.generalized", "solve_generalized"),
        at_maximum=False,
        has_sandwich=False,
        not_in_statsmodels="it fits no such mixed model by maximum likelihood",
    ),
    Estimator(
        lambda problem: bool(problem.options.quantile),
        _lazily("designs.quantile", "solve_quantile"),
        at_maximum=False,
        errors="nid",
        not_in_statsmodels="its quantile regression only nears the solution",
        target="quantile",
        skips=("response_type", "constant_variance", "outliers", "normality", "unused_columns"),
        adds=("share_below",),
    ),
    Estimator(
        lambda problem: bool(problem.design.formula.instruments),
        _lazily("designs.instruments", "solve_instruments"),
        at_maximum=False,
        not_in_statsmodels="it has no such fit outside its sandbox",
        target="effect on compliers",
        skips=("response_type", "unused_columns"),
        adds=("instruments",),
        is_causal=True,
    ),
    Estimator(
        lambda problem: bool(problem.options.did),
        _lazily("designs.differences", "solve_differences"),
        at_maximum=False,
        not_in_statsmodels=NO_SUCH_FIT,
        target="effect on the treated",
        # A treated row's residual holds its own effect, less the mean one.
        skips=("response_type", "constant_variance", "outliers", "normality", "unused_columns"),
        adds=("influential_units",),
        is_causal=True,
    ),
    Estimator(
        lambda problem: bool(problem.design.formula.random),
        _lazily("groups.mixed", "solve_mixed"),
        at_maximum=False,
        has_sandwich=False,
        not_in_statsmodels="its mixed models have other standard errors",
    ),
    Estimator(
        lambda problem: bool(problem.options.absorb),
        _lazily("groups.absorbed", "solve_absorbed"),
        at_maximum=False,
        not_in_statsmodels="it absorbs no effects",
    ),
    Estimator(
        lambda problem: bool(problem.options.penalty),
        lambda problem: solve_penalized(problem, solve_problem),
        at_maximum=False,
        shrinks=True,
        not_in_statsmodels="its penalized fits penalize the intercept and may stop early",
    ),
    Estimator(by_squared_error, solve_descent, at_maximum=False, not_in_statsmodels=NO_SUCH_FIT),
    Estimator(lambda problem: wants_descent(problem.options), solve_descent),
    Estimator(
        lambda problem: problem.options.firth, solve_firth, at_maximum=False, not_in_statsmodels=NO_SUCH_FIT
    ),
    # Fitted weights are never quite right, and classical errors take them as exact.
    Estimator(
        lambda problem: bool(problem.options.robust or problem.options.variance),
        solve_least_squares,
        takes_error_model=True,
        errors="HC3",
    ),
    Estimator(lambda problem: problem.family.least_squares, solve_least_squares, takes_error_model=True),
    Estimator(lambda problem: True, solve_likelihood),
)


def estimator_of(problem: Problem) -> Estimator:
    return next(estimator for estimator in ESTIMATORS if estimator.is_asked(problem))


def solve_problem(problem: Problem) -> Solution:
    family, solve = problem.family, estimator_of(problem).solve
    if (
        family.least_squares
        and problem.design.offsets
        and not (problem.options.absorb or problem.design.formula.random)
    ):
        shifted = problem.mapped(Block.less_offset)
        found = solve(shifted)
        return (
            found if found.working else replace(found, working=shifted.blocks, working_sample=shifted.sample)
        )
    found = solve(problem)
    return with_joint_errors(problem, found) if family.is_joint and found.bread is None else found
