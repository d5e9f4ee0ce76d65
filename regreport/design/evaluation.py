"""The values of an expression on a frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import DataError, FormulaError
from regreport.core.words import listing
from regreport.data.dataset import Column
from regreport.design.bases import BASES, LEARNED, Basis
from regreport.design.expressions import Call, Constant, Expression, Variable, name_of, spell

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp,
    "sqrt": np.sqrt, "abs": np.abs, "I": np.positive, "negative": np.negative, "+": np.add,
    "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "<": np.less,
    "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
    "offset": np.positive, "as.numeric": np.positive, "after": np.ones_like,
    "cbind": lambda events, others: events / np.where(events + others == 0, 1, events + others),
    "&": lambda *sides: reduce(np.logical_and, sides), "|": lambda *sides: reduce(np.logical_or, sides),
}  # fmt: skip
CONDITIONS = ("<", "<=", ">", ">=", "==", "!=", "&", "|")


@dataclass(frozen=True)
class Levels:
    """A factor's values, the reference first, and their names."""

    values: Sequence[Any]
    names: Sequence[str]


def inside_factor(expression: Expression) -> Expression:
    """`x` for `C(x)`; anything else as it is."""
    while isinstance(expression, Call) and expression.function == "C":
        expression = expression.arguments[0]
    return expression


@dataclass(frozen=True)
class Evaluator:
    """Everything that was learned from the training rows, keyed by the text that asked for it."""

    columns: Mapping[str, Column]
    bases: Mapping[str, Basis]
    levels: Mapping[str, Levels]
    strict: bool = True  # whether an unseen level or an impossible value is refused, or taken as missing

    def is_text(self, expression: Expression) -> bool:
        return isinstance(expression, Variable) and self.columns[expression.name].kind == "text"

    def is_factor(self, expression: Expression) -> bool:
        return self.is_text(expression) or getattr(expression, "function", "") in ("C", "cut")

    def numbering(self, rating: Expression) -> dict[str, float]:
        """Of text: a labelled column's own codes, or else each level's place from 1."""
        column = self.columns[name_of(inside_factor(rating))]
        if column.codes and isinstance(rating, Variable):
            return dict(column.codes)
        levels = column.levels if isinstance(rating, Variable) else self.levels[spell(rating)].values
        return {level: float(place) for place, level in enumerate(levels, 1)}

    def codes(self, expression: Expression, frame: pd.DataFrame) -> Ints:
        """Each row's level; −1 where it is missing."""
        levels, inner = self.levels[spell(expression)], inside_factor(expression)
        known = pd.Index(levels.values)
        if isinstance(inner, Variable) and self.is_text(inner):
            found = pd.Categorical(frame[inner.name])
            codes = np.append(known.get_indexer(found.categories), -1)[found.codes]
            unseen = (codes < 0) & (found.codes >= 0)
        else:
            found = self.numbers(inner, frame)
            codes = known.get_indexer(found)
            unseen = (codes < 0) & ~np.isnan(found)
        if self.strict and unseen.any():
            first = int(unseen.argmax())
            value = found[first] if self.is_text(inner) else f"{found[first]:.15g}"
            raise DataError(
                f'Row {frame.index[first]} has "{value}" for {name_of(inner)}, a level that the model '
                f"does not have. Its levels are {listing(levels.names, 12)}."
            )
        return np.asarray(codes)

    def numbers(self, expression: Expression, frame: pd.DataFrame) -> Floats:
        """One value per row."""
        if isinstance(expression, Call) and expression.function in (*BASES, "C"):
            raise FormulaError(
                f"{expression.text} makes several columns, so it must stand as a term by itself."
            )
        return self.values(expression, frame)

    def values(self, expression: Expression, frame: pd.DataFrame) -> Floats:
        """One value per row or, for a basis, one column per function."""
        if isinstance(expression, Variable):
            if self.is_text(expression):
                example = listing(self.columns[expression.name].levels, 4)
                raise FormulaError(
                    f"{expression.name} holds text ({example}), so it has no arithmetic. as.numeric() "
                    "numbers its levels, if they have an order."
                )
            return np.asarray(frame[expression.name].to_numpy(), dtype=float)
        if isinstance(expression, Constant):
            if isinstance(expression.value, str):
                raise FormulaError(
                    f"{spell(expression)} is text, which can only be compared with a text column."
                )
            return np.full(len(frame), expression.value)
        if expression.function == "as.numeric" and self.is_text(inside_factor(expression.arguments[0])):
            return self._scores(expression.arguments[0], frame)
        if expression.function == "Surv":
            return self.numbers(expression.arguments[-2], frame)
        if expression.function == "censored":
            limits = {side: end for side, end in expression.settings if isinstance(end, int | float)}
            values = self.numbers(expression.arguments[0], frame)
            return np.clip(values, limits.get("lower", -np.inf), limits.get("upper", np.inf))
        if expression.function in ("==", "!=") and any(map(self.is_text, expression.arguments)):
            return self._text_comparison(expression, frame)
        arguments = [self.numbers(argument, frame) for argument in expression.arguments]
        function = (
            self.bases[expression.text] if expression.function in LEARNED else ARITHMETIC[expression.function]
        )
        with np.errstate(all="ignore"):
            result = np.asarray(function(*arguments), dtype=float)
        missing = reduce(np.logical_or, map(np.isnan, arguments))
        undefined = ~np.isfinite(result if result.ndim == 1 else result.sum(axis=1)) & ~missing
        if self.strict and undefined.any():
            first = int(undefined.argmax())
            raise _undefined(expression, arguments, frame.index[first], first)
        result[missing | undefined] = np.nan
        return result

    def _scores(self, rating: Expression, frame: pd.DataFrame) -> Floats:
        cells = frame[name_of(inside_factor(rating))]
        scores = np.asarray(cells.astype(object).map(self.numbering(rating)), dtype=float)
        if self.strict and len(unseen := cells[np.isnan(scores)].dropna()):
            raise DataError(
                f'Row {unseen.index[0]} has "{unseen.iloc[0]}" for {cells.name}, which is not on its scale: '
                f"{listing(self.numbering(rating), 12)}."
            )
        return scores

    def _text_comparison(self, call: Call, frame: pd.DataFrame) -> Floats:
        match call.arguments:
            case (Variable(name), Constant(str(level))) | (Constant(str(level)), Variable(name)):
                if level not in self.columns[name].levels:
                    raise FormulaError(
                        f'{name} is never "{level}". Its levels are {listing(self.columns[name].levels, 12)}.'
                    )
                column = frame[name]
                return np.where(column.isna(), np.nan, (column == level) == (call.function == "=="))
        raise FormulaError(f"In {call.text}, compare the text column with one quoted level.")


def _undefined(call: Call, arguments: Sequence[Floats], row: int, first: int) -> DataError:
    culprit = -1 if call.function == "/" else 0
    fix = "Correct or remove such rows."
    if call.function in ("log", "log2", "log10"):
        fix = "A logarithm needs positive values: use log1p() or add a constant, or remove such rows."
    elif call.function == "sqrt":
        fix = "A square root needs values of zero or more."
    return DataError(
        f"{call.text} has no finite value in row {row}, where "
        f"{name_of(call.arguments[culprit])} is {arguments[culprit][first]:.15g}. {fix}"
    )
