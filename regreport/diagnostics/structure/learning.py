"""The units, the order and the codes of a table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from regreport.core.arrays import Floats, Ints, Mask, is_constant_within
from regreport.data.screen.codes import apart_codes
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.events.repeats import repeated_events
from regreport.diagnostics.search.causes import Curve, MissedTerm, State, Transform
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.term_proposals import term_proposals
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.search.workspace import Workspace
from regreport.diagnostics.structure.correlation import intraclass, lag_correlation, tamed_errors
from regreport.diagnostics.structure.layout import (
    CALENDAR,
    LEAST_CYCLES,
    Columns,
    Grouping,
    Ordering,
    cells,
    codes_of,
    cycles_along,
    groupings,
    is_sequence,
    orderings,
    undeclared_columns,
)
from regreport.diagnostics.structure.slopes import shared_slopes
from regreport.diagnostics.structure.ties import Tie, TieMeter
from regreport.diagnostics.thresholds import (
    CERTAIN,
    FEW_CLUSTERS,
    FEW_GROUPS,
    MANY_GROUPS,
    PLAIN_RHO,
    SEASONAL_RHO,
    SUGGESTIVE,
)
from regreport.inference.fit import Fit

FLEXIBLE_TERMS = 4
NEARLY_ALL = 0.75
NEARLY_EXACT = 1.5  # in log-likelihood for each row: a spline that gains so much has found the curve


@dataclass(frozen=True)
class Cycle:
    by: tuple[str, ...]
    lag: int
    correlation: float


@dataclass(frozen=True)
class Structure:
    tried: tuple[str, ...] = ()  # the columns that could have grouped or ordered the rows
    ties: tuple[Tie, ...] = ()  # that the model as typed ignores, the gravest first
    further: tuple[Tie, ...] = ()  # those that are left once the first is allowed for
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # for missing values, by column
    season: str = (
        ""  # a column outside the formula that goes round along the order, and that the errors follow
    )
    cycle: Cycle | None = None  # in an undeclared order
    drift: Tie | None = None  # along a predictor or the file, where nothing else ties the errors

    @property
    def unit(self) -> Tie | None:
        return self.ties[0] if self.ties and self.ties[0].fails else None

    def ignored_by(self, fit: Fit) -> tuple[Tie, ...]:
        """No weight, family or curve takes a tie away. Only declaring it does."""
        ties = self.further if self.unit and _allows_for(fit, self.unit) else self.ties
        return tuple(tie for tie in ties if not _allows_for(fit, tie))

    def declared_in(self, space: Workspace) -> Workspace:
        """With the unit known, so that the search does not take what tied errors give by chance for a
        curve."""
        unit = self.unit or (self.drift if self.drift and self.drift.by else None)
        if not unit or unit.kind == "slope" or 0 < unit.groups < FEW_GROUPS:
            return space
        codes = codes_of(space.frame, unit.by)
        if unit.kind != "order":
            return replace(space, block=replace(space.block, cluster=codes))
        # Where there can be no AR(1) errors, stretches stand in for groups.
        if unit.is_panel or not space.family.least_squares:
            stretches = codes * FEW_CLUSTERS // (codes.max() + 1)
            space = replace(space, block=replace(space.block, cluster=stretches))
        return space if unit.is_panel else space.in_order(np.argsort(codes))

    def coded_rows(self, frame: pd.DataFrame) -> Mask:
        return np.asarray(np.any([np.isin(frame[name], own) for name, own in self.codes.items()], axis=0))


def learn_structure(fit: Fit, space: Workspace) -> Structure:
    names = [*fit.design.formula.predictors, *fit.dataset.roles.response[: not fit.outcome.classes]]
    codes = {
        name: found
        for name in names
        if fit.dataset.columns[name].kind == "number"
        and not (name in space.features and space.features[name].is_factor)
        and (found := apart_codes(fit.dataset.sample[name].to_numpy(float)))
    }
    return replace(Structure() if fit.options.freq else _dependence(fit, space), codes=codes)


def _dependence(fit: Fit, space: Workspace) -> Structure:
    columns = undeclared_columns(fit, space.frame)
    if repeats := [tie for tie in repeated_events(fit, columns, space.places) if tie.fails]:
        return Structure(repeats[0].by, tuple(repeats))
    groups, slopes = _finest(list(groupings(fit, space, columns))), list(shared_slopes(fit, space))
    is_ordered = fit.options.time or fit.options.cluster or fit.design.groups
    orders = [] if is_ordered else list(orderings(fit, space, columns))
    pairs = list(cells(fit, space, columns))
    fixed = [
        name
        for name in (*fit.options.absorb, *fit.design.formula.predictors)
        if _has_fixed_effects(fit, name)
    ]
    tried = [*(found.by for found in groups), *(found.by for found in orders), *((name,) for name in fixed)]
    drifts = [] if is_ordered or fit.dataset.sampled else _drifting(space)
    if not (tried or slopes or pairs or drifts or space.ordered):
        return Structure()
    flexible = _flexible_mean(space, stiff=[name for found in orders for name in found.by])
    meter = TieMeter(fit, flexible, max(len(tried) + len(pairs), 1))
    declared = fit.dataset.roles.cluster
    unit = codes_of(space.frame, [declared]) if declared else None

    def beyond(unit: Ints | None, among: Sequence[Grouping] = groups) -> list[Tie]:
        return _ranked(meter.within(grouping, unit) for grouping in among)

    found = beyond(unit)
    within = list(filter(None, map(meter.beyond_fixed_effects, fixed)))
    if not any(tie.fails for tie in (*found, *within)):
        found += [_widened(tie, found) for tie in beyond(unit, pairs) if tie.fails]
    if not any(tie.fails for tie in (*found, *within)):  # units may have been numbered by their results
        numbered = [replace(own, numbers=None) for own in groups if _may_be_ranks(own)]
        found += [tie for tie in beyond(unit, numbered) if tie.fails and tie.correlation >= PLAIN_RHO]
    alike = [tie.by for tie in found if tie.fails or (tie.is_sure and tie.is_unit)]
    ties = _ranked(
        [
            *found,
            *(tie for found in orders if (tie := meter.along(found, alike)) and not _is_curve(tie, flexible)),
            *within,
            *(meter.in_slopes(slope, len(slopes)) for slope in slopes),
        ]
    )
    further = [tie for tie in ties[1:] if tie.slope]
    while ties and ties[0].fails and ties[0].kind in ("groups", "fixed"):
        further = beyond(unit := codes_of(space.frame, ties[0].by))
        coarser = [t for t in further if t.fails and is_constant_within(codes_of(space.frame, t.by), unit)]
        if not (wider := [tie for tie in ties if tie.fails and coarser and tie.by == coarser[0].by]):
            break
        ties = [*wider, *(tie for tie in ties if tie is not wider[0])]
    order = next((found.order for found in orders), None)
    outside = {name: values for name, values in columns.items() if name not in space.features}
    return Structure(
        tuple(dict.fromkeys(name for by in tried for name in by)),
        tuple(ties),
        tuple(further),
        season=_season(meter.errors, np.arange(len(space)) if space.ordered else order, outside),
        cycle=next(filter(None, (_cycle(meter.errors, own) for own in orders if not own.is_panel)), None),
        drift=None if any(tie.fails for tie in ties) else _drift(meter, drifts, alike),
    )


def _drifting(space: Workspace) -> list[Ordering]:
    """The orders of the predictors, and that of the file, in which the errors plainly run on."""
    errors = tamed_errors(Trials(space)(State()))
    varied = (own for own in space.features.values() if own.distinct > len(space) / 2)
    distinct = (own for own in varied if not is_sequence(np.unique(own.values)))  # else it is the time itself
    orders = [Ordering((own.name,), np.argsort(own.values)) for own in distinct]
    orders = orders if len(space.tally[0]) > len(space) / 4 else []  # coarse rounding makes a sawtooth
    in_file = Ordering((), np.argsort(space.frame.index))
    measured = [(lag_correlation(errors[own.order])[0], own) for own in (*orders, in_file)]
    measured.sort(key=lambda pair: (not pair[1].by, -pair[0]))
    return [own for rho, own in measured if rho >= PLAIN_RHO]


def _drift(meter: TieMeter, orders: Sequence[Ordering], alike: Sequence[tuple[str, ...]]) -> Tie | None:
    """Series that rise together keep the order of time, though no column gives it."""

    def is_plain(tie: Tie) -> bool:
        return tie.fails and tie.correlation >= PLAIN_RHO and tie.p_value < CERTAIN / 10

    # A step or a steep curve would leave such errors too, but not beside the supplest mean.
    supple = _flexible_mean(meter.space) if orders and orders[0].by else None
    if supple and lag_correlation(tamed_errors(supple)[orders[0].order])[1] < CERTAIN:
        stiff = _flexible_mean(meter.space, [name for own in orders for name in own.by])
        tie = TieMeter(meter.fit, stiff, len(meter.space.features)).along(orders[0], alike)
        if tie and is_plain(tie) and supple.score - stiff.score < NEARLY_EXACT * len(meter.space):
            return tie
    tie = meter.along(orders[-1], alike) if orders and not orders[-1].by else None
    return tie if tie and is_plain(tie) else None


def _finest(groups: Sequence[Grouping]) -> list[Grouping]:
    """A number that all but tells some units apart is a measurement of them, as a school's size is."""

    def measures(own: Grouping, units: Grouping) -> bool:
        is_near = NEARLY_ALL * units.groups <= own.groups < units.groups
        return (
            is_near
            and own.numbers is not None
            and units.is_label
            and is_constant_within(own.codes, units.codes)
        )

    return [own for own in groups if not any(measures(own, units) for units in groups)]


