"""For a student: least squares step by step, with this data's numbers."""

import math

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats, Ints
from regreport.core.document import Equation, Paragraph, Part, Section
from regreport.core.words import count, listing, number, only_if, p_text, sentences
from regreport.diagnostics.naming import level_text, rows_text, tex
from regreport.estimators.least_squares import normal_equations
from regreport.inference.fit import Fit
from regreport.inference.term_tests import overall_test
from regreport.inference.views.geometry import inverse_gram, pseudo_inverse
from regreport.story.designs.catalogue import teller_of
from regreport.story.findings.families import words_of

SHOWN_ROWS, SHOWN_COLUMNS = 4, 4
DIGITS = 6  # where a reader may redo the arithmetic


def mathematics_section(analysis: Analysis, opening: str) -> Section:
    """A classifier or a penalty brings its own likelihood, so it gets the design matrix alone."""
    fit = analysis.fit
    parts = [Paragraph(opening), *_design(fit)]
    if own := teller_of(fit).mathematics(analysis):
        return Section("mathematics", "The mathematics, step by step", [*parts, *own])
    if (
        fit.family.least_squares
        and (fit.solution.inference or fit.statistics.df_residual == 0)
        and not fit.design.groups
    ):
        parts += _robust(fit) if fit.solution.noise.robust else _least_squares(fit)
        parts += _inference(fit)
        return Section("mathematics", "The mathematics, step by step", parts)
    return Section("mathematics", "The design matrix", parts)


def _matrix(values: Floats, more_rows: bool = False, more_columns: bool = False, digits: int = 4) -> str:
    rows = [
        [*(tex(value, digits) for value in row), *only_if(more_columns, r"\cdots")]
        for row in values.reshape(len(values), -1).tolist()
    ]
    rows += only_if(more_rows, [r"\vdots"] * len(rows[0]))
    return r"\begin{bmatrix}" + r" \\ ".join(" & ".join(row) for row in rows) + r"\end{bmatrix}"


def _design(fit: Fit) -> list[Part]:
    sample, size, rows = fit.problem.sample, len(fit.design.names), fit.dataset.rows_used
    first = np.argsort(sample.row)[:SHOWN_ROWS]
    more = rows > len(first)
    x = _matrix(sample.x[first, :SHOWN_COLUMNS], more, size > SHOWN_COLUMNS)
    response = fit.outcome.say(words_of(fit.family).response)
    text = (
        f"The formula turns the data into a design matrix X with n = {count(rows, 'row')} and "
        f"{count(size, 'column')}: {listing(fit.design.labels, SHOWN_COLUMNS + 1)}. The vector y holds "
        f"{response}."
    )
    caption = f"Shown for {rows_text(sample.row[first].tolist())}."
    return [Paragraph(text), Equation(rf"X = {x}, \quad y = {_matrix(sample.y[first], more)}", caption)]


