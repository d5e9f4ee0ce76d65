"""What kind of thing the response is, and its values as numbers."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError, OptionError
from regreport.core.limits import MAX_CLASSES
from regreport.core.options import Options, flag
from regreport.core.words import listing
from regreport.data.dataset import Dataset
from regreport.design.evaluation import Evaluator, inside_factor
from regreport.design.expressions import Expression, name_of, spell
from regreport.design.learning import name_levels
from regreport.design.matrix import Design
from regreport.design.scales import Scale, scale_of
from regreport.families.base import Family
from regreport.families.catalogue import FAMILIES
from regreport.families.gaussian import Gaussian

EVENT_WORDS = ("1", "true", "yes")
# Words that usually name the event, or its absence, but are too varied for a default to rest on.
_PRESENT = re.compile(
    r"y|ja|oui|s[ií]|sim|tak|da|kyllä|cases?|checked|selected|pos(itive)?|present|dead|died|event"
    r"|default(ed)?|fraud|spam|churn(ed)?|diseased?|malignant|sick"
)
_ABSENT = re.compile(
    r"n|no|non|nein|nee|nej|nei|n[ãa]o|nie|controls?|neg(ative)?|absent|none|healthy|normal|alive|censored|no[nt]?[ "
    r"_-].*"
)


@dataclass(frozen=True)
class Outcome:
    name: str
    family: Family
    values: tuple[float, ...] = ()  # of each class, as `response_values` gives them
    scale: Scale | None = None  # of a number, where there is a way back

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
        """One of the family's `Words`, filled in."""
        return words.format(name=name or self.name, classes=self.classes, size=len(self.classes))

    def encode(self, design: Design, frame: pd.DataFrame) -> Floats:
        """The response, or each row's place in `classes`."""
        values = response_values(design.formula.response, design.evaluator, frame)
        return pd.Index(self.values).get_indexer(values).astype(float) if self.classes else values

    def original(self, values: Floats) -> Floats:
        """Responses or means, in the units of the response's own column."""
        with np.errstate(invalid="ignore"):
            return self.scale.inverse(values) if self.scale else values

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "family", "classes", "values", "scale")}


def response_values(response: Expression, evaluator: Evaluator, frame: pd.DataFrame) -> Floats:
    if evaluator.is_factor(response):
        return evaluator.codes(response, frame).astype(float)
    return evaluator.numbers(response, frame)


def learn_outcome(design: Design, dataset: Dataset, options: Options) -> Outcome:
    response, evaluator = design.formula.response, design.evaluator
    name, is_factor = name_of(inside_factor(response)), evaluator.is_factor(response)
    values = np.unique(response_values(response, evaluator, dataset.sample))
    counts = pd.Series(1, index=values)
    if is_factor or len(values) <= (MAX_CLASSES if options.family == "multinomial" else 2):
        counts = dataset.rows.reduce(
            lambda frame: pd.Series(response_values(response, evaluator, frame)).value_counts(),
            lambda a, b: a.add(b, fill_value=0).iloc[: 100 * MAX_CLASSES],
        ).sort_index()
        values = counts.index.to_numpy()
    # Numbers such as 3, 4, 4 are a measurement on few rows: one row cannot be a class.
    two_classes = len(values) == 2 and (is_factor or set(values) == {0, 1} or counts.min() > 1)
    family = options.family or ("binomial" if two_classes else "multinomial" if is_factor else "gaussian")
    if len(values) > MAX_CLASSES and family != "gaussian":
        raise DataError(
            f"The response {name} has {len(values):,} different values, too many to be classes (the limit "
            f"is {MAX_CLASSES}). Group them, or model a measurement as a number with --family gaussian."
        )
    if family == "gaussian" and is_factor:
        raise DataError(f"The response {name} holds classes, not numbers. Leave out --family gaussian.")
    names = list(
        evaluator.levels[spell(response)].names
        if is_factor
        else name_levels(evaluator, response, values[: MAX_CLASSES + 1]).names
    )
    if len(values) == 1:
        only = "has one class only" if is_factor or family != "gaussian" else "is constant"
        raise DataError(
            f'The response {name} {only}: it is "{names[0]}" in every row used, so there is nothing to '
            "explain. Choose a response that varies."
        )
    _check_options(FAMILIES[family], name, options)
    if family == "gaussian":
        return Outcome(name, Gaussian(), scale=scale_of(response, evaluator, dataset.sample))
    if family == "binomial" and len(values) > 2:
        raise DataError(
            f"A binomial response has two values, and {name} has {len(values)} ({listing(names)}). Use "
            "--family multinomial, or make a yes/no response with a comparison inside I()."
        )
    if (counts == 1).any():
        raise DataError(
            f'The class "{names[int(counts.argmin())]}" of {name} has a single row, which is too few to '
            "model. Merge it with another class, or leave that row out."
        )
    order = slice(None, None, -1 if family == "binomial" and _event(names, name, options.event) == 0 else 1)
    return Outcome(name, FAMILIES[family](tuple(names[order])), tuple(values[order].tolist()))


def _event(classes: list[str], name: str, wanted: str | None) -> int:
    folded = [level.casefold() for level in classes]
    if wanted is None:
        return next((i for i in (1, 0) if folded[i] in EVENT_WORDS), 1)
    if wanted in classes:
        return classes.index(wanted)
    spelled = wanted.strip().casefold().removesuffix(".0")
    for form in (spelled, {"1": "true", "0": "false", "true": "1", "false": "0"}.get(spelled)):
        if form in folded:
            return folded.index(form)
    raise OptionError(f'--event "{wanted}" does not occur in {name}. Choose {listing(classes, 2, "or")}.')


def _check_options(family: type[Family], name: str, options: Options) -> None:
    unsuited = {taken for other in FAMILIES.values() for taken in other.takes} - set(family.takes)
    for option, value in options.given().items():
        for words in unsuited & {option, f"{option} {value}"}:
            raise OptionError(
                f"{flag(words)} does not apply, because {name} is modelled as {family.name}. Leave it out, "
                f"or "
                "set --family."
            )


def event_warning(outcome: Outcome, options: Options) -> str | None:
    """Where the default, the last level, seems to be the absence of the event."""
    if outcome.event is None or options.event is not None or outcome.event.casefold() in EVENT_WORDS:
        return None
    other, event = (name.casefold() for name in outcome.classes)
    negated = event in (f"{prefix}{other}" for prefix in ("un", "non", "in", "dis"))
    if not (negated or _ABSENT.fullmatch(event) or _PRESENT.fullmatch(other)):
        return None
    return (
        f'The model gives the chance that {outcome.name} is "{outcome.event}", the last level. If you '
        f'mean "{outcome.classes[0]}", pass --event "{outcome.classes[0]}": every effect then changes sign.'
    )
