"""The teller of a fit's design."""

from regreport.inference.fit import Fit
from regreport.story.designs.base import Teller
from regreport.story.designs.differences import DECLARED, NOTICED
from regreport.story.designs.instruments import INSTRUMENTED
from regreport.story.designs.quantile import QUANTILES
from regreport.story.events.tellers import LIMITED, TIMED

TELLERS = (TIMED, LIMITED, INSTRUMENTED, DECLARED, NOTICED, QUANTILES, Teller())


def teller_of(fit: Fit) -> Teller:
    return next(teller for teller in TELLERS if teller.suits(fit))
