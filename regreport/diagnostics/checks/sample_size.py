"""Are there enough rows, or events, for this many coefficients?"""

import re
from dataclasses import dataclass

import numpy as np

from regreport.core.words import count, number
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Check
from regreport.inference.fit import Fit

NAME = "sample_size"
COMFORTABLE_PER_TERM, COMFORTABLE_ROWS = 10, 30
FEW_CLUSTERS, LEAST_EVENTS = 20, 4
_COUNTS = re.compile(r"^(n|count|cases|number)s?$|freq|count", re.IGNORECASE)
_SURVEY = re.compile(
    r"^(p|s|f|fnl|fin|final|samp\w*|svy|survey|per|hh)_?(w|wt|wgt|weight)s?$|^wt(mec|int|ss)", re.IGNORECASE
)
CLEARLY_WORSE = 1.25  # than guessing; a log loss on few rows is noisy


@dataclass(frozen=True)
class Size:
    """What informs the coefficients: rows, or the rows of a rare class."""

    units: int
    terms: float
    sentence: str
    risk: str  # of having few; empty where only the predictions suffer
    is_hopeless: bool = False

    @property
    def per_term(self) -> float:
        return self.units / max(self.terms, 1)


def check_sample_size(evidence: Evidence) -> Check:
    fit = evidence.fit
    size = _event_count(fit) if fit.outcome.classes else _row_count(fit)
    what = size.sentence
    if not fit.options.penalty and _is_useless(fit, size):
        advice = "Collect more rows, drop terms or use a penalty." if size.terms else "Collect more rows."
        summary = f"{what}: too few for estimates to rely on. {advice}"
        return Check(NAME, "fail", summary, harms=EVERY_ASPECT)
    if doubt := _doubtful_weights(fit):
        return Check(NAME, "note", f"{what}. {doubt}", harms=("uncertainty",))
    if fit.covariance.kind == "cluster" and fit.covariance.clusters < FEW_CLUSTERS:
        rough = "so the clustered errors are themselves rough, and may be too small. --cov CR2 corrects that"
        summary = f"{what}, but only {fit.covariance.clusters} clusters, {rough}."
        return Check(NAME, "note", summary, harms=("uncertainty",))
    if size.per_term >= COMFORTABLE_PER_TERM and fit.dataset.rows_used >= COMFORTABLE_ROWS:
        return Check(NAME, "pass", f"{what}, which is enough.")
    risk = size.risk or "new rows will be predicted less well than these"
    return Check(
        NAME, "note", f"{what}. That is few, so {risk}.", harms=("uncertainty",) if size.risk else ()
    )


def _row_count(fit: Fit) -> Size:
    rows, terms = fit.dataset.rows_used, fit.solution.parameters
    risk = "the checks can find only gross faults" * (rows < COMFORTABLE_ROWS)
    return Size(rows, terms, f"There are {count(rows, 'row')} for {_coefficients(fit, terms)}", risk)


def _event_count(fit: Fit) -> Size:
    classes, terms, counts = fit.outcome.classes, fit.statistics.df_model / fit.outcome.width, fit.class_sizes
    used = _coefficients(fit, terms)
    if fit.family.threshold_names:  # ordered classes share their coefficients, so a rare one does no harm
        rows, which = int(counts.sum() - counts.max()), "outside the commonest class"
    else:
        rows = int(counts.min())
        which = f'of the {"rarest" if classes[2:] else "rarer"} class ("{classes[counts.argmin()]}")'
        used += " besides the intercept" * fit.problem.has_constant
    risk = (
        "the estimates may change much from one sample to the next"
        if fit.covariance.kind == "none"
        else "the intervals are rough and the estimates may be exaggerated"
    )
    sentence = f"There are {count(rows, 'row')} {which} for {used}"
    return Size(rows, terms, sentence, risk, rows < max(terms, LEAST_EVENTS))


def _coefficients(fit: Fit, terms: float) -> str:
    if fit.options.penalty:
        return f"the equivalent of {number(terms, 2)} coefficients"
    return count(round(terms), "coefficient")


def _is_useless(fit: Fit, size: Size) -> bool:
    """Next to no rows to spare, or under two a term with predictions no better than the baseline's."""
    if fit.statistics.perfect_fit:
        return fit.statistics.df_residual <= 0
    if fit.statistics.df_residual <= 1 or size.is_hopeless:
        return True
    if size.per_term >= 2:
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
