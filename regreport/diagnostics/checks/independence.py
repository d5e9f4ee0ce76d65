"""In the declared order, does one row's error foretell the next?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from regreport.core.arrays import Floats
from regreport.core.document import Chart
from regreport.core.words import number
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.consequences import SERIAL_RHO
from regreport.diagnostics.naming import sample_note
from regreport.diagnostics.plots.residuals import along_column, correlogram, residual_panel
from regreport.diagnostics.repairs.serial import Serial
from regreport.diagnostics.wording import times
from regreport.estimators.noise.joint import autocorrelation, whiten

NAME = "independence"
ALPHA, MOST_LAGS = 0.003, 24
# HAC errors run somewhat small even where they serve; past this they have not done the job.
HAC_SHORTFALL = 1.5
SHARED_MOMENT = 0.1


def check_independence(evidence: Evidence) -> Check:
    fit = evidence.fit
    if fit.options.time is None:
        allowed = f" The errors do allow for groups of {fit.options.cluster}." * (
            fit.covariance.kind == "cluster"
        )
        return Check(
            NAME,
            "skipped",
            f"The rows have no declared order. If they have one, name it with --time.{allowed}",
        )
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    best, time = evidence.diagnosis.best, fit.options.time
    residuals = best.local[2]
    if best.errors:
        # Rows that were set aside stay in, tamed: their places may be the pattern.
        residuals = whiten(np.clip(best.standardized, -3, 3), np.ones(1), best.errors.rho)
    if not best.space.ordered:
        return _tied_times(evidence, residuals)
    best = evidence.search.slight(Serial) or best
    if fit.outcome.classes:
        rho = max((autocorrelation(part) for part in np.split(residuals, best.space.width)), key=abs)
        found = bool(chdtrc(1, len(best.space) * rho**2) < ALPHA)
    else:
        rho, found = (
            best.errors.rho if best.errors else 0.0,
            bool(best.state.one(Serial)) and not fit.options.ar1,
        )
    if not found:
        return _longer_lags(evidence, residuals)
    what = (
        f"In the order of {time}, each error tends to {'resemble' if rho > 0 else 'reverse'} the one before "
        f"(correlation {number(rho, 2)})."
    )
    if abs(rho) < SERIAL_RHO:
        weak = Check(NAME, "note", f"{what} That is too weak to change a conclusion.", (time,))
        return longer if (longer := _longer_lags(evidence, residuals)).verdict == "fail" else weak
    if fit.covariance.kind in ("none", "posterior"):
        return Check(
            NAME,
            "fail",
            f"{what} The rows hold less information than their number suggests.",
            (time,),
            harms=("uncertainty",),
        )
    if fit.covariance.kind == "cluster":
        return Check(
            NAME, "note", f"{what} The clustered errors allow for this within each cluster.", (time,)
        )
    ratios = _error_ratios(evidence, rho)
    if fit.covariance.kind == "HAC" and ratios.max() < HAC_SHORTFALL:
        return Check(NAME, "note", f"{what} The HAC standard errors allow for most of this.", (time,))
    varies = np.ptp(fit.problem.sample.x, axis=0)[fit.solution.estimable] > 0
    worst = int(np.argmax(np.abs(np.log(ratios)) * (varies if varies.any() else 1)))
    way = "too small, so it looks surer than it is" if ratios[worst] > 1 else "too large"
    label = str(np.array(fit.design.labels)[fit.solution.estimable][worst]).replace(
        "Intercept", "the intercept"
    )
    size = f"The standard error of {label} is about {times(max(ratios[worst], 1 / ratios[worst]))} {way}."
    return Check(NAME, "fail", f"{what} {size}", (time,), harms=("uncertainty",))


def _tied_times(evidence: Evidence, residuals: Floats) -> Check:
    """Many rows to a moment: errors are compared within each cluster, and among the rows of a moment."""
    options, space = evidence.fit.options, evidence.search.start.space
    time, errors = str(options.time), pd.Series(residuals[: len(space)])
    shared, p = _intraclass(errors, space.frame[time].to_numpy())
    if p < ALPHA and shared >= SHARED_MOMENT and options.cluster != time:
        summary = (
            f"Rows with the same {time} have errors that are alike (correlation {number(shared, 2)}), so "
            f"they hold less information than it seems. Add factor({time}), or cluster by {time}."
        )
        return Check(NAME, "fail", summary, (time,), harms=("uncertainty",))
    if options.cluster == time:
        summary = f"Rows with the same {time} are treated as one cluster. Their order was not examined."
        return Check(NAME, "note", summary, (time,))
    if space.block.cluster is None:
        summary = (
            f"Many rows share a value of {time}, so none is next after another. If they follow several "
            "people or sites over time, name the column that tells those apart with --cluster."
        )
        return Check(NAME, "skipped", summary)
    before, within = errors.groupby(space.block.cluster).shift(), f"Within each {options.cluster}"
    rho = float(errors.corr(before, min_periods=3))
    if not chdtrc(1, before.count() * rho**2) < ALPHA:
        return Check(NAME, "pass", f"{within}, nothing shows one error to foretell the next in {time}.")
    summary = f"{within}, each error is correlated with the one before it in {time} ({number(rho, 2)})."
    allowed = " The clustered errors allow for this." * (evidence.fit.covariance.kind == "cluster")
    return Check(NAME, "note", summary + allowed, (time,))


def _intraclass(errors: pd.Series, groups: Floats) -> tuple[float, float]:
    """(F − 1) / (F − 1 + mean group size), and the p-value of that one-way F."""
    grouped = errors.groupby(groups)
    between, within = grouped.ngroups - 1, len(errors) - grouped.ngroups
    means = grouped.transform("mean")
    if min(between, within) < 1 or not (noise := float(np.sum((errors - means) ** 2)) / within):
        return 0.0, 1.0
    ratio = float(np.sum((means - errors.mean()) ** 2)) / between / noise
    return (ratio - 1) / (ratio - 1 + len(errors) / grouped.ngroups), float(fdtrc(between, within, ratio))


def _error_ratios(evidence: Evidence, rho: float) -> Floats:
    """Standard errors under AR(1) errors, √(aᵀRa) with Rᵢⱼ = ρ^|i−j|, over those that the fit reports."""
    from scipy.signal import lfilter

    fit = evidence.fit
    x = fit.sample.x * np.sqrt(fit.sample.weight)[:, None]
    root = fit.solution.root[: x.shape[1]]
    shares = (x @ root @ root.T)[:, fit.solution.estimable]
    carried = lfilter([1.0], [1.0, -rho], shares, axis=0)
    inflation = np.sqrt(
        np.maximum(2 * np.sum(shares * carried, axis=0) / np.sum(shares**2, axis=0) - 1, 1e-6)
    )
    if fit.covariance.kind != "HAC":
        return np.asarray(inflation)
    columns = np.flatnonzero(fit.solution.estimable)
    allowed = fit.covariance.errors[columns] / fit.covariance_as("classical").errors[columns]
    return np.asarray(inflation / allowed)


def _longer_lags(evidence: Evidence, residuals: Floats) -> Check:
    """A season, or whatever AR(1) errors leave: the largest autocorrelation up to two dozen rows apart."""
    fit, lags = evidence.fit, np.arange(1, min(MOST_LAGS, len(residuals) // 4) + 1)
    correlations = np.array([residuals[lag:] @ residuals[:-lag] for lag in lags]) / (
        residuals @ residuals or 1
    )
    worst, time = int(np.argmax(np.abs(correlations))), str(fit.options.time)
    if chdtrc(1, len(residuals) * correlations[worst] ** 2) * len(lags) > ALPHA:
        after = ", once the AR(1) errors are allowed for" if fit.options.ar1 else ""
        return Check(
            NAME, "pass", f"In the order of {time}, nothing shows one error to foretell the next{after}."
        )
    # A season shows as strongly at its multiples, and the shortest is the one to name.
    worst = int(np.argmax((lags[worst] % lags == 0) & (correlations / correlations[worst] >= 0.8)))
    apart = "neighbouring errors" if not worst else f"errors {lags[worst]} rows apart"
    what = f"In the order of {time}, {apart} are correlated ({number(correlations[worst], 2)})"
    if abs(correlations[worst]) < 1.5 * SERIAL_RHO or fit.covariance.lags >= lags[worst]:
        little = ", which changes the standard errors little" * (fit.covariance.kind != "none")
        return Check(NAME, "note", f"{what}{little}.", (time,))
    advice = "as with a season or a longer memory."
    advice += " Standard errors may be off until the formula has a term for it." * (
        fit.covariance.kind != "none"
    )
    return Check(NAME, "fail", f"{what}, {advice}", (time,), harms=("uncertainty",))


def _chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    fit = evidence.fit
    time = along_column(fit, str(fit.options.time))
    drawn, lagged = residual_panel(residuals, time), correlogram(residuals)
    shows = (
        f"Neighbouring residuals have a correlation of {number(lagged.first, 2)}, and "
        f"{lagged.outside or 'none'} of the first {lagged.lags} lags "
        f"{'lies' if lagged.outside < 2 else 'lie'} outside the band."
    )
    if fit.solution.noise.rho:
        shows += (
            " The correlations are those left after the AR(1) part is taken out; the first panel still "
            "holds it."
        )
    look_for = (
        "Independent errors show no runs or waves in time, and about one correlation in twenty falls "
        "outside the band by chance. Correlations that start high and fade mean that each error carries "
        "over into the next."
    )
    return Chart("time", "Residuals in time", [drawn.panel, lagged.panel], look_for, shows + sample_note(fit))


INDEPENDENCE = Checker(
    name=NAME,
    title="Independent errors",
    cause="errors that run on from row to row",
    plain="One miss tends to be tied to the one before it, so the stated ranges can mislead.",
    symptom="Neighbouring errors look alike",
    judge=check_independence,
    figures=lambda *found: [_chart(*found)],
)
