"""What a censored response changes in the answer, its caveats and the methods."""

from regreport.analysis import Analysis
from regreport.core.words import percent
from regreport.inference.events.curves import times_family
from regreport.story.answer.sentences import lead_sentences, remarks
from regreport.story.designs.base import Teller, Wording
from regreport.story.events.sentences import answer_caveats, answer_sentences
from regreport.story.events.tobit import with_uncensored
from regreport.story.findings.times import when
from regreport.story.voice import Voice


def _answer(analysis: Analysis, voice: Voice, _: list[str]) -> Wording:
    reworded = answer_sentences if voice.fit.family.kind == "events" else with_uncensored
    return Wording(
        [*reworded(analysis, voice, lead_sentences(analysis, voice)), *remarks(voice, analysis.lead)]
    )


def _methods(analysis: Analysis) -> str:
    fit, statistics = analysis.fit, analysis.fit.statistics
    return (
        f"The event ({times_family(fit).event_name}) occurred in {statistics.events:,} rows "
        f"({percent((statistics.events or 0) / fit.dataset.rows_used)}), and the others were censored. "
        f"Adjusted survival and restricted mean times at {when(fit)} are averages of the rows' predicted "
        "curves."
    )


TIMED = Teller(
    suits=lambda fit: fit.family.kind == "events",
    answer=_answer,
    caveats=lambda analysis, _: answer_caveats(analysis.fit),
    methods=_methods,
)
LIMITED = Teller(suits=lambda fit: fit.family.is_censored, answer=_answer)
