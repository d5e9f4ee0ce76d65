"""Averages of predictions over the rows, with one variable set to a value and the others as they are.

Effects, contrasts, slopes and effect plots are all made of these.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.data.parse.cells import typed_frame
from regreport.data.rows import MemoryRows
from regreport.design.expressions import variables_of
from regreport.design.groups import GroupEffects, normal_nodes, squares
from regreport.design.matrix import Design, Term
from regreport.estimators.blocks import Block
from regreport.estimators.problem import driver_values
from regreport.families.base import Family
from regreport.inference.derived import Derived, repeated
from regreport.inference.fit import Fit, is_estimable
from regreport.inference.pooling import PooledFit
from regreport.inference.smearing import (
    Smearing,
    is_curved,
    is_smeared,
    keeps_residuals,
    relative_variances,
    smearing_of,
)

PLOTTED_ROWS = 1_000
LEAST_VARIANCE = 1e-12
DIFFERENCE = 1e-5  # the step of a central difference, in standard deviations
Sums = tuple[Floats, Floats, Floats]  # for each setting: of the cases, the values and their gradients


@dataclass(frozen=True)
class Setting:
    variable: str
    value: Any = None  # a number or a level; None for each row's own
    shift: float = 0.0
    among: tuple[str, Any] | None = None  # a column and its value in the rows to average over
    held: tuple[str, float] | None = None  # another column, and its value in every row
    derived: tuple[Derived, ...] = ()  # the columns that move with the variable
    ceiling: float = np.inf  # of a shifted value

    @property
    def moved(self) -> set[str]:
        return {
            self.variable,
            *(column.name for column in self.derived),
            *([self.held[0]] if self.held else []),
        }

    def cases(self, frame: pd.DataFrame, cases: Floats) -> Floats:
        return cases if self.among is None else cases * (frame[self.among[0]] == self.among[1]).to_numpy()

    def applied(self, frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """These columns, with the variable set. Alone and fixed, it needs one row only."""
        if self.held:
            frame = frame.assign(**dict([self.held]))
        if self.value is None:
            own = np.minimum(frame[self.variable].to_numpy() + self.shift, self.ceiling)
        elif set(names) == {self.variable}:
            return typed_frame({self.variable: repeated(self.value, len(first := frame.index[:1]))}, first)
        else:
            own = repeated(self.value, len(frame))
        columns = {name: frame[name].array for name in names} | {self.variable: own}
        columns |= {column.name: column.values(own, frame) for column in self.derived if column.name in names}
        return typed_frame(columns, frame.index)


@dataclass(frozen=True)
class Margin:
    """Averages, and along a further last axis their gradients in the flattened coefficients."""

    value: Floats
    gradient: Floats

    def __getitem__(self, place: Any) -> Margin:
        return Margin(self.value[place], self.gradient[place])

    def __sub__(self, other: Margin) -> Margin:
        return Margin(self.value - other.value, self.gradient - other.gradient)

    def mapped(self, value: Floats, slope: Floats) -> Margin:
        """A function of it, from that function's value and slope."""
        return Margin(value, self.gradient * np.asarray(slope)[..., None])

    def __truediv__(self, divisor: float) -> Margin:
        return Margin(self.value / divisor, self.gradient / divisor)


def terms_with(design: Design, variable: str) -> list[Term]:
    return [term for term in design.terms if variable in term.variables and term.columns]


def interacts(design: Design, variable: str) -> bool:
    return any(len(term.variables) > 1 for term in terms_with(design, variable))


def plotted_rows(fit: Fit) -> pd.DataFrame:
    """A seeded part of the sample, for the many points of a curve."""
    sample = fit.dataset.sample
    return sample.iloc[
        np.sort(np.random.default_rng(fit.options.seed).permutation(len(sample))[:PLOTTED_ROWS])
    ]


def averaging_weights(block: Block) -> Floats:
    """Events out of trials are averaged over the trials."""
    return block.weight if "trials" in block.family.takes else block.cases


