"""How often an audit fails correct predictions, and how often it finds a planted fault.

Run `python -m benchmarks.audit [RUNS]`.
"""

import sys
from collections import Counter
from itertools import chain

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit

import regreport

# Each fault: the column that holds it, its rows, and its size in noise SDs or in log-odds.
FAULTS = {
    "group": ("group", lambda table: table["group"] == "c", 1.0),
    "range": ("z", lambda table: table["z"].between(0, 0.5), 1.0),
    "period": ("day", lambda table: table["day"] >= 0.85 * len(table), 1.0),
}


def simulate(kind, rows, seed, fault=None):
    """`predicted` is the true mean or probability, except where a fault is planted."""
    random = np.random.default_rng([seed, rows])
    table = pd.DataFrame(
        {
            "x": random.uniform(-2, 2, rows),
            "z": random.normal(size=rows),
            "skewed": random.lognormal(size=rows),
            "group": random.choice(list("abcde"), rows),
            "day": np.arange(rows),
        }
    )
    signal = table["x"] + 0.3 * table["z"] ** 2 + 0.5 * (table["group"] == "b")
    truth = signal + (FAULTS[fault][1](table) * FAULTS[fault][2] if fault else 0)
    if kind == "numbers":
        return table.assign(predicted=20 + signal, observed=20 + truth + random.normal(size=rows))
    offset = -3.5 if kind == "rare" else -0.5
    happened = random.random(rows) < expit(truth + offset)
    return table.assign(predicted=expit(signal + offset), observed=happened.astype(int))


def audited(table, others=True):
    data, time = (table, "day") if others else (table[["observed", "predicted"]], None)
    return regreport.audit(observed="observed", predicted="predicted", data=data, time=time)


def held_out(seed, fault=None, shift=0.0, rows=4000):
    """A logistic model of about 15% events, fitted to one sample and audited on a later one."""
    random = np.random.default_rng([seed, rows])
    earlier, later = (
        pd.DataFrame(
            {
                "x": random.normal(moved, 1, rows),
                "z": random.normal(size=rows),
                "group": random.choice(list("abcde"), rows),
            }
        )
        for moved in (0, shift)
    )
    doubled = {None: 0, "overall": 1, "a fifth": later["group"] == "c"}[fault]
    for table, extra in ((earlier, 0), (later, np.log(2) * doubled)):
        table["y"] = 1 * (random.random(rows) < expit(-2.1 + 0.9 * table["x"] + 0.5 * table["z"] + extra))
    return regreport.audit(smf.logit("y ~ x + z", earlier).fit(disp=0), X_test=later, y_test=later["y"])


def correct_amounts(kind, seed, rows=2000):
    random = np.random.default_rng([seed, rows])
    mean = np.exp(random.normal(0.3, 0.7, rows))
    draws = {
        "counts": random.poisson(mean),
        "overdispersed": random.poisson(random.gamma(2, mean / 2)),
        "amounts": random.gamma(3, mean / 3),
    }
    return regreport.audit(observed=draws[kind], predicted=mean)


def main(runs):
    print("Held-out rows: share with any fail")
    for fault, shift in ((None, 0), (None, 0.8), ("overall", 0), ("a fifth", 0)):
        failed = [held_out(seed, fault, shift).failed for seed in range(runs)]
        print(
            f"  odds doubled: {fault!s:8} shift {shift:3} {np.mean([bool(names) for names in failed]):6.1%}",
            dict(Counter(chain(*failed))),
            flush=True,
        )
    print("Correct counts and amounts: share with any fail")
    for kind in ("counts", "overdispersed", "amounts"):
        failed = [correct_amounts(kind, seed).failed for seed in range(runs)]
        print(
            f"  {kind:14}{np.mean([bool(names) for names in failed]):6.1%}",
            dict(Counter(chain(*failed))),
            flush=True,
        )
    print("Correct predictions: share with any fail")
    for kind, sizes in (("numbers", (50, 300, 2000)), ("probabilities", (100, 500, 2000)), ("rare", (1000,))):
        for rows in sizes:
            for others in (False, True):
                failed = [audited(simulate(kind, rows, seed), others).failed for seed in range(runs)]
                causes = dict(Counter(name for names in failed for name in names))
                share = np.mean([bool(names) for names in failed])
                print(
                    f"  {kind:14}{rows:6} rows, other columns {others!s:6}{share:6.1%} {causes}", flush=True
                )
    print("Planted faults: share in which `regions` fails and names the column")
    for kind, rows in (("numbers", 300), ("probabilities", 2000)):
        for fault, (column, _, _) in FAULTS.items():
            checks = [audited(simulate(kind, rows, s, fault)).checks["regions"] for s in range(runs // 4)]
            share = np.mean([check.verdict == "fail" and column in check.terms for check in checks])
            print(f"  {kind:14}{rows:6} rows, {fault:7}{share:6.1%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
