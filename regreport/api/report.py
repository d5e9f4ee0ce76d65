"""`fit`, and the report that it returns."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from regreport.analysis import Analysis
from regreport.api.frames import Frames
from regreport.api.gates import checks_named
from regreport.api.inputs import Input, Style, settings_from
from regreport.api.predict import predict
from regreport.api.result import Result, coefficient_frame
from regreport.core.arrays import Ints
from regreport.core.document import Document
from regreport.core.options import Options
from regreport.core.threads import one_thread
from regreport.core.words import count
from regreport.design.loading import load_for, mentioned
from regreport.diagnostics.findings import Check
from regreport.inference.held_out import read_test_rows
from regreport.inference.pooling import fit_as_asked
from regreport.inference.predictor import Predictor, whole_predictor_of
from regreport.inference.selected import fit_selected
from regreport.render.result_json import Json, coefficients_json, result_json

if TYPE_CHECKING:
    from regreport.story.answer.whole import Answer


def fit(
    data: object, formula: str, *, test_data: object = None, recommended: bool = False, **keywords: Any
) -> "Report":
    """Fit `formula` to a table or a file. Checks and repairs run when they are first asked for.

    The keywords are the options of `regreport fit`, with underscores: `cov="HC3"`, `lambda_=0.1`,
    `standardize=False`, `sheet="2024"`, `audience="client"`. With `recommended=True` the report is the
    recommended model's, if there is one.
    """
    options, reading, style = settings_from(keywords)
    report = fit_input(
        Input(data, reading, mentioned([formula], options)), formula, options, style, test_data
    )
    return (report.recommended or report) if recommended else report


def fit_input(
    data: Input, formula: str, options: Options, style: Style, test_data: object = None
) -> "Report":
    try:
        dataset, (parsed,), options = load_for(data.source, [formula], options)
        model, selection = (
            fit_selected(dataset, parsed, options)
            if options.select
            else (fit_as_asked(dataset, parsed, options), None)
        )
        rows = None if test_data is None else read_test_rows(data.also(test_data), dataset)
        analysis = Analysis(
            model, data.path, data.arguments, fetch=data.fetch, selection=selection, test_rows=rows
        )
        _ = (
            model.coefficients,
            analysis.focus,
            analysis.hypotheses,
            analysis.test,
        )  # each can find the input bad
    except BaseException:
        data.close()
        raise
    return Report(analysis, data, style)


class Report(Result, Frames):
    """A fitted model with its checks and repairs."""

    def __init__(self, analysis: Analysis, data: Input | None = None, style: Style | None = None) -> None:
        super().__init__(data, style)
        self._analysis = analysis
        self._own: dict[str, Document] = {}

    @property
    def formula(self) -> str:
        return self._analysis.fit.design.formula.text

    @property
    def coefficients(self) -> pd.DataFrame:
        """One row per term: estimate, std_error, statistic, p_value, conf_low and conf_high."""
        return coefficient_frame(coefficients_json(self._analysis.fit))

    @property
    def rows(self) -> pd.DataFrame:
        """One row per observation used, under the index of the data, so that `data.join(rows)` works."""
        from regreport.render.rows import row_tables

        table = pd.concat(row_tables(self._analysis.fit))
        return table.set_axis(self._index_of(table["row"].to_numpy()))

    def rows_as_csv(self) -> Iterator[str]:
        """`rows` as pieces of one CSV, so that data larger than memory can be written out."""
        from regreport.render.rows import csv_pieces, row_tables

        return csv_pieces(table.drop(columns="dffits") for table in row_tables(self._analysis.fit))

    @property
    def dfbetas(self) -> pd.DataFrame:
        """How far each observation moves each coefficient, in standard errors. Indexed like `rows`."""
        from regreport.render.rows import dfbetas_table

        table = dfbetas_table(self._analysis.fit)
        return table.set_axis(self._index_of(table.index.to_numpy()))

    @property
    def checks(self) -> Mapping[str, Check]:
        return self._analysis.checks

    @property
    def gates(self) -> Mapping[str, Check]:
        """All that `failures` and `--fail-on` can name here."""
        return self.checks

    @property
    def failed(self) -> list[str]:
        """The names of the checks whose verdict is `fail`."""
        return list(self._analysis.failed)

    @cached_property
    def recommended(self) -> "Report | None":
        """The repaired model, if a repair is needed and one works."""
        found = self._analysis.recommended
        return Report(found, self._data, self._style) if found else None

    @cached_property
    def answer(self) -> "Answer":
        """What the report leads with, from the recommended model if there is one: `estimate`, `rating`,
        `text`, `caveats` and the rest of the JSON result's `answer`."""
        from regreport.story.answer.whole import answer_of

        return answer_of(self._analysis.best)

    @property
    def methods(self) -> str:
        """A paragraph for the methods section of a paper."""
        from regreport.story.sections.methods import methods_paragraph

        return methods_paragraph(self._analysis)

    @property
    def results(self) -> str:
        """A paragraph for the results section of a paper."""
        from regreport.story.sections.publishing import results_paragraph

        return results_paragraph(self._analysis)

    @property
    def script(self) -> str:
        """A plain statsmodels or scikit-learn script that reproduces the fit."""
        from regreport.story.script.fitting import reproducing_script

        return reproducing_script(self._analysis)

    def predict(self, data: object, level: float | None = None, **reading: Any) -> pd.DataFrame:
        """Predictions for new rows in the response's own units, with intervals or class probabilities."""
        return predict(self._predictor, data, level, reading)

    def assert_ok(self, *checks: str) -> None:
        """Raise AssertionError if one of these checks fails; with none named, if any does."""
        __tracebackhide__ = True  # pytest then points at the caller
        if failures := self.failures(*checks):
            heading = f"{self.formula} fails {count(len(failures), 'check')}:"
            raise AssertionError("\n  ".join([heading, *(f"{c.name}: {c.summary}" for c in failures)]))

    def failures(self, *checks: str) -> list[Check]:
        """Those of these checks that fail; with none named, all that do.

        A shift of population is no fault of the model, so it counts only where `shift` is named.
        """
        names, shift = checks_named(checks or ["any"]), self.checks.get("shift")
        found = [self.checks[name] for name in self.failed if name in names]
        is_watched = "shift" in checks_named(checks, with_any=False)
        return [*found, shift] if shift and shift.verdict == "note" and is_watched else found

    def to_dict(self) -> Json:
        return result_json(self._analysis)

    def __repr__(self) -> str:
        model = self._analysis.fit
        return f"<Report: {self.formula}, {model.family.name}, {count(model.dataset.rows_used, 'row')}>"

    @cached_property
    def _predictor(self) -> Predictor:
        return whole_predictor_of(self._analysis.fit)

    def _index_of(self, rows: Ints) -> pd.Index:
        return self._data.index_of(rows) if self._data else pd.Index(rows - 1)

    def _tell(self, style: Style) -> Document:
        from regreport.story.report import tell

        return tell(self._analysis, style.audience, style.title)

    @one_thread()
    def _exported(self, style: Style) -> Document:
        """Keys describe this report's own model, though its page may be about the recommended one."""
        from regreport.story.report import tell_model

        if self._analysis.best is self._analysis:
            return self._document(style)
        if style.audience not in self._own:
            self._own[style.audience] = tell_model(self._analysis, style.audience)
        return self._own[style.audience]

    def _tell_summary(self) -> Document:
        from regreport.story.report import tell_summary

        return tell_summary(self._analysis, self._style.title)
