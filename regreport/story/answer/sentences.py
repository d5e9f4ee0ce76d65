"""The lead in words."""

import math
from collections.abc import Sequence

import numpy as np

from regreport.analysis import Analysis
from regreport.core.words import capitalized, listing, number, percent
from regreport.diagnostics.naming import response_amount, response_name, value_text
from regreport.inference.figures import Figure
from regreport.inference.focus import Focus
from regreport.inference.lead import Lead, has_short_step, is_unseen, median_test
from regreport.inference.views.changes import is_even
from regreport.story.answer.sizes import (
    change_clause,
    gap_phrase,
    in_points,
    move_phrase,
    ratio_with_interval,
    shift,
    with_interval,
)
from regreport.story.effects.amounts import step_sentence
from regreport.story.effects.phrases import lone_step, mean_name, turning_sentence, varying
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.voice import Voice, level

MOST_PARTS, MOST_CLASSES = 4, 8


def lead_sentences(analysis: Analysis, voice: Voice) -> list[str]:
    lead = analysis.lead
    if lead.variable is None:
        return _no_predictor(voice, lead)
    if lead.by:
        return [*_dependence(voice, lead), *_pooled(voice, lead, "Over all rows, ")]
    if lead.pooled is None:
        if lead.kind != "test":
            return narrator_of(voice.fit).sentences(analysis, 1, voice.plain, [lead.variable])
        vague = "They do not settle by how much." if voice.is_clear(lead.figure.p_value) else ""
        return [
            _relation(voice, lead),
            turning_sentence(voice, lead.variable) or step_sentence(voice, lead.variable) or vague,
        ]
    if lead.split is None and not lead.split_p >= 0:
        return _pooled(voice, lead)
    # An average that is flat, or that mixes rises with falls, would hide the finding.
    signs = {np.sign(figure.estimate) for figure in lead.split.asked} if lead.split else set()
    if voice.is_clear(lead.split_p) and (not voice.is_clear(lead.figure.p_value) or {-1, 1} <= signs):
        return [*_dependence(voice, lead), *_pooled(voice, lead, "Over all rows, ")]
    return [*_pooled(voice, lead), *_dependence(voice, lead)]


def remarks(voice: Voice, lead: Lead) -> list[str]:
    """The effect on other scales, or why it is the one that leads."""
    if lead.tried == 1 or lead.variable is None:
        return [_ratio_sentence(voice, lead), _median_sentence(voice, lead)]
    rank = (
        "This is the only clear effect"
        if lead.is_alone
        else "Of the clear effects, this one moves the predictions most"
    )
    is_tested = lead.kind == "test" and not voice.plain
    held = "" if lead.pooled else f", with the other {voice.inputs} held fixed"
    return [
        "" if lead.by else f"{rank}{held}.",
        f"The test allows for having picked this effect from {lead.tried:,} candidates." if is_tested else "",
    ]


def longer_step(analysis: Analysis, voice: Voice) -> str:
    """Where the average slope must not be multiplied up."""
    variable = str(analysis.lead.variable)
    if not has_short_step(voice.fit, analysis.lead) or turning_sentence(voice, variable):
        return ""
    told = narrator_of(voice.fit).sentences(analysis, 1, voice.plain, [variable])
    return " ".join(["It does not add up over longer steps.", *told])


def _no_predictor(voice: Voice, lead: Lead) -> list[str]:
    inputs, p_value = voice.inputs, lead.figure.p_value
    if not lead.tried:
        return [f"The model has no predictor of {voice.response} to report on."]
    names = " with ".join(map(voice.name, lead.closest))
    closest = (
        f"The closest is {'the interaction of ' if lead.closest[1:] else ''}{names}, but among "
        f"{lead.tried:,} candidates chance alone could give one as strong"
    )
    if voice.is_clear(p_value):
        return [
            f"Together the {inputs} are related to {voice.response}{voice.evidence(p_value)}, but the data "
            "cannot single out any one of them.",
            f"{closest}.",
        ]
    return [
        f"None of the {inputs} shows a clear link with {voice.response}.",
        f"{closest}{voice.evidence(p_value)}.",
    ]


def _relation(voice: Voice, lead: Lead) -> str:
    name, p_value = voice.name(str(lead.variable)), lead.figure.p_value
    if not p_value >= 0:
        return f"The model lets {varying(voice)} change with {name}, and has no test of whether it does."
    if voice.is_clear(p_value):
        return f"The data show that {varying(voice)} changes with {name}{voice.evidence(p_value)}."
    return f"The data do not clearly show that {varying(voice)} changes with {name}{voice.evidence(p_value)}."


