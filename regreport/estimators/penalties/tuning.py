"""Choosing λ by cross-validation, and again inside each training set to measure accuracy honestly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.data.folds import Folds, Split
from regreport.estimators.penalties.optimum import Solver


@dataclass(frozen=True)
class Validation:
    """Held-out error for each λ, from the largest down: the weighted mean squared error, or log loss."""

    lambdas: Floats
    error: Floats
    standard_error: Floats  # of that mean, from how it varies between folds; NaN with one fold

    @property
    def best(self) -> int:
        """The least error; among errors equal to rounding, the strongest penalty."""
        return int(np.argmax(self.error <= self.error.min() * (1 + 1e-10)))

    @property
    def one_se(self) -> int:
        """The strongest penalty whose error is within one standard error of the least."""
        limit = self.error[self.best] + np.nan_to_num(self.standard_error[self.best])
        return int(np.argmax(self.error <= limit))


class Tuner:
    """Keeps each training set's path: leaving out folds i and j serves both i's tuning and j's."""

    def __init__(self, solver: Solver, folds: Folds, lambdas: Floats) -> None:
        self.solver, self.folds, self.lambdas = solver, folds, lambdas
        self._paths: dict[tuple[int, ...], Floats] = {}

    def path(self, train: tuple[int, ...]) -> Floats:
        if train not in self._paths:
            self._paths[train] = self.solver.path(train, self.lambdas)
        return self._paths[train]

    def validate(self, splits: Sequence[Split]) -> Validation | None:
        """None if no split has rows on both sides."""
        splits = [split for split in splits if self._has_rows((split.test,)) and self._has_rows(split.train)]
        if not splits:
            return None
        weights = np.array([self.solver.fold_weight(split.test) for split in splits])
        sums = np.array([self.solver.test_loss(self.path(split.train), split.test) for split in splits])
        error = sums.sum(axis=0) / weights.sum()
        with np.errstate(invalid="ignore"):  # an impossible mean has an infinite loss
            spread = weights @ (sums / weights[:, None] - error) ** 2 / weights.sum()
        return Validation(self.lambdas, error, np.sqrt(spread / (len(splits) - 1 or np.nan)))

    def nested(self, outer: Split) -> Floats:
        """Coefficients for a split, at the λ that its training rows choose among themselves."""
        inner = self.validate(self._inner_splits(outer))
        return np.asarray(self.path(outer.train)[len(self.lambdas) // 2 if inner is None else inner.best])

    def _has_rows(self, folds: tuple[int, ...]) -> bool:
        return any(self.solver.fold_weight(fold) > 0 for fold in folds)

    def _inner_splits(self, outer: Split) -> list[Split]:
        count = self.folds.count
        if len(self.folds.splits) < count:  # forward in time: predict the later half from what precedes
            return [Split(outer.train[:k], k) for k in outer.train[(len(outer.train) + 1) // 2 :]]
        tests = outer.train
        if self.solver.costly:
            tests = tuple(k for k in tests if (k - outer.test) % count in (1, count // 2, count - 1))
        return [Split(tuple(k for k in outer.train if k != test), test) for test in tests]
