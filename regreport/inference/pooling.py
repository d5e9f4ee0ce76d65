"""One model fitted to each completed table, as one fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.options import Options
from regreport.core.threads import one_thread
from regreport.core.words import listing
from regreport.data.dataset import Dataset, Draw
from regreport.data.folds import Split
from regreport.data.gaps import with_draw, with_values
from regreport.data.rows import MemoryRows
from regreport.design.formula import Formula
from regreport.design.groups import GroupEffects
from regreport.families.linear import flatten
from regreport.imputation.completion import completed
from regreport.inference.accuracy import Accuracy, held_out_predictor, measure_accuracy
from regreport.inference.covariance import Covariance
from regreport.inference.estimates import Estimates, pool
from regreport.inference.fit import Fit, fit_model, solve
from regreport.inference.statistics import Statistics

T = TypeVar("T")


@dataclass(frozen=True)
class PooledFit(Fit):
    """Its rows are the first completed table, and its parameters the means of those of `draws`."""

    @cached_property
    def covariance(self) -> Covariance:
        return self.given_covariance or self.pooled([draw.covariance for draw in self.draws])

    def covariance_as(self, kind: str) -> Covariance:
        return self.pooled([draw.covariance_as(kind) for draw in self.draws])

    def pooled(self, covariances: Sequence[Covariance]) -> Covariance:
        """Of one covariance for each draw. Parameters that the fits do not have are taken to be alike."""
        return pool(list(map(Estimates, self.deviations(covariances[0].parameters), covariances))).covariance

    def deviations(self, size: int) -> Floats:
        """Draws × the first `size` parameters, from their means."""
        values = np.array([[*flatten(draw.solution.coefficients), *_shape(draw)] for draw in self.draws])
        return np.pad(values - values.mean(axis=0), [(0, 0), (0, size)])[:, :size]

    def of_each(self, measure: Callable[[Fit], T]) -> list[T]:
        return [draw.once(measure) for draw in self.draws]

    @cached_property
    def statistics(self) -> Statistics:
        """The means over the completed tables."""
        each = {f.name: [getattr(draw.statistics, f.name) for draw in self.draws] for f in fields(Statistics)}
        means: dict[str, Any] = {
            name: float(np.mean(own))
            for name, own in each.items()
            if isinstance(own[0], float) and len(set(own)) > 1
        }
        return replace(self.single.statistics, **means)

    @cached_property
    def accuracy(self) -> Accuracy:
        unseen = pd.DataFrame(self.held_out, self.problem.sample.row)
        return measure_accuracy(self.problem, replace(self.solution, left_out=unseen))

    @cached_property
    def held_out(self) -> Floats:
        return held_out_afresh(self, self.dataset)


def held_out_afresh(fit: Fit, dataset: Dataset) -> Floats:
    """The linear predictors of the dataset's sample, each fold from a table that was completed without its
    rows. NaN in the rows that are not tested."""
    first, folds, imputation = fit.single, dataset.folds, fit.dataset.imputation
    assert imputation
    maker, table = replace(first.problem.block_of, folds=folds), replace(first.dataset, folds=folds)
    first = replace(first, problem=replace(first.problem, block_of=maker, dataset=table))
    block, own = maker(dataset.sample), folds.assign(table.sample)
    found = np.nan * block.predictor(first.solution.coefficients)
    for split in folds.splits:
        draw = imputation.redraw(tuple(table.sample.index[np.isin(own, split.train)]), split.test)
        trained = on_draw(first, draw, split)
        rows = maker(with_values(dataset.sample, draw)) if imputation.is_blind else block
        tested = (block.fold == split.test) & ~np.isin(block.row, table.untested_rows)
        found[tested] = held_out_predictor(rows, trained.solution, trained.dataset.folds)[tested]
    return found


def _shape(fit: Fit) -> tuple[float, ...]:
    return fit.family.shape if fit.family.is_joint else ()


@one_thread()
def fit_as_asked(dataset: Dataset, formula: Formula, options: Options) -> Fit:
    """With --impute, the gaps are filled to suit this formula, and the fits pooled."""
    if not options.impute:
        return fit_model(dataset, formula, options)
    return pooled(fit_model(completed(dataset, formula, options), formula, options))


def on_draw(fit: Fit, draw: Draw, split: Split | None = None) -> Fit:
    """The same columns, with other values in the gaps. It holds out one fold only."""
    folds = fit.dataset.folds
    folds = replace(folds, splits=(split,) if split else folds.splits[:1])
    dataset, maker = replace(with_draw(fit.dataset, draw), folds=folds), fit.problem.block_of
    block, options = maker(dataset.sample), replace(fit.options, folds=None)
    return solve(
        replace(fit.problem, dataset=dataset, options=options, blocks=MemoryRows([block]), sample=block)
    )


@one_thread()
def pooled(fit: Fit) -> Fit:
    """Of a fit to the first completed table, or to a part of it; any other fit as it is."""
    if fit.draws or (imputation := fit.dataset.imputation) is None:
        return fit
    draws = (fit, *(on_draw(fit, draw) for draw in imputation.draws[1:]))
    solutions = [draw.solution for draw in draws]
    _check_alike(draws)
    shape = np.mean([draw.family.shape for draw in draws], axis=0)
    problem = fit.problem.with_family(replace(fit.family, shape=tuple(shape.tolist())))
    groups = tuple(map(_mean_effects, zip(*(solution.groups for solution in solutions), strict=True)))
    solution = replace(
        fit.solution,
        coefficients=np.mean([solution.coefficients for solution in solutions], axis=0),
        converged=all(solution.converged for solution in solutions),
        groups=groups,
    )
    return PooledFit(problem.with_groups(groups), solution, draws=draws)


def _mean_effects(each: Sequence[GroupEffects]) -> GroupEffects:
    parts = [name for name in ("values", "covariance", "swept") if getattr(each[0], name) is not None]
    return replace(each[0], **{name: np.mean([getattr(one, name) for one in each], axis=0) for name in parts})


def _check_alike(draws: Sequence[Fit]) -> None:
    """A mean of estimates means nothing where only some of them exist."""
    known = np.array([np.isfinite(_estimates(draw)).all(axis=1) for draw in draws])
    if (uneven := known.any(axis=0) & ~known.all(axis=0)).any():
        names = listing(np.array(draws[0].design.labels)[uneven])
        firth = ", use --firth" * any(draw.solution.infinite is not None for draw in draws)
        raise DataError(
            f"{names} can be estimated in only some of the completed tables, so the fits cannot be pooled. "
            f"Merge rare levels{firth}, or leave out --impute."
        )


def _estimates(fit: Fit) -> Floats:
    solution = fit.solution
    lacking = ~solution.estimable[:, None] | (False if solution.infinite is None else solution.infinite)
    return np.where(lacking, np.nan, solution.coefficients)
