"""The scale stage: whether the response is logged, and which predictors are."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from regreport.core.errors import RegreportError
from regreport.design.expressions import Expression, Variable, parse_expression, quote, spell, variables_of
from regreport.diagnostics.advice.contest import Candidate, Contest
from regreport.diagnostics.advice.guards import ratios
from regreport.diagnostics.advice.recipe import Recipe, refit
from regreport.diagnostics.advice.refits import Refit, Workshop
from regreport.diagnostics.advice.shape import extra_steps, noise_of, shaped, terms_left
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.search.causes import (
    Curve,
    Interaction,
    MissedTerm,
    Spread,
    State,
    Tails,
    Transform,
)
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.outlier_proposals import FAR
from regreport.diagnostics.thresholds import SLIGHT_GAIN, WILD
from regreport.inference.fit import Fit

OF_SCALE = ("linearity", "constant_variance", "normality", "outliers")
WIDE_IN_LOGS, WIDE_RESPONSE = 1.0, 1.5  # over a narrower range, a logarithm is all but straight
LONGEST_SCALE, LONG_TAIL = 20, 2.5  # in steps; a skewness
LAST = 9  # in rank


def scales(workshop: Workshop, model: Refit) -> list[Recipe]:
    """The winner of a small menu, then the best with the response logged and the best without. Each scale
    competes with the terms that suit it."""
    evidence, typed = model.evidence, workshop.typed.fit
    is_open = model.fails(*OF_SCALE, "independence") or model.recipe.repairs
    if evidence.obstacle or not (model.fails("linearity") if model.fit.estimator.is_causal else is_open):
        return [model.recipe]
    contest, noise = Contest(evidence), noise_of(evidence)
    aside = noise.minus(*noise.all(Spread), *noise.all(Tails))
    most = terms_left(model.recipe, evidence) * model.fails("linearity")
    terms = shaped(contest, evidence, noise, most, is_needed=True).state.all(MissedTerm)
    menu = [_entered(contest, model.recipe, evidence, State((*aside.causes, *terms)), 0)]
    # Weights rival a logarithm only where the mean is right as it is, and spans no orders of magnitude.
    if noise != aside and not (evidence.diagnosis.best.state.one(MissedTerm) or _spans_magnitudes(model.fit)):
        menu.append(_entered(contest, model.recipe, evidence, State((*noise.causes, *terms)), 0))
    for rank, recipe in enumerate(_menu(model), 1):
        with suppress(RegreportError, np.linalg.LinAlgError):
            other = workshop.evidence_of(refit(typed, recipe, typed.dataset))
            if other.obstacle == "perfect":
                return [recipe]
            if not other.obstacle and np.array_equal(other.space.places, evidence.space.places):
                state = shaped(contest, other, aside, terms_left(recipe, other)).state
                if not _logs_in_vain(recipe, state, evidence):
                    menu.append(_entered(contest, recipe, other, state, rank))
    logged = [c for c in menu if c.recipe and c.recipe.has("log")]
    plain = [c for c in menu if c.recipe and "transform" not in c.recipe.kinds]
    winners = [contest.simplest(part).recipe for part in (menu, logged, plain) if part]
    # Under a log link, a long tail can send predictions wild that its logarithm would hold.
    first, tamed = winners[0] and workshop(winners[0]), [c for c in menu if c.recipe and c.recipe.logged]
    if tamed and first and not first.recipe.logged and ratios(workshop.typed, first)[0] > WILD:
        winners.insert(0, contest.simplest(tamed).recipe)
    return list(dict.fromkeys(filter(None, [*winners, model.recipe])))


def _entered(contest: Contest, recipe: Recipe, evidence: Evidence, state: State, rank: float) -> Candidate:
    """Each is fitted without the outliers, so that none gains by bending to them. Where they are still far
    out, or the errors need a model, that is one more step."""
    trials, terms = evidence.search.trials, state.all(MissedTerm)
    trial, is_modelled = trials(state), bool(state.one(Spread) or state.one(Tails))
    is_far = not trial.kept.all() and (
        trial.spread is None or abs(trial.standardized[~trial.kept]).max() > FAR
    )
    steps = recipe.steps + recipe.has("sqrt") + bool(is_far or is_modelled)
    steps += sum(1 + extra_steps(trials, trial, term) for term in terms)
    # A quadratic in a logarithm is one change to that predictor.
    curved = {curve.variable for curve in state.all(Curve) if curve.shape == "poly"}
    steps -= not recipe.has("log") and bool(recipe.logged) and set(recipe.logged) <= curved
    # At a tie, the logarithms of predictors are plainer than a curve, and any scale than an interaction.
    has_curve = any(getattr(term, "shape", "") != "log" for term in terms)
    rank = (rank or (LAST if is_far or is_modelled else 1.5 * has_curve)) + LAST * bool(
        state.one(Interaction)
    )
    found = contest.enter(evidence.fit, trial, steps, rank)
    # A model of the errors is fitted to every row, and so is flattered.
    return replace(found, recipe=recipe, densities=found.densities - 2 * SLIGHT_GAIN * is_modelled)


def _logs_in_vain(recipe: Recipe, state: State, typed: Evidence) -> bool:
    """A predictor's logarithm that needs a curve too has done nothing, unless it drew in a long tail."""
    curved = (curve.variable for curve in state.all(Curve) if curve.variable in recipe.logged)
    return not recipe.has("log") and not all(typed.space.features[name].is_skewed for name in curved)


