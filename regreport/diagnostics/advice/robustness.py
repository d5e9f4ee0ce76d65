"""Whether the answer survives other reasonable analyses, and what that means for its ratings."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regreport.core.errors import RegreportError
from regreport.diagnostics.advice.conclusions import LARGE_SHIFT
from regreport.diagnostics.advice.remedies import Workshop
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check, Repairs, Trust
from regreport.diagnostics.measures.sign_change import noted_sign_change
from regreport.diagnostics.naming import rows_text
from regreport.diagnostics.repairs.levels import with_levels_of
from regreport.inference.effects import steps_of
from regreport.inference.fit import Fit, refit_on_sample
from regreport.inference.focus import Answer, Figure, answer_of, levels_of, parts_of
from regreport.inference.margins import Setting, mean_margins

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


@dataclass(frozen=True)
class Confounding:
    """How strong an omitted confounder must be to bring the estimate to no effect."""

    # The share of the remaining variance of both focus and response that it must explain (Cinelli and
    # Hazlett).
    robustness_value: float = math.nan
    # The risk ratio that it must have with each of them (VanderWeele and Ding).
    e_value: float = math.nan


def variants_of(
    evidence: Evidence, checks: Mapping[str, Check], repairs: Repairs, answer: Answer
) -> list[Variant]:
    fit, sample, main = evidence.fit, evidence.on_sample, answer.main
    if main is None:
        return []

    def same(other: Fit) -> Figure | None:
        if (
            answer.variable not in other.design.formula.predictors
            or other.outcome.classes != fit.outcome.classes
        ):
            return None
        found = answer_of(other, answer.variable, like=fit).changes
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
    if turned := noted_sign_change(fit, checks):
        with suppress(RegreportError):
            recipe = with_levels_of(fit.design.formula, turned.column)
            others.append(
                (f"With {turned.column} added", Workshop(evidence, checks).refit(recipe, sample.dataset), ())
            )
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


def confounding_of(fit: Fit, answer: Answer) -> Confounding:
    main = answer.main
    if main is None or not main.sign or fit.statistics.perfect_fit:
        return Confounding()
    return (_robustness_value if fit.family.least_squares else _e_value)(fit, answer, main)


def _robustness_value(fit: Fit, answer: Answer, main: Figure) -> Confounding:
    if not fit.estimator.has_sandwich:
        return Confounding()
    classical = answer_of(replace(fit, given_covariance=fit.covariance_as("classical")), answer.variable)
    error = next(figure.std_error for figure in classical.changes if figure.key == main.key)
    square = (main.estimate / error) ** 2 / fit.statistics.df_residual  # Cohen's partial f²
    return Confounding(robustness_value=(math.sqrt(square**2 + 4 * square) - square) / 2)


def _e_value(fit: Fit, answer: Answer, main: Figure) -> Confounding:
    levels, among = levels_of(fit, answer.variable), parts_of(fit)[main.by]
    ends = (
        [levels[name] for name in answer.pairs[main.term]]
        if levels
        else steps_of(fit, answer.variable)[0][:2]
    )
    means = mean_margins(
        fit, [Setting(answer.variable, end, among=among) for end in ends], own_units=True
    ).value
    pair = means[:, fit.outcome.classes.index(main.class_) if main.class_ else -1]
    ratio = float(pair.max() / pair.min()) if pair.min() > 0 else math.nan
    return Confounding(e_value=ratio + math.sqrt(ratio * (ratio - 1)))


def about_answer(
    ratings: Sequence[Trust], checks: Mapping[str, Check], variants: Sequence[Variant], variable: str
) -> tuple[Trust, ...]:
    """A fault that was repaired with no change to the answer does not count against it."""
    cleared = {name for variant in variants for name in variant.clears}
    if "collinearity" in checks and variable not in checks["collinearity"].terms:
        cleared.add("collinearity")
    moved = [v for v in variants if v.moves]
    shaken = [v for v in variants if v.widens or v.overturns]

    def rated(trust: Trust) -> Trust:
        if trust.aspect not in ("effects", "uncertainty") or trust.rating == "unknown" or not variants[1:]:
            return trust
        is_size = trust.aspect == "effects"
        faults = [c.name for c in checks.values() if c.verdict == "fail" and trust.aspect in c.harms]
        if against := moved if is_size else shaken:
            grave = any(set(v.clears) & set(faults) and (is_size or v.widens) for v in against)
            grave |= not set(faults) <= cleared
            what = "The answer" if is_size else "Its interval"
            return Trust(trust.aspect, "no" if grave else "caution", f"{what} changes: {against[0].name}.")
        if faults and set(faults) <= cleared:
            return Trust(trust.aspect, "yes", f"For {variable}, repairing the faults changes little.")
        return trust

    return tuple(map(rated, ratings))
