"""What a kind of response knows of itself, so that nothing else need ask which kind it has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.document import Cell
from regreport.core.options import Options
from regreport.core.words import number, trimmed
from regreport.data.dataset import Dataset
from regreport.design.expressions import Expression
from regreport.design.matrix import Design
from regreport.families.distributions import Distribution
from regreport.families.linear import Linearized
from regreport.families.links import LINKS, Link
from regreport.families.scoring import Scoring, SquaredError


@dataclass(frozen=True)
class Outlook:
    """What is known of each new row, for the range of its response."""

    level: float
    predictor: Floats
    error: Floats  # the standard error of its linear predictor; 0 where there is none
    spread: Floats  # σ over the root of its weight, with any model of the variance
    weight: Floats
    scale: float  # the root of the dispersion
    degrees: float  # of the errors' t distribution
    values: tuple[float, ...]  # of ordered classes

    @property
    def tail(self) -> float:
        return (1 - self.level) / 2


@dataclass(frozen=True)
class Family(ABC):
    """A `predictor` is rows × linear predictors. A mean is a number a row, or rows × classes."""

    name: ClassVar[str]
    # Selects the checks, charts and sentences that suit it.
    kind: ClassVar[Literal["measurement", "classes", "events"]]
    titles: ClassVar[tuple[str, ...]]  # under the usual link and, if it differs, under any other
    method: ClassVar[str] = "maximum likelihood"
    separated: ClassVar[str] = "In some groups {name} is always at its limit"  # opens the solver's remark
    scoring: ClassVar[Scoring] = SquaredError()
    takes: ClassVar[tuple[str, ...]] = ()  # of the options that suit some families only
    least_squares: ClassVar[bool] = False  # whether the likelihood is a sum of squares
    has_scale: ClassVar[bool] = False  # whether the variance has a factor to estimate
    parts: ClassVar[tuple[str, ...]] = ()  # the names of linear predictors that each have their own terms
    is_joint: ClassVar[bool] = False  # whether the errors of the shape and the coefficients are correlated
    wrapper: ClassVar[str] = ""  # the function that its response must be, such as Surv
    has_baseline: ClassVar[bool] = False  # whether a baseline hazard takes the place of the intercept
    corrects_clusters: ClassVar[bool] = True  # whether it is usual to enlarge clustered errors by G/(G − 1)
    links: ClassVar[tuple[str, ...]] = ("identity",)  # the usual one first
    limits: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # of the response
    lacks: ClassVar[tuple[str, ...]] = ()  # of the options that suit nearly every family
    looser: ClassVar[tuple[str, ...]] = ()  # the families that free its variance
    canonical_link: ClassVar[str] = ""  # under which the observed information is the expected one
    statsmodels_errors: ClassVar[tuple[str, ...]] = ("classical", "HC0", "cluster", "HAC")  # the right ones
    statsmodels_weighs: ClassVar[bool] = True
    largest_loss: ClassVar[float] = np.inf  # that one held-out row may add, when a penalty is chosen
    far: ClassVar[float] = 2.5  # the studentized residual from which a row can be called outlying

    classes: tuple[str, ...] = ()  # the reference first
    link_name: str = ""
    shape: tuple[float, ...] = ()  # parameters besides the coefficients, such as θ

    def __post_init__(self) -> None:
        object.__setattr__(self, "link_name", self.link_name or self.links[0])

    @property
    def link(self) -> Link:
        return LINKS[self.link_name]

    @property
    def title(self) -> str:
        """Completes "a ... regression"."""
        return self.titles[0 if self.link_name == self.links[0] else -1]

    @property
    def centre(self) -> str:
        """What `mean` gives of the response."""
        return "mean"

    @property
    def is_softmax(self) -> bool:
        """Whether the linear predictors are the log-odds of classes against the first."""
        return False

    @property
    def on_link_scale(self) -> "Family | None":
        """Where the predictor is not linear in the coefficients: a family whose mean is that predictor."""
        return None

    @property
    def event(self) -> str | None:
        """The class that is modelled, where there are two."""
        return None

    @property
    def compared(self) -> tuple[str | None, ...]:
        """The class that each column of coefficients belongs to."""
        return (None,)

    @property
    def threshold_names(self) -> list[str]:
        """Of what takes the place of the intercept, for ordered classes."""
        return []

    @property
    def estimates_spread(self) -> bool:
        """Whether the variance has a scale or a shape that the data set."""
        return self.has_scale or bool(self.shape)

    @property
    def width(self) -> int:
        return len(self.compared)

    @property
    def tuning_loss(self) -> tuple[str, str]:
        """The key and the name of the mean loss by which a penalty is chosen."""
        return self.scoring.loss_key, self.scoring.loss_name

    def error_degrees(self, spare: float) -> float:
        """Of the t distribution of an estimate; infinite, for z, where no scale is estimated."""
        return spare if self.has_scale else np.inf

    def working_dispersion(self, measured: float) -> float:
        """What to divide a deviance by. Rows that vary more than assumed would make every gain look sure."""
        return measured if self.has_scale else float(np.fmax(measured, 1))

    def cases(self, weight: Floats, precision: Floats) -> Floats:
        """How much each row counts in an average over the rows."""
        return weight / precision

    def pearson(self, y: Floats, weight: Floats, predictor: Floats) -> float:
        """Σ w (y − μ)² / V(μ)."""
        return float(np.sum(self.linearize(y, weight, predictor).residual ** 2))

    def joint(self, y: Floats, x: Floats, weight: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        """Each row's score, and the information, in the coefficients and then any thresholds."""
        raise NotImplementedError

    def predictor(self, x: Floats, coefficients: Floats, offset: Floats | None = None) -> Floats:
        predictor = x @ coefficients
        return predictor if offset is None else predictor + offset[:, None]

    @abstractmethod
    def mean(self, predictor: Floats) -> Floats: ...

    @abstractmethod
    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        """Twice each row's log-likelihood short of a perfect fit, at weight and scale 1."""

    @abstractmethod
    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized: ...

    @abstractmethod
    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        """Of the weighted sum of the means, in the flattened coefficients: a row, or one for each class."""

    def by_statsmodels(
        self, y: Floats, x: Floats, weight: Floats, offset: Floats | None, **settings: Any
    ) -> Any:
        """Its results for the same model, unless the estimator is `not_in_statsmodels`."""
        raise NotImplementedError

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        """Each row's log-likelihood, at this dispersion."""
        return -weight * self.deviances(y, predictor) / 2

    def bounds(self, y: Floats) -> tuple[Floats, Floats]:
        """Between which each row's value lies. They differ only where it is censored."""
        return y, y

    def uncensored(self, y: Floats) -> Mask:
        return np.asarray(np.equal(*self.bounds(y)))

    def predictive(self, predictor: Floats, weight: Floats, scale: float) -> Distribution:
        """Of each row's value before any censoring, at this dispersion. Classes have none."""
        raise NotImplementedError

    def residuals(self, y: Floats, predictor: Floats, weight: Floats, scale: float, seed: int) -> Floats:
        """Randomized quantile residuals, which are normal if the model holds. `scale` is a root."""
        return self.predictive(predictor, weight, scale**2).quantile_residuals(*self.bounds(y), seed)

    def interval(self, mean: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """About an average of means, from the half-width that the delta method gives."""
        return (self.link if self.link.multiplies else LINKS["identity"]).interval(mean, margin)

    @abstractmethod
    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]: ...

    def expected(self, mean: Floats, values: tuple[float, ...]) -> Floats:
        """The mean as one number a row."""
        return mean

    @classmethod
    def prepared(cls, dataset: Dataset, response: Expression) -> Dataset:
        """With the response as this family needs it, before the design is learned."""
        return dataset

    @classmethod
    def of_response(cls, design: Design, dataset: Dataset, options: Options) -> tuple[str, Self]:
        """For a family with a `wrapper`: the response's name, and the family as that call sets it."""
        raise NotImplementedError

    @property
    def is_censored(self) -> bool:
        """Whether some values may be known only to lie beyond a point: unfinished times, or at a limit."""
        return bool(self.wrapper)

    @property
    def gives_chances(self) -> bool:
        """Whether what it predicts is a probability, of a class or of no event."""
        return self.kind in ("classes", "events")

    def settled(self, other: "Family") -> dict[str, Any]:
        """The options that make other rows, which gave `other`, answer the question that these do."""
        return (
            {}
            if (self.name, self.event) == (other.name, other.event)
            else {"family": self.name, "event": self.event}
        )

    def learn(self, y: Floats) -> Self:
        """With what a sample of the response tells of it."""
        return self

    def start(self, y: Floats) -> Floats:
        """Linear predictors from which to climb the likelihood."""
        return np.zeros((len(y), self.width))

    def sides(self, y: Floats) -> tuple[Mask, Mask] | None:
        """The rows that hold a single linear predictor back from −∞, and from +∞; None for classes."""
        return None

    def at_edge(self, y: Floats, predictor: Floats) -> Mask:
        """The rows whose mean has reached a limit of the response that the link does not keep it from."""
        return np.zeros(len(y), bool)

    def observed(self, y: Floats) -> Floats:
        """The response, shaped like its mean."""
        return y

    def compare(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        """One observed and one fitted number for each row."""
        return y, mean

    def cell(self, y: float) -> str:
        """A response as a table prints it."""
        return Cell(trimmed(number(y, 4)), y)

    def effect_unit(self, y: Floats) -> float:
        """A large change in the linear predictor."""
        return float(y.std())

    def information(self, y: Floats, columns: int) -> float:
        """The rows that can inform a further term."""
        return len(y) - columns

    def mass(self, y: Floats) -> float:
        """About how many rows of unit variance these are worth."""
        return len(y)

    def to_json(self) -> str:
        return self.name
