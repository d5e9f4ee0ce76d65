"""Repairs of censored models, and the censored models that may take the place of least squares."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from regreport.design.expressions import Variable, parse_expression, quote, spell, variables_of
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.refits import Refit
from regreport.diagnostics.events.durations import ending_of, status_column
from regreport.diagnostics.events.hazards import Drift, with_periods
from regreport.diagnostics.thresholds import ROWS_PER_TERM, SMALL_PILE
from regreport.families.events.reading import time_text
from regreport.inference.events.curves import times_family


def distributions(model: Refit) -> Iterator[Recipe]:
    """The other parametric family first, and then Cox's, which assumes none."""
    if model.fails("distribution"):
        yield from (model.recipe.plus("family", "family", family=name) for name in model.fit.family.looser)


def hazard_models(model: Refit) -> Iterator[Recipe]:
    """The usual one first. Strata assume least, but leave no hazard ratio, so they are for the factors
    that a question does not turn on."""
    if not model.fails("proportional_hazards"):
        return
    details = model.judgements["proportional_hazards"].facts[-1].details
    drifts: Sequence[Drift] = details["drifts"]
    factors = [drift for drift in drifts if _can_stratify(model, drift)]
    usual = [drift for drift in factors if model.fit.options.focus or drift.df > 1]
    for stratified in (usual, [], factors):
        recipe, split = model.recipe, [drift for drift in drifts if drift not in stratified]
        if stratified:
            names = [drift.term.variables[0] for drift in stratified]
            kept = [term for term in recipe.formula.terms if not set(variables_of(*term)) & set(names)]
            strata = [(parse_expression(f"strata({quote(name)})", str),) for name in names]
            recipe = recipe.plus(
                "strata", "strata", *names, formula=recipe.formula.with_terms([*kept, *strata])
            )
        if split and (change := details["change"]) is not None:
            names = list(dict.fromkeys(" × ".join(drift.term.variables) for drift in split))
            moment = f"{time_text(change)} {times_family(model.fit).unit}".strip()
            formula = with_periods(recipe.formula, [drift.term for drift in split], change)
            recipe = recipe.plus("periods", "periods", *names, moment, formula=formula)
        if recipe is not model.recipe:
            yield recipe


def _can_stratify(model: Refit, drift: Drift) -> bool:
    fit, (name, *others) = model.fit, drift.term.variables
    if others or name in (fit.options.focus, fit.options.by):
        return False
    terms = [term for term in fit.design.terms if term.is_effect]
    own, values = [term for term in terms if name in term.variables], fit.dataset.sample[name].nunique()
    is_plain = all(
        f == Variable(name) or getattr(f, "arguments", ()) == (Variable(name),) for f in drift.term.factors
    )
    is_factor = is_plain and (values == 2 or fit.design.is_categorical(name))
    strata = np.prod(
        [fit.dataset.sample[n].nunique() for n in fit.design.formula.predictors if fit.design.stratifies(n)]
    )
    has_room = (fit.problem.sample.y > 0).sum() >= ROWS_PER_TERM * values * strata
    return bool(is_factor and has_room and len(own) == 1 < len(terms))


def as_survival(model: Refit) -> Recipe | None:
    """A Cox model of a response that may be an unfinished time."""
    fit, formula = model.fit, model.recipe.formula
    if not fit.family.least_squares or not (status := status_column(fit)):
        return None
    ending, event = ending_of(fit, status)
    response = parse_expression(f"Surv({quote(fit.dataset.roles.response[0])}, {ending})", str)
    terms = [term for term in formula.terms if status not in variables_of(*term)]
    options: dict[str, Any] = {
        name: None for name in ("family", "robust", "variance") if getattr(fit.options, name)
    }
    options |= {"event": event} if event else {}
    return model.recipe.plus(
        "survival", "survival", formula=formula.with_response(response).with_terms(terms), **options
    )


def as_tobit(model: Refit) -> Recipe | None:
    """At each end of the response where rows pile up."""
    fit, kind, formula = model.fit, model.evidence.response_kind, model.recipe.formula
    if not kind or kind.name not in ("censored", "zeros", "share") or kind.pile < SMALL_PILE:
        return None
    if fit.outcome.scale and fit.outcome.scale.steps:
        return None
    y = fit.problem.sample.y
    ends = {"lower": float(y.min()), "upper": float(y.max())}
    limits = ", ".join(
        f"{side}={repr(end).removesuffix('.0')}"
        for side, end in ends.items()
        if np.sum(y == end) >= max(SMALL_PILE * len(y), 5) or end == kind.limit
    )
    response = parse_expression(f"censored({spell(formula.response)}, {limits})", str)
    return model.recipe.plus("family", "family", formula=formula.with_response(response), family="tobit")
