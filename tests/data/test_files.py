"""Each form of a file must give the values that were written into it."""

import bz2
import gzip
import io
import sys
import unicodedata
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlwt

from regreport.core.errors import DataError, OptionError
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source
from regreport.data.subsets import row_labels

RENT = [612.5, 1104.9, 798.4, 2010.0]
AREA = [54.5, 95.0, 72.25, 130.0]
TOWN = ["Köln", "York", "Köln", "York"]
TABLE = {"rent": RENT, "area": AREA, "town": TOWN}
HEADER = "rent,area,town\n"
BODY = "612.5,54.5,Köln\n1104.9,95,York\n798.4,72.25,Köln\n2010,130,York\n"
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("inner.csv", text)
    return buffer.getvalue()


def assert_rents(dataset):
    frame = dataset.sample.sort_index()
    assert list(frame.index) == [1, 2, 3, 4]
    assert [list(frame[name]) for name in dataset.roles.required] == [RENT, AREA, TOWN]


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "aligned with a tab": "rent\tarea town\n" + BODY.replace(",", "  "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1104", "1.104").replace("2010", "2.010"),
    "thousands spaces": GERMAN.replace("1104", "1\xa0104"),
    "thousands commas": CLEAN.replace("1104.9", '"1,104.9"').replace("2010", '"2,010"'),
    "currency": CLEAN.replace("1104.9", '"$1,104.90"').replace("612.5", "$612.50"),
    "sep line": "sep=;\n" + GERMAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "title": "Rents, 2024\n\n" + CLEAN,
    "group names": "Values,,Place\n" + CLEAN,
    "units": HEADER + "EUR,m2,\n" + BODY,
    "one unit": HEADER + "EUR,EUR,\n" + BODY,
    "footnotes": CLEAN + "\nSource: the city, 2024\n* provisional,,\n",
    "empty rows": CLEAN.replace("York\n", "York\n,,\n  \n\n"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , ").replace("York", '"York"'),
    "upper case": HEADER.upper() + BODY,
    "row names": '"",' + HEADER + "".join(f"r{k},{line}\n" for k, line in enumerate(BODY.split())),
    "write.table": (HEADER + "".join(f"{k},{row}\n" for k, row in enumerate(BODY.split(), 1))).replace(
        ",", " "
    ),
    "total": CLEAN + "4525.8,351.75,Total\n",
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, streamed, save, load, stream):
    if streamed:
        stream()
    path = save(FORMS[form])
    assert_rents(load(path, "rent", "area", "town"))
    assert [name.lower() for name in open_source(path).columns] == ["rent", "area", "town"]


def test_zip_and_standard_input(save, load, monkeypatch):
    assert_rents(load(save(zipped(CLEAN), "t.zip"), *TABLE))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode("cp1252"))))
    assert_rents(load("-", *TABLE))


def test_the_reading_is_described(save, load):
    dataset = load(save(("Mieten;;\n" + GERMAN.replace("town\n", "town\n€;m²;\n")).encode("cp1252")), *TABLE)
    text = " ".join(dataset.reading)
    assert all(word in text for word in ("Windows-1252", "semicolons", "line 2", "units", "decimal commas"))
    assert [dataset.columns[name].unit for name in TABLE] == ["€", "m²", None]


def test_overrides(save, load):
    text = "x:y\n1:2\nрента:n\n1,5:-1\n2,5:3\n".encode("cp1251")
    options = {"sep": ":", "decimal": ",", "encoding": "cp1251", "header_row": 3, "na": ["-1.0", "-1"]}
    assert load(save(text), "рента", "n", options=options).sample.to_numpy().tolist() == [[2.5, 3.0]]


@pytest.mark.parametrize(
    "options", [{"sep": ";;"}, {"decimal": "x"}, {"encoding": "hex"}, {"header_row": 0}, {"dates": "ydm"}]
)
def test_bad_options(options):
    with pytest.raises(OptionError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("rent,area\n1,5,2\n2,5,3\n", "Line 2 .* 3 cells"),
        (HEADER, "no rows"),
        ("1,2,3\n4,5,6\n", "no header"),
        (CLEAN.replace("1104.9", "1,104.9"), "Line 3 .* 4 cells"),
        (CLEAN.replace("95,", ""), "Line 3 .* 2 cells"),
        (CLEAN.replace("95,York", '95,"York'), "never closed"),
        (CLEAN.replace("town", "area"), "more than one column"),
        (CLEAN.replace("area", "aera"), 'Did you mean "aera"'),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot be read"),
        (b"PAR1 and nothing more", "cannot be read"),
    ],
)
def test_refusals(content, message, save, load):
    with pytest.raises(DataError, match=message):
        load(save(content), "rent", "area")


def test_a_missing_file_suggests_its_neighbour(save):
    with pytest.raises(DataError, match=r"Did you mean .*table\.csv"):
        open_source(save(CLEAN).with_name("tabel.csv"))


def test_names_resolve_only_when_one_fits():
    source = open_source({"Age": [1], "age": [2], " Größe ": [3]})
    assert source.resolve("age") == "age"
    assert source.resolve(unicodedata.normalize("NFD", "größe")) == " Größe "
    with pytest.raises(DataError, match="could mean"):
        source.resolve("AGE")


def test_line_breaks_in_cells(save, load):
    dataset = load(save('y,g\n1,"a\nb"\n2,"c, ""d"""\n'), "y", "g")
    assert dataset.columns["g"].levels == ("a b", 'c, "d"')


