"""Seeded data for the tests of the command and the API."""

import numpy as np
import pandas as pd


def table(rows=120, seed=0):
    """`y` is straight in x and `bent` is not; `passed` and `grade` are classes."""
    random = np.random.default_rng(seed)
    x, z = random.uniform(1, 10, rows), random.normal(size=rows)
    g = random.choice(["a", "b", "c"], rows)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "y": 20 + 2 * x + z + 2 * (g == "b") + random.normal(size=rows),
            "bent": 10 + (x - 5) ** 2 + random.normal(size=rows),
            "passed": np.where(x + random.logistic(size=rows) * 2 > 5, "yes", "no"),
            "grade": np.array(["low", "mid", "top"])[np.digitize(x + 3 * random.normal(size=rows), [4, 7])],
            "w": random.uniform(0.5, 2, rows),
            "t": np.arange(rows, dtype=float),
            "site": np.arange(rows) % 20,
        }
    )
