"""Are there enough rows, or events, for this many coefficients, and what did missing values cost?"""

import re

import numpy as np

from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.checks.judgement import Fact, Judgement, fact, plainly
from regreport.diagnostics.events.checks import thin_horizon
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Aspect
from regreport.diagnostics.thresholds import (
    FEW_CARRIERS,
    FEW_CLUSTERS,
    FEW_ROWS,
    LEAST_CARRIERS,
    LEAST_EVENTS,
    LEAST_EVENTS_PER_TERM,
    ROWS_PER_TERM,
)
from regreport.inference.fit import Fit, effective_clusters

CLEARLY_WORSE = 1.25  # than guessing; a log loss on few rows is noisy
# These names only raise a question.

_COUNTS = re.compile(r"^(n|count|cases|number)s?$|freq|count", re.IGNORECASE)
_SURVEY = re.compile(
    r"^(p|s|f|fnl|fin|final|samp\w*|svy|survey|per|hh)_?(w|wt|wgt|weight)s?$|^wt(mec|int|ss)", re.IGNORECASE
)


def judge_sample_size(evidence: Evidence) -> Judgement:
    fit = evidence.fit
    rows, terms, is_hopeless = fit.dataset.rows_used, fit.solution.parameters, False
    if fit.outcome.classes:
        sizes, terms = fit.class_sizes, fit.statistics.df_model / fit.outcome.width
        # Ordered classes share their coefficients, so a rare one does no harm.
        rows = int(sizes.sum() - sizes.max() if fit.family.threshold_names else sizes.min())
        is_hopeless = rows < max(LEAST_EVENTS_PER_TERM * terms, LEAST_EVENTS)
    elif fit.family.is_censored:  # a censored row tells little
        rows, terms = rows - (fit.statistics.censored or 0), fit.statistics.df_model
        is_hopeless = rows < max(LEAST_EVENTS_PER_TERM * terms, LEAST_EVENTS)
    size, per_term = {"rows": rows, "terms": terms}, rows / max(terms, 1)
    if not fit.options.penalty and _is_useless(fit, per_term, is_hopeless):
        return Judgement("fail", [fact("too_few", **size)], harms=EVERY_ASPECT)
    if (carried := _few_carriers(fit) or thin_horizon(fit)) and carried.harms:
        return carried
    if doubt := _doubtful_weights(fit):
        return Judgement("note", [fact("size", **size), doubt], harms=("uncertainty",))
    if fit.covariance.kind == "cluster" and fit.covariance.clusters < FEW_CLUSTERS:
        return Judgement("note", [fact("few_clusters", **size)], harms=("uncertainty",))
    if carried:
        return carried
    if per_term >= ROWS_PER_TERM and fit.dataset.rows_used >= FEW_ROWS:
        return plainly("pass", "enough", **size)
    is_rough = bool(fit.outcome.classes or fit.family.is_censored) or rows < FEW_ROWS
    return Judgement(
        "note",
        [fact("size", **size), fact("few", is_rough=is_rough)],
        harms=("uncertainty",) if is_rough else (),
    )


def _is_useless(fit: Fit, per_term: float, is_hopeless: bool) -> bool:
    """Next to no rows to spare, or under two a term with predictions no better than the baseline's."""
    if fit.statistics.perfect_fit:
        return fit.statistics.df_residual <= 0
    if fit.statistics.df_residual <= 1 or is_hopeless:
        return True
    if per_term >= 2 or fit.estimator.is_causal:
        return False
    own, baseline = fit.accuracy.cross_validated, fit.accuracy.baseline
    return bool(own.log_loss > CLEARLY_WORSE * baseline.log_loss or own.rmse > baseline.rmse)


def _few_carriers(fit: Fit) -> Judgement | None:
    """A comparison that one or two clusters carry has no standard error worth the name."""
    if not fit.covariance.ways:
        return None
    # A column of a spline, or a level of fixed effects, is nobody's comparison.
    terms = [
        term
        for term in fit.design.terms
        if term.is_effect
        and len(term.columns)
        < (MANY_LEVELS - 1 if all(map(fit.design.is_categorical, term.variables)) else 2)
    ]
    asked = [term for term in terms if fit.options.focus in term.variables]
    columns = [column for term in asked or terms for column in term.columns if fit.solution.estimable[column]]
    carriers = np.nan_to_num(
        effective_clusters(fit, np.eye(fit.solution.coefficients.size)[columns]), nan=np.inf
    )
    if not columns or carriers.min() >= FEW_CARRIERS:
        return None
    column, fewest = columns[carriers.argmin()], float(carriers.min())
    is_only_question = any(set(term.variables) == set(fit.design.formula.predictors) for term in terms)
    is_fatal = fewest < LEAST_CARRIERS and bool(asked or is_only_question)
    seen = fact("carriers", label=fit.design.labels[column], clusters=fewest)
    harms: tuple[Aspect, ...] = ("uncertainty",) if asked or fewest < LEAST_CARRIERS else ()
    return Judgement("fail" if is_fatal else "note", [seen], (fit.design.term_of(column).name,), harms=harms)


def _doubtful_weights(fit: Fit) -> Fact | None:
    """Where the mean fixes the variance, weights count as rows, so their size sets the standard errors."""
    name, weight = fit.options.weights, fit.problem.sample.precision
    if not name or fit.covariance.kind != "classical" or not (fit.family.has_scale or fit.outcome.classes):
        return None
    whole, inflates = not np.any(weight % 1), not fit.family.has_scale and not 1 / 2 < weight.mean() < 2
    if not (inflates or _SURVEY.search(name) or (whole and _COUNTS.search(name))):
        return None
    return fact(
        "weights",
        mean=float(weight.mean()) if inflates else None,
        may_count=whole and not _SURVEY.search(name),
    )
