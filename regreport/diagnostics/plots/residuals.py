"""The sample's residuals in the forms that figures need, and the panels that several figures share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.core.document import Axis, Band, Intervals, Line, Mark, Panel, Points, Rule, Tone
from regreport.core.words import listing
from regreport.design.expressions import Variable
from regreport.design.learning import name_levels
from regreport.diagnostics.naming import column_axis, row_names
from regreport.diagnostics.plots.smoother import autocorrelations, group_means, quantile_envelope, smooth
from regreport.estimators.left_out import LEVERAGE_SLACK
from regreport.estimators.noise.joint import whiten
from regreport.estimators.problem import driver_values
from regreport.inference.covariance import row_scores
from regreport.inference.fit import Fit

MOST_GROUPS, NAMED_POINTS, LABELLED_POINTS, MOST_LAGS = 30, 25, 4, 20
BAND = "Expected if nothing is wrong"


@dataclass(frozen=True)
class Residuals:
    """Of least squares."""

    fit: Fit

    @cached_property
    def fitted(self) -> Floats:
        return self.fit.means

    @cached_property
    def precision(self) -> Floats:
        sample = self.fit.problem.sample
        return sample.precision / self.fit.solution.noise.variances(sample.x, sample.driver)

    @cached_property
    def raw(self) -> Floats:
        return self.fit.problem.sample.y - self.fitted

    @cached_property
    def weighted(self) -> Floats:
        """Scaled so that a row of typical weight keeps the response's units."""
        return np.asarray(self.raw * np.sqrt(self.precision / np.exp(np.log(self.precision).mean())))

    @cached_property
    def leverage(self) -> Floats:
        """For a robust fit, that of least squares, since its own hides the rows that it discounts."""
        fit = self.fit
        rows = fit.sample
        if fit.solution.noise.robust:
            share = len(rows) / fit.dataset.rows_used
            return np.asarray(share * np.sum((fit.problem.sample.x @ fit.problem.span.root) ** 2, axis=1))
        return row_scores(rows, fit.solution).leverage

    @cached_property
    def standardized(self) -> Floats:
        """√w·e / (σ√(1 − h)), after any AR(1) part is taken out; NaN at leverage one."""
        noise = self.fit.solution.noise
        freedom = np.where(
            1 - self.leverage < LEVERAGE_SLACK, np.nan, 1.0 if noise.robust else 1 - self.leverage
        )
        return np.asarray(
            whiten(self.raw, self.precision, noise.rho, self.fit.sample.steps)
            / np.sqrt(freedom)
            / self.fit.statistics.sigma
        )

    @property
    def label(self) -> str:
        return "Weighted residual" if np.ptp(self.precision) else "Residual"

    def for_quantiles(self) -> tuple[Floats, float | None]:
        """Those that are known, and the degrees of freedom of the t that they follow; None for a normal."""
        values, df = self.standardized[~np.isnan(self.standardized)], self.fit.statistics.df_residual
        if (robust := self.fit.solution.noise.robust) or df <= 2:
            return values, robust.degrees if robust else None
        # Left in its own σ, one wild row among few could never leave the band.
        return values * np.sqrt((df - 1) / np.maximum(df - values**2, 1e-9)), df - 1


@dataclass(frozen=True)
class QuantileResiduals(Residuals):
    """Of a family whose raw residuals would mislead."""

    @cached_property
    def predictor(self) -> Floats:
        return self.fit.examined.predictor(self.fit.solution.coefficients)

    @cached_property
    def fitted(self) -> Floats:
        return self.fit.family.mean(self.predictor)

    @cached_property
    def weighted(self) -> Floats:
        fit, rows = self.fit, self.fit.examined
        predictor = rows.predictor(fit.solution.coefficients) if fit.family.has_baseline else self.predictor
        return rows.family.residuals(rows.y, predictor, self.precision, fit.scale, fit.options.seed)

    @cached_property
    def standardized(self) -> Floats:
        return self.weighted

    @property
    def label(self) -> str:
        return "Standardized residual"

    def for_quantiles(self) -> tuple[Floats, float | None]:
        return self.weighted[~np.isnan(self.weighted)], None


def residuals_of(fit: Fit) -> Residuals:
    return (
        Residuals(fit)
        if (fit.family.least_squares and fit.family.has_scale) or fit.outcome.classes
        else QuantileResiduals(fit)
    )


@dataclass(frozen=True)
class Along:
    """What residuals are plotted against. With categories, `values` are their places, or NaN."""

    name: str
    values: Floats
    axis: Axis


@dataclass(frozen=True)
class Drawn:
    name: str
    panel: Panel
    escapes: bool  # whether anything leaves the band

    @property
    def has_trend(self) -> bool:
        return any(isinstance(mark, Line | Intervals) for mark in self.panel.marks)


