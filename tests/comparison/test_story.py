import json
import shlex

import pytest

import regreport
from regreport.cli import run
from regreport.core.document import Chart, Code, Findings, Paragraph, Section, Table, walk
from regreport.story.comparison.report import tell_comparison
from tests.surface import table

DATA = table()[["x", "z", "y", "bent", "passed"]]


def paragraphs(comparison):
    return " ".join(part.text for part in walk(comparison._tell_summary()) if isinstance(part, Paragraph))


def worse(comparison):
    return [found["clearly_worse"] for found in comparison.to_dict()["comparison"]["candidates"]]


def test_a_lead_is_called_real_only_when_it_is():
    clear = regreport.compare(DATA, "bent ~ poly(x, {1..2})")
    assert worse(clear) == [True, False]
    (curves,) = [part for part in clear._parts() if isinstance(part, Chart) and part.key == "compared-curves"]
    assert [panel.title for panel in curves.panels] == ["Model 1: underfitted", "Model 2: the winner"]
    close = regreport.compare(DATA, "bent ~ poly(x, {2..3})")
    assert not any(worse(close))
    assert ["more than noise" in paragraphs(found) for found in (clear, close)] == [True, False]


@pytest.mark.parametrize("audience", ["analyst", "student", "client"])
@pytest.mark.parametrize("formulas", [["bent ~ x", "log(bent) ~ x + z"], ["passed ~ x", "passed ~ bs(x, 4)"]])
def test_keys_are_unique_and_links_lead_somewhere(formulas, audience):
    parts = list(walk(tell_comparison(regreport.compare(DATA, formulas)._contest, audience)))
    for kind in (Section, Table, Chart):
        keys = [part.key for part in parts if isinstance(part, kind)]
        assert len(keys) == len(set(keys))
    links = {item.link for part in parts if isinstance(part, Findings) for item in part.items}
    assert links <= {None, *(part.key for part in parts if isinstance(part, Section))}


def test_the_printed_command_repeats_the_comparison(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv(tmp_path / "my data.csv", index=False)
    keywords = {"penalty": [None, "ridge"], "lambda_": 0.1, "cov": "HC1", "seed": 4, "split": (0.5, 0.3, 0.2)}
    found = regreport.compare(tmp_path / "my data.csv", "y ~ {x, x + z}", **keywords)
    (code,) = [p for p in found._parts() if isinstance(p, Code) and p.title == "Repeat this comparison"]
    assert run([*shlex.split(code.text)[1:], "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out)["comparison"] == found.to_dict()["comparison"]
    assert found.table("comparison", "csv").count("\n") == 5
