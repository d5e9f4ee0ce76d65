"""The narrator for each `Family.kind`, or for an estimator's target."""

from __future__ import annotations

from regreport.inference.fit import Fit
from regreport.story.kinds.base import Narrator
from regreport.story.kinds.classes import CLASSES
from regreport.story.kinds.events import EVENTS
from regreport.story.kinds.measurement import MEASUREMENT
from regreport.story.kinds.quantile import QUANTILE

NARRATORS = {"measurement": MEASUREMENT, "quantile": QUANTILE, "classes": CLASSES, "events": EVENTS}


def narrator_of(fit: Fit) -> Narrator:
    return NARRATORS.get(fit.estimator.target) or NARRATORS[fit.family.kind]
