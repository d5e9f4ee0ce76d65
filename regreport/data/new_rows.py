"""Rows to predict, typed as the training rows were."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from regreport.core.errors import DataError
from regreport.data.blocks import Learner, Typing, learn_parsers, memory_blocks, streamed_blocks
from regreport.data.dataset import Column
from regreport.data.parse.levels import known_spellings, respell
from regreport.data.parse.type_inference import TypeInference
from regreport.data.rows import MemoryRows, Rows
from regreport.data.source import Source


def read_new_rows(source: Source, columns: Sequence[Column], id: str | None = None) -> Rows[pd.DataFrame]:
    """Every row, typed as the columns were in training and under their names. The id is text."""
    inference = TypeInference(source.options, source.contents.habits)
    learners: dict[str, Learner] = {source.resolve(c.name): partial(inference.replay, c) for c in columns}
    if len(learners) < len({column.name for column in columns}):
        raise DataError(f"Two of the model's columns match one column of {source.name}. Spell them exactly.")
    if id is not None:
        learners.setdefault(source.resolve(id), partial(inference.replay, Column(id, "text")))
    # Even a model with no columns needs the rows counted.
    counter = {} if learners else {source.contents.names[0]: partial(inference.replay, Column("", "text"))}
    parsers = learn_parsers(source, learners | counter, list(learners))
    typing, table = Typing(parsers, frozenset(counter)), source.contents.table
    blocks = streamed_blocks(source, typing, None) if table is None else memory_blocks(table, typing)
    names = [parsers[name].column.name for name in learners]
    rows = blocks.map(lambda block: _spell_as_trained(block.frame[names], columns))
    return MemoryRows(list(rows)) if table is not None and len(table) <= 20_000 else rows


def _spell_as_trained(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    texts = (column for column in columns if column.kind == "text")
    return respell(frame, {c.name: known_spellings(frame[c.name].cat.categories, c.levels) for c in texts})
