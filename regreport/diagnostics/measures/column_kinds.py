"""What the name and the type of a column suggest that it holds."""

from __future__ import annotations

import re

from regreport.inference.fit import Fit

# Anywhere in the name of a column whose values are distinct and evenly spaced.
TIME_NAME = re.compile(
    r"(?i)time|year|date|month|week|day|quarter|period|trend|hour|wave|season|^(t|yr|qtr)$"
)
# As the last word of a name. `hours` and `schooling` are amounts.
_PERIOD = re.compile(
    r"\w*(year|date|stamp)|time(point)?|month|week|day|quarter|period|trend|hour|wave|season|t|yr|qtr"
)
_GROUP = re.compile(
    r"\w*(id|code)|id\w*|nr|no|subj\w*|person|patient|school|class|firm|state|countr?y|site|group|block|plot"
    r"|litter|replicate"
)
# As text these name groups, but as numbers they may count stays, visits or members.
_PLACE = re.compile(
    r"cluster|clinic|hospital|cent(er|re)|village|district|city|store|farm|herd|lab|batch|team|family"
)


def _last_word(name: str) -> str:
    return str(["", *re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)][-1].lower())


def is_period(fit: Fit, name: str) -> bool:
    column = fit.dataset.columns.get(name)
    return bool(
        column
        and (column.kind == "date" or (column.kind == "number" and _PERIOD.fullmatch(_last_word(name))))
    )


def is_named_as_groups(fit: Fit, name: str) -> bool:
    word, is_text = _last_word(name), fit.dataset.columns[name].kind != "number"
    return bool(is_period(fit, name) or _GROUP.fullmatch(word) or (is_text and _PLACE.fullmatch(word)))


def is_measurement(fit: Fit, name: str) -> bool:
    """A number that is named neither as a period nor as a group."""
    return fit.dataset.columns[name].kind == "number" and not is_named_as_groups(fit, name)
