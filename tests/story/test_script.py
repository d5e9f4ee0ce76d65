"""The script is run, and what statsmodels or scikit-learn gives is compared with the report."""

import sys

import numpy as np
import pandas as pd
import pytest

from regreport.families.catalogue import family_type
from regreport.story.script.fitting import reproducing_script
from tests.story.tales import analyse, table

CASES = [
    ("y ~ x * g + log(x) + I(z^2) + I((z > 0) & (g == 'b'))", {}),
    ("log(y) ~ 0 + g + poly(x, 3) + scale(gappy)", {"cov": "HC3", "weights": "w"}),
    ("y ~ bs(x, df=5) + cr(z, df=3) + factor(k)", {"drop_rows": (3, 4)}),
    ("y ~ gaussian(x, 4) + sigmoid(z, 3):g + poly(t, 2, raw=True)", {"cluster": "k"}),
    ("y ~ x + twice + z", {"cov": "HAC", "time": "t"}),
    ("grown ~ x", {"variance": "fitted"}),
    ("grown ~ x", {"variance": "g", "ar1": True, "time": "t"}),
    ("y ~ x", {"ar1": True, "time": "gappy"}),
    ("wild ~ x", {"robust": "mm"}),
    ("wild ~ x", {"robust": "t"}),
    ("yes ~ z + g", {"event": "no", "weights": "w"}),
    ("yes ~ z", {"cov": "HC3"}),
    ("kind ~ z", {}),
    ("kind ~ z", {"weights": "w"}),
    ("y ~ x + z + g", {"penalty": "lasso", "weights": "w"}),
    ("y ~ x + z", {"penalty": "ridge", "lambda_": 0.3, "penalize_intercept": True, "standardize": False}),
    ("y ~ 0 + x + z", {"penalty": "elasticnet", "lambda_": 0.3}),
    ("y ~ x + z", {"penalty": "bayes"}),
    ("yes ~ x + z", {"penalty": "lasso", "lambda_": 0.02}),
    ("kind ~ x + z", {"penalty": "ridge", "lambda_": 0.05}),
]


def run(analysis):
    scope = {}
    exec(reproducing_script(analysis), scope)
    return scope


@pytest.fixture
def path(tmp_path):
    table().to_csv(tmp_path / "it's.csv", index=False)
    return str(tmp_path / "it's.csv")


@pytest.mark.parametrize(("formula", "options"), CASES)
def test_the_script_gives_the_reported_numbers(path, formula, options):
    analysis = analyse(path, formula, **options)
    scope, reported = run(analysis), [c for c in analysis.fit.coefficients if not np.isnan(c.estimate)]
    assert np.ravel(scope["estimates"], "F") == pytest.approx([c.estimate for c in reported], 1e-3, 1e-6)
    if "errors" in scope:
        assert np.ravel(scope["errors"], "F") == pytest.approx([c.std_error for c in reported], rel=1e-5)


@pytest.mark.parametrize(
    ("formula", "options"), [("yes ~ z", {"firth": True}), ("y ~ x", {"penalty": "lq", "q": 1.5})]
)
def test_the_script_says_what_the_libraries_cannot_do(path, formula, options):
    analysis = analyse(path, formula, **options)
    assert "the estimates differ" in reproducing_script(analysis)
    assert len(run(analysis)["estimates"]) == 2


def test_names_and_levels_stay_text(tmp_path):
    name = 'a\'] + "{b}" # \\'
    data = table().rename(columns={"g": name}).replace({name: {"b": "'); print(\"x"}})
    data.to_csv(tmp_path / "d.csv", index=False)
    analysis = analyse(str(tmp_path / "d.csv"), f"y ~ `{name}`")
    assert list(run(analysis)["estimates"]) == pytest.approx([c.estimate for c in analysis.fit.coefficients])


def test_a_workbook_is_read_with_what_regreport_installs(tmp_path, monkeypatch):
    table().to_excel(tmp_path / "d.xlsx", index=False)
    analysis = analyse(str(tmp_path / "d.xlsx"), "y ~ x + g")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert list(run(analysis)["estimates"]) == pytest.approx([c.estimate for c in analysis.fit.coefficients])


def test_the_script_stops_when_it_reads_other_rows(path):
    analysis = analyse(path, "y ~ x")
    table(rows=50).to_csv(path, index=False)
    with pytest.raises(SystemExit, match="used 120 rows, not 50"):
        run(analysis)


RESPONSES = {
    "gaussian": "y",
    "binomial": "yes",
    "multinomial": "kind",
    "ordinal": "grade",
    "poisson": "visits",
    "quasipoisson": "visits",
    "negbin": "visits",
    "gamma": "y",
    "quasibinomial": "share",
}
WEIGHINGS = [{}, {"weights": "w"}, {"freq": "f"}, {"sampling_weights": "w"}]
ERRORS = [{}, {"cluster": "site"}, {"cov": "HC1"}, {"cov": "HAC", "time": "t"}]


def drawn_table(random, rows=200):
    x, g, t = (
        random.uniform(0, 2, rows),
        random.choice(list("abc"), rows),
        random.permutation(3 * rows)[:rows],
    )
    mean = 1 / (1.2 - 0.3 * x - 0.2 * (g == "b"))
    columns = {
        "y": random.gamma(5, mean / 5),
        "yes": 1 * (random.random(rows) < mean / 5),
        "grade": np.digitize(x + random.logistic(size=rows), [0, 1, 2.5]) + 1,
        "visits": random.negative_binomial(4, 1 / (1 + mean)),
        "share": random.beta(2 * mean, 10 - 2 * mean),
        "w": np.exp(random.normal(x - 1, 0.5)),
        "f": random.integers(0, 4, rows),
    }
    kind = random.choice(list("pqr"), rows)
    return pd.DataFrame({"x": x, "g": g, "t": t, "site": np.arange(rows) % 40, "kind": kind, **columns})


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")
@pytest.mark.parametrize(
    ("family", "link"), [(name, link) for name in RESPONSES for link in family_type(name, "log", True).links]
)
def test_every_family_and_link_agrees_with_its_script(family, link, tmp_path, seed=0):
    """Under each kind of weight, with errors and terms drawn at random."""
    random = np.random.default_rng([seed, *f"{family} {link}".encode()])
    drawn_table(random).to_csv(path := str(tmp_path / "d.csv"), index=False)
    for weighing in WEIGHINGS:
        errors = ERRORS[random.integers(2 if "sampling_weights" in weighing else len(ERRORS))]
        terms = random.choice(["x + g", "x * g", "log(x + 1) + g", "poly(x, 2)"])
        options = {"family": family, "link": link, "folds": 2, **weighing, **errors}
        analysis = analyse(path, f"{RESPONSES[family]} ~ {terms}", **options)
        scope, reported = run(analysis), analysis.fit.reported
        if family == "ordinal":
            reported = sorted(reported, key=lambda c: "|" in c.term)
            assert list(scope["estimates"].index) == [c.term for c in reported]
        estimates, sizes = np.transpose([(c.estimate, c.std_error) for c in reported])
        assert (np.abs(np.ravel(scope["estimates"], "F") - estimates) < 2e-3 * sizes).all(), (terms, options)
        if "errors" in scope:
            assert np.ravel(scope["errors"], "F") == pytest.approx(sizes, rel=2e-3), (terms, options)
