"""The coefficients, their intervals, a test for each term and figures for the whole model."""

import math
from collections.abc import Sequence

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import (
    Axis,
    Bullets,
    Chart,
    Intervals,
    Panel,
    Paragraph,
    Part,
    Rule,
    Section,
    Table,
    present,
)
from regreport.core.words import cell, cells, interval_header, number, p_cell, sentences
from regreport.diagnostics.naming import level_text, term_label
from regreport.inference.fit import Fit
from regreport.inference.term_tests import overall_test
from regreport.inference.views.description import column_steps, standardized
from regreport.story.findings.families import words_of
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.sections.anova import anova_section
from regreport.story.sections.fit_notes import errors_phrase, fit_notes
from regreport.story.sections.imputation import information_section
from regreport.story.tables import without_empty_columns

FOLDED_FROM, MOST_INTERVALS, MOST_TERM_TESTS = 41, 20, 100


def coefficients_section(analysis: Analysis) -> Section:
    fit = analysis.fit
    errors = errors_phrase(fit)
    opening = f"The model was fitted by {fit.solution.method}" + (f", with {errors}." if errors else ".")
    parts: list[Part] = [Paragraph(opening), Bullets(fit_notes(analysis)), coefficients_part(fit)]
    if scaled := present(interval_chart(fit), _standardized_table(fit)):
        parts.append(Section("standardized", "Coefficients on a common scale", scaled, folded=True))
    if table := narrator_of(fit).effects_table(analysis):
        parts.append(Section("effect-table", "Effects in the data's own units", [table], folded=True))
    if analysis.term_tests:
        parts.append(Section("term-tests", "A test for each term", [_term_table(analysis)], folded=True))
    parts += present(anova_section(analysis), information_section(fit))
    figures = present(_statistics_table(fit), narrator_of(fit).accuracy_table(fit))
    parts.append(Section("model-statistics", "Model statistics and accuracy", figures, folded=True))
    return Section("coefficients", "Coefficients", parts)


def coefficients_part(fit: Fit, key: str = "coefficients") -> Part:
    """The table, folded away where it is long."""
    table = coefficients_table(fit, key)
    if len(table.rows) < FOLDED_FROM:
        return table
    return Section(f"all-{key}", f"All {len(table.rows):,} coefficients", [table], folded=True)


def coefficients_table(fit: Fit, key: str = "coefficients") -> Table:
    level, tested = level_text(fit), fit.solution.inference
    columns = {"Estimate": "estimate"}
    if fit.covariance.kind != "none":
        columns["Std. error"] = "std_error"
        if tested:
            columns |= {"z" if math.isinf(fit.covariance.degrees) else "t": "statistic", "p": "p_value"}
        columns |= {f"{level} low": "conf_low", f"{level} high": "conf_high"}
    rows = []
    for coefficient in fit.reported:
        row: list[str] = [
            p_cell(coefficient.p_value)
            if name == "p_value"
            else cell(getattr(coefficient, name), 3 if name == "statistic" else 4)
            for name in columns.values()
        ]
        if math.isinf(coefficient.estimate):
            # Many directions may separate the classes, and the sign belongs only to the one that was found.
            row[0] = "no finite estimate"
        rows.append([coefficient.heading, *row])
    note = sentences(
        f"Estimates are in {fit.outcome.say(words_of(fit.family).estimates)} per unit of each term.",
        any(term.factors and "poly(" in term.name for term in fit.design.terms)
        and "The columns of a polynomial make sense only together.",
        any("–" in row[1:] for row in rows) and "A dash marks a number that is not defined.",
    )
    return Table(key, "Coefficient estimates", ["Term", *columns], rows, note=note)


