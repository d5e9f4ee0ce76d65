"""Models that other libraries fitted. Each adapter gives a `Foreign`, and changes nothing in the model."""

from typing import Any

from regreport.auditing.adapters.foreign import Foreign, unsupported
from regreport.auditing.adapters.hazards import from_hazards
from regreport.auditing.adapters.sklearn_estimator import from_sklearn
from regreport.auditing.adapters.statsmodels_results import from_statsmodels
from regreport.auditing.adapters.statsmodels_zeros import ZERO_INFLATED, from_zero_inflated
from regreport.core.errors import OptionError


def adapt(model: Any, x: Any = None, y: Any = None, sample_weight: Any = None) -> Foreign:
    if type(model).__module__.startswith("statsmodels."):
        if x is not None or y is not None or sample_weight is not None:
            raise OptionError(
                "A statsmodels result holds its own data, so leave out X, y and sample_weight. Pass other "
                "rows as X_test and y_test."
            )
        if (kind := type(getattr(model, "model", None)).__name__) == "PHReg":
            return from_hazards(model)
        return from_zero_inflated(model) if kind in ZERO_INFLATED else from_statsmodels(model)
    if hasattr(model, "predict") and hasattr(model, "fit") and not isinstance(model, type):
        return from_sklearn(model, x, y, sample_weight)
    raise unsupported(model)
