"""A fit restated so that each quantity is a column, which margins can then set and move like any other."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regreport.data.dataset import Column
from regreport.design.composites import composites, substituted
from regreport.design.formula import Factors
from regreport.inference.fit import Fit


def in_quantities(fit: Fit) -> Fit:
    """The same coefficients and covariance; the fit itself where every predictor is a column."""
    design, dataset, evaluator = fit.design, fit.dataset, fit.design.evaluator
    if not (names := composites(design.formula, fit.options.focus, fit.options.by)):
        return fit

    def extended(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(**{name: evaluator.numbers(call, frame) for call, name in names.items()})

    def restated(factors: Factors) -> Factors:
        return tuple(substituted(factor, names) for factor in factors)

    columns = {name: Column(name, "number", label=call.text) for call, name in names.items()}
    sample = extended(dataset.sample)
    ranges = {name: (float(np.min(sample[name])), float(np.max(sample[name]))) for name in columns}
    formula, second = design.formula, design.formula.second
    second = second and replace(second, terms=tuple(map(restated, second.terms)))
    terms = (
        replace(
            term,
            factors=restated(term.factors),
            products=tuple(tuple((substituted(f, names), cut) for f, cut in each) for each in term.products),
        )
        for term in design.terms
    )
    design = replace(
        design,
        formula=replace(
            formula,
            terms=tuple(map(restated, formula.terms)),
            endogenous=tuple(map(restated, formula.endogenous)),
            written=formula.text,
            second=second,
        ),
        evaluator=replace(evaluator, columns={**evaluator.columns, **columns}),
        terms=tuple(terms),
    )
    dataset = replace(
        dataset,
        rows=dataset.rows.map(extended),
        sample=sample,
        columns={**dataset.columns, **columns},
        ranges={**dataset.ranges, **ranges},
    )
    problem = replace(
        fit.problem, design=design, dataset=dataset, block_of=replace(fit.problem.block_of, design=design)
    )
    draws = tuple(map(in_quantities, fit.draws))
    return replace(fit, problem=problem, given_covariance=fit.covariance, draws=draws)
