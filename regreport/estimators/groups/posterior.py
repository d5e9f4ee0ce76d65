"""What the rows leave unknown of a generalized mixed model's effects: a draw of them, and each row's
prediction from the others."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.special import softmax

from regreport.core.arrays import Floats
from regreport.design.groups import normal_nodes
from regreport.estimators.groups.laplace import Modes
from regreport.estimators.groups.system import eliminating

SWEEPS = 16
GRID = {1: 13, 2: 7, 3: 4}  # nodes along each of a group's effects; with more effects, two
MOST_EFFECTS = 7  # of a group, for that grid


def draws_of(at: Modes, seed: int) -> Iterator[Floats]:
    """Linear predictors, with the effects drawn from what the rows leave likely. Modes are shrunk, and their
    residuals too small; about a draw, residuals are those of a model with known effects.

    Metropolis' sweeps correct a draw from the normal approximation, all of a term's groups at once.
    """
    system, design, random = at.system, at.system.design, np.random.default_rng(seed)
    u = at.u - at.lean + system.unwhitened(random.normal(size=design.size))
    predictor = at.predictor + system.along(u - at.u)
    losses = at.given.losses(predictor)
    terms = [
        (g.codes, g.z @ f, own, eliminating(design.blocks(term, at.weights), f) * 2 / len(f) ** 0.5)
        for term, (g, f, own) in enumerate(
            zip(design.groupings, system.factors, design.by_term(u), strict=True)
        )
    ]
    for _ in range(SWEEPS):
        for codes, z, own, reach in terms:
            step = np.einsum("gji,gj->gi", reach, random.normal(size=own.shape))
            moved = predictor + np.einsum("ni,ni->n", z, step[codes])
            trial = at.given.losses(moved)
            cost = np.bincount(codes, trial - losses) + np.sum(step * (own + step / 2), axis=1)
            taken = cost < random.exponential(size=len(own))
            own += step * taken[:, None]
            predictor = np.where(taken[codes], moved, predictor)
            losses = np.where(taken[codes], trial, losses)
        yield predictor


def held_out(at: Modes, directions: Floats) -> Floats:
    """The linear predictor that gives each row's mean from all the other rows: one Newton step takes it out,
    and the mean is over what is then unknown of its groups."""
    family, variances = at.given.family, at.variances
    whole = variances + np.einsum("ij,ij->i", directions, directions)
    if family.event and at.system.design.widths[0] <= MOST_EFFECTS:
        logits, own = _without_each_event(at)
        return np.asarray(
            logits - (whole - own) * at.scores / np.maximum(1 - (whole - own) * at.weights, 1e-3)
        )
    stretch = 1 / np.maximum(1 - whole * at.weights, 1e-3)
    others = at.system.along(at.lean) - variances * at.tilts
    centre = at.predictor - stretch * (whole * at.scores + others)
    unknown = variances / np.maximum(1 - variances * at.weights, 1e-3)
    if family.threshold_names:
        return np.asarray(centre)
    means = sum(
        share * family.link.mean(centre + node * np.sqrt(unknown)) for node, share in normal_nodes(True)
    )
    return family.link.predictor(np.clip(means, 1e-300, np.inf if family.link.multiplies else 1 - 1e-15))


def _without_each_event(at: Modes) -> tuple[Floats, Floats]:
    """One yes or no can move a small group too far for Newton's step, so the first term's effects are
    summed over a grid. With the linear predictors comes the part of their variance that this covers."""
    system, given, first = at.system, at.given, at.system.design.groupings[0]
    width, link = first.z.shape[1], given.family.link
    nodes, shares = np.polynomial.hermite_e.hermegauss(GRID.get(width, 2))
    grid = np.array(list(product(range(len(nodes)), repeat=width)))
    u = system.design.by_term(at.u)[0] + np.einsum("gji,kj->kgi", system.inverses, nodes[grid])
    reach = np.einsum("nji,ni->nj", system.inverses[first.codes], first.z @ system.factors[0])
    logs = np.sum(np.log(shares)[grid] + nodes[grid] ** 2 / 2, axis=1)[:, None] - np.sum(u * u, axis=2) / 2
    logs -= [np.bincount(first.codes, given.losses(at.predictor + reach @ point)) for point in nodes[grid]]
    total, events = np.zeros((2, len(reach)))
    for point, own in zip(nodes[grid], softmax(logs, axis=0), strict=True):
        predictor = at.predictor + reach @ point
        weight = own[first.codes] * np.exp(np.minimum(given.losses(predictor), 600))
        total, events = total + weight, events + weight * link.mean(predictor)
    return link.predictor(np.clip(events / total, 1e-15, 1 - 1e-15)), np.sum(reach * reach, axis=1)
