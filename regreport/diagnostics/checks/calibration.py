"""Do a classifier's probabilities hold on rows that it has not seen?"""

from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.calibration import (
    Calibration,
    judge_calibration,
    measure_calibration,
)
from regreport.inference.fit import Fit


def check_calibration(fit: Fit) -> Check:
    if fit.stopped_short:
        return Check("calibration", "skipped", "The fit did not converge, so its probabilities mean little.")
    if not any(term.factors for term in fit.design.terms):
        return Check("calibration", "skipped", "With no predictors, every row gets the same probability.")
    sample = fit.problem.sample
    return judge_calibration(
        sample.y,
        fit.family.mean(fit.held_out),
        sample.weight,
        fit.outcome.classes,
        in_sample=fit.means,
        clusters=sample.cluster,
    )


def calibration_of(fit: Fit) -> tuple[Calibration, ...]:
    """Out of fold, on the sample."""
    sample = fit.problem.sample
    return measure_calibration(
        sample.y,
        fit.family.mean(fit.held_out),
        sample.weight,
        fit.outcome.classes,
        level=fit.options.level,
        clusters=sample.cluster,
    )
