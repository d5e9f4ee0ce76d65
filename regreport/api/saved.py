"""A JSON result, read back."""

import json
import os
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from regreport.api.predict import predict
from regreport.api.result import coefficient_frame
from regreport.core.errors import DataError, FormulaError
from regreport.diagnostics.findings import Check
from regreport.inference.predictor import Predictor
from regreport.refitting.earlier import Earlier, earlier_of
from regreport.render.outputs import FilePath
from regreport.render.predictor_json import checksum, predictor_from
from regreport.render.result_json import FORMAT, Json

if TYPE_CHECKING:
    from regreport.api.refit import Refit

_MALFORMED = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    FormulaError,
)
_REMAKE = "Make it again with regreport fit --json."


def load(path: FilePath) -> "SavedModel":
    """Read a result that `--json` or `Report.save` wrote. It needs none of the training data."""
    result = _read(path)
    version = result.get("format") if isinstance(result, dict) else None
    if type(version) is not int or version < 1:
        raise DataError(f"{path} is JSON, but not a regreport result. {_REMAKE}")
    if version > FORMAT:
        raise DataError(
            f"{path} has format {version}, and this regreport reads up to format {FORMAT}. Upgrade regreport."
        )
    if "batch" in result:
        raise DataError(f"{path} is a batch, which keeps no model. Fit one of its rows with --json.")
    try:
        model, recommended = result["model"], result["recommended"]
        if any(saved["checksum"] != checksum(saved) for saved in filter(None, [model, recommended])):
            raise DataError(f"{path} was changed after it was written: its checksum is wrong. {_REMAKE}")
        repaired = recommended and SavedModel(recommended, recommended, None, result, path)
        return SavedModel(result, model, repaired, result, path)
    except _MALFORMED as error:
        raise _damaged(path, error) from None


def _damaged(path: FilePath, error: Exception) -> DataError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return DataError(f"{path} is damaged ({cause}). {_REMAKE}")


def _read(path: FilePath) -> Any:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"load takes the path of a JSON result, not a {type(path).__name__}.")
    try:
        return json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise DataError(
            f"{path} is not a whole JSON file: it is cut short, or of another kind. {_REMAKE}"
        ) from None


class SavedModel:
    """What a result holds: enough to predict and to look up its findings, but none of the rows."""

    def __init__(
        self, result: Json, model: Json, recommended: "SavedModel | None", whole: Json, path: FilePath
    ) -> None:
        self._result, self._model, self._whole, self._path = result, model, whole, os.fspath(path)
        self._predictor: Predictor | None = model["predictor"] and predictor_from(model["predictor"])
        self.formula: str = model["formula"]
        self.coefficients = coefficient_frame(model["coefficients"])
        self.checks: Mapping[str, Check] = {name: _check(name, c) for name, c in result["checks"].items()}
        self.failed: list[str] = list(result["failed"])
        self.recommended = recommended

    def predict(self, data: object, level: float | None = None, **reading: Any) -> pd.DataFrame:
        """The same table as `Report.predict`."""
        return predict(saved_predictor(self), data, level, reading)

    def refit(self, data: object, recommended: bool = False, **keywords: Any) -> "Refit":
        """Fit the saved formula and options to new rows, and say what changed.

        The keywords are those of reading and style, `where` and `drop_rows`. With `recommended=True` the
        model is the saved recommendation, if there is one.
        """
        from regreport.api.refit import Request

        return Request(saved_earlier(self, recommended), data, keywords).run()

    def to_dict(self) -> Json:
        """The result as it was read; for the recommended model, its own part."""
        return deepcopy(self._result)

    def __repr__(self) -> str:
        return f"<SavedModel: {self.formula}>"


def saved_earlier(saved: SavedModel, recommended: bool) -> Earlier:
    model = (saved.recommended if recommended else None) or saved
    if "audit" in model._whole:
        raise DataError(f"{model._path} is an audit of another program's model. Refit it there.")
    try:
        return earlier_of(model._path, model._whole, model._model, saved_predictor(model), model.checks)
    except _MALFORMED as error:
        raise _damaged(model._path, error) from None


def saved_predictor(model: SavedModel) -> Predictor:
    if model._predictor is None:
        raise DataError("This result holds no model to predict with. Use one from regreport fit or compare.")
    return model._predictor


def _check(name: str, saved: Json) -> Check:
    terms, rows, harms = (tuple(saved[key]) for key in ("terms", "rows", "harms"))
    return Check(name, saved["verdict"], saved["summary"], terms, rows, saved["explained_by"], harms)
