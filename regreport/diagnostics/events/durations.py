"""Signs that a measured response is a length of time, which had not ended in every row."""

import re

import numpy as np
import pandas as pd

from regreport.data.parse.meaning import affirmative
from regreport.design.expressions import quote
from regreport.diagnostics.thresholds import SMALL_PILE
from regreport.inference.fit import Fit

# The ends of the words of a name. They only raise a question.
DURATION = (
    "time", "dur", "durat", "duration", "survival", "days", "weeks", "months", "years", "spell", "tenure",
    "followup",
)  # fmt: skip
ENDED = (
    "event", "delta", "dead", "death", "died", "deceased", "fail", "failed", "failure", "churn", "churned",
    "relapse",
)  # fmt: skip
UNENDED = ("censor", "censored", "cens", "alive")
STATUS = ("status", "fustat", *ENDED, *UNENDED)
LEAST_PILE, STRAY_SHARE, FEW_UNENDED = 10, 0.1, 0.01


def status_column(fit: Fit) -> str | None:
    """A column that may mark the response as a duration that has not ended: by their names or its levels, or
    because it tells the rows at the longest time, where a study would close, from the rest."""
    dataset, name = fit.dataset, fit.dataset.roles.response[0]
    times = dataset.sample[name]
    if dataset.columns[name].kind != "number" or times.min() < 0:
        return None
    columns = (*dataset.spare, *fit.design.formula.predictors)
    if _has_word(name, DURATION):
        named = (
            other
            for other in columns
            if other in dataset.sample
            and any(_has_word(str(text), STATUS) for text in (other, *dataset.columns[other].levels[:3]))
        )
        marks = (
            other
            for other in named
            if other in dataset.spare or not _has_word(other, ("status",)) or other.lower() == "status"
        )
        if found := next((other for other in marks if _may_hold_unended(other, dataset.sample[other])), None):
            return found
    last = (times == times.max()).to_numpy()
    if last.sum() < max(SMALL_PILE * len(times), LEAST_PILE) or times.nunique() <= LEAST_PILE:
        return None
    return next((other for other in dataset.spare if _marks_close(dataset.sample[other], last)), None)


def _may_hold_unended(name: str, values: pd.Series) -> bool:
    """Enough of them to bias anything. Only a plain number says which value they have."""
    is_plain = pd.api.types.is_numeric_dtype(values) and not _has_word(name, UNENDED)
    return 2 <= values.nunique() <= 3 and not (is_plain and (values == values.min()).mean() < FEW_UNENDED)


def _marks_close(values: pd.Series, last: np.ndarray) -> bool:
    """The longest times all but share one value, and all but none of the others have it."""
    if values.nunique() != 2 or values.hasnans:
        return False
    same = (values == values[last].mode().iloc[0]).to_numpy()
    return bool(same[last].mean() > 1 - STRAY_SHARE and same[~last].mean() < STRAY_SHARE)


def ending_of(fit: Fit, status: str) -> tuple[str, str | None]:
    """The status as `Surv()` is to take it, and any `--event` that it needs. A column named for censoring is
    coded either way round, so there, and for other text, the event is the value with the shorter times."""
    column, values = fit.dataset.columns[status], fit.dataset.sample[status]
    times = fit.dataset.sample[fit.dataset.roles.response[0]]
    by_length = times.rank().groupby(values, observed=True).mean().sort_values().index
    is_plain = _has_word(status, STATUS) and not _has_word(status, UNENDED)
    if column.kind == "text":
        levels = [level for level in column.levels if level in by_length]
        ended = [level for level in levels if level.lower() in ENDED]
        yes = affirmative(levels) if is_plain and len(levels) == 2 else None
        return quote(status), ended[0] if ended else by_length[0] if yes is None else levels[yes]
    low, high = min(by_length), max(by_length)
    if len(by_length) > 2:
        return f"{quote(status)} > {low:g}", None
    event = high if is_plain else by_length[0]
    return quote(status) if event == high and (low, high) in (
        (0, 1),
        (1, 2),
    ) else f"{quote(status)} == {event:g}", None


def _has_word(name: str, words: tuple[str, ...]) -> bool:
    return any(word.lower().endswith(words) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))
