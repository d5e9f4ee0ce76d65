"""Instruments that are too weak, or that disagree."""

import math

from regreport.core.words import listing, number, percent
from regreport.design.expressions import name_of, variables_of
from regreport.diagnostics.designs.strength import AndersonRubin, FirstStage
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import level_text
from regreport.diagnostics.thresholds import MODEST_F, WEAK_F
from regreport.inference.fit import Fit
from regreport.story.findings.topics import Topic


def instrument_names(fit: Fit) -> list[str]:
    """A factor that is made of several columns is one instrument."""
    factors = (factor for term in fit.design.formula.instruments for factor in term)
    every = dict.fromkeys(name_of(f) if variables_of(f)[1:] else variables_of(f)[0] for f in factors)
    return [name for name in every if name not in fit.design.formula.predictors] or list(every)


def set_text(found: AndersonRubin) -> str:
    """Completes "The coefficient may be ..."."""

    def piece(low: float, high: float) -> str:
        if math.isinf(low):
            return "anything at all" if math.isinf(high) else f"anything below {number(high)}"
        return (
            f"anything above {number(low)}" if math.isinf(high) else f"from {number(low)} to {number(high)}"
        )

    return ", or ".join(piece(*ends) for ends in found.pieces)


def _measured(evidence: Evidence, stage: FirstStage) -> str:
    names, found = instrument_names(evidence.fit), stage.conditional.statistic
    given = ", given the other endogenous columns," if stage.conditional is not stage.test else ""
    share = "under 0.1%" if stage.partial_r_squared < 0.001 else percent(stage.partial_r_squared)
    return (
        f"{listing(names)} {'explain' if names[1:] else 'explains'} {share} of the variation in "
        f"{stage.label} that the controls leave, and the first-stage F{given} is "
        f"{number(math.floor(10 * found) / 10 if WEAK_F - 0.1 < found < WEAK_F else found)}"
    )


def _wider(evidence: Evidence, found: AndersonRubin) -> str:
    if not found.pieces:
        return "The Anderson-Rubin test, which holds at any strength, rejects every value of the coefficient."
    return (
        f"By the {level_text(evidence.fit)} Anderson-Rubin interval, which holds at any strength, the "
        f"coefficient may be {set_text(found)}."
    )


def _doubt(evidence: Evidence, check: Check) -> str:
    if "effects" in check.harms:
        return (
            f"The estimate leans on {listing(instrument_names(evidence.fit))}, which point to different "
            "effects. Either the effect differs between cases, or one of them is misleading."
        )
    return "The estimate leans on a link that is only fairly strong, so the range may be too narrow."


INSTRUMENTS = Topic(
    name="instruments",
    title="Instruments",
    cause="weak or conflicting instruments",
    formal="the strength of its instruments",
    plain=lambda evidence, _: (
        "The method needs something outside the thing studied to lean on, and was given a copy of it."
        if math.isinf(evidence.strength.weakest.conditional.statistic)
        else f"The method needs {listing(instrument_names(evidence.fit))} to be strongly linked with "
        f"{evidence.strength.weakest.label}, and the data show no strong link."
    ),
    doubt=_doubt,
    no_refit="No refit makes an instrument stronger. That takes a better one, or more rows.",
    brief=lambda _, check: f"the instruments cannot isolate the effect of {check.terms[0]}",
    says={
        "strong": lambda evidence, stage: f"The instruments are strong: {_measured(evidence, stage)}.",
        "modest": lambda evidence, stage: (
            f"The instruments are only fairly strong: {_measured(evidence, stage)}. Below "
            f"{number(MODEST_F)} the usual interval may be too narrow."
        ),
        "weak": lambda evidence, stage: (
            f"The instruments are weak: {_measured(evidence, stage)}, where at least {number(WEAK_F)} is "
            "needed."
        ),
        "untested": lambda _, stage: (
            f"The strength of the instruments for {stage.label} is unknown, because "
            f"{stage.conditional.reason}."
        ),
        "copy": lambda _, stage: (
            f"The instruments and controls reproduce {stage.label} exactly, so the fit is no more than least "
            "squares. An instrument cannot be made from the column that it stands in for."
        ),
        "pulled": "The estimate is then erratic, and its usual interval and p-value do not hold.",
        "wider": _wider,
        "disagree": (
            "They point to different effects, by more than chance allows. Either the effect differs between "
            "the rows that each one moves, or at least one acts on the response by some other way."
        ),
    },
)
