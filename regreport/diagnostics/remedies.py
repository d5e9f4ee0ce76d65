"""Refit each repair for real, check it again, and recommend one model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from regreport.data.dataset import Dataset
from regreport.diagnostics.checking import run_checks
from regreport.diagnostics.conclusions import changed_conclusions
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check, Performance, Recommendation, Remedy, Repairs
from regreport.diagnostics.performance import performance
from regreport.diagnostics.plans import Plan, single_plans, whole_plan
from regreport.diagnostics.refits import Recipe
from regreport.diagnostics.trust import CAUSES
from regreport.diagnostics.wording import capital
from regreport.errors import RegreportError
from regreport.loading import without_rows
from regreport.models.fit import Fit, fit_model
from regreport.words import listing, percent

NO_REFIT = {
    "sample_size": "Only more rows, fewer terms or a penalty can help with too few rows.",
    "collinearity": "To tell overlapping predictors apart, drop or combine them, or collect rows where they differ.",
    "normality": "Take prediction ranges from the errors' own quantiles rather than from a bell curve.",
}


def try_repairs(evidence: Evidence, checks: Mapping[str, Check]) -> Repairs:
    failed = [name for name, check in checks.items() if check.verdict == "fail"]
    if not failed:
        return Repairs()
    workshop = Workshop(evidence, checks)
    whole = whole_plan(evidence, failed)
    plans = {plan.recipe.key: plan for plan in [*filter(None, [whole]), *single_plans(evidence, failed)]}
    # The whole repair goes last, unless it is one of the single ones.
    ordered = sorted(plans.values(), key=lambda plan: plan.kind == "combined")
    tried = list(workshop.attempts(ordered))
    if not tried:
        return Repairs(summary=" ".join(["No refit can repair this.", *filter(None, map(NO_REFIT.get, failed))]))
    remedies = tuple(attempt.remedy for attempt in tried)
    helpful = [attempt for attempt in tried if workshop.helps(attempt, failed)]
    if not helpful:
        summary = "None of the repairs that were tried leaves a sounder model, so none is recommended."
        return Repairs(workshop.original, remedies, None, " ".join([summary, *filter(None, map(NO_REFIT.get, failed))]))
    best = min(helpful, key=lambda a: (len(a.remedy.leaves), a.plan.recipe.key != (whole and whole.recipe.key) and not a.plan.simpler, len(a.plan.recipe.phrases), -a.remedy.performance.log_density))
    return Repairs(workshop.original, remedies, workshop.recommend(best))


@dataclass(frozen=True)
class Attempt:
    plan: Plan
    remedy: Remedy
    evidence: Evidence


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

    def refit(self, recipe: Recipe, dataset: Dataset) -> Fit:
        options = replace(self.evidence.fit.options, **dict(recipe.changes))
        fresh = sorted(set(options.drop_rows) - set(self.evidence.fit.options.drop_rows))
        rows = replace(without_rows(dataset, fresh), folds=dataset.folds)
        return fit_model(rows, recipe.formula, options)

    def attempts(self, plans: list[Plan]) -> Iterator[Attempt]:
        troubled = [name for name, check in self.checks.items() if check.verdict in ("fail", "explained")]
        for plan in plans:
            try:
                fit = self.refit(plan.recipe, self.reference.dataset)
                measured = performance(fit, self.reference.dataset, self.reference)
            except RegreportError:  # it does not go with the user's options, or leaves too few rows
                continue
            evidence = Evidence(fit, self.evidence.extra, rivals=2, large=self.evidence.fit.dataset.sampled)
            after = run_checks(evidence)
            clears = tuple(name for name in troubled if after[name].verdict in ("pass", "note") or (fit.statistics.perfect_fit and after[name].verdict == "skipped"))
            leaves = tuple(name for name, check in after.items() if check.verdict == "fail")
            title = capital(listing(plan.recipe.phrases, 9))
            yield Attempt(plan, Remedy(plan.kind, title, plan.aimed_at, fit, clears, leaves, measured, plan.remark), evidence)

    def helps(self, attempt: Attempt, failed: list[str]) -> bool:
        """It clears a cause, leaves no more than there were, and does not predict much worse for it."""
        remedy, before = attempt.remedy, self.original.scores
        if not set(remedy.clears) & set(failed) or len(remedy.leaves) > len(failed) or not remedy.fit.solution.converged:
            return False
        after = remedy.performance.scores
        if remedy.kind == "ridge":
            return not (after.rmse > 0.99 * before.rmse or after.log_loss > 0.99 * before.log_loss)
        return bool({"outliers", "separation"} & set(remedy.aimed_at)) or not (after.mae > 1.15 * before.mae or after.log_loss > 1.1 * before.log_loss)

    def recommend(self, attempt: Attempt) -> Recommendation | None:
        own, remedy = self.evidence.fit, attempt.remedy
        try:
            fit = self.refit(attempt.plan.recipe, own.dataset) if own.dataset.sampled else remedy.fit
        except RegreportError:  # a row outside the sample is out of a transform's range
            return None
        checks = run_checks(attempt.evidence)
        phrases = attempt.plan.recipe.phrases
        left = [CAUSES[name] for name in remedy.leaves]
        outcome = f"It still shows {listing(left)}." if left else "With that, no check fails."
        summary = " ".join(filter(None, [f"Use {listing(phrases, 9)}.", outcome, self._gain(remedy)]))
        return Recommendation(fit, phrases, checks, remedy.performance, changed_conclusions(own, fit), summary)

    def _gain(self, remedy: Remedy) -> str:
        before, after = self.original.scores, remedy.performance.scores
        name, ratio = ("log loss", after.log_loss / before.log_loss) if remedy.fit.outcome.is_classifier else ("average error", after.mae / before.mae)
        if not abs(ratio - 1) >= 0.02:
            return f"On held-out rows its {name} is about the same."
        return f"On held-out rows its {name} is {percent(abs(1 - ratio))} {'smaller' if ratio < 1 else 'larger'}."
