"""How many units a survey drew, which dropping rows does not change."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from regreport.data.dataset import Survey
from regreport.data.hashing import value_bits
from regreport.data.parse.levels import respell
from regreport.data.rows import Rows
from regreport.data.sampling import gaps, pick


def units_drawn(
    rows: Rows[pd.DataFrame], survey: Survey, merged: Mapping[str, Mapping[str, str]]
) -> pd.Series:
    """One pass over the rows as read. The count of sampling units, by the bits of each stratum."""
    cells = rows.reduce(partial(_cells, survey, merged), partial(pd.Series.add, fill_value=0))
    by_stratum = cells.groupby(level=0)
    return by_stratum.size() if survey.unit else by_stratum.sum()


def _cells(survey: Survey, merged: Mapping[str, Mapping[str, str]], frame: pd.DataFrame) -> pd.Series:
    for name in filter(None, survey):
        frame = pick(frame, ~gaps(frame[name]))
    frame = respell(frame, merged)
    keys = [value_bits(frame[name]) if name else np.zeros(len(frame), np.uint64) for name in survey]
    return pd.Series(np.ones(len(frame))).groupby(keys).sum()
