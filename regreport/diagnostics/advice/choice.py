"""The stages in order, and whether the model that they lead to should replace the user's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from regreport.core.errors import RegreportError
from regreport.core.threads import one_thread
from regreport.diagnostics.advice.errors import error_models, with_random_term
from regreport.diagnostics.advice.gaps import with_gaps_judged, with_imputation, worth_imputing
from regreport.diagnostics.advice.mixed import with_groups_modelled
from regreport.diagnostics.advice.options import options, with_ridge
from regreport.diagnostics.advice.quantile_shape import quantile_shaped
from regreport.diagnostics.advice.recipe import AIMS, Recipe, refit, with_levels, with_two_stages
from regreport.diagnostics.advice.refits import Refit, Workshop
from regreport.diagnostics.advice.scale import OF_SCALE, as_family, links, means_miss, scales, with_family
from regreport.diagnostics.advice.shape import shapes
from regreport.diagnostics.advice.zeros import with_zero_part
from regreport.diagnostics.checks.judgement import Fact, Judgements, fact, failures
from regreport.diagnostics.events.advice import as_survival, as_tobit, distributions, hazard_models
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.imputing import Change
from regreport.diagnostics.thresholds import MUCH_WORSE, SLIGHT_GAIN, WILD
from regreport.inference.fit import Fit

BEYOND_REFIT = ("instruments",)  # while these fail, the residuals are those of a wild estimate
TOBIT_GAIN = 0.02  # of the error, over a family that gives the right mean whatever the distribution
RIDGE_GAIN = 0.1  # of the error, without which the p-values are not worth giving up


@dataclass(frozen=True)
class Advice:
    typed: Refit
    tried: Sequence[Refit]  # the chosen one first
    chosen: Refit | None = None
    whole: Fit | None = None  # the chosen model, on every row
    why_not: Fact | None = None
    change: Change | None = None  # for the sake of which the chosen model imputes


@one_thread()
def advise(evidence: Evidence, judgements: Judgements) -> Advice | None:
    kind = judgements.get("response_type")
    is_open = kind and "effects" in kind.harms  # then a censored model is fitted beside it
    if not (failures(judgements) or is_open) and (
        evidence.fit.options.prespecified or not worth_imputing(judgements)
    ):
        return None
    workshop = Workshop(evidence, judgements)
    typed = workshop.typed
    chosen, tried = _repaired(workshop) if typed.failed else (typed, _beside(workshop))
    if why_not := _obstacle(typed, chosen):
        return Advice(typed, tried, why_not=why_not)
    whole = evidence.fit
    if chosen is not typed:
        try:
            whole = _on_every_row(typed, chosen)
        except RegreportError as error:  # such as a row outside the sample that has no logarithm
            return Advice(typed, tried, why_not=fact("unfit", reason=str(error)))
        tried[0] = chosen = with_gaps_judged(chosen, whole)
    if imputed := worth_imputing(chosen.judgements):
        chosen = with_imputation(typed, chosen, imputed)
        return Advice(typed, [chosen, *tried], chosen, imputed.fit, change=imputed.change)
    return (
        Advice(typed, tried, why_not=fact("unfinished" if as_survival(typed) else "stands"))
        if chosen is typed
        else Advice(typed, tried, chosen, whole)
    )


def _repaired(workshop: Workshop) -> tuple[Refit, list[Refit]]:
    """The model that the stages lead to, and all that are shown, with that one first if it is new."""
    typed, (chosen, rivals) = workshop.typed, _staged(workshop)
    made = chosen.recipe.repairs
    rivals = [
        r
        for r in rivals
        if (r.has("log") or r.repairs != made[: len(r.repairs)]) and typed.fails(*AIMS["family"])
    ]
    recipes = dict.fromkeys([chosen.recipe, *rivals, *options(typed)])
    return chosen, [model for recipe in recipes if recipe.repairs and (model := workshop(recipe))]


def _beside(workshop: Workshop) -> list[Refit]:
    """The censored models that a doubt about the response calls for, though no check fails."""
    recipes = filter(None, [as_survival(workshop.typed), as_tobit(workshop.typed)])
    return list(filter(None, map(workshop, recipes)))


def _on_every_row(typed: Refit, chosen: Refit) -> Fit:
    own = typed.evidence.fit
    is_whole = not own.dataset.sampled and typed.fit is own and chosen.fit.dataset.roles == own.dataset.roles
    if is_whole and own.dataset.imputation is None:
        return chosen.fit
    return refit(own, chosen.recipe, own.dataset, False)


def _staged(workshop: Workshop) -> tuple[Refit, list[Recipe]]:
    """The model after every stage, and the other scales that were in the running."""
    typed = workshop.typed

    def fitted(recipes: Iterable[Recipe]) -> Iterator[Refit]:
        return filter(None, map(workshop, recipes))

    def sound(recipes: Iterable[Recipe]) -> Iterator[Refit]:
        return (model for model in fitted(recipes) if not objection(typed, model))

    def mean_models(base: Refit) -> Iterator[Refit]:
        menu = scales(workshop, base)
        rivals.extend([*menu, next(shapes(workshop, base))])
        for scaled in fitted(menu):
            # A term that predicts wildly is given up before the scale is.
            fair = (model.recipe for model in sound(shapes(workshop, scaled)))
            for recipe in chain(fair, shapes(workshop, scaled)):
                yield from filter(None, [_best_link(sound(links(recipe, typed.recipe.formula)))])

    rivals: list[Recipe] = []
    start = next(sound(_structured(typed)), typed)
    if typed.fit.options.quantile:
        model = quantile_shaped(workshop, start)
        return next(sound(error_models(model)), model), []
    family = next(fitted(links(with_family(start), typed.recipe.formula)), start)
    if (censored := _censored(workshop, start, family)) is not family:
        rivals.append(family.recipe)
        family = censored
    model = next(chain(*map(mean_models, dict.fromkeys([family, start]))), start)
    model = with_zero_part(typed, model, sound)
    model = next(sound(hazard_models(model)), model)
    model = with_groups_modelled(model, next(sound(error_models(model)), model), sound)
    is_rescaled = {"transform", "family"} & set(model.recipe.kinds) or model.recipe.has("logs")
    if not is_rescaled and _is_pulled(typed) and _is_pulled(model):
        model = next(sound(error_models(start)), start)  # its terms would be fitted to the outliers
    return (model is typed and _other_kind(workshop)) or model, rivals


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


def _censored(workshop: Workshop, start: Refit, family: Refit) -> Refit:
    """Another distribution for one that is wrong, or Tobit's model for a pile. Unless nothing else can
    replace least squares, Tobit's own distribution must hold, and it must predict better."""
    others = (model for recipe in distributions(start) if (model := workshop(recipe)))
    if found := next((model for model in others if not model.fails("distribution")), None):
        return found
    recipe = as_tobit(start) if start.fails("response_type", *OF_SCALE) else None
    if not (tobit := recipe and workshop(recipe)):
        return family
    if family is start and start.fails("response_type"):
        return tobit
    needed = 1 if family is start else 1 - TOBIT_GAIN
    is_better = tobit.performance.scores.error <= needed * family.performance.scores.error
    return tobit if is_better and not tobit.fails("distribution", "linearity") else family


