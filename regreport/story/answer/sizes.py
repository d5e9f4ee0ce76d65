"""The size of an effect in words, with its interval."""

import math

import numpy as np

from regreport.core.words import digits_apart, number, number_beside
from regreport.diagnostics.naming import interval_text, response_amount
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.inference.focus import Focus
from regreport.inference.lead import slope_step
from regreport.story.effects.phrases import mean_name
from regreport.story.voice import Voice


def in_points(fit: Fit) -> bool:
    """Whether the mean is a probability."""
    return bool(fit.family.gives_chances or fit.outcome.trials)


def step_of(fit: Fit, focus: Focus) -> float:
    return 1.0 if focus.pairs else slope_step(fit, focus.variable)


def move_phrase(voice: Voice, focus: Focus, term: str) -> str:
    if focus.pairs:
        return voice.rather(focus.variable, *focus.pairs[term])
    return f"for {voice.increase(focus.variable, step_of(voice.fit, focus))}"


def scaled(voice: Voice, focus: Focus, value: float) -> float:
    """As sentences give it: for their step of the focus, and in points."""
    return value * step_of(voice.fit, focus) * (100 if in_points(voice.fit) else 1)


def shift(voice: Voice, focus: Focus, value: float, with_unit: bool = True) -> str:
    """`3.2 kg higher`."""
    if not value:
        return "the same" if with_unit else "0"
    size = abs(scaled(voice, focus, value))
    amount = f"{number(size)} percentage points" if in_points(voice.fit) else response_amount(size, voice.fit)
    return f"{amount if with_unit else number(size)} {'higher' if value > 0 else 'lower'}"


def span(voice: Voice, focus: Focus, low: float, high: float, with_points: bool = False) -> str:
    """`1.2 to 3.4 lower`, or `1.2 lower to 0.3 higher`."""
    low, high = scaled(voice, focus, low), scaled(voice, focus, high)
    below, above = number_beside(abs(low), high), number_beside(abs(high), low)
    unit = " percentage points" if with_points and in_points(voice.fit) else ""
    if low < 0 < high:
        return f"{below}{unit} lower to {above} higher"
    return f"{below} to {above}{unit} higher" if high > 0 else f"{above} to {below}{unit} lower"


def with_interval(voice: Voice, focus: Focus, figure: Figure) -> str:
    if math.isnan(figure.estimate):
        return "not estimable"
    text = shift(voice, focus, figure.estimate)
    if not figure.conf_low < figure.conf_high:
        return text
    return f"{text} ({voice.interval} {span(voice, focus, figure.conf_low, figure.conf_high)})"


def change_clause(voice: Voice, focus: Focus, figure: Figure) -> str:
    size, move = shift(voice, focus, figure.estimate), move_phrase(voice, focus, figure.term)
    return f"{mean_name(voice)} is {size} {move}{margin_clause(voice, focus, figure)}"


def margin_clause(voice: Voice, focus: Focus, figure: Figure) -> str:
    if not figure.conf_low < figure.conf_high:
        return ""
    doubt = "" if figure.sign else ", which could be chance"
    return f"{doubt} ({voice.interval} {span(voice, focus, figure.conf_low, figure.conf_high)})"


def gap_phrase(voice: Voice, split: Focus, gap: Figure) -> str:
    if gap.kind:
        return f"the difference of differences, as a {gap.kind}, is {ratio_with_interval(voice, split, gap)}"
    name = "difference of differences" if split.pairs else "difference between the slopes"
    estimate, low, high = (scaled(voice, split, v) for v in (gap.estimate, gap.conf_low, gap.conf_high))
    amount = (
        f"{number(estimate)} percentage points"
        if in_points(voice.fit)
        else response_amount(estimate, voice.fit)
    )
    return f"the {name} is {amount}" + (
        f" ({voice.interval} {interval_text(low, high)})" if low < high else ""
    )


def ratio_with_interval(voice: Voice, focus: Focus, ratio: Figure) -> str:
    ends = np.log(np.maximum([ratio.estimate, ratio.conf_low, ratio.conf_high], 1e-300))
    value, low, high = np.exp(np.minimum(step_of(voice.fit, focus) * ends, 700)).tolist()
    bracket = f" ({voice.interval} {interval_text(low, high)})" if low < high else ""
    return number(value, digits_apart(low, high)) + bracket
