import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import regreport
from regreport.api.predict import predict
from regreport.inference.predictor import whole_predictor_of
from regreport.render.predictor_json import checksum, predictor_from, predictor_json
from regreport.render.result_json import plain
from tests.surface import table

DATA, NEW = table(), table(8, seed=1)
FORMAT_1 = Path(__file__).parent / "format-1.json"


@pytest.mark.parametrize(
    ("formula", "keywords"),
    [
        ("log(y) ~ poly(x, 3) + g", {"cov": "HC3"}),
        ("scale(y) ~ poly(x, 2, raw=True) * g + center(z)", {}),
        ("sqrt(y) ~ bs(x, 5) + cr(z, 3)", {"cluster": "site"}),
        ("y ~ gaussian(x, 4) + sigmoid(z, 3)", {"weights": "w"}),
        ("I(y / x) ~ 0 + C(g, ref='b') + factor(site) + I(g == 'a'):z", {}),
        ("y ~ x + I(2 * x)", {}),
        ("log(bent) ~ x", {"variance": "fitted"}),
        ("log(y) ~ x", {"absorb": "site"}),
        ("log(y) ~ x + (1 | site)", {}),
        ("log(y) ~ x + z", {"penalty": "ridge", "lambda_": 0.1}),
        ("y ~ x", {"variance": "fitted"}),
        ("y ~ x", {"variance": "g"}),
        ("y ~ x", {"robust": "mm"}),
        ("y ~ x", {"robust": "t"}),
        ("y ~ x", {"time": "t", "ar1": True}),
        ("y ~ x + z", {"penalty": "ridge"}),
        ("y ~ x + z", {"penalty": "lasso", "lambda_": 0.1}),
        ("y ~ x + z", {"penalty": "elasticnet", "lambda_": 0.1}),
        ("y ~ x + z", {"penalty": "lq", "q": 0.5, "lambda_": 0.1}),
        ("y ~ x + z", {"penalty": "bayes"}),
        ("passed ~ bs(x, 4)", {"event": "no"}),
        ("passed ~ x + g", {"firth": True}),
        ("passed ~ x + z", {"penalty": "lasso", "lambda_": 0.02}),
        ("I(x > 5) ~ x", {}),
        ("grade ~ poly(x, 2) + g", {}),
        ("grade ~ x + z", {"penalty": "ridge", "lambda_": 0.02}),
    ],
)
def test_a_predictor_read_back_predicts_identically(formula, keywords):
    report = regreport.fit(DATA, formula, **keywords)
    text = json.dumps(plain(predictor_json(whole_predictor_of(report._analysis.fit))), allow_nan=False)
    found = predict(predictor_from(json.loads(text)), NEW, None, {})
    assert found.prediction.notna().all()
    assert_frame_equal(found, report.predict(NEW), check_exact=True)


def test_a_loaded_result_gives_what_the_report_gave(tmp_path):
    report = regreport.fit(DATA[["x", "bent"]], "bent ~ .")
    report.save(tmp_path / "model.json")
    saved = regreport.load(tmp_path / "model.json")
    assert saved.to_dict() == report.to_dict()
    assert saved.checks == report.checks
    assert "linearity" in saved.failed
    for ours, theirs in [(saved, report), (saved.recommended, report.recommended)]:
        assert ours.formula == theirs.formula
        assert_frame_equal(ours.coefficients, theirs.coefficients)
        assert_frame_equal(ours.predict(NEW), theirs.predict(NEW), check_exact=True)


def test_format_1_still_opens():
    """Never rewrite this file. The values are statsmodels', for its formula on `table(40)`."""
    found = regreport.load(FORMAT_1).predict(pd.DataFrame({"x": [2.0, 7.5], "g": ["a", "b"]}))
    wanted = [[24.34807716, 22.02244569, 26.91930179], [37.88420634, 34.27435061, 41.87426063]]
    assert_allclose(found[["prediction", "pred_low", "pred_high"]], wanted)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "saved").glob("*.json")), ids=lambda p: p.stem
)
def test_a_released_result_opens_whole_and_predicts_as_it_did(path):
    """Never rewrite these files. The commit that each names saved it, and predicted the CSV beside it."""
    saved, wanted = regreport.load(path), pd.read_csv(path.with_suffix(".csv"), keep_default_na=False)
    assert saved.to_dict() == json.loads(path.read_text("utf-8"))
    found = saved.predict(table(4, seed=1))
    assert_frame_equal(found, wanted.astype(found.dtypes), rtol=1e-10)


def load_changed(tmp_path, change, reseal=False):
    result = json.loads(FORMAT_1.read_text())
    change(result)
    if reseal:
        result["model"]["checksum"] = checksum(result["model"])
    (tmp_path / "changed.json").write_text(json.dumps(result, sort_keys=True))
    return regreport.load(tmp_path / "changed.json")


def test_reformatting_is_no_change(tmp_path):
    saved = load_changed(tmp_path, lambda result: result["model"]["statistics"].update(df_residual=35.0))
    assert saved.formula == "log(y) ~ poly(x, 2) + g"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda result: result.update(format=2), "format 2.*Upgrade"),
        (lambda result: result.pop("format"), "not a regreport result"),
        (lambda result: result.pop("model"), "damaged"),
        (lambda result: result["model"]["coefficients"][0].update(estimate=1), "was changed"),
        (lambda result: result["model"]["predictor"]["coefficients"].pop(), "was changed"),
    ],
)
def test_a_changed_file_is_refused(tmp_path, change, words):
    with pytest.raises(regreport.DataError, match=words):
        load_changed(tmp_path, change)


@pytest.mark.parametrize(
    "entry",
    [
        {"formula": "y ~ I(open('made', 'w'))"},
        {"bases": {"poly(x, 2)": {"kind": "print"}}},
        {"bases": {"poly(x, 2)": {"kind": "powers", "degree": 10**12}}},
        {"coefficients": [[1.0]]},
        {"covariance": {"kind": "classical", "degrees": 3, "factor": "AAAA"}},
        {"ranges": 7},
        {"smearing": {"shifts": []}},
    ],
)
def test_a_malformed_model_with_a_right_checksum_is_refused(tmp_path, monkeypatch, entry):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(regreport.DataError, match="damaged"):
        load_changed(tmp_path, lambda result: result["model"]["predictor"].update(entry), reseal=True)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("length", [0, 500])
def test_a_truncated_file_is_refused(tmp_path, length):
    (tmp_path / "cut.json").write_bytes(FORMAT_1.read_bytes()[:length])
    with pytest.raises(regreport.DataError, match="cut short"):
        regreport.load(tmp_path / "cut.json")
