"""What a Tobit model says of the values beyond its limits."""

import math

from regreport.analysis import Analysis
from regreport.core.words import listing, number, trimmed
from regreport.diagnostics.naming import response_amount
from regreport.inference.fit import Fit
from regreport.inference.questions import unit_step
from regreport.story.voice import Voice


def limits_text(fit: Fit) -> str:
    ends = (end for _, end in sorted(getattr(fit.design.formula.response, "settings", ())))
    return listing((trimmed(number(end, 6)) for end in ends), conjunction="or")


def with_uncensored(analysis: Analysis, voice: Voice, usual: list[str]) -> list[str]:
    """The answer is about the values as recorded, and the coefficients are about those before censoring."""
    fit, lead = voice.fit, analysis.lead
    if lead.variable is None:
        return usual
    recorded = f"These figures are for {voice.response} as recorded, which stops at {limits_text(fit)}."
    own = [effect for effect in analysis.effects if effect.variable == lead.variable]
    if len(own) != 1 or lead.by or lead.kind == "test" or math.isnan((effect := own[0]).low):
        return [*usual, recorded]
    share, name = 1.0, effect.variable
    if effect.levels:
        order = -1 if lead.figure.term == " - ".join(effect.levels) else 1
        share, move = order, voice.rather(name, *effect.levels[::order])
    elif effect.straight:
        share, move = unit_step(fit, name) / (effect.end - effect.start), voice.per_step(name)
    else:
        move = f"for {voice.rise(name, effect.start, effect.end)}"
    change, (low, high) = share * effect.estimate, sorted([share * effect.low, share * effect.high])
    size = f"{response_amount(abs(change), fit)} {'higher' if change > 0 else 'lower'}"
    return [*usual, f"{recorded} Were it not cut off, it would be {size} {move}{voice.bracket(low, high)}."]
