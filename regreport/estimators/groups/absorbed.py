"""Fixed effects, swept out of the columns and the response (Frisch, Waugh and Lovell)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from regreport.core.arrays import Floats, Mask, is_constant_within
from regreport.core.errors import DataError
from regreport.core.rank import Regression, regress
from regreport.core.words import listing
from regreport.design.formula import RandomTerm
from regreport.design.groups import GroupEffects
from regreport.estimators.blocks import Block
from regreport.estimators.groups.dummies import Dummies, Layout
from regreport.estimators.groups.rows import Grouping, gathered, in_parts, with_rows
from regreport.estimators.irls import DRIFT_REACH, Step, climb
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.problem import Problem, too_few_rows
from regreport.estimators.solution import Solution

SETTLED = 1e-3  # a step in the log of a mean; the last is still taken, which leaves about its square
TRACE = 1e-6  # of the mean count
WHOLLY = 1e-7  # the share of a column's spread that the effects may leave of one that they absorb


@dataclass(frozen=True)
class Absorbed:
    key: ClassVar[str] = "absorbed"
    levels: Mapping[str, int]
    singletons: int  # groups of one row
    wholly: tuple[str, ...]  # the columns that never vary within the groups

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Sweep:
    """Weighted least squares on the columns and the groups' dummies."""

    rows: Block  # with the effects taken out of x and y
    fit: Regression
    effects: list[Floats]  # for each factor: levels × the columns, and then the response
    means: Floats  # of those
    lost: Mask  # whether each is wholly absorbed
    spread: float  # the response's sum of squares within the groups
    dummies: Dummies

    @property
    def levels(self) -> list[Floats]:
        """Each factor's fitted effects."""
        return [own @ np.append(-self.fit.coefficients, 1) for own in self.effects]


def sweep(rows: Block, layout: Layout, intercept: bool) -> Sweep:
    weight, groupings = rows.weight, layout.groupings
    # The means go back in, so that the intercept keeps its place and the effects are about it.
    means = np.append(weight @ rows.x, weight @ rows.y) / weight.sum() * intercept
    both = np.empty((len(rows), len(means)))

    def centre(part: slice) -> Floats:
        both[part, :-1], both[part, -1] = rows.x[part], rows.y[part]
        both[part] -= means
        return np.asarray(weight[part] @ both[part] ** 2)

    def take_out(part: slice) -> Floats:
        left = both[part]
        for grouping, own in zip(groupings, effects, strict=True):
            left -= own.take(grouping.codes[part], 0)
        squares = weight[part] @ left**2
        left += means
        return np.asarray(squares)

    before, dummies = in_parts(centre, len(rows)), Dummies(layout, weight)
    effects = dummies.effects(both)
    after = in_parts(take_out, len(rows))
    lost = after <= WHOLLY**2 * before
    both[:, lost] = means[lost]
    swept = replace(rows, x=both[:, :-1], y=both[:, -1])
    return Sweep(swept, regress(weighted_triangle(swept)), effects, means, lost, after[-1], dummies)


def solve_absorbed(
    problem: Problem, within: Callable[[Block, Layout, bool], Sweep] = sweep, method: str = ""
) -> Solution:
    """`within` may take the place of least squares."""
    rows, groupings, places = gathered(problem, [RandomTerm((name,)) for name in problem.options.absorb])
    intercept, layout, figures = problem.design.formula.intercept, Layout(groupings), {}
    if problem.family.least_squares:
        found, steps = within(rows, layout, intercept), 0
        coefficients, levels, working = found.fit.coefficients, found.levels, found.rows
        figures["within_r_squared"] = 1 - found.fit.residual_ss / found.spread if found.spread else np.nan
    else:
        found, steps, (coefficients, *levels) = _maximum(problem, rows, layout)
        offset = _predictor(rows, groupings, [coefficients, *levels])[:, 0] - found.rows.x @ coefficients
        working = replace(rows, x=found.rows.x, offset=offset)
    fit, lost, means, weight = found.fit, found.lost, found.means, found.rows.weight
    spent, unit = found.dummies.rank - intercept, weight / rows.counts
    leverage = np.minimum(found.dummies.leverage(unit) - intercept * unit / weight.sum(), 1)
    working = replace(working, group_leverage=leverage, observed=rows.original)
    if problem.dataset.rows_used <= fit.rank + spent:
        raise too_few_rows(problem.dataset, fit.rank + spent)
    wholly = tuple(
        label
        for label, gone in zip(problem.design.labels, lost, strict=False)
        if gone and label != "Intercept"
    )
    record = Absorbed(
        {g.term.by[0]: len(g.keys) for g in groupings},
        sum(int(np.sum(np.bincount(g.codes, rows.count) == 1)) for g in groupings),
        wholly,
    )
    remark = (
        f"{listing(wholly)} never varies apart from {listing(record.levels)}, so the fixed effects "
        "absorb it wholly and it has no estimate."
    )
    # A column that is wholly absorbed has no coefficient to lean on, so the effects take its mean too.
    gone = (means * lost)[:-1] * (np.arange(len(means) - 1) > 0)
    solution = Solution(
        coefficients=coefficients[:, None],
        estimable=fit.kept,
        root=fit.root,
        parameters=fit.rank + spent,
        fold_coefficients=np.zeros(0),
        method=(
            f"{method or problem.family.method} with fixed effects of "
            f"{listing(f'{name} ({size:,})' for name, size in record.levels.items())}"
        ),
        iterations=steps,
        remarks=(remark,) if wholly else (),
        nested=min(sum(len(g.keys) - 1 for g in groupings if _is_nested(g, rows)), spent),
        groups=tuple(
            GroupEffects(
                g.term,
                g.keys,
                level[:, None],
                sizes=np.asarray(np.bincount(g.codes, weight), float),
                swept=own[:, :-1] + gone * (g is groupings[0]),
            )
            for g, own, level in zip(groupings, found.effects, levels, strict=True)
        ),
        figures=figures,
        detail=record,
    )
    return with_rows(solution, problem, working, places)


