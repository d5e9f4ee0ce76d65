"""Rows that stand for several, written out, so that every count, score and fold is of the cases."""

from dataclasses import replace

import numpy as np

from regreport.auditing.adapters.foreign import Foreign, formula_names
from regreport.core.errors import DataError

MOST_CELLS = 50_000_000


def repeat_rows(foreign: Foreign) -> Foreign:
    counts, linear = foreign.counts, foreign.linear
    if counts is None or linear is None:
        return foreign
    table, total = foreign.table.iloc[foreign.used], int(counts.sum())
    if total * max(table.shape[1], linear.x.shape[1]) > MOST_CELLS:
        raise DataError(
            f"The freq_weights stand for {total:,} rows, which is too many to write out. Fit the model to a "
            "sample of those rows, and audit that."
        )
    # The counts give the outcome away, so they must not be offered as a predictor.
    needed = (*formula_names(foreign.formula or ""), *linear.names, *foreign.borrowed)
    spent = [name for name in table if name not in needed and table[name].tolist() == counts.tolist()]
    places = np.repeat(np.arange(len(counts)), counts)
    remark = f"Each row is repeated as its freq_weights say, so row numbers count {total:,} rows."
    return replace(
        foreign,
        y=foreign.y[places],
        predictions=foreign.predictions[places],
        table=table.drop(columns=spent).iloc[places],
        used=np.arange(total),
        linear=replace(linear, x=linear.x[places]),
        weights=None if foreign.weights is None else foreign.weights[places],
        clusters=None if foreign.clusters is None else foreign.clusters[places],
        counts=None,
        departures=(*foreign.departures, remark),
    )
