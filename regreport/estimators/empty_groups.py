"""Groups whose counts are all zero. Their absorbed effect is −∞, and they say nothing of any other."""

from dataclasses import replace
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Mask
from regreport.core.words import count, listing
from regreport.data.dataset import Dataset
from regreport.design.groups import group_keys
from regreport.design.loading import kept_rows
from regreport.design.matrix import Design
from regreport.families.outcome import Outcome


def without_empty_groups(
    dataset: Dataset, design: Design, outcome: Outcome, names: tuple[str, ...]
) -> Dataset:
    if not names or outcome.family.least_squares:
        return dataset

    def summarize(frame: pd.DataFrame) -> list[list[Any]]:
        is_filled, keys = outcome.encode(design, frame) > 0, [group_keys(frame, [name]) for name in names]
        return [[pd.unique(own[rows]) for own in keys for rows in (~is_filled, is_filled)]]

    seen = [
        pd.unique(np.concatenate(parts)) for parts in zip(*dataset.rows.reduce(summarize, add), strict=True)
    ]
    empty = {
        name: pd.Index(keys)
        for name, zeros, filled in zip(names, seen[::2], seen[1::2], strict=True)
        if len(keys := np.setdiff1d(zeros, filled, assume_unique=True))
    }
    if not empty:
        return dataset

    def keep(frame: pd.DataFrame) -> Mask:
        outside = [keys.get_indexer(group_keys(frame, [name])) < 0 for name, keys in empty.items()]
        return np.asarray(np.all(outside, axis=0))

    groups = listing(f"{count(len(keys), 'group')} of {name}" for name, keys in empty.items())
    dataset = replace(dataset, incomplete=None)  # such rows might have filled a group
    kept = kept_rows(dataset, keep, f"{outcome.name} is zero throughout {groups}")
    warning = (
        f"{outcome.name} is zero throughout {groups}, which cannot show any effect. Such groups "
        f"were set aside ({count(kept.dropped[-1].count, 'row')}), and means are those of the others."
    )
    return replace(kept, warnings=(warning, *kept.warnings))
