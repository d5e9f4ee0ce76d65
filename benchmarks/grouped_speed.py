"""Random and absorbed effects against glmmTMB and pyfixest, in CPU seconds from loaded data to the table.

Run `python -m benchmarks.grouped_speed PYTHON [RSCRIPT]`: a Python that has pyfixest, and an R with glmmTMB.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.peers import PLAIN, seconds
from benchmarks.tables import table

TIMED = """
import sys, time, timeit, pandas as pd
data = pd.read_parquet(sys.argv[1])
{}
print(sorted(timeit.repeat(lambda: {}, timer=time.process_time, number=1, repeat=5))[2])
"""
OURS = "import regreport; from regreport.cli.process import tune_process; tune_process()"
MIXED = f"{PLAIN} + (1 | person)"
GLMMTMB = (
    "suppressMessages(library(glmmTMB)); data <- read.csv(commandArgs(TRUE)[1]); "
    f"cat(sum(system.time(summary(glmmTMB({MIXED}, data, binomial)))[1:2]))"
)


def ours(path, formula, options=""):
    call = f"regreport.fit(data, {formula!r}, {options}).coefficients"
    return seconds(sys.executable, "-c", TIMED.format(OURS, call), path)


def show(work, own, other):
    print(f"| {work} | {own:.2f} s | {other:.2f} s | {own / other:.2f}× |", flush=True)


def main(python, rscript=None):
    random, panel = np.random.default_rng(0), table("panel", 1_000_000, 5, 0)
    with tempfile.TemporaryDirectory() as folder:
        path, text = str(Path(folder, "a.parquet")), str(Path(folder, "a.csv"))
        signal = panel.x0 / 4 - panel.x1 / 8 + np.sin(panel.person) + np.cos(panel.firm) / 2
        counts = panel.assign(y=random.poisson(np.exp(signal)))
        for family, function, frame in (("poisson", "fepois", counts), ("gaussian", "feols", panel)):
            frame.to_parquet(path)
            call = f"pyfixest.{function}('{PLAIN} | person + firm', data, vcov={{'CRV1': 'person'}}).tidy()"
            show(
                f"Absorbed, {family}, against pyfixest.{function}",
                ours(path, PLAIN, f"absorb=['person', 'firm'], cluster='person', family={family!r}"),
                seconds(python, "-c", TIMED.format("import pyfixest", call), path),
            )
        if rscript:
            people = table("people", 100_000, 5, 0)
            signal = people.x0 / 2 - people.x1 / 4 + random.normal(size=5_000)[people.person] - 0.5
            people = people.assign(y=random.binomial(1, expit(signal)))
            people.to_parquet(path), people.to_csv(text, index=False)
            show("Logistic, mixed, against glmmTMB", ours(path, MIXED), seconds(rscript, "-e", GLMMTMB, text))


if __name__ == "__main__":
    main(*sys.argv[1:])
