"""Whether the zeros of a count follow rules of their own, by how much a hurdle model gains."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regreport.core.errors import RegreportError
from regreport.diagnostics.measures.shifts import moves_answer
from regreport.diagnostics.thresholds import EXTRA_ZEROS, ROWS_PER_TERM, ZERO_PART_AIC, ZERO_PART_GAIN
from regreport.families.two_part import TWO_PARTS
from regreport.inference.fit import Fit, fit_model


@dataclass(frozen=True)
class ZeroPart:
    aic: float  # by how much the hurdle model's is lower
    gain: float  # that, as a log density for each row
    moves_answer: bool

    @property
    def matters(self) -> bool:
        return self.gain >= ZERO_PART_GAIN or self.moves_answer


def has_two_parts(fit: Fit) -> bool:
    """Whether its family is one of counts that comes both with a zero part and without."""
    return fit.family.name in TWO_PARTS and TWO_PARTS[fit.family.name].is_count


def takes_zero_part(fit: Fit) -> bool:
    options, y = fit.options, fit.problem.sample.y
    is_plain = fit.estimator.at_maximum and not (options.zeros or options.link not in (None, "log"))
    return is_plain and has_two_parts(fit) and not np.any(y % 1)


def zero_part(fit: Fit) -> ZeroPart | None:
    """None unless the gain is sure. Weights leave the likelihood without a scale on which to judge it."""
    y = fit.problem.sample.y
    rarer = min(np.sum(y == 0), np.sum(y > 0))
    if (
        not takes_zero_part(fit)
        or fit.dataset.roles.weights
        or rarer < max(EXTRA_ZEROS * len(y), ROWS_PER_TERM)
    ):
        return None
    if (rival := with_zeros(fit, "hurdle")) is None:
        return None
    saved = fit.statistics.aic - rival.statistics.aic
    return ZeroPart(saved, saved / 2 / len(y), moves_answer(fit, rival)) if saved >= ZERO_PART_AIC else None


def with_zeros(fit: Fit, zeros: str | None) -> Fit | None:
    """The same count under another model of its zeros, if that can be fitted."""
    folds = replace(fit.dataset.folds, splits=fit.dataset.folds.splits[:1])  # none is looked at
    unused: Any = dict.fromkeys(("zero_terms", "bootstrap", "select", "criterion", "folds", "cov"))
    with suppress(RegreportError):
        options = replace(fit.options, zeros=zeros, **unused)
        formula = replace(fit.design.formula, second=None)
        return fit_model(replace(fit.dataset, folds=folds), formula, options)
    return None