def _may_be_ranks(grouping: Grouping) -> bool:
    is_from_one = grouping.numbers is not None and np.nanmin(grouping.numbers) == 1
    return (
        is_from_one and grouping.is_even and grouping.groups > MANY_GROUPS and grouping.groups not in CALENDAR
    )


def _widened(tie: Tie, singles: Sequence[Tie]) -> Tie:
    """Cells within many units are allowed for by clustering on those, which is plainer."""
    units = [own for own in singles if own.column in tie.by and own.is_sure and own.groups >= FEW_CLUSTERS]
    return replace(units[0], ratio=tie.ratio, label=tie.label, is_unit=True) if units else tie


def _season(errors: Floats, order: Ints | None, columns: Columns) -> str:
    """It is sought in the changes of the errors, where no drift hides it."""
    for name, codes in cycles_along(order, columns) if order is not None else ():
        rho, chance = intraclass(np.diff(errors[order]), codes[1:])
        if rho >= SEASONAL_RHO and chance < CERTAIN:
            return name
    return ""


def _cycle(errors: Floats, ordering: Ordering) -> Cycle | None:
    """The shortest calendar's length at which the errors plainly repeat, and more than at half of it."""
    own = errors[ordering.order] - errors.mean()
    for lag in (lag for lag in CALENDAR if LEAST_CYCLES * lag <= len(own)):
        rho, halfway = (float(own[by:] @ own[:-by] / (own @ own or 1)) for by in (lag, lag // 2))
        if min(rho, rho - halfway) >= PLAIN_RHO and ndtr(-rho * np.sqrt(len(own))) < CERTAIN:
            return Cycle(ordering.by, lag, rho)
    return None


def _ranked(ties: Iterable[Tie | None]) -> list[Tie]:
    def place(tie: Tie) -> tuple[float, ...]:
        is_few, is_laid_out = 0 < tie.groups < FEW_GROUPS, tie.by_design and tie.is_sure
        return not tie.fails, not tie.matters, is_few, not is_laid_out, -round(tie.gain, 7)

    return sorted(filter(None, ties), key=place)


def _is_curve(tie: Tie, stiff: Trial) -> bool:
    """Whether a spline along the order does better than errors that run on, and leaves none."""
    if tie.column not in stiff.space.features:
        return False
    supple = _flexible_mean(stiff.space)
    errors = tamed_errors(supple)[np.argsort(stiff.space.features[tie.column].values)]
    is_step = any(curve.shape == "step" for curve in supple.state.all(Curve))  # which a drift can fake
    return not is_step and supple.score > stiff.score + tie.gain and lag_correlation(errors)[1] > SUGGESTIVE


def _flexible_mean(space: Workspace, stiff: Collection[str] = ()) -> Trial:
    """On the better of two scales, with its curves, so that no fault of shape hides a tie or fakes one.
    A spline or a step in one of the `stiff` columns could follow errors that run on."""

    def is_allowed(term: MissedTerm) -> bool:
        return not (
            isinstance(term, Curve) and term.variable in stiff and (term.size > 2 or term.shape == "step")
        )

    trials, ends = Trials(space), []
    can_log = space.family.least_squares and space.transformable and space.block.y.min() > 0
    for state in (State(), *([State((Transform(0.0),))] if can_log else [])):
        trial = trials(state)
        for _ in range(FLEXIBLE_TERMS):
            if not (
                found := [p for p in term_proposals(trials, trial) if p.merit > 0 and is_allowed(p.cause)]
            ):
                break
            trial = trials(trial.state.plus(found[0].cause))
        ends.append(trial)
    return max(ends, key=lambda trial: trial.score)


def _allows_for(fit: Fit, tie: Tie) -> bool:
    roles, formula = fit.dataset.roles, fit.design.formula
    if tie.slope:
        return tie.slope.random not in formula.random or tie.slope.freed in formula.random
    if tie.kind == "order" and roles.time:
        return True
    if tie.kind == "groups" and (
        tie.column in formula.predictors or any(t.by == tie.by for t in formula.random)
    ):
        return True
    return bool({roles.cluster, roles.second_cluster} & set(tie.by))


def _has_fixed_effects(fit: Fit, name: str) -> bool:
    is_factor = name in fit.options.absorb or fit.design.is_categorical(name)
    levels = (
        fit.dataset.sample[name].nunique()
        if is_factor and fit.covariance.kind in ("classical", "HC1", "HC2", "HC3")
        else 0
    )
    return bool(MANY_LEVELS <= levels <= len(fit.sample) / 3 and fit.estimator.has_sandwich)
