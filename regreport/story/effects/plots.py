"""Effect plots: the adjusted mean, or each class's chance, along each predictor."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Band, Chart, Intervals, Line, Mark, Panel, Points, Tone
from regreport.core.words import ROUNDING, capitalized, listing, number, only_if, sentences
from regreport.diagnostics.measures.calibration import bin_rows
from regreport.diagnostics.naming import value_texts
from regreport.diagnostics.plots.probabilities import shown_classes
from regreport.inference.effects import steps_of
from regreport.inference.margins import PLOTTED_ROWS
from regreport.inference.smearing import is_smeared
from regreport.inference.views.profiles import MOST_LEVELS, Profile, are_possible, profile_of, view_limits
from regreport.story.effects.odds import chance
from regreport.story.voice import Voice

MOST_PANELS, MOST_POINTS = 6, 600
BESIDE = (-0.35, -0.1)  # where the dots of a level lie, clear of its interval
ROWS_PER_DOT, DOTS = 25, (4, 20)  # of the observed shares of a class


def effect_chart(voice: Voice, variables: Sequence[str], key: str) -> Chart | None:
    fit, classes = voice.fit, voice.fit.outcome.classes
    draw = _chances if classes else _amounts
    shown = (name for name in variables if classes or len(steps_of(fit, name)) < MOST_LEVELS)
    profiles = {name: found for name in shown if (found := profile_of(fit, name))}
    if not (drawn := [own for name, found in profiles.items() if (own := draw(voice, name, found))]):
        return None
    panels, spans = zip(*drawn, strict=True)
    marks, alone = [mark for panel in panels for mark in panel.marks], not fit.design.formula.predictors[1:]
    has_dots = any(isinstance(mark, Points) for mark in marks)
    has_band = any(isinstance(mark, Band | Intervals) and (mark.high > mark.low).any() for mark in marks)
    has_curve = any(isinstance(mark, Line) for mark in marks)
    what = "probability" if classes else "prediction"
    if is_smeared(fit):
        what = f"{'typical value' if voice.plain else 'median'} of {voice.response}"
    look_for = sentences(
        f"The model's {what}{f', with its {voice.interval}' if has_band else ''}"
        f"{'' if alone or voice.plain else ', averaged over the other predictors'}.",
        has_dots and _dots_sentence(voice, alone),
    )
    shows = sentences(
        capitalized(f"{'' if classes else 'it runs '}{'; '.join(spans[:3])}."),
        has_dots
        and not classes
        and len(fit.sample) > MOST_POINTS
        and f"{MOST_POINTS} random rows are drawn.",
        has_curve
        and not (alone or voice.plain)
        and fit.dataset.rows_used > PLOTTED_ROWS
        and f"A curve is averaged over {PLOTTED_ROWS:,} random rows.",
        any(panel.y.limits for panel in panels) and "The farthest dots are out of view.",
        "The classes are separated, so many other curves would fit as well."
        if classes and fit.solution.infinite is not None
        else not fit.solution.converged and "This is where the search stopped, and not the best fit.",
    )
    subject = capitalized(voice.chance()) if classes else voice.response
    subject = f"The chance of each class of {voice.response}" if classes[2:] else subject
    names = listing(panel.x.label for panel in panels) if len(drawn) < 3 else "predictor"
    return Chart(key, f"{subject}{',' if classes else ''} by {names}", panels, look_for, shows)


def _dots_sentence(voice: Voice, alone: bool) -> str:
    design = voice.fit.design
    if voice.fit.outcome.classes:
        how = "should follow it" if alone else "can stray from it where the predictors go together"
        return f"The dots are the shares observed in groups of rows, and {how}."
    if alone and not (design.groups or design.offsets):
        return "The dots are the rows."
    return (
        "Each dot is a row, adjusted for the other inputs."
        if voice.plain
        else "Each dot adds a row's residual."
    )


def _along(voice: Voice, variable: str, found: Profile) -> tuple[Axis, list[str]]:
    """The axis, and the name of each place on it."""
    if found.levels:
        return Axis(voice.name(variable), categories=found.levels), list(found.levels)
    column = voice.fit.dataset.columns[variable]
    return voice.axis(variable), value_texts(found.values, column, _digits(np.asarray(found.values)))


def _digits(values: Floats) -> int:
    """More where the values lie close together, far from zero."""
    nearness = np.abs(values).max() / (np.ptp(values) or np.inf)
    return 3 + int(np.log10(np.clip(nearness, 1, 1e4)))


def _chances(voice: Voice, variable: str, found: Profile) -> tuple[Panel, str] | None:
    classes, sample = voice.fit.outcome.classes, voice.fit.problem.sample
    at, means, shown = found.at, found.means, shown_classes(sample.y, classes)
    marks: list[Mark] = []
    for place, k in enumerate(shown):
        tone: Tone = "model" if len(classes) == 2 else k
        dots: Tone = "data" if len(classes) == 2 else k
        legend, observed = ("Model", "Observed") if len(classes) == 2 else (classes[k], None)
        low, high = found.low[:, k], found.high[:, k]
        if found.levels:
            spot = at + 0.6 * ((place + 0.5) / len(shown) - 0.5)
            marks += [Intervals(spot, means[:, k], low, high, tone, legend, horizontal=False)]
            marks += [Points(spot + 0.06, found.level_shares(sample.y == k, sample.weight), dots, observed)]
        else:
            seen, groups = found.places, int(np.clip(len(sample) // ROWS_PER_DOT, *DOTS))
            bins = bin_rows(
                seen, 1.0 * (sample.y == k), np.interp(seen, at, means[:, k]), sample.weight, groups=groups
            )
            marks += only_if(np.isfinite(low).all(), Band(at, low, high, tone))
            marks += [Line(at, means[:, k], tone, legend), Points(bins.at, bins.observed, dots, observed)]
    k = max(shown, key=lambda k: np.ptp(means[:, k]))
    x, labels = _along(voice, variable, found)
    ends = ((chance(means[i, k]), labels[i]) for i in sorted((means[:, k].argmin(), means[:, k].argmax())))
    span = (
        f"runs {voice.extent(variable, *ends)}"
        if np.ptp(means[:, k]) > ROUNDING
        else f"stays at {chance(means[0, k])} along {voice.name(variable)}"
    )
    return Panel(x, Axis("Probability", style="percent"), marks), f"{voice.chance(classes[k])} {span}"


def _amounts(voice: Voice, variable: str, found: Profile) -> tuple[Panel, str] | None:
    fit, at, levels, back = voice.fit, found.at, found.levels, voice.fit.outcome.original
    curve = back(found.means[:, 0])
    (low, high) = np.sort([back(found.low[:, 0]), back(found.high[:, 0])], axis=0)
    if not np.isfinite(curve).all():
        return None
    dots, random = found.with_residuals(fit), np.random.default_rng(fit.options.seed)
    shown = random.permutation(np.flatnonzero(np.isfinite(dots)))[:MOST_POINTS]
    marks: list[Mark] = []
    # An adjusted value may be one that no row could have, which only an analyst can be asked to overlook.
    if has_dots := not voice.plain or are_possible(fit, dots[shown]):
        marks.append(
            Points(found.places[shown] + (random.uniform(*BESIDE, len(shown)) if levels else 0), dots[shown])
        )
    if levels:
        marks.append(Intervals(at, curve, low, high, horizontal=False))
    else:
        marks += only_if(np.isfinite([low, high]).all(), Band(at, low, high, "model"))
        marks.append(Line(at, curve))
    x, labels = _along(voice, variable, found)
    told = chance if fit.outcome.trials else partial(number, digits=_digits(curve))
    first, last = ((told(curve[i]), labels[i]) for i in sorted((curve.argmin(), curve.argmax())))
    limits = view_limits(dots[shown], np.concatenate([curve, low, high])) if has_dots else None
    return Panel(x, Axis(voice.response, limits=limits), marks), voice.extent(variable, first, last)
