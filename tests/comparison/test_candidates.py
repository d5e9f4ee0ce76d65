import pytest

import regreport
from regreport.comparison.candidates import expand_formulas, keywords_by_penalty
from tests.surface import table


def test_ranges_and_lists_expand_but_quoted_braces_stay():
    assert expand_formulas("y ~ poly(x, {1..2}) + {a, b}") == [
        f"y ~ poly(x, {degree}) + {name}" for degree in (1, 2) for name in "ab"
    ]
    assert expand_formulas(["y ~ `a{1..2}`", "y ~ `a{1..2}`"]) == ["y ~ `a{1..2}`"]


def test_each_penalty_takes_the_options_that_suit_it():
    assert keywords_by_penalty(
        {"penalty": "none, Ridge,lq", "q": 3, "lambda_": 1, "cov": "HC3", "seed": 2}
    ) == [
        {"penalty": None, "cov": "HC3", "seed": 2},
        {"penalty": "ridge", "lambda_": 1, "seed": 2},
        {"penalty": "lq", "q": 3, "lambda_": 1, "seed": 2},
    ]


@pytest.mark.parametrize(
    ("formulas", "keywords", "words"),
    [
        ("y ~ poly(x, {5..1})", {}, "rising range"),
        ("y ~ poly(x, {1..99999}) + poly(z, {1..99999})", {}, "more than 100"),
        ("y ~ poly(site, {19..20})", {}, r"Cannot fit y ~ poly\(site, 20\)"),
        (["y ~ x", "bent ~ x"], {}, "predict different things"),
        (["y ~ x", 3], {}, "must be text"),
        ("y ~ x", {"penalty": "none,laso"}, "Did you mean lasso"),
        ("y ~ {x, z}", {"q": 1}, "--q needs"),
        ("y ~ {x, z}", {"split": "60/20/30"}, "add up to 100"),
        ("y ~ {x, z}", {"split": "99.9/0.1"}, "leaves 0 test rows"),
    ],
)
def test_bad_input_is_named(formulas, keywords, words):
    with pytest.raises(regreport.RegreportError, match=words):
        regreport.compare(table(), formulas, **keywords)
