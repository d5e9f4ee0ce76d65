"""Refit each repair for real, check it again, and recommend one model."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from regreport.core.errors import RegreportError
from regreport.core.threads import one_thread
from regreport.core.words import percent
from regreport.data.dataset import Dataset
from regreport.data.loading import with_roles
from regreport.design.expressions import Call, variables_of
from regreport.design.formula import Formula
from regreport.design.loading import without_rows
from regreport.diagnostics.advice.choice import Attempt, Checked, harm_of
from regreport.diagnostics.advice.conclusions import changed_conclusions
from regreport.diagnostics.advice.performance import performance
from regreport.diagnostics.advice.plans import single_plans, whole_plan
from regreport.diagnostics.checking import run_checks
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check, Recommendation, Repairs
from regreport.diagnostics.naming import steps_text
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.topics import causes_text, topic
from regreport.inference.fit import Fit, fit_model

RECHECK_RIVALS, FOLLOWED = 2, 2
NOTABLE = 0.02  # of a change in a held-out score


@one_thread()
def try_repairs(evidence: Evidence, checks: Mapping[str, Check]) -> Repairs:
    failed = [name for name, check in checks.items() if check.verdict == "fail"]
    if not failed:
        return Repairs()
    workshop = Workshop(evidence, checks)
    attempts, advice = workshop.attempts(failed), [text for name in failed if (text := topic(name).no_refit)]
    if not attempts:
        return Repairs(summary=" ".join(["None of the usual repairs applies here.", *advice]))
    remedies = tuple(replace(a.remedy, remark=f"{a.remedy.remark} {a.objection}".strip()) for a in attempts)
    tried = Repairs(
        workshop.original.performance, remedies, folds=workshop.original.fit.dataset.folds.description
    )
    if evidence.fit.options.prespecified:
        summary = (
            "The model was fixed in advance, so the repairs are sensitivity analyses and none replaces it."
        )
        return replace(tried, summary=summary)
    for chosen in sorted((a for a in attempts if not a.objection), key=attrgetter("cost")):
        if recommended := workshop.recommend(chosen):
            return replace(tried, recommended=recommended)
    if (strata := evidence.strata) and strata.explain_pattern and not strata.are_groups:
        advice += [
            f"Add {strata.column} to the formula, if your question is about rows with the same",
            f"{strata.column}. If not, read the effects as mixing differences within and between its levels.",
        ]
    elif advisable := [attempt for attempt in attempts if attempt.plan.advisable]:
        nearest = min(advisable, key=lambda attempt: harm_of(attempt.after.checks))
        advice += [f"The nearest repair is {steps_text(nearest.plan.recipe.phrases)}.", nearest.objection]
    return replace(tried, summary=" ".join(filter(None, advice)) or "None of the repairs is recommended.")


def _curves(formula: Formula) -> Counter[str]:
    """How many terms are a function of each variable."""
    return Counter(
        name
        for term in formula.terms
        if not term[1:] and isinstance(term[0], Call)
        for name in variables_of(*term)
    )


@dataclass(frozen=True)
class Workshop:
    evidence: Evidence
    checks: Mapping[str, Check]

    @cached_property
    def original(self) -> Checked:
        """The user's model on the sample, where every repair is tried. Folds that split undeclared groups
        would reward a curve for learning them by heart."""
        fit = self.evidence.on_sample
        if tie := self.evidence.undeclared_groups:
            folds = with_roles(fit.dataset, cluster=tie.column).folds
            fit = fit_model(replace(fit.dataset, folds=folds), fit.design.formula, fit.options)
        return Checked(fit, self.evidence, self.checks, performance(fit, fit.dataset, fit))

    def attempts(self, failed: Sequence[str]) -> list[Attempt]:
        """Each repair alone and all together; then the leaders with what they leave repaired, and with
        less."""
        made: dict[object, Attempt | None] = {}

        def make(plans: Iterable[Plan | None]) -> list[Attempt]:
            for plan in plans:
                if plan and plan.recipe.steps and plan.recipe.key not in made:
                    made[plan.recipe.key] = self.attempt(plan)
            return sorted(filter(None, made.values()), key=attrgetter("cost"))

        plans = {plan.recipe.key: plan for plan in single_plans(self.evidence, failed)}
        if whole := whole_plan(self.evidence, failed):
            plans[whole.recipe.key] = replace(plans.get(whole.recipe.key, whole), follows=True)
        first = make(plans.values())
        # On large data each try is slow, so none is followed up once the best leaves nothing to repair.
        is_settled = self.evidence.fit.dataset.sampled and first and first[0].is_complete
        unfinished = [] if is_settled else [a for a in first if a.plan.follows and a.remedy.leaves]
        leaders = make(map(_follow_up, unfinished[:FOLLOWED]))[:FOLLOWED]
        make(replace(a.plan, recipe=a.plan.recipe.without("variance", "robust")) for a in leaders)
        return list(filter(None, made.values()))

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
            "predictors": tuple(dict.fromkeys((*rows.roles.predictors, *recipe.formula.predictors))),
            "groups": tuple(dict.fromkeys((*rows.roles.groups, *recipe.formula.grouped_by))),
        }
        if cluster := changes.get("cluster"):
            names = [cluster] if cluster in rows.columns else cluster.split(",", 1)
            roles |= {"cluster": names[0], "second_cluster": names[1] if names[1:] else None}
        rows = with_roles(rows, **roles)
        return fit_model(replace(rows, folds=dataset.folds) if same_folds else rows, recipe.formula, options)

    def attempt(self, plan: Plan) -> Attempt | None:
        reference, parent = self.original.fit, self.evidence
        try:
            fit = self.refit(plan.recipe, reference.dataset)
            measured = performance(fit, reference.dataset, reference)
        except (RegreportError, np.linalg.LinAlgError):  # it does not suit the user's options, or the rows
            return None
        if fit.stopped_short:
            return None
        twin = parent if plan.kind == "errors" and fit.dataset.roles == reference.dataset.roles else None
        evidence = Evidence(fit, parent.extra, RECHECK_RIVALS, parent.fit.dataset.sampled, twin, parent)
        return Attempt(plan, self.original, Checked(fit, evidence, run_checks(evidence), measured))

    def recommend(self, attempt: Attempt) -> Recommendation | None:
        own, remedy = self.evidence.fit, attempt.remedy
        # Without some rows, the command draws new folds, and they may choose another penalty.
        differs = (
            own.dataset.sampled
            or self.evidence.undeclared_groups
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
        summary = " ".join(filter(None, [f"Use {steps_text(phrases)}.", outcome, _gain(attempt)]))
        return Recommendation(
            fit, phrases, attempt.after.checks, remedy.performance, changed_conclusions(own, fit), summary
        )


def _follow_up(attempt: Attempt) -> Plan | None:
    """A repair can bring a smaller fault to light; this adds one round of repairs for those."""
    plan, more = attempt.plan, whole_plan(attempt.after.evidence, attempt.remedy.leaves)
    if more is None:
        return None
    recipe = plan.recipe.then(more.recipe)
    before, after = (_curves(found.formula) for found in (plan.recipe, recipe))
    if any(after[name] > before[name] for name in before):  # one curve stacked on another
        return None
    return Plan("combined", plan.aimed_at, recipe, plan.remark or more.remark, plan.advisable)


def _gain(attempt: Attempt) -> str:
    before, after = attempt.before.fit, attempt.after.fit
    error, ranges = attempt.ratios
    is_same = before.design.names == after.design.names and np.allclose(
        before.solution.coefficients, after.solution.coefficients, rtol=1e-9, atol=0
    )
    if is_same and before.design.formula.random == after.design.formula.random:
        return "The estimates stay as they are."
    change = (
        f"{percent(abs(1 - error))} {'smaller' if error < 1 else 'larger'}"
        if abs(error - 1) >= NOTABLE
        else "about the same"
    )
    better = (
        f", and its prediction ranges score {percent(abs(1 - ranges))} {'better' if ranges < 1 else 'worse'}"
    )
    return (
        f"On held-out rows its {before.family.scoring.name} is "
        f"{change}{better * (abs(ranges - 1) >= NOTABLE)}."
    )
