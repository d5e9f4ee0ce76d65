"""From the mean of a transformed response to the mean of its column.

Duan's smearing averages the way back over the residuals, which is right only where their spread is even. So
it is multiplied by a correction exp(s·hᵀγ), where s is the slope of its logarithm in the fitted value, and h
holds the model's columns, the row's relative variance and, if needed, two squares. γ solves
Σ w·h·(t − e) = 0, for the residual e and its counterpart in the column's own units, t = (y/mean − 1)/s.
Under a logarithm that gives the means of a gamma model with a log link.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np
from scipy.special import chdtrc, ndtr

from regreport.core.arrays import Floats
from regreport.core.rank import factorize, regress
from regreport.core.triangle import merge_triangles, triangle
from regreport.data.rows import MemoryRows, Rows
from regreport.design.scales import Scale
from regreport.estimators.blocks import Block
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.noise.robust import MM_TUNING
from regreport.estimators.solution import Noise
from regreport.inference.fit import Fit

# The shares of the residuals below each edge of a bin. The tails, which weigh most, get the narrowest.
EDGES = ndtr(np.linspace(-3, 3, 19))
UNEVEN = 0.01  # the p-value under which the spread is taken to follow some columns
EXTRAS = 4  # columns of h beyond the model's: a constant, the variance and the squares
CLEAR = 2.6  # the t statistic from which a column has a part in the spread
MOST_STEPS = 30
MOST_SHARED = 0.34  # of b: at a half, in groups of two, residuals cannot tell whose spread is larger
REPEATED = 1e-9  # of a column of h, what those before it may leave of one that adds nothing
WILD = 10  # scales of Student's t, which rejects no row itself, past which one is taken for a mistake
VANISHED = 0.01  # of the typical mean, below which a root's way back has no slope to speak of


@dataclass(frozen=True)
class Smearing:
    """The fields are part of the file format."""

    shifts: list[float]  # residuals that stand for all of them
    shares: list[float]
    ends: list[float]  # that no shifted value passes; none unless the way back has a pole
    fitted: list[float]  # the least, the mean and the greatest in training
    variances: list[float]  # likewise, of the rows' relative variances
    least: float  # of a pooled mean that is corrected
    spread: list[float]  # of the residuals' size on the columns; the variance is its square
    spreads: list[float]  # its least, mean and greatest value
    bends: bool  # whether h has the fitted value's square
    correction: list[float]  # γ

    def means(self, scale: Scale, fitted: Floats, features: Floats) -> tuple[Floats, Floats]:
        """In the column's own units, and their slopes in the fitted values."""
        inner, outer = _split(scale)
        means, slopes = self.amounts(outer, fitted, features)
        return inner.inverse(means), means * slopes / np.prod([step.slope for step in inner.steps])

    def amounts(self, scale: Scale, fitted: Floats, features: Floats) -> tuple[Floats, Floats]:
        """The means of what the first curve of the transform takes, and s."""
        pooled = self._pooled(scale, fitted)
        with np.errstate(all="ignore"):
            if scale.log_slope:
                slopes = np.full(len(fitted), 1 / scale.log_slope)
            else:
                nudge = 1e-4 * (np.ptp(self.shifts) or abs(self.fitted[1]))
                at = np.clip(fitted, self.ends[0], self.ends[1]) if self.ends else fitted
                rise = self._pooled(scale, at + nudge) - self._pooled(scale, at - nudge)
                slopes = rise / (2 * nudge) / np.maximum(pooled, self.least)
            return pooled * np.exp(slopes * (features @ np.array(self.correction))), slopes

    def features(self, fitted: Floats, x: Floats, variances: Floats) -> Floats:
        """h. An unknown variance is the mean one, and no curve goes on past the training rows."""
        variance, size, centred = (
            np.clip(values, low, high) - middle
            for values, (low, middle, high) in [
                (variances, self.variances),
                (x @ np.array(self.spread), self.spreads),
                (fitted, self.fitted),
            ]
        )
        return np.column_stack(
            [x, np.ones(len(x)), np.nan_to_num(variance), size**2, centred**2 * self.bends]
        )

    def _pooled(self, scale: Scale, fitted: Floats) -> Floats:
        ends = self.ends or (-np.inf, np.inf)
        parts = zip(self.shifts, self.shares, strict=True)
        return sum(
            (share * scale.inverse(np.clip(fitted + shift, *ends)) for shift, share in parts), 0 * fitted
        )


def _split(scale: Scale) -> tuple[Scale, Scale]:
    """The straight steps that come first, and the rest, which take an amount that is never negative."""
    first = next(place for place, step in enumerate(scale.steps) if step.power != 1)
    return Scale(scale.name, scale.steps[:first]), Scale(scale.name, scale.steps[first:])


