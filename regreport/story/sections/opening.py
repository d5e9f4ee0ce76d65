"""The two blocks that open a page: the answer, and what to do next."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from regreport.analysis import Analysis
from regreport.core.document import Bullets, Finding, Findings, Paragraph, Part, Section, Verdict, present
from regreport.core.words import count, sentences
from regreport.diagnostics.naming import steps_text
from regreport.story.answer.caveats import CHOSEN, doubting, open_question, survival_remedy
from regreport.story.answer.whole import Answer
from regreport.story.findings.checks import fault_clause
from regreport.story.findings.topics import left_sentence, topic
from regreport.story.findings.trust import OF_ANSWER, is_no_better_than_guessing, opposed

MOST_FAULTS, LONGEST_FORMULA = 3, 160
ROOM = 900  # the characters of an answer and its caveats that leave the next step on the first screen
RATINGS: Mapping[str, tuple[Verdict, str]] = {
    "yes": ("pass", "Sound"),
    "caution": ("note", "With care"),
    "no": ("fail", "Unreliable"),
    "unknown": ("skipped", "Unknown"),
}
USES = {
    "yes": "Report this answer.",
    "caution": "Report this answer with its caveats.",
    "no": "Do not report this answer as it stands.",
}
INCONCLUSIVE = "It does not show that there is no effect."


def opening_blocks(answer: Sequence[Part], next_step: Sequence[Part]) -> list[Part]:
    return [Section("answer", "Answer", answer), Section("next-step", "Next step", next_step)]


def opening(answer: Answer, source: str, next_step: Sequence[Part]) -> list[Part]:
    """Caveats stand beside the answer as far as there is room, and the rest follow the next step."""
    first, *rest = answer.sentences
    verdict, word = RATINGS[answer.rating]
    used = accumulate(map(len, answer.doubts), initial=len(answer.text) + len(answer.support))
    near = sum(total <= ROOM for total in list(used)[1:])
    sound = "No check found anything against it." if answer.rating == "yes" else ""
    parts = present(
        Paragraph(first, "lead"),
        Paragraph(sentences(*rest)) if rest else None,
        Findings([Finding(verdict, source, answer.support or sound, word)]),
        Bullets(answer.doubts[:near]),
    )
    return [
        *opening_blocks(parts, next_step),
        Bullets(answer.doubts[near:], "More caveats" if near else "Caveats"),
        *(Paragraph(text, "warning") for text in answer.warnings),
    ]


def is_shown(analysis: Analysis, name: str) -> bool:
    """With a focus, a fault that touches only the ranges of predictions is left to its own section."""
    harms = analysis.checks[name].harms
    is_of_ranges = harms == ("ranges",) if harms else name in ("normality", "constant_variance")
    return not (analysis.focus and is_of_ranges)


def faults_clause(analysis: Analysis, names: Sequence[str]) -> str:
    """Completes "The model ..."."""
    checks = [analysis.checks[name] for name in names]
    # What touches only the ranges comes last, and is the first to go unnamed.
    checks.sort(key=lambda check: not set(check.harms) & set(OF_ANSWER))
    clauses = [fault_clause(analysis.evidence, check) for check in checks]
    if names[MOST_FAULTS + 1 :]:
        clauses[MOST_FAULTS:] = [f"and {len(names) - MOST_FAULTS} more"]
    which = ": " if len(names) == len(analysis.failed) else ", among them: "
    failed = count(len(analysis.failed), "check") if analysis.failed[1:] else "one check"
    return f"fails {failed}{which}{'; '.join(clauses)}"


def replaced_clause(typed: Analysis, names: Sequence[str]) -> str:
    """Why another model is recommended. Completes "The model as typed ..."."""
    regains = typed.repairs.recommended.regains if typed.repairs.recommended else ""
    return ". It also ".join(filter(None, [faults_clause(typed, names) if names else "", regains]))


def is_inconclusive(analysis: Analysis, answer: Answer) -> bool:
    return answer.rating != "no" and (answer.p_value or 0) >= analysis.fit.options.alpha


def _what_to_do(analysis: Analysis, is_advised: bool = False) -> str:
    """About the faults that condemn an answer. `is_advised` where their usual advice has been given."""
    grave = [check.name for check in doubting(analysis) if check.verdict == "fail"]
    wider = next((v.fit for v in analysis.variants if v.fit and v.adds_pattern), None)
    if "linearity" in grave and wider and len(formula := wider.design.formula.text) <= LONGEST_FORMULA:
        return f"To follow the pattern, fit {formula}{' with the same options' if analysis.origin else ''}."
    return "" if is_advised else sentences(*(topic(name).no_refit for name in grave[:2]))


def _what_is_left(analysis: Analysis) -> str:
    if grave := [check.name for check in doubting(analysis) if check.name in analysis.failed]:
        return left_sentence(grave, analysis.typed.failed)
    return "No check that bears on this answer then fails." if analysis.failed else "No check then fails."


def next_step_parts(analysis: Analysis, answer: Answer) -> list[Part]:
    # A sound answer may still be about the bulk of the rows, or those without gaps.
    is_qualified = answer.rating == "yes" and set(answer.doubts) - {CHOSEN}
    typed, use = analysis.typed, USES["caution" if is_qualified else answer.rating]
    shown = tuple(name for name in typed.failed if is_shown(typed, name))
    if answer.withheld:
        use = "Do not report this model's estimates."
    elif opposed(analysis.variants):
        use = "Do not report this answer until you know which of the two analyses suits your question."
    elif answer.rating != "no" and (column := open_question(analysis)):
        use = f"Settle the question about {column} before you report this answer."
    elif answer.rating != "no" and answer.warnings:
        what = "warnings" if answer.warnings[1:] else "warning"
        caveats = " with its caveats" if use == USES["caution"] else ""
        use = f"Read the {what} below, then report this answer{caveats}."
    use = sentences(use, is_inconclusive(analysis, answer) and INCONCLUSIVE)
    if (remedy := survival_remedy(analysis)) and "response_type" in analysis.checks:
        text = f"If any had not ended, set this answer aside and fit {remedy.fit.design.formula.text}."
        link = f"repair-{[own is remedy for own in typed.repairs.remedies].index(True) + 1}"
        return [
            Paragraph(use),
            Findings([Finding("note", "Times that may be unfinished", text, "Question", link)]),
        ]
    if recommended := typed.repairs.recommended:
        faults = f"The model as typed {replaced_clause(typed, shown or typed.failed)}."
        text = sentences(
            f"It uses {steps_text(recommended.repairs)}.",
            (typed.failed or analysis.failed) and _what_is_left(analysis),
            _what_to_do(analysis) if answer.rating == "no" else not analysis.focus and recommended.gain,
        )
        is_short = doubting(analysis) and answer.rating == "no"
        title = "The best repair found is not enough" if is_short else "The recommended model"
        return [
            Paragraph(sentences(use, faults)),
            Findings([Finding("note" if is_short else "pass", title, text, "Repair", "repairs")]),
        ]
    if any(check.verdict == "fail" and check.name in typed.failed for check in doubting(analysis)):
        text = sentences(use, f"Your model {faults_clause(typed, shown)}.")
        advised = sentences(typed.repairs.summary, _what_to_do(analysis, is_advised=True))
        advice = Finding("note", "No model is recommended", advised, "No repair", "repairs")
        return [Paragraph(text), Findings([advice] if advice.text else [])]
    if shown and answer.rating == "no":
        status = f"Your model {faults_clause(typed, shown)}."
    elif shown:
        status = (
            f"Your model {faults_clause(typed, shown)}. That does not change this answer, so the model "
            "stands."
        )
    elif typed.failed:
        status = "No check that bears on it failed."
    else:
        status = _what_to_do(analysis) if answer.rating == "no" else "Your model fails no check."
    is_idle = not analysis.focus and is_no_better_than_guessing(analysis.fit)
    return [
        Paragraph(
            sentences(
                use, status, "It predicts no better than it would with no predictors." if is_idle else ""
            )
        )
    ]