def test_workbook(tmp_path, load):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Rents")
    for row in (["Rents"], [], [None, *TABLE, "day", "rate"]):
        sheet.append(row)
    for row, rate in zip(zip(*TABLE.values(), strict=True), [1.234, 2.345, "#DIV/0!", "4.5"], strict=True):
        sheet.append([None, *row, date(1970, 1, 3), rate])
    book.save(path := tmp_path / "rents.xlsx")
    dataset = load(path, *TABLE)
    assert_rents(dataset)
    assert set(dataset.sample.day) == {2.0}
    np.testing.assert_array_equal(dataset.sample.sort_index().rate, [1.234, 2.345, np.nan, 4.5])
    assert_rents(load(path, *TABLE, options={"sheet": "2"}))
    with pytest.raises(DataError, match='"Rents"'):
        load(path, *TABLE, options={"sheet": "Prices"})


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_on_request(state, tmp_path, load):
    book = openpyxl.Workbook()
    for sheet, rents in ((book.active, [1, 2, 3, 5]), (book.create_sheet("Rents"), RENT)):
        for row in (tuple(TABLE), *zip(rents, AREA, TOWN, strict=True)):
            sheet.append(row)
    book.active.sheet_state, book.active = state, 1
    book.save(path := tmp_path / "rents.xlsx")
    assert_rents(load(path, *TABLE))
    assert load(path, *TABLE, options={"sheet": 1}).sample.rent.max() == 5


@pytest.mark.parametrize("row", ["tbc,tbc,", "later,later,", "TBD,pending,", "todo,,"])
def test_words_for_unknown_values_are_not_units(row, save, load):
    with pytest.raises(DataError, match="Row 1 of rent holds"):
        load(save(f"{HEADER}{row}\n{BODY}"), *TABLE)


def test_an_old_workbook(tmp_path, load):
    book = xlwt.Workbook()
    sheet, as_date = book.add_sheet("Rents"), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    sheet.write(0, 0, "Rents")
    for line, row in enumerate([tuple(TABLE), *zip(*TABLE.values(), strict=True)], 2):
        for place, cell in enumerate(row):
            sheet.write(line, place, cell)
        sheet.write(line, len(row), "day" if line == 2 else date(1970, 1, line), as_date)
    book.save(path := tmp_path / "rents.xls")
    dataset = load(path, *TABLE)
    assert_rents(dataset)
    assert list(dataset.sample.sort_index().day) == [2, 3, 4, 5]


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels(suffix, tmp_path, load):
    frame = pd.DataFrame({"y": RENT, "grade": [3, 1, 2, 1], "age": [20, 90, 35, 41]})
    labels = {"grade": {1: "low", 2: "high", 3: "high"}, "age": {90: "90 or older"}}
    path = str(tmp_path / f"t.{suffix}")
    getattr(pyreadstat, f"write_{suffix}")(
        frame, path, column_labels={"y": "Rent"}, variable_value_labels=labels
    )
    columns = load(path, "y", "grade", "age").columns
    assert columns["grade"].levels == ("low", "high (2)", "high (3)")
    assert (columns["age"].kind, columns["y"].label) == ("number", "Rent")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.xpt", lambda frame, path: pyreadstat.write_xport(frame, str(path))),
        ("t.parquet", pd.DataFrame.to_parquet),
        ("t.feather", pd.DataFrame.to_feather),
    ],
)
def test_binary_formats(name, write, tmp_path, load):
    write(pd.DataFrame(TABLE), tmp_path / name)
    assert_rents(load(tmp_path / name, *TABLE))


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pa.table,
        pl.DataFrame,
        pl.LazyFrame,
        lambda table: pl.DataFrame(table).cast({"town": pl.Categorical}),
        lambda table: pd.DataFrame(table).convert_dtypes(),
        lambda table: pd.DataFrame(table).convert_dtypes(dtype_backend="pyarrow"),
        lambda table: pd.DataFrame(table).astype({"town": "category", "rent": object, "area": str}),
        lambda table: pd.DataFrame(table, index=[7, 7, 7, 7]),
    ],
)
def test_python_tables(make, load):
    assert_rents(load(make(TABLE), *TABLE))


@pytest.mark.parametrize("streamed", [False, True])
def test_folders_and_patterns(streamed, save, load, stream, tmp_path):
    if streamed:
        stream()
    save("rent,area\n612.5,54.5\n", "in/part-2/town=Köln/a.csv")
    save("AREA,rent\n95,1104.9\n", "in/part-3/town=York/a.csv")
    save("rent;area\n798,4;72,25\n".replace(",", "."), "in/part-10/town=Köln/a.csv")
    save("rent,area\n2010,130\n", "in/part-11/town=York/a.csv")
    save("", "in/_SUCCESS")
    assert_rents(load(tmp_path / "in", *TABLE))
    assert_rents(load(tmp_path / "in/**/*.csv", *TABLE))
    assert len(open_source(tmp_path / "in").paths) == 4
    save("rent,size\n1,2\n", "in/z.csv")
    with pytest.raises(DataError, match="different columns"):
        open_source(tmp_path / "in")


def test_row_labels(save, load):
    def labels(data, **roles):
        dataset = load(data, "rent", "area", roles=roles)
        return row_labels(dataset, dataset.sample.sort_index())

    assert labels(TABLE) == ["1", "2", "3", "4"]
    assert labels(save(FORMS["row names"])) == ["r0", "r1", "r2", "r3"]
    assert labels(pd.DataFrame(TABLE, index=[9, 9, 4, 5])) == ["9", "9", "4", "5"]
    assert labels(pd.DataFrame(TABLE, index=pd.date_range("2024-01-30", periods=4)))[2] == "2024-02-01"
    assert labels(TABLE | {"key": ["007", None, "x", "x"]}, id="key") == ["007", "2", "x", "x"]
    assert labels(TABLE | {"key": [2**60 + k for k in range(4)]}, id="key")[1] == str(2**60 + 1)
