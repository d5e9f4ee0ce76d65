"""The same fit made again by statsmodels, on columns that it can handle."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.errors import RegreportError
from regreport.core.threads import one_thread
from regreport.core.words import number
from regreport.diagnostics.events import reference
from regreport.families.linear import flatten, unflatten
from regreport.inference.fit import Fit, refit_on_sample

# Of the scaled columns. Past it, statsmodels' pseudo-inverse has too few digits to arbitrate.
WORST_CONDITION = 1e6
AGREEMENT = 1e-4


MOST_COEFFICIENTS = 1_000


@dataclass(frozen=True)
class CrossCheck:
    """The largest differences: of estimates in standard errors, and of standard errors as a share."""

    estimates: float = np.nan
    errors: float = np.nan
    on_sample: bool = False
    reason: str = ""  # why the two, or their errors, are not comparable

    @property
    def disagrees(self) -> bool:
        return self.estimates > 10 * AGREEMENT or self.errors > AGREEMENT


@one_thread()
def cross_check(fit: Fit) -> CrossCheck:
    if reason := _obstacle(fit):
        return CrossCheck(reason=reason)
    if fit.solution.coefficients.size > MOST_COEFFICIENTS:
        return CrossCheck(
            reason=f"with over {MOST_COEFFICIENTS:,} coefficients it would take longer than the whole report"
        )
    if fit.family.has_baseline:
        return _of_hazards(fit)
    sampled = fit.dataset.sampled
    if sampled:
        try:
            fit = refit_on_sample(fit)
        except RegreportError:
            return CrossCheck(on_sample=True, reason="the sample alone gives some term no estimate")
        if reason := _obstacle(fit):
            return CrossCheck(on_sample=True, reason=f"on the sample, {reason}")
    kept, block = fit.solution.estimable, fit.sample
    lengths = np.sqrt(np.mean(block.x[:, kept] ** 2, axis=0))
    x = block.x[:, kept] / lengths
    if np.linalg.cond(x.T @ x) > WORST_CONDITION**2:
        return CrossCheck(reason="the columns are too nearly dependent for its method")
    kind, reason = fit.covariance.kind, ""
    ours = fit.covariance
    if np.isnan(ours.factor).any() or not in_statsmodels(fit) or fit.dataset.roles.second_cluster:
        kind, reason = (
            "classical",
            (
                f"statsmodels has no {ours.kind} errors for this model, so classical ones were compared"
                if kind != "classical"
                else ""
            ),
        )
        ours = fit.covariance_as(kind)
    with warnings.catch_warnings(record=True):  # statsmodels turns its own back on when first imported
        warnings.simplefilter("ignore")
        try:
            results = _reference(fit, x, kind, ours.lags)
        except (np.linalg.LinAlgError, ValueError) as error:
            return CrossCheck(reason=f"it failed on this design ({error})")
        estimates, errors = (
            flatten(np.reshape(v, (len(lengths), -1)) / lengths[:, None])
            for v in (results.params, results.bse)
        )
    places = np.tile(kept, fit.outcome.width)
    own_estimates, own_errors = flatten(fit.solution.coefficients)[places], ours.errors[places]
    if fit.statistics.perfect_fit:
        difference = np.abs((estimates - own_estimates) * lengths).max() / np.abs(block.y).max()
        return CrossCheck(
            float(difference), np.nan, sampled, "the fit is perfect, so it has no errors to compare"
        )
    # An error that is zero but for rounding, as a clustered one can be, is no yardstick.
    floor = 1e-3 * fit.covariance_as("classical").errors[places] + 1e-7 * np.abs(own_estimates)
    gaps = np.abs([estimates - own_estimates, errors - own_errors]) / np.maximum(own_errors, floor)
    if not gaps[0].max() <= 10 * AGREEMENT and (worse := _worse(fit, estimates, results)):
        return CrossCheck(on_sample=sampled, reason=worse)
    if np.isnan(gaps[1]).all():
        return CrossCheck(float(gaps[0].max()), np.nan, sampled, "it gave no standard errors to compare")
    return CrossCheck(float(gaps[0].max()), float(np.nanmax(gaps[1])), sampled, reason)


def _of_hazards(fit: Fit) -> CrossCheck:
    rows = np.random.default_rng(fit.options.seed).permutation(np.unique(fit.problem.sample.row))
    part = fit.dataset.sampled or len(fit.sample) > reference.MOST_ROWS
    kind = fit.covariance.kind
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        try:
            fit = refit_on_sample(fit, rows[: reference.MOST_ROWS]) if part else fit
            if reason := _obstacle(fit) or ("" if fit.solution.parameters else "there is no hazard ratio"):
                return CrossCheck(on_sample=part, reason=f"on a sample, {reason}" if part else reason)
            columns, estimates, errors = reference.by_statsmodels(fit)
        except (np.linalg.LinAlgError, ValueError, RegreportError) as error:
            return CrossCheck(reason=f"it failed on this design ({error})")
    own = fit.covariance_as("classical").errors[columns]
    gaps = np.abs([estimates - fit.solution.coefficients[columns, 0], errors - own]) / own
    if not np.isfinite(gaps).all():
        return CrossCheck(reason="it failed on this design")
    reason = (
        ""
        if kind == "classical"
        else f"statsmodels has no exact {kind} errors for this model, so classical ones were compared"
    )
    return CrossCheck(float(gaps[0].max()), float(gaps[1].max()), part, reason)


def _worse(fit: Fit, estimates: Floats, results: Any) -> str:
    """Of two fits that differ, the one with the larger deviance has missed the maximum."""
    block, kept = fit.sample, fit.solution.estimable
    family = replace(block.family, shape=getattr(results, "shape", block.family.shape))
    with np.errstate(all="ignore"):
        theirs = replace(block, x=block.x[:, kept], family=family).deviance(unflatten(estimates, kept.sum()))
    ours = block.deviance(fit.solution.coefficients)
    if not np.isfinite(theirs):
        return "it ended at means that the response cannot have"
    if theirs <= ours:
        return ""
    return f"it stopped short of the best fit, at a deviance larger by {number(theirs - ours, 2)}"


def _obstacle(fit: Fit) -> str:
    if reason := fit.estimator.not_in_statsmodels:
        return reason
    if fit.solution.infinite is not None:
        return "under separation there is no finite estimate to compare"
    if not fit.solution.converged or not fit.solution.inference:
        return "this fit did not reach the maximum of the likelihood"
    if fit.dataset.roles.weights and not fit.family.statsmodels_weighs:
        return f"its {fit.family.name} model takes no weights"
    return ""


def _reference(fit: Fit, x: Floats, kind: str, lags: int) -> Any:
    block = fit.sample
    settings: dict[str, Any] = {"cov_type": "nonrobust" if kind == "classical" else kind}
    if kind == "cluster":
        settings["cov_kwds"] = {"groups": np.unique(block.cluster, return_inverse=True)[1]}
    elif kind == "HAC":
        settings["cov_kwds"] = {"maxlags": lags}
    return fit.family.by_statsmodels(block.y, x, block.weight, block.offset, **settings)


def in_statsmodels(fit: Fit) -> bool:
    """Whether it has these errors. It sums no scores within a time, and its sandwiches take the observed
    information, which is the expected one only under the canonical link."""
    family, kind, time = fit.family, fit.covariance.kind, fit.sample.time
    is_canonical = family.link_name == family.canonical_link
    is_panel = kind == "HAC" and time is not None and not np.diff(time).all()
    return kind in family.statsmodels_errors and (kind == "classical" or is_canonical) and not is_panel
