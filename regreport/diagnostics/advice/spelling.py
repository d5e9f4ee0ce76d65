"""The search's curves and interactions, as terms of a formula."""

from dataclasses import replace

import numpy as np

from regreport.design.bases import BASES
from regreport.design.expressions import Call, Expression, parse_expression, quote, spell, variables_of
from regreport.design.formula import Formula
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.search.causes import Curve, Interaction, Intercept, MissedTerm, price
from regreport.diagnostics.search.features import MOST_CODES
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.search.workspace import Workspace, orthonormal

SIMPLE_TERMS = {"log": "log({})", "inverse": "I(1 / {})", "sqrt": "sqrt({})"}
KEPT_ALPHA, KEPT_SIZE = 0.05, 0.05  # a variable stays beside its curve if it adds this surely, and this much


def with_terms(recipe: Recipe, trials: Trials, trial: Trial) -> Recipe:
    """Curves first, so that an interaction is written with the variables as the curves leave them."""
    for curve in sorted(trial.state.all(Curve), key=lambda curve: curve.shape != "log"):
        alone = curve.shape in SIMPLE_TERMS and suffices(trials, trial, curve)
        recipe = with_curve(recipe, trial.space, curve, alone)
    for term in trial.state.all(Interaction):
        recipe = with_interaction(recipe, trial.space, (term.first, term.second))
    if trial.state.one(Intercept):
        recipe = recipe.plus(
            "curve", "intercept", formula=replace(recipe.formula, intercept=True, written=None)
        )
    return recipe


def with_curve(recipe: Recipe, space: Workspace, curve: Curve, alone: bool) -> Recipe:
    what, formula = _curved(recipe.formula, curve, space, alone)
    return recipe.plus("curve", what, curve.variable, formula=formula)


def with_interaction(recipe: Recipe, space: Workspace, names: tuple[str, str]) -> Recipe:
    formula = recipe.formula
    pair = _interacting(formula, space, names)
    mains = [(f,) for f in pair if not any(variables_of(*t) == variables_of(f) for t in formula.terms)]
    return recipe.plus(
        "interaction", "interaction", *names, formula=formula.with_terms([*formula.terms, *mains, pair])
    )


def _curved(formula: Formula, curve: Curve, space: Workspace, alone: bool) -> tuple[str, Formula]:
    carrier = space.features[curve.variable].expression
    inner, name = spell(carrier), curve.variable
    uses = [(factor, term) for term in formula.terms for factor in term if variables_of(factor) == (name,)]

    def spanned(factor: Expression) -> bool:
        """The carrier, or a power or basis of it, for which a wider basis stands in."""
        while (
            isinstance(factor, Call)
            and factor != carrier
            and factor.function in (*BASES, "I", "^", "scale", "center")
        ):
            factor = factor.arguments[0]
        return factor == carrier

    def replacing(text: str) -> Formula:
        new = parse_expression(text, str)
        terms = [tuple(dict.fromkeys(new if spanned(f) else f for f in term)) for term in formula.terms]
        return formula.with_terms([*terms, (new,)])

    def adding(*texts: str) -> Formula:
        return formula.with_terms([*formula.terms, *((parse_expression(text, str),) for text in texts)])

    if text := SIMPLE_TERMS.get(curve.shape):
        if alone and all(factor == carrier for factor, _ in uses):
            return "logs" if curve.shape == "log" else f"{curve.shape} scale", replacing(text.format(inner))
        return f"{curve.shape} curve", adding(text.format(inner))
    # A spline with nearly a column for each whole value is those levels in disguise.
    own = space.features[name]
    is_levels = curve.shape == "cr" and own.distinct <= curve.size + 2 and not np.any(own.values % 1)
    if curve.shape == "factor" or (is_levels and curve.size > MOST_CODES):
        return "levels", replacing(f"factor({inner})")
    if curve.shape == "step":
        return "step", adding(f"I({inner} > {repr(curve.at).removesuffix('.0')})")
    if curve.shape == "knots":
        knots = ", ".join(f"{knot:.15g}" for knot in space.features[name].wide_knots(curve.size))
        return "spline", replacing(f"cr({inner}, knots=[{knots}])")
    if curve.shape == "cr":
        return "spline", replacing(f"cr({inner}, df={curve.size})")
    has_basis = any(getattr(factor, "function", "") in set(BASES) - {"poly"} for factor, _ in uses)
    if formula.intercept and not has_basis and all(len(term) == 1 for _, term in uses):
        return "quadratic", replacing(f"poly({inner}, 2)")
    return "quadratic", adding(f"I({inner}^2)")


def suffices(trials: Trials, trial: Trial, curve: Curve) -> bool:
    """Whether x adds nothing once its curve is in: the Wald statistic of its coefficient in the trial."""
    space = trial.space
    others = [f.columns for name, f in space.features.items() if name != curve.variable]
    others += [
        trials.columns_of(r, trial.state)
        for r in trial.state.all(MissedTerm)
        if isinstance(r, Curve | Interaction)
    ]
    weigh, basis, residuals = trial.local
    rest = orthonormal(weigh(np.hstack([np.ones((len(space), 1)), *others])))
    own = orthonormal(weigh(space.features[curve.variable].columns), rest)
    fitted = sum(weigh(trial.predictor[:, [k]]).reshape(len(residuals), -1)[:, k] for k in range(space.width))
    noise = residuals @ residuals / max(len(residuals) - basis.shape[1], 1) if trial.errors else 1.0
    gain = float(np.sum((own.T @ fitted) ** 2) / noise) / 2
    return gain < max(price(1, KEPT_ALPHA), len(residuals) * KEPT_SIZE**2 / 2)


def _interacting(formula: Formula, space: Workspace, names: tuple[str, str]) -> tuple[Expression, ...]:
    """The variables as the formula now has them. One with a basis gives its straight line, which would
    overlap with the basis if every level had one: so only the second of two levels does."""
    own = {name: _main_effect(formula, space, name) for name in names}
    curved = [name for name in names if getattr(own[name], "function", "") in BASES]
    for name in names if curved else ():
        if space.features[name].is_factor:
            levels = space.frame[name].dropna().unique()
            if len(levels) > 2 or not all(
                isinstance(level, str) and repr(level)[1:-1] == level for level in levels
            ):
                return tuple(own.values())
            own[name] = parse_expression(f"I({quote(name)} == {max(levels)!r})", str)
    return tuple(space.features[name].expression if name in curved else own[name] for name in names)


def _main_effect(formula: Formula, space: Workspace, name: str) -> Expression:
    own = [term[0] for term in formula.terms if len(term) == 1 and variables_of(*term) == (name,)]
    return own[0] if len(own) == 1 else space.features[name].expression
