"""The rows that stand out, and what each does to the fit."""

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Cell, Paragraph, Section, Table
from regreport.core.words import cell, cells, number, sentences
from regreport.diagnostics.measures.influence import gauge_of
from regreport.diagnostics.naming import response_name, row_names, sample_note
from regreport.diagnostics.plots.residuals import Residuals
from regreport.estimators.blocks import stack
from regreport.estimators.left_out import LEVERAGE_SLACK
from regreport.story.findings.families import words_of

USUAL_ROWS, MOST_ROWS = 5, 15


def unusual_section(analysis: Analysis) -> Section | None:
    fit = analysis.fit
    if fit.statistics.perfect_fit or fit.statistics.df_residual <= 1 or not fit.solution.converged:
        return None
    check = analysis.checks.get("outliers")
    if "outliers" in fit.estimator.skips:
        return None
    flagged = check.rows if check else ()
    robust = fit.solution.noise.robust
    table = _discounted_table(analysis) if robust else _influence_table(analysis, flagged)
    if robust:
        which = "These rows lie furthest from the robust fit, which gives them the least weight."
    elif flagged:
        which = (
            "First come rows that the outlier check names, marked with an asterisk, then any others that "
            "pull hardest on the fit."
        )
    else:
        which = "These rows pull hardest on the fit. Some rows always do, so being listed is not a fault."
    text = sentences(
        which,
        "All of them are in the model. Check a row against its source before you change or drop it.",
        fit.draws
        and not robust
        and "A dagger marks a row with an imputed value, which may be unusual in this one draw alone.",
    )
    return Section(
        "unusual", "Unusual rows", [Paragraph(text), table], folded="outliers" not in analysis.failed
    )


def _influence_table(analysis: Analysis, flagged: tuple[int, ...]) -> Table:
    fit, gauge, extreme = analysis.fit, gauge_of(analysis.fit), analysis.influence.extreme_rows
    hidden = np.isin(fit.sample.row, flagged) & ~np.isin(fit.sample.row, extreme.row)
    block = stack([extreme, fit.sample.take(np.flatnonzero(hidden)[:MOST_ROWS])])
    order = np.argsort(~np.isin(block.row, flagged), kind="stable")
    block = block.take(order[: min(max(USUAL_ROWS, len(flagged) + 2), MOST_ROWS)])
    found, shifts = gauge.measure(block), gauge.dfbetas(block)
    observed, fitted = fit.outcome.original(block.original.y), fit.outcome.original(found.fitted)
    if fit.design.formula.intercept and len(fit.design.names) > 1:
        shifts[:, :: len(fit.design.names)] = np.nan
    shifts[:, np.flatnonzero(fit.design.baselines)] = np.nan
    rows = []
    for i, name in enumerate(row_names(fit.dataset, found.row)):
        place = int(np.nan_to_num(np.abs(shifts[i]), nan=-1).argmax())
        moved = fit.coefficients[place]
        label = moved.heading
        if np.isnan(shifts[i, place]):
            label = "fitted exactly" if found.leverage[i] > 1 - LEVERAGE_SLACK else "–"
        measures = cells([found.studentized[i], found.leverage[i], found.cooks_distance[i]], 2)
        rows.append(
            [
                sentences(
                    name, found.row[i] in fit.dataset.imputed_rows and "†", found.row[i] in flagged and "*"
                ),
                fit.family.cell(observed[i]),
                cell(fitted[i], 4),
                *measures,
                label,
                cell(shifts[i, place], 2),
            ]
        )
    header = [
        "Row",
        response_name(fit),
        fit.outcome.say(words_of(fit.family).fitted),
        "Studentized residual",
        "Leverage",
        "Cook's distance",
        "Moves most",
        "DFBETAS",
    ]
    usual, pulled = fit.solution.parameters / fit.dataset.rows_used, "fitted values"
    if fit.design.formula.random:
        usual, pulled = analysis.influence.mean_leverage, "coefficients"
    note = sentences(
        f"The average leverage is {number(usual, 2)}. Cook's "
        f"distance is the row's pull on all the {pulled}. DFBETAS is how far the row raises the named "
        "coefficient, in classical standard errors"
        + (
            "; the intercept is left aside."
            if fit.design.formula.intercept and len(fit.design.names) > 1
            else "."
        ),
        (unlisted := len(flagged) - int(np.isin(found.row, flagged).sum())) > 0
        and f"The check names {unlisted:,} more.",
    )
    text_columns = (0, 6) if isinstance(rows[0][1], Cell) else (0, 1, 6)
    return Table("unusual", "The most influential rows", header, rows, text_columns, note)


def _discounted_table(analysis: Analysis) -> Table:
    fit, residuals = analysis.fit, Residuals(analysis.fit)
    robust = fit.solution.noise.robust
    sample = fit.problem.sample
    sizes = np.nan_to_num(residuals.standardized)
    assert robust is not None
    order = np.argsort(-np.abs(sizes), kind="stable")[
        : min(max(USUAL_ROWS, int((np.abs(sizes) > 3).sum())), MOST_ROWS)
    ]
    observed, fitted = sample.y[order], residuals.fitted[order]
    observed, fitted = fit.outcome.original(observed), fit.outcome.original(fitted)
    weights = robust.weights(sizes[order] * robust.scale) / robust.weights(np.zeros(1))
    numbers = np.column_stack([observed, fitted, sizes[order], weights]).tolist()
    rows = [
        [name, fit.family.cell(row[0]), cell(row[1], 4), cell(row[2], 2), Cell(f"{row[3]:.2f}", row[3])]
        for name, row in zip(row_names(fit.dataset, sample.row[order]), numbers, strict=True)
    ]
    header = ["Row", response_name(fit), "Fitted", "Residual ÷ scale", "Weight"]
    note = sentences("A row that lies on the fit has weight 1.", sample_note(fit))
    return Table("unusual", "The rows given least weight", header, rows, note=note)
