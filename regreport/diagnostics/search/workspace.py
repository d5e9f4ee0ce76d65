"""The arrays that the search works on: a fit's sample, and the columns that a cause could add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask
from regreport.design.bases import BASES
from regreport.design.expressions import Call, Variable, variables_of
from regreport.design.instruments import variables_in
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.isolation import isolated_groups
from regreport.estimators.blocks import Block
from regreport.estimators.noise.joint import rounding_scale, steps_before, usual_step
from regreport.estimators.problem import driver_values
from regreport.families.base import Family
from regreport.inference.fit import Fit

# Rows × columns² that one trial fit may cost, and the rows used of data that is sampled anyway.
TRIAL_BUDGET, ROWS_OF_LARGE_DATA = 1.5e8, 5_000
MOST_TIED = 0.2
MOST_LEVELS = 300  # that are searched, of a factor with over twice as many
# One value is a pile when it holds this share of the rows, and this many times as many as any other.
PILE_SHARE, PILE_LEAD, LEAST_BESIDE_PILE = 0.2, 3, 5


@dataclass(frozen=True)
class Workspace:
    block: Block  # its x is orthonormal, and spans the model
    frame: pd.DataFrame  # the same rows
    places: Ints  # of those rows in the sample
    features: Mapping[str, Feature]  # those that a curve or an interaction may use
    drivers: Mapping[str, Feature]  # what the spread may follow, in their own units
    ordered: bool
    transformable: bool
    bendable: bool
    has_constant: bool
    seed: int
    start: Floats  # linear predictors from which a likelihood is climbed
    kin: "Workspace | None" = None  # one with the very same features
    _products: dict[tuple[str, str], Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.block)

    @cached_property
    def spare_rows(self) -> int:
        return len(self) - int(self.block.x.shape[1])

    @property
    def family(self) -> Family:
        return self.block.family

    @property
    def width(self) -> int:
        return self.family.width

    @cached_property
    def information(self) -> float:
        return self.family.information(self.block.y, self.block.x.shape[1])

    @cached_property
    def mass(self) -> float:
        return self.family.mass(self.block.y)

    @cached_property
    def resolution(self) -> float:
        """The standard deviation that rounding the response to its recorded digits would add."""
        y = self.block.y
        scale = rounding_scale(y, np.ones(1))
        values = self.tally[0] - y.min()
        # Halves, or inches given in centimetres, have a step that is no power of ten.
        gaps = np.diff(values).min() / np.arange(1, 5) if len(values) > 2 else ()
        for step in sorted([*gaps, *10.0 ** np.arange(-9, 10)], reverse=True):
            if 1e3 * scale < step <= values[-1] * (1 + 1e-9):
                steps = values / step
                if np.abs(steps - np.round(steps)).max() < 1e-6:
                    return float(step / np.sqrt(12))
        return scale

    @cached_property
    def tally(self) -> tuple[Floats, Ints]:
        """The response's distinct values, and the rows at each."""
        return np.unique(self.block.y, return_counts=True)

    @cached_property
    def pile(self) -> Mask | None:
        """The rows that share one response, such as a spend of zero, where far more do than any other."""
        values, counts = self.tally
        most, runner_up = np.sort(np.append(counts, 0))[:-3:-1]
        if most < max(PILE_SHARE * len(self), PILE_LEAD * runner_up, LEAST_BESIDE_PILE):
            return None
        rows = np.asarray(self.block.y == values[counts.argmax()])
        return rows if len(self) - most >= min(LEAST_BESIDE_PILE, max(len(self) / 5, 2)) else None

    @cached_property
    def least_scale(self) -> float:
        """No error scale is smaller. Without this, a model could gain without end by fitting a pile."""
        if self.pile is None:
            return self.resolution
        x, y = self.block.x, self.block.y
        misses = (y - y[self.pile][0], y - x @ (x.T @ y))
        step = min(float(np.median(np.abs(miss[~self.pile]))) for miss in misses)
        return max(self.resolution, step / float(np.sqrt(12)))

    @cached_property
    def bends(self) -> tuple[list[Feature], Floats]:
        """The features that can curve, and the part of each one's square that the model lacks."""
        features = [feature for feature in self.features.values() if not feature.is_grouping]
        squares = np.array([feature.standard**2 for feature in features]).reshape(-1, len(self))
        return features, squares - (squares @ self.block.x) @ self.block.x.T

    @cached_property
    def steps(self) -> Floats | None:
        """Of time before each row."""
        time = self.block.time
        return None if time is None else steps_before(time, usual_step(time))

    @cached_property
    def cluster_codes(self) -> Ints | None:
        cluster = self.block.cluster
        return None if cluster is None else np.unique(cluster, return_inverse=True)[1]

    def in_order(self, order: Ints) -> "Workspace":
        def taken(features: Mapping[str, Feature]) -> dict[str, Feature]:
            return {
                name: replace(feature, values=feature.values[order]) for name, feature in features.items()
            }

        return replace(
            self,
            block=self.block.take(order),
            frame=self.frame.iloc[order],
            places=self.places[order],
            features=taken(self.features),
            drivers=taken(self.drivers),
            ordered=True,
            start=self.start[order],
            kin=None,
            _products={},
        )

    def product(self, first: str, second: str) -> Floats:
        if (first, second) not in self._products:
            a, b = self.features[first].columns, self.features[second].columns
            self._products[first, second] = (a[:, :, None] * b[:, None, :]).reshape(len(self), -1)
        return self._products[first, second]

    @cached_property
    def isolated_groups(self) -> list[Mask]:
        if self.kin:
            return self.kin.isolated_groups
        return isolated_groups(np.array(self.measurements).reshape(-1, len(self)))

    @cached_property
    def measurements(self) -> list[Floats]:
        """Those in which rows can lie apart by mistake. The top dose of an experiment does so by design."""
        return [own.values for own in self.features.values() if not (own.is_grouping or own.is_replicated)]


