"""Whether the answer that leads a report is right: `python -m benchmarks.lead [DRAWS] [FIRST_SEED]`.

Each draw is fitted as a user would type it, and the answer is taken from whichever model gives it.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import regreport

ROWS, GROUPS, NOISE_DRAWS = 300, 30, 5  # the last for each draw of a fault
Random = np.random.Generator
Draw = tuple[dict[str, Any], float]  # the columns, and the mean's true slope or difference over these rows


def predictors(random: Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A skewed focus, a predictor that goes with it, and noise."""
    x = 4 * random.beta(2, 4, ROWS)
    return x, 0.4 * x + random.normal(size=ROWS), random.normal(size=ROWS)


def curve(random: Random) -> Draw:
    x, z, noise = predictors(random)
    return {"x": x, "z": z, "y": 10 + 0.8 * x**2 + z + noise}, float(1.6 * x.mean())


def interaction(random: Random) -> Draw:
    x, z, noise = predictors(random)
    return {"x": x, "z": z, "y": 10 + x + z + 0.7 * x * z + noise}, float(1 + 0.7 * z.mean())


def fan(random: Random) -> Draw:
    x, z, noise = predictors(random)
    return {"x": x, "z": z, "y": 20 + x + z + 0.4 * np.exp(0.8 * x) * noise}, 1.0


def typos(random: Random) -> Draw:
    x, z, noise = predictors(random)
    y = 10 + x + z + noise
    y[random.choice(ROWS, 3, replace=False)] *= 10
    return {"x": x, "z": z, "y": y}, 1.0


def heavy_tails(random: Random) -> Draw:
    x, z, _ = predictors(random)
    return {"x": x, "z": z, "y": 10 + x + z + random.standard_t(2.5, ROWS)}, 1.0


def multiplicative(random: Random) -> Draw:
    x, z, noise = predictors(random)
    mean = np.exp(1 + 0.5 * x + 0.3 * z)
    return {"x": x, "z": z, "y": mean * np.exp(0.6 * noise - 0.18)}, float(0.5 * mean.mean())


def equal_means(random: Random) -> Draw:
    x, z = random.integers(2, size=ROWS), random.normal(size=ROWS)
    spread = np.array([0.4, 1.0])[x]
    return {"x": x, "z": z, "y": np.exp(1 + 0.3 * z + spread * random.normal(size=ROWS) - spread**2 / 2)}, 0.0


def groups(random: Random) -> Draw:
    g, (_, z, noise) = random.integers(GROUPS, size=ROWS), predictors(random)
    x = random.normal(size=GROUPS)[g] + 0.5 * random.normal(size=ROWS)
    y = 10 + x + z + random.normal(size=GROUPS)[g] + noise
    return {"x": x, "z": z, "y": y, "g": [f"g{k}" for k in g]}, 1.0


def serial(random: Random) -> Draw:
    x, noise = lfilter([1], [1, -0.7], random.normal(size=(2, ROWS)))
    z = random.normal(size=ROWS)
    return {"x": x, "z": z, "y": 10 + x + z + noise, "t": np.arange(1, ROWS + 1)}, 1.0


def counts(random: Random) -> Draw:
    x, z, _ = predictors(random)
    mean = np.exp(0.2 + 0.4 * x + 0.3 * z)
    return {"x": x, "z": z, "y": random.poisson(mean * random.gamma(1.5, 1 / 1.5, ROWS))}, float(
        0.4 * mean.mean()
    )


FAULTS: dict[str, tuple[Callable[[Random], Draw], dict[str, Any]]] = {
    "Curve": (curve, {}),
    "Interaction": (interaction, {}),
    "Fan": (fan, {}),
    "Typos": (typos, {}),
    "Heavy tails": (heavy_tails, {}),
    "Multiplicative errors": (multiplicative, {}),
    "Skewed groups with equal means": (equal_means, {}),
    "Undeclared groups": (groups, {}),
    "Serial errors": (serial, {}),
    "Overdispersed counts": (counts, {"family": "poisson"}),
}


def claims_in_noise(seed: int) -> bool:
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(ROWS, 6)), columns=list("yabcde"))
    p_value = regreport.fit(frame, "y ~ a + b + c + d + e").answer.p_value
    return p_value is not None and p_value < 0.05


def main(draws: int = 80, first: int = 1000) -> None:
    print("| Fault | Covered | As typed | From the recommended model |\n|---|---|---|---|")
    every = []
    for place, (name, (draw, options)) in enumerate(FAULTS.items()):
        found = []
        for seed in range(first, first + draws):
            columns, truth = draw(np.random.default_rng([place, seed]))
            report = regreport.fit(pd.DataFrame(columns), "y ~ x + z", focus="x", **options)
            answer, typed = report.answer, (report.slopes if len(report.slopes) else report.contrasts).iloc[0]
            low, high = answer.conf_low, answer.conf_high
            covers = low is not None and high is not None and low <= truth <= high
            found.append([covers, typed.conf_low <= truth <= typed.conf_high, answer.model == "recommended"])
        every += found
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in np.mean(found, axis=0))} |", flush=True)
    print(f"| All | {' | '.join(f'{share:.1%}' for share in np.mean(every, axis=0))} |")
    claims = [claims_in_noise(seed) for seed in range(first, first + NOISE_DRAWS * draws)]
    print(f"\nAn effect was claimed in {sum(claims)} of {len(claims)} tables of pure noise.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
