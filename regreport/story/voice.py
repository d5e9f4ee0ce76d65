"""What sentences call a fit's columns, levels and intervals, for an analyst, a client or a paper."""

import re
from dataclasses import dataclass

from regreport.core.document import Axis
from regreport.core.words import listing, number, p_text
from regreport.diagnostics.naming import column_axis, in_units, interval_name, response_name, value_texts
from regreport.inference.fit import Fit
from regreport.inference.questions import unit_step

LONGEST_LABEL = 50


@dataclass(frozen=True)
class Voice:
    fit: Fit
    plain: bool = False
    paper: bool = False

    @property
    def advises(self) -> bool:
        """Whether the reader is the one who can change the command."""
        return not (self.plain or self.paper)

    def name(self, variable: str) -> str:
        """The file's label, where it is a phrase and not a coding or a survey's whole question."""
        label = getattr(self.fit.dataset.columns.get(variable), "label", None) or ""
        is_phrase = re.fullmatch(r"[\w(][^?=]*", label) and len(label) <= LONGEST_LABEL
        return label if is_phrase else variable

    @property
    def response(self) -> str:
        return self.name(response_name(self.fit))

    @property
    def interval(self) -> str:
        return "likely range" if self.plain else interval_name(self.fit)

    @property
    def group(self) -> str:
        """What has random effects."""
        return listing(self.fit.design.formula.grouped_by)

    @property
    def within(self) -> str:
        """Qualifies a ratio that is read from a mixed model's coefficients."""
        return f" within one {self.group}" if self.group and not self.fit.family.least_squares else ""

    @property
    def inputs(self) -> str:
        return "inputs" if self.plain else "predictors"

    @property
    def adjusted(self) -> str:
        """Opens a sentence whose effect holds the other predictors fixed."""
        return "Other things being equal, " if self.plain else "Adjusted for the other predictors, "

    def is_clear(self, p_value: float) -> bool:
        return p_value < self.fit.options.alpha

    def evidence(self, p_value: float) -> str:
        return f" ({p_text(p_value)})" if p_value >= 0 and not self.plain else ""

    def chance(self, class_: str | None = None) -> str:
        outcome = self.fit.outcome
        return f"the chance that {self.name(outcome.name)} is {level(str(class_ or outcome.event))}"

    def rather(self, variable: str, earlier: str, later: str) -> str:
        return f"where {self.name(variable)} is {level(later)} rather than {level(earlier)}"

    def extent(self, variable: str, first: tuple[str, str], last: tuple[str, str]) -> str:
        """From two amounts, each with the variable's value there."""
        return (
            f"from {first[0]} where {self.name(variable)} is {level(first[1])}, to {last[0]} where it is "
            f"{level(last[1])}"
        )

    def increase(self, variable: str, size: float) -> str:
        amount = in_units(size, self.fit.dataset.columns[variable], exact=True)
        return f"each increase of {amount} in {self.name(variable)}"

    def per_step(self, variable: str) -> str:
        """The increase that a slope is told for."""
        return f"for {self.increase(variable, unit_step(self.fit, variable))}"

    def rise(self, variable: str, start: float, end: float) -> str:
        first, last = value_texts([start, end], self.fit.dataset.columns[variable])
        return f"a rise in {self.name(variable)} from {first} to {last}"

    def bracket(self, low: float, high: float, more: str = "higher", less: str = "lower") -> str:
        """` (95% CI 1.2 lower to 3.4 higher)`, after a change whose direction has been told."""
        if not low < high:
            return ""
        if low <= 0 <= high:
            return f" ({self.interval} {number(-low)} {less} to {number(high)} {more})"
        return f" ({self.interval} {' to '.join(map(number, sorted([abs(low), abs(high)])))})"

    def not_estimable(self, variable: str, why_infinite: str) -> str:
        is_aliased = self.fit.solution.infinite is None
        why = "these rows cannot tell it from the other predictors" if is_aliased else why_infinite
        return f"The effect of {self.name(variable)} is not estimable: {why}."

    def axis(self, variable: str) -> Axis:
        column = self.fit.dataset.columns[variable]
        return column_axis(column, self.name(variable))


def level(name: str) -> str:
    """Quoted, unless it is one word or number."""
    return name if re.fullmatch(r"[−-]?[\w.,-]+", name) else f"“{name}”"
