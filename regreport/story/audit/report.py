"""An audit told as a document: a fit's own story with the audit's findings, or that of predictions alone."""

from collections.abc import Sequence
from dataclasses import replace

from regreport.auditing.case import Case, ForeignAnalysis
from regreport.auditing.predictions import Predictions
from regreport.core.document import (
    Audience,
    Bullets,
    Chart,
    Code,
    Columns,
    Document,
    Fact,
    Facts,
    Finding,
    Findings,
    Paragraph,
    Part,
    Section,
    Table,
    present,
)  # fmt: skip
from regreport.core.words import exact_percent, listing, number, percent, sentences
from regreport.diagnostics.findings import Check
from regreport.story.answer.caveats import MOST_WARNINGS, warnings_of
from regreport.story.audit.charts import check_parts, headline_chart
from regreport.story.audit.methods import limits_of, methods_section
from regreport.story.audit.opinion import numbered_findings, opinion_blocks, scope_of, title_of
from regreport.story.audit.tables import (
    held_out_parts,
    recalibration_parts,
    recalibration_sentence,
    scores_table,
    stated_part,
)  # fmt: skip
from regreport.story.audit.validation import policy_table, validation_sections
from regreport.story.client import trust_section
from regreport.story.findings.topics import check_title
from regreport.story.kinds.base import ranking_fact
from regreport.story.length import shortened
from regreport.story.report import model_sections
from regreport.story.sections.checks import MEANINGS, skipped_findings
from regreport.story.sections.data import data_section
from regreport.story.sections.summary import (
    dropped_text,
    findings_in_words,
    headline_facts,
    scorecard,
    what_was_modelled,
)
from regreport.story.voice import Voice

NEGLIGIBLE = 1e-4  # of the RMSE


def tell_audit(case: Case, audience: Audience = "analyst", title: str | None = None) -> Document:
    if case.analysis:
        return _of_fit(case, case.analysis, audience, title)
    sections = [_summary(case, with_chart=True, linked=audience != "client")]
    if audience == "client":
        sections.append(Section("unchecked", "What this report cannot tell you", [Bullets(limits_of(case))]))
        return _document(case, sections, audience, title)
    recalibration = recalibration_parts(case)
    sections += [
        *validation_sections(case.review),
        data_section(case.predictions.dataset, "prediction"),
        *_model(case),
        Section("accuracy", "Accuracy", [scores_table(case)]),
        _checks(case),
        *([Section("recalibration", "Recalibration", recalibration)] if recalibration else []),
        _unchecked(case),
        methods_section(case),
    ]
    return _document(case, sections, audience, title)


def tell_audit_summary(case: Case, title: str | None = None) -> Document:
    if case.analysis:
        return _document(case, [_opening(case, case.analysis, with_chart=False)], "analyst", title)
    return _document(case, [_summary(case, with_chart=False, linked=False)], "analyst", title)


def _document(case: Case, sections: Sequence[Section], audience: Audience, title: str | None) -> Document:
    fit = case.analysis.fit if case.analysis else case.predictions.fit
    usual = f"Audit of {'a model' if case.foreign else 'the predictions'} of {fit.outcome.name}"
    subtitle = (
        case.foreign.name if case.foreign else f"{listing(case.predictions.columns, 3)} · {fit.dataset.name}"
    )
    return Document(
        title or usual, subtitle, shortened(sections) if audience == "analyst" else sections, audience
    )


