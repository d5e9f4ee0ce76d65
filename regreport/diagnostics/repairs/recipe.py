"""A model in the making, and why it is worth fitting."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from regreport.design.formula import Formula
from regreport.families.base import Family
from regreport.families.catalogue import FAMILIES
from regreport.inference.fit import Fit


@dataclass(frozen=True)
class Amendment:
    phrase: str
    options: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Recipe:
    """A model in the making: its formula so far, and each change from the user's."""

    formula: Formula
    steps: tuple[Amendment, ...] = ()

    @property
    def changes(self) -> dict[str, Any]:
        return {name: value for step in self.steps for name, value in step.options}

    @property
    def phrases(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step.phrase for step in self.steps))

    @property
    def key(self) -> tuple[object, ...]:
        return self.formula.expanded, frozenset(self.changes.items())

    @property
    def is_unfamiliar(self) -> bool:
        """Whether its effects are harder to read than a logarithm's."""
        is_power = getattr(self.formula.response, "function", "") in ("sqrt", "I")
        is_familiar = FAMILIES.get(self.changes.get("family", ""), Family).is_familiar
        return is_power or not is_familiar or self.changes.get("link", "log") != "log"

    def setting(self, phrase: str, **options: Any) -> Recipe:
        return self.then(Recipe(self.formula, (Amendment(phrase, tuple(options.items())),)))

    def rewritten(self, phrase: str, formula: Formula) -> Recipe:
        return self.then(Recipe(formula, (Amendment(phrase),)))

    def without(self, *options: str) -> Recipe:
        return replace(
            self, steps=tuple(s for s in self.steps if not (s.options and s.options[0][0] in options))
        )

    def then(self, later: Recipe) -> Recipe:
        """A later setting of an option takes the place of the earlier one, and of its phrase."""
        kept = [step for step in self.steps if not (step.options and step.options[0][0] in later.changes)]
        return Recipe(later.formula, (*kept, *later.steps))


@dataclass(frozen=True)
class Plan:
    kind: str
    aimed_at: tuple[str, ...]
    recipe: Recipe
    remark: str = ""
    advisable: bool = True  # if not, it is shown beside the model as a sensitivity analysis only
    follows: bool = False  # whether to go on to repair what it leaves


def robust_errors(fit: Fit, aim: str) -> Plan:
    remark = "The estimates and predictions stay as they are; only the standard errors are repaired."
    return Plan(
        "errors", (aim,), Recipe(fit.design.formula).setting("HC3 standard errors", cov="HC3"), remark
    )
