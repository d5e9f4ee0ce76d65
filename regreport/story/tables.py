"""What any table or figure may need."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Chart, Columns, Part, Section, Table
from regreport.diagnostics.designs.event_study import Gap
from regreport.inference.figures import Figure
from regreport.inference.fit import Coefficient

AS_TYPED, RECOMMENDED = "model as typed", "recommended model"
P = TypeVar("P", bound=Part)


def of_model(parts: Sequence[P], name: str, prefix: str = "") -> list[P]:
    """Each table and figure names this model. A prefix keeps its keys apart from another model's."""

    def marked(part: Any) -> Any:
        if isinstance(part, Table | Chart):
            return replace(part, key=prefix + part.key, title=f"{part.title} ({name})")
        if isinstance(part, Section):
            return replace(part, key=prefix + part.key, parts=list(map(marked, part.parts)))
        if isinstance(part, Columns):
            return Columns(list(map(marked, part.left)), list(map(marked, part.right)))
        return part

    return list(map(marked, parts) if name else parts)


def without_empty_columns(table: Table) -> Table:
    """Drops columns of nothing but dashes, such as the intervals of a fit that has none."""
    kept = [j for j in range(len(table.header)) if any(row[j] != "–" for row in table.rows)]
    return replace(
        table,
        header=[table.header[j] for j in kept],
        rows=[[row[j] for j in kept] for row in table.rows],
        text_columns=[place for place, j in enumerate(kept) if j in table.text_columns],
        values=[[row[j] for j in kept] for row in table.values],
    )


def interval_ends(figures: Iterable[Figure | Coefficient | Gap]) -> Floats:
    """Estimates, lows and highs, to draw. One with no interval is a point."""
    ends = np.array([[f.estimate, f.conf_low, f.conf_high] for f in figures]).T
    return np.where(np.isnan(ends), ends[0], ends)
