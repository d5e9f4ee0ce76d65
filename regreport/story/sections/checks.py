"""One subsection for each check, and a list of what no check could see."""

from collections.abc import Callable, Iterable

from regreport.analysis import Analysis
from regreport.core.document import Audience, Bullets, Finding, Findings, Paragraph, Part, Section, present
from regreport.core.words import count, sentences
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import check_summary
from regreport.story.designs.catalogue import teller_of
from regreport.story.findings.checks import figures_of
from regreport.story.findings.families import words_of
from regreport.story.findings.topics import check_title
from regreport.story.sections.summary import scorecard
from regreport.story.sections.textbook import textbook_section
from regreport.story.voice import Voice

MEANINGS = {
    "fail": "Fail marks a cause that changes estimates, intervals or predictions.",
    "explained": "Explained marks a symptom that goes away when another fault is repaired.",
    "note": "Note marks something worth knowing that does not call for a repair.",
    "pass": "Pass means that no sign of the problem was found, which does not prove that there is none.",
}


def checks_section(analysis: Analysis, audience: Audience = "analyst") -> Section:
    made = [check for check in analysis.checks.values() if check.verdict != "skipped"]
    verdicts, dataset = [check.verdict for check in made], analysis.fit.dataset
    model = "the recommended model" if analysis.origin else "this model"
    opening = sentences(
        f"Of {count(len(made), 'check')} of {model}, {verdicts.count('fail') or 'none'} failed."
        if made
        else "No check could be made.",
        analysis.origin
        and dataset.sampled
        and f"They were made on a sample of {len(dataset.sample):,} rows.",
        *(text for verdict, text in MEANINGS.items() if verdict in verdicts),
    )
    parts = present(Paragraph(opening), scorecard(analysis, linked=False) if analysis.focus else None)
    return Section("checks", "Checks", [*parts, *(check_section(analysis, c, audience) for c in made)])


def check_section(analysis: Analysis, check: Check, audience: Audience) -> Section:
    is_failed = check.verdict == "fail"
    parts = present(
        Paragraph(check_summary(analysis.fit, check)),
        _repair_for(analysis, check.name) if is_failed else None,
        *figures_of(analysis.evidence, check.name, analysis.checks),
        textbook_section(analysis, check, audience),
    )
    return Section(f"check-{check.name}", check_title(check.name), parts, check.verdict, folded=not is_failed)


def _repair_for(analysis: Analysis, name: str) -> Findings | None:
    """The repair that clears a check: the recommended one if it does, else the one that leaves the least."""
    repairs = analysis.repairs
    found = [(place, r) for place, r in enumerate(repairs.remedies, 1) if name in r.clears]
    if not found:
        return None
    place, remedy = min(found, key=lambda pair: (pair[1] is not repairs.chosen, len(pair[1].leaves)))
    is_chosen = remedy is repairs.chosen
    text = f"It clears this check, {'and is' if is_chosen else 'but is not'} recommended."
    return Findings(
        [Finding("pass" if is_chosen else "note", remedy.title, text, "Repair", f"repair-{place}")]
    )


def skipped_findings(checks: Iterable[Check], title_of: Callable[[str], str] = check_title) -> Findings:
    """Those that were skipped for one reason share a line."""
    skipped: dict[str, list[str]] = {}
    for check in checks:
        if check.verdict == "skipped":
            skipped.setdefault(check.summary, []).append(title_of(check.name))
    return Findings([Finding("skipped", "; ".join(titles), reason) for reason, titles in skipped.items()])


def unchecked_section(analysis: Analysis) -> Section:
    parts: list[Part] = [
        skipped_findings(analysis.checks.values()),
        Bullets(blind_spots(analysis), "What no check of a fit can see"),
    ]
    return Section("unchecked", "What could not be checked", parts, folded=True)


def blind_spots(analysis: Analysis) -> list[str]:
    fit, spots = analysis.fit, list[str]()
    if predictors := fit.design.formula.predictors:
        spots += teller_of(fit).assumptions(analysis, Voice(analysis.view)) or [
            "Cause and effect. Something that is not in the model may drive both the outcome and "
            f"{predictors[0] if len(predictors) == 1 else 'a predictor'}, or the influence may run the "
            "other way.",
            "Errors in measuring the predictors, which distort the effects and leave no trace in the fit.",
        ]
    if own := words_of(fit.family).blind_spot:
        spots.append(own)
    dropped = ", including those left out of the fit" if fit.dataset.rows_dropped else ""
    spots.append(
        f"Whether these rows stand for the cases that you care about{dropped}. The results may not hold at "
        "other times, in other places or beyond the range of this data."
    )
    if not (fit.options.cluster or fit.design.groups):
        spots.append(
            "Rows that belong together, such as repeat measurements of one person or site. If there are such "
            "groups, the ranges are probably too narrow."
        )
    return spots
