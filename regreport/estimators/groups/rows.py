"""Every row in memory, as a model with an effect for each group needs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import DataError
from regreport.data.hashing import Hashes, factorized
from regreport.data.read.contents import rows_per_block
from regreport.data.rows import LazyRows
from regreport.design.formula import RandomTerm
from regreport.design.groups import group_keys
from regreport.estimators.blocks import Block, stack
from regreport.estimators.left_out import left_out_errors
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution

MAX_CELLS = 100_000_000
PART_ROWS = 16_000
LEAST_LEFT = 0.1  # of its fitted mean: the prediction for a row that holds all of its group's counts


@dataclass(frozen=True)
class Grouping:
    term: RandomTerm
    keys: Hashes
    codes: Ints
    z: Floats  # rows × the term's columns

    def matrix(self) -> Any:
        """Sparse: rows × (groups · columns)."""
        rows, width = self.z.shape
        places = (self.codes[:, None] * width + np.arange(width)).ravel()
        return sparse.csr_array(
            (self.z.ravel(), places, np.arange(rows + 1) * width), (rows, len(self.keys) * width)
        )


def gathered(problem: Problem, terms: Sequence[RandomTerm]) -> tuple[Block, list[Grouping], Ints]:
    """One pass: the rows (for least squares, less any offset), their groups from the most numerous down,
    and the sample's places."""
    dataset, maker, inner = problem.dataset, problem.block_of, [problem.design.within(term) for term in terms]
    if dataset.rows_used * (len(problem.design.names) + 1) > MAX_CELLS:
        raise DataError(
            f"Absorbed and random effects hold every row in memory, up to {MAX_CELLS:,} cells (rows × "
            "columns). Use fewer rows or columns, or --cluster alone."
        )

    def read(frame: pd.DataFrame) -> list[tuple[Any, ...]]:
        keys = (group_keys(frame, term.by) for term in terms)
        return [(maker(frame), frame.index.to_numpy(), *keys, *(design.matrix(frame) for design in inner))]

    blocks, *parts = zip(*dataset.rows.reduce(read, add), strict=True)
    index, *columns = map(np.concatenate, parts)
    groupings = []
    for term, keys, z in zip(terms, columns, columns[len(terms) :], strict=False):
        codes, distinct = factorized(keys)
        groupings.append(Grouping(term, distinct, codes, z))
    places = pd.Index(index).get_indexer(dataset.sample.index)
    rows = stack(blocks).less_offset() if problem.family.least_squares else stack(blocks)
    return rows, sorted(groupings, key=lambda grouping: -len(grouping.keys)), places


def with_rows(
    solution: Solution, problem: Problem, working: Block, places: Ints, held_out: Floats | None = None
) -> Solution:
    """`working` has the groups' effects taken out. A fold could not estimate them all, so each row is
    predicted from all the others instead, in closed form: its error is e / (1 − h). `held_out` gives
    those predictions where the solver has its own."""

    def of_part(part: slice) -> list[tuple[Floats, Floats]]:
        rows = working.take(part)
        seen, predictor = rows.original, rows.predictor(solution.coefficients)
        effects = seen.y - rows.y + predictor[:, 0] - seen.x @ solution.coefficients[:, 0]
        if held_out is not None:
            return [(effects, held_out[part])]
        unit = rows.weight / rows.counts
        added = np.asarray(rows.group_leverage)
        mean = rows.family.mean(predictor)
        if rows.family.least_squares:
            return [(effects, seen.y - left_out_errors(rows.y - mean, rows.x, unit, solution.root, added))]
        # Of counts: exact for the effects of one factor alone.
        mean_without = rows.y - left_out_errors(rows.y - mean, rows.x, unit * mean, solution.root, added)
        return [(effects, np.log(np.maximum(mean_without, LEAST_LEFT * mean)))]

    effects, predictions = map(np.concatenate, zip(*in_parts(of_part, len(working)), strict=True))
    working = replace(working, observed=replace(working.original, offset=effects))
    left_out = pd.Series(predictions, working.row)
    step = rows_per_block(working.x.shape[1])
    return replace(
        solution,
        fold_coefficients=np.repeat(solution.coefficients[None], len(problem.dataset.folds.splits), axis=0),
        working=LazyRows(lambda: (working.take(slice(at, at + step)) for at in range(0, len(working), step))),
        working_sample=working.take(places),
        left_out=left_out[~left_out.index.duplicated()] if working.count is not None else left_out,
    )


def in_parts(work: Callable[[slice], Any], rows: int) -> Any:
    """Summed over parts of the rows, which keeps both threads and the cache busy."""
    return LazyRows(lambda: (slice(at, at + PART_ROWS) for at in range(0, rows, PART_ROWS))).reduce(work, add)
