"""`compare`, and the comparison that it returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from regreport.api.inputs import Input, Style, settings_from
from regreport.api.report import Report
from regreport.api.result import Result, coefficient_frame
from regreport.comparison.candidates import check_count, expand_formulas, keywords_by_penalty
from regreport.comparison.contest import Contest, hold_contest
from regreport.comparison.splitting import Shares, parse_shares
from regreport.core.document import Document
from regreport.core.errors import OptionError
from regreport.core.options import ROLES, Options
from regreport.data.read.options import ReadOptions
from regreport.design.loading import load_for, mentioned
from regreport.estimators.designs.limits import design_name
from regreport.inference.held_out import FinalTest, read_test_rows
from regreport.render.comparison_json import comparison_json
from regreport.render.result_json import Json, coefficients_json


def compare(
    data: object, formulas: str | Iterable[str], split: str | Sequence[float] | None = None, **keywords: Any
) -> "Comparison":
    """Choose among formulas, ranges such as `"y ~ poly(x, {1..9})"`, and `penalty=[None, "ridge"]`.

    By default a fifth of the rows is set aside to test the winner, and cross-validation on the rest
    chooses it; `split="60/20/20"` chooses on validation rows. The other keywords are those of `fit`.
    """
    plan = plan_comparison(formulas, split, keywords)
    return plan.run(plan.open(data))


@dataclass(frozen=True)
class Plan:
    """What to compare, checked before any data is read."""

    formulas: list[str]
    variants: list[Options]  # one for each penalty
    shares: Shares
    reading: ReadOptions
    style: Style
    test_data: Any = None

    def open(self, data: object) -> Input:
        return Input(data, self.reading, mentioned(self.formulas, self.variants[0]))

    def run(self, data: Input) -> "Comparison":
        try:
            dataset, formulas, first = load_for(data.source, self.formulas, self.variants[0])
            dataset = replace(dataset, incomplete=None)  # every candidate must keep to the same rows
            if name := next(filter(None, (design_name(formula, first) for formula in formulas)), None):
                raise OptionError(
                    f"{name} cannot be used with compare, which ranks predicted means. Use fit."
                )
            columns = {
                role: getattr(first, role) for role in (*ROLES, "variance", "absorb", "focus", "by", "where")
            }
            models = [
                (formula, replace(options, **columns)) for formula in formulas for options in self.variants
            ]
            own_test = None if self.test_data is None else read_test_rows(data.also(self.test_data), dataset)
            return Comparison(hold_contest(dataset, models, self.shares, own_test), data, self.style)
        except BaseException:
            data.close()
            raise


def plan_comparison(formulas: str | Iterable[str], split: object, keywords: Mapping[str, Any]) -> Plan:
    texts, keywords = expand_formulas(formulas), dict(keywords)
    if (test_data := keywords.pop("test_data", None)) is not None and parse_shares(
        split := split or "100/0"
    ).test:
        raise OptionError("With --test-data, set no rows aside: end --split with 0, or leave it out.")
    if keywords.get("select"):
        raise OptionError("--select chooses among the terms of one formula, so use it with fit.")
    if keywords.get("impute"):
        raise OptionError("--impute fills the gaps to suit one formula, so use it with fit.")
    settings = [settings_from(variant) for variant in keywords_by_penalty(keywords)]
    check_count(len(texts) * len(settings))
    _, reading, style = settings[0]
    return Plan(
        texts, [options for options, _, _ in settings], parse_shares(split), reading, style, test_data
    )


class Comparison(Result):
    """Several models on the same rows. `winner` is the best one's Report, fitted without the test rows."""

    def __init__(self, contest: Contest, data: Input, style: Style) -> None:
        super().__init__(data, style)
        self._contest = contest
        self._input = data
        self.winner = Report(contest.analysis, data, replace(style, title=None))

    @property
    def candidates(self) -> pd.DataFrame:
        """One row per model. An error is the RMSE in the response's own units, or a classifier's log loss."""
        contest = self._contest
        rows = {
            candidate.name: {
                "parameters": candidate.parameters,
                "training_error": candidate.training.error,
                "validation_error": candidate.validation.error,
                "gap": candidate.gap.size,
                "gap_low": candidate.gap.low,
                "gap_high": candidate.gap.high,
                "aic": candidate.aic,
                "bic": candidate.bic,
                "winner": place == contest.winner,
            }
            for place, candidate in enumerate(contest.candidates)
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    @property
    def unfit(self) -> dict[str, str]:
        """The candidates that could not be fitted, and why."""
        return dict(self._contest.unfit)

    @property
    def coefficients(self) -> pd.DataFrame:
        """Estimates on the training rows: one row per term and one column per model."""
        frames = {c.name: coefficient_frame(coefficients_json(c.fit)) for c in self._contest.candidates}
        return pd.concat({name: frame["estimate"] for name, frame in frames.items()}, axis=1, sort=False)

    @property
    def test(self) -> FinalTest | None:
        """The winner's scores on the test rows, if any were set aside."""
        return self._contest.test

    def to_dict(self) -> Json:
        return comparison_json(self._contest)

    def __repr__(self) -> str:
        candidates = self._contest.candidates
        return f"<Comparison of {len(candidates)} models, won by {candidates[self._contest.winner].name}>"

    def _tell(self, style: Style) -> Document:
        from regreport.story.comparison.report import tell_comparison

        data = self._input
        return tell_comparison(
            self._contest, style.audience, style.title, data.path, data.arguments, data.fetch
        )

    def _tell_summary(self) -> Document:
        from regreport.story.comparison.report import tell_comparison_summary

        return tell_comparison_summary(self._contest, self._style.title)