def mean_margins(
    fit: Fit,
    settings: Sequence[Setting],
    rows: pd.DataFrame | None = None,
    own_units: bool = False,
    smearing: Smearing | None = None,
    family: Family | None = None,
    group_at: float | None = None,
) -> Margin:
    """Settings × outputs: the mean response, or each class's probability, in the population that any random
    effects come from. One pass, unless `rows` are given. `own_units` undoes any transform of the response,
    by `smearing` if that is at hand; the gradient is then in its correction. `group_at` takes, in place of
    the population, the group whose effect has that normal score."""
    if isinstance(fit, PooledFit) and rows is None:
        backs = fit.of_each(smearing_of) if own_units and is_smeared(fit) else repeat(None)
        return _pooled(
            fit,
            [
                mean_margins(d, settings, None, own_units, b, family, group_at=group_at)
                for d, b in zip(fit.draws, backs, strict=False)
            ],
        )
    family, coefficients, noise = family or fit.family, fit.solution.coefficients, fit.solution.noise
    design, scale = fit.design, fit.outcome.scale
    random = [found for found in design.groups if found.covariance is not None]
    maker = fit.problem.block_of
    maker = replace(maker, design=replace(design, groups=())) if random else maker
    back = (smearing or smearing_of(fit)) if own_units and is_smeared(fit) else None
    is_generalized = bool(random) and not family.least_squares
    is_undone = own_units and is_curved(fit) and not back
    with_residuals = is_undone and keeps_residuals(fit)
    middle = fit.within_groups(fit.dataset.sample, fit.problem.sample.x).mean(axis=0) if with_residuals else 0
    treatment = fit.panel.column if with_residuals and fit.panel else None

    def spreads(frame: pd.DataFrame) -> tuple[Any, Floats]:
        """Each row's standard deviation between the groups, and its slopes in their covariances."""
        columns = [design.within(found.term).matrix(frame) for found in random]
        spread = np.sqrt(sum(map(GroupEffects.between, random, columns)) + LEAST_VARIANCE)[:, None]
        return spread, squares(columns) / (2 * spread)

    widest = float(spreads(fit.dataset.sample)[0].max() ** 2) if is_generalized else 0.0
    varies = bool(random and back) or is_generalized
    nodes = normal_nodes(varies, widest) if group_at is None else [(group_at, 1.0)]

    def variances(setting: Setting, frame: pd.DataFrame, block: Block) -> Floats:
        if maker.driver and maker.driver.name in setting.moved:
            block = replace(
                block, driver=driver_values(maker.driver, setting.applied(frame, [maker.driver.name]))
            )
        return relative_variances(block, noise)

    def sums(frame: pd.DataFrame) -> Sums:
        block = maker(frame)
        x, every, usual = block.x.copy(order="F"), averaging_weights(block), block.predictor(coefficients)
        if treatment is not None:  # the effect is that on the treated rows
            every = every * block.x[:, treatment]
        swept = block.x - fit.within_groups(frame, block.x) if fit.options.absorb else None
        totals, values, gradients = [], [], []
        for setting in settings:
            columns, changed = _columns(design, setting, frame)
            x[:, columns], cases = changed, setting.cases(frame, every)
            shift = _offset_change(design, setting, frame)
            if fit.family.on_link_scale:
                centre = family.predictor(x, coefficients, block.offset)
            else:
                centre = usual + (changed - block.x[:, columns]) @ coefficients[columns]
            centre[:, : 1 if family.parts else coefficients.shape[1]] += shift[:, None]
            varying = variables_of(*design.formula.varying)
            spread, widening = spreads(setting.applied(frame, varying)) if varies else (0, x[:, :0])
            value: Any = 0.0
            gradient: Any = 0.0
            for node, share in nodes:
                predictor, leaning = centre + node * spread, x if swept is None else x - swept
                if back and scale:
                    fitted = family.mean(predictor)
                    features = back.features(fitted, x, variances(setting, frame, replace(block, x=x)))
                    means, slopes = back.means(scale, fitted, features)
                    pull: Any = (cases * slopes) @ (features if swept is None else leaning)
                elif is_undone and scale:
                    fitted = family.mean(predictor)
                    if with_residuals:  # the mean of the columns stands for the error in the mean response
                        fitted, leaning = fitted + block.y - usual[:, 0], x - block.x + middle
                    means = scale.inverse(fitted)
                    pull = (cases * scale.slopes(means)) @ leaning
                else:
                    means, pull = family.mean(predictor), family.mean_gradient(predictor, leaning, cases)
                if is_generalized:  # the variances are estimates too
                    widening = np.broadcast_to(widening, (len(x), widening.shape[1]))
                    wider = family.mean_gradient(predictor, widening, node * cases)
                    pull = np.hstack([pull, wider[:, : widening.shape[1]]])
                value = value + share * np.atleast_1d(cases @ means)
                gradient = gradient + share * np.atleast_2d(pull)
            totals.append(cases.sum())
            values.append(value)
            gradients.append(gradient)
            x[:, columns] = block.x[:, columns]
        return np.array(totals), np.array(values), np.array(gradients)

    found = _averaged(fit, sums, rows)
    if own_units and scale and not scale.curved:
        return found.mapped(scale.inverse(found.value), 1 / np.prod([step.slope for step in scale.steps]))
    return found


