"""Brant's test that a term acts alike at every threshold of an ordered response."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regreport.core.arrays import Floats, Ints
from regreport.design.matrix import Term
from regreport.estimators.blocks import Block
from regreport.estimators.irls import probe
from regreport.families.binomial import Binomial
from regreport.inference.fit import Fit


@dataclass(frozen=True)
class Departure:
    term: Term
    statistic: float
    df: int
    p_value: float
    size: float  # the root mean square by which the term's part differs between thresholds, less noise
    estimates: Floats  # of its most uneven column, at each threshold
    errors: Floats
    label: str


@dataclass(frozen=True)
class _Threshold:
    """The binary fit of lying at or below one threshold."""

    coefficients: Floats
    chances: Floats
    misses: Floats
    pulls: Floats  # rows × columns: how far a miss of 1 in one case of that row moves the coefficients


def departures(fit: Fit) -> list[Departure]:
    """A binary fit at each threshold, and for each term Wald's χ² that its coefficients are equal in all.

    With clusters or sampling weights, the χ² is divided by the mean design effect (Rao and Scott).
    """
    sample, kept = fit.examined, np.flatnonzero(fit.solution.estimable)
    x, result = sample.x[:, kept], []
    fits = [found for k in range(len(fit.outcome.classes) - 1) if (found := _fitted(sample, x, k))]
    for term in fit.design.terms if len(fits) > 1 else ():
        if term.factors and len(own := np.flatnonzero(np.isin(kept, term.columns))):
            estimates = np.array([one.coefficients[own] for one in fits])
            covariance = _covariance(sample, fits, own)
            steps = np.kron(np.diff(np.eye(len(fits)), axis=0), np.diag(x[:, own].std(axis=0)))
            precision = steps.T @ np.linalg.pinv(steps @ covariance @ steps.T, hermitian=True) @ steps
            effect = max(float(np.sum(precision * _clustered(sample, fits, own))) / len(steps), 1)
            statistic = max(float(estimates.ravel() @ precision @ estimates.ravel()), 0) / effect
            parts = (x[:, own] - x[:, own].mean(axis=0)) @ (estimates - estimates.mean(axis=0)).T
            worst = int((estimates.std(axis=0) * x[:, own].std(axis=0)).argmax())
            result.append(
                Departure(
                    term,
                    statistic,
                    len(steps),
                    float(chdtrc(len(steps), statistic)),
                    float(np.sqrt(np.mean(parts**2) * max(1 - len(steps) / (statistic or 1), 0))),
                    estimates[:, worst],
                    np.sqrt(effect * np.diag(covariance))[worst :: len(own)],
                    fit.design.labels[kept[own[worst]]],
                )
            )
    return sorted(result, key=lambda found: found.p_value)


def _fitted(sample: Block, x: Floats, threshold: int) -> _Threshold | None:
    """P(y ≤ j) = F(θ − xβ), with the model's own link. None where the classes are separated."""
    family, offset = Binomial(link_name=sample.family.link_name), sample.offset
    block = replace(
        sample,
        x=-x,
        y=1.0 * (sample.y <= threshold),
        family=family,
        offset=None if offset is None else -offset,
    )
    if not (found := probe(block, np.zeros((x.shape[1], 1)))).converged:
        return None
    predictor = block.predictor(found.coefficients)[:, 0]
    chances = family.link.mean(predictor)
    slope = family.link.slope(predictor, chances) / np.maximum(chances * (1 - chances), 1e-12)
    pulls = slope[:, None] * (block.x @ found.root @ found.root.T)
    return _Threshold(found.coefficients[:, 0], chances, block.y - chances, pulls)


def _covariance(sample: Block, fits: list[_Threshold], columns: Ints) -> Floats:
    """As the model has it: the events at thresholds j ≤ l have the covariance πⱼ(1 − πₗ).

    The rows' own misses would estimate it from the few cases of a rare class, and far too low.
    """
    weight = sample.weight * (1 if sample.sampling is None else sample.sampling)

    def between(j: int, k: int) -> Floats:
        shared = weight * fits[min(j, k)].chances * (1 - fits[max(j, k)].chances)
        return np.asarray((fits[j].pulls[:, columns].T * shared) @ fits[k].pulls[:, columns])

    return np.block([[between(j, k) for k in range(len(fits))] for j in range(len(fits))])


def _clustered(sample: Block, fits: list[_Threshold], columns: Ints) -> Floats | float:
    if sample.cluster is None:
        return 0.0
    moves = np.hstack([one.pulls[:, columns] * (sample.weight * one.misses)[:, None] for one in fits])
    sums = pd.DataFrame(moves).groupby(sample.cluster).sum().to_numpy()
    return np.asarray(sums.T @ sums)
