"""An audit's opening: the opinion, and the numbered findings behind it."""

from __future__ import annotations

from regreport.auditing.case import (
    CONDITIONAL,
    DISQUALIFYING,
    FIT,
    NOT_FIT,
    Case,
    calls_for_action,
    opinion_of,
)
from regreport.auditing.phrases import region_name
from regreport.core.document import Bullets, Finding, Findings, Paragraph, Part
from regreport.core.words import count, listing, only_if, sentences
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import steps_text
from regreport.story.findings.topics import check_title, topic
from regreport.story.sections.opening import opening_blocks

MOST_CONDITIONS = 3
REMEDIES = {
    "calibration": "Recalibrate the predictions before using their level.",
    "shift": "Monitor the model on the new population.",
    "linearity": "Refit with a term for the pattern named.",
    "outliers": "Check the rows named for errors of entry.",
    "constant_variance": "Do not use one margin of error for all rows.",
    "independence": "Allow for the dependence before quoting intervals.",
}
LEADS = {FIT: "Fit for use", CONDITIONAL: "Fit for use, with conditions", NOT_FIT: "Not fit for use"}
TITLES = {"linearity": "Curvature", "unused_columns": "Other columns"}


def title_of(case: Case, name: str) -> str:
    return check_title(name) if case.analysis else TITLES.get(name) or check_title(name)


def _remedy(case: Case, check: Check) -> str:
    if check.name == "regions":
        examination = case.examination
        places = (
            region_name(examination.predictions, region) for region in examination.regions if region.matters
        )
        return f"Correct the model, or do not use it, where {listing(places, 3, 'or')}."
    if check.name == "response_type" and check.terms:
        return f"Find out whether {check.terms[0]} marks unfinished times. If it does, use a survival model."
    recommended = case.analysis and case.analysis.repairs.recommended
    if (
        recommended
        and check.name in recommended.checks
        and recommended.checks[check.name].verdict != "fail"
        and not (case.tested and check.name == "calibration")
    ):
        return f"Refit with {steps_text(recommended.repairs, 3)}."
    return REMEDIES.get(check.name) or topic(check.name).no_refit or "Correct this and refit."


def _findings(case: Case) -> list[Check]:
    """The gravest first."""
    found = [check for check in case.checks.values() if check.verdict in ("fail", "note")]
    return sorted(found, key=lambda check: (check.verdict != "fail", check.name not in DISQUALIFYING))


def _is_of_training(case: Case, check: Check) -> bool:
    """Whether its figures are of other rows than the held-out ones that the opening counts."""
    return bool(case.tested and case.analysis and case.analysis.checks.get(check.name) is check)


def opinion_blocks(case: Case) -> list[Part]:
    opinion, dataset = opinion_of(case), case.examination.predictions.dataset
    acted = [check for check in _findings(case) if calls_for_action(check)]
    own = (
        {} if case.is_censored or case.examination.predictions.outcome.classes else {"calibration": "a bias"}
    )
    own |= {c.name: "times that may be unfinished" for c in acted if c.name == "response_type" and c.terms}
    why = listing((own.get(check.name) or topic(check.name).cause for check in acted), 4)
    why = f"the checks found {why}" if why else "no check found a fault"
    fitted = ", to which the model was fitted" if case.analysis and not case.tested else ""
    ranking, obstacle = case.review.discrimination, not case.analysis and case.examination.obstacle
    basis = sentences(
        f"This rests on {count(dataset.rows_used, 'held-out row' if case.tested else 'row')}{fitted}.",
        ranking and f"The AUC is {ranking.auc:.3f}, and the Gini {ranking.gini:.3f}.",
        obstacle and f"Little else could be checked. {obstacle}",
    )
    steps = list(dict.fromkeys(_remedy(case, check) for check in acted))
    if obstacle:
        steps.append(
            "Use it to rank or to classify only: nothing here vouches for a probability."
            if case.examination.predictions.outcome.classes
            else "Audit it on more rows."
        )
    step: Part = (
        Bullets(steps[:MOST_CONDITIONS])
        if steps
        else Paragraph("Use it on cases like these, and audit it again as new outcomes arrive.")
    )
    return opening_blocks([Paragraph(f"{LEADS[opinion]}: {why}.", "lead"), Paragraph(basis)], [step])


def numbered_findings(case: Case, linked: bool = True) -> Findings:
    items = [
        Finding(
            check.verdict,
            f"{place}. {title_of(case, check.name)}"
            + (", on the training rows" if _is_of_training(case, check) else ""),
            check.summary + (f" Remedy: {_remedy(case, check)}" if calls_for_action(check) else ""),
            link=f"check-{check.name}" if linked else None,
        )
        for place, check in enumerate(_findings(case), 1)
    ]
    return Findings(items, "Findings")


def scope_of(case: Case) -> Bullets:
    def titles(skipped: bool) -> list[str]:
        return [
            title_of(case, c.name).lower()
            for c in case.checks.values()
            if (c.verdict == "skipped") == skipped
        ]

    request, untested = case.request, titles(True)
    untested += only_if(not case.review.stability, "stability (no earlier sample)")
    untested += only_if(request.challenger is None, "a challenger")
    lines = [
        f"Tested: {listing(titles(False), 20)}.",
        (f"Not tested: {listing(untested, 20)}." if untested else ""),
    ]
    return Bullets(list(filter(None, lines)), "Scope")
