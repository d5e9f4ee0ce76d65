"""Simpson's paradox: a coefficient that changes sign once a left-out factor is held fixed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regreport.estimators.irls import irls_in_memory
from regreport.inference.fit import Fit

CLEAR_SHIFT = 3.0  # in the larger of its standard errors before and after


@dataclass(frozen=True)
class SignChange:
    column: str
    label: str
    before: float
    after: float


def sign_change(fit: Fit, name: str) -> SignChange | None:
    """On the sample. Only text is tried: a number that turns a sign is often another measure of the
    response. A coefficient within a curve or an interaction has no sign worth the name."""
    design, solution, sample = fit.design, fit.solution, fit.sample
    is_plain = fit.estimator.at_maximum and fit.outcome.width == 1 and not solution.noise.robust
    if fit.dataset.columns[name].kind != "text" or not is_plain or sample.observed is not None:
        return None
    codes = pd.factorize(fit.dataset.sample[name], use_na_sentinel=False)[0]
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
        column
        for term in design.terms
        if len(term.variables) == 1
        and uses.count(term.variables[0]) == 1
        and (len(term.columns) == 1 or design.is_categorical(term.variables[0]))
        for column in term.columns
        if before[column] * after[column] < 0 and abs(after - before)[column] > CLEAR_SHIFT * errors[column]
    ]
    if not turned:
        return None
    return SignChange(name, design.labels[turned[0]], float(before[turned[0]]), float(after[turned[0]]))
