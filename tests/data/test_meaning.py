"""Order, events and non-answers. Each list is written in its right order, and each fit is compared with
the same fit to the numbers that the words stand for."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import regreport
from regreport import DataError
from regreport.data.parse.meaning import affirmative, is_non_answer, rating_order

RNG = np.random.default_rng(0)
X = RNG.normal(size=120)
RANK = np.digitize(X + RNG.logistic(size=120), [-1, 0, 1])
Y = RANK + RNG.normal(size=120)
OFTEN = np.array(["Never", "Rarely", "Often", "Always"])
OWN = np.array(["seed", "bud", "flower", "fruit"])


def slope(data, formula, **options):
    report = regreport.fit(data, formula, **options)
    return report.coefficients.estimate[lambda found: found.index.str.contains("x|as.numeric")].iloc[0]


@pytest.fixture(scope="module")
def expected():
    numbers = {"r": RANK, "x": X, "y": Y}
    return slope(numbers, "r ~ x", family="ordinal"), np.polyfit(RANK, Y, 1)[0]


@pytest.mark.parametrize(
    "levels",
    [
        "No|Mild|Moderate|Severe",
        "low risk|medium risk|high risk",
        "Very dissatisfied|Somewhat dissatisfied|Neither satisfied nor dissatisfied|Very satisfied",
        "Not at all important|Slightly important|Very important",
        "Stage I|Stage II|Stage IV",
        "0-39|40-79|120+",
        "Under $500|$500 - $19,999|$20,000 - $39,999|$125,000 or more",
        "<1 year|1 year|2 to 5 years|More than 5 years",
        "None|1-2|3+",
        "(-Inf,-5]|(-5,100]|(100,200]|(200,1e+03]",
        "<10K|10K-50K|>50K",
        "< 15k|15-25k|25-40k",
        "1960-64|1965-69",
        "1_Death|2_No_change|3_Improvement",
        "StronglyDisagree|Disagree|Agree",
        "0.5|1.125|2",
        "1 = Excellent|2 = Good|10 = Awful",
        "1 Poor|2 Fair|3 Good",
    ],
)
def test_known_orders(levels):
    assert rating_order(sorted(levels.split("|"))) == tuple(levels.split("|"))


@pytest.mark.parametrize(
    "levels",
    ["30 minutes|2 hours|1 day", "1 day|2 hours|3 weeks", "A|B|C", "0-10|5-15|20+", "500-999|1.000-1.999"],
)
def test_unknown_orders(levels):
    assert rating_order(levels.split("|")) is None


def test_a_types_order_stands_unless_it_is_the_alphabet_against_a_scale():
    for levels in (("High", "Medium", "Low"), ("A", "B", "C"), ("Always", "Often", "Sometimes")):
        assert rating_order(levels, declared=True) == levels
    assert rating_order(("High", "Low", "Medium"), declared=True) == ("Low", "Medium", "High")


@pytest.mark.parametrize(
    "pair",
    [
        *("Checked|Unchecked", "case|control", "1 = Yes|2 = No", "Ja|Nein", "Y|N", "true|false"),
        *("Employed|Not employed", "Current smoker|Never smoked", "Yes, daily|No", "abnormal|normal"),
    ],
)
def test_the_affirmative_level(pair):
    assert (affirmative(pair.split("|")), affirmative(pair.split("|")[::-1])) == (0, 1)


def test_words_that_say_nothing():
    for pair in ("E|N", "female|male", "died|survived", "healthy|unhealthy", "north|east"):
        assert affirmative(pair.split("|")) is None
    assert all(map(is_non_answer, ["DON’T KNOW", "9 = Refused", "DK/Refused (VOL.)", "Prefer not to say"]))
    assert not any(map(is_non_answer, ["None", "No", "Neutral", "Not at all", "Other", "Refused treatment"]))


def test_the_event_is_the_affirmative_level():
    data = {"x": X, "box": np.where(RANK > 1, "Checked", "Unchecked"), "flag": 1 * (RANK > 1)}
    assert slope(data, "box ~ x") == pytest.approx(slope(data, "flag ~ x"))
    assert slope(data, "box ~ x", event="Unchecked") == pytest.approx(-slope(data, "flag ~ x"))


@pytest.mark.parametrize("rating", ["r", "factor(r)"])
def test_every_use_follows_one_order_without_the_non_answers(rating, expected):
    data = pd.DataFrame({"r": OFTEN[RANK], "x": X, "y": Y})
    data = pd.concat([data, data[:9].assign(r="Don't know")]).astype({"r": "category"})
    assert slope(data, f"{rating} ~ x", family="ordinal") == pytest.approx(expected[0])
    assert slope(data, f"y ~ as.numeric({rating})") == pytest.approx(expected[1])
    analysis = regreport.fit(data, f"y ~ as.numeric({rating})", test_data=data)._analysis
    dataset = analysis.fit.dataset
    assert analysis.test.rows == len(X)
    assert "Don't know" in dataset.warnings[0] and dataset.dropped[0].count == 9
    assert len(regreport.fit(data, f"y ~ {rating}").coefficients) == 5


def test_an_unknown_order_is_refused_with_the_words_that_give_it(expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"r": OWN[RANK], "x": X, "y": Y}).to_csv("d.csv", index=False)
    for formula, family in (("r ~ x", "ordinal"), ("factor(r) ~ x", "ordinal"), ("y ~ as.numeric(r)", None)):
        with pytest.raises(DataError, match=r'factor\(r, levels=\["bud", "flower", "fruit", "seed"\]\)'):
            regreport.fit("d.csv", formula, family=family)
    with pytest.raises(DataError, match="leaves out flower and fruit"):
        regreport.fit("d.csv", "factor(r, levels=['seed', 'bud']) ~ x", family="ordinal")
    rating = f"factor(r, levels={OWN.tolist()})"
    assert slope("d.csv", f"{rating} ~ x", family="ordinal") == pytest.approx(expected[0])
    report, scope = regreport.fit("d.csv", f"y ~ as.numeric({rating})"), {}
    exec(report.script, scope)
    assert list(scope["estimates"])[1] == pytest.approx(expected[1])
    report.save("m.json")
    table = regreport.load("m.json").predict({"r": ["seed", "bud", "Refused"]})
    assert np.diff(table.prediction) == pytest.approx([expected[1], np.nan], nan_ok=True)
    assert table.note.iloc[2]


@pytest.mark.parametrize("form", ["parquet", "stream", "feather"])
def test_saved_categories_keep_their_order(form, expected, stream, tmp_path):
    frame = pd.DataFrame({"r": pd.Categorical(OWN[RANK], OWN), "x": X})
    (frame.to_feather if form == "feather" else frame.to_parquet)(tmp_path / "d")
    if form == "stream":
        stream()
    assert slope(tmp_path / "d", "r ~ x", family="ordinal") == pytest.approx(expected[0])


def test_labels_keep_their_order_across_files(expected, tmp_path):
    frame = pd.DataFrame({"r": RANK * 1.0, "x": X, "y": Y})
    for name, part in (("1.sav", frame[RANK != 1]), ("2.sav", frame[RANK == 1])):
        pyreadstat.write_sav(
            part, tmp_path / name, variable_value_labels={"r": dict(enumerate(OWN.tolist()))}
        )
    assert slope(tmp_path, "r ~ x", family="ordinal") == pytest.approx(expected[0])
    assert slope(tmp_path, "y ~ as.numeric(r)") == pytest.approx(expected[1])


def test_a_non_answer_among_numbers_is_missing(tmp_path, load):
    frame = pd.DataFrame({"y": Y[:6], "educ": [0, 9, 12, 98, 16, 98.0]})
    pyreadstat.write_sav(
        frame, tmp_path / "d.sav", variable_value_labels={"educ": {0: "None", 98: "Refused"}}
    )
    for data in (tmp_path / "d.sav", frame.astype(str).replace("98.0", "Refused")):
        dataset = load(data, "y", "educ")
        assert sorted(dataset.sample.educ) == [0, 9, 12, 16] and "Refused" in dataset.warnings[0]
        assert load(data, "y").warnings == ()


@pytest.mark.parametrize("top", ["10+", "10 or more"])
def test_a_few_counts_under_an_open_band_are_levels(top):
    data = pd.DataFrame({"children": ["0", "2", "9", top] * 5, "y": np.arange(20.0)})
    report = regreport.fit(data, "y ~ children", focus="children")
    means = report.means
    assert not report._analysis.fit.dataset.warnings
    assert means.estimate.to_dict() == pytest.approx({"0": 8, "2": 9, "9": 10, top: 11})
