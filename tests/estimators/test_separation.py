"""Separation against its definition, and the limit against statsmodels on the rows that overlap."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import linprog

import regreport
from regreport.diagnostics.checks.separation import judge_separation
from regreport.estimators.separation import find_separation
from regreport.inference.fit import solve
from regreport.inference.term_tests import term_tests
from tests.classifiers import binary, column, fit_of, problem_of, quasi_separated, streamed, three_classes


def unbounded_by_definition(problem):
    """For each coefficient: does any direction that harms no row move it?"""
    block, classes = problem.sample, len(problem.outcome.classes)
    unit = np.eye(classes)[:, 1:]
    pairs = np.array(
        [
            np.kron(unit[int(y)] - unit[k], x)
            for x, y in zip(block.x, block.y, strict=True)
            for k in range(classes)
        ]
    )
    moves = [
        min(linprog(sign * axis, -pairs, np.zeros(len(pairs)), bounds=(-1, 1)).fun for sign in (1, -1))
        < -1e-6
        for axis in np.eye(pairs.shape[1])
    ]
    return np.reshape(moves, (-1, classes - 1), order="F")


def small_table(seed):
    random, classes = np.random.default_rng(seed), 2 + seed % 2
    rows = int(random.integers(10, 24))
    x, g = random.integers(-2, 3, rows).astype(float), random.permutation(np.arange(rows) % 3)
    score = x * random.uniform(0, 2) + g * random.uniform(0, 2) + random.normal(size=rows)
    y = score.argsort().argsort() * classes // rows
    return pd.DataFrame({"y": np.array(list("pqr"))[y], "x": x, "g": np.array(list("abc"))[g]})


@pytest.mark.parametrize("seed", range(16))
def test_exactly_the_unbounded_coefficients_are_found(seed):
    problem = problem_of(small_table(seed), "y ~ x + g")
    expected = unbounded_by_definition(problem)
    for posed in (problem, streamed(problem, lambda row: row % 3 == 0)):
        found = find_separation(posed)
        assert np.array_equal(expected, np.zeros_like(expected) if found is None else found.infinite)


def test_other_coefficients_are_those_of_the_overlapping_rows():
    frame = quasi_separated()
    fit, rest = fit_of(frame, "y ~ g + x"), smf.logit("y ~ g + x", frame[frame.g != "c"]).fit(disp=False)
    assert fit.solution.infinite.ravel().tolist() == [False, False, True, False]
    assert column(fit, "estimate")[[0, 1, 3]] == pytest.approx(rest.params.to_numpy())
    assert column(fit, "std_error")[[0, 1, 3]] == pytest.approx(rest.bse.to_numpy(), rel=1e-5)
    assert fit.statistics.deviance == pytest.approx(-2 * rest.llf)
    assert not fit.solution.converged and "g: c vs a" in fit.solution.remarks[0]
    assert np.isnan(column(fit, "p_value")).tolist() == [False, False, True, False]
    assert [np.isnan(test.p_value) for test in term_tests(fit)] == [True, False]
    assert np.abs(fit.solution.fold_coefficients).max() < 20
    check = judge_separation(fit)
    assert (check.verdict, check.terms) == ("fail", ("g",))
    assert fit.solution.detail.rows == (frame.g == "c").sum()


def test_a_separated_reference_level_takes_the_intercept_with_it():
    frame = binary(120)
    fit = fit_of(frame.assign(y=np.where(frame.g == "a", 0, frame.y)), "y ~ g + x")
    assert fit.solution.infinite.ravel().tolist() == [True, True, True, False]


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e6, 1), (0, 1e-8)])
@pytest.mark.parametrize("cov", [None, "HC3"])
def test_complete_separation_in_any_units(shift, scale, cov):
    frame = binary(200)
    fit = fit_of(frame.assign(y=frame.x > 0.2, x=shift + scale * frame.x), "y ~ x + z", cov=cov)
    assert fit.solution.infinite.all() and fit.solution.detail.complete
    assert fit.statistics.deviance < 1e-10 and np.isnan(column(fit, "std_error")).all()
    assert judge_separation(fit).verdict == "fail"


@pytest.mark.parametrize(
    "options",
    [
        {"cluster": "site"},
        {"cluster": "site", "cov": "CR2"},
        {"time": "t", "cov": "HAC"},
        {"sampling_weights": "w"},
    ],
)
def test_complete_separation_has_no_errors_of_any_kind(options):
    frame = binary(200).assign(site=np.arange(200) % 20, t=np.arange(200), w=1 + np.arange(200) % 3)
    report = regreport.fit(frame.assign(y=frame.x > 0.2), "y ~ x + z", **options)
    assert report.coefficients.std_error.isna().all() and "separation" in report.failed and report.to_html()


def test_one_row_outside_the_sample_undoes_separation():
    frame = binary(600)
    frame["y"] = 1 * (frame.x > 0)
    frame.loc[0, ["x", "y"]] = 0.5, 0
    problem = problem_of(frame, "y ~ x + z")
    fit = solve(streamed(problem, lambda row: row % 4 == 0))
    assert fit.solution.infinite is None and fit.solution.converged
    assert fit.solution.coefficients == pytest.approx(solve(problem).solution.coefficients, rel=1e-4)


def test_a_separated_level_that_the_sample_never_saw():
    frame = binary(400)
    frame.loc[[0, 1], ["g", "y"]] = "d", 1
    fit = solve(streamed(problem_of(frame, "y ~ g + x"), lambda row: row > 100))
    assert fit.solution.infinite.ravel().tolist() == [False, False, False, True, False]
    assert fit.solution.detail.rows == 2


def test_a_class_missing_from_one_level():
    frame = three_classes()
    frame.loc[(frame.g == "b") & (frame.y == "two"), "y"] = "one"
    fit = fit_of(frame, "y ~ g + x")
    assert np.argwhere(fit.solution.infinite).tolist() == [[1, 1]]
    assert (fit.solution.detail.rows, fit.solution.detail.certain_rows) == ((frame.g == "b").sum(), 0)


def test_strong_and_aliased_models_are_not_separated():
    frame = binary(2000, slope=12).assign(twice=lambda f: 2 * f.x)
    frame.loc[0, ["x", "twice", "y"]] = 1e5, 2e5, 1
    fit = fit_of(frame, "y ~ x + twice + z + g")
    assert fit.solution.converged and fit.solution.infinite is None
    assert judge_separation(fit).verdict == "pass"


def test_firth_on_separated_data_gets_a_note():
    check = judge_separation(fit_of(quasi_separated(), "y ~ g + x", firth=True))
    assert (check.verdict, check.terms, check.harms) == ("note", ("g",), ())


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_separation_does_not_depend_on_the_link(link):
    """Few rows at the limit, where the steps of these links shrink as if the fit had converged."""
    frame = binary(60, 0)
    frame = frame.assign(rare=frame.index.isin(frame.index[frame.y == (link == "cloglog")][:3]))
    own, logistic = (fit_of(frame, "y ~ x + rare", link=name) for name in (link, "logit"))
    assert own.solution.infinite.tolist() == logistic.solution.infinite.tolist() == [[False], [False], [True]]
    assert judge_separation(own).verdict == "fail"