@dataclass(frozen=True)
class Residuals:
    """What smearing needs of a fit, with none of its rows."""

    scale: Scale  # from its first curve on
    coefficients: Floats
    noise: Noise
    stretch: float  # undoes what random effects take from the residuals

    @classmethod
    def of(cls, fit: Fit) -> Residuals:
        assert fit.outcome.scale is not None
        sample, stretch = fit.problem.sample, 1.0
        if fit.design.formula.random:
            stretch = fit.scale / float(np.sqrt(np.mean(sample.weight * (sample.y - fit.means) ** 2)))
        return cls(_split(fit.outcome.scale)[1], fit.solution.coefficients, fit.solution.noise, stretch)

    def __call__(self, block: Block) -> tuple[Floats, Floats, Floats, Floats]:
        """Fitted values, residuals, relative variances and cases. A row that a robust fit rejects is none."""
        fitted, variances = block.mean(self.coefficients), relative_variances(block, self.noise)
        errors, robust = (block.y - fitted) * self.stretch, self.noise.robust
        limit = robust.scale * (WILD if robust.degrees else MM_TUNING) if robust else np.inf
        kept = np.abs(errors) < limit * np.sqrt(variances)
        return fitted, errors, variances, block.cases * kept

    def working(self, smearing: Smearing, block: Block, beyond: bool) -> tuple[Block, Floats]:
        """The rows with h for their columns and t for their response, or with `beyond` t − e; and y/mean."""
        fitted, errors, variances, cases = self(block)
        features = smearing.features(fitted, block.x, variances)
        means, slopes = smearing.amounts(self.scale, fitted, features)
        used = (means > 0) & (slopes != 0)
        with np.errstate(all="ignore"):
            ratios = np.where(used, self.scale.inverse(fitted + errors) / means, 1)
            y = np.where(used, (ratios - 1) / slopes - errors * beyond, 0)
        weight = cases / variances * np.where(used, 1, 1e-12)
        return replace(block, x=features, y=y, weight=weight, offset=None, observed=None), ratios


def relative_variances(block: Block, noise: Noise) -> Floats:
    return np.asarray(noise.variances(block.x, block.driver) / block.precision)


def is_curved(fit: Fit) -> bool:
    return bool(fit.outcome.scale and fit.outcome.scale.curved)


def is_smeared(fit: Fit) -> bool:
    """A quantile is taken back as it is, and a causal model's residuals may follow its predictors."""
    return is_curved(fit) and fit.estimator.target == "mean"


def keeps_residuals(fit: Fit) -> bool:
    """Whether an effect is taken back from a transform with each row's own residual."""
    return is_curved(fit) and fit.estimator.is_causal


def smearing_of(fit: Fit, on_evidence: bool = False) -> Smearing:
    """A comparison always allows for uneven spread, since its interval would not hold after a test. A
    prediction, which gains from fewer parameters, does so only `on_evidence`. A penalized fit never does,
    nor a causal one: a predictor that is set leaves the residuals as they are."""
    residuals, sample = Residuals.of(fit), MemoryRows([fit.problem.sample])
    if fit.estimator.is_causal:
        return _duans(fit, residuals, fit.problem.blocks)
    pooled = _duans(fit, residuals, sample)
    uneven, bends = _unevenness(fit, residuals, replace(pooled, bends=True))
    is_even = on_evidence and fit.family.least_squares and not (uneven or bends)
    if fit.estimator.shrinks or fit.statistics.perfect_fit or is_even:
        return _duans(fit, residuals, fit.problem.blocks) if fit.dataset.sampled else pooled
    spread = _spread(fit, residuals) * uneven
    found = replace(
        pooled, spread=spread.tolist(), spreads=_range(fit.problem.sample.x @ spread), bends=bends
    )
    found = _corrected(fit, residuals, found, sample, 1e-8)
    if fit.dataset.sampled:
        found = _corrected(fit, residuals, found, fit.problem.blocks, 0.1)
    own, extras = np.split(np.array(found.correction), [-EXTRAS])
    restored = unshared(fit, residuals) @ own
    extras[0] -= fit.problem.sample.x.mean(axis=0) @ (restored - own)
    return replace(found, correction=[*restored.tolist(), *extras.tolist()])


def unshared(fit: Fit, residuals: Residuals) -> Floats:
    """A group's effect passes a share b of each row's error to the other rows, which evens out their spread:
    one that follows x shows as (1 − b)x − bx̃, where x̃ has the effects swept out. This matrix undoes that."""
    rows, swept = fit.problem.sample, fit.sample
    if swept.group_leverage is None:
        return np.eye(rows.x.shape[1])
    x, within = (each.x - each.x.mean(axis=0) for each in (rows, swept))
    shares, root = np.minimum(swept.group_leverage, MOST_SHARED)[:, None], factorize(triangle(x)).root
    shown = ((1 - shares) * x - shares * within) @ root * residuals.stretch**2
    basis = x @ root
    gain = np.linalg.inv(basis.T @ shown) - np.eye(root.shape[1])
    return np.asarray(np.eye(len(root)) + root @ gain @ (basis.T @ x))


