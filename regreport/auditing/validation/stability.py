"""The population stability index: Σ (a − b) log(a / b) over the shares in the reference's deciles or
levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regreport.auditing.adapters.foreign import class_name
from regreport.core.arrays import Floats
from regreport.core.words import listing, number, percent
from regreport.diagnostics.findings import Check

BINS = 10
MOVED, FAR = 0.1, 0.25  # the customary limits
ALPHA = 0.005
EMPTY = 0.5  # rows, in place of none


@dataclass(frozen=True)
class Bin:
    term: str
    reference: float
    current: float


@dataclass(frozen=True)
class Stability:
    term: str
    psi: float
    p_value: float  # of the χ² that the index follows by chance, times the number of columns
    bins: tuple[Bin, ...]

    @property
    def moved(self) -> bool:
        return self.psi >= MOVED and self.p_value < ALPHA

    @property
    def most_moved(self) -> list[Bin]:
        return sorted(self.bins, key=lambda found: -abs(found.current - found.reference))


def stability_of(reference: pd.DataFrame, current: pd.DataFrame) -> list[Stability]:
    names = [name for name in current if name in reference and reference[name].notna().any()]
    return [_of_column(name, reference[name], current[name], len(names)) for name in names]


def _of_column(name: str, reference: pd.Series, current: pd.Series, tried: int) -> Stability:
    pair = (reference, current)
    if all(map(pd.api.types.is_numeric_dtype, pair)) and reference.nunique() > BINS:
        edges, labels = _deciles(reference.dropna().to_numpy(float))
        places = (
            np.where(part.isna(), len(edges) + 1, np.searchsorted(edges, part.to_numpy(float)))
            for part in pair
        )
        counts = np.array([np.bincount(place, minlength=len(labels)) for place in places])
    else:
        table = pd.concat([part.astype(object).map(_level).value_counts() for part in pair], axis=1)
        labels, counts = list(table.index), table.fillna(0).to_numpy().T
    used = counts.sum(axis=0) > 0
    counts, sizes = counts[:, used], counts.sum(axis=1, keepdims=True)
    before, after = np.maximum(counts, EMPTY) / sizes
    psi = float((after - before) @ np.log(after / before))
    chance = float(chdtrc(max(used.sum() - 1, 1), psi / (1 / sizes).sum()))
    return Stability(
        name, psi, min(chance * tried, 1), tuple(map(Bin, compress(labels, used), *(counts / sizes).tolist()))
    )


def _deciles(values: Floats) -> tuple[Floats, list[str]]:
    """Each bin ends at its edge. A value that fills a whole decile gets a bin to itself, or it would hide
    every move between it and the values below."""
    ends, repeats = np.unique(np.quantile(values, np.arange(1, BINS) / BINS), return_counts=True)
    edges, labels, start = [], [], ""
    for end, is_pile in zip(ends.tolist(), repeats > 1, strict=True):
        if is_pile and end > values.min():
            edges += [np.nextafter(end, -np.inf), end]
            labels += [f"between {start} and {number(end)}" if start else f"under {number(end)}", number(end)]
        else:
            edges.append(end)
            labels.append(f"{start or 'up'} to {number(end)}")
        start = number(end)
    return np.array(edges), [*labels, f"over {start}", "missing"]


def _level(value: object) -> str:
    return "missing" if pd.isna(value) else class_name(value)


def check_stability(found: Sequence[Stability]) -> Check:
    moved = sorted((column for column in found if column.moved), key=lambda column: -column.psi)
    if not moved:
        return Check(
            "shift", "pass", "No column is clearly distributed otherwise than in the reference sample."
        )
    most, place = moved[0], moved[0].most_moved[0]
    summary = (
        f"The population has shifted in {listing(f'{c.term} (PSI {number(c.psi, 2)})' for c in moved)}. For "
        f"{most.term}, {percent(place.current)} of rows are now {place.term}, against "
        f"{percent(place.reference)}. "
        "That is no fault of the model."
    )
    return Check("shift", "note", summary, tuple(column.term for column in moved))
