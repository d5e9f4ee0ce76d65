"""Cox regression: its speed against R's coxph, and how often its checks and intervals are right.

Run `python -m benchmarks.events speed [ROWS]`, which needs Rscript with survival, or `... rates [TABLES]`.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import trapezoid

import regreport
from regreport.cli.process import tune_process

PREDICTORS = 20
COXPH = """
library(survival); cells <- readBin(commandArgs(TRUE)[1], "double", {cells})
data <- as.data.frame(matrix(cells, ncol = {columns}))
names(data) <- c({names})
cat(sum(system.time(fit <- coxph({formula}, data))[1:2]), coef(fit))
"""
HORIZON, EFFECT, SLOPE = 100, -0.6, 0.5


def tied_days(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, PREDICTORS))
    x[:, ::2] = x[:, ::2] > 0
    ends = random.exponential(700 * np.exp(-x @ np.linspace(-0.3, 0.3, PREDICTORS)))
    lost = random.uniform(0, 1825, rows)
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(days=np.ceil(np.minimum(ends, lost)), status=1.0 * (ends <= lost))


def timed(work):
    start = time.process_time()
    found = work()
    return time.process_time() - start, found


def speed(rows=500_000):
    """CPU seconds, with the data loaded and the imports done."""
    data = tied_days(rows)
    formula = f"Surv(days, status) ~ {' + '.join(data.columns[:PREDICTORS])}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        regreport.fit(data.head(500), formula).save(folder / "small.html")
        alone, table = timed(lambda: regreport.fit(data, formula).coefficients)
        whole, _ = timed(lambda: regreport.fit(data, formula).save(folder / "report.html"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        data.to_numpy().T.tofile(folder / "data.bin")
        names = ", ".join(map(repr, data.columns))
        source = COXPH.format(cells=data.size, columns=data.shape[1], names=names, formula=formula)
        (folder / "fit.R").write_text(source)
        printed = subprocess.check_output(["Rscript", folder / "fit.R", folder / "data.bin"], text=True)
    theirs, *estimates = map(float, printed.split())
    print(
        f"{rows:,} rows: coxph {theirs:.2f} s, coefficients {alone:.2f} s, report {whole:.2f} s, {peak:.0f} "
        "MB"
    )
    print(f"largest difference in an estimate: {np.abs(table.estimate - estimates).max():.1g}")


def simulated(kind, seed, rows=400):
    random = np.random.default_rng(seed)
    x, z, arm = random.normal(size=rows), random.normal(size=rows), random.integers(2, size=rows)
    site, spent = np.arange(rows) // 20, random.exponential(size=rows)
    rate = np.exp(SLOPE * x + 0.4 * (kind == "curve") * x * x) / 120
    if kind == "groups":
        arm, rate = site % 2, rate * np.exp(random.normal(0, 0.5, site.max() + 1))[site]
    ends = spent / (rate * np.exp(EFFECT * arm))
    if kind == "fading":  # a hazard ratio of 0.3 for 60 days, and then none
        early = rate * np.exp(2 * EFFECT * arm)
        ends = np.where(spent < 60 * early, spent / early, 60 + (spent - 60 * early) / rate)
    if kind == "lognormal":
        ends = np.exp(4.4 - SLOPE * x - EFFECT * arm + random.normal(size=rows))
    lost = random.uniform(0, 500, rows)
    columns = {"days": np.minimum(ends, lost), "status": 1 * (ends <= lost), "site": site}
    return pd.DataFrame(columns | {"x": x, "z": z, "arm": arm})


def true_gains(data):
    """In the chance of no event by the horizon, and in the mean time up to it."""
    days = np.linspace(0, HORIZON, 201)
    rates = np.exp(SLOPE * data.x.to_numpy()[:, None]) / 120
    gap = np.mean(np.exp(-rates * np.exp(EFFECT) * days) - np.exp(-rates * days), axis=0)
    return gap[-1], trapezoid(gap, days)


def rates(tables=100):
    aims = {"fading": "proportional_hazards", "curve": "linearity", "groups": "independence"}
    for kind, family in [
        ("sound", "cox"),
        ("sound", "weibull"),
        *((k, "cox") for k in aims),
        ("lognormal", "weibull"),
    ]:
        counts = pd.Series(0.0, ["fails any", "fails its own", "covers chance", "covers time"])
        for seed in range(size := tables if kind == "sound" else tables // 2):
            data = simulated(kind, seed)
            report = regreport.fit(
                data, "Surv(days, status) ~ arm + x + z", family=family, focus="arm", horizon=HORIZON
            )
            counts.iloc[:2] += [bool(report.failed), aims.get(kind, "distribution") in report.failed]
            if kind == "sound":
                found = (report.contrasts.iloc[-1], report.restricted_means.iloc[-1])
                counts.iloc[2:] += [
                    row.conf_low < gain < row.conf_high
                    for row, gain in zip(found, true_gains(data), strict=True)
                ]
        print(f"{kind}, {family}, of {size}: {counts.astype(int).to_dict()}", flush=True)


if __name__ == "__main__":
    tune_process()
    {"speed": speed, "rates": rates}[sys.argv[1]](*map(int, sys.argv[2:]))
