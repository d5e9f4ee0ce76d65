"""`audit`, and the report that it returns."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regreport.analysis import Analysis
from regreport.api.frames import frame_of
from regreport.api.inputs import Input, Style, sort_keywords
from regreport.api.report import Report
from regreport.api.result import coefficient_frame
from regreport.auditing.adapters import adapt
from regreport.auditing.adapters.foreign import as_column, as_table, class_name, encode
from regreport.auditing.adapters.repeats import repeat_rows
from regreport.auditing.borrowing import borrow
from regreport.auditing.case import Case
from regreport.auditing.other_rows import on_other_rows
from regreport.auditing.predictions import load_predictions
from regreport.auditing.tables import add_column
from regreport.auditing.validation.reference import read_reference
from regreport.auditing.validation.request import Request
from regreport.core.commands import command
from regreport.core.document import Document
from regreport.core.errors import DataError, OptionError
from regreport.core.options import Options, flag
from regreport.core.words import count, listing
from regreport.data.read.options import ReadOptions
from regreport.design.loading import mentioned, named_columns
from regreport.diagnostics.findings import Check
from regreport.render.audit_json import audit_json, stated_json
from regreport.render.result_json import Json

OPTIONS = ("family", "event", "weights", "time", "cluster", "id", "seed", "level")


def audit(
    model: Any = None,
    X: Any = None,
    y: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    *,
    sample_weight: Any = None,
    observed: Any = None,
    predicted: Any = None,
    data: Any = None,
    **keywords: Any,
) -> "Audit":
    """Check a statsmodels result, a scikit-learn estimator with its `X` and `y`, or predictions alone.

    `X_test` and `y_test` are held-out rows. `observed` and `predicted` are values, matched to the rows
    of `data` by position, or names of its columns. Beside a model, `data` holds the columns that `time`,
    `cluster`, `id`, `by` and `challenger` name. The keywords are the options of `regreport audit`.
    """
    options, reading, style, request = audit_settings(keywords)
    if model is None:
        predicted = scored_by(predicted, request)
        if observed is None or predicted is None or any(v is not None for v in (X, y, X_test, sample_weight)):
            raise OptionError("Pass a fitted model, or else both observed= and predicted=.")
        table, name, columns = _with_columns(data, observed, predicted)
        if not isinstance(request.challenger, str | None):
            table = as_table(table, "data").copy()
            request = replace(
                request,
                challenger=add_column(
                    table, "challenger", as_column(request.challenger, "challenger", len(table))
                ),
            )
        opened = Input(table, reading, (name, *columns, *mentioned([], options)))
        return audit_input(opened, name, columns, options, style, request)
    if any(given is not None for given in (observed, predicted, request.score)):
        raise OptionError("observed and predicted are for predictions alone, so leave them or the model out.")
    if options.family or options.weights:
        raise OptionError("A model brings its own family and weights. For scikit-learn, pass sample_weight.")
    rival, named = request.challenger, replace(request, challenger=None)
    named = request if isinstance(rival, str) else named
    # With held-out rows, those are the ones that are validated.
    foreign = adapt(model, X, y, sample_weight)
    has_test = X_test is not None
    if foreign.spans and (has_test or options.event or request != Request()):
        raise OptionError(
            "A PHReg is audited on its own rows, so leave out X_test, event and the options that validate "
            "predictions."
        )
    foreign = borrow(
        foreign,
        None if has_test and not mentioned([], options) and named.columns else data,
        options,
        also=() if has_test else named.columns,
    )
    if options.event is not None:
        (place,) = encode(pd.Series([keywords["event"]]), foreign.classes or ("",), "event")
        options = replace(options, event=class_name(foreign.classes[int(place)]))
    tested = on_other_rows(foreign, X_test, y_test)
    tested = tested and borrow(tested, data, options, True, named.columns)
    if rival is not None and not isinstance(rival, str):
        rows = tested or foreign
        table, values = rows.table.copy(), np.full(len(rows.table), np.nan)
        values[rows.used] = as_column(rival, "challenger", len(rows.used))
        named = replace(named, challenger=add_column(table, "challenger", values))
        rows = replace(rows, table=table, borrowed=(*rows.borrowed, named.challenger))
        foreign, tested = (foreign, rows) if tested else (rows, None)
    foreign = repeat_rows(foreign)
    case = Case(options, foreign=foreign, tested=tested, request=named)
    if request.reference is not None:
        earlier = read_reference(request.reference, reading, (), options.seed)
        if isinstance(request.reference, pd.DataFrame):
            own = foreign.predict(request.reference)
            earlier = request.reference.assign(
                **{case.predictions.columns[-1]: own[:, -1] if own.ndim == 2 else own}
            )
        case = replace(case, reference=earlier)
    index = case.rebuilt.index if case.analysis and case.rebuilt else foreign.table.index[foreign.used]
    # The rows are loaded already. This only gives them back their labels.
    return Audit(case, Input(pd.DataFrame({"row": np.arange(len(index))}, index), reading), style)


def audit_settings(keywords: Mapping[str, Any]) -> tuple[Options, ReadOptions, Style, Request]:
    options, reading, style, request = sort_keywords(keywords, Options, ReadOptions, Style, Request)
    if foreign := [name for name in options.given() if name not in OPTIONS]:
        raise OptionError(
            f"{flag(foreign[0])} says how to fit a model, and an audit fits none. Leave it out."
        )
    return options, reading, style, request


def scored_by(predicted: Any, request: Request) -> Any:
    if predicted is not None and request.score is not None:
        raise OptionError("Give --predicted or --score, not both.")
    return request.score if predicted is None else predicted


def audit_input(
    data: Input, observed: str, predicted: Sequence[str], options: Options, style: Style, request: Request
) -> "Audit":
    try:
        rival = request.challenger and data.source.resolve(request.challenger)
        request, is_score = (
            replace(request, by=named_columns(data.source, request.by), challenger=rival),
            request.score is not None,
        )
        given = load_predictions(
            data.source, observed, predicted, options, carried=request.columns, is_score=is_score
        )
        named = [word for name in given.columns for word in ("--score" if is_score else "--predicted", name)]
        words = [
            "--observed",
            given.outcome.name,
            *named,
            *data.arguments,
            *options.arguments(),
            *request.arguments(),
        ]
        earlier = (
            None
            if request.reference is None
            else read_reference(request.reference, data.reading, given.columns, options.seed)
        )
        case = Case(
            options,
            given,
            command=data.path and command("audit", data.path, words),
            request=request,
            reference=earlier,
        )
        _ = case.review.checks  # the last stage that can find the input bad
    except BaseException:
        data.close()
        raise
    if isinstance(request.reference, str | os.PathLike):
        data.files += (Path(request.reference).absolute(),)
    return Audit(case, data, style)


def _with_columns(data: Any, observed: Any, predicted: Any) -> tuple[Any, str, list[str]]:
    """A table that holds both, and their names in it."""
    names = [predicted] if isinstance(predicted, str) else predicted
    known = getattr(data, "columns", ()) if not isinstance(observed, str) else None
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    are_names = isinstance(predicted, str) or (is_list and (known is None or set(names) <= set(known)))
    if isinstance(observed, str) or are_names:
        if data is None:
            raise OptionError("observed or predicted names a column, so pass its table as data.")
        if isinstance(observed, str) and are_names:
            return data, observed, list(names)
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise OptionError("With a file as data, observed and predicted must name its columns.")
    if data is None:
        index = next(
            (v.index for v in (observed, predicted) if isinstance(v, pd.Series | pd.DataFrame)), None
        )
        table = pd.DataFrame(
            index=pd.RangeIndex(len(as_column(observed, "observed"))) if index is None else index
        )
    else:
        table = as_table(data, "data").copy()

    def placed(values: Any, what: str, name: object = None, taken: str | None = None) -> str:
        column = as_column(values, what, len(table), table.index)
        name = name or (column.name if isinstance(column.name, str) else what)
        if name != taken and name in table and table[name].equals(column.set_axis(table.index)):
            return str(name)
        return add_column(table, what if name in table else str(name), column)

    name = observed if isinstance(observed, str) else placed(observed, "observed")
    if are_names:
        return table, name, list(names)
    if np.ndim(predicted) < 2 or np.shape(predicted)[1] == 1:
        return table, name, [placed(predicted, "predicted", taken=name)]
    given = predicted if isinstance(predicted, pd.DataFrame) else pd.DataFrame(np.asarray(predicted))
    # Unnamed columns are in the sorted order of the classes, so their names must not end like a class's.
    titles = [str(c) if given is predicted else f"predicted ({place})" for place, c in enumerate(given, 1)]
    columns = [given[c] if given is predicted else given[c].to_numpy() for c in given]
    return table, name, [placed(c, "predicted", title) for c, title in zip(columns, titles, strict=True)]


class _Restated(Report):
    """A fit that may rest on columns which the audited model makes for itself."""

    def __init__(self, analysis: Analysis, case: Case, data: Input | None, style: Style | None) -> None:
        super().__init__(analysis, data, style)
        self._case = case

    def predict(self, data: object, level: float | None = None, **reading: Any) -> pd.DataFrame:
        made = [name for name in self._case.made_columns if name not in getattr(data, "columns", ())]
        if made:
            raise DataError(
                f"This report rests on columns that the model makes for itself ({listing(made, 3)}), and "
                "regreport cannot make them for new rows. Use the model's own predict method or, for "
                "intervals, state the model as a formula for regreport.fit."
            )
        return super().predict(data, level, **reading)


def _reviewed(name: str, doc: str) -> Any:
    return property(
        lambda audit: frame_of(None if audit._case.is_censored else getattr(audit._case.review, name)),
        doc=doc,
    )


class Audit(_Restated):
    """The checks of a model, or of predictions, that someone else made."""

    discrimination = _reviewed("discrimination", "The AUC with its interval, Gini and KS.")
    deciles = _reviewed("deciles", "Observed against predicted, with lift, by tenth of the predictions.")
    segments = _reviewed("segments", "One row for each level of each column in `by`.")
    stability = _reviewed("stability", "The population stability index of each column.")
    challenger = _reviewed("challenger", "The rival's measures less ours.")
    requirements = _reviewed("requirements", "Each rule of `require`, its value and whether it is met.")

    def __init__(self, case: Case, data: Input | None = None, style: Style | None = None) -> None:
        super().__init__(case.analysis or Analysis(case.predictions.fit), case, data, style)

    @property
    def coefficients(self) -> pd.DataFrame:
        """As the model holds them, under its own names. Empty if it has none."""
        return coefficient_frame(stated_json(self._case))

    @property
    def rows(self) -> pd.DataFrame:
        """As for a fit. Predictions alone have no leverage or influence, so those columns are empty."""
        table = pd.concat(self._row_tables())
        return table.set_axis(self._index_of(table["row"].to_numpy()))

    def rows_as_csv(self) -> Iterator[str]:
        from regreport.render.rows import csv_pieces

        return csv_pieces(table.drop(columns="dffits") for table in self._row_tables())

    @property
    def dfbetas(self) -> pd.DataFrame:
        self._needs_fit("dfbetas")
        return super().dfbetas

    @property
    def checks(self) -> Mapping[str, Check]:
        return self._case.checks

    @property
    def failed(self) -> list[str]:
        return self._case.failed

    @cached_property
    def recommended(self) -> Report | None:
        """The repaired model or else, where it is called for, the recalibration."""
        if self._case.analysis and (found := self._case.analysis.recommended):
            return _Restated(found, self._case, self._data, self._style)
        if self._case.recalibrates:
            data = None if self._case.foreign else self._data
            return Report(Analysis(self._case.examination.predictions.fit), data, self._style)
        return None

    @cached_property
    def answer(self) -> Any:
        """None where the audit rests on predictions alone."""
        return super().answer if self._case.analysis else None

    def _exported(self, style: Style) -> Document:
        return self._document(style)

    @property
    def methods(self) -> str:
        from regreport.story.audit.methods import methods_paragraph

        return methods_paragraph(self._case)

    @property
    def script(self) -> str:
        raise OptionError("An audit has no script, since the model was fitted elsewhere.")

    def predict(self, data: object, level: float | None = None, **reading: Any) -> pd.DataFrame:
        self._needs_fit("predict")
        return super().predict(data, level, **reading)

    def assert_ok(self, *checks: str) -> None:
        __tracebackhide__ = True
        if failures := self.failures(*checks):
            heading = f"The audit of {self._subject} fails {count(len(failures), 'check')}:"
            raise AssertionError("\n  ".join([heading, *(f"{c.name}: {c.summary}" for c in failures)]))

    def to_dict(self) -> Json:
        return audit_json(self._case)

    def __repr__(self) -> str:
        fit = self._analysis.fit
        return f"<Audit: {self._subject}, {fit.family.name}, {count(fit.dataset.rows_used, 'row')}>"

    @property
    def _subject(self) -> str:
        foreign = self._case.foreign
        return foreign.name if foreign else f"the predictions of {self._analysis.fit.outcome.name}"

    def _needs_fit(self, what: str) -> None:
        if not self._case.analysis:
            raise OptionError(f"{what} needs a linear model, and this audit rests on predictions alone.")

    def _row_tables(self) -> Iterator[pd.DataFrame]:
        from regreport.render.rows import row_tables

        if self._case.analysis:
            return row_tables(self._analysis.fit)
        from regreport.auditing.rows import prediction_rows

        return prediction_rows(self._case.predictions)

    def _tell(self, style: Style) -> Document:
        from regreport.story.audit.report import tell_audit

        return tell_audit(self._case, style.audience, style.title)

    def _tell_summary(self) -> Document:
        from regreport.story.audit.report import tell_audit_summary

        return tell_audit_summary(self._case, self._style.title)
