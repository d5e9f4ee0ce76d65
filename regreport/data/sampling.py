"""The bounded sample: the rows whose seeded keys are lowest, so that any two samples merge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regreport.core.arrays import Ints, Mask
from regreport.data.hashing import Hashes, mix
from regreport.data.parse.cells import categorical, typed_frame

RUNS = 20
HANDFUL = 5
_TOP = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Sampler:
    size: int
    seed: int
    in_runs: bool = False  # thinning would hide serial correlation
    positions: Ints | None = None

    def places(self, frame: pd.DataFrame) -> Ints:
        """Each row's place in the data's order."""
        rows: Ints = frame.index.to_numpy()
        return rows if self.positions is None else self.positions[rows]

    def keys(self, frame: pd.DataFrame) -> Hashes:
        if not self.in_runs:
            return mix(frame.index.to_numpy(), self.seed)
        run, step = np.divmod(self.places(frame).astype(np.uint64), np.uint64(max(self.size // RUNS, 1)))
        # Multiples of the golden ratio spread the chosen runs evenly over time.
        spread = run * np.uint64(0x9E3779B97F4A7C15) + mix(np.zeros(1), self.seed)
        keys: Hashes = (spread >> np.uint64(24) << np.uint64(24)) + step
        return keys


@dataclass(frozen=True)
class Pool:
    """Rows that may yet be among the `size` lowest. They are thinned only when there are twice too many."""

    size: int
    frames: tuple[pd.DataFrame, ...]
    keys: tuple[Hashes, ...]
    ceiling: np.uint64 = _TOP

    @classmethod
    def of(cls, size: int, frame: pd.DataFrame, keys: Hashes) -> "Pool":
        if len(keys) <= size:
            return cls(size, (frame,), (keys,))
        ceiling = np.partition(keys, size - 1)[size - 1]
        return cls(size, (pick(frame, keys <= ceiling),), (keys[keys <= ceiling],), ceiling)

    def merge(self, later: "Pool") -> "Pool":
        frames, keys = list(self.frames), list(self.keys)
        for frame, own in zip(later.frames, later.keys, strict=True):
            low = own <= self.ceiling
            frames.append(pick(frame, low))
            keys.append(own[low])
        pool = Pool(self.size, tuple(frames), tuple(keys), min(self.ceiling, later.ceiling))
        return pool.thinned() if sum(map(len, keys)) > 2 * self.size or len(keys) > 30 else pool

    def thinned(self) -> "Pool":
        return Pool.of(self.size, join(self.frames), np.concatenate(self.keys))

    def frame(self) -> pd.DataFrame:
        return self.thinned().frames[0]


def pick(frame: pd.DataFrame, chosen: Mask) -> pd.DataFrame:
    """The chosen rows, without the categories that only other rows had."""
    if chosen.all():
        return frame
    places = np.flatnonzero(chosen)
    columns = {
        name: cells.array[places].remove_unused_categories() if is_factor(cells) else cells.to_numpy()[places]
        for name, cells in frame.items()
    }
    return typed_frame(columns, frame.index[places])


def join(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames end to end, with the columns that all of them have."""
    if len(frames) == 1:
        return frames[0]
    columns = {}
    for name in frames[0].columns:
        if all(name in frame.columns for frame in frames):
            parts = [frame[name] for frame in frames]
            if is_factor(parts[0]):
                columns[name] = pd.api.types.union_categoricals(parts)
            else:
                columns[name] = np.concatenate([part.to_numpy() for part in parts])
    return typed_frame(columns, np.concatenate([frame.index for frame in frames]))


def is_factor(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


def gaps(cells: pd.Series) -> Mask:
    missing: Mask = cells.array.codes < 0 if is_factor(cells) else np.isnan(cells.to_numpy())
    return missing


def codes_of(cells: pd.Series) -> Ints:
    codes: Ints = cells.array.codes if is_factor(cells) else pd.factorize(cells.to_numpy())[0]
    return codes.astype(np.intp)


def reserves(frame: pd.DataFrame, names: Sequence[str], sampler: Sampler) -> pd.DataFrame:
    """A handful of rows for each value of these columns: the lowest key in each of five classes of row."""
    chosen = np.zeros(len(frame), bool)
    if names and len(frame):
        keys = sampler.keys(frame)
        classes = frame.index.to_numpy() % HANDFUL
        for name in names:
            cells = codes_of(frame[name]) * HANDFUL + classes
            lowest = np.full(cells.max() + 1, _TOP)
            np.minimum.at(lowest, cells, keys)
            chosen |= keys == lowest[cells]
    return pick(frame, chosen)


def add_rare_values(
    sample: pd.DataFrame, spares: pd.DataFrame, names: Sequence[str], sampler: Sampler
) -> pd.DataFrame:
    """Tops up each rare value to a handful of rows, or to one if that would add over a twentieth."""
    spares = reserves(spares, names, sampler)
    spares = pick(spares, ~spares.index.isin(sample.index))
    if not len(spares):
        return sample
    both = join([sample, spares.iloc[np.argsort(sampler.keys(spares))]])
    is_spare = np.arange(len(both)) >= len(sample)
    earlier = np.min(
        [pd.Series(codes := codes_of(both[name])).groupby(codes).cumcount() for name in names], axis=0
    )
    wanted = HANDFUL if np.sum(is_spare & (earlier < HANDFUL)) <= max(len(sample) / 20, 4 * HANDFUL) else 1
    return pick(both, ~is_spare | (earlier < wanted))


def with_levels(frame: pd.DataFrame, levels: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The frame with exactly these categories, in this order."""
    columns = {name: cells.array for name, cells in frame.items()}
    for name, known in levels.items():
        places = pd.Index(known, dtype=str).get_indexer(columns[name].categories)
        columns[name] = categorical(np.append(places, -1)[columns[name].codes], tuple(known))
    return typed_frame(columns, frame.index)


def content_order(frame: pd.DataFrame, names: Sequence[str]) -> Ints:
    """The lexicographic order of these columns, looking at no more of them than it takes."""
    ranks = np.zeros(len(frame), np.int64)
    for name in names:
        cells = frame[name]
        own = np.unique(cells.array.codes if is_factor(cells) else cells.to_numpy(), return_inverse=True)[1]
        distinct, ranks = np.unique(ranks * len(frame) + own, return_inverse=True)
        if len(distinct) == len(frame):
            break
    return np.argsort(ranks, kind="stable")
