"""Single repairs that are shown beside the recommendation, for the reader to weigh."""

from collections.abc import Iterator
from itertools import islice

from regreport.diagnostics.advice.errors import (
    declarations,
    with_robust_fit,
    with_sandwich,
    with_weights,
)
from regreport.diagnostics.advice.family import as_family
from regreport.diagnostics.advice.mixed import mixed_models
from regreport.diagnostics.advice.recipe import AIMS, Recipe, with_levels
from regreport.diagnostics.advice.refits import Refit
from regreport.diagnostics.advice.scale import with_power
from regreport.diagnostics.advice.zeros import amounts_hurdle, zero_parts
from regreport.diagnostics.events.advice import as_survival, as_tobit, distributions, hazard_models
from regreport.diagnostics.search.causes import Spread, Tails, Transform

MOST_DROPPED = 40


def options(model: Refit) -> Iterator[Recipe]:
    evidence, fit, typed = model.evidence, model.fit, model.recipe
    if model.fails("dispersion"):
        yield from (as_family(typed, name) for name in fit.family.looser)
    yield from (*islice(zero_parts(model), 2), *amounts_hurdle(model))
    if model.fails("proportional_odds"):
        yield as_family(typed, "multinomial")
    if model.fails("collinearity"):
        yield with_ridge(typed)
    yield from filter(None, [as_survival(model), as_tobit(model)])
    yield from (*distributions(model), *hazard_models(model))
    if evidence.obstacle or fit.options.quantile:
        return
    state, strays = evidence.diagnosis.best.state, evidence.strays
    if evidence.category and model.fails(*AIMS["levels"]):
        yield with_levels(typed, evidence.category.column)
    if model.fails("linearity") and fit.family.links[1:] and not fit.options.exposure:
        yield typed.plus("link", "link", link=fit.family.link.rival)
    if (power := state.one(Transform)) and (power.power or power.shift) and model.fails(*AIMS["transform"]):
        yield with_power(typed, power)
    if model.fails("constant_variance"):
        spread = None if power else state.one(Spread)
        yield with_weights(typed, spread.driver if spread else None)
    if (
        (model.fails("constant_variance") or (model.fails("outliers") and strays))
        and fit.covariance.kind == "classical"
        and fit.estimator.has_sandwich
    ):
        yield with_sandwich(typed)
    if model.fails("outliers") and strays:
        is_whole = not strays.in_sample or len(evidence.space) == evidence.fit.dataset.rows_used
        if is_whole and len(strays.rows) <= MOST_DROPPED:
            yield typed.plus(
                "outliers", "without", drop_rows=tuple(sorted((*fit.options.drop_rows, *strays.rows)))
            )
        yield with_robust_fit(typed, fit, "mm")
    if model.fails("normality") and state.one(Tails):
        yield with_robust_fit(typed, fit, "t")
    yield from declarations(model)
    yield from mixed_models(model)


def with_ridge(recipe: Recipe) -> Recipe:
    return recipe.plus("ridge", "ridge", penalty="ridge", cov=None)
