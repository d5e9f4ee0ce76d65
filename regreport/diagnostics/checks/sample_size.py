"""Are there enough rows, or events, for this many coefficients?"""

import re

import numpy as np

from regreport.core.words import count, number
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Check
from regreport.inference.fit import Fit

NAME = "sample_size"
COMFORTABLE_PER_TERM, COMFORTABLE_ROWS = 10, 30
FEW_CLUSTERS = 20
_COUNTS = re.compile(r"^(n|count|cases|number)s?$|freq|count", re.IGNORECASE)
_SURVEY = re.compile(
    r"^(p|s|f|fnl|fin|final|samp\w*|svy|survey|per|hh)_?(w|wt|wgt|weight)s?$|^wt(mec|int|ss)", re.IGNORECASE
)
CLEARLY_WORSE = 1.25  # than guessing; a log loss on few rows is noisy


def check_sample_size(evidence: Evidence) -> Check:
    fit = evidence.fit
    size, terms, what = _event_count(fit) if fit.outcome.classes else _row_count(fit)
    per_term = size / max(terms, 1)
    if not fit.options.penalty and _is_useless(evidence, size, per_term):
        advice = "Collect more rows, drop terms or use a penalty." if terms else "Collect more rows."
        summary = f"{what}: too few for estimates to rely on. {advice}"
        return Check(NAME, "fail", summary, harms=EVERY_ASPECT)
    if doubt := _doubtful_weights(fit):
        return Check(NAME, "note", f"{what}. {doubt}", harms=("uncertainty",))
    if fit.covariance.kind == "cluster" and fit.covariance.clusters < FEW_CLUSTERS:
        rough = "so the clustered errors are themselves rough, and may be too small. --cov CR2 corrects that"
        summary = f"{what}, but only {fit.covariance.clusters} clusters, {rough}."
        return Check(NAME, "note", summary, harms=("uncertainty",))
    if per_term >= COMFORTABLE_PER_TERM and fit.dataset.rows_used >= COMFORTABLE_ROWS:
        return Check(NAME, "pass", f"{what}, which is enough.")
    if fit.outcome.classes and fit.covariance.kind == "none":
        risk = "the estimates may change much from one sample to the next"
    elif fit.outcome.classes:
        risk = "the intervals are rough and the estimates may be exaggerated"
    elif size < COMFORTABLE_ROWS:
        risk = "the checks can find only gross faults"
    else:
        return Check(
            NAME, "note", f"{what}. That is few, so new rows will be predicted less well than these."
        )
    return Check(NAME, "note", f"{what}. That is few, so {risk}.", harms=("uncertainty",))


def _row_count(fit: Fit) -> tuple[int, float, str]:
    rows, terms = fit.dataset.rows_used, fit.solution.parameters
    return rows, terms, f"There are {count(rows, 'row')} for {_coefficients(fit, terms)}"


def _event_count(fit: Fit) -> tuple[int, float, str]:
    classes, terms = fit.outcome.classes, fit.statistics.df_model / fit.outcome.width
    counts = fit.class_sizes
    if (
        fit.outcome.width < len(classes) - 1
    ):  # ordered classes share their coefficients, so a rare one does no harm
        size = int(counts.sum() - counts.max())
        return (
            size,
            terms,
            f"There are {count(size, 'row')} outside the commonest class for {_coefficients(fit, terms)}",
        )
    rarest = f'the {"rarest" if classes[2:] else "rarer"} class ("{classes[counts.argmin()]}")'
    used = _coefficients(fit, terms) + " besides the intercept" * fit.problem.has_constant
    return int(counts.min()), terms, f"There are {count(counts.min(), 'row')} of {rarest} for {used}"


def _coefficients(fit: Fit, terms: float) -> str:
    if fit.options.penalty:
        return f"the equivalent of {number(terms, 2)} coefficients"
    return count(round(terms), "coefficient")


def _is_useless(evidence: Evidence, size: int, per_term: float) -> bool:
    """Next to no rows to spare, or under two a term with predictions no better than the baseline's."""
    fit = evidence.fit
    if fit.statistics.perfect_fit:
        return fit.statistics.df_residual <= 0
    if fit.statistics.df_residual <= 1 or (fit.outcome.classes and (per_term < 1 or size < 4)):
        return True
    if per_term >= 2:
        return False
    own, baseline = fit.accuracy.cross_validated, fit.accuracy.baseline
    return bool(own.log_loss > CLEARLY_WORSE * baseline.log_loss or own.rmse > baseline.rmse)


def _doubtful_weights(fit: Fit) -> str:
    """Where the mean fixes the variance, weights count as rows, so their size sets the standard errors."""
    name, weight = fit.options.weights, fit.problem.sample.precision
    if not name or fit.covariance.kind != "classical" or not (fit.family.has_scale or fit.outcome.classes):
        return ""
    whole, inflates = not np.any(weight % 1), not fit.family.has_scale and not 1 / 2 < weight.mean() < 2
    if not (inflates or _SURVEY.search(name) or (whole and _COUNTS.search(name))):
        return ""
    taken = (
        f"as {number(weight.mean())} rows each on average"
        if inflates
        else "as the inverse of each row's variance"
    )
    if whole and not _SURVEY.search(name):
        return (
            f"The weights in {name} were taken {taken}. If they count identical rows, use --freq; if "
            "they are a survey's, --sampling-weights."
        )
    return (
        f"The weights in {name} look like a survey's, but were taken {taken}. If so, the standard errors "
        "are wrong: use --sampling-weights."
    )


SAMPLE_SIZE = Checker(
    name=NAME,
    title="Enough rows",
    cause="too few rows",
    plain="There is too little data for a model with this many parts.",
    no_refit="Only more rows, fewer terms or a penalty can help with too few rows.",
    judge=check_sample_size,
)
