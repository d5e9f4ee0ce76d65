"""Why an adjusted effect can point the other way from the raw one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regreport.inference.effects import Effect, term_values
from regreport.inference.fit import Fit
from regreport.story.effects.odds import subject

CLEAR = 2.0  # standard errors of the raw correlation


def reversal_sentence(fit: Fit, effects: Sequence[Effect]) -> str:
    """For the first predictor whose raw and adjusted associations are both clear, and opposite."""
    sample, frame, design = fit.problem.sample, fit.dataset.sample, fit.design
    if fit.outcome.width > 1 or design.groups or design.offsets or len(design.formula.predictors) < 2:
        return ""
    for effect in sorted(effects, key=lambda effect: effect.variable != fit.options.focus):
        name, sign = effect.variable, int(effect.low > 0) - int(effect.high < 0)
        if not sign or effect.interacts or not (effect.levels or effect.straight):
            continue
        rows = (
            frame[name].isin([effect.start, effect.end]).to_numpy()
            if effect.levels
            else np.ones(len(frame), bool)
        )
        x = (frame[name] == effect.end if effect.levels else frame[name]).to_numpy(float)[rows]
        x, y = x - x.mean(), sample.y[rows]
        if not sign * (x @ y) < -CLEAR * np.linalg.norm(x) * y.std():
            continue
        others = [other for other in design.formula.predictors if other != name]
        cause = min(others, key=lambda other: sign * x @ term_values(fit, other)[rows, 0])
        which = f"{name} = {effect.levels[1]}" if effect.levels else f"a higher {name}"
        what = f"chance that {subject(fit)}" if fit.outcome.event else fit.outcome.name
        raw, adjusted = ("lower", "higher")[::sign]
        return (
            f"Unadjusted, {which} goes with a {raw} {what}, not a {adjusted} one. The sign turns mainly "
            f"because "
            f"{name} goes with {cause}, which the model holds fixed."
        )
    return ""
