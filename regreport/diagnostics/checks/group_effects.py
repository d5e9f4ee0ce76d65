"""Are a mixed model's group effects as it assumes, and can it learn their variance?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from regreport.core.arrays import Floats, is_constant_within
from regreport.design.expressions import variables_of
from regreport.diagnostics.checks.judgement import Judgement, fact
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect
from regreport.diagnostics.thresholds import AVERAGE_MISS, FEW_CLUSTERS, LEANING_MODES, SURE
from regreport.inference.fit import Fit
from regreport.inference.margins import Setting, averaging_weights, mean_margins

LEAST_EFFECTS, MOST_LEVELS = 6, 6
LEAST_FILLED = 30  # rows above zero, for their mean to be worth comparing


def random_effects(fit: Fit) -> Iterator[tuple[str, str, Floats]]:
    for found in fit.design.groups:
        for name, values in zip(fit.design.within(found.term).labels, found.values.T, strict=True):
            yield ":".join(found.term.by), name, values


def judge_group_effects(evidence: Evidence) -> Judgement:
    fit, facts = evidence.fit, []
    record: Any = fit.solution.detail
    for (by, name, values), component in zip(random_effects(fit), record.rows, strict=True):
        distances = np.abs(values - np.median(values))
        usual = np.median(distances) / ndtri(0.75)
        if record.lean > LEANING_MODES / 4:  # groups with no events all get about the same estimate
            usual = max(usual, component.std_dev)
        if len(values) < LEAST_EFFECTS:
            facts.append(fact("few", by=by, groups=len(values)))
        elif (
            usual
            and by not in record.singular
            and (far := int(np.sum(distances / usual > -stdtrit(len(values) / 3, SURE / 2 / len(values)))))
        ):
            facts.append(fact("far", by=by, name=name, groups=far))
    facts += [fact("singular", by=by) for by in record.singular]
    harms: tuple[Aspect, ...] = ()
    if record.nodes == 1 and record.lean >= LEANING_MODES and len(record.rows) > 1:
        facts, harms = [fact("laplace"), *facts], ("effects", "uncertainty")
    if record.nodes and (compared := _between_few(fit)):
        facts, harms = [fact("between_few", **compared), *facts], harms or ("uncertainty",)
    if record.nodes and not fit.family.threshold_names and (average := _average_off(fit)):
        facts, harms = [fact("average_off", **average), *facts], tuple(dict.fromkeys(("effects", *harms)))
    exact = (
        [fact("quadrature", laplace=record.by_laplace, exact=record.rows[0].std_dev)]
        if record.nodes > 1
        else []
    )
    if facts:
        return Judgement("note", [*facts, *exact], harms=harms)
    return Judgement("pass", [fact("as_assumed"), *exact])


def _average_off(fit: Fit) -> dict[str, Any]:
    """The population's mean leans on the bell curve of the effects, and under a log link on its far tail.
    It is set against that of all rows, and of those at each level of the focus."""
    rows, frame, focus = fit.problem.sample, fit.dataset.sample, fit.options.focus or ""
    values = frame[focus].unique() if focus in frame and frame[focus].nunique() <= MOST_LEVELS else ()
    as_they_are = [Setting("", 0.0, among=part) for part in (None, *((focus, value) for value in values))]
    means = mean_margins(fit, as_they_are, frame).value
    cases = np.array([setting.cases(frame, averaging_weights(rows)) for setting in as_they_are])
    expected, observed = means[:, -1], cases @ rows.y / cases.sum(axis=1)
    is_known = (cases > 0) @ (1.0 * (rows.y > 0)) >= LEAST_FILLED
    gaps = np.abs(np.log(expected / np.where(is_known, observed, expected)))
    if gaps[worst := int(gaps.argmax())] <= np.log1p(AVERAGE_MISS):
        return {}
    return {"expected": expected[worst], "observed": observed[worst], "among": as_they_are[worst].among}


def _between_few(fit: Fit) -> dict[str, Any]:
    """A generalized model's z tests take the groups' variance as known. That matters for a predictor whose
    effect is learned from few groups: one that is constant within them, or has a random slope."""
    frame, formula = fit.dataset.sample, fit.design.formula
    for found in fit.design.groups:
        if len(found.keys) < FEW_CLUSTERS:
            codes, slopes = found.places(frame), variables_of(*(f for own in found.term.slopes for f in own))
            for name in formula.predictors:
                is_between = name in slopes or is_constant_within(pd.factorize(frame[name])[0], codes)
                if is_between and fit.options.focus in (None, name):
                    return {"name": name, "by": ":".join(found.term.by), "groups": len(found.keys)}
    return {}