def _predictor(rows: Block, groupings: Sequence[Grouping], parts: Sequence[Floats]) -> Floats:
    """From the coefficients, and then each factor's effects."""
    predictor = rows.predictor(parts[0][:, None])
    for grouping, own in zip(groupings, parts[1:], strict=True):
        predictor[:, 0] += own.take(grouping.codes)
    return predictor


def _maximum(problem: Problem, rows: Block, layout: Layout) -> tuple[Sweep, int, list[Floats]]:
    """Of the likelihood of counts, by IRLS with a sweep for its step. Steps are sized in the log of the
    mean, which has no units."""
    family, groupings, is_zero = rows.family, layout.groupings, rows.y == 0
    # A sample, or a part of the rows, may hold only a group's zeros. A trace keeps its effect finite.
    is_empty = np.any([np.bincount(g.codes, rows.y)[g.codes] == 0 for g in groupings], axis=0)
    rows = replace(rows, y=np.where(is_empty, TRACE * rows.y.mean(), rows.y)) if is_empty.any() else rows
    ends = np.cumsum([rows.x.shape[1], *(len(g.keys) for g in groupings[:-1])])

    def step_from(predictor: Floats) -> Step[Sweep]:
        local = family.linearize(rows.y, rows.weight, predictor)
        root = local.mixing[0, 0]
        working = replace(rows, y=local.residual / root, weight=root * root, offset=None)
        found = sweep(working, layout, problem.design.formula.intercept)
        parts = [found.fit.coefficients, *found.levels]
        moves = np.abs(_predictor(working, groupings, parts)[:, 0])
        drifts = moves.max() > DRIFT_REACH and moves.max(where=~is_zero, initial=0) < SETTLED
        return Step(np.concatenate(parts), float(moves.max()), found, bool(drifts))

    def at(point: Floats) -> tuple[float, Callable[[], Step[Sweep]]]:
        predictor = _predictor(rows, groupings, np.split(point, ends))
        deviance = in_parts(lambda k: rows.weight[k] @ family.deviances(rows.y[k], predictor[k]), len(rows))
        return deviance, partial(step_from, predictor)

    start, means = [np.zeros(ends[0])], rows.weight * rows.exposure
    for g in groupings:  # each factor in turn is scaled to its observed totals
        ratios = np.bincount(g.codes, rows.weight * rows.y) / np.bincount(g.codes, means)
        start, means = [*start, np.log(ratios)], means * ratios[g.codes]
    found = climb(at, np.concatenate(start), SETTLED if problem.dataset.sampled else SETTLED**2)
    if found.last.drifts:
        raise DataError(
            f"The predictors and the fixed effects pick out rows where {problem.outcome.name} is always "
            "zero, so some effect has no finite estimate. Merge the level that has only zeros with "
            "another, or leave out its rows."
        )
    if not found.converged:
        raise DataError("The fit with absorbed effects did not converge. Try it with fewer terms.")
    return found.last.local, len(found.deviances), np.split(found.point, ends)


def crossing_effects(problem: Problem, clusters: Any, weight: Floats, most: int) -> Floats | None:
    """Columns, orthonormal under the weights, for what the effects that cross these clusters add to those
    nested in them. None where that takes more than `most` dummies."""
    rows, groupings, _ = gathered(problem, [RandomTerm((name,)) for name in problem.options.absorb])
    nested = [g for g in groupings if is_constant_within(clusters, g.codes)]
    crossing = [g for g in groupings if not any(g is other for other in nested)]
    if sum(len(g.keys) for g in crossing) > most:
        return None
    dummies = np.hstack([np.zeros((len(rows), 0)), *(g.matrix().toarray() for g in crossing)])
    if nested and crossing:
        effects = Dummies(Layout(nested), weight).effects(dummies)
        dummies -= sum(own[g.codes] for g, own in zip(nested, effects, strict=True))
    elif problem.design.formula.intercept:
        dummies -= np.average(dummies, axis=0, weights=weight)
    sizes, directions = np.linalg.eigh((dummies.T * weight) @ dummies)
    real = sizes > 1e-10 * weight.sum()
    return np.asarray(dummies @ (directions[:, real] / np.sqrt(sizes[real])))


def _is_nested(grouping: Grouping, rows: Block) -> bool:
    return any(
        keys is not None and is_constant_within(keys, grouping.codes)
        for keys in (rows.cluster, rows.second_cluster)
    )
