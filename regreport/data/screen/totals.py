"""Rows that add up other rows, and so must not be fitted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import DataError
from regreport.data.parse.numbers import read_number
from regreport.data.parse.type_inference import TypeInference
from regreport.data.read.contents import is_text

_LABEL = (
    r"(?i)^\s*(((grand|sub)[ -]?)?totals?( .{0,30})?|.{1,30} (sub)?total|summe|gesamt|gesamtsumme|insgesamt"
    r"|totale|totaal)[\s:.]*$"
)
# These are also ordinary levels, of a rating or a season, so they count only in the last rows.
_CLOSING_LABEL = r"(?i)^\s*(sum|average|mean|mittelwert|all|overall)[\s:.]*$"
ROUNDING = 2e-3
MOSTLY = 0.8
_SMALL = 3


@dataclass(frozen=True)
class Totals:
    """Positions in the table."""

    certain: tuple[int, ...] = ()
    doubtful: tuple[int, ...] = ()  # labelled like totals, but the numbers do not bear it out


def label_columns(table: pa.Table) -> list[str]:
    """Where a label would be: the first column, and the first that holds words."""
    texts = [name for name in table.column_names if is_text(table[name].type)]
    worded = (name for name in texts if any(_is_word(cell) for cell in table[name][:5].to_pylist()))
    return list(dict.fromkeys([*texts[:1], *filter(None, [next(worded, None)])]))


def _is_word(cell: str | None) -> bool:
    return bool(cell and re.match(r"\s*[^\W\d]{2}", cell) and cell.strip() != "NA")


def find_totals(table: pa.Table, labels: Sequence[str], inference: TypeInference, whole: bool) -> Totals:
    """A label alone is no proof: Total is also a firm. `whole` says that the table is all the data."""
    marked = np.zeros(len(table), bool)
    spelled = np.full(len(table), "", object)
    misplaced = ordinary = False
    for name in labels:
        if is_text(table[name].type):
            cells = table[name].cast(pa.large_string())
            found = pc.match_substring_regex(cells, _LABEL).fill_null(False).to_numpy()
            closing = pc.match_substring_regex(cells, _CLOSING_LABEL).fill_null(False).to_numpy()
            if closing.any() and (found | closing)[closing.argmax() :].all():
                found = found | closing
                ordinary |= pc.all(pc.match_substring_regex(cells.filter(found), "(?i)all")).as_py()
            marked |= found
            spelled[found] = cells.filter(found).to_pylist()
            if found.any() and (others := cells.filter(~found).drop_null()[:20].to_pylist()):
                misplaced |= all(map(read_number, others)) and found.sum() <= 3
    places = np.flatnonzero(marked)
    if not 0 < len(places) <= len(table) / 2:
        return Totals()
    proofs = [(_adds_up(values, places), values[places]) for values in _numbers(table, marked, inference)]
    if len(places) > 3:
        # Small whole numbers add up by chance, so one column of larger ones must mostly agree. Any other
        # may repeat a value or hold a rate.
        proofs = [(agrees, sums) for agrees, sums in proofs if agrees.mean() > MOSTLY and _is_telling(sums)]
    certain = np.logical_or.reduce([np.zeros(len(places), bool), *(agrees for agrees, _ in proofs)])
    if len(places) > 3 and certain.any():
        texts = pd.Series(spelled[places]).str.strip()
        certain = texts.isin(texts[certain]).to_numpy(copy=True)  # such as a total of the subtotals
    at_end = places[0] == len(table) - len(places) and len(places) <= 3
    # One block of a stream cannot bear a total out, so there a plain label at the end must do.
    if at_end and (misplaced or not (whole or ordinary)):
        certain[:] = True
    return Totals(tuple(places[certain].tolist()), tuple(places[~certain][:5].tolist()))


def _numbers(table: pa.Table, marked: Mask, inference: TypeInference) -> list[Floats]:
    columns = []
    for name in table.column_names[:30]:
        try:
            parser = inference.infer(name, table[name].filter(~marked))
            if parser.column.kind == "number":
                columns.append(np.asarray(parser.parse(table[name], pd.RangeIndex(len(table)))))
        except DataError:
            continue
    return columns


def _adds_up(values: Floats, places: Ints) -> Mask:
    """Whether each labelled value is the sum of the run above or below it, or the sum or mean of all."""
    claimed = values[places]
    rest = np.nan_to_num(values)
    rest[places] = 0
    edges = [-1, *places.tolist(), len(values)]
    runs = np.array([rest[a + 1 : b].sum() if b - a > 2 else np.nan for a, b in pairwise(edges)])
    count = np.isfinite(np.delete(values, places)).sum()
    agrees = np.zeros(len(places), bool)
    for expected in (runs[:-1], runs[1:], rest.sum()):
        agrees |= np.isclose(claimed, expected, rtol=ROUNDING, atol=0)
    others = np.delete(values, places)
    # A typical row of a steady column is close to the mean without being an average.
    if count > 1 and len(places) <= 3:
        agrees |= np.abs(claimed - rest.sum() / count) < ROUNDING * np.nanstd(others)
    return np.asarray(agrees & (claimed != 0))


def _is_telling(sums: Floats) -> bool:
    return bool(np.any((np.abs(sums) > _SMALL) | (sums % 1 > 0)))
