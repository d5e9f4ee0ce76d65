"""Models compared out of fold, on the same rows, in the response column's own units."""

import numpy as np
from scipy.special import stdtrit

from regreport.data.dataset import Dataset
from regreport.design.scales import Scale
from regreport.diagnostics.findings import Performance
from regreport.estimators.blocks import Block
from regreport.estimators.noise.joint import rounding_scale
from regreport.estimators.noise.robust import student_log_density
from regreport.inference.accuracy import held_out_predictor
from regreport.inference.fit import Fit
from regreport.inference.predictor import predictor_of

NEARLY_NORMAL = 1e6


def performance(fit: Fit, dataset: Dataset, reference: Fit) -> Performance:
    """Of `fit` on all of the dataset's sample, even rows that it left out. The thirds are those of
    the reference model's predictions, so that every model is judged on the same ones."""
    frame, folds = dataset.sample, dataset.folds
    x, y = fit.design.matrix(frame), fit.outcome.encode(fit.design, frame)
    block = Block(x, y, np.ones(len(y)), frame.index.to_numpy(), folds.assign(frame), fit.family)
    predictor = held_out_predictor(block, fit.solution.fold_coefficients, folds)
    if fit.outcome.classes:
        scores = fit.family.scoring(y, fit.family.mean(predictor))
        return Performance(scores, -scores.log_loss, np.nan, ())
    scale, tested = _own_scale(fit, reference), ~np.isnan(predictor[:, 0])
    observed, level = scale.inverse(y), fit.options.level
    model = predictor_of(fit)
    forecast, degrees = model.forecast(frame, level), min(model.degrees, NEARLY_NORMAL)
    margin = forecast.high - forecast.value
    spread = np.maximum(margin / stdtrit(degrees, (1 + level) / 2), rounding_scale(y, np.ones(1)))
    errors = y - predictor[:, 0]
    densities = student_log_density(errors / spread, degrees) - np.log(spread) + scale.log_jacobian(observed)
    covered = (np.abs(errors) <= margin)[tested]
    own = reference.predictor[:, 0]
    # Ties in the predictions go in the order of the rows' numbers, which knows nothing of the response.
    thirds = np.array_split(covered[np.lexsort((block.row[tested], own[tested]))], 3)
    return Performance(
        fit.family.scoring(observed, scale.inverse(predictor[:, 0])),
        float(densities[tested].mean()),
        float(covered.mean()),
        tuple(float(third.mean()) if len(third) else np.nan for third in thirds),
    )


def _own_scale(fit: Fit, reference: Fit) -> Scale:
    return fit.outcome.scale if fit.outcome.scale and reference.outcome.scale else Scale("")
