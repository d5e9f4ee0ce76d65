"""The fitted curve along a predictor, with its bands."""

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Band, Chart, Line, Mark, Panel, Tone
from regreport.core.words import listing, percent, sentences
from regreport.design.expressions import Call
from regreport.diagnostics.naming import column_axis, level_text, response_name, sample_note
from regreport.diagnostics.plots.residuals import scatter
from regreport.inference.effects import contribution
from regreport.inference.fit import Fit
from regreport.inference.margins import terms_with
from regreport.inference.smearing import is_curved
from regreport.inference.views.profiles import fitted_curve

GRID, MOST_CURVES = 120, 4


def curve_variables(fit: Fit) -> list[str]:
    """A lone numeric predictor, or those that enter through a curve."""
    design, sample = fit.design, fit.dataset.sample
    predictors = design.formula.predictors
    bent = [
        name
        for name in predictors
        if len(predictors) == 1
        or any(
            isinstance(f, Call) and name in term.variables and len(term.variables) == 1
            for term in design.terms
            for f in term.factors
        )
    ]
    numeric = [name for name in bent if not design.is_categorical(name) and sample[name].nunique() > 1]
    whole = [
        name
        for name in numeric
        if not any(
            design.evaluator.is_factor(f)
            for t in terms_with(fit.design, name)
            if len(t.factors) == 1
            for f in t.factors
        )
    ]
    return sorted(whole, key=lambda name: -contribution(fit, name))[:MOST_CURVES]


def curve_chart(fit: Fit, key: str, tone: Tone = "model") -> Chart | None:
    drawn = {name: found for name in curve_variables(fit) if (found := curve_panel(fit, name, tone))}
    if not drawn:
        return None
    level, alone = level_text(fit), len(fit.design.formula.predictors) == 1
    legends = " ".join(mark.legend or "" for panel, _ in drawn.values() for mark in panel.marks)
    look_for = sentences(
        "The points should scatter evenly about the fit all along it.",
        ("confidence" in legends or "credible" in legends)
        and "The narrow band is the uncertainty of the fit itself.",
        "prediction" in legends and f"The prediction band should hold {level} of the rows.",
        not alone
        and "The other predictors are held at their medians or commonest levels, and each point is the "
        "curve plus that row's residual.",
    )
    shares = {name: percent(share) for name, (_, share) in drawn.items() if not np.isnan(share)}
    held = listing(
        f"{share} of the rows{f' along {name}' if len(shares) > 1 else ''}" for name, share in shares.items()
    )
    shows = sentences(
        f"The prediction band holds {held}."
        if held
        else "The fit passes through every row."
        if fit.statistics.perfect_fit
        else "No prediction band is drawn, since its width differs from row to row.",
        is_curved(fit) and f"The fit is taken back from {fit.outcome.name}, so it traces the median.",
    )
    title = f"{response_name(fit)} against {listing(drawn)}"
    return Chart(
        key, title, [panel for panel, _ in drawn.values()], look_for, sentences(shows, sample_note(fit))
    )


def curve_panel(
    fit: Fit, name: str, tone: Tone = "model", flagged: tuple[int, ...] = ()
) -> tuple[Panel, float] | None:
    """The panel, and the share of its points inside the prediction band (NaN if it has none)."""
    if (found := fitted_curve(fit, name)) is None:
        return None
    grid, forecast, back, level = found.grid, found.forecast, fit.outcome.original, level_text(fit)
    x, shown, rows = fit.dataset.sample[name].to_numpy(float), back(found.y), fit.problem.sample.row
    finite = np.isfinite(shown)
    marks: list[Mark] = scatter(fit, x[finite], shown[finite], rows[finite], flagged, found.residuals[finite])
    # A wild curve or band must not squash the data.
    low, high = shown[finite].min(), shown[finite].max()
    floor = 2 * low - high
    ceiling = 2 * high - low
    kind = "credible" if fit.options.penalty == "bayes" else "confidence"
    bands: list[tuple[Floats, Floats, Tone, str]] = []
    if found.inside >= 0:
        bands.append((forecast.low, forecast.high, "guide", f"{level} prediction band"))
    if np.isfinite(forecast.mean_low).all() and not fit.statistics.perfect_fit:
        bands.append((forecast.mean_low, forecast.mean_high, tone, f"{level} {kind} band"))
    curve, far = back(forecast.value), 100 * (high - low)
    drawn = [shown[finite], curve]
    for one, other, colour, legend in bands:
        ends = np.sort([back(one), back(other)], axis=0).clip(low - far, high + far)
        marks.append(Band(grid, ends[0], ends[1], colour, legend))
        drawn += list(ends)
    marks.append(Line(grid, curve.clip(low - far, high + far), tone, "Fit"))
    least, most = float(min(map(np.min, drawn))), float(max(map(np.max, drawn)))
    room = 0.04 * (high - low)
    limits = (
        None if floor <= least and most <= ceiling else (max(least - room, floor), min(most + room, ceiling))
    )
    axis = Axis(response_name(fit), limits=limits)
    return Panel(column_axis(fit.dataset.columns[name]), axis, marks), found.inside
