"""Rows set aside, or a fit that resists them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import xlogy

from regreport.core.arrays import Floats
from regreport.diagnostics.repairs.base import Repair, SetAside, Sketch
from regreport.diagnostics.repairs.recipe import Plan, Recipe, robust_errors
from regreport.diagnostics.repairs.shape import normal_log_density, with_sandwich
from regreport.diagnostics.search.trial import Trial, Trials
from regreport.diagnostics.wording import rows_phrase
from regreport.estimators.noise.robust import student_log_density
from regreport.inference.fit import Fit

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence

MOST_NAMED_ROWS = 40


@dataclass(frozen=True)
class Outliers(SetAside):
    check = "outliers"
    isolated: bool = False  # told from the rest by their predictors alone

    def bulk(self, rows: float) -> float:
        """A few rows can matter however many there are; many are better called a heavy tail."""
        return 0.0 if self.isolated else min(super().bulk(rows), (len(self.places) - 1) / 2)

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Outliers", self.isolated)

    @classmethod
    def proposals(cls, trials: Trials, trial: Trial) -> Sequence[Repair]:
        from regreport.diagnostics.search.outlier_proposals import OutlierFinder  # which makes these

        return OutlierFinder(trials).proposals(trial)

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        if "outliers" in failed and not evidence.obstacle and evidence.strays:
            start = Recipe(evidence.fit.design.formula)
            if dropped := dropping(evidence, start):
                yield Plan(
                    "outliers",
                    ("outliers",),
                    dropped,
                    "It shows how much rests on those rows, and is still scored on them.",
                    advisable=False,
                )
            if evidence.fit.covariance.kind == "classical" and evidence.fit.estimator.has_sandwich:
                yield robust_errors(evidence.fit, cls.check)
            if evidence.fit.estimator.takes_error_model:
                yield Plan(
                    "robust",
                    ("outliers",),
                    robustly(start, evidence.fit),
                    advisable=evidence.search.start.space.pile is None,
                )

    def amend(self, sketch: Sketch) -> None:
        sketch.kept[list(self.places)] = False
        sketch.total = _with_outliers if sketch.space.family.least_squares else _with_stray_classes


def dropping(evidence: Evidence, recipe: Recipe) -> Recipe | None:
    strays, fit = evidence.strays, evidence.fit
    if strays is None or len(strays.rows) > MOST_NAMED_ROWS:
        return None
    if strays.in_sample and len(evidence.search.start.space) < fit.dataset.rows_used:
        return None
    dropped = (*fit.options.drop_rows, *strays.rows)
    return recipe.setting(f"a fit without {rows_phrase(sorted(dropped))}", drop_rows=dropped)


def robustly(recipe: Recipe, fit: Fit) -> Recipe:
    return recipe.setting("a robust fit that discounts outlying rows", robust="mm", **with_sandwich(fit))


def _with_stray_classes(trial: Trial, densities: Floats) -> float:
    """Isolated rows have class shares of their own. Any other that is set aside pays for being singled
    out, and its class was drawn blindly."""
    space, state = trial.space, trial.state
    isolated = [place for repair in state.all(Outliers) if repair.isolated for place in repair.places]
    counts, others = np.bincount(space.block.y[isolated].astype(int)), len(state.set_aside) - len(isolated)
    blind = others * (np.log((others or 1) / len(space) / len(space.family.classes)) - 1)
    return float(densities.sum() + xlogy(counts, counts / max(len(isolated), 1)).sum() + blind)


def _with_outliers(trial: Trial, densities: Floats) -> float:
    """Isolated rows get a normal law of their own. Scattered ones are a second component of a mixture,
    so each pays for being singled out."""
    state, kept, z, scales, errors = trial.state, trial.kept, trial.standardized, trial.spread, trial.errors
    assert errors is not None and scales is not None
    every = np.empty(len(kept))
    every[kept] = densities
    degrees = errors.robust.degrees if errors.robust else None
    every[~kept] = (
        student_log_density(z[~kept], degrees) if degrees else normal_log_density(z[~kept], 0, 1)
    ) - np.log(scales[~kept])
    mixed = np.ones(len(kept), dtype=bool)
    for repair in sorted(state.all(Outliers), key=lambda repair: not repair.isolated):
        own = [place for place in repair.places if mixed[place]]
        if repair.isolated:
            every[own] = normal_log_density(z[own], z[own].mean(), max(z[own].std(), 1)) - np.log(scales[own])
            mixed[own] = False
        elif own:
            sizes, share, up = (
                np.abs(z[own]),
                len(own) / mixed.sum(),
                (np.sum(z[own] > 0) + 0.5) / (len(own) + 1),
            )
            sd = max(sizes.std(), sizes.mean() / np.sqrt(len(own) + 15), 1)
            apart = normal_log_density(np.abs(z), sizes.mean(), sd) + np.log(np.where(z > 0, up, 1 - up))
            wide = normal_log_density(z, 0, max(float(np.sqrt(np.mean(sizes**2))), 1))
            options = [
                np.logaddexp(every + np.log1p(-share), g - np.log(scales) + np.log(share))
                for g in (apart, wide)
            ]
            every[mixed] = max(options, key=lambda option: option[mixed].sum())[mixed]
    return float(every.sum())
