"""How the report was made: a paragraph to paste, the settings, and ways to repeat the fit."""

import platform
from functools import cache
from importlib.metadata import version

from regreport.analysis import Analysis
from regreport.core.commands import command_line, with_own_page
from regreport.core.document import Code, Paragraph, Part, Section, Table
from regreport.core.version import VERSION
from regreport.core.words import count
from regreport.diagnostics.measures.cross_check import CrossCheck
from regreport.diagnostics.naming import level_text, steps_text
from regreport.inference.fit import Fit
from regreport.story.findings.topics import formal_words
from regreport.story.script.fitting import reproducing_script
from regreport.story.sections.caveats import errors_phrase
from regreport.story.sections.imputation import imputation_methods
from regreport.story.sections.selection import selection_sentence

LIBRARIES = ("numpy", "scipy", "pandas", "formulaic", "statsmodels", "scikit-learn")


def methods_section(analysis: Analysis, with_script: bool = True) -> Section:
    """`with_script` is for a model that regreport fitted itself, and so can fit again."""
    fit, check = analysis.fit, analysis.cross_check
    parts: list[Part] = [
        Paragraph(methods_paragraph(analysis), name="methods"),
        Paragraph(cross_check_sentence(check), "warning" if check.disagrees else "body"),
    ]
    if fit.dataset.sampled:
        parts.append(Paragraph(_sample_sentence(fit)))
    parts.append(_settings_table(fit))
    if with_script:
        ways = [*refit_code(analysis, fit), Code(reproducing_script(analysis), "Without regreport")]
        parts.append(Section("reproduce", "Repeat this fit", ways, folded=True))
    return Section("methods", "Methods", parts, folded=not check.disagrees)


def methods_paragraph(analysis: Analysis) -> str:
    fit, dataset, outcome = analysis.fit, analysis.fit.dataset, analysis.fit.outcome
    event = f" for {outcome.name} = {outcome.event}" if outcome.event else ""
    weights = f", with weights from {fit.options.weights}" if fit.options.weights else ""
    sentences = [
        f"A {fit.family.title} regression{event}, {fit.design.formula.text}, was fitted to "
        f"{count(dataset.rows_used, 'row')} by {fit.solution.method}{weights}."
    ]
    if reasons := [f"{dropped.count:,}: {dropped.reason}" for dropped in dataset.dropped if dropped.count]:
        lost = dataset.rows_read - dataset.rows_used
        why = "; ".join(reasons[:6]) if len(reasons) > 1 else reasons[0].partition(": ")[2]
        sentences.append(
            f"Of {dataset.rows_read:,} rows read, {lost:,} {'was' if lost == 1 else 'were'} excluded ({why})."
        )
    sentences += imputation_methods(fit)
    if not fit.solution.converged:
        sentences.append("The fit did not converge.")
    if errors := errors_phrase(fit):
        sentences.append(f"Intervals are at the {level_text(fit)} level and use {errors}.")
    if analysis.selection:
        sentences.append(selection_sentence(analysis.selection))
    if analysis.answer:
        sentences.append(
            f"The effect of {analysis.answer.variable} is given as an average over the rows, with errors "
            "by the delta method."
        )
    if fit.options.prespecified:
        sentences.append("The model was specified in advance.")
    if dataset.folds.splits:
        sentences.append(f"Predictive accuracy was estimated by {dataset.folds.description}.")
    if made := [name for name, check in analysis.checks.items() if check.verdict != "skipped"]:
        failed = formal_words(analysis.failed)
        result = f"it failed on {failed}" if failed else "no check failed"
        sentences.append(f"The model was checked for {formal_words(made)}; {result}.")
    if recommended := analysis.repairs.recommended:
        sentences.append(
            f"A repair ({steps_text(recommended.repairs)}) was then chosen on the same data, so the repaired "
            "model's p-values and intervals are optimistic."
        )
    return " ".join([*sentences, f"The analysis used regreport {VERSION}."])


def cross_check_sentence(check: CrossCheck) -> str:
    if not check.estimates >= 0:
        return f"The fit could not be compared with statsmodels: {check.reason}."
    rows = " on the sample" if check.on_sample else ""
    outcome = "disagrees" if check.disagrees else "agrees"
    if not check.errors >= 0:
        gap = f"its estimates differ by a relative {check.estimates:.0e} at most"
    else:
        gap = (
            f"the largest difference in an estimate is {check.estimates:.0e} standard errors, and in a "
            f"standard error a relative {check.errors:.0e}"
        )
    remark = f" Note that {check.reason}." if check.reason else ""
    return f"The same model fitted by statsmodels{rows} {outcome}: {gap.replace('0e+00', '0')}.{remark}"


def refit_code(analysis: Analysis, fit: Fit) -> list[Code]:
    """The command and the Python call that give `fit` on the analysis's data."""
    formula, path = fit.design.formula.text, analysis.path
    keywords = "".join(f", {name}={value!r}" for name, value in fit.options.given().items())
    in_memory = path in (None, "-") or bool(analysis.reading)
    call = f"regreport.fit({'data' if in_memory else repr(path)}, {formula!r}{keywords})"
    python = Code(call, "In Python, with your table as data" if in_memory else "In Python")
    if path is None:
        return [python]
    return [
        Code(
            with_own_page(
                command_line(path, formula, fit.options, analysis.reading),
                "repeat" if fit is analysis.fit else "refit",
            ),
            "As a command",
        ),
        python,
    ]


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
