"""Which rows train, validate and test. It never looks at a response or a predictor."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import DataError, OptionError
from regreport.core.words import count
from regreport.data.dataset import Dataset, Dropped
from regreport.data.hashing import mix, value_bits
from regreport.data.subsets import subset

TRAINING, VALIDATION, TEST = range(3)
_PART_NAMES = ("training", "validation", "test")
_SPLIT_STREAM = 104_729  # keeps a row's part independent of its fold and of the sample


@dataclass(frozen=True)
class Shares:
    """With no validation share, cross-validation within the training rows takes its place."""

    training: float = 0.8
    validation: float = 0.0
    test: float = 0.2

    @property
    def text(self) -> str:
        shares = (self.training, *([self.validation] if self.validation else []), self.test)
        return "/".join(f"{100 * share:.10g}" for share in shares)


def parse_shares(split: object) -> Shares:
    if split is None:
        return Shares()
    words = split if isinstance(split, list | tuple) else re.split(r"[/,:]", str(split).replace("%", ""))
    try:
        sizes = [float(word) for word in words]
    except (TypeError, ValueError):
        sizes = []
    whole = math.isclose(sum(sizes), 100) or math.isclose(sum(sizes), 1)
    if len(sizes) not in (2, 3) or not whole or min(sizes) < 0 or not sizes[0]:
        raise OptionError(
            f'--split takes percentages that add up to 100, not "{split}": 60/20/20 for training, validation '
            "and test rows, or 80/20 to cross-validate within the first part."
        )
    shares = [size / sum(sizes) for size in sizes]
    return Shares(shares[0], shares[1] if len(shares) == 3 else 0.0, shares[-1])


@dataclass(frozen=True)
class Partition:
    """Rows in order of time, or of a seeded hash of their cluster or row number, cut in three."""

    time: str | None
    cluster: str | None
    seed: int
    cuts: tuple[float, float] = (np.inf, np.inf)  # the first key of the validation and of the test rows

    def keys(self, frame: pd.DataFrame) -> Floats:
        if self.time:
            return np.asarray(frame[self.time].to_numpy(float))
        names = value_bits(frame[self.cluster]) if self.cluster else frame.index.to_numpy()
        return mix(names, self.seed + _SPLIT_STREAM).astype(float)

    def parts(self, frame: pd.DataFrame) -> Ints:
        return np.searchsorted(self.cuts, self.keys(frame), side="right")

    def take(self, dataset: Dataset, *parts: int) -> Dataset:
        return subset(dataset, lambda frame: np.isin(self.parts(frame), parts))

    def without_test(self, dataset: Dataset) -> Dataset:
        if self.cuts[1] == np.inf:
            return dataset
        kept = self.take(dataset, TRAINING, VALIDATION)
        first = np.sort(dataset.sample.index[self.parts(dataset.sample) == TEST])[:5].tolist()
        aside = Dropped("they are set aside as test rows", dataset.rows_used - kept.rows_used, tuple(first))
        return replace(kept, dropped=(*dataset.dropped, aside))


def partition(dataset: Dataset, shares: Shares, seed: int) -> Partition:
    rule = Partition(dataset.roles.time, dataset.roles.cluster, seed)
    keys = np.append(np.sort(rule.keys(dataset.sample)), np.inf)
    rows = len(dataset.sample)
    first, second = (keys[round(share * rows)] for share in (shares.training, 1 - shares.test))
    rule = replace(rule, cuts=(float(first if shares.validation else second), float(second)))
    sizes = np.bincount(rule.parts(dataset.sample), minlength=3)
    for name, size, share in zip(
        _PART_NAMES, sizes, (shares.training, shares.validation, shares.test), strict=True
    ):
        if share and size < 2:
            unit = rule.time or rule.cluster
            because = f", since rows with the same {unit} stay together" if unit else ""
            left = count(size, f"{name} row")
            raise DataError(
                f"Splitting {count(dataset.rows_used, 'row')} {shares.text} leaves {left}{because}. Use more "
                "rows, or --split 100/0 to cross-validate on all of them."
            )
    return rule
