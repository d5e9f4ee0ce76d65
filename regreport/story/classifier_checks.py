"""The evidence behind a classifier's checks, and what a repair does to it."""

from itertools import combinations

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Intervals, Mark, Panel, Paragraph, Part, Points, Rule
from regreport.core.words import count, listing, number, p_value
from regreport.diagnostics.checks.calibration import calibration_of
from regreport.diagnostics.checks.separation import separation_of
from regreport.diagnostics.findings import Remedy
from regreport.diagnostics.measures.calibration import hosmer_lemeshow
from regreport.diagnostics.measures.textbook import calibration_tests
from regreport.diagnostics.plots.probabilities import (
    binned_residual_chart,
    calibration_chart,
    calibration_table,
    residual_bins,
    residual_panel,
    shown_classes,
)
from regreport.inference.fit import Fit

MOST_PREDICTORS, MOST_COEFFICIENTS = 12, 15


def classifier_check_parts(analysis: Analysis, check_name: str) -> list[Part]:
    fit = analysis.fit
    if check_name == "separation":
        return _separation(fit)
    if fit.stopped_short:
        return []
    if check_name == "calibration":
        return _calibration(fit)
    if check_name == "linearity" and fit.design.formula.predictors:
        check = analysis.checks.get("linearity")
        return _residuals(fit, check.terms if check else ())
    return []


def _fitted(fit: Fit) -> Floats:
    return fit.means


def _numeric(fit: Fit) -> list[str]:
    frame = fit.dataset.sample
    return [
        v
        for v in fit.design.formula.predictors
        if not fit.design.is_categorical(v) and frame[v].nunique() > 2
    ]


def _residuals(fit: Fit, suspects: tuple[str, ...]) -> list[Part]:
    sample, chances = fit.problem.sample, _fitted(fit)
    if chances.max(axis=1).min() > 1 - 1e-9:
        return []
    named = {part for term in suspects for part in term.split(":")}
    variables = sorted(_numeric(fit), key=lambda name: name not in named)[:MOST_PREDICTORS]
    against = {name: fit.dataset.sample[name].to_numpy(float) for name in variables}
    dates = [name for name in variables if fit.dataset.columns[name].kind == "date"]
    # A missed interaction shows along neither of its variables, only along their product.
    for pair in (term.split(":") for term in suspects):
        if len(pair) == 2 and all(name in against for name in pair):
            first, second = (against[name] - against[name].mean() for name in pair)
            against[f"{pair[0]} × {pair[1]}, centred"] = first * second
    classes = fit.outcome.classes
    return [
        binned_residual_chart(
            sample.y, chances, sample.weight, classes, against, dates=dates, clusters=sample.cluster
        )
    ]


def _calibration(fit: Fit) -> list[Part]:
    found = calibration_of(fit)
    if not found or not fit.design.formula.predictors:
        return []
    rows = f"a sample of {len(fit.sample):,} rows" if fit.dataset.sampled else "each row"
    text = f"These figures use the probabilities given to {rows} by a fit that left it out."
    text = text.replace("it out", "them out") if fit.dataset.sampled else text
    held_out = hosmer_lemeshow(fit.problem.sample.y, fit.family.mean(fit.held_out), fitted=False)
    own = calibration_tests(fit)["hosmer_lemeshow"]
    if held_out.df and not fit.options.weights:
        text += (
            f" On them, the Hosmer-Lemeshow statistic is "
            f"{_test(held_out.statistic, held_out.df, held_out.p_value)}"
        )
        text += (
            f"; on the fitted probabilities it is {_test(own.statistic, own.df, own.p_value)}."
            if own.df
            else "."
        )
    return [
        calibration_chart(found, "calibration_curve", fit.options.level),
        calibration_table(found),
        Paragraph(text, "aside"),
    ]


def _test(statistic: float, df: object, p: float) -> str:
    return f"{number(statistic)} ({df} df, p {'= ' * (p >= 0.001)}{p_value(p)})"


def _separation(fit: Fit) -> list[Part]:
    found = None if fit.options.penalty else separation_of(fit)
    if found is None:
        return []
    sample, classes = fit.problem.sample, fit.outcome.classes
    scores = np.column_stack([np.zeros(len(sample)), sample.x @ found.direction])

    def rows_apart(pair: tuple[int, int]) -> int:
        gap = scores[:, pair[1]] - scores[:, pair[0]]
        return int((np.abs(gap[np.isin(sample.y, pair)]) > 0.5).sum())

    a, b = max(combinations(range(len(classes)), 2), key=rows_apart)
    rows = np.isin(sample.y, (a, b))
    score, upper = (scores[:, b] - scores[:, a])[rows], sample.y[rows] == b
    apart = np.abs(score) > 0.5
    if not apart.any():
        return []
    score = np.where(apart, score, 0) / np.abs(score).max()
    height = ~upper + np.random.default_rng(0).uniform(-0.25, 0.25, len(score))
    marks: list[Mark] = [
        Rule("x", 0),
        *([Points(score[~apart], height[~apart], legend="On the boundary")] if not apart.all() else []),
        Points(score[apart], height[apart], "alert", "Told without error"),
    ]
    sides = [
        f"the {count(int(side.sum()), 'row')} to the {name} {'is' if side.sum() == 1 else 'are all'} "
        f"{classes[k]}"
        for name, side, k in (("left", score < 0, a), ("right", score > 0, b))
        if side.any()
    ]
    tied = f" The other {count(int((~apart).sum()), 'row')} cannot be split." if not apart.all() else ""
    return [
        Chart(
            "separation_boundary",
            "The boundary that no row crosses",
            [
                Panel(
                    Axis("Distance from the boundary"),
                    Axis(fit.outcome.name, categories=[classes[b], classes[a]]),
                    marks,
                )
            ],
            "Each dot is a row, placed by a combination of the predictors. With no row on the wrong side of "
            "the line, a steeper curve always fits better, so the estimates never settle.",
            f"{'In the sample, of' if fit.dataset.sampled else 'Of'} the rows drawn, {listing(sides)}.{tied}",
        )
    ]


