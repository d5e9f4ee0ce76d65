"""Sentences for whatever makes a fit other than plain least squares on a full-rank design."""

from typing import Any, cast

import numpy as np

from regreport.analysis import Analysis
from regreport.core.options import BY_FITTED
from regreport.core.words import capitalized, count, listing, number, only_if, percent, sentences
from regreport.design.expressions import name_of
from regreport.diagnostics.naming import response_name, rows_text
from regreport.estimators.left_out import LEVERAGE_SLACK
from regreport.estimators.noise.variance import Groups
from regreport.inference.fit import Fit
from regreport.inference.smearing import is_smeared
from regreport.story.findings.families import words_of
from regreport.story.sections.imputation import imputation_notes

FEW_CLUSTERS = 30


def errors_phrase(fit: Fit) -> str:
    """The kind of standard errors; empty where there are none."""
    covariance = fit.covariance
    if covariance.kind == "none":
        return ""
    if fit.options.penalty == "bayes":
        return "posterior standard deviations in place of standard errors"
    if covariance.kind in ("cluster", "CR2"):
        kind = "CR2 " if covariance.kind == "CR2" else ""
        corrected = "; with a small-sample correction" if _widened(fit) else ""
        return (
            f"{kind}standard errors clustered by {fit.options.cluster} "
            f"({count(covariance.clusters, 'cluster')}{corrected})"
        )
    if covariance.kind == "survey":
        design = (("strata of", fit.options.strata), ("sampling units of", fit.options.cluster))
        parts = [
            f"weights from {fit.options.sampling_weights}",
            *(f"{what} {name}" for what, name in design if name),
        ]
        return f"standard errors for a survey with {listing(parts)}"
    if covariance.kind == "bootstrap":
        units = f"the clusters of {fit.options.cluster}" if fit.options.cluster else "the rows"
        return (
            f"bootstrap standard errors and percentile intervals from {fit.options.bootstrap:,} "
            f"resamples of {units}"
        )
    if covariance.kind == "HAC":
        return f"Newey-West (HAC) standard errors with {count(covariance.lags, 'lag')}"
    if covariance.kind == "nid":
        return "Hendricks-Koenker standard errors, which allow for unequal spread"
    if covariance.kind == "classical":
        return "classical standard errors"
    return f"heteroskedasticity-consistent ({covariance.kind}) standard errors"


def _widened(fit: Fit) -> list[str]:
    """The coefficients whose tests allow for the few clusters that carry them."""
    covariance = fit.covariance
    if not covariance.ways:
        return []
    # CR2 always has its own degrees of freedom, and is stretched only where one cluster fixes an estimate.
    odd = (
        np.greater(fit.reference.stretch, 1.001)
        if covariance.kind == "CR2"
        else ~covariance.is_usual(fit.reference)
    )
    shown = {c.term for c in fit.reported}
    return [
        c.heading
        for c, is_odd in zip(fit.coefficients, odd, strict=True)
        if is_odd and c.p_value >= 0 and c.term in shown
    ]


def _few_clusters(fit: Fit) -> list[str]:
    covariance = fit.covariance
    if widened := _widened(fit):
        return [
            f"Few of the {covariance.clusters:,} clusters carry {listing(widened, 4)}, so the clustered "
            "standard error tends to be too small. The interval and p-value allow for that, and are more "
            "cautious than the standard error alone implies."
        ]
    rough = sentences(
        f"With only {covariance.clusters} clusters, clustered errors are rough.",
        "cov CR2" not in fit.family.lacks and not fit.options.did and "--cov CR2 is less biased.",
    )
    return only_if(covariance.kind == "cluster" and covariance.clusters < FEW_CLUSTERS, rough)


