"""Logistic and softmax fits against statsmodels, and against R where statsmodels has no right answer."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from regreport.core.errors import RegreportError
from regreport.diagnostics.measures.influence import measure_influence
from regreport.inference.fit import solve
from regreport.inference.term_tests import term_tests
from tests.classifiers import binary, column, fit_of, problem_of, streamed, three_classes

FRAME = binary().assign(c=np.arange(300) // 6, w=1 + np.arange(300) % 3)
FORMULA = "y ~ g + x + z"


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({}, {}),
        ({"cov": "HC0"}, {"cov_type": "HC0"}),
        ({"cluster": "c"}, {"cov_type": "cluster", "cov_kwds": {"groups": FRAME.c}}),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_logit_and_mnlogit(classes, options, settings):
    frame = FRAME if classes == 2 else FRAME.assign(y=np.unique(three_classes().y, return_inverse=True)[1])
    fit = fit_of(frame, FORMULA, family="binomial" if classes == 2 else "multinomial", **options)
    expected = (smf.logit if classes == 2 else smf.mnlogit)(FORMULA, frame).fit(disp=False, **settings)
    # MNLogit's small-sample factor for clusters counts one class's coefficients, not all of them.
    slack = 1e-2 if classes == 3 and "cluster" in options else 1e-6
    assert column(fit, "estimate") == pytest.approx(np.ravel(expected.params, order="F"))
    assert column(fit, "std_error") == pytest.approx(np.ravel(expected.bse, order="F"), rel=slack)
    found = fit.statistics
    assert (found.log_likelihood, found.aic, found.bic, found.pseudo_r_squared) == pytest.approx(
        (expected.llf, expected.aic, expected.bic, expected.prsquared)
    )


def test_weights_match_glm():
    expected = smf.glm(FORMULA, FRAME, family=sm.families.Binomial(), var_weights=FRAME.w).fit(tol=1e-12)
    fit = fit_of(FRAME, FORMULA, weights="w")
    assert column(fit, "p_value") == pytest.approx(expected.pvalues.to_numpy(), rel=1e-4)
    assert fit.statistics.deviance == pytest.approx(expected.deviance)


def test_influence_matches_glm():
    expected = smf.glm(FORMULA, FRAME, family=sm.families.Binomial()).fit(tol=1e-12).get_influence()
    found = measure_influence(fit_of(FRAME, FORMULA)).sample
    assert found.leverage == pytest.approx(expected.hat_matrix_diag[found.row - 1], rel=1e-5)
    assert found.cooks_distance == pytest.approx(
        np.asarray(expected.cooks_distance[0])[found.row - 1], rel=1e-5
    )


def test_likelihood_ratios_match_refits():
    full = smf.logit(FORMULA, FRAME).fit(disp=False).llf
    for test in term_tests(fit_of(FRAME, FORMULA)):
        reduced = smf.logit(f"{FORMULA} - {test.term}", FRAME).fit(disp=False).llf
        assert (test.kind, test.statistic) == ("likelihood ratio", pytest.approx(2 * (full - reduced)))


@pytest.mark.parametrize(
    ("kind", "expected"), [("HC1", [4.459584, 1.315826, 0.9776105]), ("HC3", [4.902614, 1.45933, 1.037484])]
)
def test_corrected_sandwiches_match_r(kind, expected):
    # sqrt(diag(sandwich::vcovHC(glm(GRADE ~ GPA + PSI, binomial, spector, epsilon = 1e-14), kind)))
    fit = fit_of(sm.datasets.spector.load_pandas().data, "GRADE ~ GPA + PSI", cov=kind)
    assert column(fit, "std_error") == pytest.approx(expected, rel=1e-5)


def test_blocks_give_the_same_fit():
    problem = problem_of(three_classes(900), FORMULA)
    whole, parts = solve(problem), solve(streamed(problem, lambda row: row % 4 == 0))
    assert column(parts, "estimate") == pytest.approx(column(whole, "estimate"), abs=1e-6)
    assert column(parts, "std_error") == pytest.approx(column(whole, "std_error"), rel=1e-4)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["yes"] * 300, {}, "one class only"),
        (["a", "b"] * 149 + ["a", "c"], {}, '"c" of y has a single row'),
        (["no", "yes"] * 150, {"event": "maybe"}, '"maybe" does not occur'),
        ([f"name {i}" for i in range(300)], {}, "300 different values"),
    ],
)
def test_bad_responses_name_their_cause(y, options, message):
    with pytest.raises(RegreportError, match=message):
        fit_of(FRAME.assign(y=y), "y ~ x", **options)
