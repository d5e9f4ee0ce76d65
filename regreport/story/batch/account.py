"""One model of a batch, in the words that its full report would use."""

from regreport.analysis import Analysis
from regreport.batches.member import Account, Wording
from regreport.story.answer.caveats import doubting
from regreport.story.answer.sizes import in_points
from regreport.story.answer.whole import Answer, answer_of
from regreport.story.effects.phrases import mean_name
from regreport.story.findings.topics import causes_text, topic
from regreport.story.voice import Voice

MOST_FAULTS = 3


def account_of(analysis: Analysis) -> Account:
    answer = answer_of(analysis)
    wordings = map(_wording, (answer, answer_of(analysis, plain=True)))
    return Account(answer.rating, _why(analysis, answer), answer.withheld, _mean(analysis), *wordings)


def _mean(analysis: Analysis) -> str:
    """In words that many responses can share."""
    fit = analysis.view
    if fit.family.kind == "events":
        return mean_name(Voice(fit))
    return "the probability" if in_points(fit) else f"the {fit.family.centre}"


def _wording(answer: Answer) -> Wording:
    return Wording(answer.text, answer.doubts, answer.warnings)


def _why(analysis: Analysis, answer: Answer) -> str:
    if answer.rating == "yes":
        return ""
    failed = [check for check in doubting(analysis) if check.verdict == "fail"]
    if failed and not answer.withheld:
        briefs = filter(None, (topic(check.name).brief(analysis.evidence, check) for check in failed))
        detail = "; ".join(list(briefs)[:MOST_FAULTS])
        return f"It fails for {causes_text(check.name for check in failed)}{f': {detail}' if detail else ''}."
    has_number = answer.estimate is not None or answer.p_value is not None
    return next(iter(answer.caveats if has_number else ()), answer.text)
