"""The choices that define a model, checked once and spelled back as a command."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from regreport.core.errors import OptionError
from regreport.core.words import listing

CHOICES = {
    "family": (
        "gaussian",
        "binomial",
        "multinomial",
        "ordinal",
        "poisson",
        "quasipoisson",
        "negbin",
        "gamma",
        "quasibinomial",
        "cox",
        "weibull",
        "lognormal",
        "tobit",
    ),
    "link": ("logit", "probit", "cloglog", "log", "inverse", "identity"),
    "zeros": ("inflated", "hurdle"),
    "cov": ("classical", "HC0", "HC1", "HC2", "HC3", "HAC", "CR2"),
    "penalty": ("ridge", "lasso", "elasticnet", "lq", "bayes"),
    "solver": ("qr", "irls", "gd"),
    "loss": ("cross-entropy", "mse"),
    "robust": ("mm", "t"),
    "select": ("best", "forward", "backward"),
    "criterion": ("aic", "bic", "cp", "cv"),
}
BY_FITTED = "fitted"
FITTED_COLUMN = "`fitted`"  # how --variance names a column of that name
MAX_STARTS, MAX_FOLDS, RESAMPLES = 100, 100, (20, 100_000)
DRAWS = (2, 500)
LEAVE_ONE_OUT = "loo"
ERROR_MODELS = ("variance", "robust", "ar1")
EXCLUDED = {
    "did": (
        "cov",
        "bootstrap",
        "sampling_weights",
        "by",
        "penalty",
        "select",
        "solver",
        "loss",
        *ERROR_MODELS,
    ),
    "sampling_weights": ("weights", "freq", "cov", "firth", "absorb", *ERROR_MODELS),
    "freq": ("ar1", "robust", "select"),
    "bootstrap": ("cov", "penalty", "firth", "absorb", "sampling_weights", "time", "loss", *ERROR_MODELS),
    "select": ("penalty", "firth", "absorb", "loss", *ERROR_MODELS),
    "impute": ("penalty", "select", "bootstrap", "freq", "loss"),
    "trials": ("weights", "exposure"),
    "zeros": ("absorb", "penalty", "solver", "bootstrap", "select"),
    "absorb": ("penalty", "solver", "loss", *ERROR_MODELS),
}
# The options that name a column.
# Their responses lose the rows that are on no scale, which happens before a family is made.
RATING_FAMILIES = ("ordinal",)
ROLES = ("weights", "time", "cluster", "id", "exposure", "trials", "freq", "sampling_weights", "strata")


def variance_option(column: str | None) -> str:
    """What --variance says for a spread that follows this column or, with None, the prediction."""
    return FITTED_COLUMN if column == BY_FITTED else column or BY_FITTED


def flag(name: str) -> str:
    odd = {"standardize": "--no-standardize", "hypotheses": "--hypothesis"}
    return odd.get(name, "--" + name.rstrip("_").replace("_", "-"))


def as_arguments(given: Mapping[str, Any]) -> list[str]:
    """Keywords as words of a command line."""
    words: list[str] = []
    for name, value in given.items():
        joined = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for text in value if name == "hypotheses" else [joined]:
            words += [flag(name)] if isinstance(value, bool) else [flag(name), text]
    return words


def listed(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


@dataclass(frozen=True)
class Options:
    family: str | None = None
    event: str | None = None
    weights: str | None = None
    time: str | None = None
    cluster: str | None = None
    id: str | None = None
    cov: str | None = None
    penalty: str | None = None
    lambda_: float | None = None
    l1_ratio: float | None = None
    q: float | None = None
    standardize: bool = True
    penalize_intercept: bool = False
    solver: str | None = None
    loss: str | None = None
    step: float | None = None
    starts: int | None = None
    variance: str | None = None  # a column, or "fitted": weights from a model of the spread
    robust: str | None = None
    ar1: bool = False
    firth: bool = False
    drop_rows: tuple[int, ...] = ()
    where: str | None = None  # "column=level"
    seed: int = 0
    level: float = 0.95
    link: str | None = None
    exposure: str | None = None
    trials: str | None = None
    zeros: str | None = None
    zero_terms: str | None = None
    freq: str | None = None
    sampling_weights: str | None = None
    strata: str | None = None
    absorb: tuple[str, ...] = ()
    did: tuple[str, ...] = ()  # the unit and the time
    quantile: float | None = None
    prespecified: bool = False
    focus: str | None = None
    by: str | None = None
    contrast: str | None = None
    hypotheses: tuple[str, ...] = ()
    cutoff: float | None = None
    horizon: float | None = None
    folds: int | str | None = None  # a number, or "loo"
    bootstrap: int | None = None
    impute: int | None = None
    select: str | None = None
    criterion: str | None = None

    def __post_init__(self) -> None:
        self._normalize()
        self._check_ranges()
        self._check_combinations()

    @property
    def variance_column(self) -> str | None:
        return {BY_FITTED: None, FITTED_COLUMN: BY_FITTED}.get(self.variance or "", self.variance)

    @property
    def alpha(self) -> float:
        """The p-value under which an effect is clear."""
        return 1 - self.level

    @property
    def descends(self) -> bool:
        return self.solver == "gd" or self.loss == "mse"

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, or from what --did implies."""
        usual = {f.name: f.default for f in fields(self)}
        usual |= {"absorb": self.did, "cluster": self.did[0]} if len(self.did) == 2 else {}
        return {name: getattr(self, name) for name in usual if getattr(self, name) != usual[name]}

    def arguments(self) -> list[str]:
        return as_arguments(self.given())

    def _normalize(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) is not None:
                match = [choice for choice in choices if choice.lower() == str(value).strip().lower()]
                if not match:
                    raise OptionError(f'{flag(name)} must be {listing(choices, 9, "or")}, not "{value}".')
                object.__setattr__(self, name, match[0])
        if isinstance(self.cluster, list | tuple) and all(isinstance(name, str) for name in self.cluster):
            object.__setattr__(self, "cluster", ",".join(self.cluster))
        for name in ("absorb", "did", "hypotheses"):
            object.__setattr__(self, name, listed(getattr(self, name)))
        if len(self.did) == 2:
            object.__setattr__(self, "absorb", tuple(dict.fromkeys((*self.did, *self.absorb))))
            object.__setattr__(self, "cluster", self.cluster or self.did[0])
        for name in (*ROLES, "variance", "focus", "by"):
            if not isinstance(getattr(self, name), str | None):
                raise OptionError(f"{name} takes the name of a column. Put the values in the data first.")
        if not isinstance(self.where, str | None):
            raise OptionError('where takes a column and one of its levels, as in "region=North".')
        if not isinstance(self.contrast, str | None):
            raise OptionError('contrast takes two levels of the focus, as in "B - A".')
        if isinstance(self.folds, str):
            text = self.folds.strip().lower()
            object.__setattr__(self, "folds", int(text) if text.isdecimal() else text)
        if self.event is not None:
            object.__setattr__(self, "event", str(self.event))
        rows = self.drop_rows.replace(",", " ").split() if isinstance(self.drop_rows, str) else self.drop_rows
        try:
            object.__setattr__(self, "drop_rows", tuple(sorted({int(str(row)) for row in rows})))
        except (TypeError, ValueError):
            raise OptionError(f"--drop-rows takes row numbers such as 3,17, not {self.drop_rows}.") from None

    def _check_ranges(self) -> None:
        ranges: dict[str, tuple[Callable[[Any], bool], str]] = {
            "level": (lambda v: 0 < v < 1, "between 0 and 1, such as 0.95"),
            "lambda_": (lambda v: v >= 0, "zero or more"),
            "l1_ratio": (lambda v: 0 <= v <= 1, "from 0 to 1"),
            "quantile": (lambda v: 0 < v < 1, "between 0 and 1, such as 0.5 for the median"),
            "cutoff": (lambda v: 0 < v < 1, "between 0 and 1, such as 0.2"),
            "folds": (lambda v: 2 <= v <= MAX_FOLDS and v == int(v), f"from 2 to {MAX_FOLDS}, or loo"),
            "bootstrap": (
                lambda v: RESAMPLES[0] <= v <= RESAMPLES[1] and v == int(v),
                "from {} to {:,}".format(*RESAMPLES),
            ),
            "impute": (lambda v: DRAWS[0] <= v <= DRAWS[1] and v == int(v), "from {} to {}".format(*DRAWS)),
            "horizon": (lambda v: v > 0, "above 0, in the units of the time"),
            "q": (lambda v: v > 0, "above 0"),
            "step": (lambda v: v > 0, "above 0"),
            "starts": (lambda v: 1 <= v <= MAX_STARTS and v == int(v), f"from 1 to {MAX_STARTS}"),
            "seed": (lambda v: v >= 0 and v == int(v), "that is whole and not negative"),
        }
        for name, (holds, wanted) in ranges.items():
            value = getattr(self, name)
            if (value is None and name not in ("level", "seed")) or (name, value) == ("folds", LEAVE_ONE_OUT):
                continue
            if not (isinstance(value, numbers.Real) and math.isfinite(value) and bool(holds(value))):
                raise OptionError(f"{flag(name)} must be a number {wanted}, not {value}.")
            is_whole = name in ("starts", "seed", "folds", "bootstrap", "impute")
            object.__setattr__(self, name, (int if is_whole else float)(float(value)))

    def _check_combinations(self) -> None:
        given, descends = self.given(), self.descends
        tuned = self.penalty not in (None, "bayes")
        needs = {
            "lambda_": (tuned, "--penalty ridge, lasso, elasticnet or lq"),
            "l1_ratio": (self.penalty == "elasticnet", "--penalty elasticnet"),
            "q": (self.penalty == "lq", "--penalty lq"),
            "standardize": (self.penalty is not None, "--penalty"),
            "penalize_intercept": (self.penalty is not None, "--penalty"),
            "step": (descends, "--solver gd"),
            "starts": (descends, "--solver gd"),
            "zero_terms": (self.zeros is not None, "--zeros inflated or hurdle"),
            "criterion": (self.select is not None, "--select"),
            "by": (self.focus is not None, "--focus, the variable whose effect it splits"),
            "contrast": (self.focus is not None, "--focus, the variable whose levels it compares"),
            "strata": (self.sampling_weights is not None, "--sampling-weights"),
            "ar1": (self.time is not None, "--time, the column that orders the rows"),
        }
        for name, (met, other) in needs.items():
            if name in given and not met:
                raise OptionError(f"{flag(name)} needs {other}.")
        if self.penalty == "lq" and self.q is None:
            raise OptionError("--penalty lq needs --q, the power: 1 is the lasso and 2 is ridge.")
        if self.impute and self.folds == LEAVE_ONE_OUT:
            raise OptionError("--impute fills the gaps afresh for each fold, so give --folds a number.")
        if self.cov == "HAC" and self.time is None:
            raise OptionError("--cov HAC needs --time, the column that orders the rows.")
        if self.cov == "CR2" and not self.cluster:
            raise OptionError("--cov CR2 needs --cluster, the column that names the groups.")
        for option, others in EXCLUDED.items():
            if option in given and (clash := next((name for name in others if name in given), None)):
                raise OptionError(f"{flag(option)} does not go with {flag(clash)}. Leave one out.")
        if self.cov not in (None, "CR2") and self.cluster:
            raise OptionError("--cluster gives clustered errors, so leave out --cov.")
        if self.cov == "classical" and self.robust:
            raise OptionError("A robust fit has sandwich errors only, so leave out --cov classical.")
        if self.cov and self.penalty:
            raise OptionError("A penalized fit has no standard errors, so leave out --cov.")
        methods = {
            "--penalty": self.penalty,
            "--solver gd" if self.solver == "gd" else "--loss mse": descends,
            "--firth": self.firth,
            next((flag(n) for n in ("variance", "robust", "ar1") if n in given), ""): True,
        }
        if len(chosen := [name for name, on in methods.items() if name and on]) > 1:
            raise OptionError(f"{chosen[0]} and {chosen[1]} are different ways to fit. Choose one.")
