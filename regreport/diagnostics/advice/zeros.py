"""A part for the zeros. It doubles the coefficients, so it must clearly gain."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.refits import Refit
from regreport.diagnostics.measures.shifts import moves_answer
from regreport.diagnostics.measures.zeros import takes_zero_part
from regreport.diagnostics.thresholds import ZERO_PART_GAIN


def zero_parts(model: Refit) -> Iterator[Recipe]:
    """The plainer first."""
    fit, recipe = model.fit, model.recipe
    if not (takes_zero_part(fit) and model.fails("dispersion")):
        return
    if any(seen.what in ("zeros", "zero_part") for seen in model.judgements["dispersion"].facts):
        yield from (recipe.plus("family", kind, zeros=kind) for kind in ("hurdle", "inflated"))
        if fit.design.formula.predictors:
            yield recipe.plus("family", "even zeros", zeros="inflated", zero_terms="1")


def amounts_hurdle(model: Refit) -> Iterator[Recipe]:
    """Shown beside a model of the mean alone, which is the simpler advice for amounts with a pile at zero."""
    kind = model.evidence.response_kind
    if kind and kind.name == "zeros" and np.min(model.fit.sample.y) == 0:
        yield model.recipe.plus("family", "gamma hurdle", family="gamma", zeros="hurdle")


def _without_family(recipe: Recipe) -> Iterator[Recipe]:
    if recipe.has("family"):
        yield replace(recipe, repairs=tuple(step for step in recipe.repairs if step.what != "family"))


def with_zero_part(typed: Refit, model: Refit, sound: Callable[[Iterable[Recipe]], Iterator[Refit]]) -> Refit:
    """The first that is about as good as the best, if the held-out score or the answer clearly moves."""
    if not (rivals := list(sound(zero_parts(model)))):
        return model
    best = max(rival.performance.log_density for rival in rivals)
    least = best - ZERO_PART_GAIN / 2
    choice = next(rival for rival in rivals if rival.performance.log_density >= least)
    # The zeros may have been all the extra spread that called for a looser family.
    for plainer in sound(_without_family(choice.recipe) if takes_zero_part(typed.fit) else ()):
        if plainer.performance.log_density >= least and not plainer.fails("dispersion"):
            choice = plainer
    gain = best - model.performance.log_density
    return choice if gain >= ZERO_PART_GAIN or (gain > 0 and moves_answer(model.fit, choice.fit)) else model
