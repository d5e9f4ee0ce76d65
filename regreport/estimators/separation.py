"""Whether a classifier's likelihood has a finite maximum, decided on every row.

Each row and each class other than its own make a pair, with a vector a such that a·b is the log-odds
of the row's class against that one. The data are separated if some b has a·b ≥ 0 for every pair and
a·b > 0 for at least one. The pairs that no such b can make positive are said to overlap, and a
coefficient has a finite estimate exactly when the overlapping pairs determine it.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import qr

from regreport.core.arrays import Floats, Mask
from regreport.core.rank import Factorization, factorize
from regreport.core.triangle import merge_triangles, triangle
from regreport.core.words import count, listing
from regreport.data.rows import MemoryRows
from regreport.estimators.blocks import Block
from regreport.estimators.irls import Newton, probe, reach
from regreport.estimators.problem import Problem
from regreport.families.binomial import Binomial
from regreport.families.linear import flatten, unflatten
from regreport.families.softmax import indicators

CUTS_PER_ROUND = 400
MAX_ROUNDS = 200
# On orthonormal columns and rows of unit length: closer to a boundary than this is on it.
TIE = 1e-9
STEADY_REACH = 0.1


@dataclass(frozen=True)
class Separation:
    key: ClassVar[str] = "separation"

    complete: bool
    rows: int  # in which some class is ruled out
    certain_rows: int  # in which every class but the observed one is
    estimable: Mask  # per column
    infinite: Mask  # columns × linear predictors
    direction: Floats  # leaves the overlapping pairs alone, and adds at least 1 to every other
    free: Mask  # flattened: as many coefficients as the overlapping pairs can determine
    finite_start: Floats  # a rough fit to the overlapping pairs

    def to_json(self) -> dict[str, Any]:
        return {"complete": self.complete, "rows": self.rows, "certain_rows": self.certain_rows}


@dataclass(frozen=True)
class _Cone:
    """The directions that may still separate, in coordinates where the columns are orthonormal."""

    root: Floats
    basis: Floats  # orthonormal; no overlapping pair found so far has a part in it
    direction: Floats  # the best candidate, of unit length or zero
    tie: float

    def coefficients(self, vector: Floats) -> Floats:
        return self.root @ unflatten(vector, self.root.shape[1])


@dataclass(frozen=True)
class _Scan:
    cuts: Floats  # the pairs outside the overlap that the direction serves worst, at unit length
    margins: Floats  # of those
    least: float  # the smallest gain in log-odds outside the overlap
    counts: Floats  # rows with some pair outside the overlap, and with all


def find_separation(problem: Problem, attempt: Newton | None = None) -> Separation | None:
    """`attempt` is `probe` on the sample, where it has been run. If it converged and the sample spans
    the design, that settles it; otherwise a linear program does, fed with the rows that contradict it."""
    if attempt and attempt.converged and attempt.kept.all() and not problem.family.link.has_thin_tail:
        return None
    if not problem.family.is_softmax:
        return _as_classes(problem)
    sample, width = problem.sample, problem.outcome.width
    attempt = attempt or probe(sample, np.zeros((sample.x.shape[1], width)))
    if attempt.converged and attempt.kept.all():
        return None
    span = _span_of_all_rows(problem)
    if not span.rank or (attempt.converged and attempt.kept.sum() >= span.rank * width):
        return None
    spread = np.linalg.norm(sample.x, axis=0) * np.linalg.norm(span.root, axis=1)
    tie = max(TIE, 1e-14 * float(spread.max()))
    basis = np.kron(np.eye(width), _left_open(sample, attempt, span.root, tie))
    whitened = flatten(np.linalg.lstsq(sample.x @ span.root, sample.x @ attempt.coefficients)[0])
    found = _narrow(problem, _Cone(span.root, basis, _unit(basis @ (basis.T @ whitened)), tie))
    if found is None:
        return None
    cone, scan = found
    lengths = np.linalg.norm(span.root, axis=1, keepdims=True)
    shares = np.kron(np.eye(width), span.root / np.where(lengths > 0, lengths, 1)) @ cone.basis
    infinite = unflatten(np.linalg.norm(shares, axis=1), len(lengths)) > 100 * tie
    free = np.tile(span.kept, width)
    free[qr(shares.T, mode="r", pivoting=True)[1][: cone.basis.shape[1]]] = False
    rows, certain = (int(total) for total in scan.counts)
    return Separation(
        complete=certain == problem.dataset.rows_used,
        rows=rows,
        certain_rows=certain,
        estimable=span.kept,
        infinite=infinite,
        direction=cone.coefficients(cone.direction) / scan.least,
        free=free,
        finite_start=cone.coefficients(whitened - cone.basis @ (cone.basis.T @ whitened)),
    )


def _as_classes(problem: Problem) -> Separation | None:
    """Any family with one linear predictor is separated when these two classes are: a row is an event if
    it holds its predictor back from −∞, a non-event if from +∞, and may be both."""

    def doubled(block: Block) -> Block:
        low, high = map(np.flatnonzero, block.family.sides(block.y) or (block.y > 0, block.y < 1))
        both = block.take(np.concatenate([low, high]))
        return Block(
            both.x,
            np.repeat([1.0, 0.0], [len(low), len(high)]),
            np.ones(len(both)),
            both.row,
            both.fold,
            Binomial(),
        )

    found = find_separation(
        replace(problem.mapped(doubled), outcome=replace(problem.outcome, family=Binomial()))
    )
    return found and replace(found, finite_start=0 * found.finite_start)


def separated_words(problem: Problem) -> str:
    return problem.family.separated.format(name=problem.outcome.name)


def unbounded_names(problem: Problem, infinite: Mask) -> list[str]:
    """The coefficients with no finite estimate, as a reader knows them."""
    labels, classes = problem.design.labels, problem.outcome.classes
    names = []
    for label, flags in zip(labels, infinite, strict=True):
        name = "the intercept" if label == "Intercept" else f"“{label}”" if ": " in label else label
        which = "" if flags.all() else listing(classes[k + 1] for k in np.flatnonzero(flags))
        if flags.any():
            names.append(name if flags.all() else f"{name} (for {which})")
    return names


def separation_remark(problem: Problem, separation: Separation) -> str:
    amount = int(separation.infinite.sum())
    return (
        f"{separated_words(problem)}, so the likelihood has no maximum and {count(amount, 'coefficient')} "
        f"{'has' if amount == 1 else 'have'} no finite estimate: "
        f"{listing(unbounded_names(problem, separation.infinite))}. "
        + (
            "Firth's fit (--firth) gives finite ones."
            if problem.family.is_softmax
            else "Merge such levels with others."
        )
    )


def _span_of_all_rows(problem: Problem) -> Factorization:
    if problem.span.kept.all() or not problem.dataset.sampled:
        return problem.span
    return factorize(problem.blocks.reduce(lambda block: triangle(block.x), merge_triangles))


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) or 1))


def _null_space(rows: Floats, tie: float) -> Floats:
    _, values, vectors = np.linalg.svd(triangle(rows))
    return np.asarray(vectors[values <= tie * max(float(values[0]), 1)].T)


def _left_open(sample: Block, attempt: Newton, root: Floats, tie: float) -> Floats:
    """The directions left open by the rows that had settled, if those rows provably overlap.

    This spares the linear program all but a few dimensions when one level of a wide factor is at fault.
    """
    steady = sample.take(reach(sample.x, attempt.step) < STEADY_REACH)
    if len(steady) > root.shape[1]:
        basis = _null_space(steady.x @ root, tie)
        spanned = _null_space(basis.T, tie)
        fit = probe(
            replace(steady, x=steady.x @ root @ spanned), np.zeros((spanned.shape[1], attempt.step.shape[1]))
        )
        if fit.converged and fit.kept.all():
            return basis
    return np.eye(root.shape[1])


def _narrow(problem: Problem, cone: _Cone) -> tuple[_Cone, _Scan] | None:
    """Cutting planes: first against the sample, then against every row, a pass each round."""
    cuts = np.empty((0, len(cone.basis)))
    for rows in [MemoryRows([problem.sample]), *[problem.blocks] * problem.dataset.sampled]:
        for _ in range(MAX_ROUNDS):
            if not cone.basis.shape[1]:
                return None
            scan = rows.reduce(partial(_scan, cone), _merge_scans)
            if not (scan.margins <= cone.tie).any():
                break
            cuts = np.vstack([cuts, scan.cuts])
            cone = _best_direction(cone, cuts)
        else:
            return None
    return (cone, scan) if scan.counts[0] else None


def _scan(cone: _Cone, block: Block) -> _Scan:
    z, classes = block.x @ cone.root, len(cone.basis) // cone.root.shape[1] + 1
    lengths = np.linalg.norm(z, axis=1, keepdims=True)
    lengths[lengths == 0] = 1
    own = block.y.astype(int)[:, None]

    def gains(vector: Floats) -> Floats:
        scores = np.column_stack([np.zeros(len(z)), z @ unflatten(vector, z.shape[1])])
        return np.asarray(np.take_along_axis(scores, own, axis=1) - scores)

    # A pair has a part in the basis if it has one along a few arbitrary directions of it.
    probes = np.random.default_rng(0).normal(size=(3, cone.basis.shape[1])) @ cone.basis.T
    outside = np.any([np.abs(gains(vector)) > 10 * cone.tie * lengths for vector in probes], axis=0)
    gain = gains(cone.direction)
    row, other = np.nonzero(outside)
    margins = (gain / lengths)[outside]
    worst = np.argsort(margins, kind="stable")[:CUTS_PER_ROUND]
    row, other = row[worst], other[worst]
    signs = (indicators(block.y[row], classes) - indicators(other.astype(float), classes))[:, 1:]
    cuts = (signs[:, :, None] * (z[row] / lengths[row])[:, None, :]).reshape(len(row), len(cone.basis))
    counts = np.array([outside.any(axis=1).sum(), (outside.sum(axis=1) == classes - 1).sum()], dtype=float)
    return _Scan(cuts, margins[worst], float(gain[outside].min(initial=np.inf)), counts)


def _merge_scans(a: _Scan, b: _Scan) -> _Scan:
    margins = np.concatenate([a.margins, b.margins])
    worst = np.argsort(margins, kind="stable")[:CUTS_PER_ROUND]
    return _Scan(
        np.vstack([a.cuts, b.cuts])[worst], margins[worst], min(a.least, b.least), a.counts + b.counts
    )


def _best_direction(cone: _Cone, cuts: Floats) -> _Cone:
    """Maximize Σt with a·b ≥ t and 0 ≤ t ≤ 1. As b is unbounded, t is 1 unless the pair overlaps."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, eye_array, hstack

    pairs = cuts @ cone.basis
    lengths = np.linalg.norm(pairs, axis=1)
    pairs = np.unique(pairs[lengths > cone.tie] / lengths[lengths > cone.tie, None], axis=0)
    height, width = pairs.shape
    result = linprog(
        np.append(np.zeros(width), -np.ones(height)),
        A_ub=hstack([csr_array(-pairs), eye_array(height)]),
        b_ub=np.zeros(height),
        bounds=[(None, None)] * width + [(0, 1)] * height,
    )
    if result.x is None:  # b would have to be so large that the gap is rounding
        return replace(cone, basis=cone.basis[:, :0])
    within = _null_space(pairs[result.x[width:] < 0.5], cone.tie)
    direction = cone.basis @ within @ (within.T @ result.x[:width])
    return replace(cone, basis=cone.basis @ within, direction=_unit(direction))
