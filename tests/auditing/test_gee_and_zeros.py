"""Audits of statsmodels' estimating equations and zero-inflated models keep their own numbers."""

import warnings

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regreport
from tests.fitting import r_data

ARTICLES = r_data("bioChemists", "pscl")
ZERO_PART = sm.add_constant(ARTICLES[["phd", "ment"]])


def inflated(table=ARTICLES, zero_part=ZERO_PART, **settings):
    model = sm.ZeroInflatedPoisson.from_formula("art ~ fem + ment", table, exog_infl=zero_part)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(disp=False, **{"maxiter": 300, "gtol": 1e-8} | settings)


def assert_stated(audit, results):
    stated = {c.term: (c.estimate, c.std_error) for c in audit._case.coefficients}
    assert np.array([stated[name] for name in results.params.index]) == pytest.approx(
        np.column_stack([results.params, results.bse])
    )


@pytest.mark.parametrize("working", [sm.cov_struct.Independence, sm.cov_struct.Exchangeable])
def test_estimating_equations_are_checked_as_a_fit_with_their_groups(working):
    table = r_data("epil", "MASS")
    results = smf.gee(
        "y ~ lbase + trt + age", "subject", table, family=sm.families.Poisson(), cov_struct=working()
    ).fit()
    audit = regreport.audit(results)
    assert_stated(audit, results)
    fit = audit._case.analysis.fit
    assert (fit.options.cluster, fit.covariance.clusters) == ("subject", 59)
    assert "subject" not in audit._case.examination.searched
    assert not {"convergence", "independence"} & set(audit.failed)


def test_a_zero_inflated_model_is_checked_in_both_parts():
    audit = regreport.audit(results := inflated(), X_test=ARTICLES[::5], y_test=ARTICLES.art[::5])
    assert_stated(audit, results)
    case = audit._case
    assert case.rebuilt.native and case.rebuilt.agrees
    assert case.analysis.fit.means == pytest.approx(
        results.predict()[case.analysis.fit.problem.sample.row - 1]
    )
    assert case.tested.predictions == pytest.approx(results.predict()[::5])
    assert "dispersion" in audit.failed


def test_one_that_stopped_short_or_is_separated_is_not_fit():
    assert "convergence" in regreport.audit(inflated(maxiter=3)).failed
    only_zeros = sm.add_constant(1.0 * ((ARTICLES.art == 0) & (ARTICLES.kid5 > 1)))
    assert "separated" in regreport.audit(inflated(zero_part=only_zeros)).checks["convergence"].summary
