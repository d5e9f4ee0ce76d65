"""Simulated data and fits for the tests of classifiers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from regreport.core.options import Options
from regreport.data.rows import MemoryRows
from regreport.data.source import open_source
from regreport.design.loading import load_for
from regreport.estimators.problem import make_problem
from regreport.inference.fit import solve


def problem_of(frame, formula, **options):
    dataset, (parsed,), resolved = load_for(open_source(frame), [formula], Options(**options))
    return make_problem(dataset, parsed, resolved)


def fit_of(frame, formula, **options):
    return solve(problem_of(frame, formula, **options))


def streamed(problem, in_sample, blocks=3):
    """The same problem in several blocks, with a sample of the rows whose numbers pass `in_sample`."""
    rows, chosen = problem.sample, in_sample(problem.sample.row)
    parts = [rows.take(part) for part in np.array_split(np.arange(len(rows)), blocks)]
    return replace(
        problem,
        dataset=replace(problem.dataset, sample=problem.dataset.sample[chosen]),
        blocks=MemoryRows([*parts, rows.take(slice(0))]),
        sample=rows.take(chosen),
    )


def binary(rows=300, seed=0, intercept=-0.5, slope=1.0):
    random = np.random.default_rng(seed)
    x, z, g = random.normal(size=rows), random.normal(size=rows), random.choice(list("abc"), rows)
    chance = expit(intercept + slope * (x - 0.5 * z + 0.5 * (g == "b")))
    return pd.DataFrame({"y": 1 * (random.random(rows) < chance), "x": x, "z": z, "g": g})


def three_classes(rows=300, seed=0):
    frame, random = binary(rows, seed), np.random.default_rng(seed + 1)
    chances = softmax(np.column_stack([0 * frame.x, frame.x - 0.3, 0.8 * frame.z - 0.5 * frame.x]), axis=1)
    drawn = (random.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return frame.assign(y=np.array(["one", "three", "two"])[drawn])


def quasi_separated(rows=120, seed=0):
    frame = binary(rows, seed)
    return frame.assign(y=np.where(frame.g == "c", 1, frame.y))


def column(fit, name):
    return np.array([getattr(coefficient, name) for coefficient in fit.coefficients])
