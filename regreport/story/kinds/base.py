"""What the sections of a report ask of a kind of response."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from regreport.analysis import Analysis
from regreport.core.document import Audience, Chart, Fact, Section, Table, Tone
from regreport.diagnostics.findings import Remedy
from regreport.inference.fit import Fit


@dataclass(frozen=True)
class Narrator:
    facts: Callable[[Analysis], list[Fact]]
    plain_facts: Callable[[Analysis], list[Fact]]  # for a client
    # On the effects of these predictors: about this many, and whether in plain words.
    sentences: Callable[[Analysis, int, bool, Collection[str]], list[str]]
    headline: Callable[[Analysis, bool], Chart]
    sections: Callable[[Analysis, Audience], list[Section]]
    before_after: Callable[[Analysis, Remedy, str], Chart | None]
    compared: Mapping[str, str]  # the scores by which repairs are compared, and their headings
    compared_note: Callable[[Fit], str]
    curve: Callable[[Fit, str, Tone], Chart | None] = lambda *_: None
    effects_table: Callable[[Analysis], Table | None] = lambda _: None
    accuracy_table: Callable[[Fit], Table | None] = lambda _: None
