"""The same data, said in two ways, gives the same coefficients, errors, margins and predictions."""

from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regreport

FIGURES = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]


@pytest.fixture
def seed(request):
    """Each case has a table of its own."""
    return crc32(request.node.name.encode())


def drawn(seed, rows=72):
    """Firms are of unequal sizes, and every firm has each period equally often."""
    random = np.random.default_rng(seed)
    firm = np.repeat(np.append(np.arange(8), random.integers(8, size=rows // 3 - 8)), 3)
    frame = pd.DataFrame(
        {
            "firm": firm,
            "period": np.arange(rows) % 3,
            "size": np.where(firm < 3, "small", "large"),
            "arm": random.choice(["a", "b"], rows),
            "d": random.integers(2, size=rows),
            "x": random.uniform(1, 4, rows) + firm / 4,
            "z": random.normal(size=rows),
            "n": random.integers(1, 12, rows),
            "w": random.uniform(0.5, 2, rows),
        }
    )
    signal = 0.5 * (frame.arm == "b") + 0.3 * frame.x - 0.2 * frame.z - 1
    return frame.assign(
        y=np.exp(signal + firm / 8 + random.normal(0, 0.4, rows)),
        events=random.binomial(frame.n, 1 / (1 + np.exp(-signal))),
        visits=random.poisson(frame.n * np.exp(signal)),
    )


def assert_same(first, second, new, *, terms=slice(None), predicted=None, tolerance=1e-5):
    """`terms` of the coefficients, where the two have others besides."""
    pairs = [(first.coefficients.loc[terms], second.coefficients.loc[terms])]
    pairs += [
        (getattr(first, name), getattr(second, name)) for name in ("means", "contrasts", "slopes", "ratios")
    ]
    assert len(first.contrasts) or len(first.slopes)
    for ours, theirs in pairs:
        assert len(ours) == len(theirs)
        if len(ours):
            assert ours.estimate.notna().all()
            assert_allclose(ours[FIGURES], theirs[FIGURES], tolerance, 1e-9)
    ours, theirs = (
        table.drop(columns="prediction").rename(columns={"probability": "prediction"})
        if "probability" in table
        else table
        for table in (first.predict(new), second.predict(new))
    )
    columns = predicted or ["prediction", "conf_low", "conf_high", "pred_low", "pred_high"]
    assert ours.prediction.notna().all()
    assert_allclose(ours[columns], theirs[columns], tolerance)


def expanded(frame, count):
    return frame.loc[frame.index.repeat(frame[count])].reset_index(drop=True)


@pytest.mark.parametrize(
    "keywords",
    [{"focus": "arm", "by": "size"}, {"focus": "x", "link": "cloglog"}, {"focus": "arm", "link": "probit"}],
)
def test_trials_frequencies_and_expanded_rows(seed, keywords):
    frame, terms = drawn(seed), "arm * x + z"
    counted = pd.concat([frame.assign(hit=1, k=frame.events), frame.assign(hit=0, k=frame.n - frame.events)])
    counted = counted.reset_index(drop=True)
    wanted = regreport.fit(expanded(counted, "k"), f"hit ~ {terms}", **keywords)
    for found in (
        regreport.fit(frame, f"events ~ {terms}", trials="n", **keywords),
        regreport.fit(frame, f"cbind(events, n - events) ~ {terms}", **keywords),
        regreport.fit(frame, f"I(events / n) ~ {terms}", family="binomial", weights="n", **keywords),
        regreport.fit(counted, f"hit ~ {terms}", freq="k", **keywords),
    ):
        assert_same(
            found, wanted, frame[:5], predicted=["prediction", "conf_low", "conf_high"], tolerance=1e-4
        )


@pytest.mark.parametrize(
    ("formula", "keywords"),
    [
        ("y ~ arm * x", {"cov": "HC3"}),
        ("log(y) ~ arm + x", {}),
        ("sqrt(y) ~ arm + x", {"cluster": "firm"}),
        ("visits ~ arm + x", {"family": "negbin"}),
    ],
)
def test_frequencies_and_expanded_rows(seed, formula, keywords):
    frame = drawn(seed)
    counted = regreport.fit(frame, formula, freq="n", focus="arm", **keywords)
    assert_same(counted, regreport.fit(expanded(frame, "n"), formula, focus="arm", **keywords), frame[:5])


@pytest.mark.parametrize(
    ("absorb", "keywords"),
    [
        (["firm"], {"focus": "arm", "by": "size"}),
        (["firm"], {"focus": "arm", "by": "d", "weights": "w"}),
        (["firm"], {"focus": "x", "freq": "n"}),
        (["firm", "period"], {"focus": "arm", "by": "size"}),
    ],
)
def test_absorbed_effects_and_dummies(seed, absorb, keywords):
    frame, formula = drawn(seed), "y ~ arm * x + z"
    dummies = regreport.fit(frame, " + ".join([formula, *(f"C({name})" for name in absorb)]), **keywords)
    absorbed = regreport.fit(frame, formula, absorb=absorb, **keywords)
    assert_same(absorbed, dummies, frame[::9], terms=absorbed.coefficients.index)


@pytest.mark.parametrize("family", ["poisson", "negbin"])
@pytest.mark.parametrize("focus", ["arm", "n"])
def test_an_exposure_and_an_offset(seed, family, focus):
    frame, formula = drawn(seed), "visits ~ arm + x + sqrt(n)"
    frame["logged"] = np.log(frame.n)
    wanted = regreport.fit(frame, formula, exposure="n", family=family, focus=focus)
    for offset in ("log(n)", "logged"):
        found = regreport.fit(frame, f"{formula} + offset({offset})", family=family, focus=focus)
        assert_same(found, wanted, frame[:5])


@pytest.mark.parametrize(
    ("response", "focus", "others", "term"),
    [
        ("y", "x", "z", "x ** 2"),
        ("log(y)", "x", "z", "(x - 3) ** 2 / 100"),
        ("I(y > 1.5)", "x", "z", "log(x)"),
        ("log(y)", "x", "z", "x * z"),
        ("I(y > 1.5)", "d", "x", "d * x"),
        ("y", "z", "x", "x ** 2"),
    ],
)
def test_a_term_and_its_column(seed, response, focus, others, term):
    frame = drawn(seed).eval(f"held = {term}")
    written, held = (
        regreport.fit(frame, f"{response} ~ {focus} + {others} + {last}", focus=focus)
        for last in (f"I({term})", "held")
    )
    assert_same(written, held, frame[:5], predicted=["prediction", "conf_low", "conf_high"], tolerance=1e-4)


@pytest.mark.parametrize("term", ["I(x > 3)", "C(I(x > 3))", "cut(x, c(0, 3, 9))"])
def test_a_threshold_and_its_column(seed, term):
    frame = drawn(seed).eval("high = x > 3")
    written = regreport.fit(frame, f"y ~ {term} * z", focus="x")
    assert_same(written, regreport.fit(frame, "y ~ high * z", focus="high"), frame[:5])
