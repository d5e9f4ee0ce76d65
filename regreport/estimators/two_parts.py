"""Zero-inflated and hurdle models: Newton's method in both parts and θ together, a pass a step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np
from scipy.linalg import block_diag

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError, OptionError
from regreport.core.rank import factorize
from regreport.core.triangle import merge_triangles, triangle
from regreport.core.words import count, listing
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block
from regreport.estimators.irls import DRIFT_REACH, Ascent, Step, climb, evaluate, irls, irls_in_memory
from regreport.estimators.likelihood import LARGE_DATA, zero_start
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.families.binomial import Binomial
from regreport.families.negbin import LEAST_THETA
from regreport.families.poisson import Poisson
from regreport.families.two_part import TwoPart

EXACT, DRIFTING, ROUGH = 1e-6, 1e-3, 0.3  # steps, in standard errors
DIFFERENCE = 1e-3
LONGEST_STEP = 3.0  # in a linear predictor or log θ, beside half of how far out it already is
NEARLY_POISSON = 1e4  # θ over the mean count
NO_EXTRA = -7.0  # the log-odds of an extra zero, under which a fit that drifts has none


class NoEstimateError(DataError):
    @property
    def finding(self) -> str:
        """Without the advice that follows it, which names options."""
        return str(self).rpartition(". ")[0] + "."


@dataclass(frozen=True)
class Likelihood:
    """A point holds each part's coefficients on its own orthonormal columns, and then any log θ."""

    family: TwoPart
    spans: tuple[Floats, Floats]
    bounds: tuple[float, ...]  # of log θ

    def coefficients(self, point: Floats) -> Floats:
        first, second = np.split(point, np.cumsum([span.shape[1] for span in self.spans]))[:2]
        return np.column_stack([self.spans[0] @ first, self.spans[1] @ second])

    def family_at(self, point: Floats) -> TwoPart:
        return replace(self.family, shape=(float(np.exp(point[-1])),)) if self.bounds else self.family

    def designs(self, block: Block) -> list[Floats]:
        return [
            *(block.x @ span for span in self.spans),
            *([np.ones((len(block), 1))] if self.bounds else []),
        ]

    def loss(self, point: Floats, block: Block) -> float:
        predictor = block.predictor(self.coefficients(point))
        return -2 * float(self.family_at(point).log_densities(block.y, predictor, block.weight, 1.0).sum())

    def scores(self, point: Floats, block: Block) -> Floats:
        own = self.family_at(point).scores(block.y, block.predictor(self.coefficients(point))) * block.weight
        return np.hstack([x * pull[:, None] for x, pull in zip(self.designs(block), own, strict=True)])

    def derivatives(self, point: Floats, block: Block) -> Floats:
        """The score, above the observed information. For amounts it is the expected one, as in a gamma
        model."""
        family, designs = self.family_at(point), self.designs(block)
        predictor = block.predictor(self.coefficients(point))

        def moved(step: Floats) -> Floats:
            shaped = self.family_at(point + step[-1])
            return shaped.scores(block.y, predictor + step[:2]) * block.weight

        steps = DIFFERENCE * np.eye(len(designs))
        bends = np.array([moved(-step) - moved(step) for step in steps]) / (2 * DIFFERENCE)
        if not family.is_count:
            bends[0, 0] = block.weight * (block.y > 0) / family.dispersion
        information = np.block(
            [[(a.T * bends[j, k]) @ b for k, b in enumerate(designs)] for j, a in enumerate(designs)]
        )
        return np.vstack([self.scores(point, block).sum(axis=0), (information + information.T) / 2])

    def step(self, blocks: Rows[Block], sample: Block, point: Floats) -> Step[tuple[Floats, Floats]]:
        """Its record is the information's eigenvalues, and a root of its inverse."""
        sums, free = blocks.reduce(partial(self.derivatives, point), add), np.ones(len(point), bool)
        if self.bounds:
            free[-1] = point[-1] < self.bounds[1] if sums[0, -1] > 0 else point[-1] > self.bounds[0]
        lengths = np.where(np.arange(len(point)) < len(point) - bool(self.bounds), 1, len(sample) ** -0.5)
        basis = np.diag(lengths)[:, free]
        values, vectors = np.linalg.eigh(basis.T @ sums[1:] @ basis)
        # Far from the maximum the likelihood may bend upward, and a step must still climb.
        root = basis @ vectors / np.sqrt(np.maximum(np.abs(values), 1e-14 * values[-1]))
        change, size = root @ (sums[0] @ root), float(np.linalg.norm(sums[0] @ root))
        reach, far = (float(np.abs(sample.x @ self.coefficients(at)).max()) for at in (change, point))
        longest = max(reach / (LONGEST_STEP + far / 2), abs(change[-1]) / LONGEST_STEP * bool(self.bounds), 1)
        return Step(change / longest, size, (values, root), size < DRIFTING and reach > DRIFT_REACH)

    def maximum(
        self, blocks: Rows[Block], sample: Block, start: Floats, tolerance: float
    ) -> Ascent[tuple[Floats, Floats]]:
        def at(point: Floats) -> tuple[float, Callable[[], Step[tuple[Floats, Floats]]]]:
            return blocks.reduce(partial(self.loss, point), add), partial(self.step, blocks, sample, point)

        with np.errstate(all="ignore"):
            return climb(at, start, tolerance)


