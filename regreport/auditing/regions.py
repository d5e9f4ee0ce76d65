"""Where predictions are wrong: a group, a range of a column or a period, allowing for the search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import chdtrc, ndtr, rel_entr, stdtr

from regreport.auditing.predictions import Predictions
from regreport.core.arrays import Floats, Ints, Mask
from regreport.diagnostics.measures.calibration import CLIP
from regreport.estimators.noise.joint import autocorrelation
from regreport.estimators.problem import driver_values
from regreport.story.findings.topics import Topic

ALPHA = 0.008  # over every column, class and region tried
LEAST_ROWS, ROWS_PER_CELL, MOST_CELLS, MOST_REGIONS = 8, 15, 20, 4
MOST_LEVELS = 60  # of a column whose every value is a group
# A miss that matters: in standard deviations of the errors; or five points, or a third of a rare rate.
LARGE_MISS, LARGE_GAP, LARGE_SHARE = 0.3, 0.05, 1 / 3


@dataclass(frozen=True)
class Region:
    column: str
    level: str | None  # of a text column
    low: float  # the least and greatest value of a number inside; NaN where the column is missing
    high: float
    class_: str | None
    rows: int  # of the sample
    observed: float  # means inside
    predicted: float
    p_value: float  # multiplied by the number of regions tried (Bonferroni)
    matters: bool


@dataclass(frozen=True)
class _Cells:
    """A column cut into cells. Each candidate region is a row of `members`: a level, or a run of cells."""

    name: str
    values: Floats
    cell: Ints
    members: Floats

    def sums(self, values: Floats) -> Floats:
        return self.members @ np.bincount(self.cell, values, self.members.shape[1])


@dataclass(frozen=True)
class _Errors:
    """Of the number, or of one class."""

    class_: str | None
    y: Floats
    given: Floats
    left: Floats  # the errors after recalibration, and after the regions found so far
    variance: Floats | None  # known only for probabilities


def find_regions(predictions: Predictions, columns: Sequence[str]) -> tuple[Region, ...]:
    """The surest first. A region must be off as given, and also differ from the rest once the predictions
    are recalibrated, so that an overall bias is not found everywhere. Each one found is corrected before
    the next is sought, so that a column that merely overlaps with it is not blamed too."""
    cut = [cells for name in columns if len((cells := _cut(predictions, name)).members)]
    targets, weight = list(_targets(predictions)), predictions.fit.problem.sample.weight
    taken = {cells.name: np.zeros(len(weight), bool) for cells in cut}
    found: list[Region] = []
    while cut and len(found) < MOST_REGIONS:
        leaders = []
        for cells in cut:
            tried = len(cut) * len(targets) * len(cells.members)
            free = cells.sums(1.0 * taken[cells.name]) == 0
            for place, errors in enumerate(targets):
                chances, strength = _test(cells, errors, weight)
                best = int(np.lexsort((-strength, ~(free & (chances * tried < ALPHA))))[0])
                if not free[best] or chances[best] * tried >= ALPHA:
                    continue
                inside = cells.members[best, cells.cell] > 0
                inflation = _dependence(predictions, errors, inside)
                chance = _test(cells, errors, weight, inflation)[0][best] * tried
                if chance < ALPHA:
                    leaders.append((strength[best], chance, cells, place, inside))
        if not leaders:
            break
        _, chance, cells, place, inside = max(leaders, key=lambda leader: leader[0])
        found.append(_describe(predictions, cells, targets[place], inside, float(chance)))
        targets = [replace(errors, left=_centred(errors.left, inside, weight)) for errors in targets]
        taken[cells.name] = taken[cells.name] | inside
    return tuple(found)


def widest_miss(predictions: Predictions, columns: Sequence[str]) -> tuple[Region, bool] | None:
    """The level, however small, whose miss is largest, if that is large enough to matter; and whether the
    overall bias accounts for most of it. A reader sees it in the figure, though no test has found it."""
    weight, found = predictions.fit.problem.sample.weight, []
    for cells in (_cut(predictions, name) for name in columns):
        if len(np.unique(cells.values)) > MOST_LEVELS:
            continue
        for errors, cell in product(_targets(predictions), np.unique(cells.cell)):
            mass = weight * (cells.cell == cell)
            miss, left = (abs(mass @ own) / mass.sum() for own in (errors.y - errors.given, errors.left))
            found.append((miss, bool(left < miss / 2), cells, errors, cell))
    if not found:
        return None
    _, is_overall, cells, errors, cell = max(found, key=lambda each: each[0])
    inside = cells.cell == cell
    region = None if inside.all() else _describe(predictions, cells, errors, inside, np.nan)
    return (region, is_overall) if region and region.matters else None


def _targets(predictions: Predictions) -> Iterator[_Errors]:
    y = predictions.y
    given = predictions.given
    better = predictions.recalibrated
    classes = predictions.outcome.classes
    if not classes:
        yield _Errors(None, y, given, y - better, None)
    for k in range(len(classes) == 2, len(classes)):
        chance = better[:, k]
        yield _Errors(
            classes[k], 1.0 * (y == k), given[:, k], (y == k) - chance, chance * (1 - chance) + CLIP
        )


def _cut(predictions: Predictions, name: str) -> _Cells:
    column = predictions.dataset.columns[name]
    values = driver_values(column, predictions.dataset.sample)
    known = ~np.isnan(values)
    edges = np.unique(values[known])
    wanted = int(np.clip(known.sum() // ROWS_PER_CELL, 2, MOST_CELLS))
    if column.kind != "text" and len(edges) > max(wanted, 12):
        edges = np.unique(np.quantile(values[known], np.arange(1, wanted + 1) / wanted, method="lower"))
    size = len(edges)
    places = np.arange(size + 1)  # the last cell holds the gaps
    runs = [(k, k) for k in range(size + 1)]
    if column.kind != "text":
        runs += [(a, b) for a in range(size) for b in range(a + 1, size)]
    members = np.array([(a <= places) & (places <= b) for a, b in runs], float)
    cell = np.where(known, np.searchsorted(edges, values), size)
    rows = members @ np.bincount(cell, minlength=size + 1)
    return _Cells(name, values, cell, members[(rows >= LEAST_ROWS) & (rows <= len(cell) - LEAST_ROWS)])


def _test(cells: _Cells, errors: _Errors, weight: Floats, inflation: float = 1.0) -> tuple[Floats, Floats]:
    """For each candidate: the largest of its tests' p-values, and a z score by which to rank it."""
    rows, mass = cells.sums(np.ones(len(weight))), cells.sums(weight)
    left = errors.left - np.average(errors.left, weights=weight)
    pull, share = cells.sums(weight * left), mass / weight.sum()
    miss = cells.sums(weight * (errors.y - errors.given)) / mass
    noise = (weight * left) ** 2 if errors.variance is None else weight**2 * errors.variance
    within = cells.sums(noise)
    if errors.variance is None:
        # A region may be noisier than the rest, and a small one may look quiet by luck.
        own = np.maximum(within - pull**2 / rows, 1e-300) * rows / (rows - 1)
        outside = noise.sum() - within
        variances = [own, np.maximum(own, mass * np.mean(weight * left**2))]
        contrasts = [pull / np.sqrt(v * (1 - share) ** 2 + outside * share**2) for v in variances]
        degrees = (np.minimum(rows, len(weight) - rows) - 1, np.inf)
        scores = [*zip(contrasts, degrees, strict=True), (miss * mass / np.sqrt(variances[1]), np.inf)]
        chances = np.max([2 * stdtr(df, -np.abs(z) / np.sqrt(inflation)) for z, df in scores], axis=0)
        strength = np.abs(pull) / np.sqrt(mass * (1 - share) * np.mean(weight * left**2) + 1e-300)
    else:
        strength = np.abs(pull) / np.sqrt(within * (1 - share) ** 2 + (noise.sum() - within) * share**2)
        # The binomial deviance holds for rare events, where a z score does not. Unequal probabilities
        # vary less than the binomial at their mean, which `scale` allows for in part.
        seen = np.clip(cells.sums(weight * errors.y) / mass, 0, 1)
        chance = np.clip(seen - miss, CLIP, 1 - CLIP)
        trials = mass**2 / cells.sums(weight**2)
        spread = cells.sums(weight * errors.given * (1 - errors.given)) / mass
        scale = np.clip(spread / (chance * (1 - chance)), 0.75, 1)
        deviance = 2 * trials * (rel_entr(seen, chance) + rel_entr(1 - seen, 1 - chance)) / scale
        chances = np.maximum(2 * ndtr(-strength / np.sqrt(inflation)), chdtrc(1, deviance / inflation))
    return np.where(pull * miss > 0, np.nan_to_num(chances, nan=1), 1.0), strength


