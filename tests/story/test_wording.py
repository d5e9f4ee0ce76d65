"""Sentences and tables that once misled."""

import numpy as np

from regreport.core.document import Findings, Table, walk
from regreport.diagnostics.naming import value_text, value_texts
from regreport.story.report import tell
from tests.story.tales import analyse, prose, table

DATA = table()


def tables(analysis):
    return {part.key: part for part in walk(tell(analysis)) if isinstance(part, Table)}


def test_a_lasso_shows_no_empty_intervals_and_does_not_claim_to_use_what_it_removed():
    noise = np.random.default_rng(0).normal(size=(len(DATA), 6))
    data = DATA[["y", "x"]].assign(**dict(zip("abcdef", noise.T, strict=True)))
    analysis = analyse(data, "y ~ .", penalty="lasso", lambda_=2)
    assert list(tables(analysis)["effects"].header) == ["Comparison", "Change in the mean of y"]
    summary = prose(tell(analysis).sections[:1])
    assert "also uses" not in summary and "effects of a, b, c, d, e and f to zero" in summary


def test_a_separated_coefficient_claims_no_sign():
    analysis = analyse(DATA.assign(high=1 * (DATA.x > 30)), "high ~ x + z")
    assert {row[1] for row in tables(analysis)["typed-coefficients"].rows} == {"no finite estimate"}


def test_a_client_is_told_how_far_to_trust_the_model_that_is_shown():
    analysis = analyse(DATA, "arch ~ x")
    assert analysis.failed and analysis.repairs.recommended
    ratings = (part for part in walk(tell(analysis, "client")) if isinstance(part, Findings))
    assert {item.verdict for part in ratings for item in part.items} == {"pass"}


def test_the_summary_calls_outliers_by_their_id():
    analysis = analyse(DATA.assign(who=[f"case {n}" for n in range(len(DATA))]), "wild ~ x", id="who")
    assert "case 0 (row 1)" in prose(tell(analysis).sections[:1])


def test_only_a_likely_year_goes_without_a_separator():
    column = analyse(DATA, "y ~ x").fit.dataset.columns["x"]
    assert [value_text(value, column) for value in (1984.0, 4958.0)] == ["1984", "4,958"]
    assert value_texts([1870.0, 4806.0], column) == ["1,870", "4,806"]


def test_a_level_is_not_rounded_in_any_heading():
    found = tables(analyse(DATA, "yes ~ z", level=0.975))
    assert list(found["odds_ratios"].header[-2:]) == list(found["coefficients"].header[-2:])
    assert found["odds_ratios"].header[-1] == "97.5% high"
