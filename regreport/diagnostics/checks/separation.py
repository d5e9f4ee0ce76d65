"""Do the predictors tell the classes apart without error, so that some estimates are infinite?"""

import numpy as np

from regreport.core.words import listing
from regreport.diagnostics.findings import Check
from regreport.estimators.irls import probe, reach
from regreport.estimators.separation import Separation, find_separation, unbounded_names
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
    start = solution.coefficients
    if not (solution.converged and reach(sample.x, start).max() < SAFE_START):
        start = np.zeros_like(start)
    return find_separation(fit.problem, probe(sample, start, tolerance=0.1))


def check_separation(fit: Fit) -> Check:
    options = fit.options
    penalized = options.penalty is not None and options.lambda_ != 0
    if penalized and len(fit.sample) * fit.solution.coefficients.size**2 > PENALIZED_BUDGET:
        return Check(
            "separation",
            "skipped",
            "The model is too wide to refit without its penalty, which keeps the estimates finite anyway.",
        )
    found = separation_of(fit)
    if found is None:
        return Check("separation", "pass", "The classes overlap, so every coefficient has a finite estimate.")
    involved = (fit.design.term_of(int(column)) for column in np.flatnonzero(found.infinite.any(axis=1)))
    terms = tuple(dict.fromkeys(term.name for term in involved if term.factors))
    where, names = _where(fit, found, terms), listing(unbounded_names(fit.problem, found.infinite))
    if options.firth or penalized:
        keeper = "Firth's penalty" if options.firth else "The penalty"
        follows = (
            f"{keeper} keeps the estimates for {names} finite, but their size comes largely from the "
            "penalty: the data set no limit to it."
        )
        return Check("separation", "note", f"{where} {follows}", terms)
    follows = f"No finite estimate exists for {names}, and so no interval either."
    if (found.estimable[:, None] & ~found.infinite).any() and fit.solution.infinite is not None:
        follows += " The other coefficients are not affected." if fit.solution.inference else ""
    follows += " Probabilities of exactly 0 or 1 are too sure to use on new rows."
    return Check(
        "separation", "fail", f"{where} {follows}", terms, harms=("effects", "uncertainty", "predictions")
    )


def _where(fit: Fit, found: Separation, terms: tuple[str, ...]) -> str:
    name, total = fit.outcome.name, fit.dataset.rows_used
    source = f"From {listing(terms)}, the" if terms else "The"
    if found.complete:
        return f"{source} model can tell {name} without error in all {total:,} rows (complete separation)."
    rows = f"{found.rows:,} of the {total:,} rows" if found.rows < total else "every row"
    can = f"tell {name}" if found.certain_rows == found.rows else f"rule out at least one class of {name}"
    return f"{source} model can {can} without error in {rows} (quasi-complete separation)."
