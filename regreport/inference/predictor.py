"""All that prediction needs of a fit, with none of its rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from regreport.core.arrays import Floats
from regreport.core.words import listing
from regreport.data.dataset import Column
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Variable, variables_of
from regreport.design.groups import GroupEffects, absorbed_variances, normal_nodes, squares
from regreport.design.matrix import Design
from regreport.estimators.problem import driver_values
from regreport.estimators.separation import separated_words
from regreport.estimators.solution import Noise
from regreport.families.base import Outlook
from regreport.families.exponential import Exponential
from regreport.families.outcome import Outcome
from regreport.families.two_part import TwoPart
from regreport.inference.covariance import Covariance
from regreport.inference.fit import Fit, critical_value
from regreport.inference.smeared_errors import mean_covariance
from regreport.inference.smearing import Smearing, is_smeared, keeps_residuals, smearing_of


@dataclass(frozen=True)
class Forecast:
    """On the scale of the formula's response. A range that cannot be given is NaN."""

    value: Floats
    mean_low: Floats
    mean_high: Floats
    low: Floats  # of a new observation
    high: Floats


@dataclass(frozen=True)
class Means:
    """A number a row, or rows × classes."""

    predictor: Floats
    error: Floats  # on the scale of the link
    value: Floats
    low: Floats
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
    smearing: Smearing | None = None  # the way from a transformed response to its column's mean
    smeared_covariance: Covariance | None = None

    def precisions(self, frame: pd.DataFrame) -> Floats:
        """Each row's weight or trials; NaN where it lacks a positive one."""
        weight = np.ones(len(frame))
        for part in filter(None, [self.outcome.trials, Variable(self.weights) if self.weights else None]):
            known = set(variables_of(part)) <= set(frame.columns)
            weight = weight * (
                Evaluator({n: Column(n, "number") for n in variables_of(part)}, {}, {}).numbers(part, frame)
                if known
                else np.nan
            )
        return np.where(weight > 0, weight, np.nan)

    def relative_variances(self, x: Floats, frame: pd.DataFrame) -> Floats:
        """NaN where a row lacks a positive weight, or the column that the variance follows."""
        weight, driver = self.precisions(frame), None
        if self.driver is not None:
            driver = driver_values(self.driver, frame) if self.driver.name in frame else weight * np.nan
            weight = np.where(np.isnan(driver), np.nan, weight)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.noise.variances(x, driver) / weight)

    def _errors(
        self, covariance: Covariance, x: Floats, frame: pd.DataFrame, left_out: Floats | float = 0.0
    ) -> Floats:
        """Of the linear predictors. `x` may have further columns after the model's. `left_out` is the
        working weight, at a precision of 1, of a row that its groups are to be without."""
        if (swept := self.design.swept(frame)) is None:
            return covariance.error_of(x)
        without = np.nan_to_num(self.precisions(frame)) * left_out
        variances = absorbed_variances(self.design.groups, frame, without)
        if not self.design.formula.intercept:
            variances += 1 / np.sum(np.asarray(self.design.groups[0].sizes))
        leaning = x - np.pad(swept, [(0, 0), (0, x.shape[1] - swept.shape[1])])
        return np.asarray(np.hypot(covariance.error_of(leaning), self.scale * np.sqrt(variances)))

    def smeared(self, frame: pd.DataFrame, level: float) -> Floats:
        """The mean in the column's own units, and the two ends of its interval."""
        back, covariance, scale = self.smearing, self.smeared_covariance, self.outcome.scale
        assert back and covariance and scale
        x, unknown = self.design.matrix(frame), self.design.new_group_variances(frame)
        centre = self.outcome.family.predictor(x, self.coefficients, self.design.offset(frame))
        variances, found = self.relative_variances(x, frame), np.zeros((3, len(frame)))
        for node, share in normal_nodes(bool(unknown.any())):
            predictor = centre + node * np.sqrt(unknown)[:, None]
            features = back.features(self.outcome.family.mean(predictor), x, variances)
            errors = self._errors(covariance, features[:, : len(covariance.factor)], frame)
            reach = critical_value(level, covariance.degrees) * errors
            for total, shift in zip(found, (np.zeros(1), -reach, reach), strict=True):
                total += share * back.means(scale, self.outcome.family.mean(predictor) + shift, features)[0]
        return np.vstack([found[:1], np.sort(found[1:], axis=0)])

    def _random_columns(self, frame: pd.DataFrame) -> list[tuple[GroupEffects, Floats]]:
        random = (found for found in self.design.groups if found.covariance is not None)
        return [(found, self.design.within(found.term).matrix(frame)) for found in random]

    def means(self, frame: pd.DataFrame, level: float, about: Floats | None = None) -> Means:
        """A new group's is the average over the population of groups."""
        x, family = self.design.matrix(frame), self.outcome.family
        centre = family.predictor(x, self.coefficients, self.design.offset(frame)) if about is None else about
        critical = critical_value(level, self.covariance.degrees)
        if isinstance(family, TwoPart):
            parts, mean = family.split(centre), family.mean(centre)
            error = self.covariance.error_of(family.gradients(parts.passing_slopes + parts.amount_slopes, x))
            return Means(
                centre, error, mean, mean * np.exp(-critical * error), mean * np.exp(critical * error)
            )
        unknown = np.zeros(len(x)) if family.least_squares else self.design.new_group_variances(frame)
        nodes, spread = normal_nodes(bool(unknown.any()), unknown.max(initial=0)), np.sqrt(unknown)[:, None]
        if nodes[1:] and not family.is_joint:  # the variances' own errors count, by how they move the mean
            points = np.array([centre + node * spread for node, _ in nodes])
            (at, shares), slopes = np.transpose(nodes), family.link.slope(points, family.link.mean(points))
            pulls, whole = (np.tensordot(values, slopes, 1) for values in (at * shares, shares))
            new = [z * (found.places(frame) < 0)[:, None] for found, z in self._random_columns(frame)]
            x = np.hstack([x, squares(new) * pulls / np.maximum(2 * spread * whole, 1e-300)])
        left_out = 0.0 if about is None else family.mean(about) if family.link.multiplies else 1.0
        error = self._errors(self.covariance, x, frame, left_out) if family.width == 1 else x[:, 0] * np.nan
        found = (
            sum(share * family.mean(centre + node * spread + shift) for node, share in nodes)
            for shift in (0, -critical * error[:, None], critical * error[:, None])
        )
        return Means(centre, error, *map(np.asarray, found))

    def forecast(self, frame: pd.DataFrame, level: float, about: Floats | None = None) -> Forecast:
        """Of a number, or of the value of an ordered class. `about` may give other linear predictors.

        Without standard errors, as after a penalty, the range of a new observation rests on `scale` alone.
        """
        x, family, values = self.design.matrix(frame), self.outcome.family, self.outcome.values
        means = self.means(frame, level, about)
        value, *ends = (family.expected(mean, values) for mean in (means.value, means.low, means.high))
        unknown = self.design.new_group_variances(frame)
        unknown += sum(found.errors(z, frame) for found, z in self._random_columns(frame))
        outlook = Outlook(
            level,
            means.predictor,
            np.sqrt(np.nan_to_num(means.error) ** 2 + unknown),
            self.scale * np.sqrt(self.relative_variances(x, frame)),
            self.precisions(frame),
            self.scale,
            self.degrees,
            values,
        )
        mean_low, mean_high = np.clip(np.sort(ends, axis=0), *family.limits)
        is_wide = isinstance(family, Exponential) and unknown.any()
        low, high = _range_over_groups(family, outlook) if is_wide else family.prediction_range(outlook)
        return Forecast(value, mean_low, mean_high, low, high)


