"""Effect plots of a measured response: its adjusted mean along each predictor, with partial residuals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regreport.core.document import Axis, Band, Chart, Intervals, Line, Mark, Panel, Points
from regreport.core.words import capitalized, listing, number
from regreport.diagnostics.naming import column_axis, interval_name, response_name, value_texts
from regreport.inference.effects import steps_of
from regreport.inference.fit import Fit
from regreport.inference.views.profiles import MOST_LEVELS, profile_of, view_limits
from regreport.story.effects.amounts import has_ranges

MOST_PANELS, MOST_POINTS = 6, 600
BESIDE = (-0.35, -0.1)  # where the dots of a level lie, clear of its interval


def effect_chart(fit: Fit, variables: Sequence[str], key: str) -> Chart | None:
    drawn = {name: found for name in variables if (found := _panel(fit, name))}
    if not drawn:
        return None
    alone, scale = len(fit.design.formula.predictors) == 1, fit.outcome.scale
    band = f", with its {interval_name(fit)}" * has_ranges(fit)
    is_raw = alone and not (fit.design.groups or fit.design.offsets)
    dots = "The dots are the rows." if is_raw else "Each dot adds a row's residual."
    look_for = f"The model's prediction{band}{', averaged over the other predictors' * (not alone)}. {dots}"
    shows = "; ".join(span for _, span in list(drawn.values())[:3]) + "."
    shows += f" Taken back from {fit.outcome.name}, these are medians." * bool(scale and scale.curved)
    shows += f" {MOST_POINTS} random rows are drawn." * (len(fit.sample) > MOST_POINTS)
    shows += " The farthest dots are out of view." * any(panel.y.limits for panel, _ in drawn.values())
    title = f"{response_name(fit)} by {listing(drawn) if len(drawn) < 3 else 'predictor'}"
    return Chart(key, title, [panel for panel, _ in drawn.values()], look_for, capitalized(shows))


def _panel(fit: Fit, variable: str) -> tuple[Panel, str] | None:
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
    marks: list[Mark] = [
        Points(found.places[shown] + random.uniform(*BESIDE, len(shown)) * bool(levels), dots[shown])
    ]
    if levels:
        marks.append(Intervals(at, curve, low, high, horizontal=False))
    else:
        marks += [Band(at, low, high, "model")] * bool(np.isfinite([low, high]).all())
        marks.append(Line(at, curve))
    labels = levels or value_texts(found.values, column, 3)
    first, second = (f"{number(curve[i])} (at {labels[i]})" for i in sorted((curve.argmin(), curve.argmax())))
    x = Axis(variable, categories=labels) if levels else column_axis(column)
    y = Axis(response_name(fit), limits=view_limits(dots[shown], np.concatenate([curve, low, high])))
    return Panel(x, y, marks), f"along {variable} it goes from {first} to {second}"
