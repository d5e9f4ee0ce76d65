"""What the sections of a report ask of a design."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from regreport.analysis import Analysis
from regreport.core.document import Chart, Fact, Part, Section
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.inference.lead import Kind
from regreport.story.voice import Voice


@dataclass(frozen=True)
class Wording:
    """An answer, in the design's own words. A `figure` takes the place of the lead's."""

    sentences: Sequence[str]
    figure: Figure | None = None
    kind: Kind | None = None


@dataclass(frozen=True)
class Teller:
    """The defaults are those of a model with no design."""

    suits: Callable[[Fit], object] = lambda _: True
    # From the sentences that any other model would give.
    answer: Callable[[Analysis, Voice, list[str]], Wording] = lambda _, __, usual: Wording(usual)
    caveats: Callable[[Analysis, Voice], Sequence[str]] = lambda *_: ()
    # What it must assume to speak of a cause, in place of the warning that it cannot.
    assumptions: Callable[[Analysis, Voice], Sequence[str]] = lambda *_: ()
    modelled: Callable[[Voice], str] = lambda _: ""  # in place of what the model predicts
    facts: Callable[[Analysis, bool], list[Fact] | None] = lambda *_: None
    headline: Callable[[Analysis, Voice], Chart | None] = lambda *_: None
    section: Callable[[Analysis], Section | None] = lambda _: None
    mathematics: Callable[[Analysis], Sequence[Part]] = lambda _: ()
    methods: Callable[[Analysis], str] = lambda _: ""
    script: Callable[[Fit], list[str]] = lambda _: []  # lines that follow X, y and weight
