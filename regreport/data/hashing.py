"""Seeded hashes, so that samples and folds do not depend on how the rows are partitioned."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from regreport.core.arrays import Ints

Hashes = NDArray[np.uint64]


def mix(values: NDArray[Any], seed: int = 0) -> Hashes:
    """SplitMix64's output function of whole numbers, each seed giving its own stream."""
    offset = np.uint64((2 * seed + 1) * 0xD1342543DE82EF95 % 2**64)
    state: Hashes = values.astype(np.uint64)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state += offset
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return state


def value_bits(column: pd.Series) -> Hashes:
    """64 bits for each value of a typed column, equal for equal values in any block."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels: Hashes = pd.util.hash_array(column.cat.categories.to_numpy(object), categorize=False)
        bits: Hashes = np.append(levels, np.uint64(0))[column.array.codes]
        return bits
    # Adding zero turns −0 into 0.
    bits = (column.to_numpy(np.float64) + 0.0).view(np.uint64)
    return bits


def factorized(keys: Hashes) -> tuple[Ints, Hashes]:
    """Each key's place among the distinct ones, and those, sorted. Arrow takes a third of pandas' time."""
    found = pa.array(keys).dictionary_encode()
    distinct, places = np.unique(found.dictionary.to_numpy(), return_inverse=True)
    return places[found.indices.to_numpy()], distinct


def row_hashes(frame: pd.DataFrame) -> Hashes:
    """One hash of each row's values."""
    state = np.zeros(len(frame), np.uint64)
    for name in frame.columns:
        state += value_bits(frame[name])
        state *= np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    return state
