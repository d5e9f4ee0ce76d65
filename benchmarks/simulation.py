"""Seeded data sets with a known fault, or with none."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

DESIGNS = ("normal", "uniform", "skewed", "correlated", "categorical")
PREDICTORS = (1, 2, 3, 5, 8, 15)


@dataclass
class World:
    """A correct model with errors of variance 1, which a fault then spoils."""

    random: np.random.Generator
    frame: pd.DataFrame
    mean: np.ndarray
    errors: np.ndarray
    slopes: np.ndarray
    strength: float  # 1 is plain to see in a plot
    response: Callable[[np.ndarray], np.ndarray] = np.asarray
    options: dict[str, str] = field(default_factory=dict)

    def between(self, low: float, high: float) -> float:
        return self.strength * self.random.uniform(low, high)

    def standard(self, name: str = "x1") -> np.ndarray:
        values = self.frame[name].to_numpy()
        return (values - values.mean()) / values.std()

    def add_pattern(self, pattern: np.ndarray) -> None:
        """Scaled so that the part of it that a straight line misses has a set size."""
        x = pd.get_dummies(self.frame, drop_first=True).assign(constant=1).to_numpy(float)
        missed = pattern - x @ np.linalg.lstsq(x, pattern, rcond=None)[0]
        self.mean = self.mean + pattern / missed.std() * self.between(0.7, 1.3)


def make_world(seed: list[int], rows: int, strength: float, least: int = 1, groups: bool = False) -> World:
    random = np.random.default_rng(seed)
    design, count = random.choice(DESIGNS), max(int(random.choice(PREDICTORS)), least)
    z = random.normal(size=(rows, count))
    if design == "correlated":
        z = np.sqrt(0.3) * z + np.sqrt(0.7) * random.normal(size=(rows, 1))
    elif design == "uniform":
        z = random.uniform(-1.73, 1.73, size=z.shape)
    elif design == "skewed":
        z = (np.exp(0.7 * z) - 1.28) / 1.02
    slopes = random.uniform(0.4, 1.5, count) * random.choice([-1, 1], count)
    units, origins = 10.0 ** random.integers(-1, 4, count), random.choice([0, 5], count)
    frame = pd.DataFrame((z + origins) * units, columns=[f"x{j + 1}" for j in range(count)])
    mean = z @ slopes
    if groups or design == "categorical":
        codes = random.integers(random.integers(2, 6), size=rows)
        frame["g"] = np.array(list("abcde"))[codes]
        mean = mean + random.normal(size=5)[codes]
    return World(random, frame, mean, random.normal(size=rows), slopes / units, strength)


def curve(world: World) -> None:
    z = world.standard()
    shapes = [z**2, -(z**2), np.exp(0.7 * np.minimum(z, 4)), np.abs(z - 0.3), np.sin(1.8 * z)]
    world.add_pattern(shapes[world.random.integers(len(shapes))])


def saturation(world: World) -> None:
    z = world.standard()
    above = z - z.min()
    shapes = [1 - np.exp(-above), above / (above + 0.7), np.tanh(1.5 * z), np.minimum(z, 0.3)]
    world.add_pattern(shapes[world.random.integers(len(shapes))])


def interaction(world: World) -> None:
    other = world.frame["g"].eq("a").to_numpy() if "g" in world.frame else world.standard("x2")
    world.add_pattern(world.standard() * other)


def fan(world: World) -> None:
    driver = world.standard() if world.random.random() < 0.6 else world.mean
    share = pd.Series(driver).rank(pct=True).to_numpy()
    low, high = np.quantile(driver, [0.02, 0.98])
    along = np.maximum(driver - low, 0) / (high - low)
    ratio = np.exp(world.between(np.log(5), np.log(10)))
    shapes = [1 + (ratio - 1) * along, ratio ** np.minimum(along, 1.3), 1 + (ratio - 1) * share]
    spread = shapes[world.random.integers(len(shapes))]
    world.errors = world.errors * spread / np.sqrt(np.mean(spread**2))


def group_spread(world: World) -> None:
    spread = np.where(world.frame["g"] == "a", np.exp(world.between(np.log(2.5), np.log(4))), 1)
    world.errors = world.errors * spread / np.sqrt(np.mean(spread**2))


def typos(world: World) -> None:
    rows = len(world.mean)
    chosen = world.random.choice(rows, max(2, round(rows * world.random.uniform(0.005, 0.03))), replace=False)
    signs = world.random.choice([-1, 1], len(chosen)) if world.random.random() < 0.5 else 1
    world.errors[chosen] += signs * world.strength * world.random.uniform(6, 15, len(chosen))


def masked_cluster(world: World) -> None:
    """A tight group far out in one predictor or in three, and far off the plane of the rest."""
    rows, random = len(world.mean), world.random
    chosen = random.choice(rows, round(rows * random.uniform(0.04, 0.1)), replace=False)
    for j in range(min(random.choice([1, 3]), len(world.slopes))):
        values = world.frame[f"x{j + 1}"].to_numpy().copy()
        moved = values.mean() + values.std() * (random.uniform(4, 7) + 0.2 * random.normal(size=len(chosen)))
        world.mean[chosen] += world.slopes[j] * (moved - values[chosen])
        values[chosen] = moved
        world.frame[f"x{j + 1}"] = values
    world.errors[chosen] = random.choice([-1, 1]) * world.between(6, 12) + 0.5 * world.errors[chosen]


def heavy_tails(world: World) -> None:
    world.errors = world.random.standard_t(world.random.uniform(2, 3) / world.strength, len(world.mean))


def serial(world: World) -> None:
    rho = min(world.between(0.5, 0.85), 0.95)
    world.errors = lfilter([np.sqrt(1 - rho**2)], [1, -rho], world.errors)
    world.options["time"] = "t"


def multiplicative(world: World) -> None:
    signal, noise = world.between(0.6, 0.9), world.between(0.25, 0.5)
    centred = (world.mean - world.mean.mean()) / world.mean.std()
    world.mean, world.errors, world.response = 3 + signal * centred, noise * world.errors, np.exp


FAULTS: dict[str, tuple[Callable[[World], None], set[str]]] = {
    "curve": (curve, {"linearity"}),
    "saturation": (saturation, {"linearity"}),
    "interaction": (interaction, {"linearity"}),
    "fan": (fan, {"constant_variance"}),
    "group spread": (group_spread, {"constant_variance"}),
    "typos": (typos, {"outliers"}),
    "masked cluster": (masked_cluster, {"outliers"}),
    "heavy tails": (heavy_tails, {"normality"}),
    "serial correlation": (serial, {"independence"}),
    "multiplicative": (multiplicative, {"linearity", "constant_variance"}),
}
PAIRS = (
    ("curve", "fan"),
    ("curve", "typos"),
    ("fan", "typos"),
    ("interaction", "group spread"),
    ("curve", "serial correlation"),
)
KINDS = ("clean", *FAULTS, "two faults")
BINARY_KINDS = ("binary clean", "binary 3% events", "binary curve", "binary interaction")


@dataclass(frozen=True)
class Case:
    kind: str
    frame: pd.DataFrame
    formula: str
    options: dict[str, str]
    causes: set[str]
    slopes: np.ndarray

    def is_right(self, failed: set[str]) -> bool:
        """The true causes fail and nothing else does, with the allowances that docs/benchmarks.md states."""
        if self.causes == {"normality"}:
            return bool(failed) and failed <= {"normality", "outliers"}
        if "outliers" in self.causes or self.kind == "multiplicative":
            return failed - {"normality"} == self.causes
        return failed == self.causes


def simulate(kind: str, rows: int, seed: int, strength: float = 1.0) -> Case:
    key = [seed, rows, (*KINDS, *BINARY_KINDS).index(kind)]
    names = (
        PAIRS[seed % len(PAIRS)]
        if kind == "two faults"
        else [n for n in FAULTS if kind in (n, f"binary {n}")]
    )
    world = make_world(key, rows, strength, 2 if "interaction" in names else 1, "group spread" in names)
    binary = kind in BINARY_KINDS
    if binary:
        world.mean = 1.2 * (world.mean - world.mean.mean()) / world.mean.std()
    for name in names:
        FAULTS[name][0](world)
    if binary:
        y = _draw_events(world, 0.03 if kind == "binary 3% events" else world.random.uniform(0.25, 0.5))
    elif "multiplicative" in names:
        y = world.response(world.mean + world.errors)
    else:
        # Half the responses are all positive, so that a transform can compete.
        y = world.mean + world.errors
        y = y - y.min() + world.random.uniform(0.5, 10) if world.random.random() < 0.5 else y
    if world.random.random() < 0.25:
        world.options["time"] = "t"
    formula = "y ~ " + " + ".join(world.frame.columns)
    frame = world.frame.assign(y=y, **({"t": np.arange(rows)} if world.options else {}))
    return Case(
        kind, frame, formula, world.options, set().union(*(FAULTS[name][1] for name in names)), world.slopes
    )


def _draw_events(world: World, rate: float) -> np.ndarray:
    shifts = np.linspace(-30, 30, 601)
    shift = np.interp(rate, expit(world.mean + shifts[:, None]).mean(axis=1), shifts)
    return (world.random.random(len(world.mean)) < expit(world.mean + shift)).astype(int)