def _best_link(models: Iterator[Refit]) -> Refit | None:
    """Readers know a logarithm best, so it gives way only where its means miss and another's do not."""
    first = next(models, None)
    if (
        first is None
        or not (first.recipe.has("log") or first.recipe.has("family"))
        or first.fit.outcome.classes
        or first.fit.family.wrapper
    ):
        return first
    return next((model for model in chain([first], models) if not means_miss(model.fit)), first)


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


def ratios(typed: Refit, model: Refit) -> tuple[float, float]:
    """Of its held-out error, and of its interval score, to the user's model's; 1 where there is none."""
    before, after = typed.performance, model.performance
    pairs = np.array(
        [[after.scores.error, after.interval_score], [before.scores.error, before.interval_score]]
    )
    with np.errstate(all="ignore"):
        error, ranges = np.nan_to_num(pairs[0] / pairs[1], nan=1, posinf=np.inf)
    return float(error), float(ranges)


def objection(typed: Refit, model: Refit) -> str:
    """Why a model may not be recommended; empty if it may."""
    if not model.recipe.repairs or "firth" in model.recipe.kinds:
        return ""
    if model.evidence.obstacle == "infinite" != typed.evidence.obstacle:
        return "separates"
    if (
        model.recipe.repairs[-1].kind not in ("errors", "impute")
        and not model.recipe.has("did")
        and _predicts_worse(typed, model)
    ):
        return "worse"
    if [repair.what for repair in model.recipe.repairs] == ["hc3"]:
        if model.fails("linearity"):
            return "pattern"
        if _is_pulled(model):
            return "pulled"
    return ""


def _predicts_worse(typed: Refit, model: Refit) -> bool:
    """A few rows rule a root mean square, so it counts alone only where predictions have run wild."""
    error, ranges = ratios(typed, model)
    is_typical = model.performance.scores.typical > typed.performance.scores.typical
    return ranges > MUCH_WORSE or error > (MUCH_WORSE if is_typical and error * ranges > 1 else WILD)


def _is_pulled(model: Refit) -> bool:
    return model.fails("outliers") and "effects" in model.judgements["outliers"].harms


def _obstacle(typed: Refit, chosen: Refit) -> Fact | None:
    """What only the user can decide comes before any repair."""
    evidence = typed.evidence
    if typed.fit.options.prespecified:
        return fact("prespecified")
    if typed.fails(*BEYOND_REFIT) and chosen.fails(*BEYOND_REFIT):
        return fact("stands")
    if evidence.structure.codes and typed.fails("outliers"):
        return fact("codes", codes=evidence.structure.codes)
    column = evidence.pattern_source if typed.fails("linearity") else ""
    if column and column not in chosen.recipe.formula.predictors:
        return fact("category", column=column)
    return None
