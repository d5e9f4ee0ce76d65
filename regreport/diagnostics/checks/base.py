"""What a check of a fit consists of."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from regreport.core.document import Part
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.topics import Topic
from regreport.inference.fit import Fit

Figures = Sequence[Part | None]


@dataclass(frozen=True, kw_only=True)
class Checker(Topic):
    judge: Callable[[Evidence], Check]
    # From the evidence, the check's own finding, and every check's.
    figures: Callable[[Evidence, Check, Mapping[str, Check]], Figures] = lambda *_: ()
    suits: Callable[[Fit], bool] = lambda _: True
    # The failure in a clause that names its variables; empty where `cause` must do.
    brief: Callable[[Evidence, Check], str] = lambda *_: ""
    caused_by: tuple[str, ...] = ()  # checks whose failure would account for its own
