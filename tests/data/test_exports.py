"""Files as other programs really export them. Each expected value follows from how the file was made."""

import bz2
import datetime as dt
import subprocess
import sys
import zipfile

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import statsmodels.formula.api as smf

import regreport
from regreport import DataError
from regreport.data.read.hidden_rows import hidden_lines

X = np.arange(1.0, 13)
Y = 3 + 2 * X + np.random.default_rng(0).normal(size=12).round(2)
LINES = [f"{x:g},{y:.2f}" for x, y in zip(X, Y, strict=True)]


def values(data, name, formula=None):
    dataset = regreport.fit(data, formula or f"y ~ {name}")._analysis.fit.dataset
    return dataset.sample[name].sort_index().tolist()


def text_file(folder, lines):
    (folder / "d.csv").write_text("\n".join(lines) + "\n")
    return folder / "d.csv"


def workbook(folder, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "d.xlsx")
    return folder / "d.xlsx"


def test_long_whole_numbers_stay_apart_as_levels_and_clusters():
    table = pa.table({"y": Y, "x": X, "id": 2**60 + np.arange(12) % 4})
    assert len(regreport.fit(table, "y ~ C(id)").coefficients) == 4
    assert regreport.fit(table, "y ~ x", cluster="id").to_dict()["model"]["covariance"]["clusters"] == 4


def test_single_precision_keeps_the_decimals_that_were_typed(tmp_path):
    frame = pd.DataFrame({"y": Y, "dose": np.float32([0.1, 0.2, 0.3] * 4)})
    frame.to_stata(tmp_path / "d.dta", write_index=False)
    for data in (frame, tmp_path / "d.dta", pa.Table.from_pandas(frame)):
        assert values(data, "dose") == [0.1, 0.2, 0.3] * 4


def test_durations_are_seconds_from_every_source(tmp_path):
    seconds = X * 10_000
    spans = [dt.timedelta(seconds=s) for s in seconds]
    clock = [f"{s // 3600:.0f}:{s % 3600 // 60:02.0f}:{s % 60:02.0f}" for s in seconds]
    pyreadstat.write_sav(
        pd.DataFrame({"y": Y, "t": seconds}), tmp_path / "d.sav", variable_format={"t": "TIME8"}
    )
    sheet = workbook(tmp_path, [["y", "t"], *zip(Y, spans, strict=True)])
    for data in ({"y": Y, "t": spans}, {"y": Y, "t": clock}, tmp_path / "d.sav", sheet):
        assert values(data, "t") == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("writer", "suffix", "format", "epoch", "per_day"),
    [
        ("write_dta", "dta", "%tdDD/NN/CCYY", "1960-01-01", 1),
        ("write_xport", "xpt", "MONYY7", "1960-01-01", 1),
        ("write_sav", "sav", "MOYR8", "1582-10-14", 86_400),
        ("write_sav", "sav", "QYR8", "1582-10-14", 86_400),
    ],
)
def test_formatted_numbers_are_dates(tmp_path, writer, suffix, format, epoch, per_day):
    days = 18_000 + 100 * X
    stored = (days - np.datetime64(epoch).astype(int)) * per_day
    getattr(pyreadstat, writer)(
        pd.DataFrame({"y": Y, "d": stored}), tmp_path / f"d.{suffix}", variable_format={"d": format}
    )
    assert values(tmp_path / f"d.{suffix}", "d") == days.tolist()


