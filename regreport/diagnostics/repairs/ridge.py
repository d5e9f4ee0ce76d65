"""A ridge penalty, for predictors that overlap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from regreport.diagnostics.repairs.base import Repair
from regreport.diagnostics.repairs.recipe import Plan, Recipe

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence


@dataclass(frozen=True)
class Ridge(Repair):
    check = "collinearity"

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        if cls.check in failed:
            recipe = Recipe(evidence.fit.design.formula).setting("a ridge penalty", penalty="ridge", cov=None)
            yield Plan(
                "ridge",
                (cls.check,),
                recipe,
                "It steadies the estimates by shrinking them, and gives no p-values.",
            )
