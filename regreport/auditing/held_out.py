"""Held-out rows against training rows: the error on each, and the predictors that have shifted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, entr, kolmogorov, ndtr

from regreport.auditing.adapters.foreign import Foreign, formula_names
from regreport.auditing.predictions import variance_power
from regreport.core.arrays import Floats
from regreport.core.words import count, listing, number, percent
from regreport.diagnostics.findings import Check
from regreport.families.scoring import Scores
from regreport.story.findings.topics import Topic

ALPHA, LEAST_ROWS, LEAST_EXPECTED = 0.005, 10, 5
WORSE = 1.25
REPEATS = 2  # times as many shared rows as the training rows' own repeats would explain
NOTED_SHIFT = 0.1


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
    expected: float  # the measure, if the model were right about these very rows
    p_value: float  # that the held-out loss is no larger than that
    shared: int  # held-out rows that are also training rows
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
    due, unsure = _expected_losses(training, held_out, before)
    error = (
        np.sqrt(
            unsure
            + max((after - due).var(), before.var() * (due.mean() / (before.mean() or 1)) ** 2) / len(after)
        )
        + 1e-300
    )
    measure = "error_rate" if named else family.scoring.key
    chance = float(ndtr((due.mean() - after.mean()) / error))
    table = training.table.iloc[training.used].drop(columns=list(training.borrowed))
    if training.formula:
        table = table.loc[:, table.columns.isin(formula_names(training.formula.partition("~")[2]))]
    shifts = _shifts(table, held_out.table, training.response)
    return HeldOut(
        len(held_out.y),
        measure,
        scores[0],
        scores[1],
        scores[2],
        float(due.mean() ** family.scoring.power),
        chance,
        _shared(training, held_out),
        shifts,
    )


def _expected_losses(training: Foreign, held_out: Foreign, losses: Floats) -> tuple[Floats, float]:
    """Each held-out row's, and the variance of their mean. A probability expects its own entropy; a
    number, the squared error of training rows with such a prediction."""
    if training.classes and not training.names_classes:
        return entr(held_out.predictions).sum(axis=1), 0.0
    relative = np.ones(len(held_out.y)), np.ones(len(losses))
    own, later = training.predictions, held_out.predictions
    if not training.classes and min(own.min(), later.min()) > 0 <= training.y.min() and np.ptp(own):
        power = np.clip(variance_power(own, losses), 0, 2)
        relative = later**power, own**power
    scaled = losses / relative[1]
    return relative[0] * scaled.mean(), float(relative[0].mean() ** 2 * scaled.var() / len(scaled))


def _shared(training: Foreign, held_out: Foreign) -> int:
    """Rows with the same inputs and outcome. Where training rows repeat each other, that proves nothing."""
    first = training.table.iloc[training.used].drop(columns=list(training.borrowed))
    names = [name for name in first.columns.unique() if name in held_out.table]
    own, later = (
        pd.util.hash_pandas_object(table[names].assign(**{"": part.y}), index=False)
        for table, part in ((first, training), (held_out.table, held_out))
    )
    shared = later.isin(own)
    return int(shared.sum()) if names and shared.mean() > REPEATS * own.duplicated(keep=False).mean() else 0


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
    """Against what the model expects on those rows, since riskier rows raise the loss of a correct model. A
    flexible model expects too little from its own rows, so that alone is no fault in it."""
    name = "held_out"
    if found.rows < LEAST_ROWS:
        return Check(name, "skipped", f"Fewer than {LEAST_ROWS} held-out rows show too little.")
    before, after, guess = (getattr(s, found.measure) for s in (found.training, found.scores, found.baseline))
    measure = "RMSE" if found.measure == "rmse" else found.measure.replace("_", " ")
    what = (
        f"On the {found.rows:,} held-out rows the {measure} is {number(after)}, where the model expects "
        f"{number(found.expected)}; on the training rows it is {number(before)}."
    )
    useless = (
        f" That is no better than the {number(guess)} of ignoring the predictors." if after >= guess else ""
    )
    if found.shared:
        what += (
            f" But {count(found.shared, 'held-out row')} also served in training, which flatters the model."
        )
    if found.shared > found.rows * NOTED_SHIFT:
        return Check(name, "fail", f"{what} Test it on rows that it has not seen.", harms=("predictions",))
    if found.p_value >= ALPHA:
        return Check(
            name,
            "note" if useless or found.shared else "pass",
            f"{what} It is not clearly worse than expected.{useless}",
        )
    if (useless and before < guess) or (after >= WORSE * found.expected and not flexible):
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
    return Check("shift", "note", f"{summary} That is no fault of the model.", terms)


HELD_OUT = Topic(
    "held_out",
    "Held-out error",
    "errors on held-out rows that cannot be vouched for",
    no_refit="Refit on rows like those that it will meet, and test on others.",
)
SHIFT = Topic("shift", "Shift of population", "rows unlike the earlier ones")
