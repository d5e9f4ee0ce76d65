"""The answer that the page, the terminal, the paragraphs and the JSON result all read."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from regreport.analysis import Analysis
from regreport.core.threads import one_thread
from regreport.inference.lead import Kind, contradicting
from regreport.story.answer.breakdown import parts_sentence
from regreport.story.answer.caveats import (
    assumes_amount,
    caveats_of,
    doubting,
    is_untested,
    obstacle,
    unconfirmed,
    warnings_of,
)
from regreport.story.answer.sentences import lead_sentences, longer_step, remarks
from regreport.story.answer.stability import decided_by_rows, support
from regreport.story.designs.base import Wording
from regreport.story.designs.catalogue import teller_of
from regreport.story.findings.trust import BEYOND_REPAIR, OF_ANSWER
from regreport.story.voice import Voice


@dataclass(frozen=True)
class Answer:
    """A number is None where it is withheld, or the answer is a test."""

    model: Literal["asked", "recommended"]
    variable: str | None
    term: str | None
    by: str | None
    kind: Kind
    estimate: float | None
    conf_low: float | None
    conf_high: float | None
    p_value: float | None
    rating: Literal["yes", "caution", "no"]
    sentences: tuple[str, ...]
    support: str  # what other analyses say in its favour
    doubts: tuple[str, ...]  # about the model
    warnings: tuple[str, ...]  # about the data, or the fitting
    withheld: bool

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def caveats(self) -> list[str]:
        return [*self.doubts, *self.warnings]

    def to_json(self) -> dict[str, Any]:
        own = {k: v for k, v in vars(self).items() if k not in ("sentences", "support", "doubts", "warnings")}
        return own | {"text": self.text, "caveats": self.caveats}

    def __getitem__(self, key: str) -> Any:
        return self.to_json()[key]

    def __str__(self) -> str:
        return " ".join([self.text, *self.caveats])


def face_value(analysis: Analysis) -> str:
    """The answer's text alone, which needs no other analysis or cross-check. Empty where it is withheld."""
    voice = Voice(analysis.view)
    return "" if obstacle(analysis, voice) else " ".join(filter(None, _wording(analysis, voice).sentences))


@one_thread()
def _wording(analysis: Analysis, voice: Voice) -> Wording:
    usual = [
        *lead_sentences(analysis, voice),
        *remarks(voice, analysis.lead),
        longer_step(analysis, voice),
        parts_sentence(analysis, voice),
    ]
    return teller_of(analysis.fit).answer(analysis, voice, usual)


@one_thread()
def answer_of(analysis: Analysis, plain: bool = False, paper: bool = False) -> Answer:
    """Of this very model. `plain` and `paper` change the words alone."""
    lead, voice = analysis.lead, Voice(analysis.view, plain, paper)
    reason = obstacle(analysis, voice)
    told = Wording([reason]) if reason else _wording(analysis, voice)
    figure = told.figure or lead.figure
    estimate, low, high, chance = (
        value if math.isfinite(value) and not reason else None
        for value in (figure.estimate, figure.conf_low, figure.conf_high, figure.p_value)
    )
    ratings = {trust.rating for trust in analysis.answer_trust if trust.aspect in OF_ANSWER}
    is_missing = lead.variable is not None and estimate is None and lead.kind != "test"
    is_unsound = bool(reason) or is_missing or "no" in ratings or analysis.cross_check.disagrees
    is_unsound = is_unsound or (not told.figure and bool(contradicting(analysis.view, lead)))
    has_numbers = not (reason or told.figure)
    decided = decided_by_rows(analysis, voice) if has_numbers and not analysis.without_codes else ""
    is_open = is_untested(analysis) or assumes_amount(analysis) or unconfirmed(analysis)
    is_sound = ratings == {"yes"} and not (decided or is_open or doubting(analysis))
    # That other analyses agree says nothing of a fault which they all share.
    is_shared = any(
        c.name == "independence" or (c.name in BEYOND_REPAIR and c.terms) for c in doubting(analysis)
    )
    return Answer(
        "recommended" if analysis.origin else "asked",
        lead.variable,
        figure.term or None,
        ", ".join(lead.by) or None,
        told.kind or lead.kind,
        estimate,
        low,
        high,
        chance,
        "no" if is_unsound else "yes" if is_sound else "caution",
        tuple(filter(None, told.sentences)),
        ""
        if is_unsound or is_shared or decided or is_untested(analysis)
        else support(voice, lead, analysis.variants),
        tuple(filter(None, [decided, *caveats_of(analysis, voice, has_numbers)])),
        tuple(warnings_of(analysis, not voice.advises)),
        bool(reason),
    )
