"""`batch`, and the many models that it returns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from regreport.api.frames import frame_of
from regreport.api.gates import checks_named
from regreport.api.inputs import Input, Style, settings_from
from regreport.api.report import Report, fit_input
from regreport.api.result import Result
from regreport.batches.member import Row
from regreport.batches.plan import Plan, formulas_of
from regreport.batches.summary import Summary, run_batch
from regreport.core.commands import command_line
from regreport.core.document import Document
from regreport.core.errors import DataError
from regreport.core.names import known
from regreport.core.words import count
from regreport.design.loading import mentioned
from regreport.diagnostics.findings import Check
from regreport.inference.hypotheses import Hypothesis
from regreport.render.batch_json import batch_json, row_json
from regreport.render.result_json import Json
from regreport.story.batch.account import account_of
from regreport.story.batch.report import tell_batch, tell_batch_summary

NUMBERS = ("estimate", "std_error", "conf_low", "conf_high", "p_value", "p_adjusted")


def batch(data: object, formula: str, each: str | None = None, **keywords: Any) -> "Batch":
    """One model for each response of `"{a,b,c} ~ x + z"`, or for each level of the column `each`.

    Each gives the effect of `focus`, by default the first predictor. The other keywords are those of `fit`.
    """
    return Request(data, formula, each, keywords).run()


class Request:
    """The opened data, and what to fit to it."""

    def __init__(self, data: object, formula: str, each: str | None, keywords: Mapping[str, Any]) -> None:
        self._options, reading, self.style = settings_from(keywords)
        self._formula, self._each, self._texts = formula, each, formulas_of(formula, each, self._options)
        self.data = Input(data, reading, list(dict.fromkeys(mentioned(self._texts, self._options))))

    def run(self) -> "Batch":
        try:
            plan = Plan(self.data.source, self._texts, self._each, self._options)
            return Batch(run_batch(plan, self._formula, account_of), self.data, self.style)
        except BaseException:
            self.data.close()
            raise


class Batch(Result):
    """The same question, asked of several responses or groups."""

    def __init__(self, summary: Summary, data: Input, style: Style) -> None:
        super().__init__(data, style)
        self._summary, self._input = summary, data

    @property
    def batch(self) -> pd.DataFrame:
        """One row per model, indexed by its response or level."""
        summary = self._summary
        frame = frame_of([row_json(summary, row, self._command(row)) for row in summary.rows])
        return frame.drop(columns=["comparisons", "ratio", "options"]).astype(dict.fromkeys(NUMBERS, float))

    @property
    def heterogeneity(self) -> Hypothesis | None:
        """The test that the effect is the same at every level of `each`."""
        return self._summary.heterogeneity

    def report(self, term: object) -> Report:
        """The full report of one response or level."""
        rows = {row.job.term: row for row in self._summary.rows}
        row = rows[known(str(term), rows, "model")]
        if row.reason:
            raise DataError(row.reason)
        return fit_input(self._input, row.job.formula, row.job.options, replace(self._style, title=None))

    @property
    def gates(self) -> Mapping[str, Check]:
        """Each check at its worst among the models."""
        order = ("skipped", "pass", "note", "explained", "fail")
        every = (check for row in self._summary.rows for check in row.checks)
        return {check.name: check for check in sorted(every, key=lambda check: order.index(check.verdict))}

    def failures(self, *checks: str) -> list[Check]:
        """Those of these checks that fail in any model. A model with no fit has passed none of them."""
        names, found = checks_named(checks or ["any"]), []
        for row in self._summary.rows:
            own = [check for check in row.checks if check.verdict == "fail" and check.name in names]
            for check in [Check("fit", "fail", row.reason)] if row.reason else own:
                found.append(replace(check, summary=f"{row.job.term}: {check.summary}"))
        return found

    @property
    def script(self) -> str:
        """Each model's statsmodels script in turn."""
        terms = (row.job.term for row in self._summary.fitted)
        return "\n\n".join(f"print({term!r})\n{self.report(term).script}" for term in terms)

    def rows_as_csv(self) -> Iterator[str]:
        """Each model's fitted values and residuals in turn, under its `term`."""
        from regreport.render.rows import csv_pieces, row_tables

        return csv_pieces(
            table.drop(columns="dffits").assign(term=row.job.term)
            for row in self._summary.fitted
            for table in row_tables(self.report(row.job.term)._analysis.fit)
        )

    def to_dict(self) -> Json:
        return batch_json(self._summary, self._command)

    def __repr__(self) -> str:
        return f"<Batch: {self._summary.fitted_formula}, {count(len(self._summary.rows), 'model')}>"

    def _command(self, row: Row) -> str | None:
        data = self._input
        return data.path and command_line(data.path, row.job.formula, row.job.options, data.arguments)

    def _tell(self, style: Style) -> Document:
        return tell_batch(self._summary, style.audience, style.title, self._command)

    def _tell_summary(self) -> Document:
        return tell_batch_summary(self._summary, self._style.title)
