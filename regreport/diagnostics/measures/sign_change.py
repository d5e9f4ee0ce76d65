"""Simpson's paradox: a coefficient that changes sign once a left-out factor is held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regreport.core.words import ROUNDING
from regreport.estimators.irls import irls_in_memory
from regreport.inference.fit import Fit, critical_value

MOST_TRIED = 3
CLEAR_SHIFT = 3.0  # in the larger of its standard errors before and after


@dataclass(frozen=True)
class SignChange:
    column: str
    label: str
    before: float
    after: float
    is_clear: bool  # whether it differs from zero afterwards
    on_sample: bool


def first_sign_change(fit: Fit, names: Sequence[str]) -> SignChange | None:
    return next(filter(None, (sign_change(fit, name) for name in names[:MOST_TRIED])), None)


def sign_change(fit: Fit, name: str) -> SignChange | None:
    """On the sample. Only text is tried: a number that turns a sign is often another measure of the
    response. A coefficient within a curve or an interaction has no sign worth the name."""
    design, solution, sample = fit.design, fit.solution, fit.sample
    is_plain = fit.estimator.at_maximum and fit.outcome.width == 1 and not solution.noise.robust
    column = fit.dataset.columns[name]
    if column.kind != "text" or column.missing or not is_plain or sample.observed is not None:
        return None
    codes = pd.factorize(fit.dataset.sample[name])[0]
    dummies = codes[:, None] == np.arange(1, codes.max() + 1)
    start = np.vstack([solution.coefficients, np.zeros((dummies.shape[1], 1))])
    wider = irls_in_memory(replace(sample, x=np.hstack([sample.x, dummies])), start, 1e-3 * fit.scale)
    # With a dummy aliased, the factor stands in part for a predictor, whose coefficient then means nothing.
    if not wider.converged or not wider.kept[len(design.names) :].all():
        return None
    size = len(design.names)
    before, after = solution.coefficients[:, 0], wider.coefficients[:size, 0]
    spare = max(sample.counts.sum() - wider.kept.sum(), 1)
    scale = np.sqrt(fit.family.working_dispersion(wider.deviances[-1] / spare))
    errors = np.fmax(fit.covariance.errors, scale * np.linalg.norm(wider.root[:size], axis=1))
    uses = [variable for term in design.terms for variable in term.variables]
    turned = [
        place
        for term in design.terms
        if len(term.variables) == 1
        and uses.count(term.variables[0]) == 1
        and (len(term.columns) == 1 or design.is_categorical(term.variables[0]))
        for place in term.columns
        if before[place] * after[place] < -ROUNDING * before[place] ** 2
        and abs(after - before)[place] > CLEAR_SHIFT * errors[place]
    ]
    if not turned:
        return None
    first = turned[0]
    is_clear = bool(abs(after[first]) > critical_value(fit.options.level, np.inf) * errors[first])
    return SignChange(
        name, design.labels[first], float(before[first]), float(after[first]), is_clear, fit.dataset.sampled
    )
