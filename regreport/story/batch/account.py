"""One model of a batch, in the words that its full report would use."""

from regreport.analysis import Analysis
from regreport.batches.member import Account, Wording
from regreport.core.words import capitalized
from regreport.story.answer.caveats import doubting
from regreport.story.answer.whole import Answer, answer_of
from regreport.story.findings.checks import fault_clause

MOST_FAULTS = 3


def account_of(analysis: Analysis) -> Account:
    answer = answer_of(analysis)
    wordings = map(_wording, (answer, answer_of(analysis, plain=True)))
    return Account(answer.rating, _why(analysis, answer), answer.withheld, *wordings)


def _wording(answer: Answer) -> Wording:
    return Wording(answer.text, answer.doubts, answer.warnings)


def _why(analysis: Analysis, answer: Answer) -> str:
    if answer.rating == "yes":
        return ""
    failed = [check for check in doubting(analysis) if check.verdict == "fail"]
    if failed and not answer.withheld:
        clauses = "; ".join(fault_clause(analysis.evidence, check) for check in failed[:MOST_FAULTS])
        is_name = clauses.startswith(tuple(analysis.fit.dataset.columns))
        return f"{clauses if is_name else capitalized(clauses)}."
    has_number = answer.estimate is not None or answer.p_value is not None
    return next(iter(answer.caveats if has_number else ()), answer.text)
