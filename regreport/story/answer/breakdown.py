"""Where an answer comes from: the two parts of a model, or groups that differ in their own levels."""

import math
from collections.abc import Callable

from regreport.analysis import Analysis
from regreport.core.document import Cell, Paragraph, Section, Table, present
from regreport.core.words import capitalized, cell, cells, interval_header, number, p_cell, sentences
from regreport.diagnostics.naming import response_amount, value_texts
from regreport.inference.breakdown import ByGroups, ByParts, Move, Share
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.story.answer.sizes import in_points
from regreport.story.effects.odds import chance
from regreport.story.effects.phrases import mean_name
from regreport.story.voice import Voice, level

GROUPS = {
    "low": "A low one (10th percentile)",
    "middle": "The middle one",
    "high": "A high one (90th percentile)",
    "population": "The average over all",
}


def parts_sentence(analysis: Analysis, voice: Voice) -> str:
    """Shares mean something only of a clear whole. After an overall test, they are its clearest gap's."""
    lead, found = analysis.lead, analysis.breakdown
    if lead.by or not isinstance(found, ByParts):
        return ""
    first, second, whole = (share.change for share in found.shares)
    has_shares = whole.sign and first.estimate * second.estimate > 0
    if lead.kind == "test" and not (has_shares and voice.is_clear(lead.figure.p_value)):
        return ""
    effect = "the average effect" if lead.partner else "the effect"
    effect = f"the gap {_move_phrase(voice, found.move)}" if lead.kind == "test" else effect
    whether = f"whether {voice.response} is above zero at all"
    amount = f"how high {'it' if first.estimate else voice.response} is when above zero"
    if not (first.estimate and second.estimate):
        return f"The model lets {effect} come only from {whether if first.estimate else amount}."
    if not has_shares:
        opening = "The two parts pull in opposite directions: " if first.sign * second.sign < 0 else ""
        return capitalized(
            f"{opening}through {whether}, {mean_name(voice)} is {_shift(voice, first)}, and through "
            f"{amount}, {_shift(voice, second)}."
        )
    share = round(first.estimate / whole.estimate, 2)
    unclear = [name for name, figure in (("first", first), ("second", second)) if not figure.sign]
    doubt = "Either alone" if unclear[1:] else f"The {unclear[0]} part" if unclear else ""
    return sentences(
        f"Of {effect}, about {share:.0%} comes from {whether}, and {1 - share:.0%} from {amount}.",
        doubt and f"{doubt} could be chance.",
    )


def _shift(voice: Voice, figure: Figure) -> str:
    size = (
        f"{response_amount(abs(figure.estimate), voice.fit)} {'higher' if figure.estimate > 0 else 'lower'}"
    )
    return size if figure.sign else f"{size} (which could be chance)"


def breakdown_section(analysis: Analysis) -> Section | None:
    voice, found = Voice(analysis.view), analysis.breakdown
    if isinstance(found, ByParts):
        return _parts_section(voice, found)
    return _groups_section(voice, found) if isinstance(found, ByGroups) else None


def _move_phrase(voice: Voice, move: Move) -> str:
    ends = _ends(voice.fit, move)
    return voice.rather(move.variable, *ends) if ends else voice.per_step(move.variable)


def _ends(fit: Fit, move: Move) -> list[str]:
    if move.values:
        return list(value_texts(move.values, fit.dataset.columns[move.variable]))
    return list(move.levels or ())


def _means(fit: Fit, move: Move, share: Share, as_cell: Callable[[float], Cell]) -> list[Cell]:
    if _ends(fit, move):
        return [as_cell(share.before), as_cell(share.after)]
    return [as_cell((share.before + share.after) / 2)]


def _header(fit: Fit, move: Move, first: str, change: str) -> list[str]:
    means = [f"{move.variable} = {end}" for end in _ends(fit, move)] or ["Average"]
    return [first, *means, change, *interval_header(fit.options.level)]


def _chance_cell(value: float) -> Cell:
    return Cell(chance(value), value)


