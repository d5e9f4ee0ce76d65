"""Why an adjusted effect can point the other way from the raw one."""

from __future__ import annotations

from collections.abc import Sequence

from regreport.inference.effects import Effect
from regreport.inference.fit import Fit
from regreport.inference.views.changes import find_reversal
from regreport.story.effects.odds import subject


def reversal_sentence(fit: Fit, effects: Sequence[Effect]) -> str:
    if (found := find_reversal(fit, effects)) is None:
        return ""
    effect, name = found.effect, found.effect.variable
    which = f"{name} = {effect.levels[1]}" if effect.levels else f"a higher {name}"
    what = f"chance that {subject(fit)}" if fit.outcome.event else fit.outcome.name
    raw, adjusted = ("lower", "higher") if effect.estimate > 0 else ("higher", "lower")
    return (
        f"Unadjusted, {which} goes with a {raw} {what}, not a {adjusted} one. The sign turns mainly because "
        f"{name} goes with {found.cause}, which the model holds fixed."
    )
