"""A model posed on data: numeric blocks that any solver can take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.options import Options
from regreport.core.rank import RANK_TOLERANCE, Factorization, factorize
from regreport.core.triangle import triangle
from regreport.core.words import count
from regreport.data.dataset import Column, Dataset, Roles
from regreport.data.folds import Folds
from regreport.data.frequencies import row_numbers
from regreport.data.hashing import Hashes, value_bits
from regreport.data.rows import MemoryRows, Rows
from regreport.design.formula import Formula
from regreport.design.groups import GroupEffects
from regreport.design.matrix import Design, learn_design
from regreport.design.quantities import with_quantities_stated
from regreport.estimators.blocks import Block
from regreport.estimators.designs.limits import designed_outcome
from regreport.estimators.designs.panel import without_uncompared
from regreport.estimators.empty_groups import without_empty_groups
from regreport.families.base import Family
from regreport.families.catalogue import FAMILIES
from regreport.families.outcome import Outcome

SCALE_LIMIT = 1e100


@dataclass(frozen=True)
class Problem:
    dataset: Dataset
    options: Options
    design: Design
    outcome: Outcome
    blocks: Rows[Block]  # every row
    sample: Block  # the rows of `dataset.sample`, in its order
    block_of: "BlockMaker"

    @property
    def family(self) -> Family:
        return self.outcome.family

    @cached_property
    def span(self) -> Factorization:
        """The sample's design, unweighted."""
        return factorize(triangle(self.sample.x))

    @cached_property
    def has_constant(self) -> bool:
        """Whether the columns can make a constant, as the dummies of `0 + g` do."""
        if self.design.formula.intercept:
            return True
        basis = self.sample.x @ self.span.root
        return bool(np.abs(1 - basis @ basis.sum(axis=0)).max() < 1e3 * RANK_TOLERANCE)

    def with_family(self, family: Family) -> "Problem":
        outcome, change = replace(self.outcome, family=family), partial(replace, family=family)
        maker = replace(self.block_of, outcome=outcome)
        return replace(self.mapped(change), outcome=outcome, block_of=maker)

    def mapped(self, change: Callable[[Block], Block]) -> "Problem":
        return replace(self, blocks=self.blocks.map(change), sample=change(self.sample))

    def with_groups(self, groups: tuple[GroupEffects, ...]) -> "Problem":
        """With these effects as part of the offset. No fold can estimate them, so rows are left out
        singly."""
        if not (groups or self.design.groups):
            return self
        design, dataset = replace(self.design, groups=groups), self.dataset
        maker = replace(self.block_of, design=design)
        folds = replace(dataset.folds, description="leaving out each row in turn, with its group known")
        return replace(
            self,
            dataset=replace(dataset, folds=folds),
            design=design,
            blocks=dataset.rows.map(maker),
            sample=maker(dataset.sample),
            block_of=maker,
        )

    def refit_folds(self, fit: Callable[[Block], Floats]) -> Floats:
        """Coefficients for each split, from `fit` on the sample's training rows."""
        splits = self.dataset.folds.splits
        return np.array([fit(self.sample.take(np.isin(self.sample.fold, split.train))) for split in splits])


