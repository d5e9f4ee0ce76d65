"""Do the errors run on along the column that --time names?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.core.document import Verdict
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.checks.judgement import Fact, Judgement, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.search.causes import Serial
from regreport.diagnostics.structure.correlation import (
    group_sums,
    intraclass,
    lag_correlation,
    serial_gain,
    tamed_errors,
    variance_seen,
)
from regreport.diagnostics.structure.layout import codes_of
from regreport.diagnostics.thresholds import (
    ERROR_RATIO,
    HAC_SHORTFALL,
    NOTICED_RATIO,
    PLAIN_RHO,
    SEASONAL_RHO,
    SERIAL_RHO,
    SHARED_MOMENT,
    SUGGESTIVE,
    SURE,
)
from regreport.estimators.designs.panel import fixed_effects
from regreport.estimators.noise.joint import autocorrelation, whiten
from regreport.inference.covariance import summed_scores
from regreport.inference.fit import Fit

ALPHA, MOST_LAGS, LEAST_STRETCHES = 0.003, 24, 10
SLOW, STRETCHES_EACH = 0.9, 3.5
AS_STRONG = 0.8  # of the largest correlation


def _doubt(verdict: Verdict, time: str, *facts: Fact) -> Judgement:
    return Judgement(verdict, facts, (time,), harms=("uncertainty",))


def in_time(evidence: Evidence) -> Judgement:

    fit = evidence.fit
    best, time = evidence.diagnosis.best, str(fit.options.time)
    residuals = best.local[2]
    if best.errors:
        # Rows that were set aside stay in, tamed: their places may be the pattern.
        residuals = whiten(np.clip(best.standardized, -3, 3), np.ones(1), best.errors.rho, best.space.steps)
    if not best.space.ordered:
        return _tied_times(evidence, residuals)
    best, is_sure = evidence.search.slight(Serial) or best, True
    if best.errors is None:
        rho = max((autocorrelation(part) for part in np.split(residuals, best.space.width)), key=abs)
        found = bool(chdtrc(1, len(best.space) * rho**2) < ALPHA)
    else:
        rho = best.errors.rho if best.errors else 0.0
        found = bool(best.state.one(Serial)) and not fit.options.ar1
    if not found and not fit.options.ar1:
        # Short series seldom pay the search's charge, and a curve in time can pass for errors that run on.
        rho, chance = lag_correlation(tamed_errors(evidence.search.start))
        after = lag_correlation(tamed_errors(best))
        found = chance < SUGGESTIVE / 2 and after[1] < 2 * SUGGESTIVE
        is_sure = chance < SURE and after[1] < SUGGESTIVE / 2
    if not found:
        longer = _longer_lags(evidence, residuals)
        return _near_random_walk(fit) or (longer if longer.harms else _lingering(fit) or longer)
    # The search's AR(1) fit may move the coefficients far, and its errors are then not this model's.
    own = min(rho, lag_correlation(tamed_errors(evidence.search.start))[0], key=abs) if rho > 0 else rho
    own = own if own >= SERIAL_RHO else rho
    runs_on, kind = fact("runs_on", rho=own), fit.covariance.kind
    if abs(rho) < SERIAL_RHO:
        longer = _longer_lags(evidence, residuals)
        return longer if longer.verdict == "fail" else Judgement("note", [runs_on, fact("weak")], (time,))
    if not is_sure:
        return _doubt("note", time, runs_on, fact("if_real"))
    if kind in ("none", "posterior"):
        return _doubt("fail", time, runs_on, fact("error", label="", ratio=1.0))
    if kind in ("cluster", "CR2"):
        return Judgement("note", [runs_on, fact("clustered")], (time,))
    ratios = _error_ratios(evidence, rho)
    if kind == "HAC" and ratios.max() < HAC_SHORTFALL:
        return _lingering(fit) or Judgement(
            "note",
            [runs_on, fact("hac")],
            (time,),
            harms=("uncertainty",) if ratios.max() >= NOTICED_RATIO else (),
        )
    ratios = ratios if kind == "HAC" else _error_ratios(evidence, own)
    varies = np.ptp(fit.problem.sample.x, axis=0)[fit.solution.estimable] > 0
    shifts = np.log(ratios) * (varies if varies.any() else 1)
    worst = int(shifts.argmax() if shifts.max() >= np.log(NOTICED_RATIO) else np.abs(shifts).argmax())
    label = str(np.array(fit.design.labels)[fit.solution.estimable][worst]) if varies[worst] else ""
    if kind == "HAC":
        cycle = _cycle(tamed_errors(evidence.search.start))
        return _doubt("fail", time, *([cycle] if cycle else [runs_on, fact("outlasts", label=label)]))
    return _doubt("fail", time, runs_on, fact("error", label=label, ratio=float(ratios[worst])))


def before_and_after(evidence: Evidence) -> Iterator[Judgement]:
    """Where errors run on, a column that switches once compares two stretches, and no error model can tell it
    from slow drift. Numbered clusters may follow one another too, as years do."""
    fit, sample = evidence.fit, evidence.fit.problem.sample
    time = fit.options.time or fit.dataset.roles.cluster
    if not time or fit.dataset.columns[time].kind == "text":
        return
    if not fit.options.time and time in fixed_effects(fit.design, fit.options):  # which take up any drift
        return
    errors, x = np.subtract(*fit.family.compare(sample.y, fit.means)), sample.x
    if fit.options.time:
        is_allowed = (fit.options.ar1 or fit.options.cov == "HAC") and evidence.space.ordered
        runs_on = is_allowed and autocorrelation(errors) >= SERIAL_RHO / 2
    else:
        codes = codes_of(fit.dataset.sample, [time])
        runs_on = lag_correlation(np.bincount(codes, errors) / np.bincount(codes))[1] < SUGGESTIVE
        own = pd.DataFrame(x).groupby(codes)
        x = own.max().to_numpy() * ((own.max() > own.min()).sum().to_numpy() <= 1)  # mixed in one at most
    is_switch = ((sample.x == sample.x.min(axis=0)) | (sample.x == sample.x.max(axis=0))).all(axis=0)
    once = np.flatnonzero(is_switch & (np.count_nonzero(np.diff(x, axis=0), axis=0) == 1)).tolist()
    names = [
        fit.design.labels[j] if term.columns[1:] else term.name
        for j, term in zip(once, map(fit.design.term_of, once), strict=True)
        if fit.options.time or time not in term.variables
    ]
    if runs_on and names:
        yield _doubt("note", time, fact("switches", time=time, names=names))


def _near_random_walk(fit: Fit) -> Judgement | None:
    """AR(1) errors hold when the series forgets its past many times over. Each column that drifts too takes
    up some of a random walk, as in the critical values of Dickey and Fuller."""
    rho, x = fit.solution.noise.rho, fit.problem.sample.x
    if rho <= 0:
        return None
    slow = sum(autocorrelation(own - own.mean()) > SLOW for own in x.T if np.ptp(own)) if rho > SLOW else 0
    if fit.dataset.rows_used * (1 - rho) / (1 + rho) >= LEAST_STRETCHES + STRETCHES_EACH * max(slow - 1, 0):
        return None
    return _doubt("note", str(fit.options.time), fact("random_walk", rho=rho))


def _lagged_products(values: Floats, lags: int) -> Floats:
    """Σ vᵢvᵢ₊ₖ for k from 0 to `lags`, down each column."""
    size = len(values) + lags
    return np.fft.irfft(np.abs(np.fft.rfft(values, size, axis=0)) ** 2, size, axis=0)[: lags + 1]


def _lingering(fit: Fit) -> Judgement | None:
    """Small correlations over many lags add up. A wide window shows it, where it passes its own noise."""
    if not (fit.options.ar1 or fit.covariance.kind == "HAC") or fit.dataset.sampled or fit.outcome.width > 1:
        return None
    columns = [j for j in np.flatnonzero(fit.solution.estimable).tolist() if fit.design.term_of(j).factors]
    scores = summed_scores(fit.sample, fit.solution) @ fit.solution.root[columns].T
    wide = min(int(2 * np.sqrt(len(scores))), len(scores) // 4)
    products = _lagged_products(scores, wide)
    seen, allowed = (
        2 * np.maximum(1 - np.arange(wide + 1) / (lags + 1), 0) @ products - products[0]
        for lags in (wide, fit.covariance.lags)
    )
    ratios, noise = seen / (allowed + 1e-300), np.sqrt(4 * wide / 3 / len(scores))
    if not columns or ratios.max() < max(ERROR_RATIO**2, 1 + 4 * noise):
        return None
    label, ratio = fit.design.labels[columns[ratios.argmax()]], float(np.sqrt(ratios.max()))
    return _doubt("note", str(fit.options.time), fact("lingers", label=label, ratio=ratio, lags=wide))


def _cycle(errors: Floats) -> Fact | None:
    """Errors that swing back and return are no drift, and may well leave the intervals too wide."""
    products = _lagged_products(errors, min(MOST_LAGS, len(errors) // 4))
    correlations = products / products[0]
    trough = int(np.argmax(correlations < -SEASONAL_RHO))
    lag = trough + int(correlations[trough:].argmax())
    if not trough or correlations[lag] < SEASONAL_RHO:
        return None
    return fact("lag", lag=lag, rho=float(correlations[lag]), is_slight=False)


def _tied_times(evidence: Evidence, residuals: Floats) -> Judgement:
    """Many rows to a moment: errors are compared within each cluster, and among the rows of a moment."""
    options, roles, space = evidence.fit.options, evidence.fit.dataset.roles, evidence.space
    time, errors = str(options.time), pd.Series(residuals[: len(space)])
    if time in (roles.cluster, roles.second_cluster) or options.cov == "HAC":
        rho, chance = lag_correlation(errors.groupby(codes_of(space.frame, [time])).mean().to_numpy())
        if options.cov == "HAC" and chance < ALPHA and rho >= PLAIN_RHO:
            if label := _outlasts_lags(evidence, errors.to_numpy()):
                return _doubt("fail", time, fact("runs_on", rho=rho), fact("outlasts", label=label))
            return _doubt("note", time, fact("moments_allowed"), fact("long_memory", rho=rho))
        return Judgement("note", [fact("moments_allowed")], (time,))
    shared, chance = intraclass(errors.to_numpy(), codes_of(space.frame, [time]))
    if chance < ALPHA and shared >= SHARED_MOMENT:
        return _doubt("fail", time, fact("moments", rho=shared))
    if space.block.cluster is None:
        return plainly("skipped", "no_sequence")
    before = errors.groupby(space.block.cluster).shift()
    rho = float(errors.corr(before, min_periods=3))
    if not chdtrc(1, before.count() * rho**2) < ALPHA:
        return plainly("pass", "panel_untied")
    allowed = [fact("clustered")] if evidence.fit.covariance.kind in ("cluster", "CR2") else []
    return Judgement("note", [fact("panel", rho=rho), *allowed], (time,))


def _shares(fit: Fit) -> tuple[Floats, Floats]:
    """A basis of the design, and each row's a in each estimate, Σ aᵢeᵢ."""
    x = fit.sample.x * fit.sample.linearize(fit.solution.coefficients).mixing[0, 0][:, None]
    root = fit.solution.root[: x.shape[1]]
    basis = x @ root
    return basis, (basis @ root.T)[:, fit.solution.estimable]


