"""Which of a wide table's other columns are read, to be searched for groups, orders and left-out causes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from regreport.core.errors import DataError
from regreport.data.blocks import first_rows
from regreport.data.parse.cells import distinct_texts
from regreport.data.parse.numbers import read_number
from regreport.data.source import Source

MAX_SPARE_COLUMNS = 50
_ROWS = 300
_FEW_VALUES = 7  # as a flag or a rating has


def chosen_spare(source: Source, others: Sequence[str]) -> list[str]:
    """The first half by position, and the rest by how much their first rows look like groups or an order."""
    if len(others) <= MAX_SPARE_COLUMNS:
        return list(others)
    half = MAX_SPARE_COLUMNS // 2
    head = first_rows(source, others[half:])[:_ROWS]
    ranked = sorted(others[half:], key=lambda name: -_promise(name, head[name]))
    chosen = {*others[:half], *ranked[: MAX_SPARE_COLUMNS - half]}
    return [name for name in others if name in chosen]


def _promise(name: str, cells: pa.ChunkedArray) -> int:
    try:
        texts, codes = distinct_texts(cells, name)
    except DataError:
        return -1
    codes = codes[np.append(np.array(texts, object) != "", False)[codes]]
    if len(codes) < 2:
        return -1
    shares = np.bincount(codes) / len(codes)
    if np.mean(np.diff(codes) != 0) < (1 - shares @ shares) / 2:
        return 4  # equal values come in runs
    numbers = [
        number.point for text in texts[:20] if (number := read_number(text)) and number.point is not None
    ]
    repeats = len(set(codes.tolist())) < len(codes)
    if len(texts) == 1 or (len(numbers) > _FEW_VALUES and not repeats and numbers == sorted(numbers)):
        return 3  # one run that is longer than these rows, or a rising time
    if not numbers:
        return 2 * repeats
    return int(repeats and len(texts) > _FEW_VALUES and all(number % 1 == 0 for number in numbers))
