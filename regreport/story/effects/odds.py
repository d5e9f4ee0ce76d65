"""What each predictor does to the odds and the probabilities: in words and in tables."""

from collections.abc import Collection, Sequence

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats
from regreport.core.document import Table
from regreport.core.words import capitalized, digits_apart, number, only_if, percent, sentences
from regreport.diagnostics.naming import level_text, value_texts
from regreport.diagnostics.plots.probabilities import with_range
from regreport.inference.effects import Effect, Move, by_contribution, mean_moves
from regreport.inference.fit import Estimate, Fit
from regreport.story.effects.phrases import averaged_sentence, first_few, lone_step, turning_sentence
from regreport.story.effects.ratios import exponentiated, ratio_digits
from regreport.story.voice import Voice

SLIGHT = 0.01  # of the largest change: a long tail can matter, and yet barely move a typical row


def event_clause(fit: Fit) -> str:
    return f"{fit.outcome.name} is {fit.outcome.classes[1]}"


def chance(value: float) -> str:
    """A probability that is never rounded to certainty."""
    return "under 0.01%" if value < 1e-4 else "over 99.9%" if value > 0.999 else percent(value)


def ends_of(fit: Fit, effect: Effect) -> tuple[str, str]:
    if effect.levels:
        return effect.levels
    column = fit.dataset.columns[effect.variable]
    start, end = value_texts([effect.start, effect.end], column, 3)
    return start, end


def by_size(fit: Fit, found: Sequence[Move]) -> list[Move]:
    """The largest move of each variable, by how much the variable moves the predictions; those that could be
    chance, or are slight, come last."""
    ordered = sorted(found, key=lambda m: (m.defined and not _clear(m).any(), -np.abs(m.change).max()))
    first: dict[str, Move] = {}
    for move in ordered:
        first.setdefault(move.effects[0].variable, move)
    order = by_contribution(fit)

    def rank(move: Move) -> tuple[bool, bool, int]:
        change = np.abs(_clear(move)).max() if move.defined else np.inf
        return not change, change < SLIGHT * largest, order.index(move.effects[0].variable)

    largest = max((np.abs(move.change).max() for move in found if move.defined), default=0.0)
    return sorted(first.values(), key=rank)


def effect_sentences(analysis: Analysis, limit: int, plain: bool, names: Collection[str]) -> list[str]:
    voice, found = Voice(analysis.view, plain), [m for m in analysis.moves if m.effects[0].variable in names]
    moves = {move.effects[0].variable: move for move in by_size(voice.fit, found)}
    return first_few(voice, list(moves), limit, lambda name: _sentence(voice, moves[name]))


def _clear(move: Move) -> Floats:
    """Each class's change in probability, or zero where its interval includes none."""
    effect = move.effects[0]
    if len(move.effects) == 1 and not effect.interacts:
        return move.change * (not effect.low <= 0 <= effect.high)
    return np.where(np.abs(move.change) <= move.margin, 0, move.change)


def _sentence(voice: Voice, move: Move) -> str:
    """With what a move between two values cannot show."""
    effect, text = move.effects[0], capitalized(_comparison(voice, move))
    if effect.straight or effect.levels or not move.defined:
        return text
    shape = sentences(turning_sentence(voice, effect.variable), step_sentence(voice, effect.variable))
    return sentences(text, shape or (not _clear(move).any() and "Other values may differ: see its curve."))


def step_sentence(voice: Voice, variable: str) -> str:
    moves = mean_moves(voice.fit, lone_step(voice.fit, variable))
    return sentences(*(f"The model has a step: {_comparison(voice, move)}" for move in moves))


def _comparison(voice: Voice, move: Move) -> str:
    fit, effect = voice.fit, move.effects[0]
    case = voice.rather(effect.variable, *ends_of(fit, effect))
    alone = not fit.design.formula.predictors[1:]
    if not move.defined:
        infinite = fit.solution.infinite
        own = [c for term in fit.design.terms if effect.variable in term.variables for c in term.columns]
        if infinite is not None and infinite[own].any():
            return f"{case}, the odds have no finite estimate, because the classes are separated."
        return f"the effect of {voice.name(effect.variable)} cannot be told from that of other predictors."
    binary, clear = fit.outcome.event is not None, _clear(move)
    if not np.abs(move.change).max() > 1e-12:
        return f"{case}, the model predicts the same."
    if not clear.any():
        what = voice.chance() if binary else f"the chance of any class of {voice.response}"
        average = " on average" if effect.interacts else ""
        return f"{case}, the data show no clear difference in {what}{average}."
    k = 1 if binary else int(np.abs(clear).argmax())
    before, after = chance(move.before[k]), chance(move.after[k])
    shift = f"{after} rather than {before}" if before != after else f"{after} either way"
    sentence = f"{case}, {voice.chance(fit.outcome.classes[k])} {'is' if alone else 'averages'} {shift}"
    if effect.interacts:
        return sentences(f"{sentence}.", averaged_sentence(voice, effect.variable))
    if voice.plain or len(move.effects) > 1 or not fit.family.link.multiplies_odds:
        return f"{sentence}."
    ratio = exponentiated(effect.estimate, effect.low, effect.high)
    ends = (ratio.value, ratio.low, ratio.high)
    digits = digits_apart(ratio.low, ratio.high, max(map(ratio_digits, ends)) - 1)
    value, low, high = (number(end, digits) for end in ends)
    sure = "" if np.isnan(ratio.low) else f" ({voice.interval} {low} to {high})"
    odds = f"the odds{'' if binary else ' of a higher class'}{voice.within}"
    return f"{sentence}: {odds} are multiplied by {value}{sure}."


def change_table(fit: Fit, found: Sequence[Move]) -> Table:
    classes, rows = fit.outcome.classes, []
    binary, has_odds = len(classes) == 2, len(classes) == 2 and fit.family.is_softmax
    for move in found:
        effect = move.effects[0]
        for k in range(binary, len(classes)):
            change = 100 * (move.change[k] + np.array([0, -1, 1]) * move.margin[k]).clip(-1, 1)
            change[0] = 100 * move.change[k]
            cells = [chance(move.before[k]), chance(move.after[k]), with_range(Estimate(*change.tolist()), 2)]
            cells += only_if(has_odds, with_range(exponentiated(effect.estimate, effect.low, effect.high)))
            names = [effect.variable, " → ".join(ends_of(fit, effect)), *only_if(not binary, classes[k])]
            rows.append([*names, *(cells if move.defined else ["–"] * len(cells))])
    header = ["Predictor", "Move", *only_if(not binary, "Class")]
    ranges = f" Brackets hold {level_text(fit)} intervals." if fit.solution.inference else ""
    lacking = "" if all(move.defined for move in found) else " A dash marks a move with no finite estimate."
    return Table(
        "probability_changes",
        f"Changes in the probability that {event_clause(fit)}"
        if binary
        else "Changes in each class's probability",
        [
            *header,
            "Before",
            "After",
            "Change, in points",
            *only_if(has_odds, f"Odds ratio{Voice(fit).within}"),
        ],
        rows,
        range(len(header)),
        "The mean probability with one predictor set to each value and the others left as they are. Numbers "
        f"move between two typical values, usually their quartiles.{ranges}{lacking}",
    )
