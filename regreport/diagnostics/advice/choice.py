"""Which refitted repairs may be recommended, and which of those is best."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regreport.core.words import capitalized, percent
from regreport.diagnostics.checking import LONE_ROWS
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect, Check, Performance, Remedy
from regreport.diagnostics.naming import rows_text, steps_text
from regreport.diagnostics.repairs.recipe import Plan
from regreport.inference.fit import Fit

# Out of fold, how much larger than the user's a recommendation's error and interval score may be.
ALLOWED_LOSS, ALLOWED_FOR_SOUND_ERRORS = 1.04, 1.1
# The interval score turns on a few misses, so this much of it is allowed where the error falls by more.
NOISY_RANGES = 1.15
RIDGE_GAIN = 0.01  # of the error, without which the p-values are not worth giving up
# With fewer rows, under three lie beyond a 95% range: too few to tell how far the ranges of a robust fit or
# a variance model must reach.
ROWS_FOR_TAILS, CLEAR_GAIN = 60, 0.75
PINNED = 0.95  # the leverage at which a term bends to reach one row

# A cost is a share of the user's error or interval score that a repair must save to make up for something.
STEP_COST, EASED_COST = 0.08, 0.05  # each change; a fault that is only eased to a note
UNFAMILIAR_COST = 0.06  # readers know the logarithm better than a gamma model, a root or another link
RESCALING_COST = 0.2  # of a new response, where terms alone would do
IDLE_COST = 0.1  # of a new fit that still fails every check
WRONG_SHAPE_COST = 1.0  # the kind of model and its mean come first: no model of the errors makes up for them
# The interval score already counts what a fault does to the ranges.
HARM_COSTS: Mapping[Aspect, float] = {
    "effects": 0.1,
    "uncertainty": 0.25,
    "predictions": 0.02,
    "ranges": 0.02,
}


def harm_of(checks: Mapping[str, Check]) -> float:
    """What the failed checks spoil. A note spoils half as much."""
    weights = {"fail": 1.0, "note": 0.5}
    return sum(
        weights.get(check.verdict, 0) * HARM_COSTS[harm] for check in checks.values() for harm in check.harms
    )


@dataclass(frozen=True, eq=False)
class Checked:
    """A model on the sample, with its checks and its held-out scores."""

    fit: Fit
    evidence: Evidence
    checks: Mapping[str, Check]
    performance: Performance


@dataclass(frozen=True, eq=False)
class Attempt:
    plan: Plan
    before: Checked
    after: Checked

    @cached_property
    def remedy(self) -> Remedy:
        plan, fit, after = self.plan, self.after.fit, self.after.checks
        sound = ("pass", "note", "skipped") if fit.statistics.perfect_fit else ("pass", "note")

        def is_cleared(name: str) -> bool:
            if name not in after or after[name].verdict in sound:
                return True
            # What it aimed at may live on as a symptom of another fault, which is not this repair's business.
            return name in plan.aimed_at and after[name].explained_by not in (None, *plan.aimed_at)

        troubled = (
            name for name, check in self.before.checks.items() if check.verdict in ("fail", "explained")
        )
        leaves = tuple(name for name, check in after.items() if check.verdict == "fail")
        title = capitalized(steps_text(plan.recipe.phrases))
        clears = tuple(filter(is_cleared, troubled))
        return Remedy(
            plan.kind, title, plan.aimed_at, fit, clears, leaves, self.after.performance, plan.remark
        )

    @cached_property
    def ratios(self) -> tuple[float, float]:
        """Of its error, and of its interval score, to the user's model's; 1 where there is none."""
        before, after = self.before.performance, self.after.performance
        error = after.scores.error / (before.scores.error or np.nan)
        ranges = (
            1.0
            if np.isnan(before.interval_score)
            else after.interval_score / (before.interval_score or np.nan)
        )
        return float(np.nan_to_num(error, nan=1, posinf=np.inf)), float(
            np.nan_to_num(ranges, nan=np.inf, posinf=np.inf)
        )

    @property
    def cost(self) -> float:
        checks, plan = self.after.checks, self.plan
        rescales = self.after.fit.outcome.name != self.before.fit.outcome.name
        return (
            sum(self.ratios)
            + harm_of(checks)
            + STEP_COST * len(plan.recipe.phrases)
            + EASED_COST * sum(checks[name].verdict == "note" for name in plan.aimed_at if name in checks)
            + UNFAMILIAR_COST * plan.recipe.is_unfamiliar
            + RESCALING_COST * (rescales and set(plan.aimed_at) <= {"linearity", "independence"})
            + IDLE_COST * (plan.kind != "errors" and not self.remedy.clears)
            + WRONG_SHAPE_COST * len({"linearity", "response_type"} & set(self.remedy.leaves))
        )

    @property
    def is_complete(self) -> bool:
        return not (self.remedy.leaves or self.objection)

    @cached_property
    def objection(self) -> str:
        """Why it cannot be recommended; empty if it can."""
        return self._beside_the_point() or self._hides_rows() or self._predicts_worse()

    def _beside_the_point(self) -> str:
        kind, before, after = self.before.evidence.response_kind, self.before.checks, self.after.checks
        if not self.plan.advisable:
            return "It answers another question than yours, so it is shown for comparison only."
        if kind and kind.status:
            return "It still takes every duration to have ended."
        if self.plan.kind == "errors" and "linearity" in self.remedy.leaves and not self.remedy.clears:
            return "No standard errors make up for the pattern that the model misses."
        if self._may_follow_drift:
            return "Its added terms may only follow the drift of errors that still run on in time."
        if column := self._ignored_strata:
            return f"It leaves out {column}, which accounts for most of the pattern."
        # Another family has checks of its own, whose notes are no reason to keep the wrong kind of model.
        left = harm_of({n: c for n, c in after.items() if n in before or c.verdict == "fail"})
        # The right curve shrinks the errors, and so brings to light faults that were there all along.
        is_far_closer = "linearity" in self.remedy.clears and max(self.ratios) <= CLEAR_GAIN
        return "It leaves the model no sounder." if left >= harm_of(before) and not is_far_closer else ""

    @property
    def _is_wider(self) -> bool:
        return len(self.after.fit.design.names) > len(self.before.fit.design.names)

    @property
    def _ignored_strata(self) -> str:
        if self.before.checks["linearity"].verdict != "fail":
            return ""
        column = self.before.evidence.pattern_source
        return "" if column in self.after.fit.design.formula.predictors else column

    @property
    def _may_follow_drift(self) -> bool:
        """Held-out rows that lie between their neighbours reward such terms too."""
        ties = self.after.evidence.dependence.found if "independence" in self.remedy.leaves else ()
        return bool(self._is_wider and ties and ties[0].fails and not ties[0].groups)

    def _hides_rows(self) -> str:
        remedy, outliers = self.remedy, self.before.checks["outliers"]
        is_gross = _is_pulled(outliers) and len(outliers.rows) <= LONE_ROWS
        if (is_gross and _is_pulled(self.after.checks["outliers"])) or (
            remedy.kind == "errors" and "outliers" in remedy.leaves and not remedy.clears
        ):
            return "It leaves the estimates where the outlying rows have pulled them."
        reweights = (
            "variance" in self.plan.recipe.changes
            and remedy.fit.design.formula == self.before.fit.design.formula
        )
        if is_gross and reweights and not remedy.fit.options.robust:
            return f"Its weights only hide {rows_text(outliers.rows)}."
        if self._is_wider:
            old, new = (_pinned(model.evidence) for model in (self.before, self.after))
            if rows := sorted(new - old):
                return f"Its added terms rest on {rows_text(rows, 4)} alone."
        return ""

    def _predicts_worse(self) -> str:
        remedy, (error, ranges) = self.remedy, self.ratios
        if remedy.kind == "ridge" and error > 1 - RIDGE_GAIN:
            return "It predicts hardly better, if at all, and it gives up the p-values."
        if "separation" in remedy.aimed_at:
            return ""
        allowed = ALLOWED_FOR_SOUND_ERRORS if "independence" in remedy.clears else ALLOWED_LOSS
        if error > allowed:
            return (
                f"On held-out rows its {self.before.fit.family.scoring.name} is {percent(error - 1)} larger."
            )
        if ranges > max(allowed, min(1 / (error or 1), NOISY_RANGES)):
            return "On held-out rows its prediction ranges do worse than yours."
        is_small = remedy.fit.dataset.rows_used < ROWS_FOR_TAILS
        if remedy.kind == "robust" and is_small and remedy.leaves and error * ranges > CLEAR_GAIN:
            return (
                "It gains little, leaves a fault, and has too few rows to tell how wide its ranges must be."
            )
        if is_small and "variance" in self.plan.recipe.changes and ranges > CLEAR_GAIN:
            return "It gains little, and so few rows give weights too rough to trust for new ones."
        return ""


def _pinned(evidence: Evidence) -> set[int]:
    found = evidence.influence.extremes
    return set(found.row[found.leverage > PINNED * evidence.fit.outcome.width].tolist())


def _is_pulled(outliers: Check) -> bool:
    return outliers.verdict == "fail" and "effects" in outliers.harms
