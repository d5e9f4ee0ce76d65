"""Models compared out of fold, on the same rows, in the response column's own units."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from regreport.data.dataset import Dataset
from regreport.design.scales import Scale
from regreport.diagnostics.findings import Performance
from regreport.estimators.noise.joint import rounding_scale
from regreport.estimators.noise.robust import student_log_density
from regreport.families.scoring import Scores
from regreport.inference.accuracy import held_out_predictor
from regreport.inference.fit import Fit
from regreport.inference.pooling import held_out_afresh
from regreport.inference.predictor import whole_predictor_of

NEARLY_NORMAL = 1e6


def performance(fit: Fit, dataset: Dataset, reference: Fit) -> Performance:
    """Of `fit` on all of the dataset's sample, even rows that it left out. The thirds are those of
    the reference model's predictions, so that every model is judged on the same ones."""
    frame, family, level = dataset.sample, fit.family, fit.options.level
    if family.kind == "events" != reference.family.kind:  # which predicts something else
        return Performance(Scores(), np.nan, np.nan, ())
    block = replace(fit.problem.block_of, folds=dataset.folds)(frame)
    predictor = (
        held_out_afresh(fit, dataset)
        if fit.dataset.imputation
        else held_out_predictor(block, fit.solution, dataset.folds)
    )
    if reference.family.gives_chances:
        scores = family.scoring(
            block.truth, family.mean(predictor), block.weight if family.wrapper else block.cases
        )
        return Performance(scores, -scores.log_loss, np.nan, ())
    tested = ~np.isnan(predictor[:, 0])
    block, predictor, frame = block.take(tested), predictor[tested], frame[tested]
    scale, model = _own_scale(fit, reference), whole_predictor_of(fit)
    forecast = model.forecast(frame, level, predictor)
    observed = reference.outcome.original(reference.problem.sample.y[tested])
    if fit.options.quantile:  # which has no density and no range
        return Performance(
            family.scoring(observed, scale.inverse(forecast.value), block.cases), np.nan, np.nan, ()
        )
    with np.errstate(invalid="ignore", divide="ignore"):
        low, high = np.sort([scale.inverse(forecast.low), scale.inverse(forecast.high)], axis=0)
        if family.least_squares:
            degrees = min(model.degrees, NEARLY_NORMAL)
            spread = np.maximum(
                (forecast.high - forecast.low) / 2 / stdtrit(degrees, (1 + level) / 2),
                rounding_scale(block.y, np.ones(1)),
            )
            densities = (
                student_log_density((block.y - forecast.value) / spread, degrees)
                - np.log(spread)
                + scale.log_jacobian(observed)
            )
        else:
            densities = family.log_densities(block.y, predictor, block.precision, fit.scale**2)
        outside = np.maximum(np.maximum(low - observed, observed - high), 0)
        interval_scores = high - low + 2 / (1 - level) * outside
    # Ties in the predictions go in the order of the rows' numbers, which knows nothing of the response.
    covered = outside <= 1e-12 * np.abs(observed)
    thirds = np.array_split(covered[np.lexsort((block.row, reference.predictor[tested, 0]))], 3)
    predicted = scale.inverse(forecast.value)
    if (back := model.smearing) and scale.steps:  # the mean, as `predict` gives it
        features = back.features(forecast.value, block.x, model.relative_variances(block.x, frame))
        predicted = back.means(scale, forecast.value, features)[0]
    cases = reference.problem.sample.cases[tested]
    return Performance(
        reference.family.scoring(observed, predicted, cases),
        float(np.average(densities, weights=cases)),
        float(np.average(covered, weights=cases)),
        tuple(float(third.mean()) if len(third) else np.nan for third in thirds),
        float(np.average(interval_scores, weights=cases)),
    )


def _own_scale(fit: Fit, reference: Fit) -> Scale:
    return fit.outcome.scale if fit.outcome.scale and reference.outcome.scale else Scale("")
