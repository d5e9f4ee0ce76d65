"""How often undeclared groups and time are found when they do only moderate harm.

Run `python -m benchmarks.dependence [RUNS]`. Every table has a group column and a time column, and the errors
follow one of them just enough to make the reported standard error of x the given share of the true one.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import regreport
from benchmarks.diagnosis import run, show

GROUP_SIZES = {"groups of 4": 4, "groups of 10": 10, "time": 10}
SLOW = 0.8  # the lag correlation of x along time


def autoregressive(random, rho, rows):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], random.normal(size=rows + 100))[100:]


def judge(kind, share, rows, seed):
    random, size, design_effect = np.random.default_rng([seed, rows]), GROUP_SIZES[kind], share**-2
    site = random.permutation(rows) // size
    if kind == "time":  # the design effect is (1 + φρ) / (1 − φρ)
        x = autoregressive(random, SLOW, rows)
        errors = autoregressive(random, (design_effect - 1) / (design_effect + 1) / SLOW, rows)
    else:  # for a predictor that is constant within groups it is 1 + (m − 1)ρ
        x, rho = random.normal(size=rows)[site], (design_effect - 1) / (size - 1)
        errors = np.sqrt(rho) * random.normal(size=rows)[site] + np.sqrt(1 - rho) * random.normal(size=rows)
    table = pd.DataFrame({"x": x, "z": random.normal(size=rows), "site": site, "day": np.arange(rows)})
    check = regreport.fit(table.assign(y=0.4 * x + 0.3 * table.z + errors), "y ~ x + z").checks[
        "independence"
    ]
    is_named = check.terms == ("day" if kind == "time" else "site",) or (share == 1 and bool(check.terms))
    return {
        "kind": f"{kind}, errors {1 - share:.0%} too small",
        "rows": rows,
        "Fails, and names the column": is_named and check.verdict == "fail",
        "Fails or notes it": is_named,
    }


if __name__ == "__main__":
    seeds = range(1000, 1000 + (int(sys.argv[1]) if sys.argv[1:] else 100))
    found = run(judge, product(GROUP_SIZES, (0.75, 1), (400, 1000, 2000), seeds))
    for measure in found.columns[2:]:
        show(measure, found.pivot_table(measure, "kind", "rows"))
