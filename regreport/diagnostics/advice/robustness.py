"""Whether the answer survives the other analyses that one could defend."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from regreport.core.errors import RegreportError
from regreport.core.words import capitalized, listing
from regreport.diagnostics.advice.recipe import Recipe, refit, with_levels
from regreport.diagnostics.advice.spelling import with_curve, with_interaction
from regreport.diagnostics.checks.judgement import Judgements, failures
from regreport.diagnostics.checks.missing_values import tried_imputation
from regreport.diagnostics.checks.outliers import every_row
from regreport.diagnostics.checks.unused_columns import noted_sign_change
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.imputing import on_complete_rows
from regreport.diagnostics.search.causes import Bend, Curve, Interaction, Transform
from regreport.diagnostics.thresholds import LARGE_SHIFT
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit, refit_on_sample
from regreport.inference.lead import Lead, restated
from regreport.inference.pooling import pooled
from regreport.inference.quantities import in_quantities

WIDER = 1.25  # the ratio of standard errors from which an interval is another one
TOO_LOOSE = 3.0  # and from which added terms have left the estimate too vague to compare
LEFT_OUT, ROWS_EACH = 3, 15  # the most influential rows to leave out, and the rows needed for each
WITHOUT_CODES = "without the rows that hold a code"
WITH_PATTERN = "with the missed pattern added"
SPLINE_COLUMNS = 4  # for a shape that no formula spells


@dataclass(frozen=True)
class Alternative:
    name: str
    phrase: str  # completes "The estimate is 3 ..."
    fit: Fit  # to the sample
    clears: tuple[str, ...] = ()
    # Whether it lacks rows that its effect is still averaged over. Along a curve, other rows are another
    # question.
    is_partial: bool = False


@dataclass(frozen=True)
class Variant:
    name: str
    figure: Figure
    p_value: float  # of the answer, which may be a test of more than this figure
    alpha: float
    base: Variant | None = None  # the answering model on the same rows; None for that model itself
    phrase: str = ""
    clears: tuple[str, ...] = ()
    wastes_rows: bool = False  # so that a wider interval, and the noise that goes with it, say nothing
    fit: Fit | None = None
    on_other_scale: bool = False  # where a wider interval shows only that it suits the data less

    @property
    def moves(self) -> bool:
        own = (self.base or self).figure
        shift, noise = abs(self.figure.estimate - own.estimate), self.figure if self.wastes_rows else own
        return bool(shift > max(np.nan_to_num(noise.std_error), LARGE_SHIFT * abs(own.estimate)))

    @property
    def adds_pattern(self) -> bool:
        return self.phrase == WITH_PATTERN

    @property
    def shows_bias(self) -> bool:
        """Whether the missed pattern, however small its share, takes the estimate out of its interval."""
        own = (self.base or self).figure
        return self.adds_pattern and not own.conf_low <= self.figure.estimate <= own.conf_high

    @property
    def reverses(self) -> bool:
        """Whether the two are clear, and opposite."""
        return self.figure.sign * (self.base or self).figure.sign < 0

    @property
    def widening(self) -> float:
        return self.figure.std_error / ((self.base or self).figure.std_error or math.nan)

    @property
    def widens(self) -> bool:
        return self.widening > WIDER and not (self.wastes_rows or self.on_other_scale)

    @property
    def crosses(self) -> bool:
        """Whether just one of the two is clear."""
        if self.adds_pattern and self.figure.sign * (self.base or self).figure.sign > 0:
            return False  # the added columns have only cost a joint test its power
        chances = (self.p_value, (self.base or self).p_value)
        return all(p >= 0 for p in chances) and min(chances) < self.alpha <= max(chances)

    @property
    def overturns(self) -> bool:
        """It crosses for a reason, and not by a hair: the estimate or its error is another, or the two
        p-values are a standard error apart."""
        apart = np.ptp(ndtri(np.maximum([self.p_value, (self.base or self).p_value], 1e-300) / 2))
        return self.crosses and bool(self.moves or self.widens or apart >= 1)

    def to_json(self) -> dict[str, Any]:
        own = {name.rstrip("_"): value for name, value in vars(self.figure).items() if name != "kind"}
        return own | {"term": self.name, "answer": self.figure.term, "p_adjusted": None}


def grave_faults(judgements: Judgements) -> set[str]:
    """The failed checks that touch an estimate or its interval."""
    failed = (name for name, found in judgements.items() if found.verdict == "fail")
    return {name for name in failed if {"effects", "uncertainty"} & set(judgements[name].harms)}


def variants_of(
    name: str, fit: Fit, evidence: Evidence, judgements: Judgements, lead: Lead, others: Sequence[Alternative]
) -> list[Variant]:
    """The model itself comes first, under this name. Analyses that give the same numbers are one. Without a
    focus, only those are made that repair a fault which would else count against the answer."""
    followed, like, alpha = lead.followed, in_quantities(fit), 1 - fit.options.level
    doubts = {name for name, found in judgements.items() if {"effects", "uncertainty"} & set(found.harms)}
    is_asked = bool(fit.options.focus)
    if followed is None or not math.isfinite(followed.estimate):
        return []
    if not is_asked and (
        fit.estimator.shrinks or not doubts & {"linearity", "outliers", "constant_variance"}
    ):
        return []
    variants = [whole := Variant(name, followed, lead.figure.p_value, alpha)]

    def add(other: Alternative, base: Variant) -> None:
        if not (is_asked or doubts & set(other.clears) or other.phrase == WITH_PATTERN):
            return
        rows = like.dataset.sample if other.is_partial else None
        if (found := restated(lead, in_quantities(pooled(other.fit)), like, rows)) is None:
            return
        for place, twin in enumerate(variants):
            if _is_same(twin.figure, found[0]):
                variants[place] = replace(twin, clears=(*twin.clears, *other.clears))
                return
        wastes_rows = bool(fit.draws) and other.fit.dataset.imputation is None
        is_rescaled = other.fit.design.formula.response != fit.design.formula.response
        figure, p_value = found
        variant = Variant(
            other.name,
            figure,
            p_value,
            alpha,
            base,
            other.phrase,
            other.clears,
            wastes_rows,
            other.fit,
            is_rescaled,
        )
        if not variant.adds_pattern or variant.widening <= TOO_LOOSE:
            variants.append(variant)

    if fit.covariance.kind == "classical" and fit.estimator.has_sandwich and fit.solution.infinite is None:
        robust = replace(fit, given_covariance=fit.covariance_as("HC3"))
        title, phrase = "Robust standard errors (HC3)", "with robust standard errors"
        is_spread = "dispersion" in judgements and "effects" not in judgements["dispersion"].harms
        mended = ("constant_variance", "dispersion") if is_spread else ("constant_variance",)
        add(Alternative(title, phrase, robust, mended), whole)
    for other in _other_use_of_gaps(fit, judgements):
        add(other, whole)
    base = whole
    if fit.dataset.sampled:
        if (found := restated(lead, in_quantities(evidence.on_sample), like)) is None:
            return variants
        variants.append(base := Variant(f"{name}, on the sample", *found, alpha))
    for other in _own_alternatives(evidence, judgements):
        add(other, base)
    for other in others:  # a repair of a failure says nothing of a doubt that is left after it
        add(replace(other, clears=tuple(n for n in other.clears if n in failures(judgements))), base)
    return variants


def without_codes(evidence: Evidence, judgements: Judgements) -> Fit | None:
    """Where values that look like codes for missing ones pull the fit."""
    if "outliers" not in failures(judgements) or not evidence.structure.codes:
        return None
    fit = evidence.on_sample
    rest = _without(fit, fit.problem.sample.row[evidence.structure.coded_rows(fit.dataset.sample)].tolist())
    return rest and pooled(rest)


def _other_use_of_gaps(fit: Fit, judgements: Judgements) -> Iterator[Alternative]:
    if fit.draws:
        with suppress(RegreportError):
            yield Alternative("Complete rows only", "on the complete rows alone", on_complete_rows(fit))
    elif imputed := tried_imputation(judgements):
        yield Alternative("With the gaps imputed", "with the gaps imputed", imputed.fit)


def _own_alternatives(evidence: Evidence, judgements: Judgements) -> Iterator[Alternative]:
    fit = evidence.on_sample
    if clean := without_codes(evidence, judgements):
        yield Alternative(capitalized(WITHOUT_CODES), WITHOUT_CODES, clean, ("outliers",))
    elif (rows := _influential(evidence, judgements)) and (rest := _without(fit, rows)):
        phrase = f"without the most influential {'rows' if rows[1:] else 'row'} ({listing(rows, 4)})"
        yield Alternative(capitalized(phrase), phrase, rest, ("outliers",), is_partial=True)
    if wider := _with_missed_pattern(evidence, judgements):
        # No formula holds a bend, so only a second search can tell whether the terms have taken it up.
        left = evidence.diagnosis.best.state.one(Bend) and Evidence(wider, parent=evidence).diagnosis.mean
        mended = () if left and left.matters else ("linearity",)
        yield Alternative(capitalized(WITH_PATTERN), WITH_PATTERN, wider, mended)
    if fit.options.focus and (turned := noted_sign_change(judgements)):
        with suppress(RegreportError):
            wider = refit(fit, with_levels(Recipe(fit.design.formula), turned.column), fit.dataset)
            phrase = f"with {turned.column} added"
            yield Alternative(capitalized(phrase), phrase, wider, ("unused_columns",))


def _with_missed_pattern(evidence: Evidence, judgements: Judgements) -> Fit | None:
    """With every term that the search found and a formula can hold. It need not be easy to read."""
    fit = evidence.on_sample
    if "linearity" not in failures(judgements) or fit.estimator.shrinks:
        return None
    fault = judgements["linearity"].facts[0].details.get("fault")
    if not (fault and all(isinstance(cause, Curve | Interaction | Bend) for cause in fault.causes)):
        return None
    if (best := evidence.diagnosis.best).state.one(Transform):  # its terms are those of another scale
        return None
    recipe = Recipe(fit.design.formula)
    with suppress(RegreportError, np.linalg.LinAlgError):
        for curve in best.state.all(Curve):
            is_spelled = curve.shape != "exp" and (curve.shape != "poly" or curve.size <= 2)
            spelled = curve if is_spelled else Curve(curve.variable, "cr", SPLINE_COLUMNS)
            own = sum(len(term.columns) for term in fit.design.terms if term.variables == (curve.variable,))
            if spelled.shape == "cr" and spelled.size <= own:  # it replaces the curve that the model has
                spelled = replace(spelled, size=own + 2)
            recipe = with_curve(recipe, best.space, spelled, alone=False)
        for term in best.state.all(Interaction):
            recipe = with_interaction(recipe, best.space, (term.first, term.second))
        wider = refit(fit, recipe, fit.dataset)
        return None if wider.stopped_short or wider.design.names == fit.design.names else wider
    return None


def _without(fit: Fit, rows: Sequence[int]) -> Fit | None:
    every = fit.problem.sample.row
    with suppress(RegreportError):
        return refit_on_sample(fit, every[~np.isin(every, rows)])
    return None


def _is_same(first: Figure, second: Figure) -> bool:
    numbers = [[figure.estimate, figure.std_error] for figure in (first, second)]
    return np.allclose(numbers[0], numbers[1], rtol=1e-8, atol=0, equal_nan=True)


def _influential(evidence: Evidence, judgements: Judgements) -> list[int]:
    if evidence.fit.options.robust or "outliers" not in judgements:  # no row has much pull, or none is known
        return []
    if rows := judgements["outliers"].rows:
        return every_row(evidence, rows)
    if evidence.obstacle or evidence.fit.estimator.shrinks:
        return []
    found = evidence.influence.sample
    most = min(LEFT_OUT, max(len(found.row) // ROWS_EACH, 1))
    return sorted(set(found.row[np.argsort(-np.nan_to_num(found.cooks_distance))[:most]].tolist()))
