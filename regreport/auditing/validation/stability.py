"""The population stability index: Σ (a − b) log(a / b) over the shares in the reference's deciles or
levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.core.words import listing, number, percent
from regreport.diagnostics.findings import Check
from regreport.inference.views.distribution import bins_of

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
    found = []
    for name in names:
        bins = bins_of(reference[name], current[name])
        counts = (bins.counts(table[name]) for table in (reference, current))
        found.append(stability_between(name, bins.labels(), np.array(list(counts)), len(names)))
    return found


def stability_between(name: str, labels: Sequence[str], counts: Floats, tried: int) -> Stability:
    """`counts` has a row for the reference, and one for the current rows."""
    used = counts.sum(axis=0) > 0
    counts, sizes = counts[:, used], counts.sum(axis=1, keepdims=True)
    before, after = np.maximum(counts, EMPTY) / sizes
    psi = float((after - before) @ np.log(after / before))
    chance = float(chdtrc(max(used.sum() - 1, 1), psi / (1 / sizes).sum()))
    return Stability(
        name, psi, min(chance * tried, 1), tuple(map(Bin, compress(labels, used), *(counts / sizes).tolist()))
    )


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
        f"{percent(place.reference)}. That is no fault of the model."
    )
    return Check("shift", "note", summary, tuple(column.term for column in moved))
