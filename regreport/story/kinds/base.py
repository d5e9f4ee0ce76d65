"""What the sections of a report ask of a kind of response."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from regreport.analysis import Analysis
from regreport.core.document import Audience, Chart, Fact, Section, Table, Tone
from regreport.diagnostics.findings import Remedy
from regreport.inference.fit import Fit


@dataclass(frozen=True)
class Narrator:
    facts: Callable[[Analysis], list[Fact]]
    plain_facts: Callable[
        [Analysis, Analysis], list[Fact]
    ]  # for a client: of the user's model, and the one shown
    sentences: Callable[[Analysis, int], list[str]]  # on the effects, about this many
    headline: Callable[[Analysis], Chart]
    sections: Callable[[Analysis, Audience], list[Section]]
    before_after: Callable[[Analysis, Remedy, str], Chart | None]
    compared: Mapping[str, str]  # the scores by which repairs are compared, and their headings
    compared_note: Callable[[Fit], str]
    curve: Callable[[Fit, str, Tone], Chart | None] = lambda *_: None
    effects_table: Callable[[Analysis], Table | None] = lambda _: None
    accuracy_table: Callable[[Fit], Table | None] = lambda _: None
