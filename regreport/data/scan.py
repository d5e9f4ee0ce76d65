"""The one pass that learns what is in the rows. Its summaries merge, so it runs on any kind of Rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Mask
from regreport.core.errors import DataError
from regreport.core.limits import MAX_CLASSES, MAX_FACTOR_LEVELS
from regreport.data.blocks import Block
from regreport.data.dataset import Dropped, Roles
from regreport.data.hashing import Hashes, mix, row_hashes
from regreport.data.parse.numbers import plain_text
from regreport.data.sampling import Pool, Sampler, gaps, is_factor, join, pick, reserves
from regreport.data.screen.sums import Ledger

SHOWN_ROWS = 10
TOTAL = "the row is a total of other rows"
ZERO_WEIGHT = "the weight {} is zero"
_DROPPED_SAMPLE = 2_000
_HASH_SAMPLE = 50_000
# Spellings are merged after the pass, so there may be more of them than of levels.
_MAX_SPELLINGS = 2 * MAX_FACTOR_LEVELS


@dataclass(frozen=True)
class Moment:
    row: int
    time: float


@dataclass(frozen=True)
class Scan:
    """Everything but `read`, `missing`, `ledger` and the dropped rows describes the rows that are kept."""

    read: int
    used: int
    dropped: Mapping[str, Dropped]
    missing: Counter[str]
    # Counts of each value. A column leaves once it has too many, and so does an unreadable spare one.
    values: Mapping[str, Counter[Any]]
    ranges: Mapping[str, tuple[float, float]]
    sample: Pool
    reserves: pd.DataFrame
    dropped_sample: Pool
    fingerprint: int
    lowest_hashes: Hashes  # of rows' values, so that a row and its copies stay together
    span: tuple[Moment, Moment] | None
    markers: Counter[tuple[str, str]]
    totals: tuple[int, ...]
    doubtful_totals: tuple[int, ...]
    ledger: Ledger


@dataclass(frozen=True)
class Scanner:
    roles: Roles
    sampler: Sampler
    spare: tuple[str, ...] = ()

    def faults(self, frame: pd.DataFrame) -> dict[str, Mask]:
        """Why rows cannot be used. A row is listed under its first reason only."""
        reasons = {f"{name} is missing": gaps(frame[name]) for name in self.roles.required}
        for weights in filter(None, (self.roles.weights, self.roles.freq)):
            values = frame[weights].to_numpy()
            if weights == self.roles.freq and (parts := values % 1 > 0).any():
                raise DataError(
                    f"Row {frame.index[parts.argmax()]} of {weights} is {plain_text(values[parts][0])}, "
                    "but --freq takes whole numbers. For a survey's weights use --sampling-weights."
                )
            if (negative := values < 0).any():
                raise DataError(
                    f"Row {frame.index[negative.argmax()]} of {weights} is "
                    f"{plain_text(values[negative][0])}, but weights cannot be negative. Correct it, or give "
                    "the row a weight of 0."
                )
            reasons[ZERO_WEIGHT.format(weights)] = values == 0
        seen = np.zeros(len(frame), bool)
        faults = {}
        for reason, rows in reasons.items():
            if rows.any():
                faults[reason] = rows & ~seen
                seen |= rows
        return faults

    def usable(self, frame: pd.DataFrame) -> pd.DataFrame:
        faults = self.faults(frame)
        return pick(frame, ~np.logical_or.reduce(list(faults.values()))) if faults else frame

    def scan(self, block: Block) -> Scan:
        whole, required = block.frame, list(self.roles.required)
        faults = self.faults(whole)
        lost = np.logical_or.reduce([np.zeros(len(whole), bool), *faults.values()])
        # A row of zero weight was never part of the data, so it cannot bias what is left.
        is_missed = lost.copy()
        for weights in filter(None, (self.roles.weights, self.roles.freq)):
            is_missed[faults.get(ZERO_WEIGHT.format(weights), [])] = False
        frame, left_out = pick(whole, ~lost), pick(whole[required], is_missed)
        rows = {reason: whole.index[mask].sort_values() for reason, mask in faults.items()}
        rows[TOTAL] = pd.Index(block.totals)
        values = self._values(frame)
        hashes = row_hashes(frame[required])
        numbers = {name: frame[name].to_numpy() for name in required if not is_factor(frame[name])}
        return Scan(
            read=len(whole) + len(block.totals),
            used=len(frame),
            dropped={
                reason: Dropped(reason, len(found), tuple(found[:SHOWN_ROWS].tolist()))
                for reason, found in rows.items()
                if len(found)
            },
            missing=Counter({name: int(gaps(cells).sum()) for name, cells in whole.items()}),
            values=values,
            ranges={name: (v.min(initial=np.inf), v.max(initial=-np.inf)) for name, v in numbers.items()},
            sample=Pool.of(self.sampler.size, frame, self.sampler.keys(frame)),
            reserves=reserves(frame, self.few_valued(values), self.sampler),
            dropped_sample=Pool.of(_DROPPED_SAMPLE, left_out, mix(left_out.index.to_numpy())),
            fingerprint=int(mix(hashes).sum()),
            lowest_hashes=_lowest(hashes),
            span=self._span(frame),
            markers=block.markers,
            totals=block.totals,
            doubtful_totals=block.doubtful_totals,
            ledger=Ledger.of(whole),
        )

    def merge(self, earlier: Scan, later: Scan) -> Scan:
        if earlier.span and later.span:
            self._check_order(earlier.span[1], later.span[0])
        values = {}
        for name, counts in earlier.values.items():
            if name in later.values:
                both = counts.copy()
                both.update(later.values[name])
                if len(both) <= self._limit(name, name not in earlier.ranges):
                    values[name] = both
        dropped = dict(earlier.dropped)
        for reason, more in later.dropped.items():
            known = dropped.get(reason, Dropped(reason, 0, ()))
            rows = tuple(sorted(known.rows + more.rows)[:SHOWN_ROWS])
            dropped[reason] = Dropped(reason, known.count + more.count, rows)
        spans = [span for span in (earlier.span, later.span) if span]
        few = self.few_valued(values)
        return Scan(
            read=earlier.read + later.read,
            used=earlier.used + later.used,
            dropped=dropped,
            missing=earlier.missing + later.missing,
            values=values,
            ranges={
                name: (min(low, later.ranges[name][0]), max(high, later.ranges[name][1]))
                for name, (low, high) in earlier.ranges.items()
            },
            sample=earlier.sample.merge(later.sample),
            reserves=reserves(join([earlier.reserves, later.reserves]), few, self.sampler),
            dropped_sample=earlier.dropped_sample.merge(later.dropped_sample),
            fingerprint=(earlier.fingerprint + later.fingerprint) % 2**64,
            lowest_hashes=_lowest(np.concatenate([earlier.lowest_hashes, later.lowest_hashes])),
            span=(spans[0][0], spans[-1][1]) if spans else None,
            markers=earlier.markers + later.markers,
            totals=earlier.totals + later.totals,
            doubtful_totals=(earlier.doubtful_totals + later.doubtful_totals)[:SHOWN_ROWS],
            ledger=earlier.ledger.merge(later.ledger),
        )

    def few_valued(self, values: Mapping[str, object]) -> list[str]:
        """The columns of which the sample should hold every value."""
        return [
            name for name in dict.fromkeys((*self.roles.response, *self.roles.predictors)) if name in values
        ]

    def _limit(self, name: str, text: bool) -> float:
        if not text:
            return MAX_CLASSES
        return (
            np.inf
            if name in (self.roles.cluster, self.roles.second_cluster, *self.roles.groups)
            else _MAX_SPELLINGS
        )

    def _values(self, frame: pd.DataFrame) -> dict[str, Counter[Any]]:
        values: dict[str, Counter[Any]] = {}
        for name in (*self.roles.required, *self.spare):
            if name not in frame.columns:
                continue
            cells = frame[name]
            if is_factor(cells):
                distinct = cells.array.categories
                counts = np.bincount(cells.array.codes.astype(np.intp) + 1, minlength=len(distinct) + 1)[1:]
                distinct, counts = distinct[counts > 0], counts[counts > 0]
            elif name in self.spare or len(set(cells.to_numpy()[:200].tolist())) > MAX_CLASSES:
                continue
            else:
                distinct, counts = np.unique(cells.to_numpy(), return_counts=True)
            if len(distinct) <= self._limit(name, is_factor(cells)):
                values[name] = Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        return values

    def _span(self, frame: pd.DataFrame) -> tuple[Moment, Moment] | None:
        if self.roles.time is None or not len(frame):
            return None
        times = frame[self.roles.time].to_numpy()

        def moment(place: int) -> Moment:
            return Moment(int(frame.index[place]), float(times[place]))

        if len(falls := np.flatnonzero(times[1:] < times[:-1])):
            self._check_order(moment(falls[0]), moment(falls[0] + 1))
        return moment(0), moment(-1)

    def _check_order(self, earlier: Moment, later: Moment) -> None:
        if later.time < earlier.time:
            raise DataError(
                f"The rows are not sorted by {self.roles.time}: row {later.row} is earlier than row "
                f"{earlier.row}. Data that is read in blocks cannot be sorted here, so sort it first."
            )


def _lowest(hashes: Hashes) -> Hashes:
    return hashes if len(hashes) <= _HASH_SAMPLE else np.partition(hashes, _HASH_SAMPLE)[:_HASH_SAMPLE].copy()
