"""What kind of thing the response is, and its values as numbers."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError, OptionError
from regreport.core.limits import MAX_CLASSES
from regreport.core.options import Options, flag
from regreport.core.words import listing, number
from regreport.data.dataset import Dataset
from regreport.data.frequencies import counts_of, row_numbers
from regreport.data.parse.meaning import affirmative
from regreport.design.baselines import is_baseline
from regreport.design.evaluation import Evaluator, inside_factor
from regreport.design.expressions import WRAPPERS, Call, Expression, Variable, name_of, spell
from regreport.design.learning import name_levels
from regreport.design.loading import trials_of
from regreport.design.matrix import Design
from regreport.design.scales import Scale, scale_of
from regreport.families.base import Family
from regreport.families.binomial import Binomial
from regreport.families.catalogue import FAMILIES, family_type
from regreport.families.events.base import TimeToEvent
from regreport.families.exponential import Exponential
from regreport.families.multinomial import Multinomial
from regreport.families.ordinal import Ordinal


@dataclass(frozen=True)
class Outcome:
    name: str
    family: Family
    values: tuple[float, ...] = ()  # of each class, as `response_values` gives them
    scale: Scale | None = None  # of a number, where there is a way back
    trials: Expression | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.family.classes

    @property
    def event(self) -> str | None:
        return self.family.event

    @property
    def width(self) -> int:
        """How many columns of coefficients the model has."""
        return self.family.width

    def say(self, words: str, name: str | None = None) -> str:
        """One of the story's `Words`, filled in."""
        link = self.family.link.scale.format(name=self.name)
        return words.format(name=name or self.name, link=link, classes=self.classes, size=len(self.classes))

    def encode(self, design: Design, frame: pd.DataFrame) -> Floats:
        """The response, or each row's place in `classes`."""
        if isinstance(self.family, TimeToEvent):
            return self.family.encode(design, frame)
        values = response_values(design.formula.response, design.evaluator, frame)
        if isinstance(self.trials, Variable):
            values = values / frame[self.trials.name].to_numpy()
        if isinstance(self.family, Exponential):
            self._check(self.family, values, frame)
        return pd.Index(self.values).get_indexer(values).astype(float) if self.classes else values

    def entry(self, design: Design, frame: pd.DataFrame) -> Floats | None:
        return self.family.entry(design, frame) if isinstance(self.family, TimeToEvent) else None

    def _check(self, family: Exponential, values: Floats, frame: pd.DataFrame) -> None:
        wrong, rule = family.refusal(values)
        if wrong.any():
            row, value = row_numbers(frame)[wrong][0], values[wrong][0]
            if self.trials:
                what = (
                    f"more events than the trials in {name_of(self.trials)}"
                    if value > 1
                    else "a negative number of events"
                )
                raise DataError(f"Row {row} of {self.name} has {what}. Correct or remove such rows.")
            raise DataError(
                f"Row {row} of {self.name} is {number(value)}, but a {family.name} response {rule}."
            )

    def original(self, values: Floats) -> Floats:
        """Responses or means, in the units of the response's own column."""
        with np.errstate(invalid="ignore"):
            return self.scale.inverse(values) if self.scale else values

    def to_json(self) -> dict[str, Any]:
        settings = {f.name: getattr(self.family, f.name) for f in fields(self.family) if f.name != "classes"}
        own = {name: getattr(self, name) for name in ("name", "family", "classes", "values", "scale")}
        return own | {"settings": settings, "trials": self.trials and spell(self.trials)}


def response_values(response: Expression, evaluator: Evaluator, frame: pd.DataFrame) -> Floats:
    if evaluator.is_factor(response):
        return evaluator.codes(response, frame).astype(float)
    return evaluator.numbers(response, frame)


