"""Coverage with and without --impute 20, how often imputation is recommended, and its speed beside mice.

python -m benchmarks.imputation coverage [TABLES [KIND ...]] | advice [TABLES] | speed
"""

import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from scipy.special import expit

import regreport

ROWS = 300
# The formula, and the coefficient that is followed. Its true value is 1.
KINDS = {
    "line": ("y ~ x + z", "x"),
    "square": ("y ~ x + I(x ** 2) + z", "I(x ** 2)"),
    "interaction": ("y ~ x * z", "x:z"),
    "level": ("y ~ x + z", "x"),
    "logistic": ("y ~ x + z", "x"),
    "Cox": ("Surv(time, y) ~ x + z", "x"),
    "by chance": ("y ~ x + z", "x"),
}
MICE = """
suppressMessages(library(mice)); table <- read.csv(commandArgs(TRUE))
cat(system.time(pool(with(mice(table, m = 20, printFlag = FALSE), lm(as.formula("{}")))))[["user.self"]])
"""


def table(kind, seed):
    """x goes missing more often at high responses, in about 35% of the rows."""
    random = np.random.default_rng(seed)
    z = random.normal(size=ROWS)
    x = 0.4 * z + random.normal(size=ROWS)
    x = 1.0 * (x > 0) if kind == "level" else x
    y = x + 0.5 * z + {"square": x * x, "interaction": x * z}.get(kind, 0)
    y = 1.0 * (y > random.logistic(size=ROWS)) if kind == "logistic" else y + 1.5 * random.normal(size=ROWS)
    timed = {}
    if kind == "Cox":  # where the early events are the ones that lack x
        until, lost = random.exponential(size=(2, ROWS)) * [np.exp(-x - 0.5 * z), np.full(ROWS, 2)]
        y, timed = 1.0 * (until < lost), {"time": np.minimum(until, lost)}
    risk = -np.log(timed["time"]) if timed else y
    chance = 0.15 if kind == "by chance" else expit(2 * (risk - risk.mean()) / risk.std() - 1)
    return pd.DataFrame({"y": y, "x": np.where(random.random(ROWS) < chance, np.nan, x), "z": z, **timed})


def coverage(tables=200, *kinds):
    for kind in kinds or KINDS:
        formula, term = KINDS[kind]
        for draws in (None, 20):
            fits = (regreport.fit(table(kind, seed), formula, impute=draws) for seed in range(int(tables)))
            found = pd.DataFrame([fit.coefficients.loc[term] for fit in fits])
            covered = np.mean((found.conf_low < 1) & (found.conf_high > 1))
            print(
                f"{kind:12} impute={draws!s:5} covers {covered:.0%}, mean {found.estimate.mean():.2f}, "
                f"spread {found.estimate.std():.3f}, standard error {found.std_error.mean():.3f}"
            )


def advice(tables=40):
    for kind in ("line", "by chance"):
        reports = (regreport.fit(table(kind, seed), "y ~ x + z", focus="x") for seed in range(int(tables)))
        found = [
            (r.recommended or r, bool(r.recommended and r.recommended.missing_information.size))
            for r in reports
        ]
        slopes = pd.concat(best.slopes for best, _ in found)
        print(
            f"{kind:12} imputation is recommended for {np.mean([imputes for _, imputes in found]):.0%}; the "
            f"answer covers {np.mean((slopes.conf_low < 1) & (slopes.conf_high > 1)):.0%}, and its model "
            f"fails a check in {np.mean([bool(best.failed) for best, _ in found]):.0%}"
        )


def speed():
    """10,000 rows of a response and nine predictors, each missing in a tenth. In seconds of CPU."""
    random = np.random.default_rng(0)
    x = random.normal(size=(10_000, 9)) + random.normal(size=(10_000, 1))
    frame = pd.DataFrame(np.where(random.random(x.shape) < 0.1, np.nan, x)).add_prefix("x")
    formula = "y ~ " + " + ".join(frame.columns)
    frame["y"] = x.sum(axis=1) + 3 * random.normal(size=len(x))
    start = time.process_time()
    regreport.fit(frame, formula, impute=20)
    print(f"regreport {time.process_time() - start:.1f}")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.to_csv(file.name, index=False)
        print(
            "mice",
            subprocess.check_output(["Rscript", "-e", MICE.format(formula).strip(), file.name], text=True),
        )


if __name__ == "__main__":
    {"coverage": coverage, "advice": advice, "speed": speed}[sys.argv[1]](*sys.argv[2:])
