"""Every repair, in the order in which a report lists them."""

from __future__ import annotations

from regreport.diagnostics.repairs.base import MeanRepair, Repair
from regreport.diagnostics.repairs.bend import Bend
from regreport.diagnostics.repairs.constant import Intercept
from regreport.diagnostics.repairs.curve import Curve
from regreport.diagnostics.repairs.declaration import Declaration
from regreport.diagnostics.repairs.family import Refamily
from regreport.diagnostics.repairs.firth import Firth
from regreport.diagnostics.repairs.interaction import Interaction
from regreport.diagnostics.repairs.levels import Levels
from regreport.diagnostics.repairs.outliers import Outliers
from regreport.diagnostics.repairs.ridge import Ridge
from regreport.diagnostics.repairs.serial import Serial
from regreport.diagnostics.repairs.shape import Skew, Tails
from regreport.diagnostics.repairs.spread import Spread
from regreport.diagnostics.repairs.terms import Proposal
from regreport.diagnostics.repairs.transform import Transform
from regreport.diagnostics.search.trial import Trial, Trials

REPAIRS: tuple[type[Repair], ...] = (
    Refamily,
    Firth,
    Ridge,
    Levels,
    Curve,
    Interaction,
    Bend,
    Intercept,
    Transform,
    Spread,
    Outliers,
    Tails,
    Skew,
    Serial,
    Declaration,
)


def mean_proposals(trials: Trials, trial: Trial) -> list[Proposal]:
    """The best of each kind that adds terms."""
    groups = (kind.priced(trials, trial) for kind in REPAIRS if issubclass(kind, MeanRepair))
    return [max(group, key=lambda proposal: proposal.merit) for group in groups if group]
