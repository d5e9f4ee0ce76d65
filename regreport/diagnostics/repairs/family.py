"""Another family, or another link."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from regreport.design.expressions import parse_expression, spell
from regreport.diagnostics.repairs.base import Repair
from regreport.diagnostics.repairs.recipe import Plan, Recipe, robust_errors
from regreport.diagnostics.repairs.transform import Transform, with_logged_predictors
from regreport.families.catalogue import FAMILIES

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence


FOR_KIND = {
    "count": ("negbin", "quasipoisson"),
    "share": ("quasibinomial",),
    "rating": ("ordinal",),
    "zeros": ("quasipoisson",),
}


@dataclass(frozen=True)
class Refamily(Repair):
    check = "response_type"

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        fit, kind = evidence.fit, evidence.response_kind
        start, errors = (
            Recipe(fit.design.formula),
            tuple(name for name in failed if name in (cls.check, "constant_variance", "normality")),
        )

        def refits(
            names: Sequence[str], aims: tuple[str, ...], recipe: Recipe = start, logs: bool = False
        ) -> Iterator[Plan]:
            for name in names:
                words = FAMILIES[name].words
                other = recipe.setting(words.as_repair or f"a {words.model} model", family=name)
                yield Plan(
                    "family", aims, with_logged_predictors(other, evidence) if logs else other, follows=True
                )

        if kind and errors:
            share = parse_expression(f"I({spell(start.formula.response)} / 100)", str)
            rescaled = (
                start
                if kind.unit == 1
                else start.rewritten("the percentage as a share", start.formula.with_response(share))
            )
            yield from refits(FOR_KIND.get(kind.name, ()), errors, rescaled)
            if kind.name in ("count", "zeros") and not evidence.obstacle:
                yield from refits(FOR_KIND[kind.name][:1], errors, logs=True)
        elif (
            "constant_variance" in failed
            and not evidence.obstacle
            and evidence.search.start.space.transformable
        ):
            y = fit.problem.sample.y
            if y.min() >= 0 and evidence.search.best.state.one(Transform):
                yield from refits(["gamma" if y.min() > 0 else "quasipoisson"], errors, logs=True)
        if "dispersion" in failed:
            yield from refits(fit.family.looser, ("dispersion",))
            if fit.covariance.kind == "classical" and fit.family.estimates_spread:
                yield robust_errors(fit, "dispersion")
        if "proportional_odds" in failed:
            yield from refits(["multinomial"], ("proportional_odds",))
        if "linearity" in failed and len(fit.family.links) > 1 and not fit.options.exposure:
            link = fit.family.link.rival
            yield Plan("link", ("linearity",), start.setting(f"the {link} link", link=link))