def _of_fit(case: Case, analysis: ForeignAnalysis, audience: Audience, title: str | None) -> Document:
    sections = [_opening(case, analysis, plain=audience == "client")]
    if audience == "client":
        own = [
            c for c in (*case.fitting, *analysis.compared, analysis.distorted) if c and c.verdict == "fail"
        ]
        found = Bullets([check.summary for check in own], "What the audit found besides")
        trust = trust_section(analysis, [check.name for check in own])
        return _document(case, [*sections, replace(trust, parts=[found, *trust.parts])], audience, title)
    sections += [] if case.is_censored else validation_sections(case.review)
    for section in model_sections(analysis, audience, "audited model" if analysis.repairs.remedies else ""):
        if section.key == "classification":
            section = replace(
                section,
                title="How well it classifies, by cross-validating the training rows",
                folded=bool(case.tested),
            )
        if section.key == "methods":
            section = methods_section(case)
        elif section.key == "unchecked":
            section = replace(
                section, parts=[*section.parts, Bullets(limits_of(case), "Limits of this audit")]
            )
        elif section.key == "checks":
            added = [
                c
                for name, c in case.checks.items()
                if c is not analysis.checks.get(name) and c.verdict != "skipped"
            ]
            kept = [
                p for p in section.parts if getattr(p, "key", "") not in [f"check-{c.name}" for c in added]
            ]
            parts = [
                *(_with_held_out(case, part) for part in kept),
                *(_check(case, check) for check in added),
            ]
            section = replace(section, parts=parts[bool(added) :])
        elif not _can_refit(case):
            section = replace(section, parts=_without_code(section.parts))
        sections.append(section)
        if section.key == "data":
            sections += _model(case)
        if section.key == "checks" and (analysis.distorted or case.recalibrates):
            sections.append(Section("recalibration", "Recalibration", recalibration_parts(case)))
    return _document(case, sections, audience, title)


def _opening(case: Case, analysis: ForeignAnalysis, with_chart: bool = True, plain: bool = False) -> Section:
    # The ratings are those of the fit, which knows nothing of faults in the predictions.
    is_rated = not plain and set(case.failed) <= set(analysis.failed)
    parts = present(
        *opinion_blocks(case),
        *(Paragraph(text, "warning") for text in (*_departures(case), *warnings_of(analysis, plain))),
        Facts(_facts(case)),
        numbered_findings(case),
        Paragraph(recalibration_sentence(case)) if case.recalibrates else None,
        policy_table(case.review),
        scope_of(case),
        Paragraph(what_was_modelled(Voice(analysis.view, plain))),
        scorecard(analysis) if is_rated else None,
        *([] if analysis.fit.stopped_short else findings_in_words(analysis, None, with_chart, plain)),
    )
    return Section("summary", "Summary", parts)


def _departures(case: Case) -> tuple[str, ...]:
    return case.foreign.departures if case.foreign else ()


def _with_held_out(case: Case, part: Part) -> Part:
    if not isinstance(part, Section):
        return part
    return replace(part, parts=[*part.parts, *held_out_parts(case, part.key.removeprefix("check-"))])


def _can_refit(case: Case) -> bool:
    """Whether the repairs' code would run on the user's own table."""
    foreign, rebuilt = case.foreign, case.rebuilt
    return not _departures(case) and bool(
        foreign and rebuilt and rebuilt.native and set(rebuilt.fit.dataset.columns) <= set(foreign.table)
    )


def _without_code(parts: Sequence[Part]) -> list[Part]:
    return [
        replace(part, parts=_without_code(part.parts)) if isinstance(part, Section) else part
        for part in parts
        if not isinstance(part, Code)
    ]


def _model(case: Case) -> list[Section]:
    foreign = case.foreign
    if foreign is None or foreign.linear is None:
        return []
    text = sentences(
        f"The coefficients of this {foreign.name} were confirmed to give its own predictions.",
        case.analysis
        and case.rebuilt
        and case.rebuilt.native
        and not foreign.formula
        and "The later sections restate them on the columns of X, in their own units.",
    )
    items = [Finding(check.verdict, check_title(check.name), check.summary) for check in case.fitting]
    parts: list[Part] = [Paragraph(text), Findings(items, "How it was fitted"), stated_part(case)]
    return [Section("model", "The model as it was handed over", parts)]