def interval_chart(fit: Fit) -> Chart | None:
    """Two standard deviations of a measurement match the step of a 0/1 column that is evenly split."""
    steps, width, infinite = column_steps(fit, 2), len(fit.design.names), fit.solution.infinite
    usable = [
        (coefficient, steps[place % width])
        for place, coefficient in enumerate(fit.coefficients)
        if coefficient.term != "Intercept"
        and coefficient.conf_low < coefficient.conf_high
        and steps[place % width]
        and not (infinite is not None and infinite[place % width, place // width])
    ]
    if len(usable) < 2:
        return None
    ends = np.array([[c.estimate * step, c.conf_low * step, c.conf_high * step] for c, step in usable])
    clear = (ends[:, 1] > 0) | (ends[:, 2] < 0)
    chosen = np.sort(np.argsort(-np.abs(ends[:, 0]) / (ends[:, 2] - ends[:, 1]))[:MOST_INTERVALS])
    chosen = chosen[np.argsort(-np.abs(ends[chosen, 0]), kind="stable")]
    labels, at = [usable[place][0].heading for place in chosen], np.arange(float(len(chosen)))
    marks = [Intervals(at, ends[chosen, 0], ends[chosen, 1], ends[chosen, 2])]
    change = words_of(fit.family).standardized if fit.family.parts else fit.outcome.say("{link}")
    panel = Panel(Axis(f"Change in {change}"), Axis(categories=labels), [*marks, Rule("x", 0.0)])
    away = int(clear.sum())
    shows = sentences(
        f"{'Both' if len(usable) == 2 else f'All {len(usable):,}'} intervals stay clear of zero."
        if away == len(usable)
        else f"{away:,} of the {len(usable):,} intervals {'stays' if away == 1 else 'stay'} clear of zero."
        if away
        else "Every interval includes zero.",
        len(chosen) < len(usable) and f"Drawn are the {len(chosen)} that lie most standard errors from it.",
        f"The largest change drawn is that of {labels[0]}.",
    )
    look_for = (
        "So that terms in different units can be compared, each shows the change for two standard "
        f"deviations of its column, or from 0 to 1 for a category, with its {level_text(fit)} interval. An "
        "interval that crosses zero leaves the direction open."
    )
    return Chart("coefficients", "Changes for two standard deviations", [panel], look_for, shows)


def _standardized_table(fit: Fit) -> Table | None:
    labels = {name: label for name, label, _ in fit.headings}
    found = map(dict.values, standardized(fit)[:MOST_TERM_TESTS])
    rows = [[labels.get(name, name), *cells(numbers)] for name, *numbers in found]
    units = fit.outcome.say(words_of(fit.family).standardized)
    header = ["Term", "Estimate", *interval_header(fit.options.level)]
    note = f"The change in {units} for one standard deviation of the term's column."
    return (
        without_empty_columns(Table("standardized", "Standardized coefficients", header, rows, note=note))
        if rows
        else None
    )


def _term_table(analysis: Analysis) -> Table:
    fit = analysis.fit
    labels = {term.name: term_label(term) for term in fit.design.terms}
    overall = overall_test(fit) if len(analysis.term_tests) > 1 else None
    tests = [*analysis.term_tests[:MOST_TERM_TESTS], *filter(None, [overall])]
    names = [labels.get(test.term, "All terms together") for test in tests]
    rows = [
        [name, cell(test.df), cell(test.statistic), p_cell(test.p_value)]
        for name, test in zip(names, tests, strict=True)
    ]
    kinds = dict.fromkeys(test.kind if test.kind == "F" else f"χ² ({test.kind})" for test in tests)
    note = sentences(
        "Each term is tested with all its columns at once, given the other terms except interactions that "
        "hold it.",
        "F" in kinds
        and fit.covariance.satterthwaite is None
        and not (fit.covariance.ways or fit.draws)
        and f"The denominator has {number(fit.covariance.degrees)} degrees of freedom.",
        len(analysis.term_tests) > MOST_TERM_TESTS and f"Only the first {MOST_TERM_TESTS} terms are listed.",
    )
    header = ["Term", "df", " or ".join(kinds), "p"]

    return Table("terms", "Type II tests", header, rows, note=note)


def _statistics_table(fit: Fit) -> Table:
    statistics, robust = fit.statistics, fit.solution.noise.robust
    about = "" if fit.problem.has_constant else ", about zero"
    entries: Sequence[tuple[str, float]] = [
        (f"R²{about}", statistics.r_squared),
        (f"Adjusted R²{about}", statistics.adj_r_squared),
        ("Within R²", statistics.within_r_squared),
        ("Intraclass correlation", statistics.intraclass_correlation),
        ("Concordance", statistics.concordance),
        ("McFadden's pseudo-R²", statistics.pseudo_r_squared),
        (
            "Robust scale of the errors"
            if robust
            else "Scale σ"
            if fit.family.is_censored
            else "Residual standard deviation σ",
            statistics.sigma,
        ),
        (
            "Dispersion φ, by Pearson's χ²",
            statistics.dispersion if math.isnan(statistics.r_squared) else np.nan,
        ),
        ("θ, where the variance is μ + μ²/θ", statistics.theta),
        ("Noise variance, by maximum likelihood", statistics.noise_variance),
        ("Noise precision, its inverse", statistics.noise_precision),
        ("Residual degrees of freedom", statistics.df_residual),
        (words_of(fit.family).deviance, statistics.deviance),
        ("Log-likelihood", statistics.log_likelihood),
        ("AIC", statistics.aic),
        ("BIC", statistics.bic),
    ]
    entries = [(name, value) for name, value in entries if math.isfinite(value)]
    note = sentences(
        fit.outcome.say(words_of(fit.family).statistics_note),
        math.isfinite(statistics.aic + statistics.sigma)
        and not fit.family.is_censored
        and "AIC and BIC count the coefficients but not σ.",
    )
    rows = [[name, cell(value, 4)] for name, value in entries]
    return Table("statistics", "Model statistics", ["Statistic", "Value"], rows, note=note)
