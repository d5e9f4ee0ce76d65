"""Each row's prediction and error, in the columns that a fit's rows have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regreport.auditing.predictions import Predictions
from regreport.data.rows import MemoryRows
from regreport.data.subsets import row_labels

UNKNOWN = ("leverage", "studentized", "cooks_distance", "dffits")


def prediction_rows(predictions: Predictions) -> Iterator[pd.DataFrame]:
    """For classes, `fitted` is the event's probability or, among several, that of the row's own class."""
    dataset, family = predictions.dataset, predictions.fit.family

    def table(frame: pd.DataFrame) -> pd.DataFrame:
        y, fitted = family.compare(predictions.observed(frame), predictions.values(frame))
        labels = pd.array(row_labels(dataset, frame), dtype=str)
        known = {"row": frame.index.to_numpy(), "label": labels, "fitted": fitted, "residual": y - fitted}
        return pd.DataFrame(known | dict.fromkeys(UNKNOWN, np.nan))

    tables = map(table, dataset.rows)
    return iter([pd.concat(tables).sort_values("row")]) if isinstance(dataset.rows, MemoryRows) else tables
