"""All that prediction needs of a fit, with none of its rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.words import listing
from regreport.data.dataset import Column
from regreport.design.matrix import Design
from regreport.estimators.problem import driver_values
from regreport.estimators.solution import Noise
from regreport.families.outcome import Outcome
from regreport.inference.covariance import Covariance
from regreport.inference.fit import Fit, critical_value


@dataclass(frozen=True)
class Forecast:
    """On the scale of the formula's response. A range that cannot be given is NaN."""

    value: Floats
    mean_low: Floats
    mean_high: Floats
    low: Floats  # of a new observation
    high: Floats


@dataclass(frozen=True)
class Predictor:
    design: Design
    outcome: Outcome
    coefficients: Floats
    covariance: Covariance
    noise: Noise
    scale: float  # of one error, at weight 1 and relative variance 1
    degrees: float  # of that error's t distribution
    weights: str | None
    driver: Column | None
    ranges: Mapping[str, tuple[float, float]]  # of each numeric predictor, in training
    level: float = 0.95
    id: str | None = None
    cautions: tuple[str, ...] = ()  # sentences that go with every prediction
    aliases: Floats | None = None

    def error_scales(self, x: Floats, frame: pd.DataFrame) -> Floats:
        """NaN where a row lacks a positive weight, or the column that the variance follows."""
        weight, driver = np.ones(len(frame)), None
        if self.weights:
            weight = frame[self.weights].to_numpy(float) if self.weights in frame else weight * np.nan
        if self.driver is not None:
            driver = driver_values(self.driver, frame) if self.driver.name in frame else weight * np.nan
            weight = np.where(np.isnan(driver), np.nan, weight)
        weight = np.where(weight > 0, weight, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.scale * np.sqrt(self.noise.variances(x, driver) / weight))

    def forecast(self, frame: pd.DataFrame, level: float) -> Forecast:
        """For a gaussian model. Without standard errors, as after a penalty, the range of a new
        observation rests on `scale` alone."""
        x = self.design.matrix(frame)
        value, error = self.outcome.family.predictor(x, self.coefficients)[:, 0], self.covariance.error_of(x)
        mean_margin = critical_value(level, self.covariance.degrees) * error
        margin = critical_value(level, self.degrees) * np.hypot(
            self.error_scales(x, frame), np.nan_to_num(error)
        )
        return Forecast(value, value - mean_margin, value + mean_margin, value - margin, value + margin)


def predictor_of(fit: Fit) -> Predictor:
    solution, statistics, dataset = fit.solution, fit.statistics, fit.dataset
    noise, degrees, scale = solution.noise, max(statistics.df_residual, 1), statistics.sigma
    if noise.robust:
        scale, degrees = noise.robust.scale, min(noise.robust.degrees or np.inf, degrees)
    elif fit.covariance.kind == "none" and fit.family.has_scale:
        # Out-of-fold errors hold the bias and the variance that a penalized fit cannot state.
        squares = fit.sample.weight * (fit.sample.y - fit.held_out[:, 0]) ** 2
        scale = float(np.sqrt(np.nanmean(squares)))
    numeric = [name for name in fit.design.formula.predictors if not fit.design.is_categorical(name)]
    return Predictor(
        design=fit.design,
        outcome=fit.outcome,
        coefficients=solution.coefficients,
        covariance=_interval_covariance(fit),
        noise=noise,
        scale=float(scale / np.sqrt(1 - noise.rho**2)),
        degrees=degrees,
        weights=fit.options.weights,
        driver=dataset.columns.get(fit.options.variance_column or ""),
        ranges={name: dataset.ranges[name] for name in numeric},
        level=fit.options.level,
        id=fit.options.id,
        cautions=tuple(_cautions(fit)),
        aliases=fit.aliases,
    )


def _interval_covariance(fit: Fit) -> Covariance:
    """Under separation the curvature says nothing of how uncertain a probability is."""
    if fit.solution.infinite is None or not fit.solution.infinite.any():
        return fit.covariance
    return Covariance("none", np.full((fit.solution.coefficients.size, 1), np.nan), np.inf)


def _cautions(fit: Fit) -> Iterator[str]:
    solution = fit.solution
    if solution.infinite is not None and solution.infinite.any():
        yield "The classes are separated, so probabilities near 0 or 1 are overconfident."
    elif not solution.converged:
        yield "The fit did not converge, so these predictions may be off."
    if aliased := [name for name, kept in zip(fit.design.names, solution.estimable, strict=True) if not kept]:
        yield (
            f"{listing(aliased)} could not be told apart from the other terms. There are predictions only "
            f"for "
            "rows in which the predictors are related as they were in training."
        )
    if solution.noise.rho:
        yield "Predictions leave out what carries over from the latest errors."
