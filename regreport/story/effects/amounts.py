"""Each predictor's effect on a measured response, in words and in the response's own units."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from regreport.analysis import Analysis
from regreport.core.document import Table
from regreport.core.words import capitalized, count, interval_header, listing, number, percent, sentences
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.naming import response_amount
from regreport.inference.effects import Effect
from regreport.inference.fit import Fit
from regreport.inference.margins import terms_with
from regreport.inference.smearing import is_smeared
from regreport.inference.views.changes import Change, change_of, shape_of, varies_by_row
from regreport.story.effects import odds
from regreport.story.effects.phrases import (
    LEVELS_SPELLED_OUT,
    averaged_sentence,
    effects_caveat,
    first_few,
    lone_step,
    mean_name,
    ranked,
    turning_sentence,
    varying,
)
from regreport.story.tables import without_empty_columns
from regreport.story.voice import Voice, level

MOST_TABLE_ROWS = 60
MULTIPLE = 1.0  # a rise of this share or more is told as so many times
NARROW = 0.03  # in whole percentages, so short an interval could end at its own estimate


@dataclass(frozen=True)
class Step:
    """A move of a numeric predictor that is easy to picture."""

    phrase: str  # "each increase of 10 in horsepower"
    share: float = 1.0  # of the move that the Effect measures
    remark: str = ""


def effect_sentences(analysis: Analysis, limit: int, plain: bool, names: Collection[str]) -> list[str]:
    voice, effects = Voice(analysis.view, plain), [e for e in analysis.effects if e.variable in names]
    groups = {name: list(group) for name, group in groupby(effects, lambda effect: effect.variable)}
    removed = [name for name in groups if _is_removed(voice.fit, name)]
    order = [name for name in ranked(voice.fit, effects) if name not in removed]
    told = first_few(voice, order, limit, lambda name: _sentence(voice, groups[name]))
    if removed:
        which = listing(map(voice.name, removed))
        told.append(f"The penalty sets the {'effects' if removed[1:] else 'effect'} of {which} to zero.")
    return told


def _is_removed(fit: Fit, variable: str) -> bool:
    columns = [column for term in terms_with(fit.design, variable) for column in term.columns]
    solution = fit.solution
    return bool(
        fit.options.penalty and solution.estimable[columns].any() and not solution.coefficients[columns].any()
    )


def effects_table(fit: Fit, effects: Sequence[Effect]) -> Table:
    voice, rows, values = Voice(fit), [], []
    for effect in effects[:MOST_TABLE_ROWS]:
        step = _step(voice, effect)
        change = change_of(fit, effect, step.share)
        ends = (change.low, change.high) if change.has_range else (math.nan, math.nan)
        cells = [_signed(fit, value, change) for value in (change.estimate, *ends)]
        rows.append([step.phrase + (", on average" if effect.interacts else ""), *cells])
        values.append([None, change.estimate, *ends])
    note = sentences(
        effects_caveat(voice),
        varies_by_row(fit) and fit.family.link.adds and "Changes are those of a typical row.",
        effects[MOST_TABLE_ROWS:] and f"Only the first {MOST_TABLE_ROWS} are listed.",
    )
    header = [
        "Comparison",
        f"Change in {_subject(voice)}",
        *interval_header(fit.options.level),
    ]
    return without_empty_columns(
        Table("effects", "The effect of each predictor", header, rows, note=note, values=values)
    )


def _sentence(voice: Voice, effects: Sequence[Effect]) -> str:
    first = effects[0]
    known = [effect for effect in effects if not math.isnan(effect.estimate)]
    if not known:
        return (
            f"The effect of {voice.name(first.variable)} cannot be separated from that of the other "
            "predictors."
        )
    text = _levels_sentence(voice, effects, known) if first.levels else _number_sentence(voice, first)
    return sentences(text, first.interacts and averaged_sentence(voice, first.variable))


def _subject(voice: Voice) -> str:
    """A transformed model's effects are on the median, and the mean may move the other way."""
    if is_smeared(voice.fit):
        return f"the {'typical value' if voice.plain else 'median'} of {voice.response}"
    return varying(voice) if voice.fit.options.exposure else mean_name(voice)


def _number_sentence(voice: Voice, effect: Effect) -> str:
    step = _step(voice, effect)
    return sentences(
        f"For {_clause(voice, effect, step)}.", step.remark, step_sentence(voice, effect.variable)
    )


def step_sentence(voice: Voice, variable: str) -> str:
    if voice.fit.family.gives_chances:
        return odds.step_sentence(voice, variable)
    across = ((own, Step(voice.rise(variable, own.start, own.end))) for own in lone_step(voice.fit, variable))
    return sentences(*(f"The model has a step: for {_clause(voice, *own)}." for own in across))


