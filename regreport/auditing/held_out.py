"""Held-out rows against training rows: the error on each, and the predictors that have shifted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, kolmogorov, ndtr

from regreport.auditing.adapters.foreign import Foreign, formula_names
from regreport.core.arrays import Floats
from regreport.core.words import listing, number, percent
from regreport.diagnostics.findings import Check
from regreport.diagnostics.topics import Topic
from regreport.families.scoring import Scores

ALPHA, LEAST_ROWS, LEAST_EXPECTED = 0.005, 10, 5
WORSE = 1.25
NOTED_SHIFT, LARGE_SHIFT = 0.1, 0.25


@dataclass(frozen=True)
class Shift:
    column: str
    # The share of rows that would have to move: Kolmogorov-Smirnov's D, or for levels the total variation.
    distance: float
    p_value: float  # multiplied by the number of columns
    training: str  # the median, or the share of the level that changes most
    held_out: str

    @property
    def is_real(self) -> bool:
        return self.p_value < ALPHA and self.distance >= NOTED_SHIFT


@dataclass(frozen=True)
class HeldOut:
    rows: int
    measure: str  # the field of `Scores` that is compared
    training: Scores
    scores: Scores
    baseline: Scores  # of the training rows' mean or class shares, on the held-out rows
    p_value: float  # that the held-out loss is no larger, by Welch's z
    shifts: tuple[Shift, ...]  # the largest first


def compare_rows(training: Foreign, held_out: Foreign) -> HeldOut:
    family, named = training.family, training.names_classes
    guess = family.observed(training.y).mean(axis=0)
    pairs = [(part.y, part.predictions) for part in (training, held_out)]
    scores = [
        family.scoring(*pair) for pair in (*pairs, (held_out.y, np.ones_like(held_out.predictions) * guess))
    ]
    if named:
        scores = [Scores(error_rate=found.error_rate) for found in scores]
    before, after = (_losses(part, named) for part in (training, held_out))
    error = np.sqrt(before.var() / len(before) + max(after.var(), before.var()) / len(after)) + 1e-300
    measure = "error_rate" if named else family.scoring.key
    chance = float(ndtr((before.mean() - after.mean()) / error))
    table = training.table.iloc[training.used].drop(columns=list(training.borrowed))
    if training.formula:
        table = table.loc[:, table.columns.isin(formula_names(training.formula.partition("~")[2]))]
    shifts = _shifts(table, held_out.table, training.response)
    return HeldOut(len(held_out.y), measure, scores[0], scores[1], scores[2], chance, shifts)


def _losses(part: Foreign, named: bool) -> Floats:
    """The error rate's, for a model that only names classes."""
    return part.family.scoring.losses(part.y, part.predictions)[-1 if named else 0]


def _shifts(training: pd.DataFrame, held_out: pd.DataFrame, response: str) -> tuple[Shift, ...]:
    if not set(training.columns) & set(held_out.columns) and training.shape[1] == held_out.shape[1]:
        held_out = held_out.set_axis(training.columns, axis=1)
    names = [name for name in training.columns if name in held_out.columns and name != response]
    pairs = {name: [t[[name]].iloc[:, 0].dropna() for t in (training, held_out)] for name in names}
    found = (_shift(name, a, b, len(names)) for name, (a, b) in pairs.items() if len(a) and len(b))
    return tuple(sorted(found, key=lambda shift: -shift.distance))


def _shift(name: str, first: pd.Series, second: pd.Series, tried: int) -> Shift:
    size = len(first) * len(second) / (len(first) + len(second))
    if all(map(pd.api.types.is_numeric_dtype, (first, second))) and first.nunique() > 2:
        a, b = (np.sort(part.to_numpy(float)) for part in (first, second))
        every = np.concatenate([a, b])
        gap = np.abs(
            np.searchsorted(a, every, "right") / len(a) - np.searchsorted(b, every, "right") / len(b)
        )
        distance, chance = float(gap.max()), kolmogorov(np.sqrt(size) * gap.max())
        texts = [f"median {number(float(np.median(part)))}" for part in (a, b)]
    else:
        counts = pd.concat([part.astype(str).value_counts() for part in (first, second)], axis=1).fillna(0)
        # Rare levels differ by chance alone, so they count as one.
        rare = counts.sum(axis=1) * min(len(first), len(second)) / (len(first) + len(second)) < LEAST_EXPECTED
        counts = counts.groupby(counts.index.where(~rare, "rare levels")).sum()
        shares = counts.to_numpy() / [len(first), len(second)]
        gap, pooled = np.abs(shares[:, 0] - shares[:, 1]), counts.sum(axis=1) / (len(first) + len(second))
        distance, chance = float(gap.sum() / 2), chdtrc(max(len(gap) - 1, 1), size * np.sum(gap**2 / pooled))
        texts = [f"{percent(share)} {counts.index[gap.argmax()]}" for share in shares[gap.argmax()]]
    return Shift(name, distance, float(min(1, chance * tried)), texts[0], texts[1])


def check_held_out(found: HeldOut, flexible: bool) -> Check:
    """A flexible model always does better on its own rows, so that alone is no fault in it."""
    name = "held_out"
    if found.rows < LEAST_ROWS:
        return Check(name, "skipped", f"Fewer than {LEAST_ROWS} held-out rows show too little.")
    before, after, guess = (getattr(s, found.measure) for s in (found.training, found.scores, found.baseline))
    measure = "RMSE" if found.measure == "rmse" else found.measure.replace("_", " ")
    what = f"The {measure} is {number(after)} on the held-out rows and {number(before)} on the training rows."
    useless = f" That is no better than the {number(guess)} of ignoring the predictors." * (after >= guess)
    if found.p_value >= ALPHA:
        return Check(name, "note" if useless else "pass", f"{what} It is not clearly worse there.{useless}")
    if (useless and before < guess) or (after >= WORSE * before and not flexible):
        summary = f"{what}{useless} The model does not carry over to these rows."
        return Check(name, "fail", summary, harms=("predictions", "ranges"))
    return Check(name, "note", f"{what}{useless} Quote the held-out figure, not the training one.")


def check_shift(found: HeldOut) -> Check:
    if not found.shifts or found.rows < LEAST_ROWS:
        return Check("shift", "skipped", "The two sets share no column, or have too few rows to compare.")
    real = [shift for shift in found.shifts if shift.is_real]
    if not real:
        return Check("shift", "pass", "No predictor is clearly different in the held-out rows.")
    most, terms = real[0], tuple(shift.column for shift in real)
    summary = (
        f"The held-out rows differ from the training rows in {listing(terms, 4)}. For {most.column}: "
        f"{most.held_out} against {most.training}."
    )
    if most.distance < LARGE_SHIFT:
        return Check("shift", "note", summary, terms)
    summary += " What holds for one set need not hold for the other."
    return Check("shift", "fail", summary, terms, harms=("predictions",))


HELD_OUT = Topic("held_out", "Held-out error", "much larger errors on held-out rows")
SHIFT = Topic("shift", "Shift in the predictors", "held-out rows unlike the training rows")
