"""The columns that could group or order the rows. No name is consulted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, is_constant_within
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.measures.leaks import repeats_response
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.workspace import MOST_TIED, Workspace
from regreport.diagnostics.structure.correlation import between_rank
from regreport.diagnostics.thresholds import FEW_GROUPS, MANY_CLUSTERS
from regreport.estimators.noise.joint import autocorrelation
from regreport.estimators.problem import driver_values
from regreport.inference.fit import Fit

LEAST_KNOWN = 0.9  # of the rows, that must have a value in the column
LEAST_GROUPS, LEAST_TIMES = 4, 12
MOST_GROUPS, NEARLY_DISTINCT = 0.6, 0.95  # to a row; the second for a sample, or with other signs of units
EVEN_SIZES = 0.4  # their standard deviation over their mean
SMOOTH_SIZES = 0.3  # the correlation of neighbouring values' counts, past which they form a distribution
DENSE, TRACKS_RESPONSE = 1 / 3, 0.4  # of its range that a column fills; a rank correlation
CHANCE_REPEATS = 2.5  # rows to a value
PILED = 0.2  # of the rows, at one value
LOPSIDED = 0.15  # of its range, by which the mean of an amount lies off the middle
LEAST_SPARE_GROUPS, LEAST_MIXED = 3, 3
EVEN_GAP, EVEN_SHARE = 0.15, 0.6  # how far a gap in time may stray from the usual, and for what share
MOSTLY = 0.7
CALENDAR = (4, 7, 12, 24, 52, 53)  # steps in a cycle
LEAST_CYCLES = 3
MOST_PAIRED = 8  # columns

Columns = Mapping[str, Floats]


@dataclass(frozen=True)
class Grouping:
    by: tuple[str, ...]
    codes: Ints  # a row with no value is a group of its own
    groups: int
    is_even: bool
    is_label: bool = True  # rather than an amount, such as an age
    by_design: bool = False  # whether some predictor was given to whole groups
    numbers: Floats | None = None


@dataclass(frozen=True)
class Ordering:
    by: tuple[str, ...]  # one column, a year and the month within it, or none for the file's order
    order: Ints
    is_panel: bool = False  # of a few series side by side, one after the other in that order


def undeclared_columns(fit: Fit, frame: pd.DataFrame) -> Columns:
    declared = replace(fit.dataset.roles, predictors=()).required
    found = {
        name: driver_values(column, frame)
        for name, column in fit.dataset.columns.items()
        if name not in declared and name in frame
    }
    return {name: values for name, values in found.items() if np.isfinite(values).mean() >= LEAST_KNOWN}


def codes_of(frame: pd.DataFrame, by: Sequence[str]) -> Ints:
    return np.asarray(frame.groupby(list(by), observed=True, dropna=False).ngroup())


def groupings(fit: Fit, space: Workspace, columns: Columns) -> Iterator[Grouping]:
    for name, values in columns.items():
        known = np.isfinite(values)
        if name in fit.design.formula.predictors or np.any(values[known] % 1):
            continue
        levels, codes, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
        if not LEAST_GROUPS <= len(levels) <= known.sum() * NEARLY_DISTINCT:
            continue
        y, own = space.block.y[known], [feature.values[known] for feature in space.features.values()]
        shared = [part for part in own if _is_shared(part, codes, sizes)]
        # No amount fixes another predictor in no order, as a school's number fixes its intake.
        is_key = any(len(np.unique(part)) >= FEW_GROUPS and _is_haphazard(part, codes) for part in shared)
        is_copied = len(own) > 1 and all(is_constant_within(part, codes) for part in (y, *own))
        is_sparse = len(levels) > MOST_GROUPS * len(codes) and not (fit.dataset.sampled or is_key)
        if not is_copied and (is_sparse or repeats_response(codes, y)):
            continue
        # A few bands of a predictor are that predictor.
        varying = (part for part in own if not is_constant_within(part, codes))
        if len(levels) < FEW_GROUPS and any(repeats_response(codes, part) for part in varying):
            continue
        is_text, is_even = fit.dataset.columns[name].kind == "text", _is_even(sizes, fit)
        # Where one level, such as "none", holds much of the table, the groups are in effect too few.
        in_effect = sizes.sum() ** 2 / (sizes @ sizes)
        if not is_even and (len(levels) < FEW_GROUPS or in_effect < min(FEW_GROUPS, len(levels) / 3)):
            continue
        # Numbers that only rise with a predictor are that predictor in other units, unless they number units.
        if not (is_text or np.ptp(levels) + 1 == len(levels)) and any(
            _is_monotone(part, codes) and (not is_even or len(np.unique(part)) == len(levels))
            for part in shared
        ):
            continue
        is_label = is_text or is_even or is_key or not _is_amount(levels, codes, y)
        spare = len(levels) - between_rank(space.block.x[known], codes) if shared and is_label else 0
        every = np.cumsum(~known) + len(levels) - 1
        every[known] = codes
        by_design = spare >= LEAST_SPARE_GROUPS - 0.5
        yield Grouping((name,), every, len(levels), is_even, is_label, by_design, None if is_text else values)


def cells(fit: Fit, space: Workspace, columns: Columns) -> Iterator[Grouping]:
    """Units whose numbers start again in each site or treatment."""
    predictors = fit.design.formula.predictors
    sizes = {name: np.unique(values, return_counts=True)[1] for name, values in columns.items()}
    few = [
        name
        for name, values in columns.items()
        if 1 < len(sizes[name]) <= len(values) / 4
        and not np.any(values % 1)
        and _is_even(sizes[name], fit)
        and (
            space.features.get(name, Feature.of(values)).is_grouping
            if name in predictors
            else values.min() <= 1
            or np.ptp(sizes[name]) <= 1
            or not _is_amount(*np.unique(values, return_inverse=True), space.block.y)
        )
    ]
    # Cells of predictors, or of their bands, are an interaction.
    given = {
        name
        for name in few
        for own in space.features.values()
        if is_constant_within(columns[name], np.unique(own.values, return_inverse=True)[1])
        and own.distinct <= len(space) / 4
    }
    for pair in combinations(few, 2) if len(few) <= MOST_PAIRED else ():
        own = np.bincount(codes := codes_of(space.frame, pair))
        is_crossed = len(own) >= max(MOSTLY * len(sizes[pair[0]]) * len(sizes[pair[1]]), FEW_GROUPS)
        if is_crossed and len(own) <= MOST_GROUPS * len(codes) and not set(pair) <= {*predictors, *given}:
            yield Grouping(pair, codes, len(own), _is_even(own, fit))


def orderings(fit: Fit, space: Workspace, columns: Columns) -> Iterator[Ordering]:
    numbers = {name: values for name, values in columns.items() if fit.dataset.columns[name].kind != "text"}
    for name, values in numbers.items():
        if is_sequence(values, is_spaced=fit.dataset.columns[name].kind == "date"):
            yield Ordering((name,), np.argsort(values)[: np.isfinite(values).sum()])
        elif name not in space.features and np.isfinite(values).all() and is_sequence(np.unique(values)):
            for own in space.features.values():
                is_few = own.is_grouping and own.distinct < MANY_LEVELS
                if is_few and not pd.DataFrame({"a": values, "b": own.values}).duplicated().any():
                    yield Ordering((name,), np.lexsort((values, own.values)), is_panel=True)
                    break
    whole = {name: values for name, values in numbers.items() if not np.any(values % 1)}
    cycles = [
        name for name, values in whole.items() if values.min() in (0, 1) and np.ptp(values) + 1 in CALENDAR
    ]
    for outer, inner in product(whole, cycles[:MOST_PAIRED]):
        steps = whole[outer] * (np.ptp(whole[inner]) + 1) + whole[inner]
        if (
            not {outer, inner} <= set(space.features)
            and np.ptp(whole[outer]) < len(steps) / 2
            and is_sequence(steps)
        ):
            yield Ordering((outer, inner), np.argsort(steps))


def cycles_along(order: Ints, columns: Columns) -> Iterator[tuple[str, Ints]]:
    """The columns that go round as a calendar does, with their codes in that order."""
    for name, values in columns.items():
        codes = np.unique(values[order], return_inverse=True)[1]
        period = int(codes.max()) + 1
        is_calendar = period in CALENDAR and len(order) >= LEAST_CYCLES * period and np.isfinite(values).all()
        if is_calendar:
            moves = np.bincount(codes[:-1] * period + codes[1:], minlength=period**2).reshape(period, -1)
            np.fill_diagonal(moves, 0)
            if moves.max(axis=1).sum() > MOSTLY * len(order):
                yield name, codes


def is_sequence(values: Floats, is_spaced: bool = False) -> bool:
    gaps = np.diff(np.sort(values[np.isfinite(values)]))
    if len(gaps) < LEAST_TIMES or np.mean(gaps == 0) > MOST_TIED:
        return False
    return is_spaced or bool(np.mean(np.abs(gaps / np.median(gaps) - 1) < EVEN_GAP) > EVEN_SHARE)


def _is_even(sizes: Ints, fit: Fit) -> bool:
    """Beyond the unevenness that sampling adds."""
    return bool(sizes.var() <= (EVEN_SIZES * sizes.mean()) ** 2 + fit.dataset.sampled * sizes.mean())


def _is_amount(levels: Floats, codes: Ints, y: Floats) -> bool:
    """Its counts form a distribution, or heap on round numbers. Or it leaves gaps, and either repeats as
    seldom as chance would have it, or ranks the rows as the response does."""
    sizes, filled = np.bincount(codes), len(levels) / (np.ptp(levels) + 1)
    if len(levels) >= MANY_CLUSTERS and sizes.max() > PILED * len(codes):
        return True
    is_level = abs(codes.mean() / codes.max() - 0.5) < LOPSIDED
    roughness = np.mean(np.diff(sizes) ** 2) / (2 * sizes.mean())  # 1 for the chance counts of an amount
    is_no_chance = roughness < 0.4 or (roughness > 2 and levels[0] <= 2)
    if filled > LEAST_KNOWN and len(levels) >= MANY_CLUSTERS and is_level and is_no_chance:
        return False  # it numbers units, whose sizes may well resemble their neighbours'
    # Codes often end in zero too, but are few among such numbers, and are no rounder than that.
    is_round = np.mean(levels % 5 == 0) > 0.5 and (filled > DENSE / 15 or np.mean(levels % 100 == 0) > DENSE)
    if is_round or autocorrelation(np.log(sizes) - np.log(sizes).mean()) >= SMOOTH_SIZES:
        return True
    tracks = abs(pd.Series(codes).rank().corr(pd.Series(y).rank())) > TRACKS_RESPONSE
    return bool((tracks and filled < DENSE) or (sizes.mean() < CHANCE_REPEATS and filled < MOSTLY))


def _is_shared(values: Floats, codes: Ints, sizes: Ints) -> bool:
    """The same throughout each group, where chance would have mixed several groups."""
    if not is_constant_within(values, codes):
        return False
    commonest = np.unique(values, return_counts=True)[1].max() / len(values)
    return bool(np.sum(1 - commonest ** (sizes - 1)) >= LEAST_MIXED)


def _is_haphazard(values: Floats, codes: Ints) -> bool:
    own = values[np.unique(codes, return_index=True)[1]]
    return autocorrelation(own - own.mean()) < SMOOTH_SIZES


def _is_monotone(values: Floats, codes: Ints) -> bool:
    steps = np.diff(values[np.argsort(codes)])
    return bool((steps >= 0).all() or (steps <= 0).all())
