"""An answer taken apart: by the two parts of a model, or by the groups that its average is over."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from regreport.core.arrays import Floats, is_constant_within
from regreport.design.expressions import variables_of
from regreport.families.two_part import TwoPart
from regreport.inference.effects import moving_with, steps_of
from regreport.inference.figures import Figure, figures_of
from regreport.inference.fit import Fit
from regreport.inference.focus import CANCELLED
from regreport.inference.lead import Lead
from regreport.inference.margins import (
    Margin,
    Setting,
    Sums,
    averaging_weights,
    mean_margins,
    pooled_average,
    term_margins,
)
from regreport.inference.questions import Question, question_of, unit_step

PERCENTILES = {"low": 0.1, "middle": 0.5, "high": 0.9}  # of the groups' own levels


@dataclass(frozen=True)
class Share:
    """A mean at the two ends of a move, and a change."""

    before: float
    after: float
    change: Figure

    def to_json(self) -> dict[str, Any]:
        kept = ("term", "estimate", "std_error", "conf_low", "conf_high", "p_value")
        return {name: getattr(self.change, name) for name in kept} | {
            "before": self.before,
            "after": self.after,
        }


@dataclass(frozen=True)
class Move:
    """Between two levels, between two values or, with neither, by one step from each row's own value."""

    variable: str
    levels: tuple[str, str] | None = None
    values: tuple[float, float] | None = None


@dataclass(frozen=True)
class Breakdown:
    move: Move
    shares: tuple[Share, ...]  # the last is the whole

    def to_json(self) -> tuple[Share, ...]:
        return self.shares


@dataclass(frozen=True)
class ByParts(Breakdown):
    """`whether` has the chance of being above zero, and `amount` the mean above zero. Their changes are
    what each adds to the mean's."""


@dataclass(frozen=True)
class ByGroups(Breakdown):
    """Groups at `PERCENTILES`, or the middle one alone where the effect has a random slope, and then
    the population."""

    within: float  # the ratio of odds, or of means, for the middle group; NaN if the link has none
    population: float
    first_class: int  # of ordered classes, the mean is the chance of this one or a later
    is_between: bool  # whether the variable never changes within a group


def breakdown_of(fit: Fit, lead: Lead) -> Breakdown | None:
    is_mixed = fit.design.formula.random and not fit.family.least_squares
    if not (is_mixed or fit.family.parts) or not (asked := _asked(fit, lead)):
        return None
    with np.errstate(all="ignore"):
        found = (_by_groups if is_mixed else _by_parts)(fit, *asked)
    return found if np.isfinite([share.change.estimate for share in found.shares]).all() else None


def _asked(fit: Fit, lead: Lead) -> tuple[Move, Question] | None:
    """The comparison that leads, in a question whose width makes its changes those that sentences tell."""
    if (variable := lead.variable) is None:
        return None
    if (focus := lead.pooled) is None:
        steps = steps_of(fit, variable)
        if len(steps) != 1 or lead.by:
            return None
        (*values, levels), derived = steps[0], moving_with(fit, variable)
        places = [[(Setting(variable, value, derived=derived), 1.0)] for value in values]
        return Move(variable, levels, None if levels else (values[0], values[1])), Question(places)
    if focus.main is None:
        return None
    pair = focus.pairs.get(focus.main.term)
    question = question_of(fit, variable, pair or ())
    return Move(variable, pair), replace(question, width=question.width / unit_step(fit, variable))


def _shares(fit: Fit, names: Sequence[str], ends: Floats, changes: Margin) -> tuple[Share, ...]:
    figures = figures_of(fit, [(name, None) for name in names], changes[:, None])
    return tuple(
        Share(before, after, figure) for (before, after), figure in zip(ends.tolist(), figures, strict=True)
    )


