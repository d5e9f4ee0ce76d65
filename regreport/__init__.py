"""Fit a regression, find what is wrong with it, try the repairs and write one HTML report."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from regreport.core import errors
from regreport.core.errors import DataError, FormulaError, OptionError, OutputError, RegreportError
from regreport.core.version import VERSION

if TYPE_CHECKING:
    from regreport.api.audit import Audit, audit
    from regreport.api.batch import Batch, batch
    from regreport.api.compare import Comparison, compare
    from regreport.api.refit import Refit
    from regreport.api.report import Report, fit
    from regreport.api.saved import SavedModel, load

# Programs import the errors by the name that released tracebacks print.
sys.modules["regreport.errors"] = errors

__version__ = VERSION
__all__ = [
    "Audit",
    "Batch",
    "Comparison",
    "DataError",
    "FormulaError",
    "OptionError",
    "OutputError",
    "Refit",
    "RegreportError",
    "Report",
    "SavedModel",
    "audit",
    "batch",
    "compare",
    "fit",
    "load",
]

# Imported on first use, so that `regreport --help` does not wait for NumPy and pandas.
# No module may share a name with an export, since importing it would replace the export.
_HOMES = {
    "Audit": "audit",
    "Batch": "batch",
    "Comparison": "compare",
    "Refit": "refit",
    "Report": "report",
    "SavedModel": "saved",
    "audit": "audit",
    "batch": "batch",
    "compare": "compare",
    "fit": "report",
    "load": "saved",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelled name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'regreport' has no attribute {name!r}")
        return getattr(import_module(f"regreport.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
