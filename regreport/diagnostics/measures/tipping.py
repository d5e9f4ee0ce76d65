"""How far the missing values would have to be from what is assumed of them, to change the conclusion."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from regreport.core.errors import RegreportError
from regreport.data.dataset import Dataset, Draw
from regreport.diagnostics.measures.readings import Reading, reader_of
from regreport.inference.fit import Fit
from regreport.inference.pooling import on_draw

# Departures from the imputed values: shifts in standard deviations, or shares that go to one level.
SHIFTS, SHARES = (0.25, 0.5, 1.0, 2.0), (0.1, 0.25, 0.5, 1.0)
MOST_COLUMNS, MOST_LEVELS = 3, 4


@dataclass(frozen=True)
class Departure:
    column: str
    size: float
    level: object = None  # to which that share of its gaps goes; with none, `size` is a shift
    amount: float = 0.0  # the length of that shift, in the column's units


@dataclass(frozen=True)
class Tipping:
    answer: Reading
    tried: tuple[Departure, ...]  # the largest for each column
    departure: Departure | None = None  # the least that changes the conclusion


def tipping_point(fit: Fit) -> Tipping | None:
    """By delta adjustment of one column at a time. What a departure does to the first completed table, it is
    taken to do to all."""
    imputation, first, reader = fit.dataset.imputation, fit.single, reader_of(fit)
    if imputation is None or not (found := reader.readings(fit)):
        return None
    (key, own), draw = next(iter(found.items())), imputation.draws[0]
    if not (base := reader.reading(first, key)):
        return None
    names = sorted(draw, key=lambda name: (name != reader.lead.variable, -len(draw[name])))[:MOST_COLUMNS]
    steps = [[each for name in names for each in _departures(fit, name, k)] for k in range(len(SHIFTS))]
    tipping = Tipping(own, tuple({each.column: each for each in steps[-1]}.values()))
    for departure in (each for step in steps for each in step):
        with suppress(RegreportError):  # such as a level that is left with no rows
            if new := reader.reading(on_draw(first, _departed(fit.dataset, draw, departure)), key):
                estimate = own.estimate + new.estimate - base.estimate
                reach = own.reach * new.reach / base.reach
                if Reading(own.name, estimate, reach).sign != own.sign:
                    return replace(tipping, departure=departure)
    return tipping


def _departures(fit: Fit, name: str, step: int) -> list[Departure]:
    cells, design = fit.dataset.sample[name], fit.design
    is_factor = name in design.formula.predictors and design.is_categorical(name)
    if is_factor or name not in fit.dataset.ranges or cells.nunique() <= 2:
        return [Departure(name, SHARES[step], level) for level in cells.value_counts().index[:MOST_LEVELS]]
    return [Departure(name, sign * SHIFTS[step], amount=SHIFTS[step] * cells.std()) for sign in (1, -1)]


def _departed(dataset: Dataset, draw: Draw, departure: Departure) -> Draw:
    """A shifted value stays within the range that was observed."""
    name, cells = departure.column, draw[departure.column].copy()
    if departure.level is None:
        return {name: (cells + np.copysign(departure.amount, departure.size)).clip(*dataset.ranges[name])}
    moved = np.random.default_rng(0).permutation(len(cells))[: round(departure.size * len(cells))]
    cells.iloc[moved] = departure.level
    return {name: cells}


def effect_among_lost(fit: Fit) -> tuple[Reading, float] | None:
    """The answer, and the multiple r of it that the lost rows would need to change the conclusion. With a
    share s of the rows lost, the effect over all rows is (1 − s + s·r) times the answer, and r makes that
    just half of its interval."""
    answer, dataset = next(iter(reader_of(fit).readings(fit).values()), None), fit.dataset
    if answer is None or not answer.estimate or fit.options.quantile or fit.design.formula.instruments:
        return None
    share = dataset.rows_with_gaps / (dataset.rows_with_gaps + dataset.rows_used)
    return answer, (answer.reach / abs(answer.estimate) - 1 + share) / share