def is_too_wide(fit: Fit) -> bool:
    """Whether a penalized fit has so many columns that only its predictions can be examined."""
    return fit.estimator.shrinks and len(fit.sample) < 2 * fit.problem.span.rank + 10


def has_single_order(fit: Fit) -> bool:
    """Whether each row has one that comes before it. Rows of one moment have an order only if they came
    in order, and then not if they are different clusters' rows, as in a panel."""
    time, sample = fit.options.time, fit.problem.sample
    if time is None:
        return False
    tied = np.diff(fit.dataset.sample[time].to_numpy(float)) == 0
    if tied.mean() <= MOST_TIED:
        return True
    is_panel = sample.cluster is not None and (sample.cluster[1:] != sample.cluster[:-1])[tied].mean() > 0.5
    return not is_panel and bool((np.diff(sample.row) > 0).all())


def workspace_of(
    fit: Fit, extra: Sequence[str] = (), large: bool = False, earlier: Workspace | None = None
) -> Workspace:
    """`extra` names complete columns outside the model that curves and the spread may follow too.
    What an `earlier` workspace has worked out about the same features is reused."""
    problem, options, wide = fit.problem, fit.options, is_too_wide(fit)
    chosen = _affordable_rows(fit, large)
    block, frame = fit.examined.take(chosen), fit.dataset.sample.iloc[chosen]
    is_thinned = len(block) < len(problem.sample) and not block.x.any(axis=0).all()
    x: Floats = (
        block.x[:, block.x.any(axis=0)]
        if is_thinned and block.x.shape[1] > 2 * MOST_LEVELS
        else block.x @ problem.span.root
    )
    if (held := fit.solution.held) is not None:
        given = block.x[:, held] @ fit.solution.coefficients[held, 0]
        block = replace(block, offset=given if block.offset is None else block.offset + given)
        x = orthonormal(block.x * ~held)
    if wide:
        predictions = np.where(np.isnan(fit.held_out), fit.predictor, fit.held_out)
        x = np.column_stack([np.ones(len(block)), predictions[chosen]])
    if wide or len(block) < len(problem.sample) or fit.family.has_baseline:
        x = orthonormal(x)
    weight = block.precision / fit.solution.noise.variances(block.x, block.driver)
    start: Floats = np.zeros((len(block), fit.outcome.width))
    if fit.family.least_squares:
        block, weight = block.less_offset(), weight / weight.mean()
    elif not fit.family.is_softmax:
        start = (block if wide else replace(block, offset=None)).predictor(fit.solution.coefficients)
        block = replace(block, offset=None) if wide else block
        weight = weight / fit.family.working_dispersion(fit.statistics.dispersion)
        weight = (
            weight / weight.mean()
            if fit.family.is_censored and fit.covariance.kind != "classical"
            else weight
        )
    names = [] if wide else [*fit.design.formula.predictors, *extra]
    names = [name for name in names if name not in fit.causes]
    instruments = variables_in(fit.design.formula.instruments)
    designed = _designed(fit)
    features = {name: _feature(fit, name, frame) for name in names if name not in designed}
    lent = earlier.features if earlier else {}
    shared = {name: old for name, old in lent.items() if name in features and old.is_same(features[name])}
    features |= shared
    varying = {name: feature for name, feature in features.items() if feature.distinct > 1}
    drivers = {
        name: known
        if (known := features.get(name)) and known.expression == Variable(name)
        else _plain(fit, name, frame)
        for name in dict.fromkeys([*names, *instruments, *filter(None, [options.time, options.weights])])
    }
    scale = fit.outcome.scale
    return Workspace(
        block=replace(block, x=np.asfortranarray(x), weight=weight, sampling=None),
        frame=frame,
        places=chosen,
        features=varying,
        drivers={name: feature for name, feature in drivers.items() if feature.distinct > 1},
        ordered=has_single_order(fit),
        transformable=scale is not None
        and not scale.curved
        and problem.has_constant
        and problem.sample.offset is None
        and held is None,
        bendable=wide or (len(fit.design.formula.predictors) > 1 and held is None and not fit.panel),
        has_constant=wide or problem.has_constant,
        seed=options.seed,
        start=start,
        kin=earlier if list(varying) == list(shared) == list(lent) else None,
    )


