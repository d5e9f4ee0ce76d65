"""Are there enough rows, or events, for this many coefficients?"""

import numpy as np

from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.words import count, number

NAME = "sample_size"
COMFORTABLE_PER_TERM, COMFORTABLE_ROWS = 10, 30
FEW_CLUSTERS = 20
EVERYTHING = ("effects", "uncertainty", "predictions", "ranges")


def check_sample_size(evidence: Evidence) -> Check:
    fit = evidence.fit
    size, unit = fit.dataset.rows_used, "row"
    terms = (
        max(fit.statistics.df_model / fit.outcome.width, 1)
        if fit.outcome.is_classifier
        else fit.solution.parameters
    )
    have = count(size, unit)
    if fit.outcome.is_classifier:
        classes = len(fit.outcome.classes)
        counts = fit.blocks.reduce(lambda block: np.bincount(block.y.astype(int), minlength=classes), np.add)
        size = int(counts.min())
        have = f'{count(size, unit)} of the {"rarer" if classes == 2 else "rarest"} class ("{fit.outcome.classes[counts.argmin()]}")'
    used = (
        f"{number(terms, 2)} effective coefficients"
        if fit.options.penalty
        else count(round(terms), "coefficient")
    )
    what = f"There are {have} for {used}{' besides the intercept' * (fit.outcome.is_classifier and fit.statistics.df_model > 0 and fit.design.formula.intercept)}"
    per_term = size / max(terms, 1)
    if not fit.options.penalty and _is_useless(evidence, size, per_term):
        summary = f"{what}: too few to estimate them. Collect more rows, drop terms or use a penalty."
        return Check(NAME, "fail", summary, harms=EVERYTHING)
    if 0 < fit.covariance.clusters < FEW_CLUSTERS:
        summary = f"{what}, but only {fit.covariance.clusters} clusters, so the clustered errors are themselves rough and may be too small."
        return Check(NAME, "note", summary, harms=("uncertainty",))
    if per_term < COMFORTABLE_PER_TERM or fit.dataset.rows_used < COMFORTABLE_ROWS:
        risk = (
            "estimates may be too large and intervals rough"
            if fit.outcome.is_classifier
            else "the checks can find only gross faults"
            if size < COMFORTABLE_ROWS
            else "the model fits these rows better than it will predict new ones"
        )
        return Check(
            NAME,
            "note",
            f"{what}. That is few, so {risk}.",
            harms=("uncertainty",) if fit.outcome.is_classifier or size < COMFORTABLE_ROWS else (),
        )
    return Check(NAME, "pass", f"{what}, which is enough.")


def _is_useless(evidence: Evidence, size: int, per_term: float) -> bool:
    """Next to no rows to spare, or under two a term with predictions no better than the baseline's."""
    fit = evidence.fit
    if fit.statistics.perfect_fit:
        return False
    if fit.statistics.df_residual <= 1 or (fit.outcome.is_classifier and (per_term < 1 or size < 4)):
        return True
    if per_term >= 2:
        return False
    own, baseline = fit.accuracy.cross_validated, fit.accuracy.baseline
    return bool(own.log_loss > 1.25 * baseline.log_loss or own.rmse > baseline.rmse)
