"""A penalty's mathematics in the data's own numbers, and its λ under other conventions."""

import numpy as np

from regreport.core.document import Equation, Paragraph, Part, Section, Table
from regreport.core.words import listing, number, sentences
from regreport.diagnostics.naming import tex
from regreport.estimators.penalties.bayes import Precisions
from regreport.estimators.penalties.equivalents import Equivalent, equivalents, textbook_lambdas
from regreport.estimators.penalties.optimum import CONVERGED_GAP, Optimum
from regreport.estimators.penalties.penalty import Penalty
from regreport.estimators.penalties.record import PenaltyRecord
from regreport.story.findings.families import words_of
from regreport.story.penalty.words import penalized_label


def equivalents_section(record: PenaltyRecord, optimum: Optimum) -> Section:
    problem, found = record.problem, equivalents(record, optimum)
    loss = words_of(problem.family).loss
    lambdas = textbook_lambdas(record, optimum)
    names = ["λ"] if len(lambdas) == 1 else ["λ₁", "λ₂"]
    powers = [{1.0: "|w|", 2.0: "w²"}.get(q, f"|w|^{q:g}") for q in lambdas]
    form = " + ".join([loss, *(f"({name}/2)·Σ{power}" for name, power in zip(names, powers, strict=True))])
    values = ", ".join(
        f"{name} = {number(value, 6)}" for name, value in zip(names, lambdas.values(), strict=True)
    )
    rows = [[e.library, _call(e, optimum)] for e in found] + [["Textbook form", f"{form} with {values}"]]
    notes = []
    if absent := sorted({"scikit-learn", "glmnet", "statsmodels"} - {e.library for e in found}):
        notes.append(f"There is no such model in {listing(absent, conjunction='or')}.")
    if problem.options.standardize:
        centred = "centred and " if problem.design.formula.intercept else ""
        exception = ", except in glmnet, which does that itself" if found and "glmnet" not in absent else ""
        notes.append(
            f"The columns must be {centred}divided by their population standard deviations{exception}."
        )
    if problem.options.weights:
        notes.append("The same weights apply throughout, standard deviations included.")
    if optimum.scaling.free:
        notes.append("The intercept is not penalized.")
    elif problem.design.formula.intercept:
        notes.append("The intercept is a column of ones, penalized like the others.")
    if record.penalty.r and not record.solver.is_quadratic:
        notes.append('Before version 1.8, scikit-learn also needs penalty="elasticnet".')
    if record.penalty.r:
        notes.append("Default tolerances can leave small differences, and statsmodels may stop well short.")
    if record.precisions:
        notes.append("These give the posterior mean.")
        if optimum.scaling.free:
            notes.append("BayesianRidge differs slightly: it spends no degree of freedom on the intercept.")
    table = Table(
        "penalty-equivalents",
        "Settings that give the same coefficients",
        ["Where", "Setting"],
        rows,
        text_columns=(0, 1),
        note=" ".join(notes),
    )
    return Section("penalty-elsewhere", "The same λ elsewhere", [table], folded=True)


def _call(equivalent: Equivalent, optimum: Optimum) -> str:
    words = []
    for name, value in equivalent.arguments.items():
        if isinstance(value, bool):
            text = str(value).upper() if equivalent.library == "glmnet" else str(value)
        else:
            text = f'"{value}"' if isinstance(value, str) else f"{value:.6g}"
        if (equivalent.library, name) == ("statsmodels", "alpha") and optimum.scaling.free:
            text = f"np.r_[0, [{text}] * {len(optimum.scaling.used) - 1}]"
        words.append(f"{name}={text}")
    return f"{equivalent.function}({', '.join(words)})"


def mathematics_section(record: PenaltyRecord, optimum: Optimum) -> Section:
    options = record.problem.options
    centred = ", so Z and the response y are centred" if record.solver.is_quadratic else ""
    setting = sentences(
        f"Z holds the {'standardized ' if options.standardize else ''}columns and w their coefficients.",
        optimum.scaling.free and f"The intercept is not penalized{centred}.",
        options.weights and "Every sum over the rows is weighted, and n is the total weight.",
    )
    if record.precisions:
        parts = _posterior(record, optimum, record.precisions)
    else:
        parts = [_objective(record, optimum), *_balance(record, optimum), *_degrees(record, optimum)]
    return Section("penalty-mathematics", "The mathematics, in these numbers", [Paragraph(setting), *parts])


def _penalty_tex(penalty: Penalty) -> str:
    lasso, ridge = r"\sum_j |w_j|", r"\frac{1}{2} \sum_j w_j^2"
    if penalty.q != 2:
        return rf"\frac{{1}}{{{penalty.q:g}}} \sum_j |w_j|^{{{penalty.q:g}}}"
    mixed = rf"\left( {penalty.r:g} {lasso} + {1 - penalty.r:g} \cdot {ridge} \right)"
    return {0.0: ridge, 1.0: lasso}.get(penalty.r, mixed)


def _objective(record: PenaltyRecord, optimum: Optimum) -> Equation:
    loss, size = words_of(record.problem.family).loss_tex, record.penalty(optimum.w)
    least = "No small change to w makes it lower." if not record.penalty.is_convex else "No w makes it lower."
    least = least if optimum.gap <= CONVERGED_GAP else "The solver may have stopped short of its minimum."
    return Equation(
        rf"{loss} + \lambda \cdot {_penalty_tex(record.penalty)} = {tex(optimum.loss)} + "
        rf"{tex(record.lambda_)} \cdot {tex(size)} \approx {tex(optimum.loss + record.lambda_ * size)}",
        f"The objective: the loss plus λ times the penalty P(w). {least}",
    )