def _by_parts(fit: Fit, move: Move, question: Question) -> ByParts:
    found = pooled_average(fit, partial(_part_sums, question))[0]
    (passing, means), changes = found.value[:4].reshape(2, 2), found[4:] / question.width
    ends = np.array([passing, means / passing, means])
    return ByParts(move, _shares(fit, ("whether", "amount", "both"), ends, changes))


def _part_sums(question: Question, fit: Fit) -> Callable[[pd.DataFrame], Sums]:
    """A row's mean is q·a, its chance of being above zero times its mean if it is. Of a change, Δq·ā is the
    first part's and q̄·Δa the second's, with the bars midway between the two ends (Kitagawa)."""
    family, design, coefficients = fit.family, fit.design, fit.solution.coefficients
    assert isinstance(family, TwoPart)

    def at(mix: Sequence[tuple[Setting, float]], frame: pd.DataFrame) -> Floats:
        """q and the mean × the rows × their values, and then their gradients."""
        total: Any = 0.0
        for setting, share in mix:
            moved = setting.applied(frame, [*design.inputs, *variables_of(*design.offsets)])
            moved = moved if len(moved) == len(frame) else moved.iloc[[0] * len(frame)]
            x = design.matrix(moved)
            parts = family.split(family.predictor(x, coefficients, design.offset(moved)))
            slopes = parts.passing_slopes, parts.passing_slopes + parts.amount_slopes
            logs = [np.column_stack([np.ones(len(x)), family.gradients(own, x)]) for own in slopes]
            total = total + share * np.array([parts.passing, parts.passing * parts.amount])[..., None] * logs
        return np.asarray(total)

    def sums(frame: pd.DataFrame) -> Sums:
        passing, means = np.stack([at(mix, frame) for mix in question.places], axis=1)
        amounts = means[..., :1] / passing[..., :1]
        pulls = (means - amounts * passing) / passing[..., :1]  # the amounts' gradients, after a zero
        change = passing[1] - passing[0]
        whether = change * amounts.mean(axis=0) + change[:, :1] * pulls.mean(axis=0)
        whole, cases = means[1] - means[0], averaging_weights(fit.problem.block_of(frame))
        amount = whole - whether
        amount[np.abs(amount) < CANCELLED * np.abs(means[0])] = 0  # of a term in the zero part alone
        totals = cases @ np.array([*passing, *means, whether, amount, whole])
        return np.array([cases.sum()]), totals[None, :, 0], totals[None, :, 1:]

    return sums


def _by_groups(fit: Fit, move: Move, question: Question) -> ByGroups:
    formula, link, sizes = fit.design.formula, fit.family.link, fit.class_sizes if fit.outcome.classes else ()
    names = ["middle"] if question.moved.intersection(variables_of(*formula.varying)) else list(PERCENTILES)
    first = int(np.abs(np.cumsum(sizes)[:-1] / np.sum(sizes) - 0.5).argmin()) + 1 if len(sizes) else 0
    each = [
        question.margins(partial(mean_margins, fit, group_at=score), [{}])
        for score in (*(float(ndtri(PERCENTILES[name])) for name in names), None)
    ]
    means = Margin(
        np.array([one.value[:, first:].sum(axis=1) for one in each]),
        np.array([one.gradient[:, first:].sum(axis=1) for one in each]),
    )
    own = question.margins(partial(term_margins, fit, offsets=True), [{}]).value[:, 0]
    whole = (logit if link.multiplies_odds else np.log)(means.value[-1])
    ratios = np.exp(np.diff([own, whole])[:, 0] / question.width)
    within, population = ratios if link.multiplies_odds or link.multiplies else (np.nan, np.nan)
    frame, changes = fit.dataset.sample, (means[:, 1] - means[:, 0]) / question.width
    is_between = is_constant_within(pd.factorize(frame[move.variable])[0], fit.design.groups[0].places(frame))
    shares = _shares(fit, [*names, "population"], means.value, changes)
    return ByGroups(move, shares, float(within), float(population), first, bool(is_between))
