"""Codes are found by position. The right answer is the code that each test plants."""

import numpy as np
import pytest

import regreport
from regreport.data.screen.codes import apart_codes, may_number_categories
from regreport.design.formula import parse_formula
from regreport.design.quantities import with_quantities_stated

RNG = np.random.default_rng(0)
HONEST = {
    "yes or no, with means for its gaps": np.repeat([0, 0.02, 0.03, 0.13, 0.2, 1], [500, 9, 9, 9, 9, 70]),
    "a percentage that is small or whole": np.repeat([0, 2, 3, 4, 6, 7, 100], 20),
    "schooling": RNG.binomial(20, 0.6, 500),
    "age": RNG.integers(18, 90, 500),
    "hours": RNG.integers(0, 60, 500),
    "rating": RNG.integers(1, 6, 500),
    "flag": RNG.integers(0, 2, 500),
    "income": RNG.lognormal(10, 1, 500).round(),
    "temperature": RNG.normal(12, 9, 500).round(1),
    "whole degrees": RNG.normal(12, 5, 500).round(),
    "spending": RNG.lognormal(5, 1, 500) * (RNG.random(500) < 0.7),
    "visits": RNG.negative_binomial(1, 0.2, 500),
    "top-coded": np.minimum(RNG.lognormal(3.5, 0.6, 500).round(), 99),
    "doses": np.repeat([0, 1, 10, 100], 20),
    "poles": RNG.integers(-2, 3, 500),
    "signs": RNG.choice([-1, 1], 500),
    "constant": np.ones(50),
    "empty": np.full(5, np.nan),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_column_has_no_code(name):
    assert apart_codes(HONEST[name].astype(float)) == ()


@pytest.mark.parametrize(
    "values",
    [
        np.repeat([8, 12, 13, 14, 15, 16, 17, 18], 30),  # years of school
        np.repeat([0, 0.00075, 0.005, 0.0075, 0.05, 0.375, 0.5, 0.75, 5], 10),  # doses
    ],
)
def test_the_end_of_a_short_list_of_amounts_is_no_code(values):
    assert apart_codes(values.astype(float)) == ()


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("schooling", (98,)),
        ("schooling", (98, 99)),
        ("schooling", (-1,)),
        ("schooling", (-8, 77)),
        ("age", (98, 99)),
        ("age", (-1,)),
        ("hours", (-1,)),
        ("hours", (-9, -8, -1)),
        ("rating", (9,)),
        ("rating", (8, 9)),
        ("rating", (-1,)),
        ("flag", (9,)),
        ("flag", (-9,)),
        ("income", (-1,)),
        ("income", (9_999_999,)),
        ("spending", (-1,)),
        ("visits", (-8,)),
        ("temperature", (-200,)),
        ("temperature", (-99.9, 555)),
    ],
)
def test_planted_codes_are_found(name, codes):
    assert apart_codes(np.append(HONEST[name], np.repeat(codes, 12)).astype(float)) == codes


def test_a_code_is_named_even_where_the_sample_misses_it(load):
    data = {"y": RNG.normal(size=501), "age": [*HONEST["age"], -999]}
    for size in (1000, 50):
        (warning,) = load(data, "y", "age", sample_size=size).warnings
        assert "age holds −999" in warning and "--na=-999" in warning


@pytest.mark.parametrize(
    ("first", "counts", "expected"),
    [
        (1, [96, 26, 67], True),
        (1, [400, 60, 20], True),
        (0, [50, 50, 50], True),
        (1, [90, 20, 70, 10, 15], True),
        (0, [159, 24, 5, 1], False),
        (0, [135, 270, 270, 180, 90, 36, 12], False),
        (1, [20, 90, 200, 80, 10], False),
        (0, [50, 50], False),
        (2019, [50, 50, 50], False),
        (1, [30] * 12, False),
    ],
)
def test_categories_are_told_from_counts_and_flags(first, counts, expected):
    assert may_number_categories(np.repeat(first + np.arange(len(counts), dtype=float), counts)) == expected


def test_a_quantity_is_stated_only_of_the_formula_that_takes_it_so():
    data = {"y": RNG.normal(size=60), "race": [1, 2, 3] * 20}
    dataset = regreport.fit(data, "y ~ race")._analysis.fit.dataset
    assert "factor(race)" in dataset.warnings[0]
    assert with_quantities_stated(dataset, parse_formula("y ~ factor(race)")).warnings == ()
