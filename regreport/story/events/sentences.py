"""The answer about a time to an event: the ratio, the chance of no event, and the time gained."""

import math
from collections.abc import Collection, Sequence

from regreport.analysis import Analysis
from regreport.core.words import capitalized, digits_apart, listing, number, percent, sentences
from regreport.diagnostics.naming import value_texts
from regreport.inference.events.contrasts import Survival
from regreport.inference.events.curves import overall_curve, times_family
from regreport.inference.events.ratios import Ratio, ratios_between, ratios_of
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.inference.focus import Focus
from regreport.inference.questions import unit_step
from regreport.story.effects.phrases import (
    LEVELS_SPELLED_OUT,
    averaged_sentence,
    first_few,
    ranked,
    turning_sentence,
)
from regreport.story.findings.times import chance_name, course, lasting, ratio_text, when
from regreport.story.voice import Voice, level

MOST_PARTS, DOUBLE = 4, 2.0


def event_name(fit: Fit) -> str:
    return f"the event ({times_family(fit).event_name})"


def _move(voice: Voice, ratio: Ratio) -> str:
    if ratio.levels:
        return voice.rather(ratio.variable, *ratio.levels)
    if ratio.step:
        return f"for {voice.increase(ratio.variable, ratio.step)}"
    return f"for {voice.rise(ratio.variable, ratio.start, ratio.end)}"


def _relative(fit: Fit, value: float) -> str:
    """`40% lower`, or `2.5 times as long`."""
    more, less, far = (
        ("higher", "lower", "high") if fit.family.has_baseline else ("longer", "shorter", "long")
    )
    if value >= DOUBLE:
        return f"{number(value, 2)} times as {far}"
    return f"{percent(abs(value - 1))} {more if value > 1 else less}"


def _subject(voice: Voice, is_first: bool = False) -> str:
    event = event_name(voice.fit) if is_first else "the event"
    if not voice.fit.family.has_baseline:
        return f"the time to {event}"
    return f"the risk of {event} at any moment" if voice.plain else f"the hazard of {event}"


def _figure(voice: Voice, ratio: Ratio) -> str:
    """A ratio with its interval or, in plain words, the change that it stands for."""
    if not 0 < ratio.value < math.inf:
        return "not estimable"
    size = _relative(voice.fit, ratio.value) if voice.plain else _within(ratio, ratio.value)
    return size + _ends(voice, ratio)


def _within(ratio: Ratio, value: float) -> str:
    """With the digits that tell the ends of the interval apart."""
    is_narrow = ratio_text(ratio.low) == ratio_text(ratio.high)
    return number(value, digits_apart(ratio.low, ratio.high)) if is_narrow else ratio_text(value)


def _ends(voice: Voice, ratio: Ratio) -> str:
    low, high = ratio.low, ratio.high
    if not low < high:
        return ""
    if not voice.plain:
        ends = f"{_within(ratio, low)} to {_within(ratio, high)}"
    elif high >= DOUBLE:
        ends = f"{number(low, 2)} to {_relative(voice.fit, high)}"
    elif ratio.sign:
        near, far = (low, high) if ratio.sign > 0 else (high, low)
        ends = f"{percent(abs(near - 1))} to {_relative(voice.fit, far)}"
    else:
        ends = f"{_relative(voice.fit, low)} to {_relative(voice.fit, high)}"
    return f" ({voice.interval} {ends})"


def _measure(voice: Voice) -> str:
    return _subject(voice) if voice.plain else f"the {voice.fit.family.link.ratio.lower()}"


def _periods(voice: Voice, early: Ratio, late: Ratio) -> str:
    moment, name = when(voice.fit, voice.fit.design.change, about=False), voice.name(early.variable)
    told = f"{_move(voice, early)}, {_measure(voice)} is {_figure(voice, early)} up to"
    if verb := course(early, late):
        return (
            f"The effect of {name} {verb} after {when(voice.fit, voice.fit.design.change, about=True)}: "
            f"{told} then, and {_figure(voice, late)} after."
        )
    return f"{capitalized(told)} {moment}, and {_figure(voice, late)} after."


