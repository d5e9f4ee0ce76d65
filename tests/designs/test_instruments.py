"""Two-stage least squares. Values are those of AER 1.2 and sandwich in R, unless a test says otherwise."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import regreport
from regreport.core.errors import RegreportError
from tests.designs.readers import whole_product
from tests.fitting import analysed, r_data

DEMAND = "log(packs) ~ log(income) + [log(price) ~ sales + tax]"
PRICE = "log(price)"


@pytest.fixture(scope="module")
def packs():
    data = r_data("CigarettesSW", "AER")
    real = {"price": data.price, "tax": data.tax, "sales": data.taxs - data.tax}
    return data.assign(income=data.income / data.population, **{k: v / data.cpi for k, v in real.items()})


def simulated(strength=1.0, rows=400, seed=0):
    random = np.random.default_rng(seed)
    w, z, z2, shared, noise = random.normal(size=(5, rows))
    x = strength * (z + z2) + w + shared
    return pd.DataFrame({"y": 1 + 2 * x + w + 2 * shared + noise, "x": x, "w": w, "z": z, "z2": z2})


@pytest.mark.parametrize(
    ("options", "estimate", "error", "tests"),
    [
        ({}, -1.17580073, 0.19267098, (218.769271, 5.44306929, 0.09623369)),
        ({"cov": "HC0"}, -1.17580073, 0.18060509, ()),
        ({"cov": "HC1"}, -1.17580073, 0.18349495, (228.315931, 4.75521282, 0.09623369)),
        ({"cov": "HC2"}, -1.17580073, 0.18583583, ()),
        ({"cov": "HC3"}, -1.17580073, 0.19132752, ()),
        ({"cluster": "state"}, -1.17580073, 0.21446361, ()),
        ({"weights": "population"}, -1.18601308, 0.16164917, (264.473714, 7.39123193, 2.55240603)),
        ({"weights": "population", "cov": "HC1"}, -1.18601308, 0.23335834, ()),
        ({"absorb": "state,year"}, -1.20240337, 0.17119285, (75.652583, 3.50149019)),
        ({"absorb": "state,year", "cov": "HC3"}, -1.20240337, 0.32838959, ()),
    ],
)
def test_it_agrees_with_ivreg(packs, options, estimate, error, tests):
    report = regreport.fit(packs, DEMAND, **options)
    assert report.coefficients.loc[PRICE, ["estimate", "std_error"]].tolist() == approx([estimate, error])
    assert report.tests["statistic"][: len(tests)].tolist() == approx(tests)


def test_the_other_errors_and_weights_agree_by_equivalence():
    data = simulated().assign(n=np.arange(400) % 3 + 1, g=np.arange(400) // 10, t=np.arange(400))
    formula = "y ~ w + [x ~ z + z2]"

    def figures(rows, **options):
        report = regreport.fit(rows, formula, **options)
        return [*report.coefficients.loc["x", ["estimate", "std_error"]], *report.tests["statistic"]]

    assert figures(data, freq="n", cov="HC3") == approx(
        figures(data.loc[data.index.repeat(data.n)], cov="HC3")
    )
    plain = figures(data, cov="HC1")[:2]
    for options in ({"cluster": "g", "cov": "CR2"}, {"cov": "HAC", "time": "t"}, {"bootstrap": 200}):
        assert figures(data, **options)[:2] == approx(plain, rel=0.2)
    assert figures(data, sampling_weights="n")[:2] == approx(
        figures(data, weights="n", cov="HC1")[:2], rel=0.01
    )


def test_anderson_and_rubins_ends_are_where_statsmodels_f_test_rejects():
    data = simulated(0.12)
    report = regreport.fit(data, "y ~ w + [x ~ z + z2]", cov="HC1", focus="x")
    answer, columns = report.answer, sm.add_constant(data[["w", "z", "z2"]])

    def chance(value):
        fitted = sm.OLS(data.y - value * data.x, columns).fit(cov_type="HC1", use_t=True)
        return float(fitted.f_test("z = 0, z2 = 0").pvalue)

    assert (report.failed[0], answer.rating, report.recommended) == ("instruments", "no", None)
    assert [chance(v) for v in (answer.conf_low, answer.conf_high, 0)] == approx([0.05, 0.05, answer.p_value])


def test_an_idle_instrument_gives_no_bounds():
    result = regreport.fit(simulated(0), "y ~ w + [x ~ z]").to_dict()
    assert (result["answer"]["conf_low"], result["answer"]["conf_high"]) == (None, None)
    assert result["trust"]["effects"]["rating"] == "no"


def test_a_copy_is_no_instrument():
    assert "instruments" in analysed(simulated(rows=40).eval("z = 2 * x"), "y ~ w + [x ~ z]").failed


def test_an_endogenous_ratio_is_one_quantity(packs):
    report = regreport.fit(packs, "packs ~ income + [I(price / cpi) ~ tax]", prespecified=True)
    assert (report.answer.variable,) == report._analysis.view.causes == ("I(price / cpi)",)


def test_two_endogenous_columns_need_instruments_that_tell_them_apart():
    data = simulated(rows=1000)
    data["x2"] = data.z + data.z2 + np.random.default_rng(1).normal(size=1000)
    report = regreport.fit(data, "y ~ w + [x + x2 ~ z + z2]")
    assert min(stage.test.statistic for stage in report._analysis.strength.first_stages) > 500
    assert "instruments" in report.failed and report.answer.estimate is None


def test_a_repair_bends_a_control_and_keeps_the_instruments():
    data = simulated()
    best = regreport.fit(data.assign(y=data.y + 2 * data.w**2), "y ~ w + [x ~ z + z2]").recommended
    assert best.formula == "y ~ poly(w, 2) + [x ~ z + z2]"
    assert best.coefficients.estimate["x"] == approx(2, abs=0.2)


def test_a_logged_response_keeps_each_rows_residual(packs):
    report = regreport.fit(packs, "log(packs) ~ log(income) + [price ~ sales + tax]", focus="price")
    assert report.slopes.estimate.item() == approx(report.coefficients.estimate["price"] * packs.packs.mean())


def test_predictions_after_a_logarithm_are_means_with_the_error_of_their_moments():
    """The reference is the sandwich of E[z·u] = 0 and E[exp(u)] = k, for the mean k·exp(x·b)."""
    data = simulated(0.5, 4_000).assign(y=lambda rows: np.exp(rows.y / 4))
    found = regreport.fit(data, "log(y) ~ [x ~ z]", cov="HC0").predict(pd.DataFrame({"x": [1.5]})).iloc[0]
    x, z, at = sm.add_constant(data[["x"]]).to_numpy(), sm.add_constant(data[["z"]]).to_numpy(), [1, 1.5]
    b = np.linalg.solve(z.T @ x, z.T @ np.log(data.y))
    u = np.log(data.y.to_numpy()) - x @ b
    k = np.exp(u).mean()
    pulls = (at - np.average(x, 0, np.exp(u))) @ np.linalg.solve(z.T @ x, z.T * u) + (
        np.exp(u) / k - 1
    ) / len(u)
    assert [found["median"], found.prediction] == approx(np.exp(b @ at) * np.array([1, k]))
    assert np.log(found.conf_high / found.prediction) == approx(1.96 * np.linalg.norm(pulls), rel=0.03)


def test_a_parts_mean_after_a_logarithm_has_the_error_of_its_own_rows():
    """Where the focus is set to what a part's rows all have, that is the error of their plain mean."""
    data = simulated(rows=2_000).assign(g=np.arange(2_000) % 5 == 0)
    data["y"] = np.exp(np.random.default_rng(1).normal(size=2_000))
    means = regreport.fit(data.assign(h=data.g), "log(y) ~ g + [x ~ z]", focus="g", by="h").means
    own = data.y[data.g]
    assert means.iloc[-1][["estimate", "std_error"]].tolist() == approx([own.mean(), own.sem()], rel=0.03)


