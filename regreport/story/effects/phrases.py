"""What is said of effects in the same way for every kind of response."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

from regreport.core.words import listing, sentences
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.naming import value_text
from regreport.inference.bands import bands_of, steps_between
from regreport.inference.effects import Effect, contribution
from regreport.inference.effects import effects as effects_of
from regreport.inference.fit import Fit
from regreport.inference.lead import partners_of
from regreport.inference.views.changes import turning_points
from regreport.story.findings.families import words_of
from regreport.story.findings.times import chance_name
from regreport.story.voice import Voice

MOST_SENTENCES = 5
LEVELS_SPELLED_OUT = 3


def ranked(fit: Fit, effects: Sequence[Effect]) -> list[str]:
    """The predictors: those that differ from zero first, then by how much they move predictions."""
    groups = {name: list(group) for name, group in groupby(effects, lambda effect: effect.variable)}

    def rank(name: str) -> tuple[bool, float]:
        doubtful = all(math.isnan(e.estimate) or (e.low <= 0 <= e.high and e.straight) for e in groups[name])
        return doubtful or len(groups[name]) >= MANY_LEVELS - 1, -contribution(fit, name)

    return sorted(groups, key=rank)


def first_few(voice: Voice, names: Sequence[str], limit: int, sentence: Callable[[str], str]) -> list[str]:
    """A sentence for each of the first predictors, and one that names the rest."""
    rest = listing(map(voice.name, names[limit:]), 5)
    return list(filter(None, [*map(sentence, names[:limit]), rest and f"The model also uses {rest}."]))


def has_ranges(fit: Fit) -> bool:
    infinite = fit.solution.infinite
    unbounded = infinite is not None and infinite.all()
    return fit.covariance.kind != "none" and not fit.statistics.perfect_fit and not unbounded


def effects_caveat(voice: Voice) -> str:
    held = (
        "Each compares cases that are otherwise alike."
        if voice.plain
        else "Each holds the other predictors fixed."
    )
    causes = voice.fit.causes
    return sentences(
        voice.fit.design.formula.predictors[1:] and held,
        voice.within
        and voice.fit.design.formula.varying
        and voice.fit.family.link.multiplies
        and f"Where a slope differs between groups, a percentage is that of the middle {voice.group}.",
        set(voice.fit.design.formula.predictors) != set(causes)
        and f"{f'Other than for {listing(causes)}, these' if causes else 'These'} are associations in the "
        "data, which need not be causes.",
    )


def averaged_sentence(voice: Voice, variable: str) -> str:
    others = listing(map(voice.name, partners_of(voice.fit, variable)), 4)
    return f"This is an average: the model lets it vary with {others}." if others else ""


def mean_name(voice: Voice, class_: str | None = None) -> str:
    if voice.fit.family.kind == "events":
        return chance_name(voice.fit)
    if voice.fit.outcome.classes:
        return voice.chance(class_)
    if voice.fit.outcome.trials:
        return f"the {voice.response}"
    if voice.fit.options.robust:  # where the errors are lopsided, the mean moves by quite another amount
        return f"the typical value of {voice.response}"
    centre = voice.fit.family.centre
    return f"the {'average' if voice.plain and centre == 'mean' else centre} of {voice.response}"


def varying(voice: Voice) -> str:
    """What the predictors move. A count can fall while its rate rises."""
    return f"the rate of {voice.response}" if voice.fit.options.exposure else voice.response


def lone_step(fit: Fit, variable: str) -> tuple[Effect, ...]:
    """Across a step beside a slope, which a move between the quartiles would miss or blur."""
    if fit.family.kind == "events" or fit.design.is_categorical(variable):
        return ()
    if len(sides := steps_between(fit, variable)) != 1 or bands_of(fit, variable):
        return ()
    return effects_of(fit, moves=[(variable, *sides[0], None)])


def turning_sentence(voice: Voice, variable: str) -> str:
    fit = voice.fit
    if (
        fit.design.is_categorical(variable)
        or fit.family.compared[1:]
        or not (turns := turning_points(fit, variable))
    ):
        return ""
    column = fit.dataset.columns[variable]
    what = (
        voice.chance() if fit.outcome.event else fit.outcome.say(words_of(fit.family).rises, varying(voice))
    )
    places = listing(
        f"{word} where {voice.name(variable)} is near {value_text(at, column, 3)}"
        for word, at in turns.items()
    )
    return f"The curve turns: extremes aside, {what} is {places}."
