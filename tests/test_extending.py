"""A family, a check and a repair that the package has never seen, each added by one entry in a list."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import regreport
from regreport.core.options import CHOICES
from regreport.diagnostics.advice import stages
from regreport.diagnostics.checks.catalogue import CRITERIA, Criterion
from regreport.diagnostics.checks.judgement import Judgement, fact, plainly
from regreport.families.catalogue import FAMILIES
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.story.findings import topics
from regreport.story.findings.repairs import PHRASES


@dataclass(frozen=True)
class InverseGaussian(Exponential):
    name, in_statsmodels, links, has_scale = "wald", "InverseGaussian", ("log",), True
    titles = ("inverse Gaussian",)

    def variance(self, mean):
        return mean**3

    def unit_deviances(self, y, mean):
        return (y - mean) ** 2 / (mean**2 * y)

    def distribution(self, mean, weight, scale):
        return Distribution("invgauss", (mean * scale / weight, 0, weight / scale))


@pytest.fixture
def durations():
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    return pd.DataFrame({"x": x, "y": random.wald(np.exp(1 + 0.3 * x), 20)})


@pytest.mark.parametrize("audience", ["analyst", "student", "client"])
def test_a_new_family_gets_a_whole_report(durations, audience, monkeypatch, tmp_path):
    monkeypatch.setitem(CHOICES, "family", (*CHOICES["family"], "wald"))
    monkeypatch.setitem(FAMILIES, "wald", InverseGaussian)
    report = regreport.fit(durations, "y ~ x", family="wald", focus="x", audience=audience)
    family = sm.families.InverseGaussian(sm.families.links.Log())
    reference = sm.GLM(durations.y, sm.add_constant(durations.x), family).fit(tol=1e-12)
    assert report.coefficients.estimate.to_numpy() == pytest.approx(reference.params.to_numpy())
    assert report.coefficients.std_error.to_numpy() == pytest.approx(reference.bse.to_numpy())
    assert report.failed == [] and len(report.figures) > 0
    report.save(tmp_path / "report.html")
    report.save(tmp_path / "model.json")
    ranges = regreport.load(tmp_path / "model.json").predict(durations)
    assert durations.y.between(ranges.pred_low, ranges.pred_high).mean() == pytest.approx(0.95, abs=0.03)


def test_a_new_check_is_rated_and_a_new_repair_is_recommended(durations, monkeypatch):
    def judge(evidence):
        if evidence.fit.covariance.kind == "HC1":
            return plainly("pass", "kept")
        return Judgement("fail", [fact("broken")], harms=("uncertainty",))

    def house_errors(model):
        yield model.recipe.plus("errors", "hc1", cov="HC1")

    monkeypatch.setattr(topics, "_TOPICS", dict(topics._TOPICS))
    says = {"kept": "The errors are HC1.", "broken": "The errors are not HC1."}
    topic = topics.Topic(name="house_rule", title="House rule", cause="a broken rule", says=says)
    monkeypatch.setitem(CRITERIA, "house_rule", Criterion(judge))
    monkeypatch.setitem(PHRASES, "hc1", "HC1 standard errors")
    monkeypatch.setattr(stages, "error_models", house_errors)
    durations["y"] = durations.x + np.random.default_rng(1).normal(size=len(durations))
    report = regreport.fit(durations, "y ~ x")
    assert report.failed == ["house_rule"] and topic.title in report.to_html()
    reference = sm.OLS(durations.y, sm.add_constant(durations.x)).fit(cov_type="HC1")
    assert report.recommended.coefficients.std_error.to_numpy() == pytest.approx(reference.bse.to_numpy())