def _outlasts_lags(evidence: Evidence, errors: Floats) -> str:
    """For series side by side: the slope whose scores, summed by time, run on far past the HAC window."""
    fit, space = evidence.fit, evidence.space
    columns = np.flatnonzero(fit.solution.estimable)
    scores = _shares(fit)[1][space.places] * errors[:, None]
    sums = group_sums(scores, codes_of(space.frame, [str(fit.options.time)]))
    slopes = [
        (lag_correlation(own)[0], fit.design.labels[j])
        for j, own in zip(columns.tolist(), sums.T, strict=True)
        if (term := fit.design.term_of(j)).factors and len(term.columns) < MANY_LEVELS
    ]
    rho, label = max(slopes, default=(0.0, ""))
    lags = np.arange(1, fit.covariance.lags + 1)
    allowed = 1 + 2 * np.sum((1 - lags / (len(lags) + 1)) * rho**lags)
    return label if (1 + rho) / (1 - rho) >= HAC_SHORTFALL**2 * allowed else ""


def _error_ratios(evidence: Evidence, rho: float) -> Floats:
    """Standard errors under AR(1) errors, √(aᵀRa) with Rᵢⱼ = ρ^|i−j|, over those that the fit reports."""
    fit = evidence.fit
    basis, shares = _shares(fit)
    gained = 1 + serial_gain(shares, rho) / np.sum(shares**2, axis=0)
    seen = variance_seen(basis / np.sqrt(np.sum(basis**2, axis=0) + 1e-300), rho)
    inflation = np.sqrt(np.maximum(gained / seen, 1e-6))
    if fit.covariance.kind != "HAC":
        return np.asarray(inflation)
    columns = np.flatnonzero(fit.solution.estimable)
    allowed = fit.covariance.errors[columns] / fit.covariance_as("classical").errors[columns]
    return np.asarray(inflation / allowed)


def _longer_lags(evidence: Evidence, residuals: Floats) -> Judgement:
    """A season, or whatever AR(1) errors leave: the largest autocorrelation up to two dozen rows apart."""
    fit, lags = evidence.fit, np.arange(1, min(MOST_LAGS, len(residuals) // 4) + 1)
    correlations = _lagged_products(residuals, len(lags))[1:] / (residuals @ residuals or 1)
    worst, time = int(np.argmax(np.abs(correlations))), str(fit.options.time)
    if chdtrc(1, len(residuals) * correlations[worst] ** 2) * len(lags) > ALPHA:
        return plainly("pass", "no_lag")
    # A season shows as strongly at its multiples, and the shortest is the one to name.
    worst = int(np.argmax((lags[worst] % lags == 0) & (correlations / correlations[worst] >= AS_STRONG)))
    is_slight = abs(correlations[worst]) < SEASONAL_RHO or fit.covariance.lags >= lags[worst]
    seen = fact("lag", lag=int(lags[worst]), rho=float(correlations[worst]), is_slight=is_slight)
    return Judgement("note", [seen], (time,)) if is_slight else _doubt("fail", time, seen)
