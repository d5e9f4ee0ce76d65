import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, optimize, stats

from tests.fitting import column, fitted, mixed_frame, r_data


def test_mm_fit_matches_robustbase():
    # R: robustbase::lmrob(log.light ~ log.Te, starsCYG); its sandwich error for the slope is 0.77
    fit = fitted(r_data("starsCYG", "robustbase"), "log.light ~ log.Te", robust="mm")
    assert column(fit, "estimate") == pytest.approx([-4.969387980288, 2.253161347789], rel=1e-3)
    assert fit.statistics.sigma == pytest.approx(0.471457903157, rel=1e-3)
    assert column(fit, "std_error")[1] == pytest.approx(0.77, rel=0.1)


def test_student_fit_maximizes_scipys_likelihood():
    random = np.random.default_rng(1)
    x = random.normal(size=300)
    y = 1 + 2 * x + random.standard_t(3, 300)
    fit = fitted(pd.DataFrame({"x": x, "y": y}), "y ~ x", robust="t")
    degrees = fit.solution.noise.robust.degrees
    best = optimize.minimize(
        lambda p: -stats.t.logpdf(y, degrees, p[0] + p[1] * x, np.exp(p[2])).sum(), [0, 0, 0]
    )
    assert column(fit, "estimate") == pytest.approx(best.x[:2], abs=2e-3)
    assert fit.statistics.log_likelihood == pytest.approx(-best.fun, abs=0.02)


@pytest.mark.parametrize("block_rows", [None, 1, 7])
def test_ar1_fit_is_generalized_least_squares_near_rs_maximum(block_rows):
    lake = r_data("LakeHuron")
    fit = fitted(lake, "value ~ time", time="time", ar1=True, block_rows=block_rows)
    rho = fit.solution.noise.rho
    correlation = linalg.toeplitz(rho ** np.arange(len(lake)))
    expected = sm.GLS(lake.value, sm.add_constant(lake.time), correlation).fit()
    assert column(fit, "estimate") == pytest.approx(expected.params.to_numpy())
    assert column(fit, "std_error") == pytest.approx(expected.bse.to_numpy())
    assert fit.statistics.log_likelihood == pytest.approx(expected.llf)
    # R: arima(LakeHuron, c(1, 0, 0), xreg = time(LakeHuron) - 1920)
    assert (rho, fit.statistics.log_likelihood) == pytest.approx((0.7835, -105.225), abs=0.02)


@pytest.mark.parametrize("block_rows", [None, 7])
def test_ar1_errors_fade_across_gaps_in_time(block_rows):
    lake = r_data("LakeHuron").query("time % 7 != 0 and not 1900 < time < 1915")
    fit = fitted(lake, "value ~ time", time="time", ar1=True, block_rows=block_rows)
    rho, years = fit.solution.noise.rho, lake.time.to_numpy()
    expected = sm.GLS(lake.value, sm.add_constant(lake.time), rho ** abs(years - years[:, None])).fit()
    assert column(fit, "estimate") == pytest.approx(expected.params.to_numpy())
    assert column(fit, "std_error") == pytest.approx(expected.bse.to_numpy())
    # R: nlme::gls(value ~ time, lake, corAR1(form = ~time), method = "ML")
    assert (rho, fit.statistics.log_likelihood) == pytest.approx((0.79013, -82.88530), abs=1e-4)


def test_months_of_unequal_length_are_one_step_each():
    lake = r_data("LakeHuron").assign(month=pd.date_range("2000", periods=98, freq="MS"))
    by_month, by_year = (fitted(lake, "value ~ time", time=name, ar1=True) for name in ("month", "time"))
    assert column(by_month, "std_error") == pytest.approx(column(by_year, "std_error"))


@pytest.mark.parametrize("driver", ["a", "fitted", "g"])
def test_variance_model_recovers_the_spread_and_is_weighted_least_squares(driver):
    frame = mixed_frame(rows=3_000)
    mean = 5 + 2 * frame.a
    spread = {"a": frame.a, "fitted": mean, "g": frame.g.map({"p": 1.0, "q": 2.0, "r": 5.0})}[driver]
    frame["y"] = mean + spread * np.random.default_rng(2).normal(size=len(frame))
    fit = fitted(frame, "y ~ a", variance=driver)
    block = fit.sample
    standardized = spread.to_numpy(float)[block.row - 1] * np.sqrt(block.weight)
    assert standardized.std() / standardized.mean() < 0.06
    assert column(fit, "std_error") == pytest.approx(sm.WLS(block.y, block.x, block.weight).fit().HC3_se)