def _duans(fit: Fit, residuals: Residuals, blocks: Rows[Block]) -> Smearing:
    scale, y = residuals.scale, fit.problem.sample.y
    fitted, errors, variances, _ = residuals(fit.problem.sample)
    shifts, shares = _log_shift(residuals, blocks) if scale.log_slope else _binned(residuals, blocks, errors)
    # A reciprocal has a pole, near which one sum of a mean and a residual would outweigh all the others.
    has_pole = any(step.power < 0 for step in scale.steps)
    return Smearing(
        shifts.tolist(),
        shares.tolist(),
        [float(y.min()), float(y.max())] if has_pole else [],
        _range(fitted),
        _range(variances),
        VANISHED * float(scale.inverse(y.mean(keepdims=True))[0]),
        [0.0] * len(fit.design.names),
        [0.0] * 3,
        False,
        [0.0] * (len(fit.design.names) + EXTRAS),
    )


def _range(values: Floats) -> list[float]:
    low, high = float(values.min()), float(values.max())
    return [low, min(max(float(values.mean()), low), high), high]


def _spread(fit: Fit, residuals: Residuals) -> Floats:
    """The clear coefficients of the residuals' size."""
    x, (_, errors, _, cases) = fit.problem.sample.x, residuals(fit.problem.sample)
    found = regress(triangle(x[cases > 0], np.abs(errors[cases > 0])))
    doubts = np.linalg.norm(found.root, axis=1) * np.sqrt(found.residual_ss / max(len(x) - found.rank, 1))
    return np.where(np.abs(found.coefficients) > CLEAR * doubts, found.coefficients, 0.0)


def _log_shift(residuals: Residuals, blocks: Rows[Block]) -> tuple[Floats, Floats]:
    """Under a logarithm the average is one factor, and so one shift."""
    slope = residuals.scale.log_slope or 1.0

    def sums(block: Block) -> Floats:
        _, errors, _, cases = residuals(block)
        return np.array([cases @ np.exp(errors * (cases > 0) / slope), cases.sum()])

    total, cases = blocks.reduce(sums, add)
    return np.array([slope * np.log(total / cases)]), np.ones(1)


def _binned(residuals: Residuals, blocks: Rows[Block], sample: Floats) -> tuple[Floats, Floats]:
    """Two values for each bin, with its share, mean and variance. That is exact for a square."""
    edges = np.quantile(sample, EDGES)

    def moments(block: Block) -> Floats:
        _, errors, _, cases = residuals(block)
        bins = np.searchsorted(edges, errors)
        return np.array([np.bincount(bins, cases * errors**k, len(edges) + 1) for k in range(3)])

    sums = blocks.reduce(moments, add)
    cases, first, second = sums[:, sums[0] > 0]
    mean = first / cases
    deviation = np.sqrt(np.maximum(second / cases - mean**2, 0))
    return np.append(mean - deviation, mean + deviation), np.tile(cases / cases.sum() / 2, 2)


def _unevenness(fit: Fit, residuals: Residuals, pooled: Smearing) -> tuple[bool, bool]:
    """Whether the squared residuals, or t − e, follow h; and whether they follow the square beyond the rest
    of h. Each is Koenker's test: n·R² against χ²."""
    sample = fit.problem.sample
    rows, (_, errors, _, cases) = residuals.working(pooled, sample, beyond=True)[0], residuals(sample)
    uneven = curved = False
    for sizes in (errors**2, rows.y):
        upper = triangle(np.ones(len(rows))[cases > 0], rows.x[cases > 0], sizes[cases > 0])
        found = regress(upper)
        total = found.residual_ss + np.sum(found.effects[1:] ** 2)
        if found.rank > 1 and total > 0:
            parts = np.count_nonzero(cases) * found.effects[1:] ** 2 / total
            uneven |= bool(chdtrc(len(parts), parts.sum()) < UNEVEN)
            curved |= bool(found.kept[-1] and chdtrc(1, parts[-1]) < UNEVEN / 10)
    return uneven, curved


def _corrected(
    fit: Fit, residuals: Residuals, found: Smearing, blocks: Rows[Block], settled: float
) -> Smearing:
    """Newton's method, until a step is under `settled` standard errors. A robust fit's residuals do not
    average zero, so its equations are of t alone."""
    sample, beyond = fit.problem.sample, not residuals.noise.robust
    fitted, _, variances, _ = residuals(sample)
    features = found.features(fitted, sample.x, variances)
    slopes = found.amounts(residuals.scale, fitted, features)[1]

    def summarize(smearing: Smearing, block: Block) -> Floats:
        rows, ratios = residuals.working(smearing, block, beyond)
        ratios = np.maximum(ratios, 1e-3)
        return weighted_triangle(replace(rows, y=rows.y / ratios, weight=rows.weight * ratios))

    for _ in range(MOST_STEPS):
        step = regress(blocks.reduce(partial(summarize, found), merge_triangles), REPEATED)
        longest = max(float(np.abs(slopes * (features @ step.coefficients)).max()), 1)
        found = replace(found, correction=(found.correction + step.coefficients / longest).tolist())
        if np.linalg.norm(step.effects) < settled * fit.scale:
            break
    return found
