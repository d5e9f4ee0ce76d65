"""Options and formula words as people mistype them: each gives the right fit, or names the cause."""

import numpy as np
import pandas as pd
import pytest

import regreport
from regreport.cli.app import run
from regreport.core.errors import RegreportError

RANDOM, ROWS = np.random.default_rng(0), 120
UNIT, PERIOD = np.divmod(np.arange(ROWS), 6)
TREATED = 1 * ((UNIT < 12) & (PERIOD >= 2 + UNIT % 3))
TABLE = pd.DataFrame(
    {
        **{name: RANDOM.normal(size=ROWS) for name in ("x", "z")},
        "y": TREATED * PERIOD + RANDOM.normal(size=ROWS),
        "g": RANDOM.choice(["A", "B"], ROWS),
        "t": RANDOM.uniform(1, 30, ROWS),
        "s": RANDOM.binomial(1, 0.7, ROWS),
        "visits": RANDOM.poisson(1.5, ROWS),
        "unit": UNIT,
        "treated": TREATED,
    }
)
HURDLE = {"family": "poisson", "zeros": "hurdle"}


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("Surv(t, s) ~ x + x:after(90)", {}, "period with no event"),
        ("Surv(t, s) ~ x + x:after(0.5)", {}, "period with no event"),
        ("Surv(t, t, s) ~ x", {}, "t is the same as t"),
        ("surv(t, s) ~ x", {}, "mean Surv"),
        ("Surv(t, s) ~ x + cluster(unit)", {}, "--cluster"),
        ("visits ~ x | z", HURDLE, "--zero-terms"),
        ("visits ~ x", {**HURDLE, "zero_terms": "[x ~ z]"}, "instrument"),
        ("visits ~ x", {**HURDLE, "zero_terms": "x, z"}, "--zero-terms"),
        ("y ~ x", {"where": "g!=A"}, "one level"),
        ("{y, z} ~ x", {}, "batch"),
    ],
)
def test_a_refusal_names_its_cause(formula, options, cause):
    with pytest.raises(RegreportError, match=cause):
        regreport.fit(TABLE, formula, **options)


@pytest.mark.parametrize(("where", "query"), [('g == "A"', 'g == "A"'), ("s=1.0", "s == 1")])
def test_a_level_may_be_spelled_as_in_code(where, query):
    rows = TABLE.query(query)
    slope = regreport.fit(TABLE, "y ~ x", where=where).coefficients.estimate["x"]
    assert slope == pytest.approx(np.polyfit(rows.x, rows.y, 1)[0])


def test_an_option_that_is_given_twice_is_pointed_out(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    run(["fit", str(tmp_path / "t.csv"), "y ~ lost", "--where", "g=A", "--where=s=1", "--na=a", "--na=b"])
    told = capsys.readouterr().err
    assert "--where was given 2 times" in told
    assert "--na" not in told


@pytest.mark.parametrize(
    "periods",
    [PERIOD - 3, PERIOD - 9, 2001.25 + PERIOD / 4, 202001 + PERIOD],
)
def test_periods_in_a_file_keep_the_order_of_their_numbers(tmp_path, periods):
    TABLE.assign(period=periods).to_csv(tmp_path / "t.csv", index=False)
    found, wanted = (
        regreport.fit(data, "y ~ treated", did=("unit", "period")).event_study.estimate.to_numpy(float)
        for data in (tmp_path / "t.csv", TABLE.assign(period=PERIOD))
    )
    np.testing.assert_allclose(found, wanted, atol=1e-8)


@pytest.mark.parametrize("formula", ["s ~ x + z + g + y", "Surv(t, s) ~ x + z + g + y"])
def test_about_one_event_a_coefficient_is_too_few(formula):
    report = regreport.fit(TABLE.assign(s=1 * (np.arange(ROWS) % 24 == 5)), formula)
    assert report.checks["sample_size"].verdict == "fail"
