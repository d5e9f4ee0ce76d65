"""Whether another model gives another answer."""

import numpy as np

from regreport.diagnostics.thresholds import LARGE_SHIFT
from regreport.inference.fit import Fit
from regreport.inference.focus import focus_of
from regreport.inference.quantities import in_quantities


def moves_answer(fit: Fit, other: Fit, errors: float = 1) -> bool:
    """By more than so many standard errors, and by a share that a reader would notice."""
    focus, fit, other = fit.options.focus, in_quantities(fit), in_quantities(other)
    if not (focus and focus in fit.design.formula.predictors and (own := focus_of(fit, focus).main)):
        return False
    least = max(errors * np.nan_to_num(own.std_error), LARGE_SHIFT * abs(own.estimate))
    theirs = focus_of(other, focus, like=fit).changes
    return any(f.key == own.key and abs(f.estimate - own.estimate) > least for f in theirs)