def _summary(case: Case, with_chart: bool, linked: bool) -> Section:
    examined = case.examination.predictions
    warnings = [*_departures(case), *case.predictions.dataset.warnings[:MOST_WARNINGS]]
    if case.foreign and not case.foreign.own_rows and not case.tested and not case.foreign.linear:
        warnings.append(
            "If the model was fitted to these rows, its accuracy here is optimistic, and the checks describe "
            "only these rows: a flexible model can match rows that it has seen. Pass X_test and y_test."
        )
    said = present(Paragraph(recalibration_sentence(case)) if case.recalibrates else None, scope_of(case))
    about = " ".join(() if case.foreign else examined.assumptions)
    chart = headline_chart(examined) if with_chart else None
    parts = present(
        *opinion_blocks(case),
        *(Paragraph(text, "warning") for text in warnings),
        Paragraph(about) if about else None,
        Facts(_facts(case)),
        numbered_findings(case, linked),
        policy_table(case.review),
        *([Columns(said, [chart])] if chart else said),
    )
    return Section("summary", "Summary", parts)


def _facts(case: Case) -> list[Fact]:
    if case.analysis and case.is_censored:
        return headline_facts(case.analysis)
    predictions, bias = case.examination.predictions, case.examination.bias
    dataset, scores, guess = predictions.dataset, predictions.scores, predictions.baseline
    facts = [
        Fact("Held-out rows" if case.tested else "Rows used", f"{dataset.rows_used:,}", dropped_text(dataset))
    ]
    if bias:
        mean = bias.mean_error.value if abs(bias.mean_error.value) > NEGLIGIBLE * scores.rmse else 0
        return [
            *facts,
            Fact("Average miss", number(scores.mae), f"{number(guess.mae)} by guessing the mean"),
            Fact("RMSE", number(scores.rmse), f"{number(guess.rmse)} by guessing the mean"),
            Fact("Average error", number(mean), "observed − predicted; ideally 0"),
        ]
    if ranking := case.review.discrimination:
        ends = f"{exact_percent(case.review.level)} CI {ranking.conf_low:.3f} to {ranking.conf_high:.3f}"
        facts.append(Fact("AUC", f"{ranking.auc:.3f}", f"{ends}; 0.5 is guessing"))
        if predictions.direction:
            return [*facts, Fact("KS", f"{ranking.ks:.3f}", "the widest gap between the two classes' scores")]
    if ranking and not predictions.called:
        rates = (f"{rate:.1%}" for rate in case.review.means)
        return [*facts, Fact("Observed rate", next(rates), f"{next(rates)} predicted"), _brier(predictions)]
    usual = f"{percent(1 - guess.error_rate)} by always saying the commonest class"
    facts.append(Fact("Called right", percent(1 - scores.error_rate), usual))
    if not predictions.called:
        facts += [ranking_fact("AUC", scores.auc), _brier(predictions)]
    return facts


def _brier(predictions: Predictions) -> Fact:
    return Fact(
        "Brier score",
        number(predictions.scores.brier),
        f"{number(predictions.baseline.brier)} by guessing; lower is better",
    )


def _check(case: Case, check: Check) -> Section:
    parts = [
        Paragraph(check.summary),
        *check_parts(case.examination, check),
        *held_out_parts(case, check.name),
    ]
    if case.analysis and check.name == "calibration":
        parts = [replace(p, key=f"held_out_{p.key}") if isinstance(p, Table | Chart) else p for p in parts]
        parts += present(headline_chart(case.examination.predictions, "held_out_calibration"))
    return Section(
        f"check-{check.name}", title_of(case, check.name), parts, check.verdict, check.verdict != "fail"
    )


def _checks(case: Case) -> Section:
    sections = [_check(case, check) for check in case.checks.values() if check.verdict != "skipped"]
    text = sentences(
        MEANINGS["pass"],
        case.tested and "Row numbers here count the held-out rows.",
    )
    return Section("checks", "Checks", [Paragraph(text), *sections])


def _unchecked(case: Case) -> Section:
    skipped = skipped_findings(case.checks.values(), lambda name: title_of(case, name))
    parts: list[Part] = [skipped, Bullets(limits_of(case), "Limits of this audit")]
    return Section("unchecked", "What could not be checked", parts)
