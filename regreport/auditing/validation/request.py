"""The options of an audit that ask for validation tables."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from regreport.auditing.validation.policy import Rule, parse_rule
from regreport.core.errors import OptionError
from regreport.core.options import listed


@dataclass(frozen=True)
class Request:
    score: Any = None
    by: tuple[str, ...] = ()
    reference: Any = None
    challenger: Any = None
    require: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("by", "require"):
            object.__setattr__(self, name, listed(getattr(self, name)))
        for rule in self.rules:
            if rule.measure.startswith("worst_segment") and not self.by:
                raise OptionError(f"{rule.measure} needs --by, the column that names the segments.")

    @property
    def rules(self) -> list[Rule]:
        return [parse_rule(text) for text in self.require]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.by, *filter(None, [self.challenger]))

    def arguments(self) -> list[str]:
        """As words of a command line."""
        pairs = [*(("--by", name) for name in self.by), *(("--require", text) for text in self.require)]
        pairs += [("--reference", self.reference), ("--challenger", self.challenger)]
        return [str(word) for pair in pairs if isinstance(pair[1], str | os.PathLike) for word in pair]