def fit_notes(analysis: Analysis) -> list[str]:
    fit, found = analysis.fit, []
    if aliased := [
        fit.design.labels[column]
        for column in np.flatnonzero(~(fit.solution.estimable | fit.design.baselines))
    ]:
        one = len(aliased) == 1
        found.append(
            f"No estimate exists for {listing(aliased)}: {'it adds' if one else 'they add'} nothing to the "
            f"columns before {'it' if one else 'them'}, being constant or an exact combination of those. The "
            "fitted values are unaffected, but the overlapping coefficients stand for both."
        )
    if fit.statistics.perfect_fit:
        found.append("The fit is perfect: every residual is zero but for rounding, so nothing can be tested.")
    extremes = analysis.influence.extremes
    if len(pinned := np.sort(extremes.row[extremes.leverage > 1 - LEVERAGE_SLACK])):
        found.append(
            f"{capitalized(rows_text(pinned.tolist()))} {'has' if len(pinned) == 1 else 'have'} leverage "
            "one: the model passes through such a row whatever its value, so some estimate rests on it "
            "alone and its zero residual says nothing."
            + (
                " Standard errors that lean on it are undefined."
                if fit.covariance.kind in ("HC2", "HC3")
                else ""
            )
        )
    if not fit.design.formula.intercept:
        found.append(_no_intercept(fit))
    found += _few_clusters(fit)
    if fit.options.absorb and (record := cast(Any, fit.solution.detail)):
        share = fit.statistics.within_r_squared
        explained = f", where the model explains {percent(share)} of the variation" if share > -np.inf else ""
        found.append(
            f"Effects are estimated within the groups{explained}. Groups of one row add nothing "
            f"to that, and there are {record.singletons or 'none'}."
        )
    if fit.design.offsets:
        found.append(
            f"The offset {listing(map(name_of, fit.design.offsets))} enters with its coefficient fixed at 1."
        )
    if fit.options.weights:
        reading = words_of(fit.family).weights
        found.append(
            f"Rows are weighted by {fit.options.weights}: {reading}. A row of weight zero is not used."
        )
    found += imputation_notes(fit)
    missing = [name for name in fit.design.evaluator.columns if fit.dataset.columns[name].missing]
    if missing and not fit.draws:
        found.append(
            f"Rows with no value for {listing(missing, conjunction='or')} were left out and nothing was "
            "filled in, so the estimates describe the complete rows."
        )
    return [*found, *noise_sentences(fit), *scale_sentences(fit)]


def _no_intercept(fit: Fit) -> str:
    if fit.problem.has_constant:
        return (
            "The formula has no intercept, but its columns add up to one. A coefficient of a category is "
            "then that category's own baseline, and its test asks whether the baseline is zero."
        )
    return f"With no intercept, the model is forced to {fit.outcome.say(words_of(fit.family).at_zero)}."


def scale_sentences(fit: Fit) -> list[str]:
    if not is_smeared(fit):
        return []
    return [
        f"Fitted values taken back from {fit.outcome.name} to {response_name(fit)} are medians, not means, "
        "so they do not add up to a total. Predictions for new rows give both."
    ]


def noise_sentences(fit: Fit) -> list[str]:
    """What the fitted model of the errors says."""
    noise, sample, found = fit.solution.noise, fit.problem.sample, []
    if noise.variance:
        spreads = np.sqrt(noise.variances(sample.x, sample.driver))
        by_fitted = fit.options.variance == BY_FITTED and sample.driver is None
        driver = "the fitted value" if by_fitted else fit.options.variance
        manner = "differ between the groups of" if isinstance(noise.variance, Groups) else "change with"
        found.append(
            f"The errors' spread was allowed to {manner} {driver}, and noisier rows get less weight. The "
            f"widest spread is {number(float(spreads.max() / spreads.min()), 2)} times the narrowest. The "
            "standard errors treat these fitted weights as known."
        )
    if noise.rho:
        found.append(
            f"Each error is modelled as {number(noise.rho, 2)} times the one before it in order of "
            f"{fit.options.time}, plus fresh noise (AR(1)). Across a gap in time, it fades for each step "
            "that is missing."
        )
    if noise.robust and noise.robust.degrees:
        found.append(
            f"The errors are modelled as Student's t with {noise.robust.degrees:g} degrees of freedom, so a "
            "row counts for less the further it lies from the fit."
        )
    elif noise.robust:
        ignored = int(
            (fit.sample.weight < 1e-6 * sample.weight / noise.variances(sample.x, sample.driver)).sum()
        )
        where = " of the sample" if fit.dataset.sampled else ""
        found.append(
            "The robust fit follows the bulk of the rows and gives less weight to those far from it"
            + (f": {count(ignored, 'row')}{where} got no weight at all." if ignored else ".")
        )
    return found
