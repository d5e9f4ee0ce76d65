"""Codes for missing are found by position. The right answer is the code that each test plants."""

import numpy as np
import pytest

from regreport.data.screen.codes import apart_codes

RNG = np.random.default_rng(0)
HONEST = {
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
