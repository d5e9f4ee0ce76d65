from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from regreport.core.errors import DataError
from regreport.data.dataset import Column
from regreport.data.new_rows import read_new_rows
from regreport.data.source import open_source


@pytest.fixture
def column(save, load):
    def column(cells, sep=",", roles=None, **options):
        lines = [f"y{sep}x", *(f'{row}{sep}"{cell}"' for row, cell in enumerate(cells))]
        return load(save("\n".join(lines)), "y", "x", options=options, roles=roles)

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "NA", "n/a", "?", ".", "#DIV/0!", "", "None", "2"], [1, 2]),
        (["12%", "0.5 %", "0"], [12, 0.5, 0]),
        (["-$5", "$-6", "($1,200.50)", "7"], [-5, -6, -1200.5, 7]),
        (["−3", "１２", "1e3", "+.5", "1'000", "12,34,567"], [-3, 12, 1000, 0.5, 1000, 1234567]),
        (["1,234", "12"], [1234, 12]),
        (["1,5 €", "2,25 €", "3,75 €", "1.234 €"], [1.5, 2.25, 3.75, 1234]),
        (["95.2K", "1.20M", "$3B", "950"], [95_200, 1.2e6, 3e9, 950]),
        (["16.7*", "---", "234.4#", "5"], [16.7, 234.4, 5]),
        ([f"{m}:30" for m in range(7)], [60 * m + 30 for m in range(7)]),
        (["59:30", "1:02:10", "75:00.5"], [3570, 3730, 4500.5]),
        (["TRUE", "false", "True"], [1, 0, 1]),
    ],
)
def test_numbers(cells, values, column):
    assert list(column(cells).sample.x) == values


@pytest.mark.parametrize(
    ("cells", "sep", "message"),
    [
        (["1", "2", "8O"], ",", 'Row 3 of x holds "8O"'),
        (["8O", "1", "2"], ",", 'Row 1 of x holds "8O"'),
        (["1", "10²", "2"], ",", "Row 2"),
        (["1.234", "2.345", "1,5"], ",", "Row 3 .* decimal mark"),
        (["1.234", "2.345"], ";", "could be 1.234 or 1234"),
        (["1,234", "2,345"], "\t", "could be 1234 or 1.234"),
        (["5%", "6%", "0.07"], ",", "Row 3 .* percentages"),
        (["$5", "$6", "€7"], ",", "one currency"),
        (["1", "2", "2B", "3"], ",", 'Row 3 of x holds "2B"'),
        ([*(f"{m}:30" for m in range(7)), "DNF"], ",", 'Row 8 of x holds "DNF"'),
        (["1", "-inf"], ",", "Row 2 of x is infinite"),
        ([*map(str, range(10)), *["<0.5"] * 20], ",", "Row 11"),
        (["01/02/2024", "03/04/2024"], ",", "--dates dmy"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], ",", "Row 3 .* day first"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], ",", "Row 3 .* not a date"),
    ],
)
def test_doubtful_cells_are_named(cells, sep, message, column):
    with pytest.raises(DataError, match=message):
        column(cells, sep)


def test_options_answer_the_questions(column):
    assert list(column(["1.234"], ";", decimal=",").sample.x) == [1234]
    assert list(column(["02/01/1970"], dates="dmy").sample.x) == [1]
    assert list(column(["02/01/1970"], dates="mdy").sample.x) == [31]
    assert list(column(["1", "inf", "-9.0", "8O"], na=["inf", "-9", "8O"]).sample.x) == [1]
    assert column(["1", "2", "3+"], roles={"factors": ("x",)}).columns["x"].levels == ("1", "2", "3+")


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        *(
            (text, datetime(2024, 1, 31))
            for text in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31 Jan 2024"),
                *("31JAN2024", "31-Jan-24", "January 31st, 2024", "Wed, 31 January 2024"),
            )
        ),
        *((text, datetime(2024, 4, 1)) for text in ("2024-04", "Apr 2024", "2024Q2", "Q2 2024", "04/2024")),
        ("2024-01-30 24:00", datetime(2024, 1, 31)),
        ("31JAN2024:18:00:00", datetime(2024, 1, 31, 18)),
        ("2024-01-31T18:00:00", datetime(2024, 1, 31, 18)),
        ("2024-01-31 19:30+01:30", datetime(2024, 1, 31, 18)),
        ("1/31/2024 6:00 PM", datetime(2024, 1, 31, 18)),
    ],
)
def test_dates(text, moment, column):
    dataset = column([text])
    assert dataset.columns["x"].kind == "date"
    assert dataset.sample.x.item() == (moment - datetime(1970, 1, 1)).total_seconds() / 86_400