def _one_move(voice: Voice, ratios: Sequence[Ratio], leads: bool = False) -> str:
    fit, (ratio, *later) = voice.fit, ratios
    if later:
        return _periods(voice, ratio, later[0])
    if not 0 < ratio.value < math.inf:
        return voice.not_estimable(ratio.variable, "its estimate is infinite")
    doubt = ", which could be chance" if ratio.low <= 1 <= ratio.high else ""
    if not leads:
        return f"{capitalized(_move(voice, ratio))}, {_measure(voice)} is {_figure(voice, ratio)}{doubt}."
    held = voice.adjusted if fit.design.formula.predictors[1:] else ""
    opening = capitalized(f"{held}{_subject(voice, True)}")
    told = f"{opening} is {_relative(fit, ratio.value)} {_move(voice, ratio)}{doubt}"
    if voice.plain:
        return f"{told}{_ends(voice, ratio)}."
    return f"{told}: a {fit.family.link.ratio.lower()} of {_figure(voice, ratio)}."


def _levels(voice: Voice, found: Sequence[Sequence[Ratio]]) -> str:
    first = found[0][0]
    assert first.levels
    opening = (
        f"Compared with where {voice.name(first.variable)} is {level(first.levels[0])}, {_measure(voice)}"
    )

    def told(period: int) -> str:
        own = {level(r.levels[1]): r for ratios in found if (r := ratios[period]).levels}
        known = sorted((name for name in own if own[name].value > 0), key=lambda name: own[name].value)
        if len(own) <= LEVELS_SPELLED_OUT or not known[1:]:
            return f"is {listing((f'{_figure(voice, r)} for {name}' for name, r in own.items()), MOST_PARTS)}"
        return (
            "runs from "
            f"{' to '.join(f'{_figure(voice, own[name])} for {name}' for name in (known[0], known[-1]))}"
        )

    if not found[0][1:]:
        return f"{opening} {told(0)}."
    return f"{opening} up to {when(voice.fit, voice.fit.design.change)} {told(0)}. After that it {told(-1)}."


def _curved(voice: Voice, ratio: Ratio) -> str:
    if ratio.levels or ratio.step:
        return ""
    return turning_sentence(voice, ratio.variable) or "The relation is not straight, so other steps differ."


def ratio_sentence(voice: Voice, variable: str) -> str:
    if voice.fit.design.stratifies(variable):
        name = voice.name(variable)
        if voice.plain:
            return f"The risk runs its own course for each {name}."
        return f"Each {name} has a baseline hazard of its own, and so no hazard ratio."
    if not (found := [ratios for ratios in ratios_of(voice.fit, variable) if ratios]):
        return ""
    text = _levels(voice, found) if found[1:] else _one_move(voice, found[0])
    return sentences(text, _curved(voice, found[0][0]), averaged_sentence(voice, variable))


def effect_sentences(analysis: Analysis, limit: int, plain: bool, names: Collection[str]) -> list[str]:
    voice = Voice(analysis.view, plain)
    order = ranked(voice.fit, [effect for effect in analysis.effects if effect.variable in names])
    order += [name for name in names if voice.fit.design.only_stratifies(name)]
    return first_few(voice, order, limit, lambda name: ratio_sentence(voice, name))


def _in_points(voice: Voice, change: Figure, step: float = 1.0) -> str:
    """`3.2 percentage points higher`, with its interval."""
    scale, way = 100 * step, "higher" if change.estimate > 0 else "lower"
    bracket = voice.bracket(scale * change.conf_low, scale * change.conf_high)
    return f"{number(scale * abs(change.estimate))} percentage points {way}{bracket}"


def _names(voice: Voice, found: Survival) -> list[str]:
    if found.is_number:
        return value_texts(list(found.values.values()), voice.fit.dataset.columns[found.variable])
    return [level(name) for name in found.values]


def _chances(voice: Voice, found: Survival) -> str:
    (before, after, change), (first, second) = found.chances, _names(voice, found)
    if math.isnan(change.estimate):
        return ""
    adjusted = "adjusted " if voice.fit.design.formula.predictors[1:] and not voice.plain else ""
    return (
        f"The {adjusted}chance of no event by {when(voice.fit)} is {percent(after.estimate)} where "
        f"{voice.name(found.variable)} is {second} and {percent(before.estimate)} where it is {first}: "
        f"{_in_points(voice, change)}."
    )


def _slope(voice: Voice, variable: str, slope: Figure) -> str:
    if math.isnan(slope.estimate):
        return ""
    change = _in_points(voice, slope, unit_step(voice.fit, variable))
    return f"{capitalized(voice.per_step(variable))}, the chance is on average {change}."


