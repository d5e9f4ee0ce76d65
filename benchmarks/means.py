"""How often the focus's 95% interval, after a transformed response, holds the true change in the mean.

python -m benchmarks.means [DRAWS]
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from regreport.inference.focus import focus_of
from tests.fitting import fitted

Draw = tuple[pd.DataFrame, float]
GROUPS = 30


def two_groups(
    random: np.random.Generator, rows: int, spreads: tuple[float, float], ratio: float = 1, share: float = 0.5
) -> Draw:
    """Log-normal, with means in this ratio whatever the spreads."""
    x, z = 1 * (random.random(rows) < share), random.normal(size=rows)
    spread, base = np.array(spreads)[x], np.exp(1 + 0.3 * z)
    y = base * ratio**x * np.exp(spread * random.normal(size=rows) - spread**2 / 2)
    return pd.DataFrame({"x": x, "z": z, "y": y}), float(base.mean() * (ratio - 1))


def gamma_groups(random: np.random.Generator) -> Draw:
    x, z = random.integers(2, size=300), random.normal(size=300)
    shape = np.array([5, 0.7])[x]
    return pd.DataFrame({"x": x, "z": z, "y": np.exp(0.3 * z) * random.gamma(shape, 1 / shape)}), 0.0


def fanning(random: np.random.Generator, along: str, rows: int = 300) -> Draw:
    """The spread grows along x, along z, which goes with x, or along the fitted value."""
    x = random.uniform(0, 2, rows)
    z = (x + random.uniform(0, 2, rows)) / 2
    driver, rate = {"x": (x, 1), "z": (z, 0), "fitted": ((x + z) / 2, 0.5)}[along]
    spread = 0.2 + 0.45 * driver
    mean = np.exp(0.4 * (x + z) + spread**2 / 2)
    y = np.exp(0.4 * (x + z) + spread * random.normal(size=rows))
    return pd.DataFrame({"x": x, "z": z, "y": y}), float(np.mean(mean * (0.4 + 0.45 * rate * spread)))


def squares(random: np.random.Generator) -> Draw:
    x, z = random.integers(2, size=300), random.normal(size=300)
    y = (5 + 0.5 * z + (0.5 + x) * random.normal(size=300)) ** 2
    return pd.DataFrame({"x": x, "z": z, "y": y}), 1.5**2 - 0.5**2


def in_groups(random: np.random.Generator, between: bool) -> Draw:
    frame, _ = two_groups(random, 10 * GROUPS, (0.4, 0.9))
    frame["g"] = np.arange(len(frame)) % GROUPS
    if between:
        frame["g"] = frame.g // 2 * 2 + frame.x
    return frame.assign(y=frame.y * np.exp(0.5 * random.normal(size=GROUPS))[frame.g]), 0.0


LOGGED = "log(y) ~ x + z"
DESIGNS: dict[str, tuple[Callable[[np.random.Generator], Draw], str, dict[str, Any]]] = {
    "even spread, 30 rows": (lambda r: two_groups(r, 30, (0.5, 0.5), 1.5), LOGGED, {}),
    "even spread": (lambda r: two_groups(r, 300, (1, 1), 1.5), LOGGED, {}),
    "equal means, spreads 0.6 and 1": (lambda r: two_groups(r, 300, (0.6, 1)), LOGGED, {}),
    "equal means, spreads 0.3 and 1.2": (lambda r: two_groups(r, 300, (0.3, 1.2)), LOGGED, {}),
    "equal means, spreads 0.5 and 1.5": (lambda r: two_groups(r, 300, (0.5, 1.5)), LOGGED, {}),
    "equal means, the skewed group a fifth": (lambda r: two_groups(r, 300, (0.5, 1), 1, 0.2), LOGGED, {}),
    "equal means, gamma": (gamma_groups, LOGGED, {}),
    "variance model": (lambda r: two_groups(r, 300, (0.4, 1.1), 1.5), LOGGED, {"variance": "x"}),
    "slope, spread along the focus": (lambda r: fanning(r, "x"), LOGGED, {}),
    "slope, spread along a confounder": (lambda r: fanning(r, "z"), LOGGED, {}),
    "slope, variance model": (lambda r: fanning(r, "fitted"), LOGGED, {"variance": "fitted"}),
    "square root": (squares, "sqrt(y) ~ x + z", {}),
    "clusters": (lambda r: in_groups(r, True), LOGGED, {"cluster": "g"}),
    "absorbed effects": (lambda r: in_groups(r, False), LOGGED, {"absorb": "g"}),
    "random effects": (lambda r: in_groups(r, True), f"{LOGGED} + (1 | g)", {}),
}


def main(draws: int) -> None:
    for name, (draw, formula, options) in DESIGNS.items():
        covered = 0
        for seed in range(draws):
            frame, truth = draw(np.random.default_rng(seed))
            (found,) = focus_of(fitted(frame, formula, **options), "x").changes
            covered += found.conf_low <= truth <= found.conf_high
        print(f"| {name} | {covered / draws:.1%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
