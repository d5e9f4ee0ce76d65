"""What a refit needs of a saved result, whichever release wrote it."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

from regreport.core.options import Options, flag
from regreport.data.dataset import Column, Precedent
from regreport.data.read.options import ReadOptions
from regreport.design.expressions import variables_of
from regreport.design.formula import has_dot
from regreport.design.ratings import scored
from regreport.diagnostics.findings import Check
from regreport.families.scoring import Scores
from regreport.inference.figures import Figure
from regreport.inference.fit import Coefficient
from regreport.inference.predictor import Predictor
from regreport.inference.views.distribution import Bins, Distribution

Record = Mapping[str, Any]
NUMBERS = ("estimate", "std_error", "conf_low", "conf_high", "p_value")


@dataclass(frozen=True)
class Earlier:
    path: str
    data: str
    rows: int
    fingerprint: str
    formula: str
    options: Options
    reading: Mapping[str, Any]  # as keywords
    predictor: Predictor
    coefficients: Sequence[Coefficient]
    figures: Sequence[Figure]  # of the focus or, without one, of the answer that this model gave
    checks: Mapping[str, Check]
    scores: Scores  # out of fold, in the response's own units
    is_recommended: bool
    has_recommended: bool
    # None where the release that saved it kept none.
    headings: Sequence[str] | None
    distributions: Sequence[Distribution] | None
    quartiles: Mapping[str, tuple[float, float]]

    @property
    def ratings(self) -> tuple[str, ...]:
        """The columns whose levels the model put in order."""
        formula, family = self.predictor.design.formula, self.predictor.outcome.family
        return variables_of(
            *scored([formula.response, *formula.factors]),
            *([formula.response] if family.threshold_names else []),
        )

    @property
    def precedent(self) -> Precedent:
        evaluator = self.predictor.design.evaluator
        columns = {
            name: _in_order(column) if name in self.ratings and column.levels else column
            for name, column in evaluator.columns.items()
        }
        return Precedent(columns, evaluator.bases, evaluator.levels)


def _in_order(column: Column) -> Column:
    codes = dict(column.codes)
    return replace(
        column, levels=tuple(sorted(column.levels, key=lambda own: codes.get(own, 0))), ordered=True
    )


def earlier_of(
    path: str, result: Record, model: Record, predictor: Predictor, checks: Mapping[str, Check]
) -> Earlier:
    """`model` is the result's own, or its recommended one. Malformed records raise Python's own errors."""
    data, is_recommended = result["data"], model is not result["model"]
    own = model if is_recommended else result
    accuracy = own.get("accuracy") or {"cross_validated": {}}
    scores = (accuracy.get("original") or accuracy)["cross_validated"]
    options = {("lambda_" if name == "lambda" else name): value for name, value in model["options"].items()}
    return Earlier(
        path,
        str(data["name"]),
        int(data["rows_used"]),
        str(data["fingerprint"]),
        predictor.design.formula.expanded if has_dot(model["formula"]) else model["formula"],
        Options(**options),
        _reading(model.get("read_with") or shlex.split(model["command"] or "")),
        predictor,
        [
            Coefficient(row["term"], row["label"], row.get("class"), **_numbers(row, (*NUMBERS, "statistic")))
            for row in model["coefficients"]
        ],
        _figures(own.get("focus"), result.get("answer"), is_recommended),
        checks,
        Scores(**_numbers(scores, [field.name for field in fields(Scores)])),
        is_recommended,
        bool(result["recommended"]),
        data.get("columns"),
        [_distribution(row) for row in model["distributions"]] if "distributions" in model else None,
        {
            row["variable"]: (float(row["start"]), float(row["end"]))
            for row in result["effects"]
            if not row["levels"]
        },
    )


def _numbers(row: Record, names: Sequence[str]) -> dict[str, Any]:
    return {name: math.nan if row.get(name) is None else float(row[name]) for name in names}


def _figures(focus: Record | None, answer: Record | None, is_recommended: bool) -> list[Figure]:
    if focus:
        rows = [*focus["contrasts"], *focus["slopes"], *focus.get("gaps", ())]
        return [
            Figure(
                row["term"], row["by"], row.get("class"), **_numbers(row, NUMBERS), kind=row.get("kind") or ""
            )
            for row in rows
        ]
    if not answer or answer["by"] or (answer["model"] == "recommended") != is_recommended:
        return []
    kind = "ratio" if answer["kind"] == "ratio" else ""
    return [
        Figure(f"{answer['variable']}: {answer['term']}", None, None, **_numbers(answer, NUMBERS), kind=kind)
    ]


def _distribution(row: Record) -> Distribution:
    bins = Bins(tuple(map(float, row["bins"]["edges"])), tuple(map(str, row["bins"]["levels"])))
    if len(row["counts"]) != len(bins.labels()):
        raise ValueError("a distribution does not match its bins")
    return Distribution(row["term"], bins, tuple(map(float, row["counts"])))


def _reading(words: Sequence[str]) -> dict[str, Any]:
    """The options for reading, from the words of a command."""
    found: dict[str, Any] = {}
    for name in (field.name for field in fields(ReadOptions)):
        if values := [value for word, value in pairwise(words) if word == flag(name)]:
            found[name] = values if name == "na" else int(values[0]) if name == "header_row" else values[0]
    return found