def _range_over_groups(family: Any, outlook: Outlook) -> tuple[Floats, Floats]:
    """Where the doubt about a mean may dwarf the noise. Each end lies at a quantile of the one and then of
    the other, whose normal scores share out the whole as they do for normal errors."""
    score, ends, weight = -ndtri(outlook.tail), [], outlook.weight / outlook.scale**2
    for side in (-1, 1):
        predictor = outlook.predictor
        for _ in range(3):
            precision = np.abs(family.linearize(family.mean(predictor), weight, predictor).mixing[0, 0])
            angle = np.arctan2(1, precision * outlook.error)
            predictor = outlook.predictor + (side * score * np.cos(angle) * outlook.error)[:, None]
        law = family.predictive(predictor, outlook.weight, outlook.scale**2)
        ends.append(law.quantile(ndtr(side * score * np.sin(angle))))
    return ends[0], ends[1]


def whole_predictor_of(fit: Fit) -> Predictor:
    """With the way back from a transformed response to a mean, which takes further passes."""
    if not (is_smeared(fit) or keeps_residuals(fit)):
        return predictor_of(fit)
    smearing = smearing_of(fit, on_evidence=True)
    return replace(predictor_of(fit), smearing=smearing, smeared_covariance=mean_covariance(fit, smearing))


