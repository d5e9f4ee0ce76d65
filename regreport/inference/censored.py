"""Figures for the whole of a model whose response may be censored."""

from dataclasses import replace
from operator import add
from typing import Any

import numpy as np

from regreport.core.arrays import Floats
from regreport.data.folds import Folds
from regreport.estimators.blocks import Block
from regreport.estimators.cox.fit import CoxFit
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.families.events.base import TimeToEvent
from regreport.families.events.curves import concordance, kaplan_meier
from regreport.families.events.scoring import spells_of
from regreport.families.scoring import Scores


def censored_figures(problem: Problem, solution: Solution) -> dict[str, Any]:
    """The fields of `Statistics`. As in R, σ counts as a parameter, and Cox's BIC counts events for rows."""
    family = problem.family
    coefficients = solution.coefficients
    used = solution.parameters
    found = solution.detail
    rows, figures = problem.dataset.rows_used, {}
    seen = float(problem.blocks.reduce(lambda b: b.counts @ family.uncensored(b.y), add))
    if isinstance(found, CoxFit):
        likelihood, null, size = found.hazards.log_likelihood, found.null, seen
        figures = {"df_model": used, "concordance": found.concordance if used else np.nan}
    else:
        likelihood, null, size = _log_likelihood(problem, coefficients), np.nan, rows
        figures = {"df_model": used - 1 - problem.has_constant, "sigma": family.shape[0]}
    if isinstance(family, TimeToEvent):
        figures |= {"events": int(seen), "horizon": family.horizon}
        if "concordance" not in figures:
            sample = problem.sample
            risk = -sample.predictor(coefficients)[:, 0] / family.shape[0]
            figures["concordance"] = concordance(spells_of(sample.y, None, sample.weight), risk)
    return figures | {
        "df_residual": rows - used,
        "log_likelihood": likelihood,
        "aic": 2 * used - 2 * likelihood,
        "bic": float(np.log(size)) * used - 2 * likelihood,
        "deviance": -2 * likelihood,
        "null_deviance": -2 * null,
        "censored": int(rows - seen),
    }


def _log_likelihood(problem: Problem, coefficients: Floats) -> float:
    def summed(block: Block) -> float:
        return float(
            block.family.log_densities(block.y, block.predictor(coefficients), block.weight, 1.0).sum()
        )

    return float(problem.blocks.reduce(summed, add))


def overall_chance(sample: Block, horizon: float) -> float:
    """Kaplan-Meier's, of no event by then."""
    return float(kaplan_meier(spells_of(sample.y, sample.entry, sample.weight))(horizon))


def horizon_scores(
    sample: Block, fitted: Floats, held_out: Floats, folds: Folds
) -> tuple[Scores, Scores, Scores]:
    """Of the fit's linear predictors, of those out of fold, and of the training rows' overall chance."""
    family, guess = sample.family, np.full(len(sample), np.nan)
    assert isinstance(family, TimeToEvent)
    for split in folds.splits:
        guess[sample.fold == split.test] = overall_chance(
            sample.take(np.isin(sample.fold, split.train)), family.horizon
        )
    truth, guess = sample.truth, np.where(np.isnan(held_out[:, 0]), np.nan, guess)
    own, unseen, plain = (
        family.scoring(truth, chances, sample.weight)
        for chances in (family.mean(fitted), family.mean(held_out), guess)
    )
    return own, unseen, replace(plain, concordance=0.5)
