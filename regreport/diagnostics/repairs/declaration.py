"""Groups or an order that nobody declared, declared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regreport.design.formula import RandomTerm
from regreport.diagnostics.repairs.base import Repair
from regreport.diagnostics.repairs.recipe import Plan, Recipe

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence


# With fewer clusters than this the usual clustered errors are too small, and CR2 is not.
MANY_CLUSTERS = 50


@dataclass(frozen=True)
class Declaration(Repair):
    check = "independence"

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        start, aims = Recipe(evidence.fit.design.formula), (cls.check,)
        if cls.check not in failed or not (declared := declaring(evidence, start)):
            return
        tie, fit = evidence.dependence.found[0], evidence.fit
        yield Plan(
            "mixed"
            if start.formula.random
            else "errors"
            if tie.groups or not fit.estimator.takes_error_model
            else "serial",
            aims,
            declared,
            follows=True,
        )
        if tie.groups and tie.correlation > 0 and fit.estimator.takes_error_model and not fit.options.cluster:
            formula = replace(start.formula, random=(RandomTerm((tie.column,)),), written=None)
            remark = "It also assumes that the groups' own levels are unrelated to the predictors."
            yield Plan(
                "mixed",
                aims,
                start.rewritten(f"a random intercept for each {tie.column}", formula),
                remark,
                False,
            )
        elif not tie.groups and fit.estimator.takes_error_model and not fit.options.cluster:
            yield Plan(
                "errors",
                aims,
                start.setting(f"HAC standard errors along {tie.column}", time=tie.column, cov="HAC"),
            )


def declaring(evidence: Evidence, recipe: Recipe) -> Recipe | None:
    fit = evidence.fit
    if (
        evidence.obstacle
        or not (found := evidence.dependence.found)
        or not (found[0].fails and found[0].is_complete)
    ):
        return None
    name, groups, first = found[0].column, found[0].groups, fit.dataset.roles.cluster
    if (slope := found[0].slope) and slope.is_nested:
        nested = replace(recipe.formula, random=(*recipe.formula.random, slope.freed), written=None)
        return recipe.rewritten(
            f"a random intercept for each {slope.term.variables[0]} within {name}", nested
        )
    if slope:
        terms = tuple(slope.freed if term == slope.random else term for term in recipe.formula.random)
        phrase = f"a random slope of {slope.term.variables[0]} for each {name}"
        return recipe.rewritten(phrase, replace(recipe.formula, random=terms, written=None))
    if random := recipe.formula.random:  # a mixed model takes no other kind of errors
        wider = replace(recipe.formula, random=(*random, RandomTerm((name,))), written=None)
        return recipe.rewritten(f"a random intercept for each {name}", wider) if groups else None
    if not groups:
        if fit.estimator.takes_error_model:
            return recipe.setting(f"AR(1) errors in the order of {name}", time=name, ar1=True)
        return recipe.setting(f"HAC standard errors along {name}", time=name, cov="HAC")
    is_coarser = first and fit.dataset.sample.groupby(first, observed=True)[name].nunique().max() == 1
    if first and not is_coarser:
        return recipe.setting(
            f"standard errors clustered by {first} and {name}", cluster=f"{first},{name}", cov=None
        )
    is_plain = (
        fit.covariance.kind not in ("none", "survey")
        and fit.outcome.width == 1
        and fit.solution.joint_root is None
    )
    return recipe.setting(
        f"folds that keep each {name} together"
        if fit.covariance.kind == "none"
        else f"standard errors clustered by {name}",
        cluster=name,
        cov="CR2" if groups < MANY_CLUSTERS and is_plain else None,
    )
