"""Newton's method on the partial likelihood, and the baselines that go with its maximum."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import DataError
from regreport.core.rank import RANK_TOLERANCE, factorize
from regreport.core.triangle import merge_triangles, triangle
from regreport.core.words import count, listing
from regreport.data.rows import MemoryRows
from regreport.estimators.blocks import Block, stack
from regreport.estimators.cox.layout import Layout, Pieces
from regreport.estimators.cox.risk_sets import Hazards, RiskSets, snapped
from regreport.estimators.irls import MAX_HALVINGS
from regreport.estimators.problem import Problem
from regreport.estimators.separation import separated_words, unbounded_names
from regreport.estimators.solution import Solution
from regreport.families.cox import Clocked, Cox
from regreport.families.events.curves import concordance

MAX_CELLS, MAX_STEPS = 100_000_000, 60
EXACT, FOLD = 1e-6, 0.1  # the size of the next step, in standard errors. It is still taken
# A fit drifts when a step of under this many standard errors still moves a log hazard ratio this far.
DRIFT_STEP, DRIFT_REACH, DRIFT_SHARE = 1e-3, 0.5, 0.01
UNINFORMED = 1e-10  # of the largest eigenvalue of the information
NO_HAZARD = -40.0  # the log cumulative hazard of a cell with no event by the horizon


def inverse_root(information: Floats) -> Floats:
    values, vectors = np.linalg.eigh(information)
    return np.asarray(vectors / np.sqrt(np.maximum(values, 1e-15 * values.max(initial=0) + 1e-300)))


@dataclass(frozen=True)
class CoxFit:
    """The spells' columns are (x − their cell's centre)·basis, which are orthonormal."""

    layout: Layout
    owner: Ints
    centres: Floats  # cells × slopes
    basis: Floats
    kept: Mask  # of the slopes
    hazards: Hazards
    null: float  # the log-likelihood at the start
    steps: int
    converged: bool
    drift: Floats | None  # the direction in which the likelihood rises without end

    @cached_property
    def root(self) -> Floats:
        return inverse_root(self.hazards.information())

    def until(self, values: Floats, times: Floats) -> Floats:
        """Cells × times: the sums of the moments' values up to each."""
        sets = self.hazards.sets
        totals, times = sets.running(values), snapped(times)
        found = np.zeros((self.layout.cells, len(times), *values.shape[1:]))
        edges = np.searchsorted(sets.strata, np.arange(self.layout.cells + 1))
        for own, first, end in zip(found, edges, edges[1:], strict=False):
            places = np.searchsorted(sets.times[first:end], times, "right")
            own[places > 0] = totals[first + places[places > 0] - 1]
        return found

    def _by_horizon(self, values: Floats) -> Floats:
        return self.until(values, np.array([self.layout.family.horizon]))[:, 0]

    @cached_property
    def _cumulative(self) -> Floats:
        found = self._by_horizon(self.hazards.steps)
        return np.where(found > 0, found, np.exp(NO_HAZARD + self.hazards.shift))

    @cached_property
    def coefficients(self) -> Floats:
        slopes = self.basis @ self.hazards.coefficients
        found = self.layout.from_cells @ (
            np.log(self._cumulative) - self.hazards.shift - self.centres @ slopes
        )
        found[self.layout.slopes] = slopes
        return np.asarray(found[:, None])

    @cached_property
    def jacobian(self) -> Floats:
        """Of all the coefficients in those of the spells' columns."""
        leaning = (
            self._by_horizon(self.hazards.step_slopes) / self._cumulative[:, None] + self.centres @ self.basis
        )
        found = -self.layout.from_cells @ leaning
        found[self.layout.slopes] = self.basis
        return np.asarray(found)

    @cached_property
    def _noise(self) -> Floats:
        """The standard error of each cell's cumulative hazard, with the slopes known."""
        return np.asarray(np.sqrt(self._by_horizon(self.hazards.step_variances)))

    @property
    def bread(self) -> Floats:
        """The baselines' own errors are independent of the slopes' (Tsiatis)."""
        return np.hstack(
            [self.jacobian @ self.root, self.layout.from_cells * (self._noise / self._cumulative)]
        )

    @cached_property
    def scores(self) -> Floats:
        """Of each row at weight 1, along the bread's columns."""
        hazards, sets = self.hazards, self.hazards.sets
        counted = 1.0 * (sets.times <= snapped(self.layout.family.horizon))
        own = np.zeros((len(self.owner), self.layout.cells))
        own[np.arange(len(own)), sets.stratum] = hazards.step_scores(counted)
        own /= np.where(self._noise > 0, self._noise, 1)
        return self.by_row(np.hstack([hazards.scores() @ self.root, own]))

    def by_row(self, values: Floats) -> Floats:
        """The spells' columns, summed over the periods."""
        if self.layout.periods == 1:
            return values
        return np.column_stack([np.bincount(self.owner, column) for column in values.T])

    @cached_property
    def concordance(self) -> float:
        return concordance(self.hazards.sets.spells, self.hazards.linear, self.hazards.sets.stratum)