def _least_squares(fit: Fit) -> list[Part]:
    statistics, rows, rho = fit.statistics, fit.dataset.rows_used, fit.solution.noise.rho
    weighted = bool(fit.options.weights or fit.solution.noise.variance)
    w, big_w = ("w_i ", "W ") if weighted else ("", "")
    kept = np.flatnonzero(fit.solution.estimable)
    shown, more = kept[:SHOWN_COLUMNS], len(kept) > SHOWN_COLUMNS

    sums = normal_equations(fit.blocks, shown)
    model = sentences(
        "The model says that each response is a linear function of its row of X, plus an independent "
        "normal error.",
        weighted and "A row of weight w has variance σ²/w, and W is the diagonal matrix of the weights.",
        rho
        and (
            "With AR(1) errors this holds once each row, scaled to equal variance, has had ρ times the "
            "one before taken from it, so from here on X and y are those differences."
        ),
    )
    constant = (r" + \frac{1}{2} \sum_i \log w_i" if weighted else "") + (
        r" + \frac{1}{2} \log(1 - \rho^2)" if rho else ""
    )
    solved = sentences(
        "The inverse times Xᵀy gives the estimates. The program finds them by a QR factorization of X, "
        "which keeps more digits.",
        len(kept) < len(fit.design.names) and "Columns that add nothing to the others are left out.",
    )
    rss = statistics.noise_variance * rows
    parts: list[Part] = [
        Paragraph(model),
        Equation(
            r"y_i = x_i^\top \beta + \varepsilon_i, \quad \varepsilon_i \sim N(0, "
            rf"\sigma^2{' / w_i' if weighted else ''})"
        ),
        Equation(
            rf"\ell(\beta, \sigma^2) = -\frac{{n}}{{2}} \log(2 \pi \sigma^2){constant} - \frac{{1}}{{2 "
            rf"\sigma^2}} \sum_i {w}(y_i - x_i^\top \beta)^2",
            "The log-likelihood. β appears only in the sum of squares, RSS, so the most likely β is "
            "the one of least squares.",
        ),
        Equation(
            rf"X^\top {big_w}X \, \hat\beta = X^\top {big_w}y",
            "Setting the gradient to zero gives the normal equations.",
        ),
        Equation(
            rf"{_matrix(sums[:, :-1], more, more)} \; \hat\beta \approx "
            rf"{_matrix(sums[:, -1], more, digits=DIGITS)}",
            "The same, in this data's numbers.",
        ),
        *_solution(fit, shown, more, big_w, solved),
    ]
    if statistics.perfect_fit:
        return [
            *parts,
            Paragraph("Here RSS is zero, so the likelihood has no maximum and there is nothing to test."),
        ]
    about = "its mean" if fit.problem.has_constant else "zero"
    return [
        *parts,
        Equation(
            rf"\hat\sigma^2_{{\mathrm{{ML}}}} = \frac{{\mathrm{{RSS}}}}{{n}} = "
            rf"\frac{{{tex(rss)}}}{{{tex(rows)}}} \approx {tex(statistics.noise_variance)}, \quad s^2 = "
            rf"\frac{{\mathrm{{RSS}}}}{{n - k}} = \frac{{{tex(rss)}}}{{{tex(statistics.df_residual)}}} "
            rf"\approx "
            rf"{tex(statistics.sigma**2)}",
            f"The most likely noise variance is biased low, because the fit uses up k = {len(kept)} "
            "degrees of freedom; s² corrects for that.",
        ),
        Equation(
            rf"\ell_{{\max}} = {tex(statistics.log_likelihood, 5)}, \quad \mathrm{{AIC}} = -2 "
            rf"\ell_{{\max}} + 2k \approx {tex(statistics.aic, 5)}"
        ),
        Equation(
            rf"R^2 = 1 - \frac{{\mathrm{{RSS}}}}{{\mathrm{{TSS}}}} = 1 - "
            rf"\frac{{{tex(statistics.deviance)}}}{{{tex(statistics.null_deviance)}}} \approx "
            rf"{tex(statistics.r_squared)}",
            f"TSS is the {'weighted ' if weighted else ''}sum of squares of y about {about}."
            + (" Both sums are of the rows before differencing." if rho else ""),
        ),
    ]


def _solution(fit: Fit, shown: Ints, more: bool, big_w: str, caption: str) -> list[Part]:
    inverse = rf"(X^\top {big_w}X)^{{-1}}"
    pseudo = pseudo_inverse(fit, shown, np.argsort(fit.sample.row)[: SHOWN_ROWS - 1])
    return [
        Equation(
            rf"{inverse} \approx "
            rf"{_matrix(inverse_gram(fit, shown), more, more, DIGITS if len(shown) <= 2 else 3)}"
        ),
        Equation(
            rf"\hat\beta = {inverse} X^\top {big_w}y \approx "
            rf"{_matrix(fit.solution.coefficients[shown, 0], more, digits=DIGITS)}",
            caption,
        ),
        Equation(
            rf"X^+ = {inverse} X^\top {big_w} \approx {_matrix(pseudo, more, True, 3)}",
            "The pseudo-inverse has a column for each row. Each estimate is one of its rows times y.",
        ),
    ]


def _robust(fit: Fit) -> list[Part]:
    robust = fit.solution.noise.robust
    assert robust is not None
    weight = r"\max\left(1 - (z_i / 4.685)^2, 0\right)^2"
    if robust.degrees:
        weight = rf"\frac{{{tex(robust.degrees + 1)}}}{{{tex(robust.degrees)} + z_i^2}}"
    return [
        Paragraph(
            "A robust fit solves the normal equations with weights that fall as a row's residual "
            "grows, and repeats until they settle."
        ),
        Equation(
            rf"X^\top W X \, \hat\beta = X^\top W y, \quad w_i = {weight}, \quad z_i = "
            rf"\frac{{e_i}}{{{tex(robust.scale)}}}",
            "e is the residual, after any weights or AR(1) differences, and the divisor is the robust "
            "scale of the errors.",
        ),
    ]


