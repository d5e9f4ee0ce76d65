"""A saved model on new rows, and the report that says what changed."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import PurePath
from typing import Any

import pandas as pd

from regreport.api.frames import frame_of
from regreport.api.gates import checks_named
from regreport.api.inputs import Input, Style, settings_from
from regreport.api.report import Report, fit_input
from regreport.core.commands import command
from regreport.core.document import Document
from regreport.core.errors import DataError, OptionError
from regreport.core.options import ROLES, Options, as_arguments, flag
from regreport.core.threads import one_thread
from regreport.core.words import listing
from regreport.data.read.contents import loose, quoted
from regreport.data.source import Source
from regreport.design.loading import mentioned
from regreport.diagnostics.findings import Check
from regreport.refitting.changes import Since
from regreport.refitting.earlier import Earlier
from regreport.render.result_json import Json
from regreport.render.since_json import since_json
from regreport.story.since.findings import CHANGE, NO_FAULTS, changed, changes_of
from regreport.story.since.report import headline, with_changes

OF_ROWS = ("where", "drop_rows")  # the options of a fit that a refit may be given
TABLES = ("answer", "coefficients", "verdicts", "stability", "levels", "groups")


class Request:
    """The opened data, and the saved options as they apply to it."""

    def __init__(self, earlier: Earlier, data: object, keywords: Mapping[str, Any]) -> None:
        self._earlier = earlier
        self._given = {name: value for name, value in keywords.items() if value is not None}
        if fixed := [f.name for f in fields(Options) if f.name in self._given and f.name not in OF_ROWS]:
            raise OptionError(f"A refit keeps the saved options, so it takes no {flag(fixed[0])}. Use fit.")
        saved = {name: value for name, value in earlier.options.given().items() if name != "drop_rows"}
        # What marks a missing value holds for any file. How it is laid out holds for one of the same kind.
        is_alike = isinstance(data, str | PurePath) and PurePath(data).suffix == PurePath(earlier.data).suffix
        reading = {name: value for name, value in earlier.reading.items() if is_alike or name == "na"}
        self._options, read, self.style = settings_from({**saved, **reading, **self._given})
        self.data = Input(data, read, mentioned([earlier.formula], self._options))

    def run(self) -> "Refit":
        try:
            return self._refit()
        except BaseException:
            self.data.close()
            raise

    def _refit(self) -> "Refit":
        earlier, options, data = self._earlier, self._options, self.data
        data.source = replace(_as_saved(data.source, earlier), precedent=earlier.precedent)
        unused = [flag("drop_rows")] if earlier.options.drop_rows else []
        if options.id and options.id not in data.source.contents.names:
            options, unused = replace(options, id=None), [*unused, f"--id {options.id}"]
        report, saved = fit_input(data, earlier.formula, options, self.style), earlier.predictor.outcome
        if pinned := saved.family.settled(report._analysis.fit.family):
            report = fit_input(data, earlier.formula, replace(options, **pinned), self.style)
        since = Since(earlier, report._analysis, tuple(unused))
        for change in since.levels:
            if change.term in earlier.ratings and change.new:
                raise DataError(
                    f"{change.term} has the new level {listing(map(quoted, change.new))}, which has no "
                    "place on the saved scale. Recode it, or fit the model afresh."
                )
        given = {name: getattr(options, name) for name in OF_ROWS if name in self._given}
        words = [
            *data.arguments,
            *as_arguments(given),
            *(["--recommended"] if earlier.is_recommended else []),
        ]
        return Refit(
            since, data, self.style, data.path and command("refit", earlier.path, [data.path, *words])
        )


def _as_saved(source: Source, earlier: Earlier) -> Source:
    """With the model's columns under their saved names, whatever their case and padding now."""
    roles = (getattr(earlier.options, role) for role in ROLES if role not in ("cluster", "id"))
    needed = dict.fromkeys([*earlier.predictor.design.evaluator.columns, *filter(None, roles)])
    contents = source.contents
    if lacking := [name for name in needed if loose(name) not in map(loose, contents.names)]:
        known = earlier.headings or needed
        new = [name for name in source.columns if loose(name) not in map(loose, known)]
        others = (
            f" Its {'new' if earlier.headings else 'other'} columns are {listing(map(quoted, new), 12)}."
            if new
            else ""
        )
        raise DataError(
            f"{source.name} lacks {listing(map(quoted, lacking), 12)}, which the saved model needs.{others}"
        )
    if not (renamed := {source.resolve(name): name for name in needed if name not in contents.names}):
        return source
    if contents.table is None:
        now, saved = next(iter(renamed.items()))
        raise DataError(
            f"{source.name} spells the saved model's {quoted(saved)} as {quoted(now)}. Rename it."
        )
    table = contents.table.rename_columns([renamed.get(name, name) for name in contents.table.column_names])
    names = tuple(renamed.get(name, name) for name in contents.names)
    return replace(source, contents=replace(contents, names=names, table=table))


class Changes(dict[str, Any]):
    """The JSON result's `since`, with its tables as DataFrames. Each key is an attribute too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no {name!r}. Choose from {', '.join(self)}.")
        return self[name]


class Refit(Report):
    """A report on the new rows, which opens with what has changed."""

    def __init__(self, since: Since, data: Input, style: Style, command: str | None) -> None:
        super().__init__(since.analysis, data, style)
        self._since, self._command = since, command

    @property
    @one_thread()
    def since(self) -> Changes:
        """`changed`, `text`, and tables such as `coefficients`."""
        found = since_json(self._since, self._command)
        tables: dict[str, pd.DataFrame] = {name: frame_of(found[name]) for name in TABLES}
        numbers = dict.fromkeys(("before", "after", "p_value", "p_adjusted"), float)
        tables |= {name: tables[name].astype(numbers) for name in ("answer", "coefficients") if found[name]}
        return Changes(found | tables)

    @property
    def gates(self) -> Mapping[str, Check]:
        changes = changes_of(self._since)
        overall = Check(CHANGE.name, "fail" if changed(changes) else "pass", headline(self._since))
        return {**self.checks, **changes, CHANGE.name: overall}

    def failures(self, *checks: str) -> list[Check]:
        """Also the changes that are named. `any` takes in those that are faults, and `change` all of them."""
        names, named = checks_named(checks or ["any"]), checks_named(checks, with_any=False)
        changes = [
            check
            for check in changed(changes_of(self._since))
            if CHANGE.name in named
            or (check.verdict == "fail" and check.name in names)
            or (check.name in NO_FAULTS and check.name in named)
        ]
        return [*changes, *super().failures(*checks)]

    @one_thread()
    def to_dict(self) -> Json:
        return {**super().to_dict(), "since": since_json(self._since, self._command)}

    def _tell(self, style: Style) -> Document:
        return with_changes(super()._tell(style), self._since, self._command)

    def _exported(self, style: Style) -> Document:
        document = super()._exported(style)
        is_told = document is self._documents.get((style.audience, style.title))
        return document if is_told else with_changes(document, self._since, self._command)

    def _tell_summary(self) -> Document:
        return with_changes(super()._tell_summary(), self._since, self._command, whole=False)
