"""The figure for each check. What a caption says is measured from what is drawn."""

from collections.abc import Sequence

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Bars, Chart, Line, Mark, Panel, Rule
from regreport.core.words import count, listing, number
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import check_title, row_names, sample_note, term_label
from regreport.diagnostics.plots.residuals import (
    Drawn,
    Residuals,
    along_column,
    along_fitted,
    correlogram,
    named_points,
    panels_for,
    quantile_panel,
    residual_panel,
    spread_panel,
)  # fmt: skip
from regreport.inference.fit import Fit
from regreport.story.effects.amounts import contribution

MOST_PANELS, MOST_BARS, LABELLED_ROWS, FEW_ROWS = 6, 15, 4, 30
COOK_CONTOUR, NOTED_WIDENING = 0.5, 5**0.5


def band_sentence(drawn: Sequence[Drawn]) -> str:
    if not (drawn := [item for item in drawn if item.has_trend]):
        return "The rows that can be drawn all lie at one place, so there is no trend to see."
    out, within = ([item.name for item in drawn if item.escapes is side] for side in (True, False))
    if not out:
        return f"The mean stays within what chance allows{' in every panel' * (len(drawn) > 1)}."
    if not within:
        return f"The mean strays further than chance allows{' in every panel' * (len(drawn) > 1)}."
    return (
        f"The mean strays further than chance allows along {listing(out)}, but not along "
        f"{listing(within, conjunction='or')}."
    )


def reconciled(fit: Fit, check: Check, visible: bool) -> str:
    """A sentence, with its leading space, for when the picture and the verdict seem to differ."""
    if check.verdict == "explained" and check.explained_by:
        return f" This is a symptom of the fault under “{check_title(check.explained_by)}”." * visible
    if not visible and len(fit.sample) < FEW_ROWS:
        return f" With only {len(fit.sample)} rows chance allows a great deal, so go by the points."
    if check.verdict == "fail" and not visible:
        return " The band is cautious, and the check, which tests for the fault directly, is more sensitive."
    if check.verdict == "pass" and visible:
        return (
            " The check does not count this as a fault: it may be chance, too slight, or the mark of "
            "another finding."
        )
    return ""


def _dependence(analysis: Analysis) -> str:
    serial = analysis.checks.get("independence")
    dependent = (
        analysis.fit.options.cluster or analysis.fit.options.ar1 or (serial and serial.verdict == "fail")
    )
    return " The band takes the rows as independent, so here it is probably too narrow." if dependent else ""


def leading_predictors(fit: Fit) -> list[str]:
    return sorted(fit.design.formula.predictors, key=lambda name: -contribution(fit, name))


def linearity_chart(analysis: Analysis, residuals: Residuals, check: Check) -> Chart:
    fit = analysis.fit
    others = [name for name in leading_predictors(fit) if name not in check.terms]
    terms = (*check.terms, *others)
    drawn = [
        residual_panel(residuals, along_fitted(residuals)),
        *panels_for(residuals, terms[: MOST_PANELS - 1]),
    ]
    shows = band_sentence(drawn) + reconciled(analysis.fit, check, any(item.escapes for item in drawn))
    if len(terms) >= MOST_PANELS:
        shows += " Drawn are the predictors at fault, if any, then those that move the predictions most."
    look_for = (
        "A residual is the observed value less the fitted one. If the model has the right shape, their "
        "mean is zero everywhere and the smoothed line stays inside the band. An arch or a wave is a "
        "missed curve."
    )
    if any(item.panel.x.categories for item in drawn):
        look_for += " For categories, each bar should reach zero."
    title = "Residuals against the fitted value and each predictor"
    panels = [item.panel for item in drawn]
    return Chart("residuals", title, panels, look_for + _dependence(analysis), shows + sample_note(fit))


def spread_chart(analysis: Analysis, residuals: Residuals, check: Check) -> Chart:
    fit = analysis.fit
    columns = [along_column(fit, name) for name in check.terms[:3] if name in fit.dataset.sample]
    drawn = [spread_panel(residuals, along) for along in (along_fitted(residuals), *columns)]
    shows = band_sentence(drawn).replace("The mean", "The typical size") + reconciled(
        fit, check, any(d.escapes for d in drawn)
    )
    look_for = (
        "The size of each residual, whatever its sign. With an even spread the smoothed line is level and "
        "stays inside the band. A slope means that some predictions are much less sure than others."
    )
    panels = [item.panel for item in drawn]
    return Chart(
        "scale-location",
        "Size of the residuals (scale-location)",
        panels,
        look_for + _dependence(analysis),
        shows + sample_note(fit),
    )