def make_problem(dataset: Dataset, formula: Formula, options: Options) -> Problem:
    dataset = FAMILIES.get(options.family or "", Family).prepared(dataset, formula.response)
    design = learn_design(formula, dataset, options.exposure)
    if not design.names:
        raise DataError("The model has no columns to fit. Add an intercept or a predictor that varies.")
    if dataset.rows_used < 2:
        raise too_few_rows(dataset, len(design.names))
    outcome = designed_outcome(design, dataset, options)
    if (filled := without_empty_groups(dataset, design, outcome, options.absorb)) is not dataset:
        return make_problem(filled, formula, options)
    if (compared := without_uncompared(dataset, design, options)) is not dataset:
        return make_problem(compared, formula, options)
    dataset = with_quantities_stated(dataset, formula)
    driver = dataset.columns.get(options.variance_column or "")
    unit = 1.0
    if name := options.sampling_weights:
        unit = dataset.rows.reduce(lambda frame: frame[name].sum(), add) / dataset.rows_used
    convert = BlockMaker(design, outcome, options, dataset.roles, dataset.folds, driver, unit)
    sample = convert(dataset.sample)
    _check_magnitudes(sample, design, outcome)
    if not dataset.sampled and not sample.x.any():
        raise DataError("Every predictor is zero in every row. Add an intercept or a predictor that varies.")
    frames = list(dataset.rows) if isinstance(dataset.rows, MemoryRows) else []
    whole = len(frames) == 1 and frames[0].index.equals(dataset.sample.index)
    return Problem(
        dataset,
        options,
        design,
        outcome,
        MemoryRows([sample]) if whole else dataset.rows.map(convert),
        sample,
        convert,
    )


def too_few_rows(dataset: Dataset, columns: int) -> DataError:
    lost = dataset.rows_dropped
    causes = f" ({lost:,} dropped: {'; '.join(d.reason for d in dataset.dropped[:3])})" if lost else ""
    return DataError(
        f"Too few rows: {count(dataset.rows_used, 'row')}{causes} cannot estimate "
        f"{count(columns, 'coefficient')} and their errors. Use more rows, fewer terms, or --penalty ridge."
    )


def driver_values(column: Column, frame: pd.DataFrame) -> Floats:
    """A column as numbers, with each level of text as its place among the column's levels."""
    if column.kind != "text":
        return np.asarray(frame[column.name].to_numpy(), dtype=float)
    found = pd.Categorical(frame[column.name])
    codes = np.append(pd.Index(column.levels).get_indexer(found.categories), -1)[found.codes]
    return np.where(codes < 0, np.nan, codes)


@dataclass(frozen=True)
class BlockMaker:
    design: Design
    outcome: Outcome
    options: Options
    roles: Roles
    folds: Folds
    driver: Column | None
    mean_weight: float  # of a survey's, so that their units change nothing

    def __call__(self, frame: pd.DataFrame) -> Block:
        options, roles, trials = self.options, self.roles, self.outcome.trials

        def numbers(name: str | None, unit: float = 1.0) -> Floats | None:
            return frame[name].to_numpy(float) / unit if name else None

        def keys(name: str | None) -> Hashes | None:
            return value_bits(frame[name]) if name else None

        count, sampling = numbers(roles.freq), numbers(options.sampling_weights, self.mean_weight)
        factors = (
            numbers(options.weights),
            count,
            sampling,
            self.design.evaluator.numbers(trials, frame) if trials else None,
        )
        return Block(
            x=self.design.matrix(frame),
            y=self.outcome.encode(self.design, frame),
            weight=reduce(
                np.multiply, (factor for factor in factors if factor is not None), np.ones(len(frame))
            ),
            row=row_numbers(frame),
            fold=self.folds.assign(frame),
            family=self.outcome.family,
            cluster=keys(roles.cluster),
            driver=None if self.driver is None else driver_values(self.driver, frame),
            offset=self.design.offset(frame),
            count=count,
            sampling=sampling,
            time=numbers(roles.time),
            stratum=keys(options.strata),
            second_cluster=keys(roles.second_cluster),
            instruments=self.design.instruments(frame),
            entry=self.outcome.entry(self.design, frame),
        )


def _check_magnitudes(sample: Block, design: Design, outcome: Outcome) -> None:
    sizes = [*np.abs(sample.x).max(axis=0), np.abs(sample.y).max()]
    for name, size in zip([*design.names, outcome.name], sizes, strict=True):
        if size and not 1 / SCALE_LIMIT < size < SCALE_LIMIT:
            raise DataError(
                f"{name} reaches {size:.3g}, too {'large' if size > 1 else 'small'} to be squared and summed "
                "accurately. Change its units."
            )
