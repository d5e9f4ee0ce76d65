"""Effect plots of a measured response: its adjusted mean along each predictor, with partial residuals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regreport.core.document import Axis, Band, Chart, Intervals, Line, Mark, Panel, Points
from regreport.core.words import listing, number, sentences
from regreport.diagnostics.naming import value_texts
from regreport.inference.effects import steps_of
from regreport.inference.smearing import is_smeared
from regreport.inference.views.profiles import MOST_LEVELS, are_possible, profile_of, view_limits
from regreport.story.effects.amounts import has_ranges
from regreport.story.voice import Voice

MOST_PANELS, MOST_POINTS = 6, 600
BESIDE = (-0.35, -0.1)  # where the dots of a level lie, clear of its interval


def effect_chart(voice: Voice, variables: Sequence[str], key: str) -> Chart | None:
    fit = voice.fit
    if not (drawn := [found for name in variables if (found := _panel(voice, name))]):
        return None
    panels, alone = [panel for panel, _ in drawn], len(fit.design.formula.predictors) == 1
    has_dots = any(isinstance(mark, Points) for panel in panels for mark in panel.marks)
    adjusted = (
        "Each dot is a row, adjusted for the other inputs."
        if voice.plain
        else "Each dot adds a row's residual."
    )
    what = "typical value" if voice.plain else "median"
    look_for = sentences(
        f"The model's {f'{what} of {voice.response}' if is_smeared(fit) else 'prediction'}"
        f"{f', with its {voice.interval}' if has_ranges(fit) else ''}"
        f"{'' if alone or voice.plain else ', averaged over the other predictors'}.",
        has_dots
        and (
            "The dots are the rows." if alone and not (fit.design.groups or fit.design.offsets) else adjusted
        ),
    )
    shows = sentences(
        f"It runs {'; '.join(span for _, span in drawn[:3])}.",
        has_dots and len(fit.sample) > MOST_POINTS and f"{MOST_POINTS} random rows are drawn.",
        any(panel.y.limits for panel in panels) and "The farthest dots are out of view.",
    )
    names = listing(panel.x.label for panel in panels) if len(drawn) < 3 else "predictor"
    return Chart(key, f"{voice.response} by {names}", panels, look_for, shows)


def _panel(voice: Voice, variable: str) -> tuple[Panel, str] | None:
    fit = voice.fit
    if len(steps_of(fit, variable)) >= MOST_LEVELS or (found := profile_of(fit, variable)) is None:
        return None
    at, levels, back, column = found.at, found.levels, fit.outcome.original, fit.dataset.columns[variable]
    curve, (low, high) = (
        back(found.means[:, 0]),
        np.sort([back(found.low[:, 0]), back(found.high[:, 0])], axis=0),
    )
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
        marks += [Band(at, low, high, "model")] * bool(np.isfinite([low, high]).all())
        marks.append(Line(at, curve))
    labels = levels or value_texts(found.values, column, 3)
    first, last = ((number(curve[i]), labels[i]) for i in sorted((curve.argmin(), curve.argmax())))
    name = voice.name(variable)
    x = Axis(name, categories=labels) if levels else voice.axis(variable)
    limits = view_limits(dots[shown], np.concatenate([curve, low, high])) if has_dots else None
    return Panel(x, Axis(voice.response, limits=limits), marks), voice.extent(variable, first, last)
