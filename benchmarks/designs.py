"""Instruments, differences in differences and quantiles: `python benchmarks/designs.py [rates|speed] [N]`.

`rates` gives the coverage of 95% intervals and how often each check fails, over N simulated tables.
`speed` times a quantile fit beside statsmodels', in CPU seconds.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

import regreport
from regreport.diagnostics.checks.catalogue import BY_TARGET, CRITERIA

Table = tuple[pd.DataFrame, float]  # with its true effect
DID = {"did": "unit,period"}
USUAL = {"absorb": "unit,period", "cluster": "unit", "focus": "x"}


def panel(
    starts: tuple[int, ...], each: int, growth: float = 0.0, drift: float = 0.0
) -> Callable[..., Table]:
    def table(random: np.random.Generator) -> Table:
        start = np.repeat(starts, each)
        unit, period = np.divmod(np.arange(len(start) * 10), 10)
        on = period >= start[unit]
        noise = random.normal(size=(len(start), 10)) @ np.triu(
            0.5 ** -np.subtract.outer(range(10), range(10))
        )
        effect = on * (1 + growth * (period - start[unit]))
        y = np.sin(period) + drift * period * (start[unit] < 99) + effect + noise.ravel() / 2
        return pd.DataFrame({"unit": unit, "period": period, "x": 1 * on, "y": y}), effect[on].mean()

    return table


def instrumented(strength: float) -> Callable[..., Table]:
    def table(random: np.random.Generator) -> Table:
        w, z, z2, shared, noise = random.normal(size=(5, 300))
        x = strength * (z + z2) + w + shared
        y = x + w + (2 * shared + noise) * np.sqrt(0.5 + z**2 / 2)
        return pd.DataFrame({"y": y, "x": x, "w": w, "z": z, "z2": z2}), 1.0

    return table


def fan(shared: float = 0.0, bend: float = 0.0) -> Callable[..., Table]:
    def table(random: np.random.Generator) -> Table:
        group = np.arange(500) // 10
        x, w = (
            random.uniform(0, 4, 50)[group] if shared else random.uniform(0, 4, 500),
            random.uniform(0, 4, 500),
        )
        noise = np.sqrt(shared) * random.normal(size=50)[group] + np.sqrt(1 - shared) * random.normal(
            size=500
        )
        y = x + w + bend * (w - 2) ** 2 + (1 + x) * noise
        return pd.DataFrame({"y": y, "x": x, "w": w, "group": group}), 1 + 0.8416212

    return table


WAVES, TWO_STAGES = (3, 5, 7, 99), "y ~ w + [x ~ z + z2]"
SETTINGS = {
    "Three waves, a growing effect, `--did`": (panel(WAVES, 12, 0.5), "y ~ x", DID, "parallel_trends"),
    "The same, two-way fixed effects": (panel(WAVES, 12, 0.5), "y ~ x", USUAL, "staggered_timing"),
    "A constant effect, two-way fixed effects": (panel(WAVES, 12), "y ~ x", USUAL, "staggered_timing"),
    "A drift of 0.15 a period, `--did`": (panel(WAVES, 12, drift=0.15), "y ~ x", DID, "parallel_trends"),
    "Five of 30 units treated, `--did`": (panel((5, *[99] * 5), 5), "y ~ x", DID, "parallel_trends"),
    "Two of 30": (panel((5, *[99] * 14), 2), "y ~ x", DID, "parallel_trends"),
    "One of 30": (panel((5, *[99] * 29), 1), "y ~ x", DID, "parallel_trends"),
    "Strong instruments, HC1": (instrumented(0.5), TWO_STAGES, {"cov": "HC1"}, "instruments"),
    "Weak instruments, HC1": (instrumented(0.05), TWO_STAGES, {"cov": "HC1"}, "instruments"),
    "80th percentile of a fan": (fan(), "y ~ x + w", {"quantile": 0.8}, "linearity"),
    "The same in 50 clusters": (fan(0.5), "y ~ x + w", {"quantile": 0.8, "cluster": "group"}, "linearity"),
    "The same with a missed curve": (fan(bend=1), "y ~ x + w", {"quantile": 0.8}, "linearity"),
}


def rates(tables: int) -> None:
    print("| Tables | Covers | Check | Fails |\n|---|---|---|---|")
    for name, (make, formula, options, check) in SETTINGS.items():
        found = []
        for seed in range(tables):
            data, truth = make(np.random.default_rng(seed))
            report = regreport.fit(data, formula, **options)
            analysis, own = report._analysis, report.coefficients.loc["x"]
            criterion = (CRITERIA | BY_TARGET.get(analysis.fit.estimator.target, {}))[check]
            fails, pieces = (
                criterion.judge(analysis.evidence).verdict == "fail",
                [(own.conf_low, own.conf_high)],
            )
            if fails and check == "instruments":
                pieces = list(analysis.strength.anderson_rubin.pieces)
            found.append([any(low <= truth <= high for low, high in pieces), fails])
        covers, fails = np.mean(found, axis=0)
        print(f"| {name} | {covers:.0%} | `{check}` | {fails:.0%} |", flush=True)


def speed(rows: int) -> None:
    import statsmodels.api as sm

    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 20))
    data = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=x.sum(axis=1) + (1 + abs(x[:, 0]) / 3) * random.standard_t(4, rows))
    )
    regreport.fit(data[:200], "y ~ .", quantile=0.5).coefficients  # noqa: B018 (so that imports are not timed)
    print("| Quantile | regreport | statsmodels | Its excess loss |\n|---|---|---|---|")
    for share in (0.5, 0.9):
        start = time.process_time()
        ours = regreport.fit(data, "y ~ .", quantile=share).coefficients.estimate.to_numpy()
        middle = time.process_time()
        theirs = sm.QuantReg(data.y, sm.add_constant(x)).fit(share).params.to_numpy()
        end = time.process_time()
        errors = data.y.to_numpy()[:, None] - sm.add_constant(x) @ np.array([ours, theirs]).T
        losses = np.sum(errors * (share - (errors < 0)), axis=0)
        print(
            f"| {share} | {middle - start:.2f} s | {end - middle:.2f} s | {losses[1] / losses[0] - 1:.0e} |"
        )


if __name__ == "__main__":
    run, size = (speed, 100_000) if sys.argv[1:2] == ["speed"] else (rates, 200)
    run(int(sys.argv[2]) if sys.argv[2:] else size)
