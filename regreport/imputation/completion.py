"""From the complete rows and those with gaps to several completed tables."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from regreport.core.arrays import Mask
from regreport.core.errors import DataError
from regreport.core.limits import MAX_IMPUTED_CELLS, MAX_IMPUTED_COLUMNS, MAX_IMPUTED_ROWS, MAX_MISSING_SHARE
from regreport.core.options import Options
from regreport.core.words import percent
from regreport.data.dataset import Dataset, Draw, Imputation
from regreport.data.gaps import every_usable_row, fillable, with_rows
from regreport.data.sampling import gaps
from regreport.design.formula import Formula
from regreport.estimators.problem import make_problem
from regreport.estimators.shapes import with_fitted_shape
from regreport.imputation.chains import Chains
from regreport.imputation.features import auxiliary_columns

LEAST_VALUES = 10
LEAST_SCORED = 20  # complete rows, without which or half of all, rows with gaps are scored too
_FOLD_STREAM = 10**6  # past the number of any draw


def completed(dataset: Dataset, formula: Formula, options: Options) -> Dataset:
    """The first completed table, which holds the other draws. With no gap to fill, `dataset` itself."""
    if dataset.incomplete is None or not fillable(dataset):
        return dataset
    if dataset.rows_used + dataset.rows_with_gaps > MAX_IMPUTED_ROWS:
        raise DataError(
            f"--impute stops at {MAX_IMPUTED_ROWS:,} rows, and {dataset.name} has {dataset.rows_read:,}. "
            "Impute a random part of them, or fit the complete rows alone."
        )
    table = every_usable_row(dataset)
    missing = {
        name: table.index[lacking] for name in fillable(dataset) if (lacking := gaps(table[name])).any()
    }
    if not missing:
        return dataset
    for name, rows in missing.items():
        _check_known(name, len(rows), len(table))
    start, draws = {name: _any_values(table[name]) for name in missing}, int(options.impute or 0)
    problem = make_problem(with_rows(dataset, table, start), formula, options)
    _check_size(len(table), len(problem.design.names), draws)
    problem = with_fitted_shape(problem)
    masks: dict[str, Mask] = {name: problem.dataset.sample.index.isin(rows) for name, rows in missing.items()}
    chains = Chains(problem, masks, auxiliary_columns(problem, masks))
    drawn = tuple(chains.draw(np.random.default_rng([options.seed, number])) for number in range(draws))
    blind = dataset.rows_used < min(LEAST_SCORED, len(table) / 2)
    redraw = cache(partial(_learned_from, chains, options.seed, blind))  # every repair has the same folds
    imputation = Imputation(
        dataset, drawn, chains.auxiliary, tuple(filter(chains.is_bent, masks)), redraw, blind
    )
    first = with_rows(dataset, table, start, drawn[0])
    scored = (
        "with held-out gaps filled without their response" if blind else "scored on the rows without a gap"
    )
    folds = replace(first.folds, description=f"{first.folds.description}, {scored}")
    return replace(first, imputation=imputation, folds=folds)


def _learned_from(chains: Chains, seed: int, blind: bool, rows: tuple[int, ...], fold: int) -> Draw:
    return chains.draw(
        np.random.default_rng([seed, _FOLD_STREAM + fold]), chains.frame.index.isin(rows), blind
    )


def _any_values(cells: pd.Series) -> pd.Series:
    """Observed values that keep the column's distribution, so that a design can be laid out."""
    seen, rows = cells.dropna().sort_values(), cells.index[gaps(cells)]
    places = np.linspace(0, len(seen) - 1, len(rows) + 2)[1:-1].astype(int)
    return seen.iloc[np.random.default_rng(0).permutation(places)].set_axis(rows)


def _check_known(name: str, lacking: int, rows: int) -> None:
    if lacking > MAX_MISSING_SHARE * rows or rows - lacking < LEAST_VALUES:
        raise DataError(
            f"{name} is missing in {lacking:,} of {rows:,} rows ({percent(lacking / rows)}), which is too "
            f"much to impute: the limits are {percent(MAX_MISSING_SHARE)} missing and {LEAST_VALUES} "
            f"values known. Leave {name} out of the formula, or fit the complete rows alone."
        )


def _check_size(rows: int, columns: int, draws: int) -> None:
    if columns > MAX_IMPUTED_COLUMNS:
        raise DataError(
            f"--impute stops at {MAX_IMPUTED_COLUMNS:,} columns in the model, and this has {columns:,}. Use "
            "fewer terms, or --absorb for a factor with many levels."
        )
    if rows * columns * draws > MAX_IMPUTED_CELLS:
        raise DataError(
            f"{draws:,} draws of {rows:,} rows and {columns:,} columns are too many: --impute stops at "
            f"{MAX_IMPUTED_CELLS:,} cells in all. Ask for {MAX_IMPUTED_CELLS // (rows * columns):,} or fewer."
        )
