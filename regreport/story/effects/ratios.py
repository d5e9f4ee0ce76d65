"""Exponentiated coefficients: ratios of odds, means, rates, hazards or times."""

import numpy as np

from regreport.core.document import Cell, Table
from regreport.core.words import interval_header, number, only_if, sentences
from regreport.diagnostics.measures.zeros import has_two_parts
from regreport.inference.fit import Estimate, Fit
from regreport.story.findings.families import words_of
from regreport.story.voice import Voice

RATIOS = {"Ratio of means": ("Ratios of means", "mean")}  # their title, and what they multiply


def ratio_digits(ratio: float) -> int:
    """A ratio such as 1.000003 needs its digits."""
    away = abs(ratio - 1)
    return int(np.clip(2 - np.floor(np.log10(away)), 3, 8)) if 0 < away < 1 else 3


def exponentiated(estimate: float, low: float, high: float) -> Estimate:
    with np.errstate(over="ignore"):
        return Estimate(*np.exp([estimate, low, high]).tolist())


def ratio_table(fit: Fit) -> Table | None:
    """The coefficients, exponentiated."""
    if fit.family.parts:
        return _ratios_by_part(fit)
    outcome, infinite, name = fit.outcome, fit.solution.infinite, fit.family.link.ratio
    name = "Rate ratio" if fit.design.offsets and fit.family.link.multiplies else name
    unbounded = np.zeros(len(fit.coefficients), bool) if infinite is None else infinite.ravel(order="F")
    rows, values = [], []
    baselines = np.tile(fit.design.baselines, outcome.width)
    for coefficient, lost, is_baseline in zip(fit.coefficients, unbounded, baselines, strict=True):
        if coefficient.term != "Intercept" and not is_baseline:
            ratio = exponentiated(
                np.nan if lost else coefficient.estimate, coefficient.conf_low, coefficient.conf_high
            )
            names = [*filter(None, [coefficient.class_]), coefficient.label]
            figures = [ratio.value, ratio.low, ratio.high]
            digits = ratio_digits(ratio.value)
            cells = ["no finite estimate" if lost else number(ratio.value, digits)]
            rows.append([*names, *cells, number(ratio.low, digits), number(ratio.high, digits)])
            values.append([*(None for _ in names), *(None if np.isnan(v) else v for v in figures)])
    if not rows or not name:
        return None
    header = [*only_if(outcome.width > 1, "Class"), "Term"]
    kept = len(header) + (3 if fit.solution.inference else 1)
    title, measure = RATIOS.get(name, (f"{name}s", name.split()[0].lower()))
    of = words_of(fit.family).odds_of if fit.family.link.multiplies_odds else ""
    what = f"the {measure} of {outcome.say(of or words_of(fit.family).ratio_of)}{Voice(fit).within}"
    note = sentences(
        f"What one unit more of the term multiplies {what} by, with the other terms fixed; 1 is no change.",
        any(
            len(t.factors) > 1 or (len(t.columns) > 1 and not fit.design.is_categorical(t.variables[0]))
            for t in fit.design.terms
            if t.is_effect
        )
        and "The columns of a curve or an interaction move together, so do not read their ratios alone.",
    )
    return Table(
        "odds_ratios",
        title,
        [*header, name, *interval_header(fit.options.level)][:kept],
        [row[:kept] for row in rows],
        range(len(header)),
        note,
        values=[row[:kept] for row in values],
    )


def _ratios_by_part(fit: Fit) -> Table | None:
    found = [(c.label, exponentiated(c.estimate, c.conf_low, c.conf_high)) for c in fit.reported]
    rows = [
        [label, *(Cell(number(end, ratio_digits(r.value)), end) for end in (r.value, r.low, r.high))]
        for label, r in found
        if not label.endswith("Intercept")
    ]
    name = fit.outcome.name
    first, zero = (
        ("the mean of the count before its zeros are cut off", f"{name} being above zero")
        if fit.options.zeros == "hurdle"
        else ("the mean of the rows that are no extra zeros", "an extra zero")
    )
    first = first if has_two_parts(fit) else "the mean of the amounts above zero"
    note = (
        f"One unit more of a term multiplies {first} by this ratio. In the zero part it multiplies the odds "
        f"of {zero}. Neither alone is the effect on the mean of {name}."
    )
    header = ["Term", "Ratio", *interval_header(fit.options.level)]
    return Table("odds_ratios", "Ratios in each part", header, rows, note=note) if rows else None
