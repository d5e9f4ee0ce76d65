"""Seeded files for the speed benchmark: `python -m benchmarks.tables KIND ROWS COLUMNS PATH`."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy.special import expit

PIECE = 1_000_000


def table(kind: str, rows: int, columns: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    x, noise = random.normal(size=(rows, columns)), random.normal(size=rows)
    frame, slopes = pd.DataFrame(x).add_prefix("x"), np.cos(np.arange(columns))
    if kind == "faulty":
        return frame.assign(y=40 + x @ slopes + 0.7 * x[:, 0] ** 2 + np.exp(0.5 * x[:, 1]) * noise)
    if kind == "binary":
        return frame.assign(y=(random.random(rows) < expit(x @ slopes / 2 - 1)).astype(int))
    if kind == "counts":
        return frame.assign(y=random.poisson(np.exp(x @ slopes / 10)))
    if kind == "classes":
        scores = x @ np.random.default_rng(0).normal(0, 0.5, (columns, 50)) + random.gumbel(size=(rows, 50))
        return frame.assign(y=[f"class {k}" for k in scores.argmax(axis=1)])
    if kind == "scores":
        chance = expit(x @ slopes / 2 - 1)
        return frame.assign(chance=chance, y=(random.random(rows) < chance).astype(int))
    if kind in ("panel", "people"):
        person, firm = (
            random.integers(size, size=rows) for size in (max(rows // 20, 1), 500 if kind == "panel" else 1)
        )
        y = x @ slopes + np.sin(person) + np.cos(firm) + 0.5 * np.cos(person) * x[:, 0] + noise
        return frame.assign(person=person, firm=firm, y=y)
    if kind in ("levels", "many levels"):
        level = random.integers(500, size=rows) if kind == "levels" else np.arange(rows) % 2_000
        return frame.assign(g=[f"site {k}" for k in level], y=x @ slopes + np.sin(level) + noise)
    return frame.assign(y=x[:, :10] @ slopes[:10] + 2 * noise)


def write(kind: str, rows: int, columns: int, path: str) -> None:
    if path.endswith(".csv"):
        table(kind, rows, columns, 0).to_csv(path, index=False)
        return
    with parquet.ParquetWriter(path, pa.Table.from_pandas(table(kind, 1, columns, 0)).schema) as writer:
        for start in range(0, rows, PIECE):
            writer.write_table(pa.Table.from_pandas(table(kind, min(PIECE, rows - start), columns, start)))


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
