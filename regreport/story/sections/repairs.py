"""The repairs that were tried, how they compare, and the model that is recommended."""

from regreport.analysis import Analysis
from regreport.core.document import Bullets, Cell, Code, Finding, Findings, Paragraph, Part, Section, Table
from regreport.core.words import cell, cells, count
from regreport.diagnostics.findings import Recommendation, Remedy
from regreport.diagnostics.naming import rows_text
from regreport.story.effects.amounts import has_ranges
from regreport.story.findings.topics import check_title, check_words
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.kinds.measurement_repairs import box_cox_chart
from regreport.story.sections.caveats import errors_phrase, noise_sentences, scale_sentences
from regreport.story.sections.coefficients import coefficients_part
from regreport.story.sections.methods import refit_code
from regreport.story.tables import without_empty_columns

MOST_COMPARED = 30


def repairs_sections(analysis: Analysis, with_code: bool = True) -> list[Section]:
    """Nothing when no check fails. `with_code` is for a model that regreport can fit again."""
    repairs = analysis.repairs
    if not repairs.remedies:
        return [Section("repairs", "Repairs", [Paragraph(repairs.summary)])] if repairs.summary else []
    opening = (
        f"{count(len(repairs.remedies), 'repair')} of your model "
        f"{'was' if len(repairs.remedies) == 1 else 'were each'} fitted and checked "
        f"again{' on the sample' * analysis.fit.dataset.sampled}."
    )
    parts: list[Part] = [
        Paragraph(f"{opening} {repairs.summary}".strip()),
        Section(
            "repairs-compared",
            "The repairs compared",
            [_comparison(analysis)],
            folded=bool(repairs.recommended),
        ),
    ]
    transform = next((remedy for remedy in repairs.remedies if remedy.kind == "transform"), None)
    for place, remedy in enumerate(repairs.remedies, 1):
        body = _remedy_parts(analysis, remedy, place, with_code)
        if remedy is transform and (profile := box_cox_chart(analysis)):
            body.append(profile)
        parts.append(
            Section(
                f"repair-{place}",
                remedy.title + " (recommended)" * _is_recommended(analysis, remedy),
                body,
                folded=True,
            )
        )
    if estimates := _with_and_without(analysis):
        parts.insert(2, estimates)
    sections = [Section("repairs", "Repairs", parts)]
    if repairs.recommended:
        sections.append(_recommended(analysis, repairs.recommended, with_code))
    return sections


def repair_for(analysis: Analysis, name: str) -> Findings | None:
    """The repair that clears a check: the recommended one if it does, else the one that leaves the least."""
    found = [(place, r) for place, r in enumerate(analysis.repairs.remedies, 1) if name in r.clears]
    if not found:
        return None
    place, remedy = min(found, key=lambda pair: (not _is_recommended(analysis, pair[1]), len(pair[1].leaves)))
    is_chosen = _is_recommended(analysis, remedy)
    text = f"It clears this check, {'and is' if is_chosen else 'but is not'} recommended."
    return Findings(
        [Finding("pass" if is_chosen else "note", remedy.title, text, "Repair", f"repair-{place}")]
    )


def _is_recommended(analysis: Analysis, remedy: Remedy) -> bool:
    chosen = analysis.repairs.recommended
    return bool(
        chosen
        and (chosen.fit.design.formula, chosen.fit.options) == (remedy.fit.design.formula, remedy.fit.options)
    )


def _comparison(analysis: Analysis) -> Table:
    fit, repairs = analysis.fit, analysis.repairs
    entries = [("Your model", repairs.original, analysis.failed)] if repairs.original else []
    chosen = next(
        (len(entries) + i for i, r in enumerate(repairs.remedies) if _is_recommended(analysis, r)), None
    )
    entries += [
        (r.title + " (recommended)" * _is_recommended(analysis, r), r.performance, r.leaves)
        for r in repairs.remedies
    ]
    narrator, rows = narrator_of(fit), []
    for name, found, failing in entries:
        scores = [getattr(found.scores, key) for key in narrator.compared]
        shares = [found.coverage, *found.coverage_by_third] if found.coverage_by_third else []
        covered = [Cell(f"{share:.0%}" if share >= 0 else "–", share) for share in shares]
        rows.append(
            [
                name,
                *cells(scores + [found.log_density, found.interval_score] * bool(shares), 4),
                *covered,
                check_words(failing) or "none",
            ]
        )
    note = f"All on the same held-out rows, by {repairs.folds}. {narrator.compared_note(fit)}"
    ranges = ["Log density", "Interval score", "Covers", "Low third", "Middle third", "High third"] * bool(
        shares
    )
    header = ["Model", *narrator.compared.values(), *ranges, "Checks that fail"]
    return Table("repairs", "Accuracy on held-out rows", header, rows, (0, len(header) - 1), note, chosen)


