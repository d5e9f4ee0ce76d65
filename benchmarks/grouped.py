"""How often the checks and intervals of mixed and two-part models are right: `python -m benchmarks.grouped`.

Each row of the output is one kind of table: how often each check fails on it, and how often the 95% interval
of the answer holds the true difference in the population's means.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit

import regreport
from regreport.design.groups import normal_nodes

MIXED = "y ~ arm + x + (1 | g)"
# The family, groups, rows in each, the groups' standard deviation, and the fault.
KINDS = {
    "yes/no, 4 rows a group": ("binomial", 200, 4, 2.0, ""),
    "yes/no, 20 rows a group": ("binomial", 40, 20, 1.0, ""),
    "Poisson, 3 rows a group": ("poisson", 150, 3, 0.8, ""),
    "negative binomial": ("negbin", 40, 12, 0.6, ""),
    "gamma": ("gamma", 40, 8, 0.5, ""),
    "ordinal": ("ordinal", 60, 6, 1.2, ""),
    "yes/no, a missed curve": ("binomial", 40, 20, 1.0, "curve"),
    "yes/no, a missing slope": ("binomial", 40, 20, 1.0, "slope"),
    "Poisson, a missing slope": ("poisson", 40, 12, 0.6, "slope"),
    "Poisson, overdispersed": ("poisson", 40, 12, 0.6, "dispersion"),
    "Poisson, extra zeros": ("poisson", 40, 12, 0.6, "zeros"),
    "no groups: negative binomial": ("negbin", 500, 1, 0.0, ""),
    "no groups: zero-inflated Poisson": ("poisson", 500, 1, 0.0, "inflated"),
}


def drawn(seed, family, groups, size, spread, fault):
    """The table, and the true difference between the arms."""
    random, g = np.random.default_rng(seed), np.repeat(np.arange(groups), size)
    x, arm, is_share = random.normal(size=len(g)), g % 2, family in ("binomial", "ordinal")
    base = 0.4 * x + (-1 if is_share else 0.5) + 0.6 * (x * x - 1) * (fault == "curve")
    own = spread * random.normal(size=groups)[g]
    own += (fault == "slope") * (1.0 if is_share else 0.4) * random.normal(size=groups)[g] * x
    link, kept = (expit if is_share else np.exp), expit(1 + x) if fault in ("zeros", "inflated") else 1
    mean = link(base + 0.5 * arm + own)
    y = {
        "binomial": lambda: random.binomial(1, mean),
        "poisson": lambda: random.poisson(mean) * random.binomial(1, kept, len(g)),
        "negbin": lambda: random.negative_binomial(2, 2 / (2 + mean)),
        "gamma": lambda: random.gamma(3, mean / 3),
        "ordinal": lambda: np.digitize(base + 0.5 * arm + own + random.logistic(size=len(g)), [-2, -1, 0]),
    }["negbin" if fault == "dispersion" else family]()
    gaps = (w * (link(base + 0.5 + z * spread) - link(base + z * spread)) for z, w in normal_nodes(True))
    return pd.DataFrame({"y": y, "x": x, "arm": arm, "g": g}), float(np.mean(sum(gaps) * kept))


def main(tables=20):
    for name, kind in KINDS.items():
        family, _, size, _, fault = kind
        failed, held = Counter(), 0
        for seed in range(int(tables)):
            frame, truth = drawn(seed, *kind)
            report = regreport.fit(
                frame if size > 1 else frame.drop(columns="g"),
                MIXED if size > 1 else "y ~ arm + x",
                family=family,
                focus="arm",
                zeros="inflated" if fault == "inflated" else None,
            )
            failed.update(report.failed)
            top = report.contrasts.iloc[-1]
            held += top.conf_low <= truth <= top.conf_high
        print(f"| {name} | {dict(failed) or 'none'} | {held} of {tables} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
