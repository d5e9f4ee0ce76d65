"""What a Tobit model says of the values beyond its limits."""

import math

import numpy as np

from regreport.analysis import Analysis
from regreport.core.words import listing, number, trimmed
from regreport.diagnostics.naming import response_amount, value_texts
from regreport.inference.fit import Fit
from regreport.inference.focus import unit_step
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
        is_turned = lead.figure.term == " - ".join(effect.levels)
        share, move = (
            (-1, voice.rather(name, *effect.levels[::-1]))
            if is_turned
            else (1, voice.rather(name, *effect.levels))
        )
    elif effect.straight:
        share, move = (
            unit_step(fit, name) / (effect.end - effect.start),
            f"for {voice.increase(name, unit_step(fit, name))}",
        )
    else:
        move = (
            f"for a rise in {voice.name(name)} from "
            f"{' to '.join(value_texts([effect.start, effect.end], fit.dataset.columns[name]))}"
        )
    change, (low, high) = share * effect.estimate, np.sort([share * effect.low, share * effect.high])
    ends = (
        f"{number(-low)} lower to {number(high)} higher"
        if low <= 0 <= high
        else " to ".join(map(number, sorted([abs(low), abs(high)])))
    )
    return [
        *usual,
        f"{recorded} Were it not cut off, it would be {response_amount(abs(change), fit)} "
        f"{'higher' if change > 0 else 'lower'} {move} ({voice.interval} {ends}).",
    ]
