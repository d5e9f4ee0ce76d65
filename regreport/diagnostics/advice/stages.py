"""The stages in order. Each takes the first of its recipes that no guard objects to."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, tee

from regreport.diagnostics.advice.errors import error_models, with_random_term, with_sandwich
from regreport.diagnostics.advice.family import as_family, best_link, censored_model, links, with_family
from regreport.diagnostics.advice.guards import objection, ratios
from regreport.diagnostics.advice.mixed import with_groups_modelled
from regreport.diagnostics.advice.options import with_ridge
from regreport.diagnostics.advice.quantile_shape import quantile_shaped
from regreport.diagnostics.advice.recipe import Recipe, with_levels, with_two_stages
from regreport.diagnostics.advice.refits import Refit, Workshop
from regreport.diagnostics.advice.scale import scales
from regreport.diagnostics.advice.shape import shapes
from regreport.diagnostics.advice.zeros import with_zero_part
from regreport.diagnostics.events.advice import hazard_models
from regreport.diagnostics.measures.shifts import moves_answer
from regreport.diagnostics.thresholds import SLIGHT_GAIN

RIDGE_GAIN = 0.1  # of the error, without which the p-values are not worth giving up
REWEIGHED = 2  # robust standard errors


def staged(workshop: Workshop) -> tuple[Refit, list[Recipe]]:
    """The model after every stage, and the other scales that were in the running."""
    typed, sound = workshop.typed, partial(_sound, workshop)
    start = next(sound(_structured(typed)), typed)
    if typed.fit.options.quantile:
        return _with_errors(workshop, quantile_shaped(workshop, start)), []
    model, rivals = _with_mean(workshop, start)
    model = with_zero_part(typed, model, sound)
    model = next(sound(hazard_models(model)), model)
    model = with_groups_modelled(model, _with_errors(workshop, model), sound)
    return (model is typed and _other_kind(workshop)) or model, rivals


def _sound(workshop: Workshop, recipes: Iterable[Recipe]) -> Iterator[Refit]:
    return (model for model in map(workshop, recipes) if model and not objection(workshop.typed, model))


def _with_mean(workshop: Workshop, start: Refit) -> tuple[Refit, list[Recipe]]:
    """The scale and the shape, which are chosen together, and the scales that lost."""
    formula, sound = workshop.typed.recipe.formula, partial(_sound, workshop)
    family = next(filter(None, map(workshop, links(with_family(start), formula))), start)
    censored = censored_model(workshop, start, family)
    rivals = [] if censored is family else [family.recipe]
    for base in dict.fromkeys([censored, start]):
        menu = scales(workshop, base)
        rivals += [*menu, next(shapes(workshop, base))]
        for scaled in filter(None, map(workshop, menu)):
            # A term that predicts wildly is given up before the scale is.
            first, again = tee(shapes(workshop, scaled))
            for recipe in chain((model.recipe for model in sound(first)), again):
                if found := best_link(sound(links(recipe, formula))):
                    return found, rivals
    return start, rivals


def _with_errors(workshop: Workshop, model: Refit) -> Refit:
    """Weights sharpen an answer. Where they move it beyond chance, the effect differs with the spread, and
    they answer for the quiet rows alone."""

    def reweighs(other: Refit) -> bool:
        is_weighted = other.recipe.has("weights") and model.fit.options.focus
        plain = workshop(with_sandwich(model.recipe)) if is_weighted else None
        return bool(plain and moves_answer(plain.fit, other.fit, REWEIGHED))

    return next((other for other in _sound(workshop, error_models(model)) if not reweighs(other)), model)


def _structured(typed: Refit) -> Iterator[Recipe]:
    """What must be settled before the errors can be examined."""
    if typed.fails("separation") and typed.fit.family.is_softmax:
        no_descent = dict.fromkeys(("solver", "loss", "step", "starts"))
        yield typed.recipe.plus("firth", "firth", firth=True, **no_descent)
    if typed.fails("staggered_timing") and typed.fit.family.least_squares:
        yield with_two_stages(typed.recipe, typed.fit)
    if (category := typed.evidence.category) and category.are_groups:
        yield with_levels(typed.recipe, category.column)
    # Under a curved link, slopes that differ between groups look like a curve, and like extra spread.
    tie, is_curved = next(iter(typed.evidence.ties), None), not typed.fit.family.least_squares
    if is_curved and tie and tie.slope and typed.fails("independence"):
        yield with_random_term(typed.recipe, tie)
    if typed.fails("independence") and (season := typed.evidence.structure.season):
        yield with_levels(typed.recipe, season)


def _other_kind(workshop: Workshop) -> Refit | None:
    """These cost the reader much, so they must predict clearly better."""
    typed = workshop.typed
    if typed.fails("proportional_odds") and (model := workshop(as_family(typed.recipe, "multinomial"))):
        return (
            model if model.performance.log_density > typed.performance.log_density + SLIGHT_GAIN / 2 else None
        )
    if (
        typed.fails("collinearity")
        and not typed.fit.options.focus
        and (model := workshop(with_ridge(typed.recipe)))
    ):
        return model if ratios(typed, model)[0] < 1 - RIDGE_GAIN else None
    return None