def _centred(values: Floats, inside: Mask, weight: Floats) -> Floats:
    means = np.bincount(inside, weight * values) / np.bincount(inside, weight)
    return np.asarray(values - means[inside.astype(int)])


def _dependence(predictions: Predictions, errors: _Errors, inside: Mask) -> float:
    """How far clusters, or errors that run on in time, inflate the variance of the region's mean."""
    sample, inflation = predictions.fit.problem.sample, 1.0
    rest = _centred(errors.left, inside, sample.weight)
    scores = sample.weight * rest * (inside - inside.mean())
    if sample.cluster is not None:
        keys = np.unique(sample.cluster, return_inverse=True)[1]
        groups = min(len(np.unique(keys[side])) for side in (inside, ~inside))
        # Few clusters understate their own variance, so the worst case, all rows alike, is blended in.
        measured = np.sum(np.bincount(keys, scores) ** 2) / (scores @ scores or 1)
        sizes = np.bincount(keys[inside])
        worst = float(sizes @ sizes / sizes.sum()) if groups > 1 else 1.0
        inflation = max(float(measured), 1.0) + worst * min(1.0, 2 / groups) * (groups > 1)
    if predictions.fit.options.time and np.ptp(rest):
        # A gross fault in part of the region would pass for errors that run on, and so hide itself.
        if errors.variance is None and (usual := np.quantile(np.abs(rest), 0.68)):
            rest = np.clip(rest, -3 * usual, 3 * usual)
        # Choosing the region took some of the correlation out, hence the added standard error.
        rho = autocorrelation(rest) + 2 / np.sqrt(len(rest))
        along = max(autocorrelation(inside - inside.mean()), 0.0)
        rho = float(np.clip(rho * along, 0, 0.99))
        inflation = max(inflation, (1 + rho) / (1 - rho))
    return inflation


def _describe(
    predictions: Predictions, cells: _Cells, errors: _Errors, inside: Mask, chance: float
) -> Region:
    weight, column = predictions.fit.problem.sample.weight, predictions.dataset.columns[cells.name]
    observed, predicted = (
        float(np.average(values[inside], weights=weight[inside])) for values in (errors.y, errors.given)
    )
    if errors.variance is None:
        large = LARGE_MISS * float(_centred(errors.left, inside, weight).std())
        large = min(large, LARGE_SHARE * max(observed, predicted)) if predictions.natural_family else large
    else:
        large = min(LARGE_GAP, LARGE_SHARE * max(min(rate, 1 - rate) for rate in (observed, predicted)))
    low, high = float(cells.values[inside].min()), float(cells.values[inside].max())
    level = column.levels[int(low)] if column.kind == "text" and not np.isnan(low) else None
    return Region(
        cells.name,
        level,
        np.nan if level is not None else low,
        np.nan if level is not None else high,
        errors.class_,
        int(inside.sum()),
        observed,
        predicted,
        chance,
        abs(observed - predicted) >= large,
    )


REGIONS = Topic("regions", "Groups and ranges", "places where the predictions are off")
