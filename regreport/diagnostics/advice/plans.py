"""Which repairs to refit: one or more for each cause, and the set that repairs them all."""

from collections.abc import Iterator, Sequence

from regreport.diagnostics.diagnosis import spread_fault
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.repairs.base import Repair, spelled
from regreport.diagnostics.repairs.bend import Bend
from regreport.diagnostics.repairs.catalogue import REPAIRS
from regreport.diagnostics.repairs.outliers import dropping, robustly
from regreport.diagnostics.repairs.recipe import Plan
from regreport.diagnostics.repairs.serial import Serial
from regreport.diagnostics.repairs.shape import Skew, Tails
from regreport.diagnostics.repairs.spread import Spread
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
    state = best.state
    rescaled = bool(state.one(Transform)) and bool(
        {"linearity", "constant_variance", "normality"} & set(failed)
    )
    repairs: list[Repair] = [*state.all(Transform)] if rescaled else []
    if rescaled or "linearity" in failed:
        repairs += worthwhile(search.trials, best)
    uneven = "constant_variance" in failed and (not rescaled or _spread_matters(best))
    if flexible := evidence.fit.estimator.takes_error_model:
        # There is one variance model to a fit; what it leaves is a matter for the standard errors.
        repairs += state.all(Spread) if uneven and not evidence.fit.options.variance else []
        repairs += state.all(Serial) if "independence" in failed else []
        repairs += state.all(Tails) if "normality" in failed else []
    recipe = spelled(evidence, best, repairs)
    if uneven and evidence.fit.options.variance and evidence.fit.covariance.kind == "classical":
        recipe = recipe.setting("HC3 standard errors", cov="HC3")
    # Student-t errors already give far rows little weight, and need no row to be dropped.
    if "outliers" in failed and evidence.strays and Tails() not in repairs:
        recipe = dropping(evidence, recipe) or (robustly(recipe, evidence.fit) if flexible else recipe)
    if not recipe.phrases:
        return None
    return Plan("combined", tuple(failed), recipe, MEDIAN_REMARK if rescaled else "")


def single_plans(evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
    return (plan for kind in REPAIRS for plan in kind.plans(evidence, failed))


def _spread_matters(trial: Trial) -> bool:
    fault = spread_fault(trial)
    return bool(fault and fault.matters)
