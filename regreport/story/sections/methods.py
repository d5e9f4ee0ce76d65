"""How the report was made: a paragraph to paste, the settings, and ways to repeat the fit."""

import platform
from functools import cache
from importlib.metadata import version

from regreport.analysis import Analysis
from regreport.core.commands import command_line, with_own_page
from regreport.core.document import Code, Paragraph, Part, Section, Table
from regreport.core.version import VERSION
from regreport.core.words import count, number, sentences
from regreport.data.dataset import Dataset
from regreport.diagnostics.measures.cross_check import CrossCheck
from regreport.diagnostics.naming import level_text, steps_text
from regreport.inference.fit import Fit
from regreport.story.answer.caveats import selection_sentence
from regreport.story.designs.catalogue import teller_of
from regreport.story.findings.topics import formal_words
from regreport.story.script.fitting import reproducing_script
from regreport.story.sections.fit_notes import errors_phrase
from regreport.story.sections.imputation import imputation_methods

LIBRARIES = ("numpy", "scipy", "pandas", "formulaic", "statsmodels", "scikit-learn")


def methods_section(analysis: Analysis) -> Section:
    fit, check = analysis.fit, analysis.cross_check
    parts: list[Part] = [
        Paragraph(methods_paragraph(analysis), name="methods"),
        Paragraph(
            sentences(cross_check_sentence(check), fit.draws and "That is for the first completed table."),
            "warning" if check.disagrees else "body",
        ),
    ]
    if fit.dataset.sampled:
        parts.append(Paragraph(_sample_sentence(fit)))
    parts.append(_settings_table(fit))
    ways = [*refit_code(analysis, fit), Code(reproducing_script(analysis), "Without regreport")]
    parts.append(Section("reproduce", "Repeat this fit", ways, folded=True))
    return Section("methods", "Methods", parts, folded=not check.disagrees)


def methods_paragraph(analysis: Analysis) -> str:
    fit, dataset, outcome = analysis.fit, analysis.fit.dataset, analysis.fit.outcome
    event = f" for {outcome.name} = {outcome.event}" if outcome.event else ""
    weights = f", with weights from {fit.options.weights}" if fit.options.weights else ""
    errors, made = errors_phrase(fit), [name for name, c in analysis.checks.items() if c.verdict != "skipped"]
    result = f"it failed on {formal_words(analysis.failed)}" if analysis.failed else "no check failed"
    return sentences(
        f"A {fit.family.title} regression{event}, {fit.design.formula.text}, was fitted to "
        f"{count(dataset.rows_used, 'row')} by {fit.solution.method}{weights}.",
        exclusions(dataset),
        *imputation_methods(fit),
        not fit.solution.converged and "The fit did not converge.",
        errors and f"Intervals are at the {level_text(fit)} level and use {errors}.",
        analysis.selection and selection_sentence(analysis.selection),
        teller_of(fit).methods(analysis),
        analysis.focus
        and not fit.options.did
        and f"The effect of {analysis.focus.variable} is given as an average over the rows, with errors by "
        "the delta method.",
        fit.options.prespecified and "The model was specified in advance.",
        dataset.folds.splits and f"Predictive accuracy was estimated by {dataset.folds.description}.",
        made and f"The model was checked for {formal_words(made)}; {result}.",
        _choice(analysis),
        f"The analysis used regreport {VERSION}.",
    )


def _choice(analysis: Analysis) -> str:
    typed = analysis.typed
    if not (recommended := typed.repairs.recommended):
        return ""
    repair = steps_text(recommended.repairs)
    if not typed.repairs.are_searched:
        did = (
            "It replaced a fit that"
            if analysis.origin
            else f"A fit with {repair} was then preferred, as this one"
        )
        return f"{did} {recommended.regains}."
    if not analysis.origin:
        return (
            f"A repair ({repair}) was then chosen on the same data, so the repaired model's p-values and "
            "intervals are optimistic."
        )
    return (
        f"It replaced {typed.fit.design.formula.text}, which failed on {formal_words(typed.failed)}. The "
        f"repair ({repair}) was chosen on the same data, so its p-values and intervals are somewhat "
        "optimistic."
    )


def exclusions(dataset: Dataset) -> str:
    lost, dropped = dataset.rows_dropped, [d for d in dataset.dropped if d.count]
    why = "; ".join(f"{d.count:,}: {d.reason}" if dropped[1:] else d.reason for d in dropped[:6])
    text = f"Of {dataset.rows_read:,} rows read, {lost:,} {'was' if lost == 1 else 'were'} excluded ({why})."
    return text if dropped else ""


def cross_check_sentence(check: CrossCheck) -> str:
    if not check.estimates >= 0:
        return f"The fit could not be compared with statsmodels: {check.reason}."
    rows = " on the sample" if check.on_sample else ""
    outcome = "disagrees" if check.disagrees else "agrees"
    estimates, errors = (number(gap, 1) for gap in (check.estimates, check.errors))
    gap = (
        f"the largest difference in an estimate is {estimates} standard errors, and in a standard error a "
        f"relative {errors}"
        if check.errors >= 0
        else f"its estimates differ by a relative {estimates} at most"
    )
    remark = f" Note that {check.reason}." if check.reason else ""
    return f"The same model fitted by statsmodels{rows} {outcome}: {gap}.{remark}"


def refit_code(analysis: Analysis, fit: Fit) -> list[Code]:
    """The command and the Python call that give `fit` on the analysis's data."""
    formula, path = fit.design.formula.text, analysis.path
    keywords = "".join(f", {name}={value!r}" for name, value in fit.options.given().items())
    in_memory = path in (None, "-") or bool(analysis.reading)
    call = f"regreport.fit({'data' if in_memory else repr(path)}, {formula!r}{keywords})"
    python = Code(
        call,
        "In Python, with your table as data" if in_memory else after_fetching("In Python", analysis.fetch),
    )
    if path is None:
        return [python]
    return [
        Code(
            with_own_page(
                command_line(path, formula, fit.options, analysis.reading),
                "repeat" if fit is analysis.fit else "refit",
            ),
            after_fetching("As a command", analysis.fetch),
        ),
        python,
    ]


def after_fetching(title: str, fetch: str) -> str:
    return f"{title}, once “{fetch}” has saved the data" if fetch else title


def _sample_sentence(fit: Fit) -> str:
    learned = " The model of the errors was also learned on it." if fit.solution.working is not None else ""
    return (
        f"Coefficients, standard errors and model statistics use all {fit.dataset.rows_used:,} rows, as "
        f"does the search for the most influential ones. A seeded sample of {len(fit.dataset.sample):,} "
        "rows is behind the scatter plots and their smoothers, the column summaries, the search for "
        f"faults, the comparison of repairs, rank statistics and any test marked as sampled.{learned}"
    )


@cache
def versions_text() -> str:
    libraries = [f"{name} {version(name)}" for name in LIBRARIES]
    return ", ".join([f"regreport {VERSION}", f"Python {platform.python_version()}", *libraries])


def _settings_table(fit: Fit) -> Table:
    rows = [
        ["Formula", fit.design.formula.text],
        ["Options", " ".join(fit.options.arguments()) or "the defaults"],
        ["Seed", str(fit.options.seed)],
        ["Data", fit.dataset.name],
        ["Fingerprint of the values used", fit.dataset.fingerprint],
        ["Versions", versions_text()],
    ]
    return Table("settings", "Settings", ["Setting", "Value"], [row for row in rows if row[1]], (0, 1))