def solve_two_parts(problem: Problem) -> Solution:
    family, sample, blocks, uses = problem.family, problem.sample, problem.blocks, problem.design.uses(2)
    assert isinstance(family, TwoPart)
    upper, zeros = blocks.reduce(
        lambda b: (triangle(b.x), int(b.counts @ (b.y == 0))),
        lambda a, b: (merge_triangles(a[0], b[0]), a[1] + b[1]),
    )
    if not zeros:
        raise DataError(f"{problem.outcome.name} is never zero, so it has no zero part. Leave out --zeros.")
    if problem.outcome.scale and problem.outcome.scale.curved:
        raise OptionError(
            f"--zeros models a response as it is. Write it without the transform of {problem.outcome.name}."
        )
    if family.is_count and not problem.dataset.sampled and sample.y.max() == 1:
        raise DataError(
            f"{problem.outcome.name} is never above 1, so it has one part. Leave out --zeros and --family."
        )
    first, second = (factorize(triangle(upper * own)) for own in uses.T)
    kept, above = np.column_stack([first.kept, second.kept]), problem.dataset.rows_used - zeros
    estimable = np.asarray(kept.any(axis=1))
    if above <= first.rank + 1:
        raise DataError(
            f"{problem.outcome.name} is above zero in only {count(above, 'row')}, too few for these terms."
        )
    has_theta = family.is_count and bool(family.shape)
    bounds = np.log([LEAST_THETA, NEARLY_POISSON * sample.y.mean() / np.mean(sample.y > 0)]).tolist()
    likelihood = Likelihood(family, (first.root, second.root), tuple(bounds) * has_theta)
    start = _start(problem, family, kept).T @ upper.T @ upper
    point = np.concatenate([start[0] @ first.root, start[1] @ second.root, ([0.0] if has_theta else [])])
    if problem.dataset.sampled:
        rough = likelihood.maximum(MemoryRows([sample]), sample, point, ROUGH)
        point = rough.point if rough.converged else point
    tolerance = LARGE_DATA / 10 if problem.dataset.sampled else EXACT
    found = likelihood.maximum(blocks, sample, point, tolerance)
    if (kept != (uses & estimable[:, None])).any() or not found.converged or _is_flat(found):
        raise _refusal(problem, likelihood, found)
    coefficients, steps = likelihood.coefficients(found.point), len(found.deviances)
    if not family.is_count:  # its estimates do not depend on the dispersion, which is Pearson's
        squares = blocks.reduce(partial(_squares, coefficients), add)
        likelihood = replace(likelihood, family=replace(family, shape=(squares / (above - first.rank),)))
        found = replace(found, last=likelihood.step(blocks, sample, found.point))
    fitted = problem.with_family(likelihood.family_at(found.point))
    expected = evaluate(fitted.blocks, coefficients)[0]
    refit = partial(irls, start=coefficients, tolerance=ROUGH, free=kept.ravel("F"))
    root = found.last.local[1]
    return Solution(
        coefficients=coefficients,
        estimable=estimable,
        root=factorize(triangle(expected[:-1, :-1] * kept.ravel("F"))).root,
        parameters=int(kept.sum()),
        fold_coefficients=fitted.refit_folds(lambda rows: refit(MemoryRows([rows])).coefficients),
        method="maximum likelihood, in two parts",
        iterations=steps,
        shape=fitted.family.shape,
        figures=dict.fromkeys(("deviance", "null_deviance", "pseudo_r_squared"), np.nan)
        | {"df_model": int(kept.sum()) - 2 * problem.has_constant},
        bread=block_diag(first.root, second.root, np.eye(int(has_theta))) @ root,
        scores=partial(_scores, likelihood, found.point, root),
    )


