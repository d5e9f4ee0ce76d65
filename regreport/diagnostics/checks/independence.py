"""Are the errors tied together, within groups or from one row to the next?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.core.words import count, listing, number
from regreport.design.expressions import quote
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.column_kinds import is_period
from regreport.diagnostics.measures.consequences import NOTICED_RATIO, SERIAL_RHO
from regreport.diagnostics.measures.correlation import intraclass, lag_correlation, serial_gain, variance_seen
from regreport.diagnostics.measures.dependence import (
    SUGGESTIVE,
    SURE,
    Tie,
    tamed_errors,
)
from regreport.diagnostics.plots.dependence import dependence_chart
from regreport.diagnostics.repairs.serial import Serial
from regreport.diagnostics.wording import times
from regreport.estimators.noise.joint import autocorrelation, whiten
from regreport.inference.fit import Fit

NAME = "independence"
ALPHA, MOST_LAGS = 0.003, 24
# HAC errors run somewhat small even where they serve; past this they have not done the job.
HAC_SHORTFALL = 1.5
SHARED_MOMENT, LEAST_STRETCHES = 0.1, 10
GRAVITY = ("fail", "note", "pass", "skipped")
AS_STRONG = 0.8  # of the largest correlation
SEASONAL_RHO = 0.3  # one distant lag moves standard errors less than a run of near ones


def check_independence(evidence: Evidence) -> Check:
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    found = [*([_in_time(evidence)] if evidence.fit.options.time else []), *_before_and_after(evidence)]
    return min(
        [*found, _undeclared(evidence)], key=lambda check: (GRAVITY.index(check.verdict), not check.harms)
    )


def _undeclared(evidence: Evidence) -> Check:
    fit, dependence = evidence.fit, evidence.dependence
    groups = fit.options.cluster or listing(fit.design.formula.grouped_by) or listing(fit.options.absorb)
    allowed = f" The model allows for groups of {groups}." * bool(groups)
    if dependence.found and (tie := dependence.found[0]).matters and tie.slope:
        return _own_slopes(tie, tie.slope.freed.text)
    if not dependence.tried:
        summary = "No column seems to group or order the rows. If one does, name it with --cluster or --time."
        return (
            Check(NAME, "pass", f"No other column seems to group or order the rows.{allowed}")
            if groups
            else Check(NAME, "skipped", summary)
        )
    if not dependence.found or not ((tie := dependence.found[0]).matters or tie.is_strong):
        return Check(
            NAME,
            "pass",
            f"Nothing shows the errors to be tied together by {listing(dependence.tried, 4, 'or')} to a "
            f"degree that matters.{allowed}",
        )
    what = (
        f"Rows with the same {tie.column} ({count(tie.groups, 'group')}) have errors that are alike"
        if tie.groups
        else f"In the order of {tie.column}, each error tends to resemble the one before"
    )
    strength = (
        ", beyond their fixed effect"
        if np.isnan(tie.correlation)
        else f" (correlation {number(tie.correlation, 2)})"
    )
    if not tie.matters:
        summary = f"{what}{strength}. The standard errors are still about right for these predictors."
        return Check(NAME, "note", summary + allowed, (tie.column,))
    way = f"{times(tie.ratio)} too small" if tie.ratio > 1 else f"{times(1 / tie.ratio)} too large"
    size = (
        f"The standard error of {tie.label} is then about {way}."
        if fit.covariance.kind != "none"
        else "The rows hold less information than their number suggests."
    )
    summary, option = f"{what}{strength}. {size}", f"--{'cluster' if tie.groups else 'time'} {tie.column}"
    if tie.groups and fit.design.formula.random:
        option = f"(1 | {quote(tie.column)})"
    if tie.fails:
        summary += f" Cross-validation that ignores this is optimistic too. Declare it with {option}."
        return Check(NAME, "fail", summary, (tie.column,), harms=("uncertainty",))
    doubt = "The evidence is only suggestive."
    if tie.is_sure:
        doubt = (
            "That goes away if the curve that the model misses is real."
            if tie.curved
            else f"With so few groups, adding {tie.column} to the formula may serve best."
        )
    return Check(
        NAME, "note", f"{summary} {doubt}", (tie.column,), harms=("uncertainty",) if tie.ratio > 1 else ()
    )


def _own_slopes(tie: Tie, term: str) -> Check:
    summary = (
        f"The effect of {tie.label} differs from one {tie.column} to the next, but the model gives them all "
        f"the same. Its standard error is then about {times(tie.ratio)} too small. "
    )
    summary += f"Allow for that with {term}." if tie.fails else f"The evidence is not firm, but try {term}."
    return Check(NAME, "fail" if tie.fails else "note", summary, (tie.column,), harms=("uncertainty",))


def _in_time(evidence: Evidence) -> Check:
    fit = evidence.fit
    best, time = evidence.diagnosis.best, str(fit.options.time)
    residuals = best.local[2]
    if best.errors:
        # Rows that were set aside stay in, tamed: their places may be the pattern.
        residuals = whiten(np.clip(best.standardized, -3, 3), np.ones(1), best.errors.rho)
    if not best.space.ordered:
        return _tied_times(evidence, residuals)
    best, is_sure = evidence.search.slight(Serial) or best, True
    if best.errors is None:
        rho = max((autocorrelation(part) for part in np.split(residuals, best.space.width)), key=abs)
        found = bool(chdtrc(1, len(best.space) * rho**2) < ALPHA)
    else:
        rho, found = (
            best.errors.rho if best.errors else 0.0,
            bool(best.state.one(Serial)) and not fit.options.ar1,
        )
    if not found and not fit.options.ar1:
        # Short series seldom pay the search's charge, and a curve in time can pass for errors that run on.
        rho, chance = lag_correlation(tamed_errors(evidence.search.start))
        after = lag_correlation(tamed_errors(best))
        found, is_sure = (
            chance < SUGGESTIVE / 2 and after[1] < 2 * SUGGESTIVE,
            chance < SURE and after[1] < SUGGESTIVE / 2,
        )
    if not found:
        return _near_random_walk(fit) or _longer_lags(evidence, residuals)
    what = (
        f"In the order of {time}, each error tends to {'resemble' if rho > 0 else 'reverse'} the one before "
        f"(correlation {number(rho, 2)})."
    )
    if abs(rho) < SERIAL_RHO:
        weak = Check(NAME, "note", f"{what} That is too weak to change a conclusion.", (time,))
        return longer if (longer := _longer_lags(evidence, residuals)).verdict == "fail" else weak
    if not is_sure:
        return Check(
            NAME,
            "note",
            f"{what} The evidence is only suggestive, but if it is real the standard errors are off.",
            (time,),
            harms=("uncertainty",),
        )
    if fit.covariance.kind in ("none", "posterior"):
        return Check(
            NAME,
            "fail",
            f"{what} The rows hold less information than their number suggests.",
            (time,),
            harms=("uncertainty",),
        )
    if fit.covariance.kind in ("cluster", "CR2"):
        return Check(
            NAME, "note", f"{what} The clustered errors allow for this within each cluster.", (time,)
        )
    ratios = _error_ratios(evidence, rho)
    if fit.covariance.kind == "HAC" and ratios.max() < HAC_SHORTFALL:
        return Check(
            NAME,
            "note",
            f"{what} The HAC standard errors allow for most of this.",
            (time,),
            harms=("uncertainty",) if ratios.max() >= NOTICED_RATIO else (),
        )
    varies = np.ptp(fit.problem.sample.x, axis=0)[fit.solution.estimable] > 0
    shifts = np.log(ratios) * (varies if varies.any() else 1)
    worst = int(shifts.argmax() if shifts.max() >= np.log(NOTICED_RATIO) else np.abs(shifts).argmax())
    way = "too small, so it looks surer than it is" if ratios[worst] > 1 else "too large"
    label = str(np.array(fit.design.labels)[fit.solution.estimable][worst]).replace(
        "Intercept", "the intercept"
    )
    size = f"The standard error of {label} is about {times(max(ratios[worst], 1 / ratios[worst]))} {way}."
    return Check(NAME, "fail", f"{what} {size}", (time,), harms=("uncertainty",))


def _before_and_after(evidence: Evidence) -> Iterator[Check]:
    """Where errors run on, a column that switches once compares two stretches, and no error model can tell it
    from slow drift."""
    fit, sample = evidence.fit, evidence.fit.problem.sample
    time, order = fit.options.time or fit.dataset.roles.cluster or "", np.arange(len(sample))
    if not fit.options.time and is_period(fit, time):  # clusters that follow one another, such as years
        order = np.lexsort((sample.row, fit.dataset.sample[time]))
    elif not (fit.options.ar1 or fit.options.cov == "HAC") or not evidence.search.start.space.ordered:
        return
    switches = np.count_nonzero(np.diff(sample.x[order], axis=0), axis=0)
    runs_on = autocorrelation(np.subtract(*fit.family.compare(sample.y, fit.means))[order]) >= SERIAL_RHO / 2
    if runs_on and (
        steps := [
            fit.design.labels[j]
            for j in np.flatnonzero(switches == 1).tolist()
            if fit.options.time or time not in fit.design.term_of(j).variables
        ]
    ):
        summary = (
            f"The errors run on in {time}, and {listing(steps, 3)} changes only once in that order. Any "
            "slow drift passes for its effect, so its interval may still be too narrow."
        )
        yield Check(NAME, "note", summary, (time,), harms=("uncertainty",))


def _near_random_walk(fit: Fit) -> Check | None:
    """AR(1) errors hold when the series forgets its past many times over."""
    rho = fit.solution.noise.rho
    if fit.dataset.rows_used * (1 - rho) / (1 + rho) >= LEAST_STRETCHES or rho <= 0:
        return None
    summary = (
        f"The AR(1) errors carry so much over ({number(rho, 2)}) that the series holds few independent "
        "stretches, and the standard errors are rough. A model of the changes would be safer."
    )
    return Check(NAME, "note", summary, (str(fit.options.time),), harms=("uncertainty",))


def _tied_times(evidence: Evidence, residuals: Floats) -> Check:
    """Many rows to a moment: errors are compared within each cluster, and among the rows of a moment."""
    options, space = evidence.fit.options, evidence.search.start.space
    time, errors = str(options.time), pd.Series(residuals[: len(space)])
    shared, p = intraclass(errors.to_numpy(), pd.factorize(space.frame[time])[0])
    is_allowed = (
        time in (evidence.fit.dataset.roles.cluster, evidence.fit.dataset.roles.second_cluster)
        or options.cov == "HAC"
    )
    if p < ALPHA and shared >= SHARED_MOMENT and not is_allowed:
        summary = (
            f"Rows with the same {time} have errors that are alike (correlation {number(shared, 2)}), so "
            f"they hold less information than it seems. Add factor({time}), or cluster by {time}."
        )
        return Check(NAME, "fail", summary, (time,), harms=("uncertainty",))
    if is_allowed:
        summary = f"Rows with the same {time} are taken together in the standard errors."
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
    allowed = " The clustered errors allow for this." * (evidence.fit.covariance.kind in ("cluster", "CR2"))
    return Check(NAME, "note", summary + allowed, (time,))


def _error_ratios(evidence: Evidence, rho: float) -> Floats:
    """Standard errors under AR(1) errors, √(aᵀRa) with Rᵢⱼ = ρ^|i−j|, over those that the fit reports."""

    fit = evidence.fit
    x = fit.sample.x * fit.sample.linearize(fit.solution.coefficients).mixing[0, 0][:, None]
    root = fit.solution.root[: x.shape[1]]
    basis = x @ root
    shares = (basis @ root.T)[:, fit.solution.estimable]
    gained = 1 + serial_gain(shares, rho) / np.sum(shares**2, axis=0)
    seen = variance_seen(basis / np.sqrt(np.sum(basis**2, axis=0) + 1e-300), rho)
    inflation = np.sqrt(np.maximum(gained / seen, 1e-6))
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
    worst = int(np.argmax((lags[worst] % lags == 0) & (correlations / correlations[worst] >= AS_STRONG)))
    apart = "neighbouring errors" if not worst else f"errors {lags[worst]} rows apart"
    what = f"In the order of {time}, {apart} are correlated ({number(correlations[worst], 2)})"
    if abs(correlations[worst]) < SEASONAL_RHO or fit.covariance.lags >= lags[worst]:
        little = ", which changes the standard errors little" * (fit.covariance.kind != "none")
        return Check(NAME, "note", f"{what}{little}.", (time,))
    advice = "as with a season or a longer memory."
    advice += " Standard errors may be off until the formula has a term for it." * (
        fit.covariance.kind != "none"
    )
    return Check(NAME, "fail", f"{what}, {advice}", (time,), harms=("uncertainty",))


def _brief(evidence: Evidence, check: Check) -> str:
    ties = evidence.dependence.found
    if ties and ties[0].slope and check.terms == (ties[0].column,):
        return f"the effect of {ties[0].slope.term.variables[0]} differs by {ties[0].column}"
    return f"rows are not independent, but tied by {listing(check.terms)}" if check.terms else ""


INDEPENDENCE = Checker(
    name=NAME,
    title="Independent errors",
    cause="errors that are tied together",
    plain="Some rows are related to each other, so they hold less information than the stated ranges assume.",
    symptom="Neighbouring errors look alike",
    no_refit="Allow for tied errors by declaring the groups or, in a long drift, by modelling the changes.",
    brief=_brief,
    judge=check_independence,
    figures=lambda *found: [dependence_chart(*found)],
)
