"""Is the family right for this response: its limits, its variance, its zeros and its thresholds?"""

import numpy as np
from scipy.special import chdtr, chdtrc, ndtri

from regreport.diagnostics.checks.judgement import Judgement, fact, merged, plainly
from regreport.diagnostics.events.durations import status_column
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect
from regreport.diagnostics.thresholds import (
    CERTAIN,
    ERROR_RATIO,
    EXTRA_ZEROS,
    IMPOSSIBLE,
    SMALL_PILE,
    SURE,
    TOO_LITTLE_VARIANCE,
    TOO_MUCH_VARIANCE,
    UNEQUAL_ODDS,
)
from regreport.families.distributions import Distribution
from regreport.families.two_part import TwoPart
from regreport.inference.fit import Fit

DISPERSION_ALPHA = 0.005


def judge_response(evidence: Evidence) -> Judgement:
    found = []
    if status := status_column(evidence.fit):
        found.append(unfinished(status))
    if kind := evidence.response_kind:
        harms: tuple[Aspect, ...] = (
            ("effects",) if kind.name == "censored" and kind.pile >= IMPOSSIBLE else ()
        )
        harms += ("predictions", "ranges") if kind.outside >= SMALL_PILE else ("ranges",)
        found.append(Judgement("fail" if kind.matters else "note", [fact("kind", kind=kind)], harms=harms))
    return merged(found) if found else plainly("pass", "measurement")


def unfinished(status: str) -> Judgement:
    return Judgement("note", [fact("duration", status=status)], (status,), harms=("effects", "predictions"))


def judge_dispersion(evidence: Evidence) -> Judgement:
    spread = _too_much_or_little(evidence)
    # A hurdle gains on any counts that vary too much, whatever their zeros do.
    zeros = _zeros(evidence.fit) or (None if spread and spread.verdict == "fail" else _zero_part(evidence))
    found = list(filter(None, (spread, _wrong_variance(evidence), zeros)))
    return merged(found) if found[1:] else found[0] if found else plainly("pass", "as_assumed")


def _too_much_or_little(evidence: Evidence) -> Judgement | None:
    """Pearson's, with an error from the rows' own squares, since small counts make it far from χ²."""
    fit, best = evidence.fit, evidence.diagnosis.best
    block = best.space.block
    ratio = fit.statistics.dispersion
    is_classical = fit.covariance.kind == "classical"
    if fit.family.estimates_spread or np.isin(block.y, (0, 1)).all():
        return None
    squares = fit.sample.linearize(fit.solution.coefficients).residual[: len(fit.sample)] ** 2
    if isinstance(family := fit.family, TwoPart):  # the zeros, which it fits, would hide the rest
        parts, y = family.split(fit.predictor), fit.sample.y
        squares = (fit.sample.precision * (y - parts.amount) ** 2 / family.amount_variances(parts))[y > 0]
        if len(squares) <= fit.solution.parameters:
            return None
        ratio = float(squares.sum() / (len(squares) - fit.solution.parameters / 2))
    spare, varies = len(squares) - fit.solution.parameters, fact("varies", ratio=ratio)
    chance = chdtrc(spare, spare * ratio) if ratio > 1 else chdtr(spare, spare * ratio)
    if chance >= DISPERSION_ALPHA or (
        ratio <= 2
        and abs(np.log(ratio)) * squares.mean() * np.sqrt(spare)
        <= -ndtri(10 * DISPERSION_ALPHA) * squares.std()
    ):
        doubt = Judgement("note", [varies, fact("suggestive", ratio=ratio**0.5)], harms=("uncertainty",))
        return (
            doubt if chance < 5 * DISPERSION_ALPHA and ratio >= TOO_MUCH_VARIANCE and is_classical else None
        )
    if TOO_LITTLE_VARIANCE < ratio < TOO_MUCH_VARIANCE:
        return Judgement("note", [varies, fact("slight")])
    # A missed curve adds spread too.
    weight = block.weight * max(fit.statistics.dispersion, 1)
    left = block.family.pearson(block.y, weight, best.predictor) / best.space.spare_rows
    if left < TOO_MUCH_VARIANCE <= ratio and evidence.diagnosis.mean and evidence.diagnosis.mean.matters:
        return Judgement("note", [varies, fact("from_shape")])
    if not is_classical:
        return Judgement("note", [varies, fact("allowed")], harms=("ranges",))
    # That is no measure of the errors of a zero part, or of those that rest on the groups.
    errors = [fact("errors", low=ratio**0.5, high=ratio**0.5)] if fit.solution.bread is None else []
    return Judgement("fail", [varies, *errors], harms=("uncertainty", "ranges"))


def _wrong_variance(evidence: Evidence) -> Judgement | None:
    """Where the dispersion is estimated, it can still differ between rows in a way that matters."""
    fit, (low, high) = evidence.fit, evidence.error_ratios
    spare = fit.statistics.df_residual / max(fit.solution.parameters, 1)
    if not fit.family.estimates_spread or high < ERROR_RATIO + 2 / np.sqrt(spare):
        return None
    return Judgement(
        "fail", [fact("other_variance"), fact("errors", low=max(low, 1), high=high)], harms=("uncertainty",)
    )


def law_of(fit: Fit) -> Distribution:
    rows = fit.examined
    return fit.family.predictive(rows.predictor(fit.solution.coefficients), rows.precision, fit.scale**2)


def _zero_part(evidence: Evidence) -> Judgement | None:
    """A missed curve gives a hurdle something to gain too."""
    if (evidence.diagnosis.mean and evidence.diagnosis.mean.matters) or not (found := evidence.zero_part):
        return None
    seen = fact("zero_part", found=found)
    if not found.matters:
        return Judgement("note", [seen, fact("slight_gain")])
    return Judgement("fail", [seen], harms=("effects", "ranges") if found.moves_answer else ("ranges",))


def _zeros(fit: Fit) -> Judgement | None:
    law, y = law_of(fit), fit.problem.sample.y
    if not law.is_discrete or fit.family.has_scale:
        return None
    chances = np.exp(law.log_density(0 * y))
    seen, expected = float(np.mean(y == 0)), float(chances.mean())
    if seen - expected < max(EXTRA_ZEROS, -ndtri(CERTAIN) * np.sqrt(chances @ (1 - chances)) / len(y)):
        return None
    return Judgement("fail", [fact("zeros", seen=seen, expected=expected)], harms=("ranges",))


def judge_proportional_odds(evidence: Evidence) -> Judgement:
    if not (found := evidence.departures):
        return plainly("skipped", "no_thresholds")
    if not (
        sure := sorted((one for one in found if one.p_value < SURE / len(found)), key=lambda one: -one.size)
    ):
        return plainly("pass", "alike")
    terms = tuple(one.term.name for one in sure)
    differs = fact("differs", terms=terms, worst=sure[0])
    if sure[0].size < UNEQUAL_ODDS:
        return Judgement("note", [differs, fact("fair_summary")], terms)
    return Judgement("fail", [differs, fact("only_average")], terms, harms=("effects", "predictions"))