def along_fitted(residuals: Residuals) -> Along:
    fit, fitted, less = residuals.fit, residuals.fitted, ""
    if (held := fit.solution.held) is not None:  # the errors are expected to follow these columns
        fitted = fitted - fit.problem.sample.x[:, held] @ fit.solution.coefficients[held, 0]
        less = f", less the effect of {listing(fit.causes, 2)}"
    # Rounding must not pass for variation, nor split rows with the same predictors.
    flat = np.ptp(fitted) <= 1e-12 * np.abs(fitted).max()
    values = np.full(len(fitted), fitted[0]) if flat else fitted
    what = "chance of no event" if fit.family.kind == "events" else f"{fit.outcome.name}{less}"
    return Along("the fitted value", values, Axis(f"Fitted {what}"))


def along_column(fit: Fit, name: str) -> Along:
    column, design = fit.dataset.columns[name], fit.design
    values = driver_values(column, fit.dataset.sample)
    distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    in_model = name in design.formula.predictors
    if column.kind != "text" and len(distinct) > 2 and not (in_model and design.is_categorical(name)):
        return Along(name, values, column_axis(column))
    shown = np.sort(distinct[np.argsort(-sizes, kind="stable")[:MOST_GROUPS]])
    if column.kind == "text":
        names = [column.levels[int(code)] for code in shown]
    else:
        names = (
            list(name_levels(design.evaluator, Variable(name), shown).names)
            if in_model
            else [f"{v:g}" for v in shown]
        )
    places = np.where(np.isin(values, shown), np.searchsorted(shown, values), np.nan)
    label = name if len(shown) == len(distinct) else f"{name} (its {len(shown)} commonest levels)"
    return Along(name, places, Axis(label, categories=names))


def named_points(
    fit: Fit,
    x: Floats,
    y: Floats,
    rows: Ints,
    tone: Tone = "data",
    labelled: int = 0,
    legend: str | None = None,
) -> list[Mark]:
    """Points in order of importance, the first of them named. Nothing if there are none."""
    names = row_names(fit.dataset, rows[:NAMED_POINTS])
    return [Points(x, y, tone, legend, names, labelled)] if len(x) else []


def scatter(
    fit: Fit, x: Floats, y: Floats, rows: Ints, flagged: tuple[int, ...] = (), size: Floats | None = None
) -> list[Mark]:
    """Flagged rows stand out and are labelled. Of the rest, the largest in `size` or y are named."""
    order = np.argsort(-np.abs(y if size is None else size), kind="stable")
    alert = np.isin(rows[order], flagged)
    marked, rest = order[alert], order[~alert]
    return [
        *named_points(fit, x[rest], y[rest], rows[rest]),
        *named_points(fit, x[marked], y[marked], rows[marked], "alert", LABELLED_POINTS),
    ]


def trend_panel(
    fit: Fit, along: Along, y: Floats, label: str, *, spread: bool = False, tone: Tone = "model",
    flagged: tuple[int, ...] = (),
) -> Drawn:  # fmt: skip
    """Points with their smoothed mean. For `spread` the mean is set against its overall level, not zero."""
    known = ~(np.isnan(along.values) | np.isnan(y))
    x, y, rows = along.values[known], y[known], fit.problem.sample.row[known]
    level, escapes = float(y.mean()) if spread and len(y) else 0.0, False
    marks: list[Mark] = [Rule("y", level)]
    if along.axis.categories and len(y):
        trend = group_means(x.astype(int), y - level, spread)
        middle, escapes = level + trend.y, trend.escapes
        marks.append(
            Intervals(trend.x, middle, middle - trend.margin, middle + trend.margin, tone, horizontal=False)
        )
        x = x + 0.56 * (rows * 0.618034 % 1 - 0.5)
    elif len(y) and np.ptp(x):
        trend = smooth(x, y - level, spread)
        escapes = trend.escapes
        marks.append(Band(trend.x, level - trend.margin, level + trend.margin, legend=BAND))
        marks.append(Line(trend.x, level + trend.y, tone, "Smoothed mean"))
    return Drawn(
        along.name, Panel(along.axis, Axis(label), [*scatter(fit, x, y, rows, flagged), *marks]), escapes
    )


def residual_panel(
    residuals: Residuals, along: Along, tone: Tone = "model", flagged: tuple[int, ...] = ()
) -> Drawn:
    return trend_panel(residuals.fit, along, residuals.weighted, residuals.label, tone=tone, flagged=flagged)


def spread_panel(residuals: Residuals, along: Along, tone: Tone = "model") -> Drawn:
    sizes = np.sqrt(np.abs(residuals.standardized))
    return trend_panel(residuals.fit, along, sizes, "√|standardized residual|", spread=True, tone=tone)


