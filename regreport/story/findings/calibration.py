"""Probabilities against how often things happen."""

from collections.abc import Sequence

from regreport.core.document import Paragraph, Part, present
from regreport.core.words import capitalized, number, p_text, percent, sentences
from regreport.diagnostics.checks.calibration import calibration_of, held_out_test
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.calibration import LEAST_ROWS, Calibration
from regreport.diagnostics.measures.textbook import calibration_tests
from regreport.diagnostics.plots.probabilities import calibration_chart, calibration_table
from regreport.inference.fit import Fit
from regreport.story.findings.events import AT_HORIZON, horizon_chart
from regreport.story.findings.topics import Topic
from regreport.story.findings.wording import points

MOSTLY_SHIFT = 0.75  # of the typical gap, from which the fault is one of level
SLOPE_SLACK = 0.1


def _agrees(_: Evidence, found: Sequence[Calibration], is_thin: bool) -> str:
    subject = "Each class's probabilities" if found[1:] else f"The probabilities of class {found[0].class_}"
    thin = " With so few rows in a class, only a large one would show." if is_thin else ""
    return f"{subject} show no clear departure from how often it happens.{thin}"


def _worst_group(found: Calibration) -> str:
    curve = found.curve
    worst = int(curve.deviances.argmax())
    return (
        f"Among the {curve.rows[worst]:,.0f} rows given about {percent(curve.predicted[worst])}, it "
        f"happens in {percent(curve.observed[worst])}."
    )


def _fault(found: Calibration) -> str:
    subject, shift = f"the probabilities of class {found.class_}", found.predicted - found.observed
    if abs(shift) > MOSTLY_SHIFT * found.gap:
        return (
            f"{subject} are too {'high' if shift > 0 else 'low'}: they average {percent(found.predicted)}, "
            f"and it happens in {percent(found.observed)} of rows. {_worst_group(found)}"
        )
    manner = (
        "too extreme"
        if found.slope.high < 1 - SLOPE_SLACK
        else "too timid"
        if found.slope.low > 1 + SLOPE_SLACK
        else "off"
    )
    by = ", missing by" if manner != "off" else " by"
    return f"{subject} are {manner}{by} {points(found.gap)} on average. {_worst_group(found)}"


def _figures(fit: Fit) -> list[Part]:
    if fit.family.kind == "events":
        return present(horizon_chart(fit))
    found = calibration_of(fit)
    if not found or not fit.design.formula.predictors:
        return []
    rows, them = (
        (f"a sample of {len(fit.sample):,} rows", "them") if fit.dataset.sampled else ("each row", "it")
    )
    held_out, own = held_out_test(fit), calibration_tests(fit)["hosmer_lemeshow"]
    fitted = (
        f"; on the fitted probabilities it is {_test(own.statistic, own.df, own.p_value)}" if own.df else ""
    )
    text = sentences(
        f"These figures use the probabilities given to {rows} by a fit that left {them} out.",
        held_out.df
        and not fit.options.weights
        and "On them, the Hosmer-Lemeshow statistic is "
        f"{_test(held_out.statistic, held_out.df, held_out.p_value)}{fitted}.",
    )
    return [
        calibration_chart(found, "calibration_curve", fit.options.level),
        calibration_table(found),
        Paragraph(text, "aside"),
    ]


def _test(statistic: float, df: object, p: float) -> str:
    return f"{number(statistic)} ({df} df, {p_text(p)})"


CALIBRATION = Topic(
    name="calibration",
    title="Calibration",
    cause="probabilities that are off",
    plain="The chances that the model gives do not match how often things really happen.",
    brief=lambda *_: "its probabilities do not match how often things happen",
    figures=lambda evidence, *_: _figures(evidence.fit),
    says={
        **AT_HORIZON,
        "unconverged": "The fit did not converge, so its probabilities mean little.",
        "no_predictors": "With no predictors, every row gets the same probability.",
        "grouped": (
            "Each row's chance leans on the other rows of its group, which this check cannot allow for. The "
            "average chance is checked with the groups' effects."
        ),
        "too_few": f"Probabilities cannot be judged on fewer than {LEAST_ROWS} predicted rows.",
        "agrees": _agrees,
        "suggestive": lambda _, found: (
            f"The probabilities of class {found.class_} may be off, but the evidence is only suggestive. "
            f"{_worst_group(found)}"
        ),
        "clustered": lambda _, found: (
            f"The probabilities of class {found.class_} may be off. {_worst_group(found)} But rows of one "
            "cluster tend to miss together, so such a gap could be chance."
        ),
        "slight": lambda _, found: (
            f"The probabilities of class {found.class_} are slightly off, by {points(found.gap)} on average. "
            f"{_worst_group(found)} Over all rows the gap is too small to matter."
        ),
        "overfitted": lambda _, found: (
            f"On rows that the model has not seen, {_fault(found)} On the rows it was fitted to they hold, "
            "so what the model fits there does not carry over."
        ),
        "off": lambda _, found: f"{capitalized(_fault(found))} Do not take them at face value.",
    },
)
