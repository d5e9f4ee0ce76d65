"""The shape stage for a quantile, whose signs show a missed term and whose held-out loss must confirm it."""

from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.refits import Refit, Workshop
from regreport.diagnostics.advice.spelling import with_curve, with_interaction
from regreport.diagnostics.search.causes import Curve
from regreport.diagnostics.thresholds import MOST_TERMS, SLIGHT_GAIN

SHAPES = (("log", 1), ("poly", 2), ("factor", 1), ("cr", 3), ("cr", 5), ("cr", 8))  # the plainer first


def quantile_shaped(workshop: Workshop, model: Refit) -> Refit:
    for _ in range(MOST_TERMS):
        if not model.fails("linearity"):
            break
        fitted = filter(None, map(workshop, _recipes(model)))
        better = [
            found for found in fitted if found.performance.scores.error < model.performance.scores.error
        ]
        if not better:
            break
        limit = (1 + SLIGHT_GAIN) * min(found.performance.scores.error for found in better)
        near = [found for found in better if found.performance.scores.error <= limit]
        model = next((found for found in near if not found.fails("linearity")), near[0])
    return model


def _recipes(model: Refit) -> list[Recipe]:
    space, names = model.evidence.space, model.evidence.signs.departures()[0].names
    if names[1:]:
        return [with_interaction(model.recipe, space, (names[0], names[1]))]
    if any(repair.names == names for repair in model.recipe.repairs):
        return []
    shapes = (Curve(names[0], *shape) for shape in SHAPES if space.features[names[0]].takes(*shape))
    return [with_curve(model.recipe, space, curve, alone=curve.shape == "log") for curve in shapes]
