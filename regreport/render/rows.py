"""Tables with one line for each row of the data, made a block at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from regreport.data.rows import MemoryRows
from regreport.data.subsets import row_labels
from regreport.diagnostics.measures.influence import gauge_of
from regreport.inference.fit import Fit
from regreport.render.tables import spreadsheet_safe

MEASURES = ("fitted", "residual", "leverage", "studentized", "cooks_distance", "dffits")
_LINES_AT_ONCE = 50_000


def row_tables(fit: Fit) -> Iterator[pd.DataFrame]:
    """In the order of the data, whatever `--time` says."""
    tables = _measured(fit)
    if isinstance(fit.dataset.rows, MemoryRows):
        return iter([pd.concat(tables).sort_values("row")])
    return tables


def dfbetas_table(fit: Fit) -> pd.DataFrame:
    """Indexed by row number."""
    gauge = gauge_of(fit)
    names = [f"{c.class_}: {c.term}" if c.class_ else c.term for c in fit.coefficients]
    tables = fit.blocks.map(lambda block: pd.DataFrame(gauge.dfbetas(block), block.row, names))
    table = pd.concat(tables).sort_index()
    return table[[c.term for c in fit.reported]] if fit.family.has_baseline else table


def csv_pieces(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    """Tables of the same columns as one CSV, in which no cell runs as a spreadsheet formula."""
    for position, table in enumerate(tables):
        if position == 0:
            yield table.iloc[:0].rename(columns=spreadsheet_safe).to_csv(index=False, lineterminator="\n")
        for start in range(0, len(table), _LINES_AT_ONCE):
            piece = table.iloc[start : start + _LINES_AT_ONCE].copy()
            for name in piece.select_dtypes(exclude=["number", "bool"]):
                piece[name] = piece[name].map(spreadsheet_safe, na_action="ignore")
            yield piece.to_csv(index=False, header=False, lineterminator="\n")


def _measured(fit: Fit) -> Iterator[pd.DataFrame]:
    dataset = fit.dataset
    frames = iter(dataset.rows) if dataset.label else None
    for found in fit.blocks.map(gauge_of(fit).measure):
        labels = row_labels(dataset, next(frames)) if frames else found.row.astype(str)
        measures = {name: getattr(found, name) for name in MEASURES}
        if dataset.imputation:  # whose measures are those of one draw
            measures["imputed"] = np.isin(found.row, dataset.imputed_rows)
        yield pd.DataFrame({"row": found.row, "label": pd.array(labels, dtype=str), **measures})
