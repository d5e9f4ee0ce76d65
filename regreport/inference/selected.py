"""The model that a selection chooses, with an error that allows for the choosing."""

from __future__ import annotations

from dataclasses import replace
from operator import add

import pandas as pd

from regreport.core.errors import OptionError
from regreport.core.options import LEAVE_ONE_OUT, Options
from regreport.core.threads import one_thread
from regreport.data.dataset import Dataset
from regreport.design.composites import mentions
from regreport.design.formula import Formula
from regreport.estimators.problem import make_problem
from regreport.estimators.selection import Selection, Selector
from regreport.estimators.shapes import with_fitted_shape
from regreport.inference.accuracy import held_out_predictor
from regreport.inference.fit import Fit, fit_model, with_held_out


@one_thread()
def fit_selected(dataset: Dataset, formula: Formula, options: Options) -> tuple[Fit, Selection]:
    if options.folds == LEAVE_ONE_OUT:
        raise OptionError("--select repeats its search in every fold, so give --folds a number.")
    problem = with_fitted_shape(make_problem(dataset, formula, options))
    selector = Selector(problem)
    selection = selector.selection()
    chosen = formula.with_terms(term.factors for term in selector.terms if term.name in selection.chosen)
    if options.focus and not any(mentions(term, options.focus) for term in chosen.terms):
        raise OptionError(f"The selection drops {options.focus}. To ask about it, leave out --select.")
    fit = fit_model(dataset, chosen, replace(options, select=None, criterion=None))
    repeated = replace(fit.solution.portable, fold_coefficients=selector.fold_coefficients())
    folds = dataset.folds
    parts = problem.blocks.reduce(
        lambda b: [pd.DataFrame(held_out_predictor(b, repeated, folds), b.row)], add
    )
    return with_held_out(
        fit, pd.concat(parts), f"{folds.description}, with the selection repeated in each fold"
    ), selection
