"""What the sections of a report ask of a kind of response."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from regreport.analysis import Analysis
from regreport.core.document import Chart, Fact, Section, Table, Tone
from regreport.diagnostics.findings import Remedy
from regreport.families.scoring import Scores
from regreport.inference.accuracy import Accuracy
from regreport.inference.fit import Fit


@dataclass(frozen=True)
class Narrator:
    facts: Callable[[Analysis, bool], list[Fact]]  # and whether for a client
    # On the effects of these predictors: about this many, and whether in plain words.
    sentences: Callable[[Analysis, int, bool, Collection[str]], list[str]]
    headline: Callable[[Analysis, bool], Chart]
    sections: Callable[[Analysis], list[Section]]
    mathematics: Callable[[Fit], Section | None]  # of its likelihood, for a student
    before_after: Callable[[Analysis, Remedy, str], Chart | None]
    compared: Mapping[str, str]  # the scores by which repairs are compared, and their headings
    compared_note: Callable[[Fit], str]
    curve: Callable[[Fit, str, Tone], Chart | None] = lambda *_: None
    effects_table: Callable[[Analysis], Table | None] = lambda _: None
    accuracy_table: Callable[[Fit], Table | None] = lambda _: None


def accuracy_rows(
    accuracy: Accuracy, baseline: str, told: Callable[[Scores], Sequence[str]]
) -> list[list[str]]:
    """`baseline` names the prediction that uses no predictor."""
    entries = {
        "The model, on the rows it was fitted to": accuracy.all_rows,
        "The model, on held-out rows": accuracy.cross_validated,
        f"{baseline}, on held-out rows": accuracy.baseline,
    }
    return [[name, *told(scores)] for name, scores in entries.items()]


def ranking_fact(label: str, value: float) -> Fact:
    """Of an AUC or a concordance."""
    return Fact(label, ranking_text(value), "0.5 is guessing, 1 is a perfect ranking")


def ranking_text(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.3f}"