def fit_cox(layout: Layout, block: Block, start: Floats | None = None, tolerance: float = EXACT) -> CoxFit:
    pieces = layout.pieces(block)
    sets = RiskSets(pieces.spells, pieces.cell, block.counts[pieces.owner])
    centres, z = _centred(pieces, layout.cells)
    span = factorize(triangle(z))
    basis = span.root
    kept = span.kept.copy()
    offset = 0.0 if block.offset is None else block.offset[pieces.owner]
    first = (
        np.zeros(span.rank) if start is None else np.linalg.solve(basis[kept], start[layout.slopes, 0][kept])
    )
    state = Hazards(sets, (basis.T @ z.T).T, offset, first)
    if not np.isfinite(state.log_likelihood):
        state = replace(state, coefficients=0 * first)
    information = state.information()
    # A column may vary between the rows and yet never within a risk set, as a function of time does.
    values, vectors = np.linalg.eigh(information)
    least = UNINFORMED * max(values.max(initial=0), sets.events.sum() / len(z))
    if (values <= least).any():
        upper = triangle((vectors * np.sqrt(values * (values > least))).T)
        informed = factorize(upper * (np.diag(information) > least), np.sqrt(UNINFORMED)).kept
        kept[kept], basis = informed, _without(z, span.kept, informed)
        state = Hazards(sets, (basis.T @ z.T).T, offset, first[informed])
        information = state.information()
    null, converged, drift, steps = state.log_likelihood, False, None, 0
    while steps < MAX_STEPS:
        root = inverse_root(information)
        pull = state.score() @ root
        step, size, steps = root @ pull, float(np.linalg.norm(pull)), steps + 1
        if size < max(DRIFT_STEP, tolerance) and np.ptp(state.z @ step) > DRIFT_REACH:
            drift = step
            break
        ahead = _ahead(state, step)
        if converged := size < tolerance:
            state = ahead or state
            break
        if ahead is None or steps == MAX_STEPS:  # only rounding stops a likelihood that has no maximum
            drift = step if np.ptp(state.linear) > -NO_HAZARD / 2 else None
            break
        state, information = ahead, ahead.information()
    return CoxFit(layout, pieces.owner, centres, basis, kept, state, null, steps, converged, drift)


def _centred(pieces: Pieces, cells: int) -> tuple[Floats, Floats]:
    sizes, z = np.maximum(np.bincount(pieces.cell, minlength=cells), 1), np.asfortranarray(pieces.x)
    centres = np.zeros((cells, z.shape[1]))
    for column, centre in zip(z.T, centres.T, strict=True):
        length = np.linalg.norm(column)
        centre[:] = np.bincount(pieces.cell, column, cells) / sizes if cells > 1 else column.mean()
        column -= centre[pieces.cell] if cells > 1 else centre
        if np.linalg.norm(column) <= RANK_TOLERANCE * length:
            column[:] = 0
    return centres, z


def _without(z: Floats, kept: Mask, informed: Mask) -> Floats:
    used = kept.copy()
    used[kept] = informed
    return factorize(triangle(z * used)).root


