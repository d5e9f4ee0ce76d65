"""An audit told as a document: a fit's own story with the audit's findings, or that of predictions alone."""

from collections.abc import Sequence
from dataclasses import replace

from regreport.auditing.case import Case, ForeignAnalysis
from regreport.core.document import (
    Audience,
    Bullets,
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
)  # fmt: skip
from regreport.core.words import listing, number, percent
from regreport.diagnostics.topics import check_title, topic
from regreport.story.audit.charts import check_parts, headline_chart
from regreport.story.audit.methods import limits_of, methods_section
from regreport.story.audit.tables import (
    held_out_parts,
    recalibration_parts,
    recalibration_sentence,
    scores_table,
    stated_part,
)  # fmt: skip
from regreport.story.report import tell, tell_summary
from regreport.story.sections.data import data_section

MOST_FINDINGS, MOST_WARNINGS = 5, 5
PREDICTION_CAUSES = {"calibration": "a bias", "linearity": "a curve in the errors"}
TITLES = {"linearity": "Curvature", "unused_columns": "Other columns"}


def tell_audit(case: Case, audience: Audience = "analyst", title: str | None = None) -> Document:
    if case.analysis:
        return _of_fit(case, case.analysis, tell(case.analysis, audience), title)
    sections = [_summary(case, with_chart=True, linked=audience != "client")]
    if audience == "client":
        sections.append(Section("unchecked", "What this report cannot tell you", [Bullets(limits_of(case))]))
        return _document(case, sections, audience, title)
    recalibration = recalibration_parts(case)
    sections += [
        _data(case),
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
        return _document(case, [_opening(case, tell_summary(case.analysis).sections[0])], "analyst", title)
    return _document(case, [_summary(case, with_chart=False, linked=False)], "analyst", title)


def _document(case: Case, sections: Sequence[Section], audience: Audience, title: str | None) -> Document:
    fit = case.analysis.fit if case.analysis else case.predictions.fit
    usual = f"Audit of {'a model' if case.foreign else 'the predictions'} of {fit.outcome.name}"
    subtitle = (
        case.foreign.name if case.foreign else f"{listing(case.predictions.columns, 3)} · {fit.dataset.name}"
    )
    return Document(title or usual, subtitle, sections, audience)


def _of_fit(case: Case, analysis: ForeignAnalysis, told: Document, title: str | None) -> Document:
    sections = [_opening(case, told.sections[0])]
    if told.audience == "client":
        own = [
            c for c in (*case.fitting, *analysis.compared, analysis.distorted) if c and c.verdict == "fail"
        ]
        found = Bullets([check.summary for check in own], "What the audit found besides")
        sections += [replace(section, parts=[found, *section.parts]) for section in told.sections[1:2]]
        return _document(case, [*sections, *told.sections[2:]], told.audience, title)
    for section in told.sections[1:]:
        if section.key == "methods":
            section = methods_section(case)
        elif section.key == "unchecked":
            section = replace(
                section, parts=[*section.parts, Bullets(limits_of(case), "Limits of this audit")]
            )
        elif section.key == "checks":
            section = replace(section, parts=[_with_held_out(case, part) for part in section.parts])
        elif not _can_refit(case):
            section = replace(section, parts=_without_code(section.parts))
        sections.append(section)
        if section.key == "data":
            sections += _model(case)
        if section.key == "checks" and analysis.distorted:
            sections.append(Section("recalibration", "Recalibration", recalibration_parts(case)))
    return _document(case, sections, told.audience, title)


def _opening(case: Case, summary: Section) -> Section:
    """A fit's summary. The convergence check says better than its warning why the fit is off."""
    parts = [
        p for p in summary.parts if not (isinstance(p, Paragraph) and p.text.startswith("The solver stop"))
    ]
    if "convergence" in case.failed:
        lead = "This is not the fit that was asked for, so none of its numbers should be relied on."
        parts[0] = Section("answer", "Answer", [Paragraph(lead, "lead")])
    parts[2:2] = [Paragraph(text, "warning") for text in _departures(case)]
    if case.recalibrates:
        advice = Finding("pass", "Recalibration", recalibration_sentence(case), "Repair", "recalibration")
        parts.append(Findings([advice], "What to do"))
    return replace(summary, parts=parts)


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
    text = f"The coefficients of this {foreign.name} were confirmed to give its own predictions."
    if case.analysis and case.rebuilt and case.rebuilt.native and not foreign.formula:
        text += " The later sections restate them on the columns of X, in their own units."
    items = [Finding(check.verdict, check_title(check.name), check.summary) for check in case.fitting]
    parts: list[Part] = [Paragraph(text), Findings(items, "How it was fitted"), stated_part(case)]
    return [Section("model", "The model as it was handed over", parts)]


def _data(case: Case) -> Section:
    """The predictions are loaded as predictors, of the recalibration."""

    def relabelled(part: Part) -> Part:
        if not isinstance(part, Table):
            return part
        rows = [[row[0], row[1].replace("predictor", "prediction"), *row[2:]] for row in part.rows]
        return replace(part, rows=rows)

    section = data_section(case.predictions.dataset)
    return replace(section, parts=[relabelled(part) for part in section.parts])


def _title(name: str) -> str:
    return TITLES.get(name) or check_title(name)


def _summary(case: Case, with_chart: bool, linked: bool) -> Section:
    examined = case.examination.predictions
    outcome, checks = examined.outcome, list(case.checks.values())
    causes = PREDICTION_CAUSES | ({"calibration": topic("calibration").cause} if outcome.classes else {})
    lead = "No check found a fault in the predictions."
    if case.failed:
        lead = f"The checks found {listing(causes.get(name, topic(name).cause) for name in case.failed)}."
    elif case.examination.obstacle:
        lead = f"Little could be checked. {case.examination.obstacle}"
    warnings = [*_departures(case), *case.predictions.dataset.warnings[:MOST_WARNINGS]]
    if case.foreign and not case.foreign.own_rows and not case.tested and not case.foreign.linear:
        warnings.append(
            "If the model was fitted to these rows, its accuracy here is optimistic, and the checks describe "
            "only these rows: a flexible model can match rows that it has seen. Pass X_test and y_test."
        )
    scope = f"The checks ran on the {examined.dataset.rows_used:,} held-out rows. " if case.tested else ""
    shown = sorted((c for c in checks if c.verdict in ("fail", "note")), key=lambda c: c.verdict != "fail")
    findings = [
        Finding(c.verdict, _title(c.name), c.summary, link=f"check-{c.name}" if linked else None)
        for c in shown[: max(MOST_FINDINGS, len(case.failed))]
    ]
    passed = listing((_title(c.name).lower() for c in checks if c.verdict == "pass"), 12)
    said: list[Part] = [
        Findings(findings, "Main findings"),
        *([Paragraph(f"Passed: {passed}.")] if passed else []),
    ]
    said += [Paragraph(recalibration_sentence(case))] if case.recalibrates else []
    about = f"{scope}{' '.join(() if case.foreign else examined.assumptions)}".strip()
    chart = headline_chart(examined) if with_chart else None
    parts: list[Part] = [
        Paragraph(lead, "lead"),
        *(Paragraph(text, "warning") for text in warnings),
        *([Paragraph(about)] if about else []),
        Facts(_facts(case)),
        *([Columns(said, [chart])] if chart else said),
    ]
    return Section("summary", "Summary", parts)


def _facts(case: Case) -> list[Fact]:
    predictions, bias = case.examination.predictions, case.examination.bias
    dataset, scores, guess = predictions.dataset, predictions.scores, predictions.baseline
    lost = dataset.rows_read - dataset.rows_used
    facts = [
        Fact(
            "Held-out rows" if case.tested else "Rows used",
            f"{dataset.rows_used:,}",
            f"{lost:,} of {dataset.rows_read:,} dropped" if lost else "none dropped",
        )
    ]
    if bias:
        mean = bias.mean_error.value if abs(bias.mean_error.value) > 1e-4 * scores.rmse else 0
        return [
            *facts,
            Fact("Average miss", number(scores.mae), f"{number(guess.mae)} by guessing the mean"),
            Fact("RMSE", number(scores.rmse), f"{number(guess.rmse)} by guessing the mean"),
            Fact("Average error", number(mean), "observed − predicted; ideally 0"),
        ]
    usual = f"{percent(1 - guess.error_rate)} by always saying the commonest class"
    facts.append(Fact("Called right", percent(1 - scores.error_rate), usual))
    if not predictions.called:
        facts += [
            Fact("AUC", f"{scores.auc:.3f}", "0.5 is guessing, 1 is a perfect ranking"),
            Fact("Brier score", number(scores.brier), f"{number(guess.brier)} by guessing; lower is better"),
        ]
    return facts


def _checks(case: Case) -> Section:
    sections = [
        Section(
            f"check-{name}",
            _title(name),
            [Paragraph(check.summary), *check_parts(case.examination, check), *held_out_parts(case, name)],
            check.verdict,
        )
        for name, check in case.checks.items()
        if check.verdict != "skipped"
    ]
    text = "Pass means that no sign of the problem was found, which does not prove that there is none."
    text += " Row numbers here count the held-out rows." * bool(case.tested)
    return Section("checks", "Checks", [Paragraph(text), *sections])


def _unchecked(case: Case) -> Section:
    skipped: dict[str, list[str]] = {}
    for check in case.checks.values():
        if check.verdict == "skipped":
            skipped.setdefault(check.summary, []).append(_title(check.name))
    items = [Finding("skipped", "; ".join(titles), reason) for reason, titles in skipped.items()]
    parts: list[Part] = [Findings(items), Bullets(limits_of(case), "Limits of this audit")]
    return Section("unchecked", "What could not be checked", parts)