def _can_transform(fit: Fit) -> bool:
    """Groups' effects are fitted again on the new scale, but an offset would lose its meaning."""
    scale = fit.outcome.scale
    is_plain = scale is not None and not scale.curved and not fit.design.formula.offsets
    has_level = fit.problem.has_constant or fit.options.absorb
    return bool(fit.family.least_squares and is_plain and has_level and not fit.estimator.is_causal)


def _spans_magnitudes(fit: Fit) -> bool:
    y = fit.problem.sample.y
    low, high = np.quantile(y, [0.1, 0.9])
    return bool(_can_transform(fit) and y.min() > 0 and high > 10 * low)


def _signs_of_scale(model: Refit) -> Sequence[str]:
    """Beside groups' own effects a few far rows say little, and a missing random slope passes for a fan."""
    if any(tie.slope and tie.fails for tie in model.evidence.ties):
        return ("linearity",)
    return ("linearity", "constant_variance") if model.fit.design.groups else OF_SCALE


def _menu(model: Refit) -> Iterator[Recipe]:
    """The plainer first. A skewed predictor beside a logged response is safer logged too."""
    recipe, space, kind = model.recipe, model.evidence.space, model.evidence.response_kind
    sizes = [own for own in space.features.values() if _is_size(model, own)]
    skewed = [own for own in sizes if own.is_skewed]
    # A few whole values that are not skewed, such as years of school, are steps rather than sizes.
    wide = [own for own in sizes if own.is_skewed or not _is_steps(own)]
    yield from dict.fromkeys(_with_logs(recipe, names) for names in (skewed, wide) if names)
    is_bounded = kind and kind.name in ("share", "rating", "binary")
    y, power = model.fit.problem.sample.y, model.evidence.diagnosis.best.state.one(Transform)
    if not (_can_transform(model.fit) and model.fails(*_signs_of_scale(model))) or is_bounded:
        return
    if y.min() > 0 and y.max() > WIDE_RESPONSE * y.min():
        logged = with_power(recipe, Transform(0))
        yield from dict.fromkeys(_with_logs(logged, names) for names in (skewed, [], wide))
    if power == Transform(0.5):  # halfway, for where neither end will do
        yield with_power(recipe, Transform(0.5))


def with_power(recipe: Recipe, transform: Transform) -> Recipe:
    """It rises with the response, so that signs keep their meaning."""
    inner, power = spell(recipe.formula.response), transform.power
    inner += f" + {transform.shift:.12g}" if transform.shift else ""
    base = f"({inner})" if transform.shift else inner
    named = {0: f"log({inner})", 0.5: f"sqrt({inner})", -1: f"I(-1 / {base})"}
    text = named.get(power, f"I({'-' if power < 0 else ''}{base}^{power:g})")
    formula, name = recipe.formula.with_response(parse_expression(text, str)), inner.replace("`", "")
    if transform in (Transform(0), Transform(0.5)):
        return recipe.plus("transform", "sqrt" if power else "log", name, formula=formula)
    return recipe.plus("transform", "power", name, f"{power:g}", formula=formula)


def _is_size(model: Refit, feature: Feature) -> bool:
    """An amount with a wide range."""
    fit, name, values = model.fit, feature.name, feature.values
    return bool(
        fit.dataset.columns[name].kind == "number"
        and fit.design.factors_of(name) == [Variable(name)]
        and name not in (*model.evidence.structure.codes, *variables_of(*fit.design.formula.varying))
        and feature.distinct > 2
        and not feature.takes("factor", 1)
        and (np.ptp(np.log(values)) > WIDE_IN_LOGS if feature.is_positive else _has_long_tail(feature))
    )


def _has_long_tail(feature: Feature) -> bool:
    return bool(feature.values.min() == 0 and feature.skewness > LONG_TAIL)


def _is_steps(feature: Feature) -> bool:
    return bool(np.ptp(feature.values) < LONGEST_SCALE and not np.any(feature.values % 1))


def _with_logs(recipe: Recipe, sizes: Sequence[Feature]) -> Recipe:
    """A shifted logarithm would depend on the units, so a size that can be zero gets its root."""
    for what, function, is_positive in (("logs", "log", True), ("roots", "sqrt", False)):
        if names := [own.name for own in sizes if own.is_positive == is_positive]:
            new: dict[Expression, Expression] = {
                Variable(name): parse_expression(f"{function}({quote(name)})", str) for name in names
            }
            terms = (tuple(new.get(factor, factor) for factor in term) for term in recipe.formula.terms)
            recipe = recipe.plus("curve", what, *names, formula=recipe.formula.with_terms(terms))
    return recipe
