"""A fit's report, opened by what has changed, with a section that gives the numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from regreport.core.document import (
    Bullets,
    Code,
    Document,
    Finding,
    Findings,
    Paragraph,
    Part,
    Section,
    Table,
    present,
)
from regreport.core.words import cell, cells, count, listing, p_cell, sentences
from regreport.diagnostics.findings import Check
from regreport.diagnostics.thresholds import FEW_ROWS
from regreport.refitting.changes import Move, Since
from regreport.story.audit.validation import most_moved_text
from regreport.story.findings.topics import check_title
from regreport.story.length import shortened
from regreport.story.since.findings import TITLES, changed, changes_of, heading, remarks
from regreport.story.tables import without_empty_columns

SUBJECTS = {
    "answer": "the answer",
    "coefficients": "the coefficients",
    "verdicts": "what the checks find",
    "shift": "the mix of rows",
    "held_out": "how well the saved model predicts",
    "levels": "the levels or columns",
}


def with_changes(document: Document, since: Since, command: str | None, whole: bool = True) -> Document:
    plain, (summary, *rest) = document.audience == "client", document.sections
    opening, others = _opening(since, plain, whole and not plain)
    answer, next_step, *more = summary.parts
    summary = replace(summary, parts=present(*opening, answer, next_step, others, *more))
    details = [_section(since, command)] if whole and not plain else []
    sections = [summary, *details, *rest]
    return replace(document, sections=shortened(sections) if document.audience == "analyst" else sections)


def headline(since: Since) -> str:
    checks, earlier = changes_of(since), since.earlier
    saved = f"the saved result ({earlier.data}, {count(earlier.rows, 'row')})"
    if sure := changed(checks):
        return f"Changed since {saved}: {listing(SUBJECTS[check.name] for check in sure)}."
    if since.same_rows:
        return f"These are the same rows as in {saved}."
    if checks["coefficients"].verdict == "skipped":
        return f"No change shows since {saved}, though the coefficients cannot be tested."
    if (rows := since.fit.dataset.rows_used) < FEW_ROWS:
        return f"No change shows since {saved}, though {count(rows, 'new row')} can show little."
    if any(check.verdict == "note" for check in checks.values()):
        return f"Nothing has clearly changed since {saved}."
    return f"Nothing has changed beyond chance since {saved}."


def _leading(checks: Mapping[str, Check]) -> list[Check]:
    """Beside any change, the reader wants to know of the answer."""
    found = [check for check in checks.values() if check.verdict in ("fail", "note")]
    return [checks["answer"], *found] if found and checks["answer"].verdict == "pass" else found


def _finding(check: Check, is_changed: bool, link: str | None = None) -> Finding:
    word = "Changed" if is_changed else {"note": "Slight", "pass": "Steady"}.get(check.verdict, "Unknown")
    return Finding(
        check.verdict, TITLES.get(check.name) or check_title(check.name), check.summary, word, link
    )


def _opening(since: Since, plain: bool, is_linked: bool) -> tuple[list[Part], Findings]:
    """The headline names every change. All but the first follow the next step, to leave it in view."""
    checks = changes_of(since, plain)
    sure = changed(checks)
    shown = [_finding(check, check in sure, "since" if is_linked else None) for check in _leading(checks)]
    earlier, is_repaired = since.earlier, since.analysis.recommended is not None
    models = sentences(
        is_repaired
        and (
            "That is of the saved model. The answer below is from a repair of it."
            if plain
            else f"That is of the saved formula, {earlier.formula}. The report below is of the model that "
            "the checks recommend for the new rows."
        ),
        earlier.has_recommended
        and not (earlier.is_recommended or plain)
        and "The saved report's own answer came from its recommended model, which --recommended follows.",
    )
    aside = Paragraph(models, "aside") if models else None
    opening = present(Paragraph(headline(since), "lead"), Findings(shown[:1]), aside)
    return opening, Findings(shown[1:], "More on what has changed")


def _section(since: Since, command: str | None) -> Section:
    checks, precedent = changes_of(since), since.earlier.precedent
    method = sentences(
        "The tests take the old rows and the new as independent samples. If the new table holds the old rows "
        "too, they understate a change.",
        precedent.bases
        and f"The saved basis is kept for {listing(precedent.bases)}. regreport fit would learn its own from "
        "these rows, and give other coefficients.",
    )
    parts = present(
        Findings([_finding(check, False) for check in checks.values() if check not in _leading(checks)]),
        Bullets(list(remarks(since))),
        _coefficient_table(since.coefficients),
        _stability_table(since) if since.stability else None,
        Paragraph(method, "aside"),
        Code(command, "To repeat this refit") if command else None,
    )
    return Section("since", "Since the saved result", parts, folded=not changed(checks))


def _coefficient_table(moves: Sequence[Move]) -> Table:
    rows = [
        [
            heading(m),
            *cells([m.before if m.comparable else math.nan, m.after]),
            p_cell(m.p_value),
            p_cell(m.p_adjusted),
        ]
        for m in moves
    ]
    note = "p is that of the difference, and adjusted p is Holm's."
    header = ["Term", "Before", "After", "p", "Adjusted p"]
    return without_empty_columns(Table("since", "Coefficients, then and now", header, rows, note=note))


def _stability_table(since: Since) -> Table:
    rows = [
        [own.term, cell(own.psi, 2), p_cell(own.p_value), most_moved_text(own)] for own in since.stability
    ]
    note = "PSI is the population stability index, which by custom marks a shift from 0.1."
    header = ["Predictor", "PSI", "Adjusted p", "Shares that moved most"]
    return Table("since_predictors", "Predictors, then and now", header, rows, (0, 3), note)
