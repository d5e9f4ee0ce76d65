"""What the checks draw on. Each piece is computed once, when it is first needed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from regreport.core.arrays import Ints
from regreport.core.words import count
from regreport.diagnostics.diagnosis import Diagnosis, diagnose
from regreport.diagnostics.measures.consequences import error_ratios
from regreport.diagnostics.measures.dependence import Dependence, Tie, find_dependence
from regreport.diagnostics.measures.inflation import Overlap, measure_overlap, variance_inflation
from regreport.diagnostics.measures.influence import Influence, measure_influence
from regreport.diagnostics.measures.response_kind import ResponseKind, response_kind
from regreport.diagnostics.measures.strata import Strata, find_strata
from regreport.diagnostics.measures.strays import Strays, find_influential, find_strays, is_gross
from regreport.diagnostics.plots.residuals import Residuals, residuals_of
from regreport.diagnostics.repairs.base import MeanRepair, Repair, State
from regreport.diagnostics.repairs.serial import Serial
from regreport.diagnostics.repairs.shape import Tails
from regreport.diagnostics.repairs.spread import Spread
from regreport.diagnostics.repairs.transform import Transform
from regreport.diagnostics.search.loop import RIVALS, Search
from regreport.diagnostics.search.trial import Trials
from regreport.diagnostics.search.workspace import is_too_wide, orthonormal, workspace_of
from regreport.inference.fit import Fit, refit_on_sample

LEAST_SPARE_ROWS = 6
STILL_FAR = 0.1  # how many rows chance would put so far out, on one side


@dataclass(frozen=True)
class Evidence:
    fit: Fit
    extra: tuple[str, ...] = ()  # complete columns outside the model that the search may use
    rivals: int = RIVALS
    large: bool = False  # whether the fit's rows are themselves a sample of many more
    twin: "Evidence | None" = None  # of the same fit with other standard errors, whose search is shared
    parent: "Evidence | None" = None  # of the model that this one repairs

    @cached_property
    def on_sample(self) -> Fit:
        return refit_on_sample(self.fit)

    @cached_property
    def influence(self) -> Influence:
        return measure_influence(self.fit)

    @cached_property
    def overlap(self) -> Overlap:
        return measure_overlap(self.fit)

    @cached_property
    def response_kind(self) -> ResponseKind | None:
        return response_kind(self.fit) if self.fit.family.least_squares else None

    @cached_property
    def dependence(self) -> Dependence:
        return find_dependence(self.fit, self.search)

    @property
    def undeclared_groups(self) -> Tie | None:
        """Those that the folds should keep together, where nothing else already shapes the folds."""
        fit = self.fit
        if (
            self.obstacle
            or fit.options.cluster
            or fit.options.time
            or fit.design.groups
            or not self.dependence.found
        ):
            return None
        tie = self.dependence.found[0]
        return (
            tie
            if tie.fails
            and tie.groups
            and tie.is_complete
            and tie.column not in fit.design.formula.predictors
            else None
        )

    @cached_property
    def strata(self) -> Strata | None:
        return None if self.obstacle else find_strata(self.fit, self.diagnosis, self.dependence)

    @property
    def pattern_source(self) -> str:
        """The left-out factor that accounts for the missed pattern, if one does."""
        return self.strata.column if self.strata and self.strata.explain_pattern else ""

    @cached_property
    def chance_patterns(self) -> tuple[MeanRepair, ...]:
        """Of the search's curves and interactions, those that undeclared groups or time could give by
        chance."""
        best, trials, ties = self.diagnosis.best, self.search.trials, self.dependence.found
        if not (ties and ties[0].fails):
            return ()

        def is_chance(repair: MeanRepair) -> bool:
            columns, without = trials.columns_of(repair, best.state), trials(best.state.minus(repair))
            added = orthonormal(columns, without.x)
            return bool(added.size) and without.addition(columns).gain < repair.cost * ties[0].inflation(
                added
            )

        return tuple(filter(is_chance, best.state.all(MeanRepair)))

    @cached_property
    def error_ratios(self) -> tuple[float, float]:
        """The least and the most of robust standard errors over classical ones; 1 if these are not the
        fit's."""
        fit = self.on_sample
        if (
            fit.covariance.kind != "classical"
            or fit.solution.infinite is not None
            or not fit.estimator.has_sandwich
        ):
            return 1.0, 1.0
        return error_ratios(fit, fit.covariance_as("HC2").errors)

    @cached_property
    def inflation(self) -> Mapping[str, float]:
        return variance_inflation(self.fit, self.overlap)

    @cached_property
    def residuals(self) -> Residuals | None:
        """None where there are none to draw: for classes, or a fit with no error."""
        fit = self.fit
        return (
            residuals_of(fit)
            if not fit.outcome.classes and fit.scale > 0 and fit.statistics.df_residual > 1
            else None
        )

    @cached_property
    def obstacle(self) -> str | None:
        """Why the residuals cannot be judged, if they cannot."""
        fit = self.fit
        if fit.solution.infinite is not None:
            return "Some estimates are infinite, so this cannot be judged until the separation is repaired."
        if not fit.solution.converged:
            return "The fit did not converge, so its errors say nothing about the model."
        if fit.statistics.perfect_fit:
            return "The model fits every row exactly, so there are no errors to examine."
        spare = len(fit.sample) - (2 if is_too_wide(fit) else fit.problem.span.rank)
        spare = int(min(spare, fit.statistics.df_residual)) if fit.options.absorb else spare
        if spare < LEAST_SPARE_ROWS:
            return (
                f"With only {count(max(spare, 0), 'row')} more than coefficients, the errors show too little."
            )
        return None

    @cached_property
    def search(self) -> Search:
        if self.twin:
            return self.twin.search
        made = {Serial(): self.fit.options.ar1, Tails(): self.fit.options.robust == "t"}
        given: list[Repair] = [repair for repair, is_made in made.items() if is_made]
        earlier = self.parent.search.trials.space if self.parent and not self.parent.obstacle else None
        space = workspace_of(self.fit, self.extra, self.large, earlier)
        return Search(Trials(space), State(tuple(given)), rivals=self.rivals)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.search)

    @cached_property
    def influential(self) -> Strays | None:
        return (
            None
            if self.fit.options.robust or self.fit.estimator.shrinks
            else find_influential(self.fit, self.influence)
        )

    @cached_property
    def strays(self) -> Strays | None:
        """Those that the search sets aside or, failing that, a gross one that it explained some other way."""
        searched = self.search.start.space.block.row
        found = find_strays(
            self.fit, lambda: _restricted(self.on_sample, searched), self.diagnosis, self.influence
        )
        if (found and found.pull.matters) or not (self.influential and self.influential.pull.matters):
            return found
        extremes = self.influence.extremes
        gross = is_gross(self.fit, np.nan_to_num(np.abs(extremes.studentized)))
        best = self.diagnosis.best
        if best.errors and (
            best.state.one(Transform) or (best.state.one(MeanRepair) and not best.state.one(Spread))
        ):
            # A steep curve or a long tail makes one row look gross, which is ordinary once that is repaired.
            far = np.abs(best.standardized) > -ndtri(STILL_FAR / len(searched))
            gross &= np.isin(extremes.row, searched[far]) | ~np.isin(extremes.row, searched)
        return self.influential if gross.any() else found

    @property
    def strays_matter(self) -> bool:
        return self.strays is not None and self.strays.pull.matters and not self.fit.options.robust

    @cached_property
    def without_strays(self) -> Fit:
        """The model on the sample less outliers that matter, whose harm is not another fault's."""
        if self.strays is None or not self.strays_matter:
            return self.on_sample
        rows = self.search.start.space.block.row
        return refit_on_sample(self.fit, rows[~np.isin(rows, self.strays.rows)])


def _restricted(fit: Fit, rows: Ints) -> Fit:
    return fit if len(rows) == len(fit.sample) else refit_on_sample(fit, rows)
