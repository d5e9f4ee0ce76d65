"""How unusual each row is and how much it moves the fit, in closed form."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.estimators.blocks import Block, stack
from regreport.estimators.left_out import LEVERAGE_SLACK
from regreport.estimators.solution import Solution
from regreport.families.events.base import TimeToEvent
from regreport.inference.covariance import RowScores, row_scores, summed_scores
from regreport.inference.fit import Fit

KEPT_PER_MEASURE = 50


@dataclass(frozen=True)
class RowMeasures:
    """With weighted (Pearson) residual e, leverage h, p parameters, and s₍ᵢ₎ for σ without the row:

    studentized e / (s₍ᵢ₎√(1 − h)); Cook's distance e²h / (p σ² (1 − h)²); DFFITS studentized ·
    √(h / (1 − h)). A classifier has σ = 1, and its studentized residual is ±√(d + h e² / (1 − h)),
    with d the row's deviance. All three are NaN where the leverage is one or the fit is perfect.
    """

    row: Ints
    observed: Floats
    fitted: Floats  # a mean, the event's probability, or (multinomial) that of the row's own class
    residual: Floats  # observed − fitted, unweighted
    leverage: Floats
    studentized: Floats
    cooks_distance: Floats
    dffits: Floats


@dataclass(frozen=True)
class Gauge:
    """What measuring a row needs of the fit; small enough to send to where the rows are."""

    solution: Solution
    sigma: float
    df_residual: float

    def measure(self, block: Block) -> RowMeasures:
        seen, coefficients = block.original, self.solution.coefficients
        observed, fitted = block.family.compare(seen.y, seen.mean(coefficients))
        scores, freedom, deleted = self._parts(block)
        predictor = block.predictor(coefficients)
        if isinstance(block.family, TimeToEvent):  # their difference is the martingale residual
            observed, fitted = 1.0 * (block.y > 0), block.family.expected_events(block.y, predictor)
        deviances = block.weight / block.counts * block.family.deviances(block.y, predictor)
        size = np.sqrt(np.maximum(deviances, 0) + (1 - freedom) * scores.pearson_squares / freedom) / deleted
        studentized = size * np.sign(
            observed - fitted if seen is block or block.family.classes else scores.local.residual
        )
        # Random effects are not among the parameters, so there it is the pull on the coefficients alone.
        is_mixed = any(found.covariance is not None for found in self.solution.groups)
        pull = np.sum(scores.scores() ** 2, axis=1) if is_mixed else scores.squared_lengths()
        cooks = pull / (freedom**2 * (self.solution.parameters or np.nan) * (self.sigma or np.nan) ** 2)
        with np.errstate(invalid="ignore"):  # an infinite residual with no leverage
            dffits = studentized * np.sqrt((1 - freedom) / freedom)
        return RowMeasures(
            block.row, observed, fitted, observed - fitted, scores.leverage, studentized, cooks, dffits
        )

    def dfbetas(self, block: Block) -> Floats:
        """Rows × coefficients: (b − b₍ᵢ₎) / (s₍ᵢ₎ √(XᵀWX)⁻¹ⱼⱼ)."""
        if block.family.has_baseline and (bread := self.solution.bread) is not None:
            lengths = np.linalg.norm(bread, axis=1)
            change = summed_scores(block, self.solution) @ bread.T / block.counts[:, None]
            return np.asarray(change / np.where(lengths > 0, lengths, np.nan))
        scores, freedom, deleted = self._parts(block)
        lengths = np.linalg.norm(self.solution.root, axis=1)
        change = scores.scores() @ self.solution.root.T / (freedom * deleted)[:, None]
        return np.asarray(change / np.where(lengths > 0, lengths, np.nan))

    def _parts(self, block: Block) -> tuple[RowScores, Floats, Floats]:
        scores = row_scores(block, self.solution)
        freedom = 1 - scores.leverage / self.solution.coefficients.shape[1]
        freedom = np.where(freedom < LEVERAGE_SLACK, np.nan, freedom)
        if not block.family.least_squares:
            return scores, freedom, np.full(len(block), self.sigma or np.nan)
        if not self.sigma or self.df_residual <= 1:
            return scores, freedom, np.full(len(block), np.nan)
        total = self.sigma**2 * self.df_residual
        rest = np.maximum(total - scores.pearson_squares / freedom, total * 1e-30)
        return scores, freedom, np.sqrt(rest / (self.df_residual - 1))


def gauge_of(fit: Fit) -> Gauge:
    """With no σ where a row's pull is not that of least squares, which leaves its measures empty."""
    return Gauge(
        fit.solution.portable,
        0.0 if "outliers" in fit.estimator.skips else fit.scale,
        fit.statistics.df_residual,
    )


@dataclass(frozen=True)
class Influence:
    sample: RowMeasures  # in the order of `dataset.sample`
    extreme_rows: Block  # of all rows, those with the largest residuals, leverages and Cook's distances
    extremes: RowMeasures  # of those rows, by falling Cook's distance; leverage one comes first

    @property
    def mean_leverage(self) -> float:
        return float(self.sample.leverage.mean())


def measure_influence(fit: Fit) -> Influence:
    """One pass."""
    gauge = gauge_of(fit)

    def extremes(block: Block) -> Block:
        found = gauge.measure(block)
        sizes = (np.abs(found.studentized), found.leverage, found.cooks_distance)
        kept = min(KEPT_PER_MEASURE, len(block))
        tops = (
            [np.argpartition(-np.nan_to_num(size), kept - 1)[:kept] for size in sizes]
            if kept
            else [block.row]
        )
        return block.take(np.unique(np.concatenate(tops)))

    rows = fit.blocks.reduce(extremes, lambda a, b: extremes(stack([a, b])))
    found = gauge.measure(rows)
    pull = np.where(found.leverage > 1 - LEVERAGE_SLACK, np.inf, np.nan_to_num(found.cooks_distance))
    rows = rows.take(np.lexsort((rows.row, -pull)))
    return Influence(gauge.measure(fit.sample), rows, gauge.measure(rows))
