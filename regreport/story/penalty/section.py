"""What a penalty did to the fit, and how its strength was chosen."""

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Audience, Fact, Facts, Paragraph, Part, Section, Table, present
from regreport.core.words import count, listing, number, percent, sentences
from regreport.diagnostics.naming import term_label
from regreport.estimators.penalties.fit import penalty_name
from regreport.estimators.penalties.optimum import Optimum
from regreport.estimators.penalties.record import PenaltyRecord
from regreport.families.linear import flatten
from regreport.inference.fit import Fit
from regreport.story.penalty.bayes import bayes_parts
from regreport.story.penalty.charts import geometry_chart, path_chart, selection_chart, validation_chart
from regreport.story.penalty.words import coefficient_label, held_out_fact, leading_rows, sizes_of
from regreport.story.teaching.penalty import equivalents_section, mathematics_section


def penalty_sections(analysis: Analysis, audience: Audience) -> list[Section]:
    """Empty for a fit with no penalty, or with λ = 0."""
    fit, record = analysis.fit, analysis.fit.solution.detail
    if not isinstance(record, PenaltyRecord) or not (optimum := record.optimum) or not len(optimum.w):
        return []
    if record.precisions:
        title, parts = "Prior and posterior", bayes_parts(fit, record, record.precisions)
    else:
        title, parts = f"The {penalty_name(record)} penalty", _penalty_parts(fit, record, optimum)
        if chart := geometry_chart(record, optimum):
            parts.append(
                Section(
                    "penalty-geometry", "Why it shrinks as it does", [chart], folded=audience != "student"
                )
            )
    if audience == "student":
        parts.append(mathematics_section(record, optimum))
    return [Section("penalty", title, [*parts, equivalents_section(record, optimum)])]


def _dropped_terms(fit: Fit) -> list[str]:
    solution = fit.solution
    return [
        term_label(term)
        for term in fit.design.terms
        if term.factors
        and solution.estimable[term.columns].any()
        and not solution.coefficients[term.columns].any()
    ]


def _penalty_parts(fit: Fit, record: PenaltyRecord, optimum: Optimum) -> list[Part]:
    size = int(fit.solution.estimable.sum()) * fit.outcome.width
    chosen = "least cross-validated error" if record.tuning else "as given"
    facts = [
        Fact("λ", number(record.lambda_), chosen),
        Fact("Effective degrees of freedom", number(record.degrees), f"from {count(size, 'coefficient')}"),
    ]
    if record.penalty.selects:
        terms = sum(bool(t.factors and fit.solution.estimable[t.columns].any()) for t in fit.design.terms)
        facts.append(Fact("Terms kept", f"{terms - len(_dropped_terms(fit)):,} of {terms:,}"))
    parts: list[Part | None] = [
        Paragraph(_introduction(fit, record), "lead"),
        Facts([*facts, *held_out_fact(fit, fit.unpenalized, "without the penalty")]),
        validation_chart(fit, record),
        Paragraph(_nesting_sentence(fit), "aside") if record.tuning else None,
        path_chart(fit, record),
        selection_chart(fit, record),
        _beside_unpenalized(fit, record, optimum),
    ]
    return present(*parts)


def _introduction(fit: Fit, record: PenaltyRecord) -> str:
    penalty, options = record.penalty, fit.options
    return sentences(
        "The penalty pulls the coefficients toward zero and can set some to exactly zero, accepting some "
        "bias in return for steadier estimates."
        if penalty.selects
        else "The penalty pulls the coefficients toward zero without removing any, accepting some bias in "
        "return for steadier estimates.",
        options.penalty == "elasticnet"
        and f"It is {percent(penalty.r)} lasso and {percent(1 - penalty.r)} ridge.",
        (dropped := _dropped_terms(fit)) and f"Here it removes {listing(dropped)}.",
        not options.standardize
        and "The columns are not standardized, so their units decide how hard each is penalized.",
    )


def _nesting_sentence(fit: Fit) -> str:
    if min(len(split.train) for split in fit.dataset.folds.splits) < 2:
        return (
            "The lowest point of this curve flatters the model, because λ was picked for being lowest. "
            "There are too few folds to choose λ again within each training set, so the cross-validated "
            "accuracy in this report uses a middling λ where it cannot."
        )
    return (
        "The lowest point of this curve tends to flatter the model, because λ was picked for being lowest. "
        "So the cross-validated accuracy in this report is nested: for each held-out fold, the scaling and "
        "λ were chosen again from the training folds alone."
    )


def _beside_unpenalized(fit: Fit, record: PenaltyRecord, optimum: Optimum) -> Table:
    plain, estimates = fit.unpenalized, fit.coefficients
    agreeing = flatten(record.resamples.agreeing(fit.solution.coefficients))
    selected = 1 - flatten(record.resamples.agreeing(0 * fit.solution.coefficients))
    columns = {"Penalized": np.array([c.estimate for c in estimates])}
    if plain:
        infinite = False if plain.solution.infinite is None else plain.solution.infinite.ravel(order="F")
        values = np.array([c.estimate for c in plain.coefficients])
        columns["Unpenalized"] = np.where(infinite, np.copysign(np.inf, values), values)
    penalized = fit.solution.estimable & (np.arange(len(fit.design.names)) >= optimum.scaling.free)
    known = np.tile(penalized, fit.outcome.width)
    shares = {"Selected": np.where(known, selected, np.nan)} if record.penalty.selects else {}
    shares["Same sign"] = np.where(known & (flatten(fit.solution.coefficients) != 0), agreeing, np.nan)
    shown, cut = leading_rows(flatten(sizes_of(fit, fit.solution.coefficients)))
    note = sentences(
        cut,
        f"The shares are of {len(record.resamples.coefficients)} resamples. They stand in for p-values, "
        "which do not hold after a penalty, and they measure stability, not significance.",
        not plain and "The rows are too few to fit this model without the penalty.",
    )
    return Table(
        "penalty-coefficients",
        "Coefficients with and without the penalty" if plain else "How steady each coefficient is",
        ["Term", *columns, *shares],
        [
            [
                coefficient_label(estimates[i]),
                *(number(column[i]) for column in columns.values()),
                *("–" if np.isnan(share[i]) else percent(share[i]) for share in shares.values()),
            ]
            for i in shown
        ],
        note=note,
        values=[[None, *(float(c[i]) for c in (*columns.values(), *shares.values()))] for i in shown],
    )