def _ahead(state: Hazards, step: Floats) -> Hazards | None:
    for halving in range(MAX_HALVINGS):
        trial = replace(state, coefficients=state.coefficients + step / 2**halving)
        if trial.log_likelihood >= state.log_likelihood - 1e-12 * (1 + abs(state.log_likelihood)):
            return trial
    return None


def solve_cox(problem: Problem) -> Solution:
    family, design = cast(Cox, problem.family), problem.design
    blocks = _gathered(problem)
    whole = stack(blocks) if blocks[1:] else blocks[0]
    if not (whole.y > 0).any():  # as once some rows are left out
        raise DataError("There are no events in these rows.")
    layout = Layout(family, design.baselines | (np.arange(len(design.names)) == 0), whole.x)
    found = fit_cox(layout, whole)
    coefficients, estimable, infinite = found.coefficients, layout.estimable.copy(), _infinite(found, whole)
    estimable[layout.slopes] = found.kept
    place = np.zeros(whole.row.max() + 1, int)
    place[whole.row] = np.arange(len(whole))
    expected = found.by_row(found.hazards.expected()[:, None])[:, 0]
    used = estimable & ~np.isin(np.arange(len(estimable)), family.late)
    clock = Clocked(horizon=family.horizon)

    def clocked(block: Block) -> Block:
        x, predictor = block.x if used.all() else block.x * used, block.predictor(coefficients)
        time = expected[place[block.row]] / clock.expected_events(np.ones(1), predictor)
        offset = (predictor[:, :1] - x @ coefficients)[:, 0] if family.late else block.offset
        y = np.where(block.y > 0, np.maximum(time, 1e-300), -np.maximum(time, 0))
        return replace(block, x=x, y=y, offset=offset, family=clock, observed=block)

    def refitted(rows: Block) -> Floats:
        start = coefficients if infinite is None else None
        return (
            fit_cox(layout, rows, start, FOLD).coefficients if (rows.y > 0).any() else np.nan * coefficients
        )

    working = MemoryRows([clocked(block) for block in blocks])
    upper = working.reduce(lambda block: block.linearize(coefficients).triangle(block.x), merge_triangles)
    is_settled = found.converged or infinite is not None
    return Solution(
        coefficients=coefficients,
        estimable=estimable,
        root=factorize(upper[:-1, :-1]).root,
        parameters=int(found.kept.sum()),
        fold_coefficients=problem.refit_folds(refitted),
        method=family.method,
        converged=found.converged,
        iterations=found.steps,
        inference=is_settled,
        infinite=infinite,
        remarks=() if infinite is None else (_infinite_remark(problem, infinite),),
        working=working,
        working_sample=clocked(problem.sample),
        bread=found.bread,
        scores=lambda block: found.scores[place[block.row]] * block.weight[:, None],
        detail=found,
    )


def _gathered(problem: Problem) -> list[Block]:
    dataset = problem.dataset
    rows = dataset.rows.reduce(len, int.__add__) if dataset.is_expanded else dataset.rows_used
    if rows * (len(problem.design.names) + 1) > MAX_CELLS:
        raise DataError(
            f"A Cox model holds every row in memory, up to {MAX_CELLS:,} cells (rows × columns). Use fewer "
            "rows or columns, or --family weibull, which has no such limit."
        )
    return list(problem.blocks)


def _infinite(found: CoxFit, whole: Block) -> Mask | None:
    if found.drift is None:
        return None
    ranges = np.where(np.ptp(whole.x, axis=0) > 0, np.ptp(whole.x, axis=0), 1)
    moves = np.abs(found.jacobian @ found.drift) * ranges
    return np.asarray(moves > DRIFT_SHARE * moves[found.layout.slopes].max())[:, None]


def _infinite_remark(problem: Problem, infinite: Mask) -> str:
    shown = infinite & ~problem.design.baselines[:, None]
    shown[0] = False
    names = unbounded_names(problem, shown)
    return (
        f"{separated_words(problem)}, so the likelihood has no maximum and "
        f"{count(len(names), 'coefficient')} {'have' if names[1:] else 'has'} no finite estimate: "
        f"{listing(names)}. Merge such levels with others, or put their column in strata()."
    )
