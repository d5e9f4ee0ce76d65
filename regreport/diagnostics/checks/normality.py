"""Are the errors, and a mixed model's group effects, near enough to a bell curve?"""

from collections.abc import Iterator

from regreport.diagnostics.checks.judgement import Fact, Judgement, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.consequences import ShapeSize, shape_size
from regreport.diagnostics.search.causes import Shape, Skew, Tails, Transform
from regreport.diagnostics.search.workspace import Workspace
from regreport.diagnostics.thresholds import HEAVY_DEGREES, HEAVY_MIDDLE, SKEWNESS

NOTE_ALPHA, BESIDE_OTHERS = 0.005, 2.0
# With this many rows to spare, the estimates are near normal even if the errors are not.
AVERAGING_ROWS = 20
TAIL = 0.025  # of the rows, that fall beyond each end of a 95% range


def judge_normality(evidence: Evidence) -> Judgement:
    diagnosis, fit = evidence.diagnosis, evidence.fit
    state, shape, errors, space = diagnosis.best.state, diagnosis.shape, diagnosis.best.errors, evidence.space
    assert shape is not None and errors is not None
    pile, heavy = list(_pile(space)), state.one(Tails) is not None
    # The search tries no shape beside a pile.
    skewed = state.one(Skew) is not None or (bool(pile) and abs(shape.skewness) >= SKEWNESS)
    if state.one(Transform) and not any(f and f.matters for f in (diagnosis.mean, diagnosis.spread)):
        # All that the transform did was to even out the errors.
        shape = shape_size(evidence.search.start.standardized[diagnosis.best.kept])
        # Where the rows set aside were the long tail itself, what is left may lean the other way.
        whole = shape_size(evidence.search.start.standardized)
        shape = whole if whole.skewness * shape.skewness < 0 and abs(shape.skewness) >= SKEWNESS else shape
        skewed = True
        heavy = False
    if heavy and fit.options.robust == "t":
        return plainly("pass", "student")
    if not (skewed or heavy) and shape.p_value > NOTE_ALPHA:
        return plainly("pass", "bell")
    degrees = errors.robust.degrees if errors.robust else None
    matters = (skewed and abs(shape.skewness) >= SKEWNESS) or (
        heavy and _is_heavy(degrees, shape) and _is_sure(evidence)
    )
    lopsided = skewed or (not heavy and shape.skewness**2 > shape.kurtosis**2 / 4)
    has_tail = matters or (shape.above if shape.skewness > 0 else shape.below) > TAIL
    is_after = len(state.causes) > len(state.all(Shape)) and shape is diagnosis.shape
    after = ("transform" if state.one(Transform) else "others") if is_after else ""
    seen = fact("departs", shape=shape, lopsided=lopsided and has_tail, after=after)
    if not (matters or (pile and shape.middle_half > HEAVY_MIDDLE)):
        return Judgement("note", [seen, fact("slight"), *pile])
    if fit.covariance.kind != "none" and fit.statistics.df_residual >= AVERAGING_ROWS:
        return Judgement("fail", [seen, fact("averaged"), *pile], harms=("ranges",))
    return Judgement("fail", [seen, *pile], harms=("uncertainty", "ranges"))


def _pile(space: Workspace) -> Iterator[Fact]:
    if space.pile is not None:
        value, is_binary = space.block.y[space.pile][0], len(space.tally[0]) == 2
        yield fact("pile", share=float(space.pile.mean()), value=value, is_binary=is_binary)


def _is_sure(evidence: Evidence) -> bool:
    """An imperfect repair of another fault leaves a slight tail, so beside one the bar is higher."""
    best = evidence.diagnosis.best
    without = evidence.search.trials(best.state.minus(*best.state.all(Tails)))
    return not without.state.causes or best.score - without.score > BESIDE_OTHERS


def _is_heavy(degrees: float | None, shape: ShapeSize) -> bool:
    surely, maybe = HEAVY_DEGREES
    return degrees is not None and (
        degrees <= surely or (degrees <= maybe and shape.middle_half >= HEAVY_MIDDLE)
    )
