"""Effect plots of a measured response: its adjusted mean along each predictor, with partial residuals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regreport.core.document import Axis, Band, Chart, Intervals, Line, Mark, Panel, Points
from regreport.core.words import capitalized, listing, number
from regreport.diagnostics.naming import column_axis, interval_name, response_name, value_texts
from regreport.inference.effects import steps_of
from regreport.inference.fit import Fit
from regreport.inference.focus import levels_of
from regreport.inference.margins import Setting, estimable_values, half_width, mean_margins, plotted_rows
from regreport.story.effects.amounts import has_ranges

GRID, MOST_LEVELS, MOST_PANELS, MOST_POINTS = 25, 12, 6, 600
CLIPPED, LONG_TAIL = 0.05, 3


def effect_chart(fit: Fit, variables: Sequence[str], key: str) -> Chart | None:
    drawn = {name: found for name in variables if (found := _panel(fit, name))}
    if not drawn:
        return None
    alone, scale = len(fit.design.formula.predictors) == 1, fit.outcome.scale
    band = f", with its {interval_name(fit)}" * has_ranges(fit)
    look_for = f"The model's prediction{band}" + (
        ". The dots are the rows."
        if alone
        else ", averaged over the other predictors. Each dot adds a row's residual."
    )
    shows = "; ".join(span for _, span in list(drawn.values())[:3]) + "."
    shows += f" Taken back from {fit.outcome.name}, these are medians." * bool(scale and scale.curved)
    shows += f" {MOST_POINTS} random rows are drawn." * (len(fit.sample) > MOST_POINTS)
    shows += " The farthest dots are out of view." * any(panel.y.limits for panel, _ in drawn.values())
    title = f"{response_name(fit)} by {listing(drawn) if len(drawn) < 3 else 'predictor'}"
    return Chart(key, title, [panel for panel, _ in drawn.values()], look_for, capitalized(shows))


def _panel(fit: Fit, variable: str) -> tuple[Panel, str] | None:
    steps, column, seen = steps_of(fit, variable), fit.dataset.columns[variable], fit.dataset.sample[variable]
    if not 0 < len(steps) < MOST_LEVELS:
        return None
    levels, random = levels_of(fit, variable), np.random.default_rng(fit.options.seed)
    if levels:
        values, at = list(levels.values()), np.arange(float(len(levels)))
        x = pd.Index(values).get_indexer(seen.to_numpy()).astype(float)
    else:
        x = seen.to_numpy(float)
        spread = np.quantile(x, np.linspace(0, 1, GRID // 2), method="nearest")
        at = (
            np.unique(spread)
            if fit.design.is_categorical(variable)
            else np.union1d(np.linspace(x.min(), x.max(), GRID), spread)
        )
        values = at.tolist()
    found = mean_margins(
        fit, [Setting(variable, value) for value in values], None if levels else plotted_rows(fit)
    )
    means, widths = estimable_values(fit, found)[:, 0], half_width(fit, found.gradient)[:, 0]
    back, y, own = fit.outcome.original, fit.problem.sample.y, np.interp(x, at, means)
    # On the log scale a residual is a ratio, which keeps the dots and the band above zero.
    is_log = fit.family.link_name == "log"
    with np.errstate(all="ignore"):
        dots = back(own * y / fit.means if is_log else own + y - fit.means)
        ends = [
            means * np.exp(side * widths / means) if is_log else means + side * widths for side in (-1, 1)
        ]
    curve, (low, high) = back(means), np.sort([back(end) for end in ends], axis=0)
    if not np.isfinite(curve).all():
        return None
    shown = random.permutation(np.flatnonzero(np.isfinite(dots) & ((x >= 0) | (not levels))))[:MOST_POINTS]
    marks: list[Mark] = [
        Points(x[shown] + random.uniform(-0.35, -0.1, len(shown)) * bool(levels), dots[shown])
    ]
    if levels:
        marks.append(Intervals(at, curve, low, high, horizontal=False))
    else:
        marks += [Band(at, low, high, "model")] * bool(np.isfinite([low, high]).all())
        marks.append(Line(at, curve))
    labels = list(levels) or value_texts(values, column, 3)
    first, second = (f"{number(curve[i])} (at {labels[i]})" for i in sorted((curve.argmin(), curve.argmax())))
    axis = Axis(variable, categories=labels) if levels else column_axis(column)
    # A long tail of dots must not flatten the effect.
    inner = np.nanquantile(dots[shown], [CLIPPED, 1 - CLIPPED])
    floor, ceiling = np.nanmin([inner[0], *curve, *low]), np.nanmax([inner[1], *curve, *high])
    room = 0.05 * (ceiling - floor)
    limits = (
        (floor - room, ceiling + room) if 0 < LONG_TAIL * (ceiling - floor) < np.ptp(dots[shown]) else None
    )
    return Panel(
        axis, Axis(response_name(fit), limits=limits), marks
    ), f"along {variable} it goes from {first} to {second}"
