"""How often the diagnosis is right, beside the usual five tests: `python -m benchmarks.diagnosis`."""

import argparse
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import regreport
from benchmarks.simulation import BINARY_KINDS, FAULTS, KINDS, make_world, simulate

ROWS, BINARY_ROWS, LARGE_ROWS = (100, 400, 2000), (1000, 4000), 200_000
STRENGTHS = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
BATTERY = {
    "reset": "linearity",
    "breusch_pagan": "constant_variance",
    "bonferroni_outlier": "outliers",
    "jarque_bera": "normality",
    "breusch_godfrey": "independence",
}


def judge(kind: str, rows: int, seed: int, strength: float = 1.0) -> dict[str, Any]:
    case = simulate(kind, rows, seed, strength)
    analysis = regreport.fit(case.frame, case.formula, **case.options)._analysis
    failed = set(analysis.failed)
    rejected = {
        check for name, check in BATTERY.items() if (t := analysis.tests.get(name)) and t.p_value < 0.05
    }
    return {
        "kind": kind,
        "rows": rows,
        "strength": strength,
        "right": case.is_right(failed),
        "textbook": case.is_right(rejected) if kind in KINDS else np.nan,
    }


def fan_coverage(rows: int, seed: int) -> dict[str, Any]:
    """Of the slopes' intervals, and of prediction intervals for as many new rows again."""
    case = simulate("fan", 2 * rows, seed)
    known, new = case.frame.iloc[:rows], case.frame.iloc[rows:]
    report = regreport.fit(known, case.formula)
    found: dict[str, Any] = {"rows": rows}
    for name, model in (("as asked", report), ("recommended", report.recommended or report)):
        ranges, table = model.predict(new), model.coefficients
        found[f"new rows, {name}"] = new["y"].between(ranges["pred_low"], ranges["pred_high"]).mean()
        slopes = table.reindex([f"x{j + 1}" for j in range(len(case.slopes))])
        # A recommended transform or curve has no coefficient that the true slope could be held against.
        if model.formula == case.formula:
            found[f"slopes, {name}"] = np.mean(
                (slopes["conf_low"] <= case.slopes) & (case.slopes <= slopes["conf_high"])
            )
    return found


def slight_departure(kind: str, seed: int) -> dict[str, Any]:
    """A curve or interaction of 5% of the noise, a spread that varies by 10%, t with 25 degrees, ρ = 0.02."""
    world = make_world([seed, 99], LARGE_ROWS, 0.025 if kind == "serial correlation" else 0.05, 2, True)
    if kind == "heavy tails":
        world.strength = 0.1
    FAULTS[kind][0](world)
    frame = world.frame.assign(y=world.mean + world.errors, t=np.arange(LARGE_ROWS))
    report = regreport.fit(frame, "y ~ " + " + ".join(world.frame.columns), **world.options)
    return {"kind": kind, "any fail": bool(report.failed)}


def run(job: Callable[..., dict[str, Any]], arguments: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return pd.DataFrame(pool.map(job, *zip(*arguments, strict=True), chunksize=8))


def show(title: str, table: pd.DataFrame) -> None:
    cells = table.map(lambda share: f"{100 * share:.1f}%" if share == share else "")
    header = [str(table.index.name or ""), *map(str, table.columns)]
    lines = [header, ["---"] * len(header), *([str(name), *row] for name, *row in cells.itertuples())]
    print(f"\n{title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)


def accuracy(kinds: tuple[str, ...], sizes: tuple[int, ...], seeds: range) -> pd.DataFrame:
    results = run(judge, product(kinds, sizes, seeds))
    table = results.pivot_table("right", "kind", "rows").loc[list(kinds)]
    table["all"] = table.mean(axis=1)
    table["textbook tests"] = results.groupby("kind")["textbook"].mean()
    table.loc["average"] = table.mean()
    return table.dropna(axis=1)


def plot_detection(seeds: range, path: Path) -> None:
    from matplotlib.figure import Figure

    results = run(judge, product(FAULTS, [400], seeds, STRENGTHS))
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    for axes, kind in zip(figure.subplots(2, 5, sharex=True, sharey=True).flat, FAULTS, strict=True):
        rates = results[results["kind"] == kind].groupby("strength")[["right", "textbook"]].mean()
        axes.plot(rates.index, 100 * rates["right"], marker="o", label="regreport")
        axes.plot(rates.index, 100 * rates["textbook"], marker="s", linestyle="--", label="textbook tests")
        axes.set_title(kind, fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("Strength of the fault (1 is plain to see in a plot), at 400 rows")
    figure.supylabel("Named as the only cause (%)")
    figure.savefig(path, dpi=90)


def main() -> None:
    parts = ("linear", "binary", "coverage", "large", "detection")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    chosen, seeds = options.parts or parts, range(options.first_seed, options.first_seed + options.repeats)
    if "linear" in chosen:
        show("Right diagnosis, least squares", accuracy(KINDS, ROWS, seeds))
    if "binary" in chosen:
        show("Right diagnosis, logistic", accuracy(BINARY_KINDS, BINARY_ROWS, seeds))
    if "coverage" in chosen:
        show(
            "Coverage of 95% intervals under a fan",
            run(fan_coverage, product(ROWS, seeds)).groupby("rows").mean(),
        )
    if "large" in chosen:
        kinds = ("curve", "interaction", "fan", "group spread", "heavy tails", "serial correlation")
        results = run(slight_departure, product(kinds, seeds[: max(len(seeds) // 20, 1)]))
        show(f"Slight departures on {LARGE_ROWS:,} rows", results.groupby("kind").mean())
    if "detection" in chosen:
        plot_detection(seeds[: max(len(seeds) // 3, 1)], Path(__file__).parents[1] / "docs" / "detection.png")


if __name__ == "__main__":
    main()
