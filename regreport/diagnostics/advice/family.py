"""The family that the response calls for, and the log links that take over where means miss."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from regreport.design.expressions import parse_expression, spell
from regreport.design.formula import Formula
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.refits import Refit, Workshop
from regreport.diagnostics.advice.scale import OF_SCALE
from regreport.diagnostics.events.advice import as_tobit, distributions
from regreport.diagnostics.measures.response_kind import PERCENT
from regreport.diagnostics.search.causes import (
    Transform,
)
from regreport.diagnostics.thresholds import MEANS_MISS, ROWS_PER_TERM
from regreport.estimators.problem import driver_values
from regreport.inference.fit import Fit

FOR_KIND = {"count": "negbin", "share": "quasibinomial", "rating": "ordinal", "zeros": "quasipoisson"}
# The next model with a log link, for where the means of one miss.
NEXT_LINK = {"log": "gamma", "gamma": "quasipoisson", "negbin": "quasipoisson"}
PARTS, MEANS_Z = 4, 2.8  # of the rows, in which the means are checked; how sure a miss must be
TOBIT_GAIN = 0.02  # of the error, over a family that gives the right mean whatever the distribution


def with_family(model: Refit) -> Recipe:
    """The family that the response calls for. One with zeros has no logarithm, and gets a log link
    instead."""
    fit, recipe, kind = model.fit, model.recipe, model.evidence.response_kind
    if model.fails("dispersion") and fit.family.looser:
        return as_family(recipe, fit.family.looser[0 if fit.statistics.dispersion > 1 else -1])
    y, name = fit.problem.sample.y, kind.name if kind else ""
    if not model.fails("response_type"):
        if not (fit.family.least_squares and model.fails("linearity", "constant_variance")):
            return recipe
        if name == "rating":  # whose steps are many enough for least squares
            return recipe
        if name != "share":
            has_no_log = y.min() == 0 and model.evidence.diagnosis.best.state.one(Transform)
            # Whole numbers that heap on round ones were estimated, not counted.
            is_amount = np.any(y % 1) or np.mean(y[y > 0] % 5 == 0) > 0.5
            name = ("zeros" if is_amount else "count") if has_no_log else ""
    if name == "share" and kind and kind.unit > 1:
        share = parse_expression(f"I({spell(recipe.formula.response)} / {kind.unit:.12g})", str)
        what = "percentage" if kind.unit == PERCENT else "share"
        return recipe.plus("family", what, formula=recipe.formula.with_response(share), family=FOR_KIND[name])
    return as_family(recipe, FOR_KIND[name]) if name in FOR_KIND else recipe


def as_family(recipe: Recipe, name: str) -> Recipe:
    return recipe.plus("family", "family", family=name)


def censored_model(workshop: Workshop, start: Refit, family: Refit) -> Refit:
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
    is_better = tobit.performance.scores.error <= (1 - TOBIT_GAIN) * family.performance.scores.error
    return tobit if is_better and not tobit.fails("distribution", "linearity") else family


def links(recipe: Recipe, typed: Formula) -> Iterator[Recipe]:
    """The recipe, then the same terms under each further model with a log link."""
    yield recipe
    for place, repair in enumerate(recipe.repairs):
        if family := NEXT_LINK.get(dict(repair.options).get("family", repair.what)):
            (other,) = as_family(Recipe(typed), family).repairs
            repairs = (*recipe.repairs[:place], other, *recipe.repairs[place + 1 :])
            yield from links(Recipe(recipe.formula.with_response(typed.response), repairs), typed)


def best_link(models: Iterator[Refit]) -> Refit | None:
    """Readers know a logarithm best, so it gives way only where its means miss and another's do not."""
    first = next(models, None)
    if (
        first is None
        or not (first.recipe.has("log") or first.recipe.has("family"))
        or first.fit.outcome.classes
        or first.fit.family.wrapper
    ):
        return first
    return next((model for model in chain([first], models) if not _means_miss(model.fit)), first)


def _means_miss(fit: Fit) -> bool:
    """Whether the means are surely off by a tenth, in a quarter of the fitted values or at some value of the
    focus. After a logarithm a mean is exp(m + s²/2), so there it is the spread that must be even."""
    sample, fitted = fit.problem.sample, fit.means
    if fit.family.least_squares:
        excess, weight = sample.y - fitted + (sample.y - fitted) ** 2 / 2, np.ones_like(fitted)
        excess = excess - excess.mean()
    else:
        excess, weight = sample.y / fitted - 1, fitted
    focus = fit.dataset.columns.get(fit.options.focus or "")
    parts = [] if fit.family.least_squares else [fitted]  # means taken back already follow the fitted values
    for values in (*parts, *([driver_values(focus, fit.dataset.sample)] if focus else [])):
        codes = np.unique(values, return_inverse=True)[1]
        if codes.max() >= 2 * PARTS:
            codes = np.unique(
                np.searchsorted(np.quantile(values, np.arange(1, PARTS) / PARTS), values), return_inverse=True
            )[1]
        totals = np.bincount(codes, weight)
        misses = np.bincount(codes, weight * excess) / totals
        errors = np.sqrt(np.bincount(codes, (weight * (excess - misses[codes])) ** 2)) / totals
        if (np.abs(misses) > np.maximum(MEANS_MISS, MEANS_Z * errors))[
            np.bincount(codes) >= ROWS_PER_TERM
        ].any():
            return True
    return False
