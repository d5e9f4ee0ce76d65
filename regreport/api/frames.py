"""The tables of a JSON result as DataFrames, under the same names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pandas as pd

from regreport.analysis import Analysis
from regreport.inference.fit import Fit
from regreport.inference.missing_information import imputed_of
from regreport.inference.views.description import standardized
from regreport.render.result_json import accuracy_json, plain, remedy_json, trust_json


def frame_of(rows: Any) -> pd.DataFrame:
    """From a list of records, records by name, or one record. Indexed by `term`, or by those names."""
    rows = plain(rows) or []
    if isinstance(rows, dict) and any(isinstance(row, dict) for row in rows.values()):
        return pd.DataFrame.from_dict({k: v for k, v in rows.items() if isinstance(v, dict)}, orient="index")
    if isinstance(rows, dict):
        return pd.Series(rows, name="value", dtype=float).to_frame()
    frame = pd.DataFrame(rows)
    return frame.set_index("term") if "term" in frame else frame


def table(rows: Callable[[Any], Any], doc: str) -> Any:
    return property(lambda result: frame_of(rows(result._analysis)), doc=doc)


class Frames:
    _analysis: Analysis

    statistics = table(lambda a: a.fit.statistics, "R², σ, AIC and the like, in the column `value`.")
    accuracy = table(accuracy_json, "Errors on the rows fitted, on held-out rows, and of guessing.")
    standardized = table(lambda a: standardized(a.fit), "Coefficients per standard deviation.")
    effects = table(lambda a: a.effects, "Each predictor's effect on the linear predictor.")
    term_tests = table(lambda a: a.term_tests, "Type II tests.")
    tests = table(lambda a: a.tests, "The textbook tests of the assumptions.")
    trust = table(trust_json, "The ratings.")
    remedies = table(lambda a: [remedy_json(r) for r in a.repairs.remedies], "The repairs that were tried.")
    variance_components = table(lambda a: detail_rows(a.fit), "Of a mixed model.")
    missing_information = table(
        lambda a: (found := imputed_of(a.fit)) and found.missing_information,
        "Of each coefficient, after `impute=`.",
    )
    event_study = table(lambda a: a.event_study, "The gap at each time since treatment.")
    first_stage = table(lambda a: _instruments(a, "first_stage"), "The instruments' coefficients.")
    ordinary = table(lambda a: _instruments(a, "ordinary"), "Least squares beside two-stage least squares.")
    anova = table(lambda a: a.anova, "Sequential sums of squares.")
    selection = table(
        lambda a: a.selection and a.selection.path, "The best model of each size, from `select=`."
    )
    hypotheses = table(lambda a: a.hypotheses, "A test for each of `hypotheses=`.")
    means = table(lambda a: a.focus and a.focus.means, "Adjusted means at each level of the focus.")
    contrasts = table(lambda a: a.focus and a.focus.contrasts, "Differences between those means.")
    slopes = table(lambda a: a.focus and a.focus.slopes, "The average slope of a numeric focus.")
    ratios = table(lambda a: a.focus and a.focus.ratios, "Risk, odds and rate ratios of the focus.")
    breakdown = table(lambda a: a.breakdown, "The answer by the two parts of a model, or by its groups.")
    restricted_means = table(
        lambda a: a.survival and a.survival.times, "The mean time with no event, up to the horizon."
    )
    robustness = table(lambda a: a.variants if a.focus else [], "The answer under each other analysis.")

    @property
    def focus(self) -> dict[str, pd.DataFrame]:
        """The tables of the answer, as the JSON groups them."""
        names = ("means", "contrasts", "slopes", "ratios", "robustness")
        return {name: getattr(self, name) for name in names} if self._analysis.focus else {}


def _instruments(analysis: Analysis, key: str) -> Any:
    return analysis.strength.to_json()[key] if analysis.fit.design.formula.instruments else None


def detail_rows(fit: Fit) -> Any:
    detail = fit.solution.detail
    return detail if getattr(detail, "key", "") == "variance_components" else None