def quantile_chart(analysis: Analysis, residuals: Residuals, check: Check) -> Chart:
    plot = quantile_panel(residuals)
    low, high = plot.below[0], plot.above[1]
    shows = (
        "Points leave the band outward on both sides: large errors in either direction are too common."
        if low and high
        else (
            f"Points leave the band outward on the {'high' if high else 'low'} side: there are more, or "
            f"larger, {'positive' if high else 'negative'} errors than expected."
        )
        if low or high
        else "Some points leave the band, but on the inner side, where errors are smaller than expected."
        if plot.escapes
        else "Every point lies inside the band."
    )
    shows += f" The residuals run from {number(plot.least, 2)} to {number(plot.greatest, 2)}."
    look_for = (
        "The sorted residuals against the values that the assumed distribution would give. If it is "
        "right, they follow the line and stay inside the band. Ends that peel away are heavy tails, and a "
        "bow is skew."
    )
    shows += reconciled(analysis.fit, check, plot.escapes) + sample_note(analysis.fit)
    return Chart("qq", "Distribution of the residuals (Q-Q)", [plot.panel], look_for, shows)


def leverage_chart(analysis: Analysis, residuals: Residuals | None, check: Check) -> Chart | None:
    """The sample together with the extreme rows of the whole data. A classifier has no `residuals`."""
    fit, influence = analysis.fit, analysis.influence
    both = (influence.extremes, influence.sample)
    rows, first = np.unique(np.concatenate([part.row for part in both]), return_index=True)
    x, y, pull = (
        np.concatenate([getattr(part, name) for part in both])[first]
        for name in ("leverage", "studentized", "cooks_distance")
    )
    robust, df = bool(fit.solution.noise.robust), fit.statistics.df_residual
    if residuals and robust:
        rows, x, y = fit.problem.sample.row, residuals.leverage, residuals.standardized
        pull = np.abs(y)
    elif residuals:
        y = y * np.sqrt(
            df / (df - 1 + y * y)
        )  # studentized to standardized, in which Cook's distance is exact
    pinned = np.isnan(y)
    if pinned.all():
        return None
    y, flagged = np.nan_to_num(y), np.isin(rows, check.rows)
    order = np.lexsort((-np.where(pinned, np.inf, pull), ~flagged))
    marked, rest = order[flagged[order]], order[~flagged[order]]
    marks: list[Mark] = [
        Rule("y", 0.0),
        *named_points(fit, x[rest], y[rest], rows[rest], labelled=max(LABELLED_ROWS - len(marked), 0)),
        *named_points(fit, x[marked], y[marked], rows[marked], "alert", LABELLED_ROWS, "Named by the check"),
    ]
    look_for = (
        "Leverage is how unusual a row's predictors are. A row far to the right and far from zero pulls "
        "the fit toward itself. Rows in a group can hide each other here, which the check allows for."
    )
    strongest = int(np.nanargmax(np.where(pinned, np.nan, pull)))
    name = row_names(fit.dataset, rows[[strongest]])[0]
    if robust:
        shows = (
            f"Furthest from the robust fit is {name}, at {number(pull[strongest], 2)} times the errors' "
            "scale."
        )
    else:
        marks += _cook_contours(x, y, fit.solution.parameters) if residuals else []
        shows = (
            f"The strongest single pull{' that can be measured' * bool(pinned.any())} is that of {name}, "
            f"with a Cook's distance of {number(pull[strongest], 2)}; {COOK_CONTOUR} or more is usually "
            "called large."
        )
    if not robust and check.verdict == "pass" and pull[strongest] >= COOK_CONTOUR:
        shows += (
            " The check passes because the row is not far enough from the pattern of the rest to stand out."
        )
    if pinned.any():
        shows += (
            f" {count(int(pinned.sum()), 'row')} with leverage one {'is' if pinned.sum() == 1 else 'are'} "
            "drawn at zero."
        )
    if fit.dataset.sampled:
        shows += sample_note(fit) if robust else " Drawn are the sample and the most extreme of all the rows."
    panel = Panel(
        Axis("Leverage"), Axis("Standardized residual" if residuals else "Studentized residual"), marks
    )
    return Chart("leverage", "Residuals against leverage", [panel], look_for, shows)