def test_a_control_is_nobodys_local_effect():
    caveats = regreport.fit(simulated(), "y ~ w + [x ~ z]", focus="w").answer.caveats
    assert any("holds x fixed" in text for text in caveats) and not any("among" in text for text in caveats)


def test_strength_is_that_of_all_the_rows():
    data = simulated(0.07, 6_000)
    analysis = analysed(data.assign(y=data.y + 2 * data.w**2), "y ~ w + [x ~ z + z2]", sample_size=400)
    assert analysis.fit.dataset.sampled and analysis.recommended
    assert "instruments" not in (*analysis.failed, *analysis.recommended.failed)


def test_the_whole_product(packs, tmp_path):
    report = regreport.fit(packs, DEMAND, cluster="state")
    scope = whole_product(report, packs, tmp_path)
    assert scope["estimates"].tolist() == approx(report.coefficients.estimate.tolist())
    assert scope["errors"].tolist() == approx(report.coefficients.std_error.tolist())
    ordinary = regreport.fit(packs, "log(packs) ~ log(income) + log(price)", cluster="state")
    pd.testing.assert_frame_equal(
        report.ordinary.drop(columns="label"), ordinary.coefficients, check_like=True
    )
    assert report.answer.variable == "price" and len(report.first_stage) == 2


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ [x + w ~ z]", {}, "Too few instruments"),
        ("y ~ z + [x ~ z]", {}, "Too few instruments"),
        ("y ~ z + [x ~ I(2 * z)]", {}, "Too few instruments"),
        ("y ~ x + w | z + z2 + w", {}, r"y ~ w \+ \[x ~ z \+ z2\]"),
        ("y ~ w | x ~ z", {}, r"y ~ w \+ \[x ~ z\]"),
        ("y ~ w + (x ~ z)", {}, "square brackets"),
        ("y ~ w * [x ~ z]", {}, "square brackets"),
        ("y ~ I(x^2) + [x ~ z]", {}, "x is endogenous"),
        ("y ~ [x ~ abs(y)]", {}, "cannot be an instrument"),
        ("y ~ [x ~ z]", {"robust": "mm"}, "--robust"),
        ("y ~ [x ~ z]", {"family": "poisson"}, "--family poisson"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(RegreportError, match=words):
        regreport.fit(simulated(rows=30), formula, **options)
