"""What the name and the type of a column suggest that it holds."""

from __future__ import annotations

import re

from regreport.inference.fit import Fit

TIME_NAME = re.compile(
    r"(?i)time|year|date|month|week|day|quarter|period|trend|hour|wave|season|^(t|yr|qtr)$"
)


GROUP_NAME = re.compile(
    r"(?i)id$|^id|subj|person|patient|school|class|firm|state|count(r)?y|site|group|block|plot|family|litter|^nr$|code"
)


def is_period(fit: Fit, name: str) -> bool:
    column = fit.dataset.columns.get(name)
    return bool(column and (column.kind == "date" or (column.kind == "number" and TIME_NAME.search(name))))


def is_measurement(fit: Fit, name: str) -> bool:
    return fit.dataset.columns[name].kind == "number" and not (
        TIME_NAME.search(name) or GROUP_NAME.search(name)
    )
