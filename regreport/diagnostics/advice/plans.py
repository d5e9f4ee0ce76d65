"""Which repairs to refit: one or more for each cause, and the set that repairs them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regreport.diagnostics.advice.refits import Recipe, apply, robustly
from regreport.diagnostics.diagnosis import spread_fault
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import RepairKind
from regreport.diagnostics.search.error_proposals import transform_proposals
from regreport.diagnostics.search.features import SIMPLE_CURVES
from regreport.diagnostics.search.loop import Search
from regreport.diagnostics.search.repairs import (
    Bend,
    Curve,
    Interaction,
    MeanRepair,
    Repair,
    Serial,
    Skew,
    Spread,
    Tails,
    Transform,
    price,
)
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.search.workspace import orthonormal
from regreport.diagnostics.wording import rows_phrase

MOST_NAMED_ROWS = 40
# Of residual standard deviations: a curve below this is not worth a term in the recommended model.
WORTHWHILE = 0.14
MEDIAN_REMARK = "Its predictions, taken back to the original units, are medians rather than means."


@dataclass(frozen=True)
class Plan:
    kind: RepairKind
    aimed_at: tuple[str, ...]
    recipe: Recipe
    remark: str = ""
    simpler: bool = True  # whether it may be recommended in place of the whole repair if it does as well


def single_plans(evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
    fit = evidence.fit
    start = Recipe(fit.design.formula)
    if "separation" in failed:
        yield Plan(
            "firth",
            ("separation",),
            start.setting(
                "Firth's penalized likelihood", firth=True, solver=None, loss=None, step=None, starts=None
            ),
        )
    if "collinearity" in failed:
        ridge = start.setting("a ridge penalty", penalty="ridge", cov=None)
        yield Plan(
            "ridge",
            ("collinearity",),
            ridge,
            "It steadies the estimates by shrinking them, and gives no p-values.",
        )
    if evidence.obstacle:
        return
    search, state = evidence.search, evidence.diagnosis.best.state
    aims = tuple(name for name in ("linearity", "constant_variance") if name in failed)
    if "linearity" in failed:
        plain = (
            _continued(search, (Bend, Transform)) if state.one(Bend) or state.one(Transform) else search.best
        )
        if repairs := _worthwhile(search, plain):
            kind: RepairKind = (
                "interaction" if all(isinstance(repair, Interaction) for repair in repairs) else "curve"
            )
            yield Plan(kind, ("linearity",), _recipe(evidence, plain, repairs))
    if aims or ("normality" in failed and not state.one(Tails)):
        for transform in state.all(Transform) or transform_proposals(search.trials, search.start)[:1]:
            yield Plan(
                "transform",
                aims or ("normality",),
                _recipe(evidence, search.best, [transform]),
                MEDIAN_REMARK,
            )
    if "constant_variance" in failed and evidence.diagnosis.spread:
        yield Plan(
            "variance", ("constant_variance",), _recipe(evidence, search.best, [Spread(_driver(evidence))])
        )
        if fit.covariance.kind == "classical":
            remark = "The estimates and predictions stay as they are; only the standard errors are repaired."
            yield Plan(
                "errors",
                ("constant_variance",),
                start.setting("HC3 standard errors", cov="HC3"),
                remark,
                False,
            )
    if "outliers" in failed and evidence.strays:
        remark = "It is still scored on the rows that it leaves out."
        if dropped := _dropping(evidence, start):
            yield Plan("outliers", ("outliers",), dropped, remark)
        yield Plan("robust", ("outliers",), robustly(start, fit), simpler=not dropped)
    if "normality" in failed and state.one(Tails):
        yield Plan("robust", ("normality",), _recipe(evidence, search.best, [Tails()]))
    if "independence" in failed and not search.start.space.ordered:
        if not fit.options.cluster:
            phrase = f"standard errors clustered by {fit.options.time}"
            yield Plan("errors", ("independence",), start.setting(phrase, cluster=fit.options.time, cov=None))
    elif "independence" in failed:
        yield Plan("serial", ("independence",), _recipe(evidence, search.best, [Serial()]))
        if fit.covariance.kind != "HAC":
            remark = "The estimates stay as they are; only the standard errors are widened or narrowed."
            yield Plan(
                "errors", ("independence",), start.setting("HAC standard errors", cov="HAC"), remark, False
            )


def whole_plan(evidence: Evidence, failed: Sequence[str]) -> Plan | None:
    """The search's winners that matter and that a formula or an option can express."""
    if evidence.obstacle:
        return None
    search, best = evidence.search, evidence.diagnosis.best
    if best.state.one(Bend):
        best = _continued(search, (Bend,))
    state = best.state
    rescaled = bool(state.one(Transform)) and bool(
        {"linearity", "constant_variance", "normality"} & set(failed)
    )
    repairs: list[Repair] = [*state.all(Transform)] if rescaled else []
    if rescaled or "linearity" in failed:
        repairs += _worthwhile(search, best)
    uneven = "constant_variance" in failed and (not rescaled or _spread_matters(best))
    if flexible := evidence.fit.estimator.takes_error_model:
        # There is one variance model to a fit; what it leaves is a matter for the standard errors.
        repairs += state.all(Spread) if uneven and not evidence.fit.options.variance else []
        repairs += state.all(Serial) if "independence" in failed else []
        repairs += state.all(Tails) if "normality" in failed else []
    recipe = _recipe(evidence, best, repairs)
    if uneven and evidence.fit.options.variance and evidence.fit.covariance.kind == "classical":
        recipe = recipe.setting("HC3 standard errors", cov="HC3")
    # Student-t errors already give far rows little weight, and need no row to be dropped.
    if "outliers" in failed and evidence.strays and Tails() not in repairs:
        recipe = _dropping(evidence, recipe) or (robustly(recipe, evidence.fit) if flexible else recipe)
    if not recipe.phrases:
        return None
    return Plan("combined", tuple(failed), recipe, MEDIAN_REMARK if rescaled else "")


