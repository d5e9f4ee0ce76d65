"""Firth's penalty, for separated classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from regreport.diagnostics.repairs.base import Repair
from regreport.diagnostics.repairs.recipe import Plan, Recipe

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence


@dataclass(frozen=True)
class Firth(Repair):
    check = "separation"

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        if cls.check in failed and evidence.fit.family.is_softmax:
            no_descent = dict.fromkeys(("solver", "loss", "step", "starts"))
            recipe = Recipe(evidence.fit.design.formula).setting(
                "Firth's penalized likelihood", firth=True, **no_descent
            )
            yield Plan("firth", (cls.check,), recipe)
