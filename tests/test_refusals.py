"""The advice in a refusal is followed, and must give a fit."""

import numpy as np
import pandas as pd
import pytest

import regreport

RANDOM, ROWS = np.random.default_rng(0), 120
X = RANDOM.normal(size=ROWS)
WIDE = {f"v{k}": RANDOM.normal(size=ROWS) for k in range(24)}
TABLE = pd.DataFrame(
    {
        "x": X,
        "y": X + RANDOM.normal(size=ROWS),
        "t": np.arange(ROWS),
        "g": np.arange(ROWS) % 12,
        "kind": RANDOM.choice(["a", "b", "c"], ROWS),
        "name": [f"person {k}" for k in range(ROWS)],
        "count": RANDOM.poisson(np.exp(X / 2)),
        "yes": RANDOM.binomial(1, 0.4, ROWS),
        "few": RANDOM.binomial(5, 0.4, ROWS),
        "five": 5,
        "share": RANDOM.uniform(size=ROWS),
        "w": RANDOM.uniform(1, 3, ROWS),
        "mostly": np.where(np.arange(ROWS) < 90, 1.0, X),
        "typed": ["8O", *map(str, np.arange(1, ROWS) % 4)],
        "endless": [np.inf, *X[1:]],
        "european": [f"{value:.2f}".replace(".", ",") for value in X],
        "when": [f"{1 + k % 12:02}/{1 + k // 10:02}/2024" for k in range(ROWS)],
        **WIDE,
    }
)
ALL = " + ".join(WIDE)
SOME = " + ".join(list(WIDE)[:14])
# The formula and options that are refused, the advice, and what following it changes.
REFUSALS = [
    ("y ~ typed", {}, '--na "8O"', {"na": "8O"}),
    ("y ~ typed", {}, "C()", {"formula": "y ~ C(typed)"}),
    ("y ~ endless", {}, "--na=inf", {"na": "inf"}),
    ("y ~ european", {"decimal": "."}, '--decimal ","', {"decimal": ","}),
    ("y ~ when", {}, "--dates dmy", {"dates": "dmy"}),
    ("y ~ when", {}, "--dates mdy", {"dates": "mdy"}),
    ("y ~ x + name", {}, "--id", {"formula": "y ~ x", "id": "name"}),
    (
        "y ~ log(kind)",
        {},
        "as.numeric()",
        {"formula": "y ~ log(as.numeric(factor(kind, levels=c('a', 'b', 'c'))))"},
    ),
    ("y ~ x / 2.5", {}, "I(", {"formula": "y ~ I(x / 2.5)"}),
    ("y ~ x", {"freq": "w"}, "--sampling-weights", {"freq": None, "sampling_weights": "w"}),
    ("yes ~ x + (1 | g)", {"link": "log"}, "Leave out --link", {"link": None}),
    ("mostly ~ x", {"robust": "mm"}, "Leave out --robust", {"robust": None}),
    ("y ~ poly(x, 10) * factor(g)", {}, "--penalty ridge", {"penalty": "ridge"}),
    (f"y ~ {ALL}", {"select": "best"}, "--select forward", {"select": "forward"}),
    (f"yes ~ {SOME}", {"select": "best"}, "--select forward", {"select": "forward"}),
    (
        "y ~ x + v0",
        {"select": "best", "criterion": "bic", "focus": "v0"},
        "--select",
        {"select": None, "criterion": None},
    ),
    ("y ~ x", {"select": "best", "folds": "loo"}, "--folds a number", {"folds": 5}),
    ("y ~ x", {"penalty": "lasso", "folds": "loo"}, "a number of folds", {"folds": 5}),
    ("y ~ x", {"family": "multinomial"}, "--family gaussian", {"family": "gaussian"}),
    ("share ~ x", {"family": "binomial"}, "quasibinomial", {"family": "quasibinomial"}),
    ("kind ~ x", {"family": "poisson"}, "Leave out --family", {"family": None}),
    ("few ~ x", {"family": "binomial"}, "--trials", {"trials": "five"}),
    ("few ~ x", {"family": "binomial"}, "I()", {"formula": "I(few > 2) ~ x"}),
    ("kind ~ x", {"family": "binomial"}, "--family multinomial", {"family": "multinomial"}),
    ("count ~ x", {"family": "gamma"}, "--family quasipoisson", {"family": "quasipoisson"}),
    ("count ~ x", {"exposure": "w"}, "set --family", {"family": "poisson"}),
    ("count ~ x", {"family": "poisson", "link": "logit"}, "--link log", {"link": "log"}),
    ("count ~ x", {"family": "poisson", "link": "identity", "exposure": "w"}, "--link log", {"link": "log"}),
    ("yes ~ x", {"firth": True, "link": "probit"}, "logit link", {"link": "logit"}),
    ("few ~ x", {"family": "ordinal", "bootstrap": 50}, "Leave it out", {"bootstrap": None}),
    ("kind ~ x", {"cluster": "g", "cov": "CR2"}, "no multinomial", {"cov": None}),
    ("y ~ x", {"cov": "HAC"}, "--time", {"time": "t"}),
    ("y ~ x", {"cov": "CR2"}, "--cluster", {"cluster": "g"}),
    ("y ~ x", {"ar1": True}, "--time", {"time": "t"}),
    ("y ~ x", {"strata": "kind"}, "--sampling-weights", {"sampling_weights": "w"}),
    ("y ~ x", {"penalty": "lq"}, "--q", {"q": 1.5}),
    ("y ~ x", {"lambda_": 0.1}, "--penalty ridge", {"penalty": "ridge"}),
    ("y ~ x", {"step": 0.1}, "--solver gd", {"solver": "gd"}),
    ("y ~ x", {"by": "kind"}, "--focus", {"focus": "x"}),
    ("y ~ x", {"focus": "kind"}, "Add it to the formula", {"formula": "y ~ x + kind"}),
    ("y ~ x", {"cluster": "g", "cov": "HC3"}, "leave out --cov", {"cov": None}),
    ("y ~ x", {"penalty": "ridge", "cov": "HC3"}, "leave out --cov", {"cov": None}),
    ("y ~ x", {"robust": "t", "cov": "classical"}, "leave out --cov", {"cov": None}),
    ("y ~ x + (1 | g)", {"cluster": "g"}, "Leave one or the other out", {"cluster": None}),
    ("yes ~ x", {"event": "true-ish"}, "Choose 0 or 1", {"event": "0"}),
]


@pytest.mark.parametrize(("formula", "options", "advice", "change"), REFUSALS)
def test_the_advice_works(formula, options, advice, change):
    with pytest.raises(regreport.RegreportError) as refusal:
        regreport.fit(TABLE, formula, **options)
    assert advice in str(refusal.value)
    followed = {
        name: value for name, value in ({"formula": formula} | options | change).items() if value is not None
    }
    assert np.isfinite(regreport.fit(TABLE, **followed).coefficients.estimate).any()
