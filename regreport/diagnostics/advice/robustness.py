"""Whether the answer survives other reasonable analyses."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regreport.core.errors import RegreportError
from regreport.diagnostics.advice.recipe import Recipe, refit, with_levels
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check, Repairs
from regreport.diagnostics.measures.sign_change import SignChange
from regreport.diagnostics.naming import rows_text
from regreport.diagnostics.thresholds import LARGE_SHIFT
from regreport.inference.fit import Fit, refit_on_sample
from regreport.inference.focus import Answer, Figure, answer_of
from regreport.inference.pooling import pooled

AS_ASKED, ON_SAMPLE = "as asked", "as asked, on the sample"
WIDER = 1.25  # the ratio of standard errors from which an interval is another one
LEFT_OUT, ROWS_EACH = 3, 15  # the most influential rows to leave out, and the rows needed for each


@dataclass(frozen=True)
class Variant:
    name: str
    figure: Figure
    base: Figure  # the answer as asked, on the same rows
    clears: tuple[str, ...] = ()

    @property
    def moves(self) -> bool:
        shift = abs(self.figure.estimate - self.base.estimate)
        return shift > max(np.nan_to_num(self.base.std_error), LARGE_SHIFT * abs(self.base.estimate))

    @property
    def overturns(self) -> bool:
        return self.figure.std_error > 0 and self.figure.sign != self.base.sign

    @property
    def widens(self) -> bool:
        return self.figure.std_error > WIDER * self.base.std_error

    def to_json(self) -> dict[str, Any]:
        own = {name.rstrip("_"): value for name, value in vars(self.figure).items() if name != "kind"}
        return own | {"term": self.name, "answer": self.figure.term, "p_adjusted": None}


def variants_of(
    evidence: Evidence,
    checks: Mapping[str, Check],
    repairs: Repairs,
    answer: Answer,
    turned: SignChange | None,
) -> list[Variant]:
    fit, main = evidence.whole or evidence.fit, answer.main
    sample = evidence.on_sample if fit.dataset.sampled else fit
    if main is None:
        return []

    def same(other: Fit) -> Figure | None:
        if (
            answer.variable not in other.design.formula.predictors
            or other.outcome.classes != fit.outcome.classes
        ):
            return None
        if other.design.is_categorical(answer.variable) and answer.slopes:
            return None
        found = answer_of(pooled(other), answer.variable, like=fit).changes
        return next((f for f in found if f.key == main.key and math.isfinite(f.estimate)), None)

    variants = [Variant(AS_ASKED, main, main)]
    has_sandwich = (
        fit.covariance.kind == "classical" and fit.estimator.has_sandwich and fit.solution.infinite is None
    )
    if has_sandwich and (robust := same(replace(fit, given_covariance=fit.covariance_as("HC3")))):
        variants.append(Variant("Robust standard errors (HC3)", robust, main, ("constant_variance",)))
    base = main if sample is fit else same(sample)
    if base is None:
        return variants
    variants += [Variant(ON_SAMPLE, base, base)] * (sample is not fit)
    others = [(r.title, r.fit, r.clears) for r in repairs.remedies if r.kind != "ridge"]
    if rows := _influential(evidence, checks):
        kept = sample.problem.sample.row
        with suppress(RegreportError):
            without = refit_on_sample(fit, kept[~np.isin(kept, rows)])
            others.append((f"Without the most influential {rows_text(rows, 4)}", without, ("outliers",)))
    if turned:
        with suppress(RegreportError):
            wider = refit(fit, with_levels(Recipe(fit.design.formula), turned.column), sample.dataset)
            others.append((f"With {turned.column} added", wider, ()))
    for name, other, clears in others:
        figure = same(other)
        twin = next((place for place, v in enumerate(variants) if place and _is_same(v.figure, figure)), None)
        if twin:
            variants[twin] = replace(variants[twin], clears=(*variants[twin].clears, *clears))
        elif figure:
            variants.append(Variant(name, figure, base, clears))
    return variants


def _is_same(first: Figure, second: Figure | None) -> bool:
    return second is not None and all(
        math.isclose(getattr(first, name), getattr(second, name)) for name in ("estimate", "std_error")
    )


def _influential(evidence: Evidence, checks: Mapping[str, Check]) -> list[int]:
    if "outliers" in checks and checks["outliers"].rows:
        return list(checks["outliers"].rows)
    if evidence.obstacle or evidence.fit.estimator.shrinks:
        return []
    rows = evidence.influence.sample
    worst = np.argsort(-np.nan_to_num(rows.cooks_distance))[
        : min(LEFT_OUT, max(len(rows.row) // ROWS_EACH, 1))
    ]
    return sorted(set(rows.row[worst].tolist()))
