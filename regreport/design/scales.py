"""The way back from a transformed response, such as `log(price + 1)`, to the column's own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.design.bases import Affine
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Call, Expression, Variable, variables_of

LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0, "log1p": np.e}


@dataclass(frozen=True)
class Step:
    """slope · g(y) + shift, where g is y^power, or log y at power 0."""

    power: float = 1.0
    slope: float = 1.0
    shift: float = 0.0

    def forward(self, y: Floats) -> Floats:
        return self.slope * (np.log(y) if self.power == 0 else y**self.power) + self.shift

    def inverse(self, z: Floats) -> Floats:
        z = (z - self.shift) / self.slope
        if self.power == 1:
            return z
        # Past the end of a power's range the response is at its own limit: zero, or infinity.
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(np.exp(z) if self.power == 0 else np.maximum(z, 0) ** (1 / self.power))

    def log_derivative(self, y: Floats) -> Floats:
        if self.power == 1:
            return np.full_like(y, np.log(abs(self.slope)))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(abs(self.slope * (self.power or 1))) + (self.power - 1) * np.log(y))


@dataclass(frozen=True)
class Scale:
    """A monotone transform of one column. With no steps, the response is its own scale."""

    name: str
    steps: Sequence[Step] = ()  # innermost first

    @property
    def curved(self) -> bool:
        """Whether a prediction, taken back, is a median and not a mean."""
        return any(step.power != 1 for step in self.steps)

    @property
    def log_slope(self) -> float | None:
        """k where the response is k · log(c · y) + a constant, so that effects are percentages."""
        curves = [i for i, step in enumerate(self.steps) if step.power != 1]
        if len(curves) != 1 or self.steps[curves[0]].power or any(s.shift for s in self.steps[: curves[0]]):
            return None
        return float(np.prod([step.slope for step in self.steps[curves[0] :]]))

    def inverse(self, z: Floats) -> Floats:
        for step in reversed(self.steps):
            z = step.inverse(z)
        return z

    @property
    def rises(self) -> bool:
        return bool(np.prod([np.sign(step.slope * (step.power or 1)) for step in self.steps]) > 0)

    def slopes(self, y: Floats) -> Floats:
        """dy/dz at each y."""
        return np.asarray((1 if self.rises else -1) * np.exp(-self.log_jacobian(y)))

    def log_jacobian(self, y: Floats) -> Floats:
        """log |dz/dy| at each y: what turns a density of the response into one of the column."""
        total = np.zeros_like(y)
        for step in self.steps:
            total, y = total + step.log_derivative(y), step.forward(y)
        return total


def scale_of(response: Expression, evaluator: Evaluator, sample: pd.DataFrame) -> Scale | None:
    """None where the response has no single way back, as with `I(a / b)` or `abs(y)`."""
    steps: list[Step] = []
    while isinstance(response, Call):
        varying = [argument for argument in response.arguments if variables_of(argument)]
        outer = _steps_of(response, evaluator, sample.iloc[:1]) if len(varying) == 1 else None
        if outer is None or any(step.slope == 0 for step in outer):
            return None
        if outer and outer[0].power not in (0, 1) and evaluator.numbers(varying[0], sample).min() < 0:
            return None
        steps, response = outer + steps, varying[0]
    return Scale(response.name, tuple(steps)) if isinstance(response, Variable) else None


def _steps_of(call: Call, evaluator: Evaluator, row: pd.DataFrame) -> list[Step] | None:
    if call.function in LOG_BASES:
        logarithm = Step(0.0, float(1 / np.log(LOG_BASES[call.function])))
        return [Step(shift=1.0), logarithm] if call.function == "log1p" else [logarithm]
    if isinstance(basis := evaluator.bases.get(call.text), Affine):
        return [Step(1.0, 1 / basis.scale, -basis.centre / basis.scale)]
    if call.function not in ("+", "-", "*", "/", "^"):
        return {"I": [], "sqrt": [Step(0.5)], "negative": [Step(slope=-1.0)]}.get(call.function)
    on_left = bool(variables_of(call.arguments[0]))
    constant = float(evaluator.numbers(call.arguments[on_left], row)[0])
    match call.function:
        case "+":
            return [Step(shift=constant)]
        case "-":
            return [Step(shift=-constant) if on_left else Step(slope=-1.0, shift=constant)]
        case "*":
            return [Step(slope=constant)]
        case "/":
            return [Step(slope=1 / constant) if on_left else Step(-1.0, constant)]
    return [Step(constant)] if on_left and constant else None
