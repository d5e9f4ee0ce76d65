"""An event or its absence: logistic regression."""

from dataclasses import dataclass, replace
from typing import Any

from regreport.core.arrays import Floats
from regreport.families.base import Family
from regreport.families.multinomial import Multinomial


@dataclass(frozen=True)
class Binomial(Multinomial):
    name = "binomial"
    takes = (*Multinomial.takes, "event")
    statsmodels_code = "sm.GLM(y, X, sm.families.Binomial(), var_weights=weight).fit(tol=1e-12"
    statsmodels_errors, statsmodels_weighs = Family.statsmodels_errors, True
    words = replace(
        Multinomial.words,
        model="logistic",
        subject="the chance that {name} is {classes[1]}",
        estimates="log-odds of {name} = {classes[1]}",
        fitted="Chance of {classes[1]}",
    )

    classes: tuple[str, ...] = ("0", "1")

    @property
    def event(self) -> str | None:
        return self.classes[1]

    @property
    def compared(self) -> tuple[str | None, ...]:
        return (None,)

    def by_statsmodels(self, y: Floats, x: Floats, weight: Floats, **settings: Any) -> Any:
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        return GLM(y, x, families.Binomial(), var_weights=weight).fit(tol=1e-12, **settings)

    def compare(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        return y, mean[:, 1]
