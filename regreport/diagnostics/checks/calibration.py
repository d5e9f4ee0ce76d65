"""Do a classifier's probabilities hold on rows that it has not seen?"""

from regreport.core.document import Paragraph, Part
from regreport.core.words import number, p_text
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.calibration import (
    Calibration,
    hosmer_lemeshow,
    judge_calibration,
    measure_calibration,
)
from regreport.diagnostics.measures.textbook import calibration_tests
from regreport.diagnostics.plots.probabilities import calibration_chart, calibration_table
from regreport.inference.fit import Fit


def check_calibration(fit: Fit) -> Check:
    if fit.stopped_short:
        return Check("calibration", "skipped", "The fit did not converge, so its probabilities mean little.")
    if not any(term.factors for term in fit.design.terms):
        return Check("calibration", "skipped", "With no predictors, every row gets the same probability.")
    sample = fit.problem.sample
    return judge_calibration(
        sample.y,
        fit.family.mean(fit.held_out),
        sample.weight,
        fit.outcome.classes,
        in_sample=fit.means,
        clusters=sample.cluster,
    )


def calibration_of(fit: Fit) -> tuple[Calibration, ...]:
    """Out of fold, on the sample."""
    sample = fit.problem.sample
    return measure_calibration(
        sample.y,
        fit.family.mean(fit.held_out),
        sample.weight,
        fit.outcome.classes,
        level=fit.options.level,
        clusters=sample.cluster,
    )


def _figures(fit: Fit) -> list[Part]:
    found = calibration_of(fit)
    if not found or not fit.design.formula.predictors:
        return []
    rows = f"a sample of {len(fit.sample):,} rows" if fit.dataset.sampled else "each row"
    text = f"These figures use the probabilities given to {rows} by a fit that left it out."
    text = text.replace("it out", "them out") if fit.dataset.sampled else text
    held_out = hosmer_lemeshow(fit.problem.sample.y, fit.family.mean(fit.held_out), fitted=False)
    own = calibration_tests(fit)["hosmer_lemeshow"]
    if held_out.df and not fit.options.weights:
        text += (
            " On them, the Hosmer-Lemeshow statistic is "
            f"{_test(held_out.statistic, held_out.df, held_out.p_value)}"
        )
        text += (
            f"; on the fitted probabilities it is {_test(own.statistic, own.df, own.p_value)}."
            if own.df
            else "."
        )
    return [
        calibration_chart(found, "calibration_curve", fit.options.level),
        calibration_table(found),
        Paragraph(text, "aside"),
    ]


def _test(statistic: float, df: object, p: float) -> str:
    return f"{number(statistic)} ({df} df, {p_text(p)})"


CALIBRATION = Checker(
    name="calibration",
    title="Calibration",
    cause="probabilities that are off",
    plain="The chances that the model gives do not match how often things really happen.",
    judge=lambda evidence: check_calibration(evidence.fit),
    figures=lambda evidence, *_: _figures(evidence.fit),
    suits=lambda fit: bool(fit.outcome.classes),
    caused_by=("separation", "proportional_odds", "linearity", "outliers", "sample_size"),
)
