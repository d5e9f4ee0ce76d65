"""The textbook tests beside each check, and why they may seem to disagree with it."""

import math
from dataclasses import dataclass

from regreport.analysis import Analysis
from regreport.core.document import Audience, Equation, Paragraph, Part, Section, Table
from regreport.core.words import cell, listing, number, p_cell, p_text
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.textbook import Test
from regreport.diagnostics.naming import tex
from regreport.story.findings.topics import check_title

ALPHA = 0.05


@dataclass(frozen=True)
class Described:
    check: str
    name: str
    hypothesis: str
    latex: str
    symbols: str


TESTS = {
    "reset": Described(
        "linearity", "Ramsey RESET", "squares and cubes of the fitted values add nothing",
        r"F = \frac{(\mathrm{RSS}_0 - \mathrm{RSS}_1) / q}{\mathrm{RSS}_1 / \mathrm{df}_1}",
        "RSS₁ is the residual sum of squares with the q powers added, and RSS₀ that without.",
    ),
    "lack_of_fit": Described(
        "linearity", "Lack of fit", "the model gives the right mean at every setting of the predictors",
        r"F = \frac{(\mathrm{RSS} - \mathrm{PE}) / \mathrm{df}_1}{\mathrm{PE} / \mathrm{df}_2}",
        "PE, the pure error, is the sum of squares among rows with the same predictors.",
    ),
    "breusch_pagan": Described(
        "constant_variance", "Breusch-Pagan", "the variance does not follow the model's columns",
        r"\chi^2 = n R^2", "R² is that of the squared residuals regressed on the columns.",
    ),
    "white": Described(
        "constant_variance", "White",
        "the variance follows neither the columns nor their squares and products",
        r"\chi^2 = n R^2", "R² is that of the squared residuals regressed on all of those.",
    ),
    "goldfeld_quandt": Described(
        "constant_variance", "Goldfeld-Quandt", "the variance is the same at low and high fitted values",
        r"F = s^2_{\mathrm{high}} / s^2_{\mathrm{low}}",
        "Each s² comes from a refit to two fifths of the rows, ordered by fitted value.",
    ),
    "bonferroni_outlier": Described(
        "outliers", "Bonferroni outlier", "the largest residual is no larger than normal errors allow",
        r"t = \max_i \frac{|e_i|}{s_{(i)} \sqrt{1 - h_i}}",
        "s₍ᵢ₎ is σ estimated without row i, h its leverage. The p-value is multiplied by the number of rows.",
    ),
    "jarque_bera": Described(
        "normality", "Jarque-Bera", "the errors have the skewness and kurtosis of a normal distribution",
        r"\chi^2 = \frac{n}{6} \left( S^2 + \frac{(K - 3)^2}{4} \right)",
        "S and K are the residuals' skewness and kurtosis.",
    ),
    "shapiro_wilk": Described(
        "normality", "Shapiro-Wilk", "the errors are normal",
        r"W = \frac{(\sum_i a_i e_{(i)})^2}{\sum_i (e_i - \bar e)^2}",
        "The weights a come from normal order statistics, so W is near 1 when the Q-Q plot is straight.",
    ),
    "durbin_watson": Described(
        "independence", "Durbin-Watson", "neighbouring errors are uncorrelated",
        r"d = \frac{\sum_t (e_t - e_{t-1})^2}{\sum_t e_t^2}",
        "It is near 2 without correlation and near 0 with a strong positive one.",
    ),
    "breusch_godfrey": Described(
        "independence", "Breusch-Godfrey", "an error does not follow the one before it",
        r"\chi^2 = n R^2", "R² is that of the residuals regressed on the columns and the previous residual.",
    ),
}  # fmt: skip


def textbook_section(analysis: Analysis, check: Check, audience: Audience) -> Section | None:
    found = [
        (TESTS[key], test)
        for key, test in analysis.tests.items()
        if key in TESTS and TESTS[key].check == check.name
    ]
    made = [(about, test) for about, test in found if not test.reason]
    if not made:
        return None
    rows = [
        [
            about.name + (" (sampled)" if test.on_sample else ""),
            about.hypothesis,
            cell(test.statistic, 4),
            _df(test),
            p_cell(test.p_value),
        ]
        for about, test in made
    ]
    note = " ".join(f"{about.name} is left out: {test.reason}." for about, test in found if test.reason)

    header = ["Test", "Null hypothesis", "Statistic", "df", "p"]
    parts: list[Part] = [Table(f"tests-{check.name}", "", header, rows, (0, 1), note)]
    if audience == "student":
        parts += [
            Equation(f"{about.latex} = {tex(test.statistic)}", _decision(about, test)) for about, test in made
        ]
    if remark := _remark(analysis, check, [about.name for about, test in made if test.p_value < ALPHA]):
        parts.append(Paragraph(remark))
    return Section(f"tests-{check.name}", "Textbook tests", parts, folded=audience != "student")


def _df(test: Test) -> str:
    if test.df is None:
        return "–"
    return " and ".join(map(number, test.df)) if isinstance(test.df, tuple) else number(test.df)


def _decision(about: Described, test: Test) -> str:
    opening = f"{about.name}. The null hypothesis is that {about.hypothesis}. {about.symbols}"
    if math.isnan(test.p_value):
        return f"{opening} Its distribution depends on the design, so no p-value is given."
    outcome = "rejected" if test.p_value < ALPHA else "not rejected"
    return f"{opening} Here {p_text(test.p_value)}, so at the 5% level the hypothesis is {outcome}."


def _remark(analysis: Analysis, check: Check, rejecting: list[str]) -> str:
    fit = analysis.fit
    caveat = ""
    if fit.options.penalty or fit.solution.noise.robust:
        caveat = " These tests assume an ordinary least-squares fit, so here they are only a rough guide."
    if not rejecting:
        if check.verdict == "fail":
            return (
                "No test here rejects at 5%. Each looks for one kind of departure, and the check looks "
                f"for others too.{caveat}"
            )
        return caveat.strip()
    opening = f"{listing(rejecting)} reject{'s' if len(rejecting) == 1 else ''} at 5%"
    if check.verdict == "explained" and check.explained_by:
        cause = f"“{check_title(check.explained_by)}”"
        return (
            f"{opening}, but one fault can trip several tests. The check finds nothing more once the fault "
            f"under {cause} is repaired.{caveat}"
        )
    if check.verdict == "note":
        return (
            f"{opening}. A test asks whether there is any departure at all; the verdict asks whether it is "
            f"large enough to matter.{caveat}"
        )
    if check.verdict == "pass":
        other = "another fault can trip a test, " if analysis.failed else ""
        return (
            f"{opening}, yet the check passes: {other}one test in twenty rejects a sound model by chance, "
            f"and a test reacts to departures too slight to matter.{caveat}"
        )
    return caveat.strip()