def term_margins(
    fit: Fit, settings: Sequence[Setting], rows: pd.DataFrame | None = None, offsets: bool = False
) -> Margin:
    """Settings × linear predictors: the part that the variable's own terms contribute to each, and with
    `offsets` what it changes in those. Where the terms do not add, the whole predictor serves as well."""
    if family := fit.family.on_link_scale:
        return mean_margins(fit, settings, rows, family=family)
    return linear_margins(fit, settings, rows, offsets)


def linear_margins(
    fit: Fit, settings: Sequence[Setting], rows: pd.DataFrame | None = None, offsets: bool = False
) -> Margin:
    if isinstance(fit, PooledFit) and rows is None:
        return _pooled(fit, [linear_margins(draw, settings, offsets=offsets) for draw in fit.draws])
    design, coefficients, block_of = fit.design, fit.solution.coefficients, fit.problem.block_of
    if not offsets and not any(
        s.value is None or s.among or s.derived or interacts(design, s.variable) for s in settings
    ):
        rows = fit.dataset.sample.iloc[:1]  # every row would give the same

    def sums(frame: pd.DataFrame) -> Sums:
        every, totals = averaging_weights(block_of(frame)), np.zeros((len(settings), len(design.names)))
        cases, added = [setting.cases(frame, every) for setting in settings], np.zeros((len(settings), 1))
        for total, shift, setting, own in zip(totals, added, settings, cases, strict=True):
            columns, changed = _columns(design, setting, frame)
            total[columns] = own @ changed
            shift[0] = own @ _offset_change(design, setting, frame) if offsets else 0
        gradients = np.einsum("jk,sp->sjkp", np.eye(coefficients.shape[1]), totals)
        return (
            np.array([own.sum() for own in cases]),
            totals @ coefficients + added,
            gradients.reshape(*gradients.shape[:2], -1),
        )

    return _averaged(fit, sums, rows)


def rows_under(fit: Fit, setting: Setting | None) -> tuple[Floats, Floats, Floats]:
    """The sample's columns, offsets and cases, with the variable set."""
    frame, block = fit.dataset.sample, fit.problem.sample
    offset = np.zeros(len(block)) if block.offset is None else block.offset
    if setting is None:
        return block.x, offset, averaging_weights(block)
    x, (columns, changed) = block.x.copy(order="F"), _columns(fit.design, setting, frame)
    x[:, columns] = changed
    return (
        x,
        offset + _offset_change(fit.design, setting, frame),
        setting.cases(frame, averaging_weights(block)),
    )