def _designed(fit: Fit) -> set[str]:
    """The columns in which a further term would change the design itself."""
    formula = fit.design.formula
    if fit.panel:
        return {*fit.treatment, fit.panel.unit, fit.panel.time}
    controls = {names[0] for term in formula.controls if len(names := variables_of(*term)) == 1}
    return set(variables_in((*formula.endogenous, *formula.instruments))) - controls


def orthonormal(columns: Floats, against: Floats | None = None) -> Floats:
    """An orthonormal basis of what the columns add to `against`, which is orthonormal already."""
    lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    columns = columns / np.where(lengths > 0, lengths, 1)
    if against is not None:
        columns = columns - against @ (against.T @ columns)
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-11
    # Column-major, which the weighted products that follow are much faster on.
    return np.asarray(((vectors[:, kept] / np.sqrt(values[kept])).T @ columns.T).T)


def _affordable_rows(fit: Fit, large: bool) -> Ints:
    rows, columns = len(fit.sample), fit.problem.span.rank * fit.outcome.width
    width = fit.outcome.width
    most = (
        max(TRIAL_BUDGET / columns**2 / width, 6 * columns / width, 3_000 / max(width - 3, 1))
        if columns
        else rows
    )
    if (large or fit.dataset.sampled) and not fit.outcome.classes:
        most = min(most, ROWS_OF_LARGE_DATA)
    widest = max(fit.design.terms, key=lambda term: len(term.columns))
    if len(widest.columns) > 2 * MOST_LEVELS and not fit.options.time:
        # Scattered rows would each be alone in their level, so whole levels are kept.
        level = fit.dataset.sample.groupby(list(widest.variables), observed=True).ngroup().to_numpy()
        order = np.random.default_rng(fit.options.seed).permutation(level.max() + 1)[level]
        return np.sort(np.argsort(order, kind="stable")[: min(int(most), int((order < MOST_LEVELS).sum()))])
    if rows <= most:
        return np.arange(rows)
    # With a time column, whole stretches are kept, so that neighbours stay neighbours.
    run = 250 if fit.options.time else 1
    runs = np.random.default_rng(fit.options.seed).permutation(rows // run)[: int(most) // run]
    return (np.sort(runs)[:, None] * run + np.arange(run)).ravel()


def _plain(fit: Fit, name: str, frame: pd.DataFrame) -> Feature:
    column, design = fit.dataset.columns[name], fit.design
    is_factor = column.kind == "text" or (name in design.formula.predictors and design.is_categorical(name))
    return Feature(name, Variable(name), driver_values(column, frame), is_factor)


def _feature(fit: Fit, name: str, frame: pd.DataFrame) -> Feature:
    evaluator = fit.design.evaluator
    own = [factor for factor in fit.design.factors_of(name) if variables_of(factor) == (name,)]
    if not own or evaluator.is_text(Variable(name)):
        return _plain(fit, name, frame)
    if all(map(evaluator.is_factor, own)):
        return Feature(name, own[0], evaluator.codes(own[0], frame).astype(float), True)
    inner = [
        f.arguments[0] if isinstance(f, Call) and f.function in BASES else f
        for f in own
        if not evaluator.is_factor(f)
    ]
    expression = Variable(name) if Variable(name) in inner else inner[0]
    return Feature(name, expression, evaluator.numbers(expression, frame), False)
