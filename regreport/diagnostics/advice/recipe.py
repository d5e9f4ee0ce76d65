"""A repaired model, as the formula and the options that `regreport fit` takes."""

from dataclasses import dataclass, replace
from typing import Any

from regreport.data.dataset import Dataset
from regreport.data.subsets import with_roles
from regreport.design.expressions import parse_expression, quote, variables_of
from regreport.design.formula import Formula
from regreport.design.loading import kept_rows, without_rows
from regreport.estimators.designs.panel import fixed_effects
from regreport.inference.fit import Fit, fit_model
from regreport.inference.hypotheses import with_hypotheses_of
from regreport.inference.pooling import fit_as_asked

OF_PREDICTORS = ("logs", "roots")  # a root stands in for the logarithm of a size that can be zero
LOGARITHMS = ("log", *OF_PREDICTORS)
# Each kind of repair, with the checks that it is aimed at.
AIMS = {
    "did": ("staggered_timing", "independence"),
    "levels": ("independence", "linearity", "constant_variance", "normality"),
    "firth": ("separation",),
    "family": (
        "response_type",
        "dispersion",
        "proportional_odds",
        "distribution",
        "linearity",
        "constant_variance",
        "normality",
    ),
    "link": ("linearity",),
    "transform": ("linearity", "constant_variance", "normality", "outliers"),
    "curve": ("linearity",),
    "interaction": ("linearity",),
    "strata": ("proportional_hazards",),
    "periods": ("proportional_hazards",),
    "survival": ("response_type",),
    "variance": ("constant_variance",),
    "robust": ("outliers", "normality"),
    "outliers": ("outliers",),
    "errors": ("independence", "constant_variance", "dispersion", "outliers"),
    "serial": ("independence",),
    "mixed": ("independence",),
    "ridge": ("collinearity",),
    "impute": ("missing_values",),
}


@dataclass(frozen=True)
class Repair:
    """One change."""

    kind: str
    what: str  # the story has a phrase for each
    names: tuple[str, ...] = ()  # the columns that it is about
    options: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Recipe:
    formula: Formula
    repairs: tuple[Repair, ...] = ()

    def plus(
        self, kind: str, what: str, *names: str, formula: Formula | None = None, **options: Any
    ) -> "Recipe":
        return Recipe(
            formula or self.formula, (*self.repairs, Repair(kind, what, names, tuple(options.items())))
        )

    @property
    def options(self) -> dict[str, Any]:
        return {name: value for repair in self.repairs for name, value in repair.options}

    def has(self, what: str) -> bool:
        return any(repair.what == what for repair in self.repairs)

    @property
    def logged(self) -> list[str]:
        """The predictors that have a logarithm, or a root in its place."""
        return [name for repair in self.repairs if repair.what in OF_PREDICTORS for name in repair.names]

    @property
    def only_declares(self) -> bool:
        """Whether it names the groups or the time, and leaves every estimate as it is."""
        return bool(self.repairs) and all(repair.what in ("cluster", "hac") for repair in self.repairs)

    @property
    def steps(self) -> int:
        """The logarithms of a response and of its predictors are one."""
        return len({"log" if repair.what in LOGARITHMS else repair for repair in self.repairs})

    @property
    def kinds(self) -> list[str]:
        """The logarithms of predictors belong to the scale that they come with."""
        return [
            r.kind
            for r in self.repairs
            if r.what not in OF_PREDICTORS or self.repairs[0].kind not in ("transform", "family")
        ]


def refit(typed: Fit, recipe: Recipe, dataset: Dataset, same_folds: bool = True) -> Fit:
    """On the same folds it is for comparison, and so of one completed table. Else it is the real thing."""
    dataset = dataset if same_folds else dataset.complete
    # A repair's own errors take the place of the bootstrap's.
    changes = recipe.options
    options = replace(replace(typed.options, bootstrap=None) if changes else typed.options, **changes)
    rows = without_rows(dataset, sorted(set(options.drop_rows) - set(typed.options.drop_rows)))
    roles: dict[str, Any] = {
        "time": options.time,
        "response": variables_of(recipe.formula.response)
        if "survival" in recipe.kinds
        else rows.roles.response,
        "predictors": tuple(dict.fromkeys((*rows.roles.predictors, *recipe.formula.predictors))),
        "groups": tuple(dict.fromkeys((*rows.roles.groups, *recipe.formula.grouped_by, *options.did))),
    }
    if "survival" in recipe.kinds:
        status, roles["predictors"] = roles["response"][-1], recipe.formula.predictors
        if rows.sample[status].hasnans or rows.columns[status].missing:
            rows = kept_rows(
                with_roles(rows, **roles),
                lambda frame: frame[status].notna().to_numpy(),
                f"{status} is missing",
            )
    if cluster := changes.get("cluster"):
        names = [cluster] if cluster in rows.columns else cluster.split(",", 1)
        roles |= {"cluster": names[0], "second_cluster": names[1] if names[1:] else None}
    rows = with_roles(rows, **roles)
    rows = replace(rows, folds=dataset.folds) if same_folds else rows
    fit = (fit_model if same_folds else fit_as_asked)(rows, recipe.formula, replace(options, hypotheses=()))
    return with_hypotheses_of(typed, fit) if options.hypotheses else fit


def with_two_stages(recipe: Recipe, fit: Fit) -> Recipe:
    """--did absorbs the units and the periods, so they are terms no longer."""
    assert fit.panel
    term, did = fit.panel.term, (fit.panel.unit, fit.panel.time)
    levels = [found.factors for found in map(fixed_effects(fit.design, fit.options).get, did) if found]
    formula = (
        recipe.formula.with_terms(t for t in recipe.formula.terms if t not in levels) if levels else None
    )
    focus = fit.options.focus or (term.name if term.variables[1:] else term.variables[0])
    settings = {"did": did, "focus": focus, "cluster": fit.options.cluster or did[0], "cov": None}
    return recipe.plus("did", "did", *did, formula=formula, **settings)


def with_levels(recipe: Recipe, name: str) -> Recipe:
    term = (parse_expression(f"factor({quote(name)})", str),)
    return recipe.plus(
        "levels", "levels", name, formula=recipe.formula.with_terms([*recipe.formula.terms, term])
    )
