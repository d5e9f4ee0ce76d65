"""Errors that do not follow a bell curve."""

from collections.abc import Mapping

from regreport.core.document import Chart
from regreport.core.words import number, percent, sentences, trimmed
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.consequences import ShapeSize
from regreport.diagnostics.naming import response_name, sample_note
from regreport.diagnostics.plots.residuals import quantile_panel
from regreport.diagnostics.thresholds import HEAVY_MIDDLE
from regreport.story.findings.topics import Topic

USUAL_MIDDLE = 0.54  # of the rows inside a 50% range, up to which only the far tails are off


def _departs(evidence: Evidence, shape: ShapeSize, lopsided: bool, after: str) -> str:
    openings = {
        "transform": f"Even on the scale that suits {evidence.fit.outcome.name} best, the",
        "others": "Other findings aside, the",
    }
    return f"{openings.get(after, 'The')} {_lopsided(shape) if lopsided else _tails(shape)}"


def _pile(evidence: Evidence, share: float, value: float, is_binary: bool) -> str:
    advice = "A model of whether it is, and another for the other rows, may suit it better."
    if is_binary:
        advice = "With only two values, a logistic model may suit it better."
    exact = trimmed(number(value, 10))
    return f"In {percent(share)} of the rows {evidence.fit.outcome.name} is exactly {exact}. {advice}"


def _lopsided(shape: ShapeSize) -> str:
    return (
        f"errors are lopsided, with a long tail of {'high' if shape.skewness > 0 else 'low'} values: "
        f"{percent(shape.above)} of the rows fall above a 95% prediction range and {percent(shape.below)} "
        "below it, where 2.5% should fall on each side."
    )


def _tails(shape: ShapeSize) -> str:
    if shape.kurtosis > 0 and shape.middle_half < USUAL_MIDDLE:
        return "few largest errors are somewhat larger than a bell curve would give."
    kind = (
        "heavy tails, with more small errors and more very large ones than a bell curve"
        if shape.kurtosis > 0 or shape.middle_half > HEAVY_MIDDLE
        else "a flatter shape than a bell curve, as when they come from two groups or have hard limits"
    )
    return (
        f"errors have {kind}: a 50% prediction range holds {percent(shape.middle_half)} of the rows, "
        f"and {percent(shape.beyond_99)} fall outside a 99% range."
    )


def quantile_chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    plot = quantile_panel(residuals)
    low, high = plot.below[0], plot.above[1]
    where = (
        "Points leave the band outward on both sides: large errors in either direction are too common."
        if low and high
        else (
            f"Points leave the band outward on the {'high' if high else 'low'} side: there are more, or "
            f"larger, {'positive' if high else 'negative'} errors than expected."
        )
        if low or high
        else "Some points leave the band, but on the inner side, where errors are smaller than expected."
        if plot.escapes
        else "Every point lies inside the band."
    )
    reach = f"The residuals run from {number(plot.least, 2)} to {number(plot.greatest, 2)}."
    look_for = (
        "The sorted residuals against the values that the assumed distribution would give. If it is "
        "right, they follow the line and stay inside the band. Ends that peel away are heavy tails, and a "
        "bow is skew."
    )
    shows = sentences(where, reach, sample_note(evidence.fit))
    return Chart("qq", "Distribution of the residuals (Q-Q)", [plot.panel], look_for, shows, plot.escapes)


NORMALITY = Topic(
    name="normality",
    title="Bell-shaped errors",
    cause="errors that are not bell-shaped",
    plain=(
        "The model's misses are lopsided, or now and then very large, so the range given for a single "
        "prediction can mislead."
    ),
    symptom="The errors do not look bell-shaped",
    no_refit="Take prediction ranges from the errors' own quantiles rather than from a bell curve.",
    short="bell shape",
    brief=lambda evidence, _: f"the errors in {response_name(evidence.fit)} are far from normal",
    figures=lambda *found: [quantile_chart(*found)],
    says={
        "natural": "Counts and amounts are not expected to follow a bell curve.",
        "ranges": "This does not bias the predictions, but ranges should not assume a bell curve.",
        "student": "The model allows for heavy tails, through its Student-t errors.",
        "bell": "Nothing shows the errors to depart from a bell curve.",
        "departs": _departs,
        "slight": "That is too slight or unsure to need a repair.",
        "averaged": "The coefficients' intervals are little affected.",
        "pile": _pile,
    },
)
