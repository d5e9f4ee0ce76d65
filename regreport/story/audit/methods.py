"""How an audit was made, how to repeat it, and what it could not see."""

from regreport.auditing.case import Case
from regreport.auditing.validation.review import MOST_ROWS
from regreport.core.commands import with_own_page
from regreport.core.document import Code, Paragraph, Part, Section, Table
from regreport.core.version import VERSION
from regreport.core.words import count, listing, sentences
from regreport.data.spare import MAX_SPARE_COLUMNS
from regreport.story.findings.topics import formal_words
from regreport.story.sections.methods import versions_text

NEAR_LIMIT = 0.8  # some of the columns that were read are not usable


def methods_paragraph(case: Case) -> str:
    fit = case.analysis.fit if case.analysis else case.examination.predictions.fit
    rows = count(fit.dataset.rows_used, "held-out row" if case.tested and not case.analysis else "row")
    if case.analysis:
        is_gee = case.foreign and case.foreign.linear and case.foreign.linear.correlation
        how = "without its working correlation" if is_gee else "of the same objective"
        opening = (
            f"A model fitted{f' with a {case.foreign.name}' if case.foreign else ''}, "
            f"{fit.design.formula.text}, was audited on {rows} and compared with an independent refit {how}."
        )
        further = case.tested and (
            f"It was tested on {count(len(case.tested.y), 'held-out row')}, against the loss that it "
            "expects there."
        )
    else:
        by, searched = f" by a {case.foreign.name}" if case.foreign else "", case.examination.searched
        opening = (
            f"Predictions of {fit.outcome.name}{by} were audited on {rows}, by regressing the outcome on "
            "them."
        )
        further = (
            None
            if case.examination.obstacle or not searched
            else (
                f"Groups and ranges of {count(len(searched), 'other column')} were searched for local bias, "
                "with a Bonferroni correction."
            )
        )
    made = list(
        dict.fromkeys(c.name for c in (*case.fitting, *case.checks.values()) if c.verdict != "skipped")
    )
    return sentences(
        opening,
        further,
        made and f"The checks were {formal_words(made)}; {formal_words(case.failed) or 'none'} failed.",
        fit.dataset.sampled
        and f"Scores and, up to {MOST_ROWS:,} rows, the validation tables use every row; the rest uses "
        f"a seeded sample of {len(fit.sample):,}.",
        f"The audit used regreport {VERSION}.",
    )


def methods_section(case: Case) -> Section:
    fit = case.analysis.fit if case.analysis else case.predictions.fit
    examined = case.examination.predictions.dataset if case.tested else None
    rows: list[list[object]] = [
        ["Model", case.foreign and case.foreign.settings],
        ["Formula", case.foreign and case.foreign.formula],
        ["Options", " ".join(case.options.arguments()) or "the defaults"],
        ["Seed", str(case.options.seed)],
        ["Data", fit.dataset.name],
        ["Fingerprint of the values used", fit.dataset.fingerprint],
        ["Fingerprint of the held-out values", examined and examined.fingerprint],
        ["Versions", versions_text()],
    ]
    known = [[str(name), str(value)] for name, value in rows if value]
    parts: list[Part] = [
        Paragraph(methods_paragraph(case)),
        Table("settings", "Settings", ["Setting", "Value"], known, (0, 1)),
    ]
    return Section(
        "methods",
        "Methods",
        parts + ([Code(with_own_page(case.command, "repeat"), "Repeat this audit")] if case.command else []),
    )


def limits_of(case: Case) -> list[str]:
    foreign, rebuilt = case.foreign, case.rebuilt
    if case.analysis and foreign and foreign.linear and rebuilt:
        limits = [
            "How the model was chosen. If its terms were picked on these rows, it looks better than it is."
        ]
        if not rebuilt.native:
            limits.append(
                "What the model's columns are made of. Each is taken as a predictor of its own, even a "
                "power or a dummy of another, and rows are numbered among those that the model used."
            )
        if not foreign.own_rows:
            limits.append(
                "Cross-validation here refits the last step alone, with its settings as they are, so it "
                "omits what any earlier steps and tuning learned from these rows."
            )
        if foreign.linear.covariance is None and rebuilt.fit.covariance.kind != "none":
            limits.append(
                "The model gives no standard errors. Those shown are regreport's, for the same fit."
            )
        return limits
    examination = case.examination
    limits = [
        "Predictions do not show the model's effects, their uncertainty, overlap between predictors, or any "
        "one row's influence on the fit."
    ]
    if not case.tested and not (foreign and foreign.own_rows):
        limits.append(
            "Whether the model had seen these rows. If it had, the scores are optimistic, most of all for a "
            "flexible model."
        )
    limits.append(
        "Faults along columns that were not given"
        + (
            f", or beyond the {MAX_SPARE_COLUMNS} that were read"
            if len(examination.others) > NEAR_LIMIT * MAX_SPARE_COLUMNS
            else ""
        )
        + ". A column that is known only after the outcome will look like a fault even for a sound model."
    )
    if leaking := examination.leaking:
        limits.append(f"Not searched, as seemingly worked out from the outcome: {listing(leaking)}.")
    return limits
