"""Whatever the input, the outcome is a dataset that keeps its contract, or a RegreportError."""

import random

import numpy as np
import pandas as pd
import pytest

from regreport.core.errors import RegreportError
from regreport.data.dataset import Roles
from regreport.data.loading import load_dataset
from regreport.data.new_rows import read_new_rows
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source
from regreport.data.subsets import row_labels

CELLS = [
    *("1", "2.5", "1,5", "1.234", "-999", "1e999", "1e308", "inf", "$3", "4%", "(5)", "9" * 400, "٣", "²"),
    *("", " ", "NA", "-", "Total", "true", "York", "york", "é", "\0", '"', '""', "\n", "\r", "\t", ";", ","),
    *("2024-01-31", "01/02/2024", "31 Feb 2024", "0000-00-00", "2024Q5", "sep=;", "\ufeff", "# x", "x", "y"),
]
OBJECTS = [
    None,
    np.nan,
    1,
    2.5,
    True,
    "a",
    "3",
    b"\xff",
    2**70,
    1j,
    [1],
    {},
    pd.NaT,
    pd.Timestamp(0),
    "\ud800",
]


def attempt(data, rng):
    options = rng.choice([{}, {}, {}, {"decimal": ","}, {"na": ["1"]}, {"dates": "dmy"}, {"header_row": 2}])
    try:
        source = open_source(data, ReadOptions(**options), rng.choice([(), ("y", "x")]))
        names = rng.sample(source.contents.names, min(3, len(source.contents.names)))
        role = (
            {rng.choice(["weights", "time", "cluster", "id"]): rng.choice(names)}
            if rng.random() < 0.5
            else {}
        )
        roles = Roles(tuple(names[:1]), tuple(names[1:2]), **role)
        dataset = load_dataset(source, roles, sample_size=rng.choice([3, 100]), spare=True)
        list(read_new_rows(source, list(dataset.columns.values())))
    except RegreportError as error:
        assert str(error)
        return 0
    assert sum(map(len, dataset.rows)) == dataset.rows_used
    assert dataset.rows_used + sum(dropped.count for dropped in dataset.dropped) == dataset.rows_read
    for block in (dataset.sample, *dataset.rows):
        assert block[list(roles.required)].notna().all(axis=None)
        assert len(row_labels(dataset, block)) == len(block)
        assert set(dataset.folds.assign(block)) <= set(range(dataset.folds.count))
    return 1


def damaged_text(rng):
    rows = [
        ["y", "x", "g"],
        *([str(k), f"{rng.random():.2f}", rng.choice("ab")] for k in range(rng.randint(1, 8))),
    ]
    for _ in range(rng.randint(1, 6)):
        rng.choice(rows)[rng.randrange(3)] = "".join(rng.choices(CELLS, k=rng.choice([1, 1, 2])))
    text = "\n".join(map(rng.choice(",,;\t ").join, rows))
    content = bytearray(text.encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), "replace"))
    if rng.random() < 0.2:
        content[rng.randrange(len(content))] = rng.randrange(256)
    return bytes(content)


def odd_frame(rng):
    def cells():
        return rng.choices(rng.sample(OBJECTS, rng.randint(1, 3)), k=4)

    columns = {name: pd.Series(cells(), dtype=object) for name in ("y", "x", rng.choice(["", 0, ("a", "b")]))}
    return pd.DataFrame(columns)


@pytest.mark.parametrize("streamed", [False, True])
def test_damaged_text(streamed, save, stream):
    if streamed:
        stream()
    rng = random.Random(streamed)
    assert sum(attempt(save(damaged_text(rng)), rng) for _ in range(200)) > 20


def test_odd_objects():
    rng = random.Random(2)
    assert sum(attempt(odd_frame(rng), rng) for _ in range(150)) > 10


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta"])
def test_files_cut_short(suffix, survey, tmp_path):
    path = tmp_path / f"t.{suffix}"
    {"xlsx": survey[:9].to_excel, "parquet": survey[:9].to_parquet, "dta": survey[:9].to_stata}[suffix](path)
    content = path.read_bytes()
    for length in (0, 5, len(content) // 2):
        path.write_bytes(content[:length])
        with pytest.raises(RegreportError, match="cannot be read" if length else "is empty"):
            open_source(path)
