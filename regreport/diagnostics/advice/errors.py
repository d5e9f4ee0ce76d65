"""The errors stage: declare the structure, then weights or a robust fit where they clearly gain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from regreport.core.options import variance_option
from regreport.design.expressions import variables_of
from regreport.design.formula import RandomTerm
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.refits import Refit, is_declarable
from regreport.diagnostics.checks.catalogue import LONE_ROWS
from regreport.diagnostics.measures.consequences import error_ratios
from regreport.diagnostics.search.causes import Cause, Skew, Spread, Tails, Transform
from regreport.diagnostics.structure.ties import Tie
from regreport.diagnostics.thresholds import (
    CLEAR_GAIN,
    ERROR_RATIO,
    FEW_GROUPS,
    MANY_CLUSTERS,
    NOTICED_RATIO,
    ROWS_FOR_TAILS,
    SKEWNESS,
    WEIGHTS_GAIN,
)
from regreport.inference.fit import Fit


def error_models(model: Refit) -> Iterator[Recipe]:
    """The most thorough first."""
    evidence, fit = model.evidence, model.fit
    declared = list(declarations(model))
    # No other errors would be right while a tie goes undeclared.
    if model.fails("independence") and not (declared or model.fails("outliers")):
        return
    for recipe in declared or [model.recipe]:
        best = recipe
        if fit.estimator.takes_error_model and not evidence.obstacle:
            best = _resisting(model, best)
            best = best if declared or best.steps > 1 else _weighted(model, best)
        if best != recipe:
            yield best
        is_doubted = any(
            "uncertainty" in model.judgements[name].harms
            for name in model.failed
            if name not in ("linearity", "sample_size")
        )
        if not declared and (is_doubted or "family" in recipe.options) and _are_errors_off(model, is_doubted):
            yield with_sandwich(recipe)
        yield recipe


def declarations(model: Refit) -> Iterator[Recipe]:
    """The ways to allow for what ties the errors, the usual one first."""
    fit, recipe, evidence = model.fit, model.recipe, model.evidence
    if not model.fails("independence"):
        return
    if (time := fit.options.time) and model.judgements["independence"].terms == (time,):
        if evidence.space.ordered:
            yield from _along(recipe, fit, time)
        elif not fit.options.cluster:
            yield _clustered(recipe, fit, [time], fit.dataset.sample[time].nunique())
        return
    if not (evidence.ties and (tie := evidence.ties[0]).fails and is_declarable(fit, tie)):
        return
    if evidence.category and evidence.category.are_groups:
        return
    if tie.kind == "order" and (not tie.by[1:] or _is_short_series(fit, tie)):
        yield from _along(recipe, fit, tie.by[0], tie.is_panel or bool(tie.by[1:]))
    elif (
        tie.slope or recipe.formula.random or (tie.by[1:] and tie.groups and fit.estimator.takes_error_model)
    ):
        yield with_random_term(recipe, tie)  # a mixed model takes no other kind of errors
    else:
        sizes = {name: fit.dataset.sample[name].nunique() for name in tie.by}
        names = [tie.by[0] if tie.kind == "order" else max(sizes, key=sizes.__getitem__)]
        first, further = fit.dataset.roles.cluster, evidence.structure.further
        if first and fit.dataset.sample.groupby(first, observed=True)[names[0]].nunique().max() > 1:
            names.insert(0, first)
        elif further and further[0].fails and further[0] is not tie and is_declarable(fit, further[0]):
            names.append(further[0].column)
        if tie.by_design or not tie.by[1:] or sizes[names[0]] >= FEW_GROUPS:
            yield _clustered(recipe, fit, names, fit.dataset.sample[names[0]].nunique())


def _is_short_series(fit: Fit, tie: Tie) -> bool:
    """Too few years to cluster by. They can serve as the time, if the file has their months in order."""
    moments = fit.dataset.sample.sort_index().set_index(list(tie.by)).index
    return bool(moments.levshape[0] < FEW_GROUPS and moments.is_monotonic_increasing)


def _along(recipe: Recipe, fit: Fit, time: str, is_tied: bool = False) -> Iterator[Recipe]:
    if fit.estimator.takes_error_model and not (fit.options.ar1 or is_tied):
        yield recipe.plus(
            "serial", "ar1", time, time=time, ar1=True, **({"cov": None} if fit.options.cov == "HAC" else {})
        )
    if fit.covariance.kind != "HAC":
        yield recipe.plus("errors", "hac", time, time=time, cov="HAC")


def _clustered(recipe: Recipe, fit: Fit, names: Sequence[str], groups: int) -> Recipe:
    """With few clusters the usual errors are too small, and CR2 is not."""
    is_plain = (
        fit.covariance.kind not in ("none", "survey")
        and fit.outcome.width == 1
        and fit.solution.bread is None
        and not fit.options.did
    )
    cov = "CR2" if groups < MANY_CLUSTERS and is_plain and not names[1:] else None
    what = "folds" if fit.covariance.kind == "none" else "cluster"
    return recipe.plus("errors", what, *names, cluster=",".join(names), cov=cov)


def with_random_term(recipe: Recipe, tie: Tie) -> Recipe:
    random, slope = recipe.formula.random, tie.slope
    if slope and not slope.is_nested:
        # The slope is that of the predictor as the scale stage left it.
        own = (term for term in recipe.formula.terms if variables_of(*term) == slope.term.variables)
        factors = next(
            (term for term in own if getattr(term[0], "function", "") == "log"), slope.term.factors
        )
        freed = replace(slope.random, slopes=(*slope.random.slopes, factors))
        terms = tuple(freed if term == slope.random else term for term in random)
        what, names = "random slope", (slope.term.variables[0], tie.column)
    else:
        terms = (*random, slope.freed if slope else RandomTerm(tie.by))
        what, names = "random intercept", (":".join(terms[-1].by), "")
    return recipe.plus(
        "mixed", what, *filter(None, names), formula=replace(recipe.formula, random=terms, written=None)
    )


def with_sandwich(recipe: Recipe) -> Recipe:
    return recipe.plus("errors", "hc3", cov="HC3")


def with_weights(recipe: Recipe, driver: str | None) -> Recipe:
    return recipe.plus("variance", "weights", *filter(None, [driver]), variance=variance_option(driver))


def with_robust_fit(recipe: Recipe, fit: Fit, method: str) -> Recipe:
    return recipe.plus(
        "robust", method, robust=method, **({"cov": None} if fit.options.cov == "classical" else {})
    )


def _are_errors_off(model: Refit, is_doubted: bool) -> bool:
    """Those of the focus, where there is one. Robust errors are themselves noisy, so without a failed check
    they must differ by more."""
    fit = model.fit
    if fit.covariance.kind != "classical" or not fit.estimator.has_sandwich or model.evidence.obstacle:
        return False
    own = [
        column for term in fit.design.terms if fit.options.focus in term.variables for column in term.columns
    ]
    own = [] if fit.family.parts and is_doubted else own  # an answer that joins two parts leans on them all
    low, high = error_ratios(fit, fit.covariance_as("HC3").errors, own)
    return max(high, 1 / low) >= NOTICED_RATIO if is_doubted else bool(own) and high >= ERROR_RATIO


def _gain(model: Refit, cause: Cause) -> float:
    best, trials = model.evidence.diagnosis.best, model.evidence.search.trials
    return (best.log_likelihood - trials(best.state.minus(cause)).log_likelihood) / len(best.space)


def _weighted(model: Refit, recipe: Recipe) -> Recipe:
    """Weights that a search chose can manufacture significance beside clusters or fixed effects, and they
    move the estimates of a mean that is still wrong."""
    fit, state = model.fit, model.evidence.diagnosis.best.state
    slight = model.evidence.diagnosis.mean
    is_safe = not (
        fit.options.cluster
        or fit.options.variance
        or model.fails("linearity")
        or (slight and any(fit.options.focus in term.slot for term in slight.causes))
        or state.one(Transform)
        or "transform" in recipe.kinds
        or len(fit.sample) < ROWS_FOR_TAILS
        or any(
            len(t.columns) >= MANY_LEVELS - 1 and fit.design.evaluator.is_factor(t.factors[0])
            for t in fit.design.terms
        )
    )
    spread = state.one(Spread)
    is_gain = is_safe and spread and model.fails("constant_variance") and _gain(model, spread) >= WEIGHTS_GAIN
    return with_weights(recipe, spread.driver) if spread and is_gain else recipe


def _resisting(model: Refit, recipe: Recipe) -> Recipe:
    """A robust fit describes the bulk. In a long tail, or beside a pile, the far rows are part of the
    point."""
    evidence, diagnosis = model.evidence, model.evidence.diagnosis
    state, strays = diagnosis.best.state, evidence.strays
    is_skewed = (
        state.one(Skew)
        or state.one(Transform)
        or (diagnosis.shape and abs(diagnosis.shape.skewness) > SKEWNESS)
    )
    if model.fit.options.robust or evidence.space.pile is not None:
        return recipe
    if model.fails("outliers") and strays:
        is_few, pull = len(strays.rows) <= LONE_ROWS, strays.pull
        # On top of other repairs, only for a row or two that plainly do not belong.
        is_doubtful = state.one(Tails) or model.fails("linearity") or len(evidence.space) < ROWS_FOR_TAILS
        is_plain = is_few and not (recipe.repairs and is_doubtful)
        is_called_for = (is_plain or not (is_skewed or recipe.repairs)) and (
            pull.moves_estimate or pull.noise_ratio >= ERROR_RATIO
        )
        return (
            with_robust_fit(recipe, model.fit, "t" if state.one(Tails) and not state.set_aside else "mm")
            if is_called_for
            else recipe
        )
    tails = None if recipe.repairs or is_skewed or model.fit.options.focus else state.one(Tails)
    is_gain = tails and model.fails("normality") and _gain(model, tails) >= CLEAR_GAIN
    return with_robust_fit(recipe, model.fit, "t") if is_gain else recipe