def learn_outcome(design: Design, dataset: Dataset, options: Options) -> Outcome:
    response, evaluator = design.formula.response, design.evaluator
    if censored := _censored_outcome(design, dataset, options):
        return censored
    name, is_factor = name_of(inside_factor(response)), evaluator.is_factor(response)
    sample, freq = response_values(response, evaluator, dataset.sample), dataset.roles.freq
    values, trials = np.unique(sample), trials_of(design.formula, options)
    counts = pd.Series(1, index=values)
    if is_factor or len(values) <= (MAX_CLASSES if options.family in ("multinomial", "ordinal") else 2):
        counts = dataset.rows.reduce(
            lambda frame: (
                pd.Series(counts_of(frame, freq)).groupby(response_values(response, evaluator, frame)).sum()
            ),
            lambda a, b: a.add(b, fill_value=0).iloc[: 100 * MAX_CLASSES],
        ).sort_index()
        values = counts.index.to_numpy()
    # Numbers such as 3, 4, 4 are a measurement on few rows: one row cannot be a class.
    two_classes = len(values) == 2 and (is_factor or set(values) == {0, 1} or counts.min() > 1)
    family = options.family or (
        "binomial" if two_classes or trials else "multinomial" if is_factor else "gaussian"
    )
    # As in R, a share with its trials as weights.
    is_share = (
        bool(options.weights) and len(values) > 2 and not is_factor and 0 <= values[0] <= values[-1] <= 1
    )
    kind = family_type(family, options.link, not (trials or is_share), options.zeros)
    has_classes = kind.kind == "classes"
    if len(values) > MAX_CLASSES and has_classes:
        raise DataError(
            f"The response {name} has {len(values):,} different values, too many to be classes (the limit "
            f"is {MAX_CLASSES}). Group them, or use --family gaussian for a measurement, or quasibinomial "
            "for a share."
        )
    if not has_classes and is_factor:
        raise DataError(f"The response {name} holds classes, not numbers. Leave out --family {family}.")
    names = list(
        evaluator.levels[spell(response)].names
        if is_factor
        else name_levels(evaluator, response, values[: MAX_CLASSES + 1]).names
    )
    if len(values) == 1 and not options.trials:
        only = "has one class only" if has_classes else "is constant"
        raise DataError(
            f'The response {name} {only}: it is "{names[0]}" in every row used, so there is nothing to '
            "explain. Choose a response that varies."
        )
    _check_options(kind, name, design, options)
    if not has_classes:
        scale = scale_of(response, evaluator, dataset.sample)
        shown = name_of(response.arguments[0]) if trials and isinstance(response, Call) else name
        zeros: Any = {"zeros": options.zeros} if options.zeros else {}
        found = kind(link_name=options.link or "", **zeros).learn(sample)
        return Outcome(shown, found, scale=Scale(shown) if trials else scale, trials=trials)
    if family == "binomial" and len(values) > 2:
        raise DataError(
            f"A binomial response has two values, and {name} has {len(values)} ({listing(names)}). Use "
            "--family multinomial, --trials for events out of trials, or make a yes/no response with a "
            "comparison inside I()."
        )
    if (counts == 1).any() and family != "ordinal":
        raise DataError(
            f'The class "{names[int(counts.argmin())]}" of {name} has a single row, which is too few to '
            "model. Merge it with another class, or leave that row out."
        )
    order = slice(None, None, -1 if family == "binomial" and _event(names, name, options.event) == 0 else 1)
    found = kind(tuple(names[order]), options.link or "").learn(np.searchsorted(values, sample).astype(float))
    found = replace(found, cutoff=options.cutoff) if isinstance(found, Binomial) else found
    return Outcome(name, found, tuple(values[order].tolist()))


def _censored_outcome(design: Design, dataset: Dataset, options: Options) -> Outcome | None:
    response = design.formula.response
    wrapper = response.function if isinstance(response, Call) and response.function in WRAPPERS else ""
    suited = [name for name, family in FAMILIES.items() if family.wrapper == wrapper]
    if not suited:
        raise OptionError(f"regreport has no model for {wrapper}().")
    kind = FAMILIES[options.family or suited[0]]
    if kind.wrapper != wrapper:
        usage = {"Surv": "Surv(time, status)", "censored": "censored(y, lower=0)"}
        raise OptionError(
            f"{spell(response)} takes --family {listing(suited, conjunction='or')}, not {kind.name}."
            if wrapper
            else f"A {kind.titles[0]} model needs a response such as {usage[kind.wrapper]}."
        )
    factors = (factor for term in design.formula.terms for factor in term)
    if not kind.has_baseline and (word := next((f for f in factors if is_baseline((f,))), None)):
        raise OptionError(
            f"{spell(word)} is for a Cox model, as in Surv(time, status) ~ x + strata(g), with no "
            "--family. In any other, factor() gives each group a level of its own."
        )
    if not wrapper:
        return None
    if options.zeros:
        raise OptionError(f"--zeros does not apply to {spell(response)}. Leave it out.")
    _check_options(kind, spell(response), design, options)
    name, family = kind.of_response(design, dataset, options)
    return Outcome(name, family, scale=Scale(name) if name in dataset.roles.response else None)


