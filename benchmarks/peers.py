"""The coefficient table against glum and lme4, with the data loaded and imports done.

Run `python -m benchmarks.peers PYTHON RSCRIPT`: a Python that has glum, and an R that has lme4.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.tables import write

TIMED = """
import sys, timeit, pandas as pd
data = pd.read_parquet(sys.argv[1])
{}
print(sorted(timeit.repeat(lambda: {}, number=1, repeat=3))[1])
"""
LME4 = """
suppressMessages(library(lme4)); data <- read.csv(commandArgs(TRUE)[1])
cat(median(replicate(3, system.time(summary(lmer({}, data)))[["elapsed"]])))
"""
PLAIN = "y ~ x0 + x1 + x2 + x3 + x4"
MIXED = f"{PLAIN} + (1 + x0 | person)"


def seconds(*command):
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


def ours(path, formula, options=""):
    setup = "import regreport; from regreport.cli.process import tune_process; tune_process()"
    return seconds(
        sys.executable,
        "-c",
        TIMED.format(setup, f"regreport.fit(data, {formula!r}, {options}).coefficients"),
        path,
    )


def main(python, rscript):
    with tempfile.TemporaryDirectory() as folder:
        counts, mixed, text = (str(Path(folder, name)) for name in ("a.parquet", "c.parquet", "c.csv"))
        write("counts", 1_000_000, 20, counts)
        for path in (mixed, text):
            write("panel", 200_000, 5, path)
        glum = "glum.GeneralizedLinearRegressor(family='poisson', alpha=0).fit(data, y)"
        times = {
            "Poisson, against glum": (
                ours(counts, "y ~ .", "family='poisson'"),
                seconds(python, "-c", TIMED.format("import glum; y = data.pop('y')", glum), counts),
            ),
            "Random slopes, against lme4": (
                ours(mixed, MIXED),
                seconds(rscript, "-e", LME4.format(MIXED).strip().replace("\n", "; "), text),
            ),
        }
    for work, (own, other) in times.items():
        print(f"| {work} | {own:.2f} s | {other:.2f} s | {own / other:.2f}× |")


if __name__ == "__main__":
    main(*sys.argv[1:])
