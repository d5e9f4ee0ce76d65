"""How the rows that were dropped for a gap differ from those that were kept."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regreport.core import words
from regreport.core.arrays import Floats
from regreport.data.dataset import Column, Dataset
from regreport.data.parse.dates import date_text
from regreport.data.read.contents import quoted
from regreport.data.sampling import gaps

LEAST_ROWS = 5
FEW_VALUES = 3  # of a number that is a code, such as a status, and has no mean to speak of
UNLIKE = "The dropped rows differ from the kept ones: "


@dataclass(frozen=True)
class Difference:
    """Of the means or, for text, of the shares of the level that the lost rows have most in excess."""

    name: str
    size: float  # in standard deviations
    errors: float  # and in standard errors
    phrase: str

    @property
    def is_large(self) -> bool:
        return self.size >= 0.5 and self.errors >= 3


def with_lost_rows(dataset: Dataset, lost: pd.DataFrame) -> Dataset:
    dataset = replace(dataset, lost=lost if len(lost) else None)
    large = [each for each in differences(dataset) if each.is_large]
    unlike = "; ".join(each.phrase for each in sorted(large, key=lambda each: -each.size)[:3])
    warnings = [warning for warning in dataset.warnings if not warning.startswith(UNLIKE)]
    warnings += [f"{UNLIKE}{unlike}. Results may not hold for such rows."] if unlike else []
    return replace(dataset, warnings=tuple(warnings))


def differences(dataset: Dataset) -> Iterator[Difference]:
    if (dropped := dataset.lost) is None:
        return
    for name in dict.fromkeys((*dataset.roles.response, *dataset.roles.predictors)):
        if name not in dropped:  # a repair brought it in
            continue
        column, kept, lost = dataset.columns[name], dataset.sample[name], dropped[name][~gaps(dropped[name])]
        if min(len(lost), len(kept)) < LEAST_ROWS:
            continue
        # Rows that were dropped for a gap in this very column say nothing of it.
        known = f" (known for {len(lost):,} of them)" if len(lost) < len(dropped) / 2 else ""
        subject = name
        is_few = column.kind == "number" and pd.concat([lost, kept]).nunique() <= FEW_VALUES
        if column.kind == "text" or is_few:
            spell = words.number if is_few else str
            lost, kept = (cells.astype(object).map(spell) for cells in (lost, kept))
            shares = (cells.value_counts(normalize=True) for cells in (lost, kept))
            level = pd.Series.sub(*shares, fill_value=0).sort_index().idxmax()
            lost = lost == level
            kept = kept == level
            subject = f"{name} is {level if is_few else quoted(level)}"
        size = _difference(lost.to_numpy(float), kept.to_numpy(float))
        phrase = _contrast(subject, column, lost.mean(), kept.mean(), is_few) + known
        yield Difference(name, size, size / math.sqrt(1 / len(lost) + 1 / len(kept)), phrase)


def _difference(lost: Floats, kept: Floats) -> float:
    both = np.concatenate([lost, kept])
    scale = np.abs(both).max() or 1.0
    spread = (both / scale).std()
    return float(abs((lost / scale).mean() - (kept / scale).mean()) / spread) if spread > 1e-12 else 0.0


def _contrast(name: str, column: Column, lost: float, kept: float, is_share: bool) -> str:
    if is_share or column.kind in ("text", "boolean"):
        subject = f"{name} is true" if column.kind == "boolean" else name
        return f"{subject} in {words.percent(lost)} of them against {words.percent(kept)}"
    if column.kind == "date":
        return f"their mean {name} is {date_text(round(lost))} against {date_text(round(kept))}"
    means = " against ".join(words.number(mean, words.digits_apart(lost, kept)) for mean in (lost, kept))
    return f"their mean {name} is {means.replace(',', '') if words.are_years([lost, kept], name) else means}"