def _event(classes: list[str], name: str, wanted: str | None) -> int:
    folded = [level.casefold() for level in classes]
    if wanted is None:
        return 0 if affirmative(classes) == 0 else 1
    if wanted in classes:
        return classes.index(wanted)
    spelled = wanted.strip().casefold().removesuffix(".0")
    for form in (spelled, {"1": "true", "0": "false", "true": "1", "false": "0"}.get(spelled)):
        if form in folded:
            return folded.index(form)
    raise OptionError(f'--event "{wanted}" does not occur in {name}. Choose {listing(classes, 2, "or")}.')


def _check_random(family: type[Family], name: str, group: str, options: Options) -> None:
    if family.name not in ("binomial", "ordinal", "poisson", "negbin", "gamma") or family.parts:
        kind = "two-part" if family.parts else f"{family.name} (with --link)" if options.link else family.name
        other = ", or use --family negbin" if family.name == "quasipoisson" else ""
        raise OptionError(
            f"A {kind} model of {name} takes no random effects. Leave the random term out and use --cluster "
            f"{group}{other}."
        )
    if options.link not in (None, family.links[0], "probit", "cloglog"):
        raise OptionError(
            f"With the {options.link} link, a normal random effect can give {name} an impossible mean. Leave "
            f"out --link, or leave out the random term and use --cluster {group}."
        )


def _check_absorbed(family: type[Family], name: str, options: Options) -> None:
    if "absorb" in family.takes:
        if options.link not in (None, "log"):
            raise OptionError("--absorb needs the log link for counts. Leave out --link.")
        return
    group = options.absorb[0]
    other = (
        f"--family quasipoisson --cluster {group}"
        if family.links[0] == "log"
        else f"--family gaussian --cluster {group} for differences in the mean"
    )
    raise OptionError(
        f"--absorb does not apply, because {name} is modelled as {family.name}: there an effect that is "
        "estimated from a group's few rows biases the other estimates (the incidental parameter problem). "
        f"Use a random intercept, (1 | {group}), or keep --absorb and use {other}. For large groups, add "
        f"factor({group}) to the formula."
    )


def _check_options(family: type[Family], name: str, design: Design, options: Options) -> None:
    if options.link and options.link not in family.links:
        raise OptionError(
            f"A {family.name} model of {name} takes --link {listing(family.links, 9, 'or')}, not "
            f"{options.link}."
        )
    if options.exposure and "exposure" in family.takes and options.link not in (None, "log"):
        raise OptionError("--exposure multiplies the mean, which needs --link log.")
    if (
        (options.firth or options.descends)
        and not family.least_squares
        and (options.link not in (None, "logit") or design.offsets)
    ):
        raise OptionError("--firth and gradient descent need the logit link, and take no offset.")
    if design.formula.random and not family.least_squares:
        _check_random(family, name, design.formula.random[0].by[-1], options)
    if options.absorb and not (family.least_squares or family.wrapper):
        _check_absorbed(family, name, options)
    if family is Multinomial and design.offsets:
        raise OptionError("A multinomial model takes no offset. Leave it out.")
    if family is Ordinal and not design.formula.intercept:
        raise OptionError(
            "An ordinal model's thresholds are its intercepts, so the formula cannot leave that out."
        )
    if getattr(design.formula.response, "function", "") == "cbind" and (
        options.trials or "trials" not in family.takes
    ):
        raise OptionError(
            "cbind() gives events out of trials, so leave out --trials, and any --family but quasibinomial."
        )
    unsuited = {taken for other in FAMILIES.values() for taken in other.takes} - set(family.takes) | set(
        family.lacks
    )
    for option, value in options.given().items():
        for words in unsuited & {option, f"{option} {value}"}:
            advice = "Leave it out." if family.wrapper else "Leave it out, or set --family."
            if option == "horizon":
                advice = "It needs a response such as Surv(time, status)."
            elif option == "absorb" and family.has_baseline:
                advice = f"Add strata({value[0]}) to the formula instead."
            raise OptionError(
                f"{flag(words)} does not apply, because {name} is modelled as {family.name}. {advice}"
            )
