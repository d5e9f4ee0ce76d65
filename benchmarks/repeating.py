"""The speed of a batch, and the false alarms of batch and refit: `python -m benchmarks.repeating`."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import regreport
from regreport.inference.several import Reading, alike

ROWS, RESPONSES = 5_000, 100


def trial(random: np.random.Generator, rows: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "treat": random.integers(2, size=rows),
            "age": random.uniform(20, 80, rows).round(1),
            "bmi": random.normal(27, 4, rows).round(1),
            "site": random.choice(list("abcd"), rows),
        }
    )


def timed(*words: object) -> tuple[float, float]:
    """Seconds on the clock, and of CPU in the process and its workers."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "regreport", *map(str, words)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(folder: Path) -> None:
    """A quarter of the responses are skewed, and a quarter have a spread that grows with age."""
    random = np.random.default_rng(0)
    data, responses = trial(random, ROWS), {}
    for k in range(RESPONSES):
        mean, noise = (
            0.1 * (k % 5 == 0) * data.treat + data.age / 100 + data.bmi / 50,
            random.normal(size=ROWS),
        )
        kinds = (mean + noise, np.exp(mean + noise / 2), mean + noise * np.exp(data.age / 60), mean + noise)
        responses[f"y{k}"] = kinds[k % 4].round(4)
    pd.concat([data, pd.DataFrame(responses)], axis=1).to_csv(path := folder / "wide.csv", index=False)
    terms, rest = "~ treat + age + bmi + site", ("--focus", "treat", "-o", folder / "page.html")
    one = np.median([timed("fit", path, f"y{k} {terms}", *rest) for k in range(3)], axis=0)
    many = np.array(timed("batch", path, f"y{{0..{RESPONSES - 1}}} {terms}", *rest))
    for name, own, other in zip(("clock", "CPU"), many, one, strict=True):
        print(f"{name}: batch {own:.1f} s, one report {other:.1f} s, {own / other:.1f} times")


def heterogeneity(repeats: int = 4_000) -> None:
    """Ten groups of 8 to 40 rows with one true mean, and unequal spreads."""
    random, sizes = np.random.default_rng(0), np.linspace(8, 40, 10).astype(int)
    found: Counter[str] = Counter()
    for _ in range(repeats):
        samples = [random.normal(0, 1 + k % 3, size) for k, size in enumerate(sizes)]
        for name, extra in (("Welch", 0), ("plain Q", np.inf)):
            readings = [Reading(s.mean(), s.std(ddof=1) / len(s) ** 0.5, len(s) - 1 + extra) for s in samples]
            found[name] += alike("", readings).p_value < 0.05
    print("Levels found to differ at 5%:", {name: f"{count / repeats:.1%}" for name, count in found.items()})


def alarms(folder: Path, repeats: int, rows: int = 300) -> None:
    random = np.random.default_rng(1)

    def month(effect: float) -> pd.DataFrame:
        data = trial(random, rows)
        return data.assign(y=effect * data.treat + data.age / 50 + data.bmi / 10 + random.normal(size=rows))

    found: dict[float, Counter[str]] = {0.5: Counter(), 1.25: Counter()}
    for _ in range(repeats):
        report = regreport.fit(month(0.5), "y ~ treat + age + bmi + site", focus="treat")
        report.save(folder / "saved.json")
        for effect, counts in found.items():
            changed = regreport.load(folder / "saved.json").refit(month(effect)).since.changed
            counts.update([*changed, *(["change"] if changed else [])])
    for effect, counts in found.items():
        print(f"Effect 0.5, then {effect}: of {repeats} refits,", dict(counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=["speed", "errors"])
    parser.add_argument("--repeats", type=int, default=200)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if asked.case != "errors":
            speed(Path(name))
        if asked.case != "speed":
            heterogeneity()
            alarms(Path(name), asked.repeats)
