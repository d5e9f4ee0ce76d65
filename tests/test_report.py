import gc
import io
import json
import sys

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import regreport
from tests.surface import table

DATA = table()


@pytest.fixture(scope="module")
def bent():
    return regreport.fit(DATA[["x", "bent"]], "bent ~ x")


def test_tables_match_statsmodels_and_join_back_to_the_data():
    data = DATA.set_axis([f"r{i}" for i in range(len(DATA))]).assign(t=-DATA.t.to_numpy())
    data.loc["r3", "x"] = np.nan
    report, reference = regreport.fit(data, "y ~ x + z", time="t"), smf.ols("y ~ x + z", data).fit()
    assert_allclose(report.coefficients.loc[reference.params.index, "std_error"], reference.bse)
    wanted = reference.get_influence().summary_frame()
    assert report.rows.index.equals(wanted.index)
    assert list(report.rows.row[:4]) == [1, 2, 3, 5]
    ours = report.rows[["leverage", "studentized", "cooks_distance", "dffits"]]
    assert_allclose(ours, wanted[["hat_diag", "student_resid", "cooks_d", "dffits"]])
    assert_allclose(report.dfbetas.loc[wanted.index], wanted.filter(like="dfb_"))
    assert_allclose(data.join(report.rows).eval("y - fitted - residual").dropna(), 0, atol=1e-12)


def test_multinomial_coefficients_are_indexed_by_class_and_term():
    index = regreport.fit(DATA, "grade ~ x").coefficients.index
    assert list(index) == [("mid", "Intercept"), ("mid", "x"), ("top", "Intercept"), ("top", "x")]


@pytest.mark.parametrize(
    ("formula", "keywords", "words"),
    [
        ("y ~ x", {"weigths": "w"}, "Did you mean weights"),
        ("y ~ x", {"lambda": 1}, "Did you mean lambda_"),
        ("y ~ x", {"audience": "clients"}, "Did you mean client"),
        ("y ~ x", {"template": "nowhere"}, "nowhere"),
        ("y ~ nothing", {}, "nothing"),
        ("y ~ log(z)", {}, "positive"),
        ("y ~ x", {"cluster": "one"}, "cluster"),
    ],
)
def test_bad_input_raises_from_fit_itself(formula, keywords, words):
    with pytest.raises(regreport.RegreportError, match=words):
        regreport.fit(DATA.assign(one=1), formula, **keywords)


def test_assert_ok_names_the_failure(bent):
    with pytest.raises(AssertionError) as failure:
        bent.assert_ok()
    assert f"linearity: {bent.checks['linearity'].summary}" in str(failure.value)
    bent.assert_ok("collinearity")
    bent.recommended.assert_ok("linearity")
    with pytest.raises(regreport.OptionError, match="Did you mean linearity"):
        bent.assert_ok("linear")


def test_the_result_is_strict_json_with_its_provenance(bent):
    result = json.loads(json.dumps(bent.to_dict(), allow_nan=False))
    assert result["failed"] == bent.failed
    assert result["recommended"].keys() >= result["model"].keys()
    assert result["recommended"]["formula"] == bent.recommended.formula
    assert result["cross_check"]["disagrees"] is False
    assert result["trust"]["predictions"]["rating"] == "no"
    assert result["data"]["fingerprint"] and result["remedies"]
    assert result["versions"]["regreport"] == regreport.__version__
    ridge = regreport.fit(DATA[["x", "y"]], "y ~ x", penalty="ridge", lambda_=0.5, seed=3).to_dict()
    assert (ridge["model"]["penalty"]["lambda"], ridge["seed"]) == (0.5, 3)
    assert ridge["model"]["options"] == {"penalty": "ridge", "lambda_": 0.5, "seed": 3}


def test_a_report_shows_and_exports_itself(bent, tmp_path):
    bent.save(tmp_path / "page.html", title="A <b>title", audience="client")
    assert "A &lt;b&gt;title" in (tmp_path / "page.html").read_text()
    assert "<svg" in bent._repr_html_() and "<html" not in bent._repr_html_()
    assert repr(bent) == "<Report: bent ~ x, gaussian, 120 rows>"
    first = next(iter(bent.figures))
    assert bent.figures[first].axes and bent.figures[first] is bent.figures[first]
    assert r"\toprule" in bent.table("coefficients", "latex")
    assert "least squares" in bent.methods and "statsmodels" in bent.script
    with pytest.raises(regreport.OptionError, match="Did you mean coefficients"):
        bent.table("coefficient")
    with pytest.raises(regreport.OptionError, match=r"\.docx or \.json"):
        bent.save(tmp_path / "page.pdf")


def test_save_never_replaces_the_data(tmp_path):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "link.json").symlink_to("data.csv")
    with pytest.raises(regreport.OutputError, match="overwrite the input"):
        regreport.fit(tmp_path / "data.csv", "y ~ x").save(tmp_path / "link.json")


def test_a_report_on_standard_input_outlives_the_stream(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(DATA.to_csv(index=False).encode())))
    report = regreport.fit("-", "y ~ x")
    sys.stdin.close()
    gc.collect()
    assert_allclose(report.rows.fitted, smf.ols("y ~ x", DATA).fit().fittedvalues)


def test_the_source_closes_with_the_last_report_that_needs_it(monkeypatch):
    closed = []
    monkeypatch.setattr("regreport.data.source.Source.close", lambda source: closed.append(source.name))
    gc.collect()
    closed.clear()
    repaired = regreport.fit(DATA[["x", "bent"]], "bent ~ x").recommended
    gc.collect()
    assert closed == []
    del repaired
    gc.collect()
    assert closed == ["data"]
