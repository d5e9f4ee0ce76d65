"""The repairs that were tried, how they compare, and the model that is recommended."""

from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.document import (
    Audience,
    Bullets,
    Cell,
    Chart,
    Finding,
    Findings,
    Paragraph,
    Part,
    Section,
    Table,
    present,
)
from regreport.core.words import capitalized, cell, cells, count, only_if, sentences
from regreport.diagnostics.findings import Recommendation, Remedy
from regreport.diagnostics.naming import rows_text
from regreport.inference.fit import Fit
from regreport.inference.pooling import pooled
from regreport.inference.quantities import in_quantities
from regreport.story.answer.caveats import survival_answer
from regreport.story.answer.whole import face_value
from regreport.story.effects.estimates import intervals_chart
from regreport.story.effects.phrases import has_ranges
from regreport.story.findings.topics import check_title, check_words
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.sections.box_cox import box_cox_chart
from regreport.story.sections.checks import check_section
from regreport.story.sections.coefficients import coefficients_part, coefficients_section
from regreport.story.sections.methods import refit_code
from regreport.story.sections.opening import replaced_clause
from regreport.story.sections.unusual import unusual_section
from regreport.story.tables import AS_TYPED, RECOMMENDED, of_model, without_empty_columns

MOST_COMPARED = 30


def origin_section(analysis: Analysis, audience: Audience) -> Section:
    """On the recommended model's page: the faults of the one that was typed, and the way from it."""
    typed = analysis.origin
    assert typed and typed.repairs.recommended and typed.repairs.chosen
    recommended = typed.repairs.recommended
    checks = [c for c in typed.checks.values() if c.verdict != "skipped"]
    opening = f"The model as typed, {typed.fit.design.formula.text}, {replaced_clause(typed, typed.failed)}."
    failed = [check_section(typed, check, audience) for check in checks if check.verdict == "fail"]
    if "outliers" in typed.failed and (unusual := unusual_section(typed)):
        failed.append(replace(unusual, folded=True))
    # A student also gets the evidence of the checks that passed.
    passed = [
        check_section(typed, c, audience) for c in checks if c.verdict != "fail" and audience == "student"
    ]
    own = present(
        Paragraph(f"Taken at face value, it says: {text}") if (text := face_value(typed)) else None,
        *(coefficients_section(typed).parts if audience == "student" else [coefficients_part(typed.fit)]),
        *passed,
    )
    repair = present(
        Paragraph(recommended.summary),
        *refit_code(typed, analysis.fit),
        _before_after(typed, typed.repairs.chosen, 1) if typed.repairs.are_searched else None,
        _changes(typed.fit, recommended),
    )
    parts: list[Part] = [
        Paragraph(opening),
        *of_model(failed, AS_TYPED, "typed-"),
        Section("repair-1", "The repair", repair),
        *_tried(typed, 1),
        *of_model(
            [Section("estimates", "The estimates of the model as typed", own, folded=True)],
            AS_TYPED,
            "typed-",
        ),
    ]
    return Section("repairs", "What was wrong with the model as typed", parts)


def repairs_sections(analysis: Analysis) -> list[Section]:
    """On the page of a model that stands, or is audited. Nothing when no check fails."""
    repairs, size = analysis.repairs, len(analysis.repairs.remedies)
    opening = sentences(
        size and f"{count(size, 'repair')} {'was' if size == 1 else 'were each'} fitted and checked again.",
        repairs.summary,
    )
    sections = [Section("repairs", "Repairs", [Paragraph(opening), *_tried(analysis)])] if opening else []
    return [*sections, _recommended(analysis, repairs.recommended)] if repairs.recommended else sections


def _tried(analysis: Analysis, skipped: int = 0) -> list[Part]:
    """The repairs side by side, then each after the first few."""
    repairs = analysis.repairs
    if not repairs.remedies:
        return []
    transform = next((remedy for remedy in repairs.remedies if remedy.kind == "transform"), None)
    profile = box_cox_chart(analysis) if transform else None
    compared = present(_comparison(analysis), _with_and_without(analysis), profile)
    parts: list[Part] = []
    if any(remedy.kind != "survival" for remedy in repairs.remedies):
        parts.append(
            Section("repairs-compared", "The repairs compared", compared, folded=bool(repairs.recommended))
        )
    for place, remedy in list(enumerate(repairs.remedies, 1))[skipped:]:
        text = sentences(
            f"It clears the {'checks' if remedy.clears[1:] else 'check'} on {check_words(remedy.clears)}."
            if remedy.clears
            else "It clears no check.",
            f"The model then fails on {check_words(remedy.leaves)}."
            if remedy.leaves
            else "No check fails after it.",
            remedy.remark,
        )
        evidence = [_before_after(analysis, remedy, place)]
        if remedy.kind == "survival":
            other = Analysis(remedy.fit)
            text = sentences(
                survival_answer(other, False),
                remedy.leaves and f"That model fails on {check_words(remedy.leaves)}.",
                remedy.remark,
            )
            evidence = [replace(narrator_of(remedy.fit).headline(other, False), key=f"repair-{place}")]
        body = present(Paragraph(text), *evidence, refit_code(analysis, remedy.fit)[0])
        parts.append(Section(f"repair-{place}", _title(analysis, remedy), body, folded=True))
    return parts


def _title(analysis: Analysis, remedy: Remedy) -> str:
    return f"{remedy.title} (recommended)" if remedy is analysis.repairs.chosen else remedy.title


