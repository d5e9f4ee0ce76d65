"""Why an adjusted effect can point the other way from the raw one."""

from __future__ import annotations

from collections.abc import Sequence

from regreport.inference.effects import Effect
from regreport.inference.fit import Fit
from regreport.inference.views.changes import find_reversal
from regreport.story.effects.odds import event_clause
from regreport.story.voice import Voice, level


def reversal_sentence(fit: Fit, effects: Sequence[Effect]) -> str:
    if (found := find_reversal(fit, effects)) is None:
        return ""
    voice, effect = Voice(fit), found.effect
    name = voice.name(effect.variable)
    which = f"is {level(effect.levels[1])}" if effect.levels else "is higher"
    what = f"the chance that {event_clause(fit)}" if fit.outcome.event else voice.response
    raw, adjusted = ("lower", "higher") if effect.estimate > 0 else ("higher", "lower")
    return (
        f"Unadjusted, {what} tends to be {raw}, not {adjusted}, where {name} {which}. The sign turns mainly "
        f"because {name} goes with {voice.name(found.cause)}, which the model holds fixed."
    )
