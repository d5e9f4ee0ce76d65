"""Fixed effects, swept out of the columns and the response (Frisch, Waugh and Lovell)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from operator import add
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from regreport.core.arrays import Floats, is_constant_within
from regreport.core.rank import regress
from regreport.core.words import listing
from regreport.data.rows import LazyRows
from regreport.design.formula import RandomTerm
from regreport.design.groups import GroupEffects
from regreport.estimators.blocks import Block
from regreport.estimators.groups.rows import Grouping, gathered, in_parts, with_rows
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.problem import Problem, too_few_rows
from regreport.estimators.solution import Solution

DENSE_LEVELS = 3_000  # of all factors but the largest: past this, they are solved for by iteration
EXACT_LEVERAGE_CELLS = 20_000_000
WHOLLY = 1e-7  # the share of a column's spread that the effects may leave of one that they absorb


@dataclass(frozen=True)
class Absorbed:
    key: ClassVar[str] = "absorbed"
    levels: Mapping[str, int]
    singletons: int  # groups of one row
    wholly: tuple[str, ...]  # the columns that never vary within the groups

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def solve_absorbed(problem: Problem) -> Solution:
    rows, groupings, places = gathered(problem, [RandomTerm((name,)) for name in problem.options.absorb])
    weight = rows.weight
    # The means go back in, so that the intercept keeps its place and the effects are about it.
    means = np.append(weight @ rows.x, weight @ rows.y) / weight.sum() * problem.design.formula.intercept
    both = np.empty((len(rows), len(means)), order="F")

    def centre(part: slice) -> Floats:
        both[part, :-1], both[part, -1] = rows.x[part] - means[:-1], rows.y[part] - means[-1]
        return np.asarray(weight[part] @ both[part] ** 2)

    def sweep(part: slice) -> Floats:
        left = both[part] - sum(own.take(g.codes[part], 0) for g, own in zip(groupings, effects, strict=True))
        both[part] = left + means
        return np.asarray(weight[part] @ left**2)

    before = in_parts(centre, len(rows))
    effects, rank, leverage = _effects(both, rows, groupings)
    after = in_parts(sweep, len(rows))
    lost = after <= WHOLLY**2 * before
    both[:, lost] = means[lost]
    spent = rank - problem.design.formula.intercept
    leverage = np.minimum(
        leverage - problem.design.formula.intercept * weight / rows.counts / weight.sum(), 1
    )
    working = replace(
        rows,
        x=both[:, :-1],
        y=both[:, -1],
        group_leverage=leverage,
        observed=rows.original,
    )
    fit = regress(weighted_triangle(working))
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
        coefficients=fit.coefficients[:, None],
        estimable=fit.kept,
        root=fit.root,
        parameters=fit.rank + spent,
        fold_coefficients=np.zeros(0),
        method=(
            "least squares with fixed effects of "
            f"{listing(f'{name} ({size:,})' for name, size in record.levels.items())}"
        ),
        remarks=(remark,) if wholly else (),
        nested=min(sum(len(g.keys) - 1 for g in groupings if _is_nested(g, rows)), spent),
        groups=tuple(
            GroupEffects(
                g.term,
                g.keys,
                (own @ np.append(-fit.coefficients, 1))[:, None],
                sizes=np.asarray(np.bincount(g.codes, weight), float),
                swept=own[:, :-1] + gone * (g is groupings[0]),
            )
            for g, own in zip(groupings, effects, strict=True)
        ),
        figures={"within_r_squared": 1 - fit.residual_ss / after[-1] if after[-1] else np.nan},
        detail=record,
    )
    return with_rows(solution, problem, working, places)


def crossing_effects(problem: Problem, clusters: Any, most: int) -> Floats | None:
    """Columns, orthonormal under the weights, for what the effects that cross these clusters add to those
    nested in them. None where that takes more than `most` dummies."""
    rows, groupings, _ = gathered(problem, [RandomTerm((name,)) for name in problem.options.absorb])
    nested = [g for g in groupings if is_constant_within(clusters, g.codes)]
    crossing = [g for g in groupings if not any(g is other for other in nested)]
    if sum(len(g.keys) for g in crossing) > most:
        return None
    dummies = np.hstack([np.zeros((len(rows), 0)), *(g.matrix().toarray() for g in crossing)])
    if nested and crossing:
        effects = _effects(dummies, rows, nested)[0]
        dummies -= sum(own[g.codes] for g, own in zip(nested, effects, strict=True))
    elif problem.design.formula.intercept:
        dummies -= np.average(dummies, axis=0, weights=rows.weight)
    sizes, directions = np.linalg.eigh((dummies.T * rows.weight) @ dummies)
    real = sizes > 1e-10 * rows.weight.sum()
    return np.asarray(dummies @ (directions[:, real] / np.sqrt(sizes[real])))


def _is_nested(grouping: Grouping, rows: Block) -> bool:
    return any(
        keys is not None and is_constant_within(keys, grouping.codes)
        for keys in (rows.cluster, rows.second_cluster)
    )


def _effects(values: Floats, rows: Block, groupings: Sequence[Grouping]) -> tuple[list[Floats], int, Floats]:
    """Each factor's effects on the columns of `values`, the dummies' rank and each row's leverage.

    The largest factor is eliminated exactly, which leaves the others a small system: its Schur complement.
    """
    weight, unit, first = rows.weight, rows.weight / rows.counts, groupings[0]
    sizes, totals = np.bincount(first.codes, weight), _totals(values, weight, groupings)
    main, leverage, rank = totals[0] / sizes[:, None], unit / sizes[first.codes], len(sizes)
    if not groupings[1:]:
        return [main], rank, leverage
    rest = sparse.hstack([grouping.matrix() for grouping in groupings[1:]], format="csr")
    cross, own = (
        sparse.block_array([[_table(a, b, weight) for b in groupings[1:]] for a in part], format="csr")
        for part in (groupings[:1], groupings[1:])
    )
    shares, right = cross.copy(), np.vstack(totals[1:]) - cross.T @ main
    shares.data /= np.repeat(sizes, np.diff(shares.indptr))
    if is_small := rest.shape[1] <= DENSE_LEVELS:
        sizes_left, directions = np.linalg.eigh(own.toarray() - _product(cross, shares))
        real = sizes_left > 1e-10 * own.diagonal().max()
        inverse, added = directions[:, real] / sizes_left[real] @ directions[:, real].T, int(real.sum())
        others = inverse @ right
    else:
        system = LinearOperator(own.shape, lambda v: own @ v - cross.T @ (shares @ v), dtype=float)
        scaling = sparse.diags_array(1 / own.diagonal())
        others = np.transpose([cg(system, column, rtol=1e-11, M=scaling)[0] for column in right.T])
        # One effect is redundant in each set of levels that no row joins to the others.
        joined = cross.tocsc()[:, : len(groupings[1].keys)]
        added = (
            rest.shape[1]
            - connected_components(sparse.block_array([[None, joined], [joined.T, None]]))[0]
            - len(groupings[2:])
        )
    main -= shares @ others
    if is_small and len(values) * rest.shape[1] <= EXACT_LEVERAGE_CELLS:
        swept = rest.toarray() - shares.toarray()[first.codes]
        leverage = leverage + unit * np.einsum("ij,ij->i", swept @ inverse, swept)
    else:  # exact where the factors are balanced
        leverage = leverage + (1 - leverage) * unit * (rest @ (1 / own.diagonal()))
    return (
        [main, *np.split(others, np.cumsum([len(g.keys) for g in groupings[1:-1]], dtype=int))],
        rank + added,
        leverage,
    )


def _totals(values: Floats, weight: Floats, groupings: Sequence[Grouping]) -> list[Floats]:
    """For each factor: levels × the weighted sums of the columns."""

    def of_column(column: Floats) -> list[list[Any]]:
        weighted = weight * column
        return [[np.bincount(grouping.codes, weighted) for grouping in groupings]]

    columns = LazyRows(lambda: iter(values.T)).reduce(of_column, add)
    return [np.column_stack(sums) for sums in zip(*columns, strict=True)]


def _table(first: Grouping, second: Grouping, weight: Floats) -> Any:
    """Sparse: the weight of the rows at each pair of levels."""
    if first is second:
        return sparse.diags_array(np.bincount(first.codes, weight), format="csr")
    pairs, shape = np.array([first.codes, second.codes], np.int32), (len(first.keys), len(second.keys))
    halves = -(-len(weight) // 2)
    return in_parts(lambda part: sparse.csr_array((weight[part], pairs[:, part]), shape), len(weight), halves)


def _product(left: Any, right: Any) -> Floats:
    """leftᵀ·right of sparse matrices."""
    return np.asarray(in_parts(lambda part: (left[part].T @ right[part]).toarray(), left.shape[0]))