def _balance(record: PenaltyRecord, optimum: Optimum) -> list[Part]:
    """The optimality conditions, for the largest coefficient and for the zero that is nearest to entering."""
    penalty, w, lambda_ = record.penalty, optimum.w, record.lambda_
    downhill, parts = optimum.local.downhill(w), list[Part]()
    pull = rf"\frac{{1}}{{n}} z_j^\top (y - \hat{{{words_of(record.problem.family).mean_tex}}})"
    if w.any():
        j = int(np.abs(w).argmax())
        parts.append(
            Equation(
                rf"{pull} = {tex(downhill[j])}, \qquad \lambda P^\prime({tex(w[j])}) = "
                f"{tex(lambda_ * penalty.slope(w)[j])}",
                f"For {penalized_label(record, optimum, j)}, as for every nonzero coefficient, the pull of "
                "the residuals balances the slope of the penalty.",
            )
        )
    if penalty.r and not w.all():
        j = int(np.where(w == 0, np.abs(downhill), -1).argmax())
        bound = r"\lambda" if penalty.r == 1 else rf"{penalty.r:g} \lambda"
        parts.append(
            Equation(
                rf"\left| {pull} \right| = {tex(abs(downhill[j]))} \le {bound} = " + tex(lambda_ * penalty.r),
                f"{penalized_label(record, optimum, j)} stays at zero, because its pull cannot overcome the "
                "penalty's corner. No other zero coefficient pulls harder.",
            )
        )
    if penalty.is_ridge and record.solver.is_quadratic:
        parts.append(
            Equation(
                r"w = (Z^\top Z + n \lambda I)^{-1} Z^\top y, \qquad n \lambda = "
                + tex(optimum.weight * lambda_),
                "For ridge these conditions are linear. Adding to the diagonal makes the matrix invertible, "
                "however much the columns overlap.",
            )
        )
    return parts


def _degrees(record: PenaltyRecord, optimum: Optimum) -> list[Part]:
    intercepts = optimum.scaling.free * record.problem.outcome.width
    if record.penalty.is_ridge and record.solver.is_quadratic:
        kept = optimum.ridge_shares(record.lambda_)
        return [
            Equation(
                rf"\mathrm{{df}} = {'1 + ' if intercepts else ''}\sum_i \frac{{d_i}}{{d_i + \lambda}} = "
                + tex(record.degrees),
                "Each principal direction, with eigenvalue d of ZᵀZ/n, keeps a share of its least-squares "
                f"coefficient: from {kept.max():.3f} for the strongest to {kept.min():.3f} for the weakest.",
            )
        ]
    is_lasso = record.penalty.r == 1 and record.problem.outcome.width == 1
    caption = sentences(
        "The effective degrees of freedom are the sum of the rows' leverages in the penalized fit.",
        "They count each nonzero coefficient as one, which leaves out the search that chose them."
        if not record.penalty.is_convex
        else is_lasso
        and f"For the lasso that counts the nonzero "
        f"coefficients{' and the intercept' if intercepts else ''}.",
    )
    return [Equation(rf"\mathrm{{df}} = \sum_i h_i = {tex(record.degrees)}", caption)]


def _posterior(record: PenaltyRecord, optimum: Optimum, found: Precisions) -> list[Part]:
    parts: list[Part] = [
        Equation(
            r"w \sim N(0, \alpha^{-1} I), \qquad y \mid w \sim N(Z w, \beta^{-1} I)",
            "The prior and the likelihood, for rows of weight 1.",
        ),
        Equation(
            r"w \mid y \sim N(m, S), \qquad S = (\alpha I + \beta Z^\top Z)^{-1}, "
            r"\qquad m = \beta S Z^\top y",
            f"The posterior. Its mean is the ridge estimate at λ = α/(nβ) = {number(found.lambda_)}.",
        ),
    ]
    if found.at_limit is None:
        rows, free = record.problem.dataset.rows_used, optimum.scaling.free
        length = tex(optimum.squared_length)
        gamma, rss = tex(found.well_determined), tex(2 * optimum.loss * optimum.weight)
        parts.append(
            Equation(
                rf"\alpha = \frac{{\gamma}}{{m^\top m}} = \frac{{{gamma}}}{{{length}}}"
                rf" \approx {tex(found.alpha)}, \qquad "
                rf"\beta = \frac{{{rows}{' - 1' if free else ''} - \gamma}}"
                rf"{{\mathrm{{RSS}}}} = \frac{{{tex(rows - record.degrees)}}}{{{rss}}} \approx "
                rf"{tex(found.beta)}",
                "At the evidence's peak. γ counts the coefficients that the data decide, not the prior.",
            )
        )
    parts.append(
        Equation(
            r"\operatorname{Var}(y_{\mathrm{new}}) = \beta^{-1} + "
            + (r"(n \beta)^{-1} + " if optimum.scaling.free else "")
            + r"z^\top S z",
            "A prediction's variance: the noise, and what is still unknown about the coefficients.",
        )
    )
    return parts
