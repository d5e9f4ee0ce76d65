"""What the designs cannot be combined with, and the family that each implies."""

from dataclasses import replace

import numpy as np

from regreport.core.errors import DataError, OptionError
from regreport.core.options import ERROR_MODELS, LEAVE_ONE_OUT, Options, as_arguments
from regreport.data.dataset import Dataset
from regreport.design.expressions import name_of
from regreport.design.formula import Formula
from regreport.design.matrix import Design
from regreport.families.outcome import Outcome, learn_outcome
from regreport.families.quantile import Quantile

# Each is an option, or an option with one of its values.
NEVER = (
    *ERROR_MODELS, "penalty", "solver", "loss", "firth", "select", "impute", "link", "exposure", "trials",
    "event", "cutoff", "zeros", "horizon", f"folds {LEAVE_ONE_OUT}",
)  # fmt: skip
REFUSED = {
    "Instruments": (*NEVER, "did"),
    "--did": NEVER,
    "--quantile": (*NEVER, "did", "absorb", *(f"cov {kind}" for kind in ("classical", "HC2", "HC3", "CR2"))),
}


def design_name(formula: Formula, options: Options) -> str:
    """As an error names it; empty for an ordinary model."""
    if options.quantile:
        return "--quantile"
    return "Instruments" if formula.instruments else "--did" if options.did else ""


def designed_outcome(design: Design, dataset: Dataset, options: Options) -> Outcome:
    """A 0/1 response is a number here, as in a linear probability model."""
    formula = design.formula
    if not (name := design_name(formula, options)):
        return learn_outcome(design, dataset, options)
    given = options.given()
    clashes = [
        " ".join(as_arguments({option: value})[: 1 if option in REFUSED[name] else 2])
        for option, value in given.items()
        if {option, f"{option} {value}"} & set(REFUSED[name]) or (option == "family" and value != "gaussian")
    ]
    clashes += [term.text for term in formula.random]
    clashes += ["instruments"] if options.quantile and formula.instruments else []
    if getattr(formula.response, "function", "") in ("cbind", "Surv", "censored"):
        clashes.append(name_of(formula.response))
    if clashes:
        raise OptionError(f"{name} cannot be combined with {clashes[0]}. Leave one out.")
    if design.evaluator.is_factor(formula.response):
        response = name_of(formula.response)
        comparison = f', or make a 0/1 response with a comparison, as in I({response} == "yes")'
        raise DataError(
            f"{name} cannot model the classes of {response}. "
            f"Use a number{'' if options.quantile else comparison}."
        )
    outcome = learn_outcome(design, dataset, replace(options, family="gaussian"))
    if not options.quantile:
        return outcome
    if not dataset.sampled and len(np.unique(outcome.encode(design, dataset.sample))) == 2:
        raise DataError(
            f"{outcome.name} has two values, so each of its quantiles is one of them. Leave out --quantile "
            "to model their shares."
        )
    # A falling transform would turn a high quantile into a low one on the way back.
    scale = outcome.scale if outcome.scale and outcome.scale.rises else None
    return replace(outcome, family=Quantile(share=options.quantile), scale=scale)
