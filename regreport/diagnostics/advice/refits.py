"""Recipes, really fitted to the sample, checked again and scored on the same held-out rows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regreport.core.errors import RegreportError
from regreport.data.subsets import with_roles
from regreport.diagnostics.advice.performance import performance
from regreport.diagnostics.advice.recipe import Recipe, refit
from regreport.diagnostics.checks.catalogue import judge
from regreport.diagnostics.checks.judgement import Judgements, failures
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Performance
from regreport.diagnostics.structure.ties import Tie
from regreport.diagnostics.thresholds import FEW_GROUPS
from regreport.inference.fit import Fit, fit_model

RECHECK_RIVALS = 2


@dataclass(frozen=True, eq=False)
class Refit:
    recipe: Recipe
    fit: Fit
    evidence: Evidence
    performance: Performance
    known: Judgements | None = None

    @cached_property
    def judgements(self) -> Judgements:
        return self.known or judge(self.evidence)

    @property
    def failed(self) -> list[str]:
        return failures(self.judgements)

    def fails(self, *checks: str) -> bool:
        return bool(set(checks) & set(self.failed))


class Workshop:
    """Fits each recipe once."""

    def __init__(self, evidence: Evidence, judgements: Judgements) -> None:
        fit, unit = evidence.on_sample, evidence.structure.unit
        if (
            unit
            and unit.kind == "groups"
            and (unit.by_design or unit.groups >= FEW_GROUPS)
            and is_declarable(fit, unit)
            and not (fit.options.time or fit.design.groups)
        ):
            # Folds that split undeclared groups would reward a curve for learning them by heart.
            folds = with_roles(fit.dataset, cluster=unit.by[0]).folds
            fit = fit_model(replace(fit.dataset, folds=folds), fit.design.formula, fit.options)
        self.typed = Refit(
            Recipe(fit.design.formula), fit, evidence, performance(fit, fit.dataset, fit), judgements
        )
        self._made: dict[Recipe, Refit | None] = {self.typed.recipe: self.typed}

    def __call__(self, recipe: Recipe) -> Refit | None:
        """None if it does not suit the user's options, or the rows."""
        if recipe not in self._made:
            self._made[recipe] = None
            with suppress(RegreportError, np.linalg.LinAlgError):
                self._made[recipe] = self._refit(recipe)
        return self._made[recipe]

    def evidence_of(self, fit: Fit, twin: Evidence | None = None) -> Evidence:
        parent = self.typed.evidence
        return Evidence(fit, parent.extra, RECHECK_RIVALS, parent.fit.dataset.sampled, twin, parent)

    def _refit(self, recipe: Recipe) -> Refit | None:
        typed = self.typed.fit
        fit = refit(typed, recipe, typed.dataset)
        loses_rows = fit.dataset.rows_used < typed.dataset.rows_used and not {"drop_rows", "did"} & set(
            recipe.options
        )
        if fit.stopped_short or (loses_rows and fit.options.absorb):
            return None
        # Other standard errors leave the residuals, and so the search, as they are.
        is_twin = recipe.repairs[-1].kind == "errors" and fit.options.time == typed.options.time
        twin = self._made.get(replace(recipe, repairs=recipe.repairs[:-1])) if is_twin else None
        return Refit(
            recipe,
            fit,
            self.evidence_of(fit, twin.evidence if twin else None),
            performance(fit, typed.dataset, typed),
        )


def is_declarable(fit: Fit, tie: Tie) -> bool:
    """A gap in the column would cost rows."""
    dataset = fit.dataset
    return not any(
        dataset.sample[name].hasnans or (dataset.sampled and dataset.columns[name].missing) for name in tie.by
    )
