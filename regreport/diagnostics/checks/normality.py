"""Are the errors near enough to a bell curve for prediction ranges to hold?"""

from collections.abc import Mapping

from regreport.core.document import Chart
from regreport.core.words import number, percent
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.consequences import (
    HEAVY_DEGREES,
    HEAVY_MIDDLE,
    SKEWNESS,
    ShapeSize,
    shape_size,
)
from regreport.diagnostics.naming import response_name, sample_note
from regreport.diagnostics.plots.residuals import quantile_panel
from regreport.diagnostics.repairs.base import Shape
from regreport.diagnostics.repairs.shape import Skew, Tails
from regreport.diagnostics.repairs.transform import Transform

NAME = "normality"
NOTE_ALPHA, BESIDE_OTHERS = 0.005, 2.0
# With this many rows to spare, the estimates are near normal even if the errors are not.
AVERAGING_ROWS = 20
TAIL = 0.025  # of the rows, that fall beyond each end of a 95% range
USUAL_MIDDLE = 0.54  # of the rows inside a 50% range, up to which only the far tails are off


def check_normality(evidence: Evidence) -> Check:
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    diagnosis, fit = evidence.diagnosis, evidence.fit
    state, shape, errors = diagnosis.best.state, diagnosis.shape, diagnosis.best.errors
    assert shape is not None and errors is not None
    pile, heavy = _pile(evidence), state.one(Tails) is not None
    # The search tries no shape beside a pile.
    skewed = state.one(Skew) is not None or (bool(pile) and abs(shape.skewness) >= SKEWNESS)
    if state.one(Transform) and not any(f and f.matters for f in (diagnosis.mean, diagnosis.spread)):
        # All that the transform did was to even out the errors.
        shape, skewed, heavy = (
            shape_size(evidence.search.start.standardized[diagnosis.best.kept]),
            True,
            False,
        )
    if heavy and fit.options.robust == "t":
        return Check(NAME, "pass", "The model allows for heavy tails, through its Student-t errors.")
    if not (skewed or heavy) and shape.p_value > NOTE_ALPHA:
        return Check(NAME, "pass", "Nothing shows the errors to depart from a bell curve.")
    degrees = errors.robust.degrees if errors.robust else None
    matters = (skewed and abs(shape.skewness) >= SKEWNESS) or (
        heavy and _is_heavy(degrees, shape) and _is_sure(evidence)
    )
    lopsided = skewed or (not heavy and shape.skewness**2 > shape.kurtosis**2 / 4)
    has_tail = matters or (shape.above if shape.skewness > 0 else shape.below) > TAIL
    what = _lopsided(shape) if lopsided and has_tail else _tails(shape)
    if len(state.repairs) > len(state.all(Shape)) and shape is diagnosis.shape:
        aside = f"After a transform of {fit.outcome.name}" if state.one(Transform) else "Other findings aside"
        what = f"{aside}, {what[0].lower()}{what[1:]}"
    matters |= bool(pile) and shape.middle_half > HEAVY_MIDDLE
    if not matters:
        return Check(NAME, "note", f"{what} That is too slight or unsure to need a repair.{pile}")
    if fit.covariance.kind != "none" and fit.statistics.df_residual >= AVERAGING_ROWS:
        summary = f"{what} The coefficients' intervals are little affected.{pile}"
        return Check(NAME, "fail", summary, harms=("ranges",))
    return Check(NAME, "fail", what + pile, harms=("uncertainty", "ranges"))


def _pile(evidence: Evidence) -> str:
    space, name = evidence.diagnosis.best.space, evidence.fit.outcome.name
    if space.pile is None:
        return ""
    advice = "A model of whether it is, and another for the other rows, may suit it better."
    if len(space.tally[0]) == 2:
        advice = "With only two values, a logistic model may suit it better."
    share, value = percent(float(space.pile.mean())), space.block.y[space.pile][0]
    return f" In {share} of the rows {name} is exactly {value:.12g}. {advice}"


def _is_sure(evidence: Evidence) -> bool:
    """An imperfect repair of another fault leaves a slight tail, so beside one the bar is higher."""
    best = evidence.diagnosis.best
    without = evidence.search.trials(best.state.minus(*best.state.all(Tails)))
    return not without.state.repairs or best.score - without.score > BESIDE_OTHERS


def _is_heavy(degrees: float | None, shape: ShapeSize) -> bool:
    surely, maybe = HEAVY_DEGREES
    return degrees is not None and (
        degrees <= surely or (degrees <= maybe and shape.middle_half >= HEAVY_MIDDLE)
    )


def _lopsided(shape: ShapeSize) -> str:
    return (
        f"The errors are lopsided, with a long tail of {'high' if shape.skewness > 0 else 'low'} values: "
        f"{percent(shape.above)} of the rows fall above a 95% prediction range and {percent(shape.below)} "
        "below it, where 2.5% should fall on each side."
    )


def _tails(shape: ShapeSize) -> str:
    if shape.kurtosis > 0 and shape.middle_half < USUAL_MIDDLE:
        return "The few largest errors are somewhat larger than a bell curve would give."
    kind = (
        "heavy tails, with more small errors and more very large ones than a bell curve"
        if shape.kurtosis > 0 or shape.middle_half > HEAVY_MIDDLE
        else "a flatter shape than a bell curve, as when they come from two groups or have hard limits"
    )
    return (
        f"The errors have {kind}: a 50% prediction range holds {percent(shape.middle_half)} of the rows, "
        f"and {percent(shape.beyond_99)} fall outside a 99% range."
    )


def quantile_chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    plot = quantile_panel(residuals)
    low, high = plot.below[0], plot.above[1]
    shows = (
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
    shows += f" The residuals run from {number(plot.least, 2)} to {number(plot.greatest, 2)}."
    look_for = (
        "The sorted residuals against the values that the assumed distribution would give. If it is "
        "right, they follow the line and stay inside the band. Ends that peel away are heavy tails, and a "
        "bow is skew."
    )
    shows += sample_note(evidence.fit)
    return Chart("qq", "Distribution of the residuals (Q-Q)", [plot.panel], look_for, shows, plot.escapes)


NORMALITY = Checker(
    name=NAME,
    title="Bell-shaped errors",
    cause="errors that are not bell-shaped",
    plain=(
        "The model's misses do not follow the usual bell curve, so the range given for a single "
        "prediction can mislead."
    ),
    symptom="The errors do not look bell-shaped",
    no_refit="Take prediction ranges from the errors' own quantiles rather than from a bell curve.",
    short="bell shape",
    caused_by=("response_type",),
    brief=lambda evidence, _: f"the errors in {response_name(evidence.fit)} are far from normal",
    judge=check_normality,
    figures=lambda *found: [quantile_chart(*found)],
    suits=lambda fit: fit.family.least_squares,
)
