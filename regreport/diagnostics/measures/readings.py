"""A model's answer and its other effects, read in the same way from fits to other rows."""

from dataclasses import dataclass

import numpy as np

from regreport.inference.effects import effects
from regreport.inference.fit import Fit
from regreport.inference.focus import focus_of
from regreport.inference.lead import Lead, asked_lead, picked_lead, restated
from regreport.inference.quantities import in_quantities
from regreport.inference.term_tests import term_tests

ANSWER = "answer"


@dataclass(frozen=True)
class Reading:
    name: str  # the variable, with its levels if it has any
    estimate: float
    reach: float  # half the interval

    @property
    def sign(self) -> int:
        """0 where the interval holds zero."""
        return int(np.sign(self.estimate)) if abs(self.estimate) > self.reach else 0


@dataclass(frozen=True)
class Reader:
    like: Fit  # which supplies the levels and the moves
    lead: Lead

    def readings(self, fit: Fit) -> dict[object, Reading]:
        """The answer first. With a focus the rest are its own effects, and else those of every predictor."""
        return self._answer(fit) | self._effects(fit)

    def reading(self, fit: Fit, key: object) -> Reading | None:
        return (self._answer if key == ANSWER else self._effects)(fit).get(key)

    def _answer(self, fit: Fit) -> dict[object, Reading]:
        lead = self.lead  # whose move, if it is one, is the first of the effects
        if lead.move or not (found := restated(lead, in_quantities(fit), self.like)):
            return {}
        figure = found[0]
        parts = [figure.term] if figure.term != lead.variable and (not lead.by or lead.kind == "test") else []
        if lead.by:
            parts.append(f"by {lead.by[0]}" if lead.kind != "test" else f"{lead.by[0]} {figure.by}")
        name = _name(str(lead.variable), *parts, figure.class_)
        reach = (figure.conf_high - figure.conf_low) / 2
        return {ANSWER: Reading(name, figure.estimate, reach)} if reach > 0 else {}

    def _effects(self, fit: Fit) -> dict[object, Reading]:
        variable, is_asked = self.lead.variable, self.like.options.focus is not None
        found = [
            own
            for own in effects(in_quantities(fit), self.like)
            if own.high > own.low and (own.variable == variable or not is_asked)
        ]
        found.sort(key=lambda own: (own.variable != variable, -abs(own.estimate) / (own.high - own.low)))
        return {
            (own.variable, own.end, own.class_): Reading(
                _name(own.variable, own.levels and " - ".join(own.levels[::-1]), own.class_),
                own.estimate,
                (own.high - own.low) / 2,
            )
            for own in found
        }


def _name(variable: str, *parts: str | None) -> str:
    return f"{variable} ({', '.join(filter(None, parts))})" if any(parts) else variable


def reader_of(fit: Fit) -> Reader:
    view, name = in_quantities(fit), fit.options.focus
    if name in view.design.formula.predictors:
        return Reader(view, asked_lead(view, focus_of(view, name, fit.options.by), view))
    return Reader(view, picked_lead(view, term_tests(fit), effects(view), view))