def _cook_contours(leverage: np.ndarray, residual: np.ndarray, parameters: float) -> list[Mark]:
    """Only as far as they pass among the points."""
    lines: list[Mark] = []
    for sign in (1, -1):
        reach = 1.15 * max((sign * residual).max(), 1.0)
        start, end = 1 / (1 + reach**2 / (COOK_CONTOUR * parameters)), min(1.05 * leverage.max(), 1.0)
        if start < end:
            h = np.geomspace(start, end, 40)
            height = sign * np.sqrt(COOK_CONTOUR * parameters * np.maximum(1 - h, 0) / h)
            lines.append(Line(h, height, "guide", f"Cook's distance {COOK_CONTOUR}", dashed=True))
    return lines


def time_chart(analysis: Analysis, residuals: Residuals) -> Chart:
    fit = analysis.fit
    time = along_column(fit, str(fit.options.time))
    drawn, lagged = residual_panel(residuals, time), correlogram(residuals)
    shows = (
        f"Neighbouring residuals have a correlation of {number(lagged.first, 2)}, and "
        f"{lagged.outside or 'none'} of the first {lagged.lags} lags "
        f"{'lies' if lagged.outside < 2 else 'lie'} outside the band."
    )
    if fit.solution.noise.rho:
        shows += (
            " The correlations are those left after the AR(1) part is taken out; the first panel still "
            "holds it."
        )
    look_for = (
        "Independent errors show no runs or waves in time, and about one correlation in twenty falls "
        "outside the band by chance. Correlations that start high and fade mean that each error carries "
        "over into the next."
    )
    return Chart("time", "Residuals in time", [drawn.panel, lagged.panel], look_for, shows + sample_note(fit))


def inflation_chart(analysis: Analysis) -> Chart | None:
    fit = analysis.fit
    terms = [t for t in fit.design.terms if np.isfinite(analysis.inflation.get(t.name, np.nan))]
    if len(terms) < 2 or len({term.variables for term in terms}) < 2:
        return None
    sizes = [max(int(fit.solution.estimable[term.columns].sum()), 1) for term in terms]
    widening = np.array(
        [analysis.inflation[t.name] ** (0.5 / size) for t, size in zip(terms, sizes, strict=True)]
    )
    order = np.argsort(-widening, kind="stable")[:MOST_BARS]
    labels = [term_label(terms[place]) for place in order]
    marks: list[Mark] = [
        Bars(np.arange(float(len(order))), widening[order]),
        Rule("x", NOTED_WIDENING, legend="Worth noting (a VIF of 5)"),
    ]
    shows = f"The most affected is {labels[0]}, at {number(widening[order[0]], 2)} times."
    if len(order) < len(terms):
        shows += f" Only the {len(order)} largest of {len(terms):,} are drawn."
    held = [name for term in terms for name in term.variables]
    if len(set(held)) < len(held):
        shows += " Powers and interactions overlap with their own variables by design, which is not a fault."
    look_for = (
        "How many times wider overlap with the other terms makes each term's interval in an unpenalized "
        "fit: the square root of its variance inflation factor (VIF), per column. At 1 there is no "
        "overlap."
    )
    panel = Panel(Axis("Times as wide"), Axis(categories=labels), marks)
    return Chart("inflation", "Widening of intervals by overlap", [panel], look_for, shows)


def unused_chart(analysis: Analysis, residuals: Residuals, check: Check) -> Chart | None:
    drawn = panels_for(residuals, check.terms[:3])
    if not drawn:
        return None
    look_for = (
        "If a column that the formula leaves out had nothing to add, the residuals' mean would be zero "
        "all along it."
    )
    shows = band_sentence(drawn)
    if not all(item.escapes for item in drawn):
        shows += " The check also allows for a column's overlap with the predictors, which can hide it here."
    shows += sample_note(analysis.fit)
    return Chart("unused", "Residuals against columns left out", [d.panel for d in drawn], look_for, shows)
