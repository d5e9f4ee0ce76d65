"""Each predictor's effect on a measured response, in words and in the response's own units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from regreport.core.document import Table
from regreport.core.words import count, listing, number, percent
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.naming import (
    in_units,
    interval_name,
    level_text,
    response_amount,
    response_name,
    value_text,
    value_texts,
)
from regreport.inference.effects import Effect, contribution
from regreport.inference.fit import Fit
from regreport.inference.margins import terms_with
from regreport.inference.smearing import is_smeared
from regreport.inference.views.changes import Change, change_of, shape_of, turning_points, varies_by_row
from regreport.story.tables import without_empty_columns

MULTIPLE = 3.0  # a rise of this share or more is told as so many times
MOST_SENTENCES, MOST_TABLE_ROWS, LEVELS_SPELLED_OUT = 5, 60, 3


@dataclass(frozen=True)
class Step:
    """A move of a numeric predictor that is easy to picture."""

    phrase: str  # "each increase of 10 in horsepower"
    share: float = 1.0  # of the move that the Effect measures
    remark: str = ""


def ranked(fit: Fit, effects: Sequence[Effect]) -> list[str]:
    """The predictors: those that differ from zero first, then by how much they move predictions."""
    groups = {name: list(group) for name, group in groupby(effects, lambda effect: effect.variable)}

    def rank(name: str) -> tuple[bool, float]:
        doubtful = all(math.isnan(e.estimate) or (e.low <= 0 <= e.high and e.straight) for e in groups[name])
        return doubtful or len(groups[name]) >= MANY_LEVELS - 1, -contribution(fit, name)

    return sorted(groups, key=rank)


def effect_sentences(fit: Fit, effects: Sequence[Effect], limit: int = MOST_SENTENCES) -> list[str]:
    groups = {name: list(group) for name, group in groupby(effects, lambda effect: effect.variable)}
    removed = [name for name in groups if _is_removed(fit, name)]
    order = [name for name in ranked(fit, effects) if name not in removed]
    sentences = [_sentence(fit, groups[name]) for name in order[:limit]]
    if rest := order[limit:]:
        sentences.append(f"The model also uses {listing(rest, 5)}.")
    if removed:
        sentences.append(
            f"The penalty sets the effect{'s' * (len(removed) > 1)} of {listing(removed)} to zero."
        )
    return sentences


def _is_removed(fit: Fit, variable: str) -> bool:
    columns = [column for term in terms_with(fit.design, variable) for column in term.columns]
    solution = fit.solution
    return bool(
        fit.options.penalty and solution.estimable[columns].any() and not solution.coefficients[columns].any()
    )


def has_ranges(fit: Fit) -> bool:
    infinite = fit.solution.infinite
    unbounded = infinite is not None and infinite.all()
    return fit.covariance.kind != "none" and not fit.statistics.perfect_fit and not unbounded


def effects_caveat(fit: Fit) -> str:
    parts = []
    if len(fit.design.formula.predictors) > 1:
        parts.append("Each holds the other predictors fixed.")

    return " ".join([*parts, "These are associations in the data, which need not be causes."])


def effects_table(fit: Fit, effects: Sequence[Effect], key: str = "effects") -> Table:
    rows, values = [], []
    for effect in effects[:MOST_TABLE_ROWS]:
        step = _step(fit, effect)
        change = change_of(fit, effect, step.share)
        ends = (change.low, change.high) if change.has_range else (math.nan, math.nan)
        cells = [_signed(fit, value, change.relative) for value in (change.estimate, *ends)]
        rows.append([step.phrase + (", on average" if effect.interacts else ""), *cells])
        values.append([None, change.estimate, *ends])
    note = effects_caveat(fit) + " Changes are those of a typical row." * (
        varies_by_row(fit) and fit.family.link.adds
    )
    if len(effects) > MOST_TABLE_ROWS:
        note += f" Only the first {MOST_TABLE_ROWS} are listed."
    level = level_text(fit)
    header = ["Comparison", f"Change in {_subject(fit)}", f"{level} low", f"{level} high"]
    return without_empty_columns(
        Table(key, "The effect of each predictor", header, rows, note=note, values=values)
    )


def _sentence(fit: Fit, effects: Sequence[Effect]) -> str:
    first = effects[0]
    known = [effect for effect in effects if not math.isnan(effect.estimate)]
    if not known:
        return f"The effect of {first.variable} cannot be separated from that of the other predictors."
    text = _levels_sentence(fit, effects, known) if first.levels else _number_sentence(fit, first)
    if first.interacts:
        others = (name for term in terms_with(fit.design, first.variable) for name in term.variables)
        partners = listing([name for name in dict.fromkeys(others) if name != first.variable], 4)
        text += f" This is an average: the model lets it vary with {partners}."
    return text


def _subject(fit: Fit) -> str:
    """The answer is about the mean, which may move the other way."""
    return "median " * is_smeared(fit) + response_name(fit)


def _number_sentence(fit: Fit, effect: Effect) -> str:
    step = _step(fit, effect)
    change, response = change_of(fit, effect, step.share), _subject(fit)
    opening = step.phrase[0].upper() + step.phrase[1:]
    if change.unclear:
        return f"{opening} goes with no clear change in {response} ({_range(fit, change)}).{step.remark}"
    typical = (" for a typical row" if fit.family.link.adds else " on average") * varies_by_row(fit)
    response = "a " * is_smeared(fit) + response
    return f"{opening} goes with {response} that is {_difference(fit, change)}{typical}.{step.remark}"


def _levels_sentence(fit: Fit, effects: Sequence[Effect], known: Sequence[Effect]) -> str:
    variable, response = effects[0].variable, _subject(fit)
    changes = {effect.levels[1]: change_of(fit, effect) for effect in known if effect.levels}
    reference = effects[0].levels[0] if effects[0].levels else ""
    opening = f"Compared with {variable} = {reference}, {response}"
    if len(effects) >= MANY_LEVELS - 1:
        return f"The model gives each {variable} a level of its own."
    if len(changes) <= LEVELS_SPELLED_OUT:
        clauses = [
            f"not clearly different for {variable} = {level} ({_range(fit, change)})"
            if change.unclear
            else f"{_direction(fit, change)} for {variable} = {level}{_bracket(fit, change)}"
            for level, change in changes.items()
        ]
        text = f"{opening} is {listing(clauses)}."
    else:
        lowest, *_, highest = sorted(changes, key=lambda level: changes[level].estimate)

        text = (
            f"{opening} at the other {len(changes)} levels runs from "
            f"{_direction(fit, changes[lowest])} ({lowest}) to {_direction(fit, changes[highest])} "
            f"({highest})."
        )
        if unclear := sum(change.unclear for change in changes.values()):
            text += (
                f" For {'all' if unclear == len(changes) else unclear} of them the difference is not clear."
            )
    if hidden := len(effects) - len(known):
        text += f" {count(hidden, 'level')} cannot be separated from the other predictors."
    return text


def _step(fit: Fit, effect: Effect) -> Step:
    variable, column = effect.variable, fit.dataset.columns[effect.variable]
    if effect.levels:
        return Step(f"{variable}: {effect.levels[1]} vs {effect.levels[0]}")
    span = effect.end - effect.start
    start, end = value_texts([effect.start, effect.end], column)
    whole = f"a rise in {variable} from {start} to {end}"
    if varies_by_row(fit):
        return Step(whole, remark="" if effect.straight else _turning(fit, variable))
    if (shape := shape_of(fit, effect)) == "line":
        if column.kind == "date" and span >= 365:
            return Step(f"each year later in {variable}", 365.25 / span)
        size = 10.0 ** math.floor(math.log10(span) + 1e-9)
        return Step(f"each increase of {in_units(size, column, exact=True)} in {variable}", size / span)
    if shape == "logarithm":
        ratio = math.log(effect.end / effect.start)
        if ratio > math.log(2):
            return Step(f"each doubling of {variable}", math.log(2) / ratio)
        return Step(f"each 10% increase in {variable}", math.log(1.1) / ratio)
    return Step(
        whole, remark=_turning(fit, variable) or " The relation is not straight, so other steps differ."
    )


def _turning(fit: Fit, variable: str) -> str:
    column = fit.dataset.columns[variable]
    if not (turns := turning_points(fit, variable)):
        return ""
    places = listing(f"{word} near {variable} = {value_text(at, column)}" for word, at in turns.items())
    return (
        f" The fitted curve turns, so other steps differ: extremes aside, {response_name(fit)} is {places}."
    )


def _size(fit: Fit, value: float, relative: bool) -> str:
    return percent(abs(value)) if relative else response_amount(abs(value), fit)


def _signed(fit: Fit, value: float, relative: bool) -> str:
    if math.isnan(value) or not value:
        return number(value)
    return ("+" if value > 0 else "−") + _size(fit, value, relative)


def _is_multiple(change: Change) -> bool:
    return change.relative and change.estimate >= MULTIPLE and not change.unclear


def _direction(fit: Fit, change: Change) -> str:
    if not change.estimate:
        return "the same"
    if _is_multiple(change):
        return f"{number(1 + change.estimate, 2)} times as high"
    return f"{_size(fit, change.estimate, change.relative)} {'higher' if change.estimate > 0 else 'lower'}"


def _range(fit: Fit, change: Change) -> str:
    if _is_multiple(change):
        return f"{interval_name(fit)} {number(1 + change.low, 2)} to {number(1 + change.high, 2)} times"
    low, high = (_size(fit, value, change.relative) for value in (change.low, change.high))
    if change.unclear:
        return f"{interval_name(fit)} {low} lower to {high} higher"
    return f"{interval_name(fit)} " + (f"{low} to {high}" if change.estimate > 0 else f"{high} to {low}")


def _bracket(fit: Fit, change: Change) -> str:
    return f" ({_range(fit, change)})" if change.has_range else ""


def _difference(fit: Fit, change: Change) -> str:
    return _direction(fit, change) + _bracket(fit, change)