def _time_gained(voice: Voice, found: Survival) -> str:
    fit, names, (*means, change) = voice.fit, _names(voice, found), found.times
    if any(math.isnan(mean.estimate) for mean in means):
        return ""
    opening = f"Up to then, the {'average' if voice.plain else 'mean'} time with no event"
    if means[2:]:
        low, *_, high = sorted(zip((mean.estimate for mean in means), names, strict=True))
        return (
            f"{opening} runs from {lasting(fit, low[0])} for {low[1]} to {lasting(fit, high[0])} for "
            f"{high[1]}."
        )
    size, way = lasting(fit, abs(change.estimate)), "longer" if change.estimate > 0 else "shorter"
    span = voice.bracket(change.conf_low, change.conf_high, "longer", "shorter")
    if times_family(fit).unit:
        return f"{opening} is {size} {way}{span}."
    return f"{opening} is {way} by {size}{span}, in the same units."


def _by_part(voice: Voice, split: Focus) -> str:
    """The ratio in each part, where there is one for each of a few."""
    ratios = [ratio for ratio in split.ratios if split.contrast in (None, ratio.term)]
    if voice.plain or not 1 < len(ratios) <= MOST_PARTS or len({(r.term, r.kind) for r in ratios}) > 1:
        return ""
    step, name = unit_step(voice.fit, split.variable), voice.name(str(split.by))
    each = (
        Ratio(r.term, 0, 0, None, step, r.estimate**step, r.conf_low**step, r.conf_high**step) for r in ratios
    )
    told = (
        f"{_figure(voice, own)} if {'it' if place else name} is {level(str(ratios[place].by))}"
        for place, own in enumerate(each)
    )
    return f"The {ratios[0].kind} is {listing(told)}."


def overall_sentence(fit: Fit) -> str:
    curve = overall_curve(fit)
    median = f", and half have had it by {when(fit, curve.median)}" if curve.median < math.inf else ""
    chance = percent(float(curve(times_family(fit).horizon)))
    if times_family(fit).horizon > times_family(fit).followed:
        return ""
    return f"Over all rows, {chance_name(fit)} is {chance}{median}."


def answer_sentences(analysis: Analysis, voice: Voice, usual: list[str]) -> list[str]:
    """`usual` tell the chance at the horizon as they would tell any mean."""
    fit, lead, found = voice.fit, analysis.lead, analysis.survival
    if (variable := lead.variable) is None:
        return [*usual, overall_sentence(fit)]
    if lead.by or lead.split:
        return [*usual, _by_part(voice, lead.split) if lead.split else ""]
    if found is None or len(found.values) > 2:
        ratios = "" if fit.design.stratifies(variable) else ratio_sentence(voice, variable)
        return [*usual, _time_gained(voice, found) if found and lead.pooled else "", ratios]
    (first, start), (second, end) = found.values.items()
    levels = None if found.is_number else (first, second)
    rest = [_chances(voice, found), _time_gained(voice, found)]
    if not (own := ratios_between(fit, variable, start, end, levels)):
        return list(filter(None, rest)) or usual
    told = [_one_move(voice, own, leads=True)]
    if (
        lead.kind == "test" and not own[1:] and lead.figure.p_value >= 0
    ):  # one ratio tells only part of a curve
        told = [usual[0], _one_move(voice, own)]
    if times_family(fit).is_proportional and not (voice.plain or fit.draws) and own[0].value > 0:
        (hazard,) = ratios_between(fit, variable, start, end, levels, as_hazard=True)
        told.append(f"That is a hazard ratio of {_figure(voice, hazard)}.")
    told += [_curved(voice, own[0]), averaged_sentence(voice, variable)]
    if analysis.focus and found.is_number:  # the answer's own number is that slope
        rest.append(_slope(voice, variable, analysis.focus.asked[0]))
    return [*told, *rest]


def answer_caveats(fit: Fit) -> list[str]:
    family, found = times_family(fit), []
    if family.others[1:]:
        found.append(
            f"Every other status ({listing(family.others, 4)}) is taken as censored. If one of them rules "
            "the event out, as death does a relapse, the chances overstate how many will have the event."
        )
    if family.has_starts:
        found.append(
            "The chances and mean times are for a case that keeps a row's values from the start, averaged "
            "over the rows. Where the values change along the way, rely on the hazard ratios."
        )
    return found