def classifier_before_after(fit: Fit, remedy: Remedy) -> Chart | None:
    """Residuals for a repair that adds terms, and estimates for one that keeps them."""
    after = remedy.fit
    if after.design.names == fit.design.names:
        return _estimates(fit, after)
    old = {term.name for term in fit.design.terms}
    added = [term for term in after.design.terms if term.name not in old]
    shared, here, there = np.intersect1d(
        fit.problem.sample.row, after.problem.sample.row, return_indices=True
    )
    if not added or not len(shared) or after.outcome.classes != fit.outcome.classes:
        return None
    rows, chances = after.problem.sample.take(there), (_fitted(fit)[here], _fitted(after)[there])
    k = max(
        shown_classes(rows.y, fit.outcome.classes), key=lambda k: np.abs(chances[1] - chances[0])[:, k].sum()
    )
    variables = added[0].variables
    along, axis = (
        (chances[1] - chances[0])[:, k],
        Axis("Change that the repair makes to the probability", style="percent"),
    )
    if len(variables) == 1 and variables[0] in _numeric(after):
        along = after.dataset.sample[variables[0]].to_numpy(float)[there]
        axis = Axis(
            variables[0], style="date" if after.dataset.columns[variables[0]].kind == "date" else "number"
        )
    bins = [residual_bins(along, 1.0 * (rows.y == k), p[:, k], rows.weight, rows.cluster) for p in chances]
    reach = 1.1 * max(float(np.abs([b.observed, b.low, b.high] - b.predicted).max()) for b in bins)
    outside = [f"{b.outside.sum()} of {len(b.at)}" for b in bins]
    return Chart(
        "before_after",
        f"Binned residuals for {fit.outcome.classes[k]}, before and after",
        [
            residual_panel(b, axis, title, (-reach, reach))
            for b, title in zip(bins, ("Before", "After"), strict=True)
        ],
        "A repair that works leaves the dots scattered about zero, inside the band.",
        f"Groups outside the band: {outside[0]} before the repair, and {outside[1]} after it.",
    )


def _estimates(fit: Fit, after: Fit) -> Chart | None:
    infinite = fit.solution.infinite
    lost = np.zeros(len(fit.coefficients), bool) if infinite is None else infinite.ravel(order="F")
    terms = [i for i, c in enumerate(after.coefficients) if c.term != "Intercept" and np.isfinite(c.estimate)]
    shown = sorted(sorted(terms, key=lambda i: not lost[i])[:MOST_COEFFICIENTS])
    if not shown or not lost[shown].any():
        return None
    # A number's coefficient is drawn per standard deviation, so that its units do not hide the others.
    x = fit.problem.sample.x
    units = np.tile(np.where(np.isin(x, (0, 1)).all(axis=0), 1, x.std(axis=0)), fit.outcome.width)[shown]
    names = [
        ": ".join(filter(None, (after.coefficients[i].class_, after.coefficients[i].label))) for i in shown
    ]
    marks: list[Rule | Intervals] = [Rule("x", 0)]
    for model, shift, before in ((fit, -0.15, True), (after, 0.15, False)):
        table = np.array([[c.estimate, c.conf_low, c.conf_high] for c in model.coefficients])[shown]
        drawn = ~lost[shown] | (not before)
        middle, low, high = (table * units[:, None])[drawn].T
        if drawn.any():
            at = np.flatnonzero(drawn) + shift
            marks.append(
                Intervals(
                    at, middle, low, high, "model" if before else "repair", "Before" if before else "After"
                )
            )
    now = [
        f"{name} is {number(after.coefficients[i].estimate)}"
        for name, i in zip(names, shown, strict=True)
        if lost[i]
    ]
    return Chart(
        "before_after",
        "Estimates before and after",
        [Panel(Axis("Log-odds, per standard deviation for a number"), Axis(categories=names), marks)],
        "A coefficient with no finite estimate has no mark before the repair.",
        f"After the repair the coefficient of {listing(now, 3)}.",
    )
