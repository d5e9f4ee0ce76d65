"""How often each 5% test rejects a true null hypothesis.

Run `python -m benchmarks.levels [RUNS [WORD]]`, where a word picks the designs whose names hold it. The term
`x` has no effect in any design.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.dependence import autoregressive
from regreport.auditing.validation.stability import stability_of
from regreport.core.options import Options
from regreport.data.source import open_source
from regreport.design.loading import load_for
from regreport.diagnostics.measures.brant import departures
from regreport.inference.fit import fit_model
from regreport.inference.term_tests import term_tests

RESPONSES = {
    "gaussian": lambda random, part: part + random.normal(size=len(part)),
    "binomial": lambda random, part: 1 * (random.random(len(part)) < expit(part)),
    "poisson": lambda random, part: random.poisson(np.exp(1 + part)),
    "negbin": lambda random, part: random.poisson(random.gamma(2, np.exp(1 + part) / 2)),
    "gamma": lambda random, part: random.gamma(3, np.exp(part)),
    "ordinal": lambda random, part: np.digitize(part - random.gumbel(size=len(part)), [-1.5, -0.5, 0.5]),
}


def fitted(table, formula, **options):
    dataset, (parsed,), options = load_for(open_source(pd.DataFrame(table)), [formula], Options(**options))
    return fit_model(dataset, parsed, options)


def p_value(table, formula="y ~ x + z", **options):
    return next(test.p_value for test in term_tests(fitted(table, formula, **options)) if test.term == "x")


def independent(random, family="gaussian", **options):
    x, z = random.normal(size=(2, 200))
    y = RESPONSES[family](random, z / 2)
    return p_value({"x": x, "z": z, "y": y}, family=family, **options)


def fanned(random, **options):
    x, z = random.normal(size=(2, 200))
    return p_value({"x": x, "z": z, "y": z + np.exp(x / 2) * random.normal(size=200)}, **options)


def grouped(
    random, count, treated=0, family="gaussian", uneven=0.0, noisier=1.0, formula="y ~ x + z", **options
):
    """About 12 rows a cluster. With none treated, x has five levels, drawn row by row."""
    g = np.repeat(np.arange(count), np.ceil(12 * np.exp(uneven * random.normal(size=count))).astype(int))
    x = 1 * (g < treated) if treated else random.choice(list("abcde"), len(g))
    z, effects = (
        random.normal(size=len(g)),
        random.normal(0, 0.5, count) * np.where(np.arange(count) < treated, noisier, 1),
    )
    table = {"g": g, "x": x, "z": z, "y": RESPONSES[family](random, z / 2 + effects[g])}
    options = options if "|" in formula else {"cluster": "g", **options}
    if "sampling_weights" in options:
        table["w"] = random.uniform(1, 4, count)[g]
    return p_value(table, formula, family=family, **options)


def panel(random, treated, **options):
    """27 states over 8 periods, treated from the fifth, with errors that run on within each state."""
    state, period = np.divmod(np.arange(27 * 8), 8)
    y = np.concatenate([autoregressive(random, 0.6, 8) for _ in range(27)]) + np.sin(state) + period
    table = {"state": state, "period": period, "x": 1 * ((state < treated) & (period > 3)), "y": y}
    return p_value(table, "y ~ x", absorb=("state", "period"), cluster="state", **options)


def survey(random):
    """Two of the four units in each of 10 strata have no response."""
    unit = np.repeat(np.arange(40), 8)
    x, z, y = random.normal(size=(3, 40))[:, unit] + random.normal(size=(3, 320))
    table = {"unit": unit, "stratum": unit // 4, "x": x, "z": z, "w": random.uniform(1, 4, 320)}
    table["y"] = np.where(unit % 4 < 2, np.nan, y)
    return p_value(table, sampling_weights="w", strata="stratum", cluster="unit")


def series(random, summers=False, **options):
    """200 days, in one run or as 20 days in each of 10 years. In the latter, x changes only between years."""
    day = np.arange(200) + summers * 345 * (np.arange(200) // 20)
    x = random.normal(size=10).repeat(20) if summers else autoregressive(random, 0.7, 200)
    y = autoregressive(random, 0.7, day[-1] + 1)[day]
    return p_value({"day": day, "x": x, "y": y}, "y ~ x", time="day", **options)


def brant(random, cuts, **options):
    g, x = np.arange(400) // 8, random.normal(size=400)
    y = np.digitize(x + random.logistic(size=400), cuts)
    return departures(fitted({"g": g, "x": x, "y": y}, "y ~ x", family="ordinal", **options))[0].p_value


def stability(random):
    before, after = (pd.DataFrame({"x": np.minimum(random.normal(size=500), -0.5)}) for _ in range(2))
    return stability_of(before, after)[0].p_value


DESIGNS = {
    **{f"Independent rows, {name}": partial(independent, family=name) for name in list(RESPONSES)[:-1]},
    "Independent rows, ordinal cloglog": partial(independent, family="ordinal", link="cloglog"),
    "Unequal spread, HC3": partial(fanned, cov="HC3"),
    "Joint test, 10 clusters": partial(grouped, count=10),
    "Joint test, 10 clusters, CR2": partial(grouped, count=10, cov="CR2"),
    "Joint test, 30 clusters": partial(grouped, count=30),
    **{f"{k} treated of 27 clusters": partial(grouped, count=27, treated=k) for k in (1, 2, 4, 13)},
    "2 treated of 27 clusters, CR2": partial(grouped, count=27, treated=2, cov="CR2"),
    "6 treated of 12 unequal clusters": partial(grouped, count=12, treated=6, uneven=1),
    "1 treated of 27 clusters, its effect twice as variable": partial(
        grouped, count=27, treated=1, noisier=2
    ),
    "2 treated of 27 clusters, binomial": partial(grouped, count=27, treated=2, family="binomial"),
    "2 treated of 27 clusters, poisson": partial(grouped, count=27, treated=2, family="poisson"),
    "2 treated of 27 clusters, ordinal": partial(grouped, count=27, treated=2, family="ordinal"),
    "2 treated of 27 clusters, survey": partial(grouped, count=27, treated=2, sampling_weights="w"),
    "5 treated of 10 groups, mixed model": partial(
        grouped, count=10, treated=5, formula="y ~ x + z + (1 | g)"
    ),
    **{f"{k} treated of 27 states, absorbed effects": partial(panel, treated=k) for k in (1, 3)},
    "Survey with empty units": survey,
    "Serial errors, AR(1)": partial(series, ar1=True),
    "Serial errors with gaps, AR(1)": partial(series, summers=True, ar1=True),
    "Serial errors, HAC": partial(series, cov="HAC"),
    "Brant's test": partial(brant, cuts=[-1, 0, 1]),
    "Brant's test, end classes of 2%": partial(brant, cuts=[-4.3, -1, 1, 4.3]),
    "Brant's test, 50 clusters": partial(brant, cuts=[-1, 0, 1], cluster="g"),
    "PSI, with a pile at the maximum": stability,
}

if __name__ == "__main__":
    runs, word = int(sys.argv[1]) if sys.argv[1:] else 1000, "".join(sys.argv[2:])
    print("| Design | Rejected | No test given |\n|---|---|---|")
    for name in (name for name in DESIGNS if word in name):
        found = np.array(
            [DESIGNS[name](np.random.default_rng([seed, *name.encode()])) for seed in range(runs)]
        )
        print(f"| {name} | {np.mean(found < 0.05):.1%} | {np.isnan(found).mean():.1%} |", flush=True)
