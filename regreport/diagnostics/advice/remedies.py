"""Refit each repair for real, check it again, and recommend one model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regreport.core.errors import RegreportError
from regreport.core.threads import one_thread
from regreport.core.words import capitalized, listing, percent
from regreport.data.dataset import Dataset
from regreport.design.loading import without_rows
from regreport.diagnostics.advice.conclusions import changed_conclusions
from regreport.diagnostics.advice.performance import performance
from regreport.diagnostics.advice.plans import single_plans, whole_plan
from regreport.diagnostics.checking import run_checks
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check, Performance, Recommendation, Remedy, Repairs
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.topics import causes_text, topic
from regreport.inference.fit import Fit, fit_model

RECHECK_RIVALS = 2
# In log-likelihood per row, out of fold.
SIMPLER_ALLOWANCE = 0.03
NOTABLY_WORSE = 1.1


@one_thread()
def try_repairs(evidence: Evidence, checks: Mapping[str, Check]) -> Repairs:
    failed = [name for name, check in checks.items() if check.verdict == "fail"]
    if not failed:
        return Repairs()
    workshop = Workshop(evidence, checks)
    whole = whole_plan(evidence, failed)
    plans = {plan.recipe.key: plan for plan in single_plans(evidence, failed)}
    if whole:
        plans.setdefault(whole.recipe.key, whole)
    last = whole.recipe.key if whole else None
    tried = {key: workshop.attempt(plan, follow=key == last) for key, plan in plans.items()}
    fullest, attempts = tried.get(last) if last else None, list(filter(None, tried.values()))
    if fullest and (further := workshop.follow_up(fullest)):
        attempts.append(further)
        fullest = further if further.harm < fullest.harm else fullest
    advice = [text for name in failed if (text := topic(name).no_refit)]
    if not attempts:
        return Repairs(summary=" ".join(["No refit can repair this.", *advice]))
    remedies = tuple(attempt.remedy for attempt in attempts)
    chosen = _choose([attempt for attempt in attempts if workshop.helps(attempt, failed)], fullest)
    if chosen is None or (recommended := workshop.recommend(chosen)) is None:
        summary = "None of the repairs that were tried leaves a sounder model, so none is recommended."
        if any(a.remedy.kind == "ridge" and not workshop.predicts_better(a.remedy) for a in attempts):
            summary += " A ridge penalty gives up the p-values and predicts hardly better, if at all."
        return Repairs(workshop.original, remedies, None, " ".join([summary, *advice]))
    return Repairs(workshop.original, remedies, recommended)


def _choose(helpful: list["Attempt"], fullest: "Attempt | None") -> "Attempt | None":
    """Of those that leave the least harm, the simplest that predicts nearly as well as the fullest."""
    if not helpful:
        return None
    fewest = min(attempt.harm for attempt in helpful)
    finalists = [attempt for attempt in helpful if attempt.harm == fewest]
    if fullest and fullest in finalists:
        least, left = fullest.remedy.performance.log_density - SIMPLER_ALLOWANCE, set(fullest.remedy.leaves)
        finalists = [
            a
            for a in finalists
            if a is fullest
            or (
                a.plan.simpler
                and set(a.remedy.leaves) <= left
                and not a.remedy.performance.log_density < least
            )
        ]
    return min(
        finalists,
        key=lambda a: (len(a.plan.recipe.phrases), a is not fullest, -a.remedy.performance.log_density),
    )


@dataclass(frozen=True, eq=False)
class Attempt:
    plan: Plan
    remedy: Remedy
    checks: Mapping[str, Check]
    more: Plan | None  # for the faults that it leaves

    @property
    def harm(self) -> int:
        """How much its failed checks still spoil; a wrong effect counts twice."""
        harms = [harm for name in self.remedy.leaves for harm in self.checks[name].harms]
        return len(harms) + harms.count("effects")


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
        options = replace(self.evidence.fit.options, **recipe.changes)
        fresh = sorted(set(options.drop_rows) - set(self.evidence.fit.options.drop_rows))
        rows = without_rows(dataset, fresh)
        return fit_model(replace(rows, folds=dataset.folds) if same_folds else rows, recipe.formula, options)

    def attempt(self, plan: Plan, follow: bool = False) -> Attempt | None:
        try:
            fit = self.refit(plan.recipe, self.reference.dataset)
            measured = performance(fit, self.reference.dataset, self.reference)
        except (
            RegreportError,
            np.linalg.LinAlgError,
        ):  # it does not go with the user's options, or leaves too few rows
            return None
        parent = self.evidence
        twin = parent if plan.kind == "errors" else None
        evidence = Evidence(fit, parent.extra, RECHECK_RIVALS, parent.fit.dataset.sampled, twin, parent)
        after = run_checks(evidence)
        sound = ("pass", "note", "skipped") if fit.statistics.perfect_fit else ("pass", "note")
        troubled = [name for name, check in self.checks.items() if check.verdict in ("fail", "explained")]
        # What it aimed at may live on as a symptom of another fault, which is not this repair's business.
        cured = [
            n
            for n in plan.aimed_at
            if after[n].verdict == "explained" and after[n].explained_by not in plan.aimed_at
        ]
        clears = tuple(name for name in troubled if after[name].verdict in sound or name in cured)
        leaves = tuple(name for name, check in after.items() if check.verdict == "fail")
        title = capitalized(listing(plan.recipe.phrases, 9))
        remedy = Remedy(plan.kind, title, plan.aimed_at, fit, clears, leaves, measured, plan.remark)
        more = whole_plan(evidence, leaves) if leaves and follow else None
        return Attempt(plan, remedy, after, more)

    def follow_up(self, attempt: Attempt) -> Attempt | None:
        """A repair can bring a smaller fault to light; this adds one round of repairs for those."""
        plan, more = attempt.plan, attempt.more
        if more is None or (recipe := plan.recipe.then(more.recipe)).key == plan.recipe.key:
            return None
        return self.attempt(Plan("combined", plan.aimed_at, recipe, plan.remark or more.remark))

    def helps(self, attempt: Attempt, failed: list[str]) -> bool:
        """It clears a cause, leaves no more than there were, and does not predict much worse for it."""
        remedy, before = attempt.remedy, self.original.scores
        if (
            not set(remedy.clears) & set(failed)
            or len(remedy.leaves) > len(failed)
            or not remedy.fit.solution.converged
        ):
            return False
        after = remedy.performance.scores
        if remedy.kind == "ridge":
            return self.predicts_better(remedy)
        return bool({"outliers", "separation"} & set(remedy.aimed_at)) or not (
            after.mae > 1.15 * before.mae or after.log_loss > 1.1 * before.log_loss
        )

    def predicts_better(self, remedy: Remedy) -> bool:
        before, after = self.original.scores, remedy.performance.scores
        return not after.error > 0.99 * before.error

    def recommend(self, attempt: Attempt) -> Recommendation | None:
        own, remedy = self.evidence.fit, attempt.remedy
        # Without some rows, the command draws new folds, and they may choose another penalty.
        differs = own.dataset.sampled or remedy.fit.options.drop_rows != own.options.drop_rows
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
        if remedy.fit.options.drop_rows != self.evidence.fit.options.drop_rows:
            return "Leave rows out only if they are errors or foreign to the question, and say so."
        if remedy.fit.options.robust == "mm":
            return "It describes the bulk of the rows; its prediction ranges do not cover the outliers."
        before, after = self.original.scores, remedy.performance.scores
        name, ratio = remedy.fit.family.scoring.typical_name, after.typical / (before.typical or np.nan)
        change = f"{percent(abs(1 - ratio))} {'smaller' if ratio < 1 else 'larger'}"
        sentence = f"On held-out rows its {name} is {change if abs(ratio - 1) >= 0.02 else 'about the same'}"
        if (worse := after.rmse / (before.rmse or np.nan)) > max(ratio, 1) * NOTABLY_WORSE:
            sentence += (
                f", but its worst misses are greater, which makes its RMSE {percent(worse - 1)} larger"
            )
        return f"{sentence}."