@pytest.mark.parametrize("code", ["1.2.3", "10-20", "May", "3rd", "T1", "30/01-01", "2024Q5"])
def test_codes_are_not_dates(code, column):
    assert column([code]).columns["x"].kind == "text"


@pytest.mark.parametrize("names", ["5K 10K 21K", "9:00 13:00", "3M 6M 9M 12M 18M 24M 36M", "3* 4* 5*"])
def test_a_few_names_are_not_numbers(names, column):
    assert column(names.split() * 2).columns["x"].kind == "text"


def test_numbers_do_not_become_categories_silently(column):
    assert '"<1"' in column(["<1"] * 9 + ["1", "2", "7"]).warnings[0]
    assert column(["<1"] * 9 + ["1", "2", "7"], roles={"factors": ("x",)}).warnings == ()


def test_new_rows_are_read_in_the_notation_of_training():
    def read(cell, notation):
        return next(
            iter(read_new_rows(open_source({"x": [cell]}), [Column("x", "number", notation=notation)]))
        )

    assert (read("5:47", "sixtieths").x.item(), read("2K", "multiples").x.item()) == (347, 2000)
    for cell, notation in (("5:47", None), ("1:05:47", "sixtieths"), ("6", "sixtieths")):
        with pytest.raises(DataError, match="Row 1"):
            read(cell, notation)


def test_seasons_are_not_dates(column):
    assert column(["2010-11", "2011-12", "2012-13"]).columns["x"].kind == "text"


def test_none_is_a_level_and_na_is_stated(column):
    cells = ["None", "Low", "NA", "None"]
    dataset = column(cells)
    assert dataset.columns["x"].levels == ("Low", "None")
    assert '"NA" was read as missing (1 row)' in dataset.warnings[0]
    dataset = column(cells, na=[""])
    assert dataset.columns["x"].levels == ("Low", "NA", "None")
    assert '"NA" was read as a level' in dataset.warnings[0]


def test_spellings(column):
    dataset = column(["York", "york", "York ", "Hull", "York"])
    assert list(dataset.sample.x) == ["York", "York", "York", "Hull", "York"]
    assert '"york" as "York"' in dataset.warnings[0]
    genotypes = column(["AA", "Aa", "aa"] * 2)
    assert genotypes.columns["x"].levels == ("AA", "Aa", "aa")
    assert "kept as separate levels" in genotypes.warnings[0]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (np.array([100, 120], np.int8), "number", [100, 120]),
        (pd.array([True, None], "boolean"), "boolean", [1]),
        ([Decimal("0.1"), Decimal("2.5")], "number", [0.1, 2.5]),
        ([1, "2.5"], "number", [1, 2.5]),
        (pd.to_timedelta(["36h", "2D"]), "number", [129_600, 172_800]),
        (pd.to_datetime(["1970-01-02 01:00+01:00", None]), "date", [1]),
        (pd.period_range("1970-02", periods=2, freq="M"), "date", [31, 59]),
        (pd.Categorical([10, 2]), "text", ["10", "2"]),
        (pd.cut([1, 3], [0, 2, 4]), "text", ["(0, 2]", "(2, 4]"]),
    ],
)
def test_dtypes(cells, kind, values, load):
    dataset = load({"y": [1, 2], "x": cells}, "y", "x")
    assert (dataset.columns["x"].kind, list(dataset.sample.x)) == (kind, values)


def test_a_categorical_orders_its_levels(load, tmp_path):
    frame = pd.DataFrame({"y": [1, 2], "x": pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True)})
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet"):
        assert load(data, "y", "x").columns["x"].levels == ("lo", "hi")


def test_new_rows_are_typed_as_in_training(save):
    columns = [
        Column("Size", "text", ("1", "2", "big")),
        Column("town", "text", ("NA", "York")),
        Column("day", "date", dates="dmy"),
        Column("ok", "boolean"),
        Column("x", "number"),
    ]
    for text, town in (("york", "York"), ("NA", "NA"), ("Leeds", "Leeds")):
        source = open_source(save(f"key,size,town,day,ok,x\n007,2,{text},02/01/1970,1,\n"))
        (frame,) = read_new_rows(source, columns, id="key")
        assert frame.loc[1].drop("x").to_dict() == {
            "Size": "2",
            "town": town,
            "day": 1,
            "ok": 1,
            "key": "007",
        }
        assert frame.x.isna().all()
    assert next(iter(read_new_rows(open_source({"size": [2.0]}), columns[:1]))).Size.item() == "2"
    assert len(next(iter(read_new_rows(open_source({"z": [1, 2]}), [])))) == 2
    for cell, message in (("big", "not a number"), ("5%", "holds percentages, but the model")):
        with pytest.raises(DataError, match=message):
            read_new_rows(open_source({"x": [cell]}), columns[-1:])
