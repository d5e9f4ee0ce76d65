"""Are the hazards proportional, is the distribution right, and do the chances at the horizon hold?"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from regreport.core.errors import RegreportError
from regreport.diagnostics.checks.judgement import Fact, Judgement, fact, merged, plainly
from regreport.diagnostics.events.calibration import horizon_calibration
from regreport.diagnostics.events.distribution import misfit_of, rival_gain, widening_of
from regreport.diagnostics.events.hazards import Drift, with_periods
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect
from regreport.diagnostics.thresholds import (
    CERTAIN,
    CURVE_GAP,
    DOUBTED,
    DRIFT_LEVEL,
    HAZARD_DRIFT,
    LARGE_GAP,
    LARGE_GAP_SHARE,
    RARE_GAP_SHARE,
    RIVAL_GAIN,
    ROWS_PER_TERM,
    SPREAD_RATIO,
    SURE,
)
from regreport.families.events.curves import kaplan_meier
from regreport.inference.events.curves import sample_spells, times_family
from regreport.inference.events.ratios import ratios_of
from regreport.inference.fit import Fit, fit_model
from regreport.inference.questions import levels_of


def judge_hazards(evidence: Evidence) -> Judgement:
    if not (drifts := evidence.proportionality.drifts):
        return plainly("skipped", "no_ratio")
    sure = [drift for drift in drifts if drift.p_value * len(drifts) < DRIFT_LEVEL]
    sure = [drift for drift in sure if evidence.proportionality.steady_p(drift) < DRIFT_LEVEL]
    if failed := [drift for drift in sure if drift.size >= HAZARD_DRIFT and not drift.is_split]:
        change = evidence.proportionality.change(failed)
        facts = [_course(evidence, failed, change), fact("only_average", drifts=failed, change=change)]
        return Judgement("fail", facts, _names(failed), harms=("effects", "predictions"))
    large = [d for d in drifts if d.p_value * len(drifts) < DOUBTED and d.size >= HAZARD_DRIFT]
    if doubted := [drift for drift in large if not drift.is_split]:
        # With a focus, another predictor's drift says little of the answer.
        focus = evidence.fit.options.focus
        bears = not focus or any(focus in drift.term.variables for drift in doubted)
        return Judgement(
            "note", [fact("suggestive", drifts=doubted)], _names(doubted), harms=("effects",) if bears else ()
        )
    if large or sure:
        return Judgement(
            "note", [fact("within" if large else "slight", drifts=large or sure)], _names(large or sure)
        )
    return plainly("pass", "constant")


def _names(drifts: list[Drift]) -> tuple[str, ...]:
    """A variable's own name, where a term has only that one."""
    return tuple(dict.fromkeys(d.term.name if d.term.variables[1:] else d.term.variables[0] for d in drifts))


def _course(evidence: Evidence, failed: list[Drift], change: float | None) -> Fact:
    """The surest term's ratio before and after the change, from a fit that has both."""
    fit, (variable, *others) = evidence.on_sample, failed[0].term.variables
    with suppress(RegreportError):
        if change is not None and not others:
            formula = with_periods(fit.design.formula, [drift.term for drift in failed], change)
            pairs = [
                pair for pair in ratios_of(fit_model(fit.dataset, formula, fit.options), variable) if pair[1:]
            ]
            if pairs := [pair for pair in pairs if all(ratio.low > 0 for ratio in pair)]:
                early, late = max(pairs, key=lambda pair: pair[0].distance(pair[1]))
                return fact("changes", early=early, late=late, change=change, others=failed[1:])
    return fact("differs", drifts=failed)


def judge_distribution(evidence: Evidence) -> Judgement:
    fit = evidence.on_sample
    if (misfit := misfit_of(fit)) is None:
        return plainly("skipped", "too_few")
    harms: tuple[Aspect, ...] = ("effects", "predictions", "ranges")
    found, rival = [], rival_gain(fit)
    better = [fact("rival", title=rival[0])] if rival and rival[1] > RIVAL_GAIN else []
    if better or misfit.p_value < SURE:
        facts = [fact("misfit", gap=misfit.gap)]
        seen = 1 - (fit.statistics.censored or 0) / fit.dataset.rows_used
        is_large = misfit.gap >= min(CURVE_GAP, RARE_GAP_SHARE * seen if fit.family.kind == "events" else 1)
        found.append(
            Judgement("fail", [*facts, *better], harms=harms)
            if is_large
            else Judgement("note", [*facts, fact("slight")])
        )
    if (widening := widening_of(fit)) and widening.p_value < SURE and widening.ratio >= SPREAD_RATIO:
        spread = fact("spread", label=fit.design.labels[widening.column], ratio=widening.ratio)
        found.append(Judgement("fail", [spread], (fit.design.term_of(widening.column).name,), harms=harms))
    return merged(found) if found else plainly("pass", "fits")


def thin_horizon(fit: Fit) -> Judgement | None:
    """Too few are followed as far as the horizon: of all the rows, or of a level of the focus."""
    if fit.family.kind != "events":
        return None
    spells, horizon, focus = sample_spells(fit), np.array([times_family(fit).horizon]), fit.options.focus
    spells = replace(spells, weight=np.full(len(spells.stop), fit.dataset.rows_used / len(spells.stop)))
    if (left := float(spells.at_risk(horizon)[0])) < min(ROWS_PER_TERM, spells.weight.sum() / 10):
        return Judgement(
            "note", [fact("horizon", left=round(left), level="")], harms=("effects", "predictions")
        )
    if focus and fit.design.stratifies(focus):
        for name, value in levels_of(fit, focus).items():
            own = spells.take((fit.dataset.sample[focus] == value).to_numpy())
            if len(own.stop) and own.stop.max() < horizon[0] and kaplan_meier(own)(horizon[0]) > 0:
                return Judgement(
                    "note", [fact("horizon", left=0, level=name)], harms=("effects", "predictions")
                )
    return None


def judge_horizon(fit: Fit) -> Judgement:
    if fit.stopped_short:
        return plainly("skipped", "unconverged")
    if not fit.design.formula.predictors:
        return plainly("skipped", "no_predictors")
    if fit.problem.sample.entry is not None:
        return plainly("skipped", "spells")
    if (found := horizon_calibration(fit)) is None:
        return plainly("skipped", "few_events")
    # Its test takes the rows as independent.
    if found.p_value >= CERTAIN or fit.options.cluster:
        return plainly("pass", "holds") if found.p_value >= SURE else plainly("note", "may_miss", found=found)
    risk = 1 - float(np.average(found.observed, weights=found.rows))
    if found.gap < min(LARGE_GAP, LARGE_GAP_SHARE * risk):
        return plainly("note", "misses_slightly", found=found)
    own = horizon_calibration(fit, held_out=False)
    if own and own.p_value >= SURE:
        return Judgement("note", [fact("misses", found=found), fact("unseen_only")], harms=("predictions",))
    return Judgement("fail", [fact("misses", found=found)], harms=("predictions",))