def _spread_matters(trial: Trial) -> bool:
    fault = spread_fault(trial)
    return bool(fault and fault.matters)


def _continued(search: Search, banned: tuple[type[Repair], ...]) -> Trial:
    return Search(search.trials, search.given, (*banned, Skew), rivals=1).best


def _driver(evidence: Evidence) -> str | None:
    """For a spread that was found by way of a transform, the predicted value."""
    spread = evidence.diagnosis.best.state.one(Spread)
    return spread.driver if spread and not evidence.diagnosis.best.state.one(Transform) else None


def _worthwhile(search: Search, trial: Trial) -> list[MeanRepair]:
    """Curves first, so that an interaction is written with the variables as the curves leave them."""
    trials, state = search.trials, trial.state
    sizes = {
        r: trials(state.minus(r)).addition(trials.columns_of(r, state)).size for r in state.all(MeanRepair)
    }
    least = min(WORTHWHILE, max(sizes.values(), default=0))
    kept = [
        repair for repair, size in sizes.items() if size >= (WORTHWHILE if state.one(Transform) else least)
    ]
    return sorted(kept, key=lambda repair: isinstance(repair, Interaction))


def _recipe(evidence: Evidence, trial: Trial, repairs: Sequence[Repair]) -> Recipe:
    recipe = Recipe(evidence.fit.design.formula)
    alone = [
        r.variable
        for r in repairs
        if isinstance(r, Curve) and r.shape in SIMPLE_CURVES and _suffices(trial, r)
    ]
    for repair in repairs:
        recipe = apply(recipe, repair, evidence.fit, trial.space, alone)
    return recipe


def _suffices(trial: Trial, curve: Curve) -> bool:
    """Whether x adds nothing once its curve is in: the Wald statistic of its coefficient in the trial."""
    space = trial.space
    others = [f.columns for name, f in space.features.items() if name != curve.variable]
    others += [space.columns_of(r) for r in trial.state.all(MeanRepair) if isinstance(r, Curve | Interaction)]
    weigh, basis, residuals = trial.local
    rest = orthonormal(weigh(np.hstack([np.ones((len(space), 1)), *others])))
    own = orthonormal(weigh(space.features[curve.variable].columns), rest)
    fitted = sum(weigh(trial.predictor[:, [k]]).reshape(len(residuals), -1)[:, k] for k in range(space.width))
    noise = residuals @ residuals / max(len(residuals) - basis.shape[1], 1) if trial.errors else 1.0
    gain = float(np.sum((own.T @ fitted) ** 2) / noise) / 2
    return gain < max(price(1, 0.05), len(residuals) * 0.05**2 / 2)


def _dropping(evidence: Evidence, recipe: Recipe) -> Recipe | None:
    strays, fit = evidence.strays, evidence.fit
    if strays is None or len(strays.rows) > MOST_NAMED_ROWS:
        return None
    if strays.in_sample and len(evidence.search.start.space) < fit.dataset.rows_used:
        return None
    dropped = (*fit.options.drop_rows, *strays.rows)
    return recipe.setting(f"a fit without {rows_phrase(sorted(dropped))}", drop_rows=dropped)