def predictor_of(fit: Fit) -> Predictor:
    """On the scale of the formula's response."""
    solution, statistics, dataset = fit.solution, fit.statistics, fit.dataset
    noise, degrees, scale = solution.noise, max(statistics.df_residual, 1), fit.scale
    if noise.robust:
        scale, degrees = noise.robust.scale, min(noise.robust.degrees or np.inf, degrees)
    elif (fit.covariance.kind == "none" or fit.design.formula.random) and fit.family.least_squares:
        # Out-of-fold errors hold the bias and the variance that a penalized fit cannot state,
        # and the error in a group's random effect.
        squares = fit.sample.weight * (fit.problem.sample.y - fit.held_out[:, 0]) ** 2
        scale = float(np.sqrt(np.nanmean(squares)))
    if noise.robust or noise.variance:
        scale *= _stretch(fit, scale / np.sqrt(1 - noise.rho**2), degrees)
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
        aliases=None if fit.options.absorb else fit.aliases,
    )


def _stretch(fit: Fit, scale: float, degrees: float) -> float:
    """A robust scale, or fitted weights, give ranges that hold too few rows. This widens them until they
    hold their share of the out-of-fold errors."""
    sample, level, statistics = fit.problem.sample, fit.options.level, fit.statistics
    if fit.options.time:  # its folds extrapolate, so each residual is enlarged by the mean leverage instead
        errors = (sample.y - fit.means) * fit.dataset.rows_used / max(statistics.df_residual, 1)
    else:
        errors = sample.y - fit.held_out[:, 0]
    sizes = np.abs(errors) * np.sqrt(sample.precision / fit.solution.noise.variances(sample.x, sample.driver))
    sizes = sizes[np.isfinite(sizes)]
    reach = np.quantile(sizes, min(level * (1 + 1 / len(sizes)), 1)) if len(sizes) else 0
    return max(float(reach) / (critical_value(level, degrees) * scale), 1.0) if scale else 1.0


def _interval_covariance(fit: Fit) -> Covariance:
    """Under separation the curvature says nothing of how uncertain a probability is."""
    if fit.solution.infinite is None or not fit.solution.infinite.any():
        return fit.covariance
    return Covariance("none", np.full((fit.solution.coefficients.size, 1), np.nan), np.inf)


def _cautions(fit: Fit) -> Iterator[str]:
    solution = fit.solution
    if solution.infinite is not None and solution.infinite.any():
        yield f"{separated_words(fit.problem)}, so predictions near a limit are overconfident."
    elif not solution.converged:
        yield "The fit did not converge, so these predictions may be off."
    if aliased := [name for name, kept in zip(fit.design.names, solution.estimable, strict=True) if not kept]:
        yield (
            f"{listing(aliased)} could not be told apart from the other terms. There are predictions only "
            "for rows in which the predictors are related as they were in training."
        )
    if fit.design.formula.instruments:
        yield (
            f"Each prediction is of what would follow from setting {listing(fit.causes)} to that value. To "
            "forecast from a value that was only observed, fit without instruments."
        )
    if fit.options.did:
        yield "A treated row is given the average effect, however long it has been treated."
    if fit.options.absorb:
        yield "A new group has no prediction."
    elif fit.design.groups:
        new = "is taken to be average" if fit.family.least_squares else "gets the average over all groups"
        yield (
            f"A new group {new}, with a wider range. The range of a mean leaves out the error in a known "
            "group's own effect."
        )
    if solution.noise.rho:
        yield "Predictions leave out what carries over from the latest errors."
