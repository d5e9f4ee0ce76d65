"""Stata, SPSS and SAS files, with their value labels and variable labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from regreport.core import words
from regreport.core.errors import DataError
from regreport.data.parse.meaning import is_non_answer
from regreport.data.parse.numbers import plain_text
from regreport.data.read.contents import Contents, tidy
from regreport.data.read.frames import read_frame
from regreport.data.read.time_formats import as_times

FORMATS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}


def read_labelled(path: Path, name: str, suffix: str, encoding: str | None) -> Contents:
    import pyreadstat

    program, reader = FORMATS[suffix]
    settings = {"encoding": encoding} if encoding and suffix != ".por" else {}
    try:
        frame, meta = getattr(pyreadstat, reader)(str(path), disable_datetime_conversion=True, **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise DataError(
            f"{name} cannot be read as a {program} file: {error}. Save it again, or as CSV."
        ) from None
    for column, kind in meta.readstat_variable_types.items():
        frame[column] = as_times(frame[column], program, meta.original_variable_types.get(column) or "")
        if kind == "float" and frame[column].dtype.kind == "f" and column not in meta.variable_value_labels:
            frame[column] = frame[column].astype("float32")
    partly, numbers, warnings = [], {}, []
    for column, labels in meta.variable_value_labels.items():
        codes = sorted(frame[column].dropna().unique())
        if all(code in labels for code in codes):
            frame[column] = _factor(frame[column], {code: labels[code] for code in codes})
            if not any(isinstance(code, str) for code in codes):
                numbers[column] = dict(zip(frame[column].cat.categories, map(float, codes), strict=True))
            continue
        found = {code: f"{_code(code)} = {tidy(labels[code])}" for code in codes if code in labels}
        if unknown := [code for code in found if is_non_answer(labels[code])]:
            frame[column] = frame[column].mask(frame[column].isin(unknown))
            spelled = words.listing(map(found.pop, unknown), conjunction="or")
            warnings.append((column, f"In {column}, {spelled} was read as missing, as it is no amount."))
        if found:
            partly.append(f"{column} ({words.listing(found.values(), 3)})")
    notes = [f"The file was read as {program} data."]
    if partly:
        notes.append(f"Only some values have labels in {words.listing(partly)}, so the labels were not used.")
    labels = {column: tidy(label) for column, label in meta.column_names_to_labels.items() if label}
    return replace(
        read_frame(frame), labels=labels, codes=numbers, notes=tuple(notes), warnings=tuple(warnings)
    )


def _code(code: float | str) -> str:
    return code if isinstance(code, str) else plain_text(code)


def _factor(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Categorical:
    """Levels in the order of their codes. Codes that share a label stay apart."""
    uses = Counter(map(tidy, labels.values()))
    levels = {
        code: label if (label := tidy(text)) and uses[label] == 1 else f"{label} ({_code(code)})".strip()
        for code, text in labels.items()
    }
    return pd.Categorical(codes.map(levels), categories=list(dict.fromkeys(levels.values())), ordered=True)
