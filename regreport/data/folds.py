"""Which rows are held out together in cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints
from regreport.data.hashing import Hashes, mix, value_bits

FOLDS = 10
MAX_STRATA = 20
_FOLD_STREAM = 7919  # keeps a row's fold independent of whether it is in the sample


@dataclass(frozen=True)
class Split:
    train: tuple[int, ...]
    test: int


@dataclass(frozen=True)
class Folds:
    """Folds numbered from 0. A single row has one fold and no splits."""

    count: int
    splits: tuple[Split, ...]
    description: str
    rule: Callable[[pd.DataFrame], Ints]

    def assign(self, frame: pd.DataFrame) -> Ints:
        """Each row's fold, for the sample or any block."""
        return self.rule(frame)


def make_folds(
    sample: pd.DataFrame,
    *,
    sampled: bool,
    seed: int,
    response: tuple[str, ...] = (),
    time: str | None = None,
    cluster: str | None = None,
    wanted: int = FOLDS,
) -> Folds:
    """Folds for the rows that `sample`, in its canonical order, stands for."""
    if time is not None and sample[time].nunique() > 1:
        return _stretches(sample, time, wanted)
    if cluster is not None and sample[cluster].nunique() > 1:
        return _grouped(sample, cluster, seed, wanted)
    count = min(wanted, len(sample))
    if sampled:
        return _crossed(count, partial(_hashed, count, seed))
    order = _generator(seed).permutation(len(sample))
    if len(response) == 1:
        strata, values = pd.factorize(sample[response[0]])
        if len(values) <= MAX_STRATA:
            order = order[np.argsort(strata[order], kind="stable")]
    keys = _row_keys(sample)[order]
    return _crossed(count, _table(None, keys, np.arange(len(keys)) % count, count, seed))


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed % 2**64)


def _crossed(count: int, rule: Callable[[pd.DataFrame], Ints], manner: str = "") -> Folds:
    splits = [Split(tuple(k for k in range(count) if k != test), test) for test in range(count)]
    return Folds(count, tuple(splits) if count > 1 else (), f"{count}-fold cross-validation{manner}", rule)


def _stretches(sample: pd.DataFrame, time: str, wanted: int) -> Folds:
    """Rows of one moment stay together, so that no test row is as early as a training row."""
    times = sample[time].to_numpy()
    moments = np.unique(times)
    starts = np.unique(times[np.arange(wanted) * len(times) // wanted])
    if len(starts) < wanted:
        starts = np.unique(moments[np.arange(wanted) * len(moments) // wanted])
    count = len(starts)
    splits = tuple(Split(tuple(range(test)), test) for test in range((count + 1) // 2, count))
    tested = f"each of the last {len(splits)}" if len(splits) > 1 else "the last"
    description = f"forward validation, predicting {tested} of {count} stretches of {time} from earlier ones"
    return Folds(count, splits, description, partial(_by_time, time, starts[1:]))


def _grouped(sample: pd.DataFrame, cluster: str, seed: int, wanted: int) -> Folds:
    """Clusters are dealt from the largest down, ties in a seeded order, to balance the folds."""
    codes, keys = pd.factorize(value_bits(sample[cluster]))
    sizes = np.bincount(codes)
    count = min(wanted, len(keys))
    order = _generator(seed).permutation(len(keys))
    order = order[np.argsort(-sizes[order], kind="stable")]
    loads = [0] * count
    folds = np.empty(len(keys), np.intp)
    for position, size in enumerate(sizes[order].tolist()):
        folds[position] = lightest = loads.index(min(loads))
        loads[lightest] += size
    rule = _table(cluster, keys[order], folds, count, seed)
    return _crossed(count, rule, f", keeping each {cluster}'s rows together")


def _table(
    column: str | None, keys: Hashes, folds: Ints, count: int, seed: int
) -> Callable[[pd.DataFrame], Ints]:
    return partial(_look_up, column, keys, folds.astype(np.int8), count, seed)


def _row_keys(frame: pd.DataFrame) -> Hashes:
    keys: Hashes = frame.index.to_numpy().astype(np.uint64)
    return keys


def _spread(keys: Hashes, count: int, seed: int) -> Ints:
    hashes, divisor = mix(keys, seed + _FOLD_STREAM), np.uint64(count)
    folds: Ints = (hashes - hashes // divisor * divisor).astype(np.intp)  # four times as fast as %
    return folds


def _hashed(count: int, seed: int, frame: pd.DataFrame) -> Ints:
    return _spread(_row_keys(frame), count, seed)


def _look_up(
    column: str | None, known: Hashes, folds: Ints, count: int, seed: int, frame: pd.DataFrame
) -> Ints:
    keys = _row_keys(frame) if column is None else value_bits(frame[column])
    place = pd.Index(known).get_indexer(keys)
    found: Ints = np.where(place >= 0, folds[place], _spread(keys, count, seed))
    return found


def _by_time(time: str, starts: Floats, frame: pd.DataFrame) -> Ints:
    stretches: Ints = np.searchsorted(starts, frame[time].to_numpy(), side="right")
    return stretches
