import io
import json
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from regreport.api.inputs import Style
from regreport.cli import run
from regreport.cli.flags import MODEL, QUESTION, READING, STYLE, as_keywords
from regreport.core.options import Options
from regreport.data.read.options import ReadOptions
from tests.surface import table

DATA = table()[["x", "y", "bent"]].assign(name=["=SUM(A1)", *(f"n{i}" for i in range(119))])


@pytest.fixture(autouse=True)
def in_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)


def written():
    return sorted(path.name for path in Path().iterdir() if path.name != "data.csv")


def test_every_option_is_a_flag():
    keywords = as_keywords({flag.keyword: True for flag in (*MODEL, *QUESTION, *READING, *STYLE)})
    assert set(keywords) - {"test_data"} == {
        field.name for kind in (Options, ReadOptions, Style) for field in fields(kind)
    }


def test_the_main_job_writes_what_was_asked_for(capsys, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda address: opened.append(address) or True)
    extras = "--rows rows.csv --id name --table coefficients=c.md --script fit.py --open --title [red]Mine"
    assert run(["fit", "data.csv", "y ~ x", *extras.split()]) == 0
    assert written() == ["c.md", "data-report.html", "fit.py", "rows.csv"]
    assert opened == [Path("data-report.html").resolve().as_uri()]
    assert "[red]Mine" in capsys.readouterr().out
    rows = pd.read_csv("rows.csv")
    assert list(rows) == ["row", "label", "fitted", "residual", "leverage", "studentized", "cooks_distance"]
    assert list(rows.label[:2]) == ["'=SUM(A1)", "n0"]
    assert_allclose(rows.residual, smf.ols("y ~ x", DATA).fit().resid)


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "data.csv", "y ~ x", "--table", "coefficients=-"],
        ["compare", "data.csv", "y ~ x", "y ~ x + bent", "--rows", "-"],
        ["audit", "data.csv", "--observed", "y", "--predicted", "x", "--rows", "-"],
    ],
)
def test_warnings_go_to_standard_error_when_an_output_displaces_the_summary(capsys, arguments):
    DATA.assign(x=DATA.x.mask(DATA.index == 5, -999)).to_csv("data.csv", index=False)
    assert run([*arguments, "--json", "result.json"]) == 0
    out, err = capsys.readouterr()
    assert "--na=-999" in err
    assert "--na=-999" not in out


def test_json_on_standard_output_is_alone_and_draws_nothing():
    code = (
        "import sys; from regreport.cli import main\n"
        "try: main()\n"
        "finally: print([m for m in sys.modules if m.startswith(('matplotlib', 'jinja2', "
        "'regreport.render.plot', "
        "'regreport.story.sections'))], file=sys.stderr)"
    )
    arguments = ["fit", "-", "bent ~ x", "--json", "-", "--fail-on", "linearity,outliers"]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments],
        input=DATA.to_csv(index=False),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stderr
    assert "linearity" in json.loads(done.stdout)["failed"]
    assert done.stderr.startswith("Failed linearity:") and done.stderr.endswith("\n[]\n")
    assert written() == []


def test_only_the_named_checks_set_the_status():
    assert run(["fit", "data.csv", "bent ~ x", "--json", "-", "--fail-on", "collinearity"]) == 0
    assert run(["fit", "data.csv", "bent ~ x", "--json", "a.json", "--fail-on", "any"]) == 1
    assert written() == ["a.json"]