def _held(voice: Voice, focus: Focus) -> str:
    return voice.adjusted if set(voice.fit.design.formula.predictors) - {focus.variable, *focus.moved} else ""


def _pooled(voice: Voice, lead: Lead, opening: str = "") -> list[str]:
    if (focus := lead.pooled) is None:
        return []
    if focus.main is None:
        return [] if lead.by else [voice.not_estimable(focus.variable, "the classes are separated")]
    if focus.asked[1:]:
        return [
            _overall(voice, focus, lead.figure.p_value, opening or _held(voice, focus)),
            _extent(voice, focus, lead),
            step_sentence(voice, focus.variable),
        ]
    figure, is_curved = focus.main, not focus.pairs and not is_even(voice.fit, focus.variable)
    return [
        capitalized(f"{opening or _held(voice, focus)}{change_clause(voice, focus, figure)}."),
        "That is an average, since the slope is not the same everywhere."
        if is_curved and not (opening or lead.partner)
        else "",
        turning_sentence(voice, focus.variable) if is_curved else "",
        step_sentence(voice, focus.variable) if is_curved and not has_short_step(voice.fit, lead) else "",
    ]


def _overall(voice: Voice, focus: Focus, p_value: float, opening: str) -> str:
    has_classes, name = len(voice.fit.outcome.classes) > 2, voice.name(focus.variable)
    what = f"the chances of the classes of {voice.response}" if has_classes else mean_name(voice)
    what = f"the rate of {voice.response}" if _is_rate(focus) else what
    verb, where = (
        (
            "differ",
            f"by {name}"
            if has_classes or voice.plain
            else f"between the {len(focus.means)} levels of {name}",
        )
        if focus.pairs
        else ("change", f"with {name}")
    )
    if voice.is_clear(p_value):
        claim = verb if has_classes else f"{verb}s"
    else:
        claim = f"{'do' if has_classes else 'does'} not clearly {verb}" if p_value >= 0 else f"may {verb}"
    return capitalized(f"{opening}{what} {claim} {where}{voice.evidence(p_value)}.")


def _is_rate(focus: Focus) -> bool:
    return any(ratio.kind == "rate ratio" for ratio in focus.ratios)


def _extent(voice: Voice, focus: Focus, lead: Lead) -> str:
    """What the test is about, with no claim for any one comparison."""
    means = [mean for mean in focus.means if math.isfinite(mean.estimate)]
    if len(classes := voice.fit.outcome.classes) > 2:
        return _every_class(voice, focus, [] if len({f.term for f in focus.asked}) == 1 else means, classes)
    if not means[1:]:
        return ""
    low, *_, high = sorted(means, key=lambda mean: mean.estimate)
    # A level that is always at a limit has no estimate, yet is the real extreme.
    lacking = listing(level(mean.term) for mean in focus.means if not math.isfinite(mean.estimate))
    aside = f"leaving aside {lacking}, which the model cannot estimate, " if lacking else ""
    if _is_rate(focus):
        times = number(high.estimate / low.estimate)
        return capitalized(
            f"{aside}its estimate is highest for {level(high.term)}, at {times} times that for "
            f"{level(low.term)}, the lowest."
        )
    first, last = ((_mean_text(voice, mean.estimate), mean.term) for mean in (low, high))
    subject = "it" if voice.is_clear(lead.figure.p_value) and not aside else f"{aside}its estimate"
    return capitalized(
        f"{subject} is lowest ({first[0]}) where {voice.name(focus.variable)} is {level(first[1])}, and "
        f"highest ({last[0]}) where it is {level(last[1])}."
    )


def _mean_text(voice: Voice, value: float) -> str:
    if in_points(voice.fit):
        return percent(value)
    column = voice.fit.dataset.columns.get(response_name(voice.fit))
    if column and column.kind == "date":
        return value_text(value, column)
    return f"{number(value)}%" if column and column.unit == "%" else response_amount(value, voice.fit)


def _class(name: str) -> str:
    """A bare number would run into the figures beside it."""
    return f"class {level(name)}" if name[:1].isdigit() else level(name)


def _every_class(voice: Voice, focus: Focus, means: Sequence[Figure], classes: Sequence[str]) -> str:
    if means:
        ranges = {name: sorted(m.estimate for m in means if m.class_ == name) for name in classes}
        told = (
            f"{percent(own[0])} to {percent(own[-1])} for {_class(name)}"
            for name, own in ranges.items()
            if own
        )
        return f"Across its levels, the estimated chance runs from {listing(told, MOST_CLASSES)}."
    known = [figure for figure in focus.asked if math.isfinite(figure.estimate)]
    shifts = (
        f"{shift(voice, focus, figure.estimate, not place)} for {_class(str(figure.class_))}"
        for place, figure in enumerate(known)
    )
    move = capitalized(move_phrase(voice, focus, known[0].term))
    return f"{move}, the estimated chance is {listing(shifts, MOST_CLASSES)}."