def effect_margins(fit: Fit, settings: Sequence[Setting], rows: pd.DataFrame | None = None) -> Margin:
    """On the scale of the link. Two parts are joined, as the logarithm of their mean."""
    if not fit.family.parts:
        return term_margins(fit, settings, rows)
    found = mean_margins(fit, settings, rows)
    return found.mapped(np.log(found.value), 1 / found.value)


def _columns(design: Design, setting: Setting, frame: pd.DataFrame) -> tuple[list[int], Floats]:
    """The columns that move, and their values; NaN if the setting leaves a term's domain."""
    terms = [term for term in design.terms if term.columns and setting.moved.intersection(term.variables)]
    columns = [column for term in terms for column in term.columns]
    changed = np.full((len(frame), len(columns)), np.nan, order="F")
    with suppress(DataError):
        for term in terms if len(frame) else ():
            start = columns.index(term.columns.start)
            changed[:, start : start + len(term.columns)] = design.term_matrix(
                term, setting.applied(frame, term.variables)
            )
    return columns, changed


def _offset_change(design: Design, setting: Setting, frame: pd.DataFrame) -> Floats:
    change, numbers = np.zeros(len(frame)), design.evaluator.numbers
    for offset in design.offsets:
        if setting.moved.intersection(names := variables_of(offset)):
            try:
                change += numbers(offset, setting.applied(frame, names)) - numbers(offset, frame)
            except DataError:
                return change * np.nan
    return change


def _averaged(fit: Fit, sums: Callable[[pd.DataFrame], Sums], rows: pd.DataFrame | None) -> Margin:
    frames = fit.dataset.rows if rows is None else MemoryRows([rows])
    total, values, gradients = frames.reduce(sums, lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]))
    found = Margin(values / total[:, None], gradients / total[:, None, None])
    return _with_deviations(fit, found, np.zeros((*values.shape, len(fit.draws)))) if fit.draws else found


def pooled_average(fit: Fit, sums_of: Callable[[Fit], Callable[[pd.DataFrame], Sums]]) -> Margin:
    """Of any sums over a fit's rows, and over its completed tables."""
    if isinstance(fit, PooledFit):
        return _pooled(fit, [pooled_average(draw, sums_of) for draw in fit.draws])
    return _averaged(fit, sums_of(fit), None)


def _pooled(fit: PooledFit, each: Sequence[Margin]) -> Margin:
    """The mean of a margin over the completed tables."""
    values, gradient = np.stack([one.value for one in each], -1), np.mean([one.gradient for one in each], 0)
    mean = values.mean(axis=-1)
    left = values - mean[..., None] - gradient @ fit.deviations(gradient.shape[-1]).T
    return _with_deviations(fit, Margin(mean, gradient), left)


def _with_deviations(fit: Fit, margin: Margin, deviations: Floats) -> Margin:
    """After all the parameters, as `PooledCovariance` takes them."""
    unused = np.zeros((*margin.value.shape, max(fit.covariance.parameters - margin.gradient.shape[-1], 0)))
    return Margin(margin.value, np.concatenate([margin.gradient, unused, deviations], axis=-1))


def half_width(fit: Fit, gradient: Floats) -> Floats:
    """Of the interval, by the delta method; NaN without standard errors."""
    critical = fit.covariance.reference(gradient).critical(fit.options.level)
    return np.asarray(critical * fit.covariance.error_of(gradient))


def estimable_values(fit: Fit, margin: Margin) -> Floats:
    """NaN where the value rests on an aliased or infinite coefficient."""
    solution = fit.solution
    gradient = margin.gradient[..., : solution.coefficients.size]
    unknown = (
        np.zeros(gradient.shape[-1], bool) if solution.infinite is None else solution.infinite.ravel("F")
    )
    known = is_estimable(gradient, np.kron(np.eye(fit.outcome.width), fit.aliases))
    return np.where(known & ~(gradient[..., unknown] != 0).any(axis=-1), margin.value, np.nan)
