"""The outlying rows and what they do to the user's model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from regreport.core.arrays import Floats, Ints, Mask
from regreport.diagnostics.measures.consequences import Pull, pull_of
from regreport.diagnostics.measures.influence import Influence
from regreport.diagnostics.search.causes import Shape, Spread, Transform
from regreport.diagnostics.search.diagnosis import Diagnosis
from regreport.diagnostics.search.trial import Trial
from regreport.inference.fit import Fit

# Fewer outliers than this in a sample say little about their share of all the rows.
FEW_IN_SAMPLE = 10
# Under a fan or a heavy tail, a row is gross at this many times the sample's 99.9th percentile.
GROSS = 4
# Beside a heavy tail, rows count if their Cook's distance is within this factor of the largest, and if
# together they move an estimate by this many standard errors.
INFLUENCE_RANGE, CLEAR_SHIFT = 12, 2.0


# An influential row has such a studentized residual, and a Cook's distance of 4/n or more. Naming it is worth
# while if leaving it out moves an estimate by this many standard errors.
USUAL_COOKS, LEAST_COOKS, NOTABLE_SHIFT = 4.0, 0.1, 0.8
MOST_INFLUENTIAL, GROSS_LEAD = 5, 2.0
TAIL_ALPHA = 0.005  # on each side, over all the rows


@dataclass(frozen=True)
class Strays:
    rows: tuple[int, ...]
    pull: Pull
    in_sample: bool  # found by the search; else among the extremes of all rows


def find_strays(
    fit: Fit, searched: Callable[[], Fit], diagnosis: Diagnosis, influence: Influence
) -> Strays | None:
    """`searched` gives the same model fitted to just the rows that were searched."""
    best = diagnosis.best
    rows = best.space.block.row[best.state.set_aside]
    partial = len(best.space) < fit.dataset.rows_used
    if best.state.one(Shape):
        return _among_tails(fit, best, influence) if not partial else _among_extremes(fit, best, influence)
    if len(rows) >= (FEW_IN_SAMPLE if partial else 1):
        return _measured(searched(), rows)
    return _among_extremes(fit, best, influence) if partial else None


def _measured(fit: Fit, rows: Ints) -> Strays:
    return Strays(
        tuple(sorted(rows.tolist())), pull_of(fit, fit.sample.take(np.isin(fit.sample.row, rows))), True
    )


def _among_tails(fit: Fit, best: Trial, influence: Influence) -> Strays | None:
    """Where far rows are part of the errors' shape, the outliers are the few that also move the fit,
    and any that the search set aside and that matter."""
    rows = best.space.block.row
    far = (np.abs(best.standardized) > -ndtri(TAIL_ALPHA / len(rows))) | ~best.kept
    pull = np.nan_to_num(influence.sample.cooks_distance)[best.space.places] * far
    few = _measured(fit, rows[pull > pull.max() / INFLUENCE_RANGE]) if pull.any() else None
    if few and few.pull.moves_estimate and few.pull.in_errors >= CLEAR_SHIFT:
        return few
    return None if best.kept.all() else _measured(fit, rows[~best.kept])


def _among_extremes(fit: Fit, best: Trial, influence: Influence) -> Strays | None:
    if best.state.one(Transform):
        return None
    # The search saw a sample, and one gross row can be anywhere.
    found = influence.extremes
    sizes = np.abs(influence.sample.studentized)
    usual = np.nanquantile(sizes, 0.999) if best.state.one(Shape) or best.state.one(Spread) else 0
    far = np.abs(found.studentized) > max(-ndtri(TAIL_ALPHA / fit.dataset.rows_used), GROSS * usual)
    if not far.any():
        return None
    return Strays(
        tuple(sorted(found.row[far].tolist())), pull_of(fit, influence.extreme_rows.take(far)), False
    )


def find_influential(fit: Fit, influence: Influence) -> Strays | None:
    """Rows that pull on the user's own fit, whatever else would explain them."""
    found, rows = influence.extremes, fit.dataset.rows_used
    sizes, cooks = np.nan_to_num(np.abs(found.studentized)), np.nan_to_num(found.cooks_distance)
    chosen = (sizes >= fit.family.far) & (
        cooks >= max(USUAL_COOKS / rows, LEAST_COOKS, cooks.max() / INFLUENCE_RANGE * 3)
    )
    chosen |= is_gross(fit, sizes)
    if not 0 < chosen.sum() <= MOST_INFLUENTIAL:
        return None
    pull = pull_of(fit, influence.extreme_rows.take(chosen))
    return (
        Strays(tuple(np.unique(found.row[chosen]).tolist()), pull, False)
        if pull.matters or pull.in_errors >= NOTABLE_SHIFT
        else None
    )


def is_gross(fit: Fit, sizes: Floats) -> Mask:
    """Far past Bonferroni's limit, and alone out there: a long tail or a fan would leave others near."""
    limit = -stdtrit(max(fit.statistics.df_residual - 1, 1), TAIL_ALPHA / fit.dataset.rows_used)
    return np.asarray((sizes > limit) & (sizes >= GROSS_LEAD * np.sort(sizes)[-2:][0]))
