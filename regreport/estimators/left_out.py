"""A row's prediction from all the others, in closed form, for least squares."""

from __future__ import annotations

import numpy as np

from regreport.core.arrays import Floats

# A row whose leverage is this close to 1 is fitted exactly: its residual says nothing, and no other row
# predicts it.
LEVERAGE_SLACK = 1e-9


def left_out_errors(
    errors: Floats, x: Floats, weight: Floats, root: Floats, added: Floats | float = 0.0
) -> Floats:
    """e / (1 − h), where the leverage h is w·xᵀ(XᵀWX)⁻¹x and what the groups' effects have `added`."""
    directions = x @ root
    freedom = 1 - weight * np.einsum("ij,ij->i", directions, directions) - added
    return errors / np.where(freedom > LEVERAGE_SLACK, freedom, np.nan)
