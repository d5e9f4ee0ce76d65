"""Do a classifier's probabilities hold on rows that it has not seen?"""

from collections.abc import Sequence
from typing import Any

from regreport.core.arrays import Floats
from regreport.diagnostics.checks.judgement import Judgement, fact, plainly
from regreport.diagnostics.measures.calibration import (
    Calibration,
    HosmerLemeshow,
    hosmer_lemeshow,
    measure_calibration,
)
from regreport.diagnostics.thresholds import CERTAIN, SURE
from regreport.inference.fit import Fit


def judge_calibration(fit: Fit) -> Judgement:
    if fit.stopped_short:
        return plainly("skipped", "unconverged")
    if not any(term.factors for term in fit.design.terms):
        return plainly("skipped", "no_predictors")
    if fit.design.groups:
        return plainly("skipped", "grouped")
    sample, chances = fit.problem.sample, fit.family.mean(fit.held_out)
    return judge_probabilities(
        sample.y, chances, sample.weight, fit.outcome.classes, in_sample=fit.means, clusters=sample.cluster
    )


def held_out_test(fit: Fit) -> HosmerLemeshow:
    return hosmer_lemeshow(fit.problem.sample.y, fit.family.mean(fit.held_out), fitted=False)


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


def judge_probabilities(
    y: Floats,
    probabilities: Floats,
    weights: Floats | None,
    classes: Sequence[str],
    *,
    in_sample: Floats | None = None,
    clusters: Any = None,
) -> Judgement:
    """Fails when the miscalibration is both sure and large.

    For out-of-fold probabilities, give the same model's `in_sample` ones too. Noise in the coefficients
    alone makes held-out probabilities too extreme, most of all for a weak model; that is only a note.
    """
    found = measure_calibration(y, probabilities, weights, classes, clusters=clusters)
    if not found:
        return plainly("skipped", "too_few")
    if not (sure := [c for c in found if c.p_value < CERTAIN / len(found)]):
        if clusters is not None:
            alone = judge_probabilities(y, probabilities, weights, classes, in_sample=in_sample)
            if alone.verdict == "fail":
                return plainly("note", "clustered", found=alone.facts[0].details["found"])
        if (doubted := min(found, key=lambda c: c.p_value)).p_value < SURE / len(found):
            return plainly("note", "suggestive", found=doubted)
        fewest = min(min(c.observed, 1 - c.observed) * c.curve.trials.sum() for c in found)
        return plainly("pass", "agrees", found=found, is_thin=fewest < 50)
    if not (large := sorted((c for c in sure if c.matters), key=lambda c: -c.gap)):
        return plainly("note", "slight", found=max(sure, key=lambda c: c.gap))
    if in_sample is not None:
        own = measure_calibration(y, in_sample, weights, classes, clusters=clusters)
        misfits = {c.class_ for c in own if c.p_value < SURE / len(own)}
        if not any(c.class_ in misfits for c in large):
            return Judgement("note", [fact("overfitted", found=large[0])], harms=("predictions",))
        large = [c for c in large if c.class_ in misfits]
    return Judgement("fail", [fact("off", found=large[0])], harms=("predictions",))
