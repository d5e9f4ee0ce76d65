"""A level of its own for each of a few kinds of rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from regreport.design.expressions import parse_expression, quote
from regreport.design.formula import Formula
from regreport.diagnostics.repairs.base import Repair
from regreport.diagnostics.repairs.recipe import Plan, Recipe

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence


@dataclass(frozen=True)
class Levels(Repair):
    check = "linearity"

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        aims = tuple(name for name in failed if name in (cls.check, "constant_variance", "normality"))
        if aims and (strata := evidence.strata):
            name = strata.column
            recipe = with_levels_of(evidence.fit.design.formula, name)
            remark = f"Its effects are those among rows with the same {name}."
            # Holding a mere category fixed changes the question, which only the user can decide to do.
            yield Plan("levels", aims, recipe, remark, advisable=strata.are_groups, follows=strata.are_groups)


def with_levels_of(formula: Formula, name: str) -> Recipe:
    term = (parse_expression(f"factor({quote(name)})", str),)
    return Recipe(formula).rewritten(f"a level for each {name}", formula.with_terms([*formula.terms, term]))
