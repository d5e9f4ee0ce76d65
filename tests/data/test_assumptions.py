"""Where cells allow two readings. The expected values are those that pandas wrote into the file."""

import numpy as np
import pandas as pd
import pytest

from regreport.core.errors import DataError
from regreport.data.dataset import Column
from regreport.data.new_rows import read_new_rows
from regreport.data.source import open_source

SPACED = pd.date_range("2019-01-01", periods=60, freq="9D")


@pytest.fixture
def dated(save, load):
    def dated(days, form, shuffle=False, **options):
        frame = pd.DataFrame({"y": (days - pd.Timestamp(0)).days, "t": days.strftime(form)})
        frame = frame.sample(frac=1, random_state=0) if shuffle else frame
        return load(save(frame.to_csv(index=False)), "y", "t", options=options)

    return dated


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("form", ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y"])
@pytest.mark.parametrize(
    "days",
    [
        SPACED,
        pd.date_range("2024-01-01", "2024-01-31"),
        pd.date_range("2005-01-01", "2024-12-31", freq="37D"),
        pd.date_range("1985-01-01", "2020-12-31", freq="97D"),
    ],
)
def test_ordinary_short_years_are_read_and_stated(days, form, shuffle, dated):
    dataset = dated(days, form, shuffle)
    np.testing.assert_array_equal(dataset.sample.t, dataset.sample.y)
    assert f"two-digit years, which were read as {days[0].year}" in dataset.reading[-1]
    assert dataset.warnings == ()


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("form", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d"])
@pytest.mark.parametrize(
    "days", [SPACED, *(pd.date_range("2013-01-01", periods=99, freq=step) for step in ("MS", "ME"))]
)
def test_a_year_that_may_come_first_is_a_question(days, form, shuffle, dated):
    with pytest.raises(DataError, match=r"year cannot be told from the day.* --dates ymd for 20"):
        dated(days, form, shuffle)
    dataset = dated(days, form, shuffle, dates="ymd")
    np.testing.assert_array_equal(dataset.sample.t, dataset.sample.y)


def test_a_year_that_must_come_first(dated):
    nineties = pd.date_range("1995-01-01", periods=60, freq="50D")
    for dataset in (dated(nineties, "%y-%m-%d"), dated(SPACED, "%y-%b-%d", dates="ymd")):
        np.testing.assert_array_equal(dataset.sample.t, dataset.sample.y)


def test_one_typo_does_not_turn_the_order(save, load):
    for form, typo, message in (("%d/%m/%y", "31/02/19", "Row 61"), ("%y-%m-%d", "19-02-30", "--dates ymd")):
        with pytest.raises(DataError, match=message):
            load({"y": range(61), "t": [*SPACED.strftime(form), typo]}, "y", "t")


def test_new_dates_keep_the_training_order():
    (frame,) = read_new_rows(open_source({"t": ["19/03/05", "20/03/05"]}), [Column("t", "date", dates="ymd")])
    assert list(pd.to_datetime(frame.t, unit="D").dt.year) == [2019, 2020]


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%b-%y"])
def test_a_doubtful_century(form, dated):
    with pytest.raises(DataError, match=r"century cannot be told.* 68 may mean 1968"):
        dated(pd.date_range("1950-01-01", "2014-12-31", freq="200D"), form)
    assert "If 65 means 1965" in dated(pd.date_range("1950", "1965-12", freq="200D"), form).warnings[0]


def test_dates_packed_into_numbers(dated, load):
    assert "Write them as 2019-01-01" in dated(SPACED, "%Y%m%d").warnings[0]
    assert "Write them as 2019-01." in dated(SPACED, "%Y%m").warnings[0]
    assert (
        load({"y": [1, 2, 4], "people": [19_480_212, 19_772_301, 20_100_455]}, "y", "people").warnings == ()
    )


@pytest.fixture
def beside(save, load):
    def beside(cells, *others, sep=";"):
        lines = map(sep.join, [["y", *"abc"[: len(others)]], *zip(cells, *others, strict=True)])
        return load(save("\n".join(lines)), "y")

    return beside


THOUSANDS = ["1.441", "2.050", "3.112", "1.007"]
POINTS, COMMAS = ["0.5", "12.25", "3.1", "7.75"], ["0,5", "12,25", "3,1", "7,75"]


@pytest.mark.parametrize(
    ("cells", "others"),
    [
        (THOUSANDS, [["01.2019", "02.2019", "10.2019", "11.2019"]]),
        (THOUSANDS, [["1.2019", "2.2019", "10.2019", "11.2019"]]),
        (THOUSANDS, [["1.2"] * 4]),
        (THOUSANDS, [["1,2"] * 4]),
        (THOUSANDS, [POINTS, COMMAS]),
        ([*THOUSANDS[:3], "947"], [POINTS]),
    ],
)
def test_weak_evidence_does_not_settle_the_decimal_mark(cells, others, beside):
    with pytest.raises(DataError, match=r"could be 1\.441 or 1441"):
        beside(cells, *others)


def test_a_mark_from_other_columns_is_stated(beside):
    german = beside([*THOUSANDS[:3], "947"], COMMAS, ["01.2019"] * 4)
    assert (german.sample.y.max(), german.warnings) == (3112, ())
    assert '"1.441" was read as 1441' in german.reading[-1]
    assert '"1.441" was read as 1.441. If it means 1441' in beside(THOUSANDS, POINTS).warnings[0]
    assert len(beside(THOUSANDS, POINTS, sep=",").reading) == 1
