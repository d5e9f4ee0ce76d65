"""Phrases for times, and for the ratios of hazards and of times."""

from regreport.core.words import number
from regreport.design.expressions import name_of
from regreport.diagnostics.naming import in_units, value_texts
from regreport.families.events.base import follow_of
from regreport.families.events.reading import time_text
from regreport.inference.events.curves import times_family
from regreport.inference.events.ratios import Ratio
from regreport.inference.fit import Fit


def when(fit: Fit, time: float | None = None, about: bool = False) -> str:
    """`90 days`, or `a time of 90` where the data name no unit. By default, the horizon."""
    family = times_family(fit)
    time = family.horizon if time is None else time
    text = f"about {time_text(time)}" if about else time_text(time)
    return f"{text} {family.unit[:-1] if time == 1 else family.unit}" if family.unit else f"a time of {text}"


def time_name(fit: Fit) -> str:
    """For an axis, or a heading."""
    name, unit = name_of(follow_of(fit.design).stop), times_family(fit).unit
    return name if not unit or unit[:-1] in name.lower() else f"{name} ({unit})"


def lasting(fit: Fit, length: float) -> str:
    """`38.4 days`, or the number alone."""
    return f"{number(length)} {times_family(fit).unit}".strip()


def chance_name(fit: Fit) -> str:
    return f"the chance of no event by {when(fit)}"


def ratio_text(value: float) -> str:
    """Two decimals, and a third where they would hide which side of 1 it is on."""
    return number(value, 2 + (value >= 1) + (abs(value - 1) < 0.01)) if value != 1 else "1"


def move_text(fit: Fit, ratio: Ratio) -> str:
    column = fit.dataset.columns[ratio.variable]
    if ratio.levels:
        return f"where {ratio.variable} is {ratio.levels[1]} rather than {ratio.levels[0]}"
    if ratio.step:
        return f"for each increase of {in_units(ratio.step, column, exact=True)} in {ratio.variable}"
    return f"for a rise in {ratio.variable} from {' to '.join(value_texts([ratio.start, ratio.end], column))}"


def course(early: Ratio, late: Ratio) -> str:
    """What an effect does from one period to the next."""
    if early.sign * late.sign < 0:
        return "reverses"
    if not early.distance(late) > 0.5:  # the two are within chance of each other
        return ""
    first, second = (max(ratio.value, 1 / ratio.value) for ratio in (early, late))
    if (early.value > 1) != (late.value > 1) and not (early.sign or late.sign):
        return "changes"
    is_crossed = (early.value > 1) != (late.value > 1)
    return "fades" if (early.sign if is_crossed else second < first) else "grows" if early.sign else "sets in"
