"""What the checks draw on. Each piece is computed once, when it is first needed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from regreport.core.arrays import Ints
from regreport.core.errors import DataError
from regreport.diagnostics.designs.event_study import EventStudy
from regreport.diagnostics.designs.shares import Signs
from regreport.diagnostics.designs.strength import Strength
from regreport.diagnostics.events.hazards import Proportionality
from regreport.diagnostics.measures.brant import Departure, departures
from regreport.diagnostics.measures.categories import Category, find_category
from regreport.diagnostics.measures.consequences import error_ratios
from regreport.diagnostics.measures.inflation import Overlap, measure_overlap, variance_inflation
from regreport.diagnostics.measures.influence import Influence, measure_influence
from regreport.diagnostics.measures.response_kind import ResponseKind, response_kind
from regreport.diagnostics.measures.strays import Strays, find_influential, find_strays, is_gross
from regreport.diagnostics.measures.zeros import (
    ZeroPart,
    has_two_parts,
    takes_zero_part,
    with_zeros,
    zero_part,
)
from regreport.diagnostics.plots.residuals import Residuals, residuals_of
from regreport.diagnostics.search.causes import MissedTerm, Outliers, Serial, Spread, State, Tails, Transform
from regreport.diagnostics.search.diagnosis import Diagnosis, diagnose
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.loop import RIVALS, Search
from regreport.diagnostics.search.workspace import Workspace, is_too_wide, workspace_of
from regreport.diagnostics.structure.learning import Structure, learn_structure
from regreport.diagnostics.structure.ties import Tie
from regreport.inference.fit import Fit, refit_on_sample, sample_fit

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
    whole: Fit | None = None  # the model on every row and imputation, if it is one that a report is about

    @cached_property
    def on_sample(self) -> Fit:
        return sample_fit(self.fit)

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
    def space(self) -> Workspace:
        earlier = self.parent.space if self.parent and not self.parent.obstacle else None
        return workspace_of(self.fit, self.extra, self.large, earlier)

    @cached_property
    def structure(self) -> Structure:
        if self.parent and not self.parent.obstacle:
            return self.parent.structure
        return Structure() if self.obstacle else learn_structure(self.fit, self.space)

    @cached_property
    def ties(self) -> tuple[Tie, ...]:
        return self.structure.ignored_by(self.fit)

    @cached_property
    def category(self) -> Category | None:
        return (
            None
            if self.obstacle or self.fit.options.quantile
            else find_category(self.fit, self.diagnosis, self.ties)
        )

    @property
    def pattern_source(self) -> str:
        """The left-out factor that accounts for the missed pattern, if one does."""
        return self.category.column if self.category and self.category.explain_pattern else ""

    @cached_property
    def zero_part(self) -> ZeroPart | None:
        if self.twin:
            return self.twin.zero_part
        return zero_part(self.on_sample) if takes_zero_part(self.fit) else None

    @cached_property
    def without_zero_part(self) -> Fit | None:
        """Of a count in two parts: the ordinary model."""
        has_one = self.fit.options.zeros and has_two_parts(self.fit)
        return with_zeros(self.on_sample, None) if has_one else None

    @cached_property
    def strength(self) -> Strength:
        """A repair that is tried on a sample takes that of all the rows."""
        return self.parent.strength if self.parent and self.large else Strength(self.fit)

    @cached_property
    def study(self) -> EventStudy:
        """Likewise, where the response is the same."""
        assert self.fit.panel
        parent = self.parent if self.large else None
        if parent and parent.fit.panel and parent.fit.outcome == self.fit.outcome:
            return parent.study
        return EventStudy(self.fit, self.fit.panel)

    @cached_property
    def signs(self) -> Signs:
        return Signs(self.fit, self.structure.declared_in(self.space))

    @cached_property
    def departures(self) -> list[Departure]:
        return departures(self.fit)

    @cached_property
    def proportionality(self) -> Proportionality:
        return Proportionality(self.fit)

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
            # A level whose counts are all zero leaves the other rows their errors.
            return None if fit.family.link.multiplies and fit.family.kind != "events" else "infinite"
        if not fit.solution.converged:
            return "unconverged"
        if fit.statistics.perfect_fit:
            return "perfect"
        spare = len(fit.sample) - (2 if is_too_wide(fit) else fit.problem.span.rank)
        spare = int(min(spare, fit.statistics.df_residual)) if fit.options.absorb else spare
        return "few" if spare < LEAST_SPARE_ROWS else None

    @cached_property
    def search(self) -> Search:
        if self.twin:
            return self.twin.search
        space = self.structure.declared_in(self.space)
        coded = tuple(np.flatnonzero(self.structure.coded_rows(space.frame)).tolist())
        known = {
            Serial(): self.fit.options.ar1,
            Tails(): self.fit.options.robust == "t",
            Outliers(coded, isolated=True): 0 < len(coded) <= space.spare_rows - LEAST_SPARE_ROWS,
        }
        return Search(
            Trials(space), State(tuple(cause for cause, holds in known.items() if holds)), rivals=self.rivals
        )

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
            best.state.one(Transform) or (best.state.one(MissedTerm) and not best.state.one(Spread))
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
        try:
            return refit_on_sample(self.fit, rows[~np.isin(rows, self.strays.rows)])
        except DataError:  # they were all that gave some term an estimate
            return self.on_sample


def evidence_for(fit: Fit) -> Evidence:
    return Evidence(fit.single, whole=fit)


def _restricted(fit: Fit, rows: Ints) -> Fit:
    return fit if len(rows) == len(fit.sample) else refit_on_sample(fit, rows)