def _scores(likelihood: Likelihood, point: Floats, root: Floats, block: Block) -> Floats:
    return likelihood.scores(point, block) @ root


def _squares(coefficients: Floats, block: Block) -> float:
    misses = block.y * np.exp(-block.predictor(coefficients)[:, 0]) - 1
    return float(block.weight @ (misses**2 * (block.y > 0)))


def _start(problem: Problem, family: TwoPart, kept: Mask) -> Floats:
    """A rough Poisson fit, and a logistic one of the zeros."""
    sample, zero = problem.sample, zero_start(problem)[:, :1]
    counts = replace(sample.take((sample.y > 0) | (not family.is_hurdle)), family=Poisson())
    counts = replace(counts, x=counts.x * kept[:, 0], weight=counts.weight / counts.y.mean())
    level = np.log(counts.y.sum() / np.sum(counts.exposure * np.ones(len(counts))))
    flat = np.linalg.lstsq(counts.x, np.full((len(counts), 1), level))[0]
    passed = 1.0 * ((sample.y > 0) == family.is_hurdle)
    zeros = replace(sample, x=sample.x * kept[:, 1], y=passed, offset=None, family=Binomial())
    return np.hstack(
        [irls_in_memory(rows, at, 1.0).coefficients for rows, at in ((counts, flat), (zeros, zero))]
    )


def _is_flat(found: Ascent[tuple[Floats, Floats]]) -> bool:
    values = found.last.local[0]
    return bool(values[0] < 1e-12 * values[-1])


def _refusal(
    problem: Problem, likelihood: Likelihood, found: Ascent[tuple[Floats, Floats]]
) -> NoEstimateError:
    name, design, x = problem.outcome.name, problem.design, problem.sample.x
    extra = x @ likelihood.coefficients(found.point)[:, 1]
    if not likelihood.family.is_hurdle and extra.max() < NO_EXTRA:
        return NoEstimateError(
            f"{name} has no more zeros than a {likelihood.family.first.title} model expects, so the zero "
            "part has no finite estimate. Leave out --zeros, or use --zeros hurdle, which allows fewer zeros."
        )
    if not (found.last.drifts or found.converged):
        return NoEstimateError(
            "The two-part model did not converge, so it has no estimates to report. Give its zero part fewer "
            'terms, as with --zero-terms "1".'
        )
    # The direction that the rows leave most open.
    root = found.last.local[1]
    moves = likelihood.coefficients(found.last.change if found.last.drifts else root[:, 0])
    part = int(np.abs(x @ moves).max(axis=0).argmax())
    sizes = np.abs(moves[:, part]) * np.ptp(x, axis=0)
    columns = np.flatnonzero(sizes > 0.1 * np.abs(x @ moves).max())
    terms = listing(dict.fromkeys(design.term_of(int(column)).name for column in columns)) or "the intercept"
    if part:
        what = (
            "are all zero or never zero"
            if likelihood.family.is_hurdle
            else "are all zero or have no extra zeros"
        )
        return NoEstimateError(
            f"The zero part is separated: the rows picked out by {terms} {what}, so it has no finite "
            "estimate. Merge such levels with others, or name fewer terms for that part with --zero-terms."
        )
    return NoEstimateError(
        f"The rows where {name} is above zero give {terms} no finite estimate, as when a level has no such "
        "rows, or only ones. Merge such levels with others, or leave out the term."
    )