def test_far_dates_and_periods_in_parquet(tmp_path):
    far = pa.array([dt.datetime(9999, 12, 31), dt.datetime(1970, 1, 2)] * 6)
    pq.write_table(
        pa.table({"y": Y, "d": far}),
        tmp_path / "a.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    assert values(tmp_path / "a.parquet", "d")[:2] == [(dt.date(9999, 12, 31) - dt.date(1970, 1, 1)).days, 1]
    pd.DataFrame({"y": Y, "d": pd.period_range("1970-01", periods=12, freq="M")}).to_parquet(
        tmp_path / "b.parquet"
    )
    assert values(tmp_path / "b.parquet", "d")[:3] == [0, 31, 59]


def test_year_dot_month_is_no_time(tmp_path):
    path = text_file(tmp_path, ["month,x,y", *(f"2019.{i},{line}" for i, line in enumerate(LINES, 1))])
    with pytest.raises(DataError, match="month"):
        regreport.fit(path, "y ~ x", time="month")


def test_ticked_boxes_are_levels(tmp_path):
    boxes = ["1", '"1,3"', '"2,3"'] * 4
    path = text_file(tmp_path, ["x,y,b", *map(",".join, zip(LINES, boxes, strict=True))])
    assert values(path, "b")[:3] == ["1", "1,3", "2,3"]


def test_a_workbooks_share_is_not_taken_for_a_percentage(tmp_path):
    report = regreport.fit({"y": Y, "p": [f"{5 * x:g}%" for x in X]}, "y ~ p")
    with pytest.raises(DataError, match="percent"):
        report.predict(workbook(tmp_path, [["p"], [0.5], [0.25]]))


def test_an_empty_cell_is_not_predicted(tmp_path):
    report = regreport.fit({"y": Y, "a": list("ppq") * 4, "b": list("uvu") * 4}, "y ~ a * b")
    report.save(tmp_path / "m.json")
    for model in (report, regreport.load(tmp_path / "m.json")):
        found = model.predict({"a": ["q", "q"], "b": ["u", "v"]})["prediction"].tolist()
        assert found == pytest.approx([Y[2::3].mean(), np.nan], nan_ok=True)


@pytest.mark.parametrize(
    "lines",
    [
        ["x,y", "How long do you study?,What was your mark?", '"{""id"":""1""}","{""id"":""2""}"', *LINES],
        [
            *["# a note, with commas; and more"] * 300,
            "x,y",
            *LINES[:5],
            "#later",
            "# 1,2",
            *LINES[5:],
            "# end",
        ],
        ["x,y", *(line + " p" * (i == 2) for i, line in enumerate(LINES)), "13,:", "14,: c"],
    ],
)
def test_lines_that_hold_no_data_are_passed_over(tmp_path, lines):
    assert values(text_file(tmp_path, lines), "y", "y ~ x") == pytest.approx(Y)


def test_a_second_table_is_named(tmp_path):
    with pytest.raises(DataError, match=r"two tables.*line 16"):
        regreport.fit(text_file(tmp_path, ["x,y", *LINES, "", "Annual", "x,y", *LINES]), "y ~ x")


def test_merged_cells_fill_their_rows(tmp_path):
    rows = [["site", "y"], *([{0: "a", 6: "b"}.get(i), y] for i, y in enumerate(Y))]
    assert values(workbook(tmp_path, rows, ["A2:A7", "A8:A13"]), "site") == ["a"] * 6 + ["b"] * 6


def test_a_labelled_scale_gives_its_own_codes(tmp_path):
    frame = pd.DataFrame({"y": Y, "q": [1.0, 2, 7] * 4})
    pyreadstat.write_sav(
        frame, tmp_path / "d.sav", variable_value_labels={"q": {1: "low", 2: "mid", 7: "top"}}
    )
    found = regreport.fit(tmp_path / "d.sav", "y ~ as.numeric(q)").coefficients["estimate"]
    assert found.tolist() == pytest.approx(smf.ols("y ~ q", frame).fit().params.tolist())


def test_a_users_own_sas_format_is_no_date(tmp_path):
    frame, names = pd.DataFrame({"y": Y, "a": X % 2, "b": X}), {"a": "DTHFL", "b": "TIMEPT2"}
    pyreadstat.write_xport(frame, tmp_path / "d.xpt", variable_format=names)
    columns = regreport.fit(tmp_path / "d.xpt", "y ~ a + b")._analysis.fit.dataset.columns
    assert {(column.kind, column.unit) for column in columns.values()} == {("number", None)}


def test_odd_unused_columns_and_any_bzip2(tmp_path):
    text = "\n".join(["x,y,z", LINES[0] + "," + "word " * 30_000, *(f"{line},a" for line in LINES[1:])])
    (tmp_path / "d.csv.bz2").write_bytes(bz2.compress(text.encode(), 1))
    wide = pl.DataFrame({"x": X, "y": Y, "z": pl.Series([2**126] * 12, dtype=pl.Int128)})
    for data in (tmp_path / "d.csv.bz2", wide):
        assert values(data, "x") == X.tolist()


def test_an_empty_workbook_and_a_spilled_formula(tmp_path):
    assert (
        values(workbook(tmp_path, [["x", "y"], *zip(X, Y, strict=True), [0, "#SPILL!"]]), "x") == X.tolist()
    )
    (tmp_path / "none.xlsx").touch()
    for path in (workbook(tmp_path, []), tmp_path / "none.xlsx"):
        with pytest.raises(DataError, match="is empty"):
            values(path, "x")


def test_hidden_rows_are_named(tmp_path, load):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("R&D")
    for row in [["x", "y"], *zip(X, Y, strict=True)]:
        sheet.append(row)
    for hidden in (sheet.row_dimensions[3], sheet.row_dimensions[5], book.active.row_dimensions[7]):
        hidden.hidden = True
    sheet.row_dimensions[40].hidden = True
    book.save(tmp_path / "d.xlsx")
    dataset = load(tmp_path / "d.xlsx", "y", "x")
    assert (
        dataset.rows_used == 12 and "2 rows hidden or filtered out (its lines 3 and 5)" in dataset.warnings[0]
    )
    with zipfile.ZipFile(tmp_path / "d.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<a xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><t:table t:name="S"><t:table-row/>'
            '<t:table-row t:visibility="filter" t:number-rows-repeated="99"/></t:table></a>',
        )
    assert hidden_lines(tmp_path / "d.ods", "S", 3) == {1, 2}


def test_subtotals_beside_a_repeated_population(tmp_path):
    lines = ["note,year,y,people,rate"]
    for year in range(6):
        deaths = [20 + year, 31 + 2 * year, 7]
        lines += [f",{2000 + year},{d},{9000 + year},{d**0.5:.1f}" for d in deaths]
        lines.append(f"Total,{2000 + year},{sum(deaths)},{9000 + year},5.0")
    assert len(values(text_file(tmp_path, lines), "year")) == 18


def test_a_weather_stations_table(tmp_path, load):
    rows = [
        f"{x:4.0f} {y:7.2f}{'*' * (x == 2)}{'  Provisional (new site)' * (x > 9)}"
        for x, y in zip(X.tolist(), Y, strict=True)
    ]
    dataset = load(text_file(tmp_path, ["   x     y", "      degC", *rows, "  13    ---"]), "y", "x")
    assert dataset.sample.y.sort_index().tolist() == pytest.approx(Y) and not dataset.columns["x"].unit
    with pytest.raises(DataError, match="Line 3"):
        load(
            text_file(tmp_path, ["y x town", "1 2 York", "2 4 New York", "3 1 Hull"]),
            "y",
            "x",
            options={"sep": "space"},
        )


def test_a_dask_index_is_a_column():
    frame = dd.from_pandas(pd.DataFrame({"y": Y}, pd.Index(X, name="x")), 2)
    assert values(frame, "x") == X.tolist()


def test_a_repair_that_cannot_be_fitted_is_skipped():
    report = regreport.fit({"x": [1, 1, 0, 0, 0, 0, 0, 0], "y": [1, 2, 3, 4, 5, 1, 2, 3]}, "y ~ 0 + x")
    assert report.to_dict()["model"]["coefficients"][0]["estimate"] == pytest.approx(1.5)


def test_a_script_reads_untidy_names_and_levels(tmp_path):
    rows = (f"{line}, {g}" for line, g in zip(LINES, ["a  b", "c"] * 6, strict=True))
    report, scope = regreport.fit(text_file(tmp_path, ["x ,y, g", *rows]), "y ~ x + g"), {}
    exec(report.script, scope)
    assert list(scope["estimates"]) == pytest.approx(report.coefficients["estimate"].tolist())


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("stream", ["| true", "> /dev/full", ">&- 2>&-"])
def test_a_closed_or_full_stream_loses_no_report(tmp_path, stream):
    text_file(tmp_path, ["x,y", *LINES])
    line = f"set -o pipefail; {sys.executable} -m regreport fit d.csv 'y ~ x' {stream}"
    done = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    assert " -o repeat-" in (tmp_path / "d-report.html").read_text()


def test_audits_of_odd_statsmodels_fits():
    frame = pd.DataFrame({"y": Y, "x": X, "z": X % 3})
    constrained = smf.glm("y ~ x + z", frame).fit_constrained("z = 5")
    assert "convergence" not in regreport.audit(constrained).failed
    fits = (
        smf.ols("y ~ x + z", frame).fit(
            cov_type="cluster", cov_kwds={"groups": np.random.default_rng(seed).integers(2, size=(12, 2))}
        )
        for seed in range(50)
    )
    negative = next(fit for fit in fits if (np.diag(fit.cov_params()) < -1e-6).any())
    assert (
        regreport.audit(negative).coefficients["p_value"].isna().tolist()
        == (np.diag(negative.cov_params()) < 0).tolist()
    )
