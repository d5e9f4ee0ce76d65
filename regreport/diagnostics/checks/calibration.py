"""Do a classifier's probabilities hold on rows that it has not seen?"""

from collections.abc import Mapping

from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.calibration import (
    Calibration,
    hosmer_lemeshow,
    judge_calibration,
    measure_calibration,
)
from regreport.diagnostics.measures.textbook import Test
from regreport.families.linear import probabilities
from regreport.inference.fit import Fit


def check_calibration(fit: Fit) -> Check:
    if not fit.solution.converged and fit.solution.infinite is None:
        return Check("calibration", "skipped", "The fit did not converge, so its probabilities mean little.")
    if not any(term.factors for term in fit.design.terms):
        return Check("calibration", "skipped", "With no predictors, every row gets the same probability.")
    sample = fit.problem.sample
    return judge_calibration(
        sample.y,
        probabilities(fit.held_out),
        sample.weight,
        fit.outcome.classes,
        in_sample=probabilities(sample.x @ fit.solution.coefficients),
        clusters=sample.cluster,
    )


def calibration_of(fit: Fit) -> tuple[Calibration, ...]:
    """Out of fold, on the sample."""
    sample = fit.problem.sample
    return measure_calibration(
        sample.y,
        probabilities(fit.held_out),
        sample.weight,
        fit.outcome.classes,
        level=fit.options.level,
        clusters=sample.cluster,
    )


def calibration_tests(fit: Fit) -> Mapping[str, Test]:
    """Hosmer and Lemeshow's test as they define it, on the fitted probabilities."""
    sample = fit.problem.sample
    if not fit.solution.converged:
        test = Test(reason="the fit has not reached a finite optimum")
    elif fit.options.weights:
        test = Test(reason="it is not defined for weighted rows")
    else:
        found = hosmer_lemeshow(sample.y, probabilities(sample.x @ fit.solution.coefficients), fitted=True)
        test = Test(reason="there are too few rows or distinct probabilities for it")
        if found.df:
            test = Test(found.statistic, found.df, found.p_value, fit.dataset.sampled)
    return {"hosmer_lemeshow": test}
