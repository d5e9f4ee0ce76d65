"""What every repair knows of itself, and what it must gain in log-likelihood to be believed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np
from scipy.special import chdtri

from regreport.core.arrays import Floats, Mask
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.search.workspace import Workspace
from regreport.estimators.noise.joint import ErrorFit, ErrorPlan
from regreport.inference.fit import Fit

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence
    from regreport.diagnostics.repairs.terms import Proposal
    from regreport.diagnostics.search.trial import Trial, Trials

# In log-likelihood per row. The least fault that fails a check is worth about 0.02.
BULK_PER_REPAIR, BULK_PER_COLUMN = 0.005, 0.003
# A cheap estimate of a gain must reach this share of the cost before the repair is really fitted.
PROMISE = 0.4


def price(df: float, alpha: float, tried: int = 1) -> float:
    """Half the χ² value that chance passes with probability alpha in `tried` attempts (Bonferroni)."""
    return float(chdtri(df, alpha / max(tried, 1))) / 2


@dataclass
class Sketch:
    """A trial before it is fitted. Each of its repairs amends it."""

    space: Workspace
    y: Floats
    kept: Mask
    log_slopes: Floats = field(default_factory=lambda: np.zeros(1))  # of a transform of the response
    errors: ErrorPlan = field(default_factory=ErrorPlan)
    # The kept rows' log densities, from their fit and the least scale that an error can have.
    densities: Callable[[ErrorFit, float], Floats] = lambda errors, _: errors.log_densities
    # The log-likelihood of every row, from those densities, where some rows are set aside.
    total: Callable[[Trial, Floats], float] = lambda _, densities: float(densities.sum())


@dataclass(frozen=True)
class Repair:
    check: ClassVar[str]
    also_cures: ClassVar[tuple[str, ...]] = ()
    cost: float = field(default=0.0, kw_only=True, compare=False)
    columns: int = field(default=1, kw_only=True, compare=False)

    def bulk(self, rows: float) -> float:
        """What it must gain besides, to be worth a reader's attention: a little on every row."""
        return rows * (BULK_PER_REPAIR + BULK_PER_COLUMN * (self.columns - 1))

    @property
    def slot(self) -> tuple[object, ...]:
        """A model holds one repair per slot, so a better one replaces it."""
        return (type(self).__name__,)

    @classmethod
    def proposals(cls, trials: Trials, trial: Trial) -> Sequence[Repair]:
        """Those worth fitting on top of a trial, each with its cost."""
        return ()

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        """The real fits of this kind that the failed checks call for."""
        return iter(())

    def amend(self, sketch: Sketch) -> None:
        """Change what a trial fits, other than its columns."""

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        """As the formula and options of a real fit."""
        return recipe


@dataclass(frozen=True)
class MeanRepair(Repair):
    check = "linearity"

    @classmethod
    def priced(cls, trials: Trials, trial: Trial) -> list[Proposal]:
        """Candidates, each charged for the search that found it."""
        return []

    def added(self, trials: Trials, state: State) -> Floats:
        """The columns that it adds."""
        raise NotImplementedError

    def depends_on(self, state: State) -> State:
        """The other repairs that shape those columns."""
        return State()


@dataclass(frozen=True)
class Shape(Repair):
    check = "normality"

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Shape",)


@dataclass(frozen=True)
class SetAside(Repair):
    places: tuple[int, ...]  # in the workspace


R = TypeVar("R", bound=Repair)


@dataclass(frozen=True)
class State:
    """A set of repairs, in the order that they were made."""

    repairs: tuple[Repair, ...] = ()

    @property
    def key(self) -> frozenset[Repair]:
        """The same for any order of the repairs, since the order does not change the fit."""
        return frozenset(self.repairs)

    def plus(self, repair: Repair) -> State:
        return State((*(r for r in self.repairs if r.slot != repair.slot), repair))

    def minus(self, *repairs: Repair) -> State:
        return State(tuple(r for r in self.repairs if r not in repairs))

    def all(self, kind: type[R]) -> list[R]:
        return [repair for repair in self.repairs if isinstance(repair, kind)]

    def one(self, kind: type[R]) -> R | None:
        return next(iter(self.all(kind)), None)

    def cost(self, rows: float) -> float:
        return sum(repair.cost + repair.bulk(rows) for repair in self.repairs)

    @property
    def set_aside(self) -> list[int]:
        return sorted({place for repair in self.all(SetAside) for place in repair.places})


def spelled(evidence: Evidence, trial: Trial, repairs: Sequence[Repair]) -> Recipe:
    recipe = Recipe(evidence.fit.design.formula)
    for repair in repairs:
        recipe = repair.spell(recipe, evidence.fit, trial)
    return recipe