def _remedy_parts(analysis: Analysis, remedy: Remedy, place: int, with_code: bool) -> list[Part]:
    cleared = (
        f"It clears the check{'s' * (len(remedy.clears) > 1)} on {check_words(remedy.clears)}."
        if remedy.clears
        else "It clears no check."
    )
    left = (
        f"The model then fails on {check_words(remedy.leaves)}."
        if remedy.leaves
        else "No check fails after it."
    )
    parts: list[Part] = [Paragraph(" ".join(filter(None, [cleared, left, remedy.remark])))]
    if chart := narrator_of(analysis.fit).before_after(analysis, remedy, f"repair-{place}"):
        parts.append(chart)
    if with_code:
        parts += refit_code(analysis, remedy.fit)[:1]
    return parts


def _with_and_without(analysis: Analysis) -> Table | None:
    """Only repairs that keep the formula, so that their coefficients mean the same."""
    fit = analysis.fit
    alike = [
        remedy.fit
        for remedy in analysis.repairs.remedies
        if remedy.kind in ("outliers", "robust", "combined")
        and (remedy.fit.design.names, remedy.fit.outcome.name) == (fit.design.names, fit.outcome.name)
    ]
    columns = (
        {"The sample" if fit.dataset.sampled else "All rows": analysis.evidence.on_sample} if alike else {}
    )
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
    for group in list(zip(*(model.coefficients for model in columns.values()), strict=True))[:MOST_COMPARED]:
        numbers = [value for coefficient in group for value in (coefficient.estimate, coefficient.std_error)]
        rows.append([group[0].heading, *(cell(value, 4 - i % 2) for i, value in enumerate(numbers))])
    note = "If the columns tell different stories, the conclusions rest on a few rows."
    if len(fit.coefficients) > MOST_COMPARED:
        note += f" Only the first {MOST_COMPARED} coefficients are listed."
    title = "Estimates with and without the pull of outlying rows"
    return without_empty_columns(Table("without-outliers", title, header, rows, note=note))


def _recommended(analysis: Analysis, recommended: Recommendation, with_code: bool) -> Section:
    fit = recommended.fit
    parts: list[Part] = [
        Paragraph(recommended.summary, "lead"),
        *(Paragraph(text, "warning") for text in fit.solution.remarks),
    ]
    parts += refit_code(analysis, fit) if with_code else [Code(fit.design.formula.text, "Formula")]
    if recommended.changes:
        parts.append(Bullets(recommended.changes, "Conclusions that change"))
    elif fit.design.formula.predictors:
        tested = " or the significance" if has_ranges(analysis.fit) and has_ranges(fit) else ""
        parts.append(Paragraph(f"No conclusion about the direction{tested} of an effect changes."))
    if chart := narrator_of(fit).curve(fit, "recommended-curve", "repair"):
        parts.append(chart)
    errors = errors_phrase(fit)
    fitted = f"It was fitted to {count(fit.dataset.rows_used, 'row')} by {fit.solution.method}"
    table = [
        Paragraph(fitted + (f", with {errors}." if errors else ".")),
        coefficients_part(fit, "recommended"),
    ]
    parts.append(Section("recommended-coefficients", "Its coefficients", table, folded=True))
    optimism = "This model was chosen after a look at the same data, so its " + (
        "p-values, intervals and measured accuracy are" if fit.solution.inference else "measured accuracy is"
    )
    cautions = [
        f"{optimism} somewhat optimistic. New data would be the real test.",
        *scale_sentences(fit),
        *noise_sentences(fit),
    ]
    left = [
        c for c in recommended.checks.values() if c.verdict == "fail" or (c.verdict == "note" and c.harms)
    ]
    parts += [
        Findings(
            [Finding(c.verdict, check_title(c.name), c.summary) for c in left],
            "What its own checks still find",
        ),
        Bullets(cautions, "Keep in mind"),
    ]
    return Section("recommended", "Recommended model", parts)
