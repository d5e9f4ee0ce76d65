"""The weights with which a censored sample's rows are tested."""

from regreport.core.arrays import Floats
from regreport.inference.fit import Fit


def counted_weights(fit: Fit) -> Floats:
    """Under classical errors a weight counts cases. Under any other it may not, so the weights are scaled to
    Kish's effective number of rows."""
    weight = fit.problem.sample.weight
    return weight if fit.covariance.kind == "classical" else weight * weight.sum() / (weight @ weight)