def _clause(voice: Voice, effect: Effect, step: Step) -> str:
    fit = voice.fit
    change = change_of(fit, effect, step.share)
    typical = " for a typical row" if varies_by_row(fit) and fit.family.link.adds else ""
    what = "shows no clear change" if change.unclear else f"is {_direction(fit, change)}{typical}"
    return f"{step.phrase}, {_subject(voice)} {what}{_bracket(voice, change)}"


def _levels_sentence(voice: Voice, effects: Sequence[Effect], known: Sequence[Effect]) -> str:
    fit, name, subject = voice.fit, voice.name(effects[0].variable), _subject(voice)
    if len(effects) >= MANY_LEVELS - 1:
        return f"The model gives each {name} a level of its own."
    changes = {effect.levels[1]: change_of(fit, effect) for effect in known if effect.levels}
    reference = effects[0].levels[0] if effects[0].levels else ""
    told = {own: "not clearly different" if c.unclear else _direction(fit, c) for own, c in changes.items()}
    if len(changes) <= LEVELS_SPELLED_OUT:
        clauses = (
            f"where it is {level(own)}, {told[own]}{_bracket(voice, change)}"
            if place
            else f"{voice.rather(effects[0].variable, reference, own)}, {subject} is {told[own]}"
            f"{_bracket(voice, change)}"
            for place, (own, change) in enumerate(changes.items())
        )
        text = f"{capitalized('; '.join(clauses))}."
    else:
        lowest, *_, highest = sorted(changes, key=lambda own: changes[own].estimate)
        low, high = (
            f"{_direction(fit, changes[own])} (where it is {level(own)})" for own in (lowest, highest)
        )
        unclear = sum(change.unclear for change in changes.values())
        text = sentences(
            f"Compared with where {name} is {level(reference)}, {subject} runs from {low} to {high}.",
            unclear
            and f"For {'all' if unclear == len(changes) else unclear} of the other {len(changes)} levels the "
            "difference is not clear.",
        )
    hidden = len(effects) - len(known)
    return sentences(
        text, hidden and f"{count(hidden, 'level')} cannot be separated from the other predictors."
    )


def _step(voice: Voice, effect: Effect) -> Step:
    fit, variable = voice.fit, effect.variable
    name, column = voice.name(variable), fit.dataset.columns[variable]
    if effect.levels:
        return Step(f"{name}: {effect.levels[1]} vs {effect.levels[0]}")
    span, whole = effect.end - effect.start, voice.rise(variable, effect.start, effect.end)
    if varies_by_row(fit):
        return Step(whole, remark="" if effect.straight else turning_sentence(voice, variable))
    if (shape := shape_of(fit, effect)) == "line":
        if column.kind == "date" and span >= 365:
            return Step(f"each year later in {name}", 365.25 / span)
        size = 10.0 ** math.floor(math.log10(span) + 1e-9)
        return Step(voice.increase(variable, size), size / span)
    if shape == "logarithm":
        ratio = math.log(effect.end / effect.start)
        if ratio > math.log(2):
            return Step(f"each doubling of {name}", math.log(2) / ratio)
        return Step(f"each 10% increase in {name}", math.log(1.1) / ratio)
    bent = "The relation is not a straight line, so this holds for that range only."
    return Step(whole, remark=turning_sentence(voice, variable) or bent)


def _size(fit: Fit, value: float, change: Change, beside: float = 0.0) -> str:
    if change.relative:
        width = change.high - change.low
        if 0 < width < NARROW and abs(value) >= 0.1:
            return f"{abs(value):.{1 if width >= NARROW / 10 else 2}%}"
        return percent(abs(value))
    if fit.outcome.trials:
        return f"{number(100 * abs(value))} percentage points"
    return response_amount(abs(value), fit, beside)


def _times(rise: float) -> str:
    return number(float(f"{1 + rise:.3g}"))


def _signed(fit: Fit, value: float, change: Change) -> str:
    if math.isnan(value) or not value:
        return number(value)
    if change.relative and value >= MULTIPLE:
        return f"× {_times(value)}"
    return ("+" if value > 0 else "−") + _size(fit, value, change)


def _direction(fit: Fit, change: Change) -> str:
    if not change.estimate:
        return "the same"
    if change.relative and change.estimate >= MULTIPLE:
        return f"{_times(change.estimate)} times as high"
    return f"{_size(fit, change.estimate, change)} {'higher' if change.estimate > 0 else 'lower'}"


def _bracket(voice: Voice, change: Change) -> str:
    if not change.has_range:
        return ""
    largest = max(abs(change.low), abs(change.high))
    low, high = (_size(voice.fit, value, change, largest) for value in (change.low, change.high))
    if change.relative and (change.estimate >= MULTIPLE or change.high >= 3 * MULTIPLE):
        ends = f"{_times(change.low)} to {_times(change.high)} times as high"
    elif change.unclear:
        ends = f"{low} lower to {high} higher"
    else:
        ends = f"{low} to {high}" if change.estimate > 0 else f"{high} to {low}"
    return f" ({voice.interval} {ends})"