def _parts_section(voice: Voice, found: ByParts) -> Section:
    fit, move, name = voice.fit, found.move, voice.response
    titles = (f"Chance that {name} is above zero", "Its mean when it is", "Its mean over all rows")
    rows = [
        [
            title,
            *_means(fit, move, share, as_cell),
            *cells([share.change.estimate, share.change.conf_low, share.change.conf_high]),
            p_cell(share.change.p_value),
        ]
        for title, share, as_cell in zip(titles, found.shares, (_chance_cell, cell, cell), strict=True)
    ]
    text = sentences(
        f"The mean of {name} is the chance that it is above zero, times its mean when it is. The table shows "
        f"what each adds to the change in the mean {_move_phrase(voice, move)}.",
        fit.options.zeros == "inflated"
        and "A zero can be an extra one or an ordinary low count, so both sets of coefficients move "
        "that chance.",
    )
    note = (
        "In each row, one part changes while the other is held midway between its two values. So the two "
        "changes add up to the whole."
    )
    header = [*_header(fit, move, "Part", "Adds to the mean"), "p"]
    table = Table("breakdown", f"The two parts of the effect of {move.variable}", header, rows, note=note)
    return Section("breakdown", "Whether, and how much", [Paragraph(text), table])


def _groups_section(voice: Voice, found: ByGroups) -> Section:
    fit, move, by = voice.fit, found.move, voice.group
    classes, is_chance = fit.outcome.classes, in_points(fit)
    what = f"{voice.chance(classes[found.first_class])} or higher" if classes[found.first_class + 1 :] else ""
    what = what or mean_name(voice, classes[-1] if classes else None)
    as_cell, unit = (_chance_cell, 100) if is_chance else (cell, 1)
    rows = [
        [
            GROUPS[own.term],
            *_means(fit, move, share, as_cell),
            *cells([unit * value for value in (own.estimate, own.conf_low, own.conf_high)]),
        ]
        for share, own in ((share, share.change) for share in found.shares)
    ]
    *each, whole = (as_cell(share.before) for share in found.shares)
    ends, name = _ends(fit, move), voice.name(move.variable)
    subject = capitalized(f"where {name} is {level(ends[0])}, {what}" if ends else what)
    text = sentences(
        f"Each {by} has a level of its own. {subject} runs from {each[0]} for a low one to {each[2]} for a "
        f"high one. It is {each[1]} for the middle one, and averages {whole} over all of them."
        if each[1:]
        else f"Each {by} has a level and an effect of {name} of its own. {subject} is {each[0]} for the "
        f"middle one, and averages {whole} over all of them.",
        "Answers use that average, which is what a whole population would show. The coefficients hold the "
        f"{by} fixed.",
    )
    header = _header(fit, move, f"Which {by}", "Change, in points" if is_chance else "Change")
    note = f"{capitalized(what)}, and its change {_move_phrase(voice, move)}. Each is averaged over the rows."
    table = Table("breakdown", f"The effect of {move.variable}, by {by}", header, rows, note=note)
    parts = present(Paragraph(text), Paragraph(why) if (why := _two_ratios(voice, found)) else None, table)
    return Section("breakdown", f"Within one {by}, and in the population", parts)


def _two_ratios(voice: Voice, found: ByGroups) -> str:
    fit, by, name = voice.fit, voice.group, voice.name(found.move.variable)
    if math.isnan(found.within):
        return ""
    within, population = number(found.within), number(found.population)
    multiplied = "the odds are" if fit.family.link.multiplies_odds else "the mean is"
    opening = f"{capitalized(_move_phrase(voice, found.move))}, {multiplied} multiplied by {within}"
    if within == population:
        return f"{opening}, both within one {by} and in the population."
    low, *_, high, _ = (number(abs(100 * s.change.estimate), 2) for s in (*found.shares[:1], *found.shares))
    if not found.shares[2:]:
        why = f"The effect differs from one {by} to another, so that of the middle one is not that of all."
    elif fit.family.link.multiplies_odds:
        why = sentences(
            f"The same odds ratio moves a chance by {low} points at a low level and by {high} at a high one, "
            "since a chance near 0% or 100% can hardly move.",
            abs(math.log(found.population)) < abs(math.log(found.within))
            and "Averaging over unlike groups and rows therefore brings the odds ratio nearer to 1. That is "
            "no sign of confounding.",
        )
    else:
        why = "The second weighs each row by its mean."
    return sentences(
        f"{opening} within {'one' if found.shares[2:] else 'the middle'} {by}, and by {population} in the "
        "population.",
        why,
        found.is_between
        and f"As {name} never changes within one {by}, the first figure compares two that have the same "
        "level of their own, which cannot be observed. The second is the one to report.",
    )