def interaction_panel(residuals: Residuals, first: Along, second: Along, tone: Tone = "model") -> Drawn:
    """Residuals along the product of two centred predictors, or for each pair of their levels."""
    name = f"{first.name} × {second.name}"
    if first.axis.categories and second.axis.categories:
        cells = first.values * len(second.axis.categories) + second.values
        seen, sizes = np.unique(cells[~np.isnan(cells)], return_counts=True)
        seen = np.sort(seen[np.argsort(-sizes, kind="stable")[:MOST_GROUPS]])
        pairs = (divmod(int(cell), len(second.axis.categories)) for cell in seen)
        names = [f"{first.axis.categories[i]}, {second.axis.categories[j]}" for i, j in pairs]
        places = np.where(np.isin(cells, seen), np.searchsorted(seen, cells), np.nan)
        return residual_panel(residuals, Along(name, places, Axis(name, categories=names)), tone)
    number, other = (second, first) if first.axis.categories else (first, second)
    centred, partner, label = number.values - np.nanmean(number.values), other.values, f"{name}, both centred"
    if other.axis.categories:
        pulls = [
            abs(np.nansum((centred * residuals.weighted)[partner == k]))
            for k in range(len(other.axis.categories))
        ]
        level = int(np.argmax(pulls))
        label = f"{number.axis.label}, where {other.name} is {other.axis.categories[level]}"
        along = Along(
            name, np.where(partner == level, number.values, np.nan), Axis(label, style=number.axis.style)
        )
        return residual_panel(residuals, along, tone)
    return residual_panel(
        residuals, Along(name, centred * (partner - np.nanmean(partner)), Axis(label)), tone
    )


def panels_for(residuals: Residuals, terms: tuple[str, ...], tone: Tone = "model") -> list[Drawn]:
    """One for each column, or pair `a:b`, that a check names."""
    fit, drawn = residuals.fit, []
    known = {name for name in fit.dataset.columns if name in fit.dataset.sample}
    for term in terms:
        pairs = [(term[:i], term[i + 1 :]) for i, sign in enumerate(term) if sign == ":"]
        if term in known:
            drawn.append(residual_panel(residuals, along_column(fit, term), tone))
        elif pair := next((pair for pair in pairs if known.issuperset(pair)), None):
            drawn.append(
                interaction_panel(residuals, along_column(fit, pair[0]), along_column(fit, pair[1]), tone)
            )
    return drawn


@dataclass(frozen=True)
class QuantilePlot:
    panel: Panel
    below: tuple[bool, bool]  # whether any point falls below the band, in the lower and the upper half
    above: tuple[bool, bool]
    least: float
    greatest: float

    @property
    def escapes(self) -> bool:
        return any(self.below + self.above)


def quantile_panel(residuals: Residuals, tone: Tone = "model", flagged: tuple[int, ...] = ()) -> QuantilePlot:
    fit, known = residuals.fit, ~np.isnan(residuals.standardized)
    (values, degrees), robust = residuals.for_quantiles(), fit.solution.noise.robust
    law = f"Student's t ({robust.degrees:g} df)" if robust and robust.degrees else "a bell curve"
    label, kind = f"Expected under {law}", "Studentized" if fit.family.least_squares else "Quantile"
    envelope = quantile_envelope(values, degrees)
    x, y = envelope.expected, values[envelope.order]
    # Heavy tails give a band that would flatten everything else.
    reach = 2 * float(max(np.abs(y).max(), np.abs(x).max()))
    limits = (-reach, reach) if envelope.high[-1] > reach else None
    marks = [
        Band(x, envelope.low, envelope.high, legend=BAND),
        *scatter(fit, x, y, fit.problem.sample.row[known][envelope.order], flagged),
        Line(x[[0, -1]], x[[0, -1]], tone),
    ]
    below, above = (
        (bool(out[x < 0].any()), bool(out[x >= 0].any())) for out in (y < envelope.low, y > envelope.high)
    )
    return QuantilePlot(
        Panel(
            Axis(label),
            Axis(
                "Residual ÷ scale" if robust else f"{kind} residual",
                limits=limits,
            ),
            marks,
        ),
        below,
        above,
        float(y[0]),
        float(y[-1]),
    )


@dataclass(frozen=True)
class Correlogram:
    panel: Panel
    first: float
    outside: int
    lags: int


def correlogram(residuals: Residuals, tone: Tone = "model") -> Correlogram:
    values = np.nan_to_num(residuals.standardized)
    lags = np.arange(1.0, max(min(MOST_LAGS, len(values) // 4), 2) + 1)
    found, margin = autocorrelations(values, len(lags)), 1.96 / np.sqrt(len(values))
    ends = np.array([0.5, len(lags) + 0.5])
    marks: list[Mark] = [
        Band(ends, np.full(2, -margin), np.full(2, margin), legend=BAND),
        Rule("y", 0.0),
        Intervals(lags, found, np.minimum(found, 0), np.maximum(found, 0), tone, horizontal=False),
    ]
    panel = Panel(Axis("Rows apart", style="integer"), Axis("Correlation of residuals"), marks)
    return Correlogram(panel, float(found[0]), int((np.abs(found) > margin).sum()), len(lags))
