"""A repair of the search, as the formula and options that make it in a real fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from regreport.core.options import variance_option
from regreport.design.bases import BASES
from regreport.design.expressions import Call, Expression, parse_expression, spell, variables_of
from regreport.design.formula import Formula
from regreport.diagnostics.search.repairs import (
    Constant,
    Curve,
    Interaction,
    Repair,
    Serial,
    Spread,
    Tails,
    Transform,
)
from regreport.diagnostics.search.workspace import Workspace
from regreport.inference.fit import Fit

SIMPLE_TERMS = {
    "log": ("logarithm", "a logarithmic curve", "log({})"),
    "inverse": ("inverse", "an inverse curve", "I(1 / {})"),
    "sqrt": ("square root", "a square-root curve", "sqrt({})"),
}


@dataclass(frozen=True)
class Change:
    phrase: str
    options: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Recipe:
    """A model in the making: its formula so far, and each change from the user's."""

    formula: Formula
    steps: tuple[Change, ...] = ()

    @property
    def changes(self) -> dict[str, Any]:
        return {name: value for step in self.steps for name, value in step.options}

    @property
    def phrases(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step.phrase for step in self.steps))

    @property
    def key(self) -> tuple[object, ...]:
        return self.formula.expanded, frozenset(self.changes.items())

    def setting(self, phrase: str, **options: Any) -> "Recipe":
        return self.then(Recipe(self.formula, (Change(phrase, tuple(options.items())),)))

    def rewritten(self, phrase: str, formula: Formula) -> "Recipe":
        return self.then(Recipe(formula, (Change(phrase),)))

    def then(self, later: "Recipe") -> "Recipe":
        """A later setting of an option takes the place of the earlier one, and of its phrase."""
        kept = [step for step in self.steps if not (step.options and step.options[0][0] in later.changes)]
        return Recipe(later.formula, (*kept, *later.steps))


def apply(recipe: Recipe, repair: Repair, fit: Fit, space: Workspace, alone: Sequence[str] = ()) -> Recipe:
    """`alone` names the variables whose curve does the job without the variable itself."""
    formula = recipe.formula
    match repair:
        case Curve():
            return recipe.rewritten(*_curved(formula, repair, space, repair.variable in alone))
        case Constant():
            return recipe.rewritten("an intercept", Formula(formula.response, formula.terms, True))
        case Interaction(first=first, second=second):
            pair = (_main_effect(formula, space, first), _main_effect(formula, space, second))
            mains = [
                (factor,)
                for factor in pair
                if not any(variables_of(*t) == variables_of(factor) for t in formula.terms)
            ]
            return recipe.rewritten(
                f"an interaction of {first} with {second}", formula.with_terms([*formula.terms, *mains, pair])
            )
        case Transform():
            phrase, text = _transformed(spell(formula.response), repair)
            return recipe.rewritten(phrase, formula.with_response(parse_expression(text, str)))
        case Spread(driver=driver):
            return recipe.setting(
                f"weights for a spread that follows {driver or 'the predicted value'}",
                variance=variance_option(driver),
            )
        case Serial():
            return recipe.setting(
                "AR(1) errors", ar1=True, **({"cov": None} if fit.options.cov == "HAC" else {})
            )
        case Tails():
            return recipe.setting("Student-t errors", robust="t", **_sandwich(fit))
    return recipe


def robustly(recipe: Recipe, fit: Fit) -> Recipe:
    return recipe.setting(
        "a robust fit, which gives outlying rows little or no weight", robust="mm", **_sandwich(fit)
    )


def _sandwich(fit: Fit) -> dict[str, None]:
    return {"cov": None} if fit.options.cov == "classical" else {}


def _main_effect(formula: Formula, space: Workspace, name: str) -> Expression:
    """The variable as the formula now has it, where that is one column or a factor."""
    own = [term[0] for term in formula.terms if len(term) == 1 and variables_of(*term) == (name,)]
    return (
        own[0]
        if len(own) == 1 and getattr(own[0], "function", "") not in BASES
        else space.features[name].expression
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

    if curve.shape in SIMPLE_TERMS:
        noun, phrase, text = SIMPLE_TERMS[curve.shape]
        if alone and all(factor == carrier for factor, _ in uses):
            return f"the {noun} of {name} in its place", replacing(text.format(inner))
        return f"{phrase} in {name}", adding(text.format(inner))
    if curve.shape == "exp":
        origin = space.features[name].origin
        centred = f"({inner} {'-' if origin > 0 else '+'} {abs(origin):.15g})" if origin else inner
        return f"an exponential curve in {name}", adding(f"exp({curve.at:.15g} * {centred})")
    if curve.shape == "step":
        return f"a step in {name}", adding(f"I({inner} > {repr(curve.at).removesuffix('.0')})")
    if curve.shape == "knots":
        knots = ", ".join(f"{knot:.15g}" for knot in space.features[name].wide_knots(curve.size))
        return f"a spline in {name}", replacing(f"cr({inner}, knots=[{knots}])")
    if curve.shape == "cr":
        return f"a spline in {name}", replacing(f"cr({inner}, df={curve.size})")
    phrase = f"a {'quadratic' if curve.size == 2 else 'cubic'} curve in {name}"
    has_basis = any(
        getattr(factor, "function", "") in ("bs", "cr", "gaussian", "sigmoid") for factor, _ in uses
    )
    if formula.intercept and not has_basis and all(len(term) == 1 for _, term in uses):
        return phrase, replacing(f"poly({inner}, {curve.size})")
    return phrase, adding(*(f"I({inner}^{power})" for power in range(2, curve.size + 1)))


def _transformed(response: str, transform: Transform) -> tuple[str, str]:
    """A phrase and the new response, which rises with the old so that signs keep their meaning."""
    inner = f"{response} + {transform.shift:.12g}" if transform.shift else response
    base, name = (f"({inner})" if transform.shift else inner), inner.replace("`", "")
    if transform.power == 0:
        return f"the logarithm of {name}", f"log({inner})"
    if transform.power == 0.5:
        return f"the square root of {name}", f"sqrt({inner})"
    if transform.power == -1:
        return f"the (negated) inverse of {name}", f"I(-1 / {base})"
    return (
        f"the power {transform.power:g} of {name}",
        f"I({'-' * (transform.power < 0)}{base}^{transform.power:g})",
    )
