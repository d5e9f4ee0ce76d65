"""The earlier sample, typed as the audited rows are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from regreport.data.dataset import Roles
from regreport.data.loading import load_dataset
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source


def read_reference(given: Any, reading: ReadOptions, predicted: Sequence[str], seed: int) -> pd.DataFrame:
    """A file or a table. Only a seeded sample of a large one is kept."""
    with open_source(given, reading, predicted) as source:
        own = tuple(name for name in predicted if name in source.columns) or tuple(source.columns[:1])
        return load_dataset(source, Roles((), own), seed, spare=True).sample
