"""Which repairs to refit: one or more for each cause, and the set that repairs them all."""

from collections.abc import Iterator, Sequence

from regreport.diagnostics.diagnosis import spread_fault
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.consequences import NOTICED_RATIO
from regreport.diagnostics.repairs.base import Repair, spelled
from regreport.diagnostics.repairs.bend import Bend
from regreport.diagnostics.repairs.catalogue import REPAIRS
from regreport.diagnostics.repairs.declaration import declaring
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.repairs.serial import Serial
from regreport.diagnostics.repairs.shape import Skew, Tails
from regreport.diagnostics.repairs.spread import Spread, may_reweight
from regreport.diagnostics.repairs.terms import worthwhile
from regreport.diagnostics.repairs.transform import MEDIAN_REMARK, Transform
from regreport.diagnostics.search.trial import Trial


def whole_plan(evidence: Evidence, failed: Sequence[str]) -> Plan | None:
    """The search's winners that matter and that a formula or an option can express."""
    if evidence.obstacle:
        return None
    search, best = evidence.search, evidence.diagnosis.best
    if best.state.one(Bend):
        best = search.without(Bend, Skew)
    if any(not transform.is_advisable for transform in best.state.all(Transform)):
        best = search.without(Bend, Skew, Transform)
    state = best.state
    rescaled = bool(state.one(Transform)) and bool(
        {"linearity", "constant_variance", "normality"} & set(failed)
    )
    repairs: list[Repair] = [*state.all(Transform)] if rescaled else []
    if rescaled or "linearity" in failed:
        repairs += [r for r in worthwhile(search.trials, best) if r not in evidence.chance_patterns]
    uneven = "constant_variance" in failed and (not rescaled or _spread_matters(best))
    undeclared = "independence" in failed and declaring(evidence, Recipe(evidence.fit.design.formula))
    if evidence.fit.estimator.takes_error_model:
        # There is one variance model to a fit; what it leaves is a matter for the standard errors.
        repairs += (
            state.all(Spread)
            if uneven and may_reweight(evidence.fit) and not (undeclared or evidence.fit.options.variance)
            else []
        )
        repairs += state.all(Serial) if "independence" in failed else []
        repairs += state.all(Tails) if "normality" in failed else []
    recipe = spelled(evidence, best, repairs)
    if undeclared:
        recipe = declaring(evidence, recipe) or recipe
    elif (
        evidence.fit.covariance.kind == "classical"
        and evidence.fit.estimator.has_sandwich
        and not recipe.changes
        and set(failed) - {"collinearity", "sample_size"}
    ):
        low, high = evidence.error_ratios
        if max(high, 1 / low) >= NOTICED_RATIO and not repairs:
            recipe = recipe.setting("HC3 standard errors", cov="HC3")
    if not recipe.phrases:
        return None
    return Plan("combined", tuple(failed), recipe, MEDIAN_REMARK if rescaled else "", follows=True)


def single_plans(evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
    return (plan for kind in REPAIRS for plan in kind.plans(evidence, failed))


def _spread_matters(trial: Trial) -> bool:
    fault = spread_fault(trial)
    return bool(fault and fault.matters)
