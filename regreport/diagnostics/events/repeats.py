"""Subjects who have the event more than once, as the rows of `Surv(start, stop, status)` show them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regreport.core.arrays import Ints
from regreport.diagnostics.structure.layout import Columns
from regreport.diagnostics.structure.ties import Tie
from regreport.diagnostics.thresholds import FEW_GROUPS
from regreport.inference.covariance import summed_scores
from regreport.inference.fit import Fit


def repeated_events(fit: Fit, columns: Columns, places: Ints) -> Iterator[Tie]:
    """A column names subjects if the spells of each value never overlap. Where some have several events they
    are the unit, whatever a test would say, and the consequence is that of clustering by them."""
    rows, bread = fit.sample.take(places), fit.solution.bread
    if rows.entry is None or bread is None or fit.options.cluster:
        return
    stop, slopes = np.abs(rows.original.y), np.flatnonzero(fit.solution.estimable & ~fit.design.baselines)[1:]
    for name, values in columns.items() if len(slopes) else ():
        codes, order = pd.factorize(values)[0], np.lexsort((stop, values))
        same, events = np.diff(codes[order]) == 0, np.bincount(codes.clip(0), rows.y > 0)
        if codes.min() < 0 or len(events) < FEW_GROUPS or events.max() < 2:
            continue
        if (rows.entry[order][1:] >= stop[order][:-1])[same].all():
            sums = pd.DataFrame(summed_scores(rows, fit.solution) @ bread[slopes].T).groupby(codes).sum()
            share = len(rows) / fit.dataset.rows_used
            ratios = np.linalg.norm(sums, axis=0) / np.sqrt(share) / fit.covariance.errors[slopes]
            label = fit.design.labels[slopes[ratios.argmax()]]
            yield Tie("groups", (name,), len(events), np.nan, 0.0, float(ratios.max()), label, by_design=True)
            return
