"""Do the predictors tell the classes apart without error, so that some estimates are infinite?"""

import numpy as np

from regreport.diagnostics.checks.judgement import Judgement, fact, plainly
from regreport.estimators.irls import probe, reach
from regreport.estimators.separation import Separation, find_separation
from regreport.inference.fit import Fit

# Rows × coefficients², past which a penalized model is not fitted again without its penalty.
PENALIZED_BUDGET = 5e9
# Log-odds past which a fit may have run so far that its next step is lost in rounding.
SAFE_START = 20


def separation_of(fit: Fit) -> Separation | None:
    """For any classifier, however it was fitted."""
    solution, sample = fit.solution, fit.problem.sample
    if isinstance(solution.detail, Separation):
        return solution.detail
    if not fit.family.is_softmax:
        return find_separation(fit.problem) if fit.options.penalty else None
    start = solution.coefficients
    if not (solution.converged and reach(sample.x, start).max() < SAFE_START):
        start = np.zeros_like(start)
    return find_separation(fit.problem, probe(sample, start, tolerance=0.1))


def judge_separation(fit: Fit) -> Judgement:
    if fit.family.has_baseline and (infinite := fit.solution.infinite) is not None:
        columns = np.flatnonzero(infinite[:, 0] & ~fit.design.baselines)
        terms = tuple(dict.fromkeys(fit.design.term_of(int(column)).name for column in columns if column))
        return Judgement(
            "fail", [fact("unbounded", terms=terms)], terms, harms=("effects", "uncertainty", "predictions")
        )
    penalized = fit.options.penalty is not None and fit.options.lambda_ != 0
    if penalized and len(fit.sample) * fit.solution.coefficients.size**2 > PENALIZED_BUDGET:
        return plainly("skipped", "too_wide")
    if (found := separation_of(fit)) is None:
        return plainly("pass", "overlap")
    involved = (fit.design.term_of(int(column)) for column in np.flatnonzero(found.infinite.any(axis=1)))
    terms = tuple(dict.fromkeys(term.name for term in involved if term.factors))
    where = fact("separated", found=found, terms=terms)
    if fit.options.firth or penalized:
        return Judgement("note", [where, fact("penalized", found=found)], terms)
    return Judgement(
        "fail", [where, fact("infinite", found=found)], terms, harms=("effects", "uncertainty", "predictions")
    )
