"""Refit each repair for real, check it again, and recommend one model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from regreport.core.errors import RegreportError
from regreport.core.threads import one_thread
from regreport.core.words import capitalized, listing, percent
from regreport.data.dataset import Dataset
from regreport.data.loading import with_roles
from regreport.design.expressions import Call, variables_of
from regreport.design.formula import Formula
from regreport.design.loading import without_rows
from regreport.diagnostics.advice.conclusions import changed_conclusions
from regreport.diagnostics.advice.performance import performance
from regreport.diagnostics.advice.plans import single_plans, whole_plan
from regreport.diagnostics.checking import run_checks
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect, Check, Performance, Recommendation, Remedy, Repairs
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.topics import causes_text, topic
from regreport.inference.fit import Fit, fit_model

RECHECK_RIVALS, FOLLOWED = 2, 2
# Out of fold, how much larger than the user's a recommendation's error and interval score may be.
ALLOWED_LOSS, ALLOWED_FOR_SOUND_ERRORS = 1.04, 1.1
# In the logs of those two ratios: what each further repair must gain, and what each harm that is left costs.
REPAIR_COST = 0.04
# For a fault that is only eased; and for a gamma model, which readers know less well than the logarithm.
LEFT_OVER_COST, UNFAMILIAR_COST = 0.05, 0.06
HARM_COSTS: Mapping[Aspect, float] = {
    "effects": 0.1,
    "uncertainty": 0.25,
    "predictions": 0.02,
    "ranges": 0.05,
}
NOTABLE = 0.02


@one_thread()
def try_repairs(evidence: Evidence, checks: Mapping[str, Check]) -> Repairs:
    failed = [name for name, check in checks.items() if check.verdict == "fail"]
    if not failed:
        return Repairs()
    workshop = Workshop(evidence, checks)
    plans = {plan.recipe.key: plan for plan in single_plans(evidence, failed)}
    if whole := whole_plan(evidence, failed):
        plans[whole.recipe.key] = replace(plans.get(whole.recipe.key, whole), follows=True)
    attempts = list(filter(None, map(workshop.attempt, plans.values())))
    for first in sorted((a for a in attempts if a.plan.follows and a.remedy.leaves), key=workshop.cost)[
        :FOLLOWED
    ]:
        if (further := workshop.follow_up(first)) and further.plan.recipe.key not in plans:
            plans[further.plan.recipe.key] = further.plan
            attempts.append(further)
    advice = [text for name in failed if (text := topic(name).no_refit)]
    if not attempts:
        return Repairs(summary=" ".join(["No refit can repair this.", *advice]))
    objections = {attempt: workshop.objection(attempt) for attempt in attempts}
    remedies = tuple(replace(a.remedy, remark=f"{a.remedy.remark} {objections[a]}".strip()) for a in attempts)
    if evidence.fit.options.prespecified:
        return Repairs(
            workshop.original,
            remedies,
            None,
            "The model was fixed in advance, so the repairs are sensitivity analyses and none replaces it.",
        )
    for chosen in sorted((attempt for attempt in attempts if not objections[attempt]), key=workshop.cost):
        if recommended := workshop.recommend(chosen):
            return Repairs(workshop.original, remedies, recommended)
    nearest = min(attempts, key=lambda attempt: attempt.harm)
    summary = (
        f"None of the repairs is recommended. The nearest is {listing(nearest.plan.recipe.phrases, 9)}. "
        f"{objections[nearest]}"
    )
    return Repairs(workshop.original, remedies, None, " ".join([summary.strip(), *advice]))


def harm_of(checks: Mapping[str, Check]) -> float:
    """What the failed checks spoil. A note spoils half as much."""
    weights = {"fail": 1.0, "note": 0.5}
    return sum(
        weights.get(check.verdict, 0) * HARM_COSTS[harm] for check in checks.values() for harm in check.harms
    )


def _curves(formula: Formula) -> Counter[str]:
    """How many terms are a function of each variable."""
    return Counter(
        name
        for term in formula.terms
        if not term[1:] and isinstance(term[0], Call)
        for name in variables_of(*term)
    )


@dataclass(frozen=True, eq=False)
class Attempt:
    plan: Plan
    remedy: Remedy
    checks: Mapping[str, Check]
    evidence: Evidence

    @property
    def harm(self) -> float:
        return harm_of(self.checks)


@dataclass(frozen=True)
class Workshop:
    evidence: Evidence
    checks: Mapping[str, Check]

    @cached_property
    def reference(self) -> Fit:
        """The user's model on the sample, where every repair is tried."""
        return self.evidence.on_sample

    @cached_property
    def original(self) -> Performance:
        return performance(self.reference, self.reference.dataset, self.reference)

    def refit(self, recipe: Recipe, dataset: Dataset, same_folds: bool = True) -> Fit:
        # A repair's own errors take the place of the bootstrap's.
        own = self.evidence.fit.options
        options = replace(replace(own, bootstrap=None) if recipe.changes else own, **recipe.changes)
        if recipe.formula != self.evidence.fit.design.formula:  # its coefficients are others
            options = replace(options, hypotheses=())
        fresh = sorted(set(options.drop_rows) - set(self.evidence.fit.options.drop_rows))
        rows, changes = without_rows(dataset, fresh), recipe.changes
        roles: dict[str, Any] = {
            "time": options.time,
            "groups": tuple(dict.fromkeys((*rows.roles.groups, *recipe.formula.grouped_by))),
        }
        if cluster := changes.get("cluster"):
            names = [cluster] if cluster in rows.columns else cluster.split(",", 1)
            roles |= {"cluster": names[0], "second_cluster": names[1] if names[1:] else None}
        rows = with_roles(rows, **roles)
        return fit_model(replace(rows, folds=dataset.folds) if same_folds else rows, recipe.formula, options)

    def attempt(self, plan: Plan) -> Attempt | None:
        try:
            fit = self.refit(plan.recipe, self.reference.dataset)
            measured = performance(fit, self.reference.dataset, self.reference)
        except (
            RegreportError,
            np.linalg.LinAlgError,
        ):  # it does not go with the user's options, or leaves too few rows
            return None
        if fit.stopped_short:
            return None
        parent = self.evidence
        twin = parent if plan.kind == "errors" and fit.dataset.roles == self.reference.dataset.roles else None
        evidence = Evidence(fit, parent.extra, RECHECK_RIVALS, parent.fit.dataset.sampled, twin, parent)
        after = run_checks(evidence)
        sound = ("pass", "note", "skipped") if fit.statistics.perfect_fit else ("pass", "note")
        troubled = [name for name, check in self.checks.items() if check.verdict in ("fail", "explained")]
        # What it aimed at may live on as a symptom of another fault, which is not this repair's business.
        cured = [
            n
            for n in plan.aimed_at
            if n in after and after[n].verdict == "explained" and after[n].explained_by not in plan.aimed_at
        ]
        clears = tuple(
            name for name in troubled if name not in after or after[name].verdict in sound or name in cured
        )
        leaves = tuple(name for name, check in after.items() if check.verdict == "fail")
        title = capitalized(listing(plan.recipe.phrases, 9))
        remedy = Remedy(plan.kind, title, plan.aimed_at, fit, clears, leaves, measured, plan.remark)
        return Attempt(plan, remedy, after, evidence)

    def follow_up(self, attempt: Attempt) -> Attempt | None:
        """A repair can bring a smaller fault to light; this adds one round of repairs for those."""
        plan, more = attempt.plan, whole_plan(attempt.evidence, attempt.remedy.leaves)
        if more is None or (recipe := plan.recipe.then(more.recipe)).key == plan.recipe.key:
            return None
        before, after = (_curves(found.formula) for found in (plan.recipe, recipe))
        if any(after[name] > before[name] for name in before):  # one curve stacked on another
            return None
        return self.attempt(
            Plan("combined", plan.aimed_at, recipe, plan.remark or more.remark, plan.advisable)
        )

    def ratios(self, remedy: Remedy) -> tuple[float, float]:
        """Of its error, and of its interval score, to the user's model's; 1 where there is none."""
        before, after = self.original, remedy.performance
        error = after.scores.error / (before.scores.error or np.nan)
        ranges = (
            1.0
            if np.isnan(before.interval_score)
            else after.interval_score / (before.interval_score or np.nan)
        )
        return (
            float(np.nan_to_num(error, nan=1, posinf=np.inf)),
            float(np.nan_to_num(ranges, nan=np.inf, posinf=np.inf)),
        )

    def cost(self, attempt: Attempt) -> float:
        loss = float(np.log(np.maximum(self.ratios(attempt.remedy), 1e-3)).sum())
        loss += LEFT_OVER_COST * sum(
            attempt.checks[name].verdict == "note" for name in attempt.plan.aimed_at if name in attempt.checks
        )
        if attempt.remedy.fit.family.name == "gamma" != self.reference.family.name:
            loss += UNFAMILIAR_COST
        return loss + REPAIR_COST * len(attempt.plan.recipe.phrases) + attempt.harm

    def objection(self, attempt: Attempt) -> str:
        """Why it cannot be recommended; empty if it can."""
        remedy, (error, ranges) = attempt.remedy, self.ratios(attempt.remedy)
        if not attempt.plan.advisable:
            return "It answers another question than yours, so it is shown for comparison only."
        if attempt.harm >= harm_of(self.checks):
            return "It leaves the model no sounder."
        if remedy.kind == "errors" and "outliers" in remedy.leaves and not remedy.clears:
            return "It leaves the estimates where the outlying rows have pulled them."
        if remedy.kind == "ridge" and error > 1 / ALLOWED_LOSS**0.25:
            return "It gives up the p-values and predicts hardly better, if at all."
        allowed = ALLOWED_FOR_SOUND_ERRORS if "independence" in remedy.clears else ALLOWED_LOSS
        if "separation" in remedy.aimed_at or max(error, ranges) <= allowed:
            return ""
        if error > allowed:
            return (
                f"On held-out rows its {self.reference.family.scoring.name} is {percent(error - 1)} larger."
            )
        return "On held-out rows its prediction ranges do worse than yours."

    def recommend(self, attempt: Attempt) -> Recommendation | None:
        own, remedy = self.evidence.fit, attempt.remedy
        # Without some rows, the command draws new folds, and they may choose another penalty.
        differs = (
            own.dataset.sampled
            or remedy.fit.options.drop_rows != own.options.drop_rows
            or remedy.fit.dataset.roles != own.dataset.roles
        )
        try:
            fit = self.refit(attempt.plan.recipe, own.dataset, same_folds=False) if differs else remedy.fit
        except RegreportError:  # a row outside the sample is out of a transform's range
            return None
        phrases = attempt.plan.recipe.phrases

        outcome = (
            f"It still shows {causes_text(remedy.leaves)}." if remedy.leaves else "With that, no check fails."
        )
        summary = " ".join(filter(None, [f"Use {listing(phrases, 9)}.", outcome, self._gain(remedy)]))
        return Recommendation(
            fit, phrases, attempt.checks, remedy.performance, changed_conclusions(own, fit), summary
        )

    def _gain(self, remedy: Remedy) -> str:
        if remedy.kind == "errors" and not remedy.fit.options.penalty:
            return "The estimates stay as they are."
        error, ranges = self.ratios(remedy)
        change = (
            f"{percent(abs(1 - error))} {'smaller' if error < 1 else 'larger'}"
            if abs(error - 1) >= NOTABLE
            else "about the same"
        )
        better = (
            f", and its prediction ranges score {percent(1 - ranges)} better" if ranges <= 1 - NOTABLE else ""
        )
        return f"On held-out rows its {self.reference.family.scoring.name} is {change}{better}."
