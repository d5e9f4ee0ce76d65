"""How often the diagnosis of counts, shares, ratings and dependent rows is right.

Run `python -m benchmarks.families [RUNS]`.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import regreport
from benchmarks.diagnosis import run, show

POISSON, TRIALS, ORDINAL = {"family": "poisson"}, {"trials": "n"}, {"family": "ordinal"}
# Each kind: the options, the one check that should fail, and the response from a generator and the table.
KINDS = {
    "sound counts": (POISSON, None, lambda r, t: r.poisson(np.exp(1 + t.signal))),
    "overdispersed counts": (
        POISSON,
        "dispersion",
        lambda r, t: r.poisson(r.gamma(2, np.exp(1 + t.signal) / 2)),
    ),
    "curved counts": (POISSON, "linearity", lambda r, t: r.poisson(np.exp(1.5 + t.signal - 0.3 * t.x**2))),
    "sound negative binomial": (
        {"family": "negbin"},
        None,
        lambda r, t: r.poisson(r.gamma(2, np.exp(1 + t.signal) / 2)),
    ),
    "sound amounts": ({"family": "gamma"}, None, lambda r, t: r.gamma(3, np.exp(t.signal))),
    "sound trials": (TRIALS, None, lambda r, t: r.binomial(20, expit(t.signal))),
    "overdispersed trials": (
        TRIALS,
        "dispersion",
        lambda r, t: r.binomial(20, expit(t.signal + r.normal(0, 0.7, len(t)))),
    ),
    "sound ratings": (
        ORDINAL,
        None,
        lambda r, t: np.digitize(2 * t.signal + r.logistic(size=len(t)), [-1.5, 0, 1.5]),
    ),
    "unequal odds": (
        ORDINAL,
        "proportional_odds",
        lambda r, t: np.digitize(t.signal + r.logistic(size=len(t)) * np.exp(0.6 * t.x), [-1.5, 0, 1.5]),
    ),
    "counts by least squares": ({}, "response_type", lambda r, t: r.poisson(np.exp(t.signal - 0.5))),
    "idle groups and time": ({}, None, lambda r, t: t.signal + r.normal(size=len(t))),
    "undeclared groups": (
        {},
        "independence",
        lambda r, t: t.signal + r.normal(size=len(t))[t.site] + r.normal(size=len(t)),
    ),
    "undeclared time": (
        {},
        "independence",
        lambda r, t: t.signal + lfilter([1], [1, -0.7], r.normal(size=len(t))),
    ),
}


def judge(kind, rows, seed):
    options, fault, response = KINDS[kind]
    random, site = np.random.default_rng([seed, rows]), np.arange(rows) % (rows // 10)
    slow = lfilter([0.6], [1, -0.8], random.normal(size=rows))
    table = pd.DataFrame(
        {"x": random.uniform(-2, 2, rows), "z": (slow + random.normal(size=rows)[site]) / 1.4}
    )
    table = table.assign(site=site, day=np.arange(rows), n=20, signal=0.4 * table.x + 0.3 * table.z)
    table = table.assign(y=response(random, table), site=[f"s{k}" for k in site]).drop(columns="signal")
    failed = regreport.fit(table, "y ~ x + z", **options).failed
    return {"kind": kind, "rows": rows, "right": failed == [fault] * bool(fault)}


if __name__ == "__main__":
    seeds = range(1000, 1000 + (int(sys.argv[1]) if sys.argv[1:] else 50))
    found = (
        run(judge, product(KINDS, (400, 2000), seeds)).pivot_table("right", "kind", "rows").loc[list(KINDS)]
    )
    show("Right diagnosis", pd.concat([found, found.mean().to_frame("average").T]))
