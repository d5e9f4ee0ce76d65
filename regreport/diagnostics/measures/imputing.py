"""What using the rows with gaps does to the answer, and where imputed values deserve doubt."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regreport.core.limits import MAX_IMPUTED_ROWS
from regreport.core.options import Options
from regreport.data.dataset import Dataset
from regreport.data.gaps import fillable, recoverable
from regreport.diagnostics.measures.readings import reader_of
from regreport.diagnostics.thresholds import MANY_LOST, NOTICED_RATIO, SHIFT_IN_ERRORS
from regreport.families.events.base import TimeToEvent
from regreport.inference.fit import Fit, critical_value, fit_model
from regreport.inference.missing_information import imputed_of
from regreport.inference.pooling import fit_as_asked

USUAL_DRAWS, MOST_DRAWS = 20, 100
BUDGET = 1e8  # rows × coefficients² × columns with gaps, past which nothing is imputed unasked
MOST, LEAST_GAPS = 0.9, 10  # of a level's rows that lack a value, and of the gaps there
MANY_VALUES, LEAST_BEYOND = 20, 4


@dataclass(frozen=True)
class Change:
    name: str
    shift: float  # in the standard errors of the complete rows
    narrowing: float  # their interval's width over the imputed one's
    signs: tuple[int, int]  # of the two intervals; 0 for one that holds zero
    moves: bool = False

    @property
    def narrows(self) -> bool:
        return self.narrowing >= NOTICED_RATIO

    @property
    def matters(self) -> bool:
        return self.moves or self.narrows


@dataclass(frozen=True)
class Imputed:
    """The same model with --impute."""

    fit: Fit
    change: Change


def could_regain(dataset: Dataset) -> bool:
    """Whether imputing would bring back a material share of the rows."""
    if dataset.incomplete is None or dataset.lost is None:
        return False
    # A column that a repair brought in is not among those of the lost rows.
    known = dataset.lost.reindex(columns=list(dataset.roles.required), fill_value=1.0)
    regained = dataset.rows_with_gaps * recoverable(dataset, known).mean()
    return bool(regained >= MANY_LOST * (regained + dataset.rows_used))


def is_too_slow(fit: Fit) -> bool:
    """For a job that was not asked for. Past the limit of --impute itself, that gives the reason."""
    rows = fit.dataset.rows_used + fit.dataset.rows_with_gaps
    cost = rows * fit.solution.coefficients.size**2 * len(fillable(fit.dataset))
    return rows <= MAX_IMPUTED_ROWS and cost > BUDGET


def with_gaps_imputed(fit: Fit) -> Imputed | None:
    """Whether the answer changes is read from draws of one fixed seed, so that no seed alters the advice.
    Raises a RegreportError if the model or the table does not allow imputation."""
    options, formula = replace(fit.options, impute=USUAL_DRAWS), fit.design.formula
    steady = fit_as_asked(fit.dataset, formula, replace(options, seed=0))
    if at_horizon_of(fit, options) != at_horizon_of(steady, options):  # which more rows can move
        options = at_horizon_of(fit, options)
        steady = fit_as_asked(fit.dataset, formula, replace(options, seed=0))
    if not (found := imputed_of(steady)) or not (change := _change(fit, steady)):
        return None
    if change.matters and found.too_few:
        options = replace(options, impute=min(10 * math.ceil(found.draws_needed / 10), MOST_DRAWS))
    return Imputed(
        steady if options == steady.options else fit_as_asked(fit.dataset, formula, options), change
    )


def on_complete_rows(fit: Fit) -> Fit:
    """The reverse: a pooled fit's model, with no imputation."""
    return fit_model(
        fit.dataset.complete, fit.design.formula, at_horizon_of(fit, replace(fit.options, impute=None))
    )


def at_horizon_of(fit: Fit, options: Options) -> Options:
    return replace(options, horizon=fit.family.horizon) if isinstance(fit.family, TimeToEvent) else options


def _change(complete: Fit, imputed: Fit) -> Change | None:
    """Of the answer or, where that stays, of another effect that moves."""
    reader, critical = reader_of(complete), critical_value(complete.options.level, np.inf)
    after = reader.readings(imputed)
    changes = [
        Change(
            old.name,
            critical * abs(new.estimate - old.estimate) / old.reach,
            old.reach / new.reach,
            (old.sign, new.sign),
        )
        for key, old in reader.readings(complete).items()
        if (new := after.get(key))
    ]
    # Among the other effects, chance alone would often move one by a standard error.
    moved = (own for place, own in enumerate(changes) if own.shift > SHIFT_IN_ERRORS * (2 if place else 1))
    return next((replace(own, moves=True) for own in moved), changes[0] if changes else None)


def inapplicable(dataset: Dataset) -> tuple[str, str, object] | None:
    """An imputed column whose gaps are just the rows at one value of another, with that column and value. It
    may not exist there, as a garage's area does not where there is no garage."""
    frame, draw = dataset.sample, dataset.imputation.draws[0] if dataset.imputation else {}
    for name, cells in draw.items():
        lacking = pd.Series(frame.index.isin(cells.index), frame.index)
        if lacking.mean() < MANY_LOST / 2:
            continue
        for other in (*dataset.roles.predictors, *sorted(dataset.spare), *dataset.roles.response):
            levels = frame[other].drop(draw[other].index, errors="ignore") if other in draw else frame[other]
            if len(commonest := levels[lacking[levels.index]].mode()):
                there = lacking[levels.index][levels == commonest.iloc[0]]
                if there.mean() >= MOST and there.sum() >= max(MOST * lacking.sum(), LEAST_GAPS):
                    return name, other, commonest.iloc[0]
    return None


def at_edges(dataset: Dataset) -> dict[str, float]:
    """For each number with many values, the share of its imputed ones that are its least or greatest, beyond
    the share of the observed. Matching can go no further, however far the true ones lie."""
    draws, found = dataset.imputation.draws if dataset.imputation else ({},), {}
    for name, cells in draws[0].items():
        seen = dataset.sample[name].drop(cells.index, errors="ignore")
        if name in dataset.ranges and seen.nunique() > MANY_VALUES and len(cells) >= LEAST_GAPS:
            drawn, ends = pd.concat(draw[name] for draw in draws), dataset.ranges[name]
            found[name] = max(float((drawn == end).mean() - (seen == end).mean()) for end in ends)
    return found


def beyond_reach(fit: Fit) -> dict[str, float]:
    """For each number that enters a curve, the share of its gaps whose response is beyond that of every row
    with a value. Imputed values stay within the observed, so the curve must steepen to reach such rows."""
    dataset, y, found = fit.dataset, fit.problem.sample.y, {}
    for name in dataset.imputation.bent if dataset.imputation else ():
        drawn = dataset.is_imputed(name)
        beyond = np.count_nonzero((y[drawn] > y[~drawn].max()) | (y[drawn] < y[~drawn].min()))
        found[name] = beyond / drawn.sum() if beyond >= LEAST_BEYOND else 0.0
    return found