def _before_after(analysis: Analysis, remedy: Remedy, place: int) -> Chart | None:
    fit, key = analysis.fit, f"repair-{place}"
    keeps_residuals = remedy.kind in ("errors", "ridge", "mixed", "did") or (
        remedy.kind == "serial" and not fit.options.time
    )
    chart = (
        intervals_chart(analysis.evidence.on_sample, remedy.fit, key)
        if keeps_residuals
        else narrator_of(fit).before_after(analysis, remedy, key)
    )
    after = f"the {RECOMMENDED}" if remedy is analysis.repairs.chosen else f"with {remedy.phrase}"
    return chart and replace(chart, title=f"{chart.title} (the {AS_TYPED}, and {after})")


def _changes(typed: Fit, recommended: Recommendation) -> Part | None:
    if recommended.changes:
        return Bullets(recommended.changes, "Conclusions that the repair changes")
    tested = " or the significance" if has_ranges(typed) and has_ranges(recommended.fit) else ""
    text = f"No conclusion about the direction{tested} of an effect changes."
    return Paragraph(text) if typed.design.formula.predictors else None


def _comparison(analysis: Analysis) -> Table:
    fit, repairs = analysis.fit, analysis.repairs
    entries = [(capitalized(AS_TYPED), repairs.original, analysis.failed)] if repairs.original else []
    chosen = len(entries) if repairs.chosen else None
    entries += [
        (_title(analysis, r), r.performance, r.leaves) for r in repairs.remedies if r.kind != "survival"
    ]
    narrator, rows = narrator_of(fit), []
    for name, found, failing in entries:
        scores = [getattr(found.scores, key) for key in narrator.compared]
        shares = [found.coverage, *found.coverage_by_third] if found.coverage_by_third else []
        covered = [Cell(f"{share:.0%}" if share >= 0 else "–", share) for share in shares]
        rows.append(
            [
                name,
                *cells(scores + only_if(shares, found.log_density, found.interval_score), 4),
                *covered,
                check_words(failing) or "none",
            ]
        )
    note = sentences(
        f"All on the same held-out rows{' of the sample' if fit.dataset.sampled else ''}, by "
        f"{repairs.folds}. {narrator.compared_note(fit)}",
        repairs.recommended
        and repairs.recommended.regains
        and "Only rows without a gap are scored, which favours a model that was fitted to them alone.",
        any(remedy.fit.options.did for remedy in repairs.remedies)
        and "Two stages are scored on the rows that they keep, and are not chosen by their accuracy.",
    )
    ranges = only_if(
        shares, "Log density", "Interval score", "Covers", "Low third", "Middle third", "High third"
    )
    header = ["Model", *narrator.compared.values(), *ranges, "Checks that fail"]
    return Table(
        "repairs", "Accuracy of each model on held-out rows", header, rows, (0, len(header) - 1), note, chosen
    )


def _with_and_without(analysis: Analysis) -> Table | None:
    """Only repairs that keep the formula, so that their coefficients mean the same."""
    fit = analysis.fit
    alike = [
        pooled(remedy.fit)
        for remedy in analysis.repairs.remedies
        if remedy.kind in ("outliers", "robust", "combined")
        and remedy.fit.options.impute == fit.options.impute
        and (remedy.fit.design.names, remedy.fit.outcome.name) == (fit.design.names, fit.outcome.name)
    ]
    columns = {"The sample": analysis.evidence.on_sample} if fit.dataset.sampled else {"All rows": fit}
    for other in alike:
        dropped = sorted(set(other.options.drop_rows) - set(fit.options.drop_rows))
        if dropped:
            columns.setdefault(
                f"Without {rows_text(dropped, 4) if len(dropped) <= 4 else count(len(dropped), 'row')}", other
            )
        elif other.options.robust:
            columns.setdefault("Robust fit" if other.options.robust == "mm" else "Heavy-tailed errors", other)
    if len(columns) < 2:
        return None
    header, rows = ["Term"], []
    for name in columns:
        header += [name, "Std. error"]
    groups = zip(*(model.without_baseline for model in columns.values()), strict=True)
    for group in list(groups)[:MOST_COMPARED]:
        numbers = [value for coefficient in group for value in (coefficient.estimate, coefficient.std_error)]
        rows.append([group[0].heading, *(cell(value, 4 - i % 2) for i, value in enumerate(numbers))])
    note = sentences(
        "If the columns tell different stories, the conclusions rest on a few rows.",
        len(fit.coefficients) > MOST_COMPARED and f"Only the first {MOST_COMPARED} coefficients are listed.",
    )
    title = f"Estimates with and without the pull of outlying rows ({AS_TYPED})"
    return without_empty_columns(Table("without-outliers", title, header, rows, note=note))


def _recommended(analysis: Analysis, recommended: Recommendation) -> Section:
    fit = recommended.fit
    left = [
        c for c in recommended.checks.values() if c.verdict == "fail" or (c.verdict == "note" and c.harms)
    ]
    parts = present(
        Paragraph(recommended.summary, "lead"),
        *(Paragraph(text, "warning") for text in fit.solution.remarks),
        *refit_code(analysis, fit),
        _changes(analysis.fit, recommended),
        narrator_of(fit).curve(in_quantities(fit), "recommended-curve", "repair"),
        Section(
            "recommended-coefficients",
            "Its coefficients",
            [coefficients_part(fit, "recommended")],
            folded=True,
        ),
        Findings(
            [Finding(c.verdict, check_title(c.name), c.summary) for c in left],
            "What its own checks still find",
        ),
        Paragraph(
            "It was chosen after a look at the same data, so its intervals and accuracy are somewhat "
            "optimistic."
        ),
    )
    return Section("recommended", "Recommended model", of_model(parts, RECOMMENDED))