def test_a_gate_that_cannot_close_is_pointed_out(capsys):
    command = ["fit", "data.csv", "y ~ x", "--json", "result.txt", "--fail-on"]
    assert run([*command, "independence,regions,linearity"]) == 0
    skipped, absent = (line for line in capsys.readouterr().err.splitlines() if "Warning" in line)
    assert "independence" in skipped and "--time" in skipped and "regions" in absent
    run([*command, "any"])
    assert "Warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fit", "data.csv"], "FORMULA"),
        (["fit", "data.csv", "y ~ x", "--wieghts", "x"], "--weights"),
        (["fit", "data.csv", "y ~ x", "--seed", "one"], "--seed"),
        (["fit", "data.csv", "y ~ x", "--fail-on", "outlier"], "Did you mean outliers?"),
        (["fit", "data.csv", "y ~ `[bold]" + "long " * 8 + "`"], "[bold]" + "long " * 7),
        (["fit", "data.csv", "y ~ x", "--rows", "data.csv"], "overwrite the input"),
        (["fit", "*.csv", "y ~ x", "--rows", "data.csv"], "overwrite the input"),
        (["fit", "absent.csv", "y ~ x", "-o", "no/page.html"], "no folder"),
        (["fit", "data.csv", "y ~ x", "--table", "coefficients"], "--table takes"),
        (["fit", "data.csv", "y ~ x", "--json", "a.json", "--table", "nil=a.md"], 'no table "nil"'),
        (["fit", "data.csv", "y ~ x", "-o", "r.json"], "End the name with .html, or use --json"),
        (["fit", "data.csv", "y ~ x", "-o", "r.PDF"], "print the page"),
        (["fit", "data.csv", "y ~ x", "--rows", "r.parquet"], "End the name with .csv"),
        (["predict", "m.json", "data.csv", "-o", "p.xlsx"], "is CSV, not .xlsx"),
        (["compare", "data.csv", "y ~ x"], "at least two"),
        (["predict", "data.csv", "data.csv"], "not a whole JSON file"),
        (["demo", "engle"], "Did you mean engel?"),
    ],
)
def test_bad_input_exits_2_with_a_message_and_no_files(arguments, words, capsys):
    assert run(arguments) == 2
    printed = capsys.readouterr()
    assert words in printed.err and printed.out == ""
    assert written() == []


def test_running_out_of_memory_is_not_blamed_on_the_file(monkeypatch, capsys):
    def exhausted(*arguments, **options):
        raise pa.ArrowMemoryError("malloc of size 64 failed")

    DATA.to_parquet("data.parquet")
    monkeypatch.setattr("pyarrow.parquet.ParquetFile", exhausted)
    assert run(["fit", "data.parquet", "y ~ x"]) == 2
    assert "Out of memory" in capsys.readouterr().err


def test_ctrl_c_while_writing_leaves_nothing(monkeypatch):
    def interrupted(_):
        yield "row\n"
        raise KeyboardInterrupt

    monkeypatch.setattr("regreport.api.report.Report.rows_as_csv", interrupted)
    assert run(["fit", "data.csv", "y ~ x", "--json", "a.json", "--rows", "rows.csv"]) == 130
    assert written() == []


def test_predict_from_a_result(capsys):
    assert run(["fit", "data.csv", "bent ~ x", "--id", "name", "--json", "model.json"]) == 0
    Path("new.csv").write_text("Name,X\n@first,5\nsecond,\nthird,50\n")
    capsys.readouterr()
    assert run(["predict", "model.json", "new.csv", "--level", "0.5"]) == 0
    printed = capsys.readouterr()
    own = pd.read_csv(io.StringIO(printed.out))
    wanted = smf.ols("bent ~ x", DATA).fit().get_prediction(pd.DataFrame({"x": [5, 50]})).summary_frame(0.5)
    assert_allclose(own.pred_high[[0, 2]], wanted.obs_ci_upper)
    assert list(own.label) == ["'@first", "second", "third"]
    assert "Outside the training range: 1 row" in printed.err and "Not predicted: 1 row" in printed.err
    assert run(["predict", "model.json", "new.csv", "--recommended", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv").prediction[0] == pytest.approx(10, abs=0.5)  # the true curve's lowest point
    assert run(["predict", "model.json", "new.csv", "-o", "model.json"]) == 2


def test_compare_writes_a_result_that_predicts(capsys):
    arguments = ["bent ~ poly(x, {1..3})", "--split", "60/20/20", "--json", "c.json", "-o", "c.html"]
    assert run(["compare", "data.csv", *arguments]) == 0
    result = json.loads(Path("c.json").read_text())
    comparison = result["comparison"]
    assert comparison["candidates"][comparison["winner"]]["formula"] == result["model"]["formula"]
    assert (result["data"]["rows_used"], comparison["training_rows"], comparison["test"]["rows"]) == (
        120,
        72,
        24,
    )
    assert result["model"]["formula"] in capsys.readouterr().out
    assert run(["predict", "c.json", "data.csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 121


def test_help_shows_eight_options_before_the_rest(capsys):
    assert run(["fit", "--help"]) == 0
    first, rest = capsys.readouterr().out.split("Most used:")[1].split("\n\n", 1)
    assert re.findall(r"^  (?:-o, )?--(\w+)", first, re.M) == [
        "focus", "family", "cluster", "time", "output", "open", "audience", "json",
    ]  # fmt: skip
    assert "--penalty" in rest
