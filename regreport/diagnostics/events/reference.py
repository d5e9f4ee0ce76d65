"""A Cox model fitted again by statsmodels."""

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.estimators.cox.fit import CoxFit
from regreport.estimators.cox.risk_sets import snapped
from regreport.inference.fit import Fit

MOST_ROWS = 1_000  # it loops over the rows in Python


def by_statsmodels(fit: Fit) -> tuple[Ints, Floats, Floats]:
    """The columns that have a hazard ratio, with their estimates and classical errors."""
    from statsmodels.duration.hazard_regression import PHReg

    found, sample = fit.solution.detail, fit.problem.sample
    assert isinstance(found, CoxFit)
    pieces, columns = found.layout.pieces(sample), found.layout.slopes[found.kept]
    spells, x = pieces.spells, pieces.x[:, found.kept]
    x, lengths = x - x.mean(axis=0), x.std(axis=0)
    results = PHReg(
        snapped(spells.stop),
        x / lengths,
        1.0 * spells.event,
        # It has a row at risk at its start, and not only after it.
        entry=None if spells.start is None else np.nextafter(snapped(spells.start), np.inf),
        strata=pieces.cell,
        offset=None if sample.offset is None else sample.offset[pieces.owner],
        ties="efron",
    ).fit(start_params=0.9 * fit.solution.coefficients[columns, 0] * lengths)
    return columns, results.params / lengths, results.bse / lengths