def _inference(fit: Fit) -> list[Part]:
    tested = [c for c in fit.coefficients if not math.isnan(c.p_value)]
    if not tested:
        return []
    one = next((c for c in tested if c.term != "Intercept"), tested[0])
    reference = fit.covariance.reference(np.eye(len(fit.coefficients))[fit.coefficients.index(one)])
    alpha, degrees = fit.options.alpha, number(float(reference.degrees))
    critical = float(reference.critical(fit.options.level))
    stretched = (
        f", stretched by {number(float(reference.stretch))} for the few clusters that carry it,"
        if reference.stretch > 1.001
        else ""
    )
    big_w = "W " if fit.options.weights or fit.solution.noise.variance or fit.solution.noise.robust else ""
    bread = rf"(X^\top {big_w}X)^{{-1}}"
    if fit.covariance.kind == "classical":
        square = fit.statistics.sigma**2
        variance = Equation(
            rf"\mathrm{{Var}}(\hat\beta) = s^2 {bread}, \quad \mathrm{{SE}} = "
            rf"\sqrt{{{tex(square)} \times {tex(one.std_error**2 / square)}}} \approx {tex(one.std_error)}",
            "A standard error is the root of s² times the inverse's diagonal entry: here, that of "
            f"{one.label}.",
        )
    elif fit.covariance.kind == "bootstrap":
        return [
            Paragraph(
                "The model was refitted to each resample. A standard error is the standard deviation of "
                "those estimates, and an interval runs between their percentiles."
            )
        ]
    else:
        filling = {
            "cluster": "summed within each cluster first",
            "HAC": "with those of nearby rows added",
        }.get(fit.covariance.kind, "row by row")
        variance = Equation(
            rf"\mathrm{{Var}}(\hat\beta) = {bread} \, M \, {bread}",
            "A sandwich: M holds products of the scores (a row of X times its weighted residual), "
            f"{filling}. The standard errors are the roots of the diagonal.",
        )

    def decision(p: float) -> str:
        return (
            f"{p_text(p)}, so at the {100 * alpha:.6g}% level it is "
            f"{'rejected' if p < alpha else 'not rejected'}."
        )

    parts: list[Part] = [
        variance,
        Equation(
            rf"t = \frac{{\hat\beta_j}}{{\mathrm{{SE}}}} = "
            rf"\frac{{{tex(one.estimate)}}}{{{tex(one.std_error)}}} \approx {tex(one.statistic)}",
            f"The hypothesis that the coefficient of {one.label} is zero. On {degrees} degrees of "
            f"freedom{stretched or ','} {decision(one.p_value)}",
        ),
        Equation(
            rf"{tex(one.estimate)} \pm {tex(critical)} \times "
            rf"{tex(one.std_error)} \approx [{tex(one.conf_low)}, \; {tex(one.conf_high)}]",
            f"Its {level_text(fit)} confidence interval. {critical:.3f} "
            f"is the value that a t distribution on {degrees} degrees of freedom{stretched} stays within, "
            f"either side of zero, {level_text(fit)} of the time.",
        ),
    ]
    overall = overall_test(fit)
    if overall and overall.df > 1 and math.isfinite(overall.statistic):
        aside = " but the intercept" if fit.design.formula.intercept else ""
        slopes = np.eye(len(fit.coefficients))[int(fit.design.formula.intercept) :]
        scaled = bool(fit.covariance.joint_reference(slopes).stretch > 1)
        parts.append(
            Equation(
                rf"F = {'c ' if scaled else ''}\frac{{b^\top V^{{-1}} b}}{{{overall.df}}}"
                f" = {tex(overall.statistic)}",
                f"The hypothesis that all coefficients{aside} are zero, where b holds them and V is "
                "their covariance. "
                + ("Hotelling's factor c allows for the few clusters that estimate V. " if scaled else "")
                + f"Here {decision(overall.p_value)}",
            )
        )
    return parts
