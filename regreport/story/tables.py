"""Tidying that any table may need."""

from dataclasses import replace

from regreport.core.document import Table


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
