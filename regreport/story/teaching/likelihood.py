"""The likelihood and the method that maximizes it, worked with this data's numbers."""

from dataclasses import dataclass

import numpy as np

from regreport.core.document import Equation, Paragraph, Part, Section, Table
from regreport.core.words import number, only_if, sentences
from regreport.diagnostics.naming import tex
from regreport.estimators.irls import probe
from regreport.inference.fit import Fit

MOST_TERMS, MOST_STEPS, MOST_SHOWN = 6, 12, 4


@dataclass(frozen=True)
class Formulas:
    """LaTeX, with `{v}` where a row's weight goes."""

    model: str
    caption: str
    terms: str
    slope: str
    step: str
    note: str = ""


SIGMOID = Formulas(
    r"p_i = \sigma(\eta_i) = \frac{1}{1 + e^{-\eta_i}}, \qquad \eta_i = w^\top x_i",
    "The sigmoid σ turns row i's log-odds η into its probability of {classes[1]}.",
    r"\left[ y_i \log p_i + (1 - y_i) \log (1 - p_i) \right]",
    r"\nabla \ell = \sum_i {v}(y_i - p_i) x_i, \qquad I = X^\top W X, \qquad W_{ii} = {v}p_i (1 - p_i)",
    r"w \leftarrow w + I^{-1} \nabla \ell = (X^\top W X)^{-1} X^\top W z, \qquad z_i = \eta_i + "
    r"\frac{y_i - p_i}{p_i (1 - p_i)}",
)
SOFTMAX = Formulas(
    r"p_{ik} = \frac{e^{\eta_{ik}}}{\sum_j e^{\eta_{ij}}}, \qquad \eta_{ik} = w_k^\top x_i, \qquad w_0 = 0",
    "Softmax turns row i's scores into probabilities that add to 1. Class 0 is {classes[0]}.",
    r"\log p_{i, y_i}",
    r"\nabla_k \ell = \sum_i {v}(y_{ik} - p_{ik}) x_i, \qquad I_{jk} = \sum_i "
    r"{v}p_{ij} (\delta_{jk} - p_{ik}) x_i x_i^\top",
    r"w \leftarrow w + I^{-1} \nabla \ell",
    "The coefficients are those of {classes[1]}.",
)


def classifier_mathematics(fit: Fit) -> Section:
    formulas = SIGMOID if fit.outcome.event else SOFTMAX
    if fit.options.loss == "mse":
        loss = Equation(
            rf"L = \frac{{1}}{{n}} \sum_i \| y_i - p_i \|^2, \qquad \text{{Brier score}} \approx "
            rf"{tex(fit.accuracy.all_rows.brier)}",
            "This fit minimizes the squared error of the probabilities. It does not maximize the "
            "likelihood, so it has no standard errors.",
        )
        return Section("classifier_mathematics", "The model and its loss", [*_model(fit, formulas), loss])
    parts = [*_model(fit, formulas), *_likelihood(fit, formulas), *_method(fit, formulas)]
    return Section("classifier_mathematics", "The likelihood, and how it is maximized", parts)


def _model(fit: Fit, formulas: Formulas) -> list[Part]:
    classes, sample, coefficients = fit.outcome.classes, fit.problem.sample, fit.solution.coefficients
    parts: list[Part] = [Equation(formulas.model, fit.outcome.say(formulas.caption))]
    if fit.solution.infinite is not None or not fit.solution.converged:
        return parts
    first = int(sample.row.argmin())
    x = sample.x[first]
    predictor = fit.predictor[first]
    chances, own = fit.means[first], int(sample.y[first])
    if formulas is SIGMOID:
        products = [rf"({tex(w)})({tex(v)})" for w, v in zip(coefficients[:, 0], x, strict=True)]
        total = " + ".join(products if len(x) <= 2 else [*products[:2], r"\cdots"])
        worked = rf"\eta = {total} \approx {tex(predictor[0])}, \qquad p \approx {tex(chances[1], 3)}"
    else:
        scores, shares = (
            ", ".join(
                [*(tex(v, 3) for v in values[:MOST_TERMS]), *only_if(len(values) > MOST_TERMS, r"\ldots")]
            )
            for values in (np.append(0, predictor), chances)
        )
        worked = rf"\eta = ({scores}), \qquad p = ({shares})"
    caption = (
        f"Row {sample.row[first]}. It is {classes[own]}, to which the model gives a probability of "
        f"{number(chances[own])}."
    )
    return [*parts, Equation(worked, caption)]


def _likelihood(fit: Fit, formulas: Formulas) -> list[Part]:
    statistics, weight = fit.statistics, "v_i " if fit.options.weights else ""
    deviance, null = round(statistics.deviance, 6), statistics.null_deviance
    return [
        Equation(
            rf"\ell(w) = \sum_{{i=1}}^{{{fit.dataset.rows_used}}} {weight}{formulas.terms} = "
            rf"{tex(-deviance / 2 + 0.0, 6)}",
            "The log-likelihood adds up the log of the probability given to what happened"
            f"{', times the weight v' if weight else ''}. Cross-entropy is minus its mean.",
        ),
        Equation(
            rf"D = -2\ell = {tex(deviance, 6)}, \qquad R^2_{{\mathrm{{McF}}}} = 1 - \frac{{D}}{{D_0}} = "
            rf"1 - \frac{{{tex(deviance, 6)}}}{{{tex(null, 6)}}} \approx "
            rf"{tex(statistics.pseudo_r_squared, 3)}",
            "The deviance D, and McFadden's pseudo-R², which compares it with D₀, that of the class "
            "shares alone.",
        ),
    ]


def _method(fit: Fit, formulas: Formulas) -> list[Part]:
    options, sample = fit.options, fit.problem.sample
    if options.penalty:
        return [Paragraph("This fit minimizes the cross-entropy plus a penalty, so ℓ is not at its maximum.")]
    if options.firth:
        return [
            Equation(
                r"\ell^*(w) = \ell(w) + \frac{1}{2} \log \det I(w)",
                "Firth's fit maximizes this instead. The information I vanishes as probabilities near 0 or "
                "1, so the added term keeps every estimate finite.",
            )
        ]
    parts: list[Part] = [
        Equation(
            formulas.slope.replace("{v}", "v_i " if options.weights else ""),
            "The gradient is zero at the maximum. The information I is the curvature; its inverse is "
            "the classical covariance.",
        ),
        Equation(
            formulas.step,
            "Newton's step is a weighted least-squares fit, repeated with new weights (IRLS). A step "
            "that lowers ℓ is halved.",
        ),
    ]
    run = probe(sample, np.zeros_like(fit.solution.coefficients), 1e-5)
    shown = np.flatnonzero(fit.solution.estimable)[:MOST_SHOWN]
    rows = [
        [str(i), number(deviance, 8), *(number(value, 5) for value in coefficients[shown, 0])]
        for i, (deviance, coefficients) in enumerate(zip(run.deviances, run.path, strict=True))
    ]
    note = sentences(
        "Near the maximum, each step about doubles the number of correct digits."
        if run.converged
        else "The deviance levels off while some coefficients keep growing, which is the mark of separation.",
        fit.outcome.say(formulas.note),
        fit.dataset.sampled and f"These steps are on a sample of {len(sample):,} rows.",
    )
    header = ["Step", "Deviance", *(fit.design.labels[j] for j in shown)]
    return [*parts, Table("irls_steps", "IRLS from a start at zero", header, rows[:MOST_STEPS], (), note)]
