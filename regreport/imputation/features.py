"""Columns as the standardized numbers that an imputation regresses on."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from regreport.core.arrays import Floats, Ints, Mask
from regreport.data.dataset import Column
from regreport.data.parse.meaning import rating_order
from regreport.data.sampling import codes_of, gaps
from regreport.estimators.blocks import Block
from regreport.estimators.problem import Problem
from regreport.families.events.curves import nelson_aalen
from regreport.families.events.scoring import spells_of
from regreport.imputation.matching import residuals

MOST_AUXILIARY, DONORS_EACH = 15, 20  # columns from outside the model, and the donors that each one needs
RELATED = 0.01  # the p-value under which such a column says something of one with gaps
LEAST_KNOWN = 0.3  # of the gaps that it should help with, and of all rows


def standardized(values: Floats) -> Floats:
    """Rows × columns, with 0 for a gap."""
    values = np.asarray(values, float).reshape(len(values), -1)
    known = np.isfinite(values)
    counts = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, values - np.sum(values, axis=0, where=known) / counts, 0)
    spread = np.sqrt(np.sum(centred**2, axis=0) / counts)
    return np.asarray(
        centred / np.where(spread > 1e-12 * np.abs(np.nan_to_num(values)).max(0), spread, np.inf)
    )


def joined(parts: Sequence[Floats], rows: int) -> Floats:
    return np.hstack([np.empty((rows, 0)), *parts])


def encoded(column: Column, cells: pd.Series, as_levels: bool = False, scored: bool = False) -> Floats:
    """A number as it is, and levels as indicators or, if `scored` and they are a rating, as their places."""
    if column.kind != "text" and not as_levels:
        return standardized(cells.to_numpy())
    if scored and column.levels[2:] and (order := rating_order(column.levels, column.ordered)):
        places = pd.Index(order).get_indexer(cells.array.categories)[cells.array.codes]
        return standardized(np.where(gaps(cells), np.nan, places))
    codes = codes_of(cells)
    size = codes.max() + 1
    return standardized(np.where(gaps(cells)[:, None], np.nan, codes[:, None] == np.arange(size == 2, size)))


def response_features(problem: Problem) -> Floats:
    """The response as the formula transforms it, and for a count or an amount also on the link's scale."""
    block, family = problem.sample, problem.family
    if family.classes:
        return standardized(block.y[:, None] == np.arange(1, len(family.classes)))
    if family.least_squares:
        return standardized(block.y)
    if family.kind == "events":
        return standardized(_event_features(block, getattr(family, "change", None)))
    if family.is_censored:
        return standardized(np.column_stack([block.y, *map(np.isinf, family.bounds(block.y))]))
    return standardized(np.column_stack([block.y, family.start(block.y), block.y == 0]))


def _event_features(block: Block, change: float | None) -> Floats:
    """The event, and Nelson and Aalen's cumulative hazard over the row's spell (White and Royston). Where
    effects change at some time, both also for the time before it."""
    spells, found = spells_of(block.y, block.entry, block.weight), []
    hazard = nelson_aalen(spells)
    start = 0.0 if spells.start is None else hazard(spells.start)
    for end in filter(None, [np.inf, change]):
        found += [
            spells.event & (spells.stop <= end),
            np.maximum(hazard(np.minimum(spells.stop, end)) - start, 0),
        ]
    return np.column_stack(found)


def design_features(problem: Problem) -> Floats:
    """What the model knows of a row besides its predictors."""
    block = problem.sample
    parts = (block.offset, block.time, block.weight)
    return joined([standardized(part) for part in parts if part is not None and np.ptp(part)], len(block))


def group_means(values: Floats, codes: Ints, counted: Mask) -> Floats:
    """For each row, of the counted rows in its group."""
    size = codes.max() + 1
    sums = [np.bincount(codes[counted], column[counted], size) for column in values.T]
    counts = np.maximum(np.bincount(codes[counted], minlength=size), 1)
    return np.asarray((np.reshape(sums, (-1, size)) / counts).T[codes])


def group_effects(errors: Floats, codes: Ints, counted: Mask) -> Floats:
    """Each row's random intercept, predicted from the errors of the other counted rows in its group:
    their sum over their number plus the ratio of the variance within groups to that between."""
    size = codes.max() + 1
    counts, found = np.bincount(codes[counted], minlength=size), []
    for column in errors.T * counted:
        sums, squares = np.bincount(codes, column, size), column @ column
        between = (sums @ sums - squares) / max(counts @ (counts - 1), 1)
        ratio = max(squares / counts.sum() / between - 1, 0.01) if between > 0 else np.inf
        found.append((sums[codes] - column) / (counts[codes] - counted + ratio))
    return np.transpose(found)


def auxiliary_columns(problem: Problem, missing: dict[str, Mask]) -> tuple[str, ...]:
    """The table's other columns that predict one with gaps, beyond what the model's own columns do."""
    chances: dict[str, float] = {}
    for name, lacking in missing.items():
        related = sorted(_related(problem, name, lacking))
        room, columns = np.count_nonzero(~lacking) / DONORS_EACH, problem.dataset.columns
        for chance, other in related:
            if (width := max(len(columns[other].levels) - 1, 1)) <= room:
                chances[other], room = min(chance, chances.get(other, 1)), room - width
    return tuple(sorted(sorted(chances, key=lambda name: (chances[name], name))[:MOST_AUXILIARY]))


def _related(problem: Problem, name: str, lacking: Mask) -> Iterator[tuple[float, str]]:
    """By the F test of each column's partial correlation, among the rows that have this one."""
    dataset, design, seen = problem.dataset, problem.design, ~lacking
    others = [column for term in design.terms if name not in term.variables for column in term.columns]
    x = np.hstack([standardized(problem.sample.x[:, others]), response_features(problem)])[seen]
    target = encoded(dataset.columns[name], dataset.sample[name], scored=True)[seen]
    left = residuals(x, target)
    for other in dataset.spare:
        cells = dataset.sample[other]
        known = ~gaps(cells)
        if min(known.mean(), known[lacking].mean()) < LEAST_KNOWN or _numbers_the_rows(cells):
            continue
        own = residuals(x, encoded(dataset.columns[other], cells)[seen])
        used = max(own.shape[1] - 1, 1)
        spare = len(x) - x.shape[1] - used - 1
        with np.errstate(all="ignore"):
            ratios = (np.sum(left**2, axis=0) / np.sum(residuals(own, left) ** 2, axis=0) - 1) * spare / used
        if (chance := float(fdtrc(used, spare, np.nan_to_num(ratios).max())) * len(ratios)) < RELATED:
            yield chance, other


def _numbers_the_rows(cells: pd.Series) -> bool:
    """Distinct whole numbers that leave few out. A measurement so crowded would repeat itself."""
    if cells.dtype != float or not cells.is_unique or np.any(cells % 1):
        return False
    return bool(np.ptp(cells) < len(cells) ** 2 / 20)