def _dependence(voice: Voice, lead: Lead) -> list[str]:
    split, p_value = lead.split, lead.split_p
    others = listing(map(voice.name, lead.by or lead.partner))
    verb = (
        "depends" if voice.is_clear(p_value) else "does not clearly depend" if p_value >= 0 else "may depend"
    )
    name = voice.name(str(lead.variable))
    measure = mean_name(voice) if voice.fit.family.kind == "events" else voice.response
    # Before a treatment, the gap between two groups is nobody's effect.
    subject = (
        f"gap in {measure} between the levels of {name}"
        if split and split.pairs and split.gaps
        else f"effect of {name} on {voice.response}"
    )
    opening = f"The {subject} {verb} on {others}{' together' if lead.by[1:] else ''}"
    if split is None:
        return [f"{opening}{voice.evidence(p_value)}."]
    gap = lead.figure if lead.by and lead.kind != "test" else None
    if gap is None:
        unseen = "That does not show clearly in the averages." if is_unseen(voice.fit, lead) else ""
        return [f"{opening}{voice.evidence(p_value)}.", unseen, _parts(voice, split)]
    return [f"{opening}: {gap_phrase(voice, split, gap)}.", _parts(voice, split)]


def _parts(voice: Voice, split: Focus) -> str:
    """One slope or contrast in each part. More than one is left to the figure."""
    figures = [figure for figure in split.asked if math.isfinite(figure.estimate)]
    if not figures or len({(figure.term, figure.class_) for figure in split.asked}) > 1:
        return ""
    name = voice.name(str(split.by))
    opening = f"{capitalized(move_phrase(voice, split, figures[0].term))}, {mean_name(voice)}"
    if figures[MOST_PARTS:]:
        low, *_, high = sorted(figures, key=lambda figure: figure.estimate)
        return (
            f"{opening} runs from {shift(voice, split, low.estimate)} (if {name} is {level(str(low.by))}) to "
            f"{shift(voice, split, high.estimate)} (if it is {level(str(high.by))})."
        )
    has_room = len(figures) <= (2 if voice.fit.options.by is None else 3)
    told = [
        f"{with_interval(voice, split, f) if has_room else shift(voice, split, f.estimate)} "
        f"if {'it' if place else name} is {level(str(f.by))}"
        for place, f in enumerate(figures)
    ]
    # Commas alone would run a level that is a number into the next figure.
    *earlier, last = told
    joint = "; " if earlier[1:] else ", "
    return f"{opening} is {joint.join([*earlier, f'and {last}'] if earlier else told)}."


def _median_sentence(voice: Voice, lead: Lead) -> str:
    """A few large values can leave the means in doubt where the effect is plain."""
    if voice.is_clear(lead.figure.p_value) or not voice.is_clear(p_value := median_test(voice.fit, lead)):
        return ""
    return (
        f"The {'typical value' if voice.plain else 'median'} of {voice.response}, however, clearly changes "
        f"with {voice.name(str(lead.variable))}{voice.evidence(p_value)}."
    )


def _ratio_name(voice: Voice, ratio: Figure) -> str:
    return f"{ratio.kind}{voice.within}" if ratio.kind == "odds ratio" else ratio.kind


def _ratio_sentence(voice: Voice, lead: Lead) -> str:
    """The same effect on other scales, where that tells the same story."""
    focus = lead.pooled
    if voice.fit.family.kind == "events":  # its narrator leads with them
        return ""
    if voice.plain or lead.by or lead.partner or focus is None:
        return ""
    if (scale := voice.fit.outcome.scale) and scale.steps and voice.fit.family.link.multiplies_odds:
        return ""  # an amount that was made a share has no odds that a reader would know
    terms = {figure.term for figure in focus.asked}
    name = focus.variable
    if len(terms) > 1 or (focus.slopes and (turning_sentence(voice, name) or lone_step(voice.fit, name))):
        return ""
    told = [
        f"the {_ratio_name(voice, ratio)} is {ratio_with_interval(voice, focus, ratio)}"
        for ratio in focus.ratios
        if ratio.term in terms
        and ratio.estimate > 0
        and voice.is_clear(ratio.p_value) == voice.is_clear(lead.figure.p_value)
    ]
    return f"For that {'comparison' if focus.pairs else 'increase'}, {listing(told)}." if told else ""
