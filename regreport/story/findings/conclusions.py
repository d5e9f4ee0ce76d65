"""Which of a model's conclusions another model changes: a sign, a size, or whether an effect is clear."""

from dataclasses import replace

import numpy as np

from regreport.core.words import listing, number
from regreport.data.dataset import Dataset
from regreport.diagnostics.naming import value_texts
from regreport.diagnostics.thresholds import LARGE_SHIFT
from regreport.inference.effects import Effect, effects
from regreport.inference.fit import Fit
from regreport.inference.quantities import in_quantities
from regreport.story.findings.families import words_of

MOST_PER_FACTOR = 3


def changed_conclusions(before: Fit, after: Fit) -> tuple[str, ...]:
    """Effects are compared over the same move of each variable, so a change of terms does no harm."""
    before, after = in_quantities(before), in_quantities(after)
    repaired = {_key(effect): effect for effect in effects(after, like=before)}
    if before.family.has_baseline != after.family.has_baseline:  # a higher hazard is a shorter time
        repaired = {
            key: replace(e, estimate=-e.estimate, low=-e.high, high=-e.low) for key, e in repaired.items()
        }
    same_scale = (
        before.design.formula.response == after.design.formula.response
        and before.family.link.scale == after.family.link.scale
    )
    units = before.outcome.say(words_of(before.family).estimates) if same_scale else ""
    changes: dict[str, list[tuple[Effect, str]]] = {}
    for old in before.once(effects):
        if (new := repaired.get(_key(old))) and (change := _change(old, new, units, before.dataset)):
            changes.setdefault(old.variable, []).append((old, change))
    return tuple(sentence for found in changes.values() for sentence in _told(found))


def _told(changes: list[tuple[Effect, str]]) -> list[str]:
    first = changes[0][0]
    if len(changes) <= MOST_PER_FACTOR or first.levels is None:
        return [change for _, change in changes]
    levels = listing(dict.fromkeys(effect.levels[1] for effect, _ in changes if effect.levels))
    return [
        f"How {first.variable} {levels} differ from {first.levels[0]} changes in sign, size or certainty."
    ]


def _key(effect: Effect) -> tuple[object, ...]:
    return effect.variable, effect.start, effect.end, effect.class_


def _is_clear(effect: Effect) -> bool | None:
    return None if np.isnan(effect.low) else bool(effect.low > 0 or effect.high < 0)


def _has_moved(old: Effect, new: Effect) -> bool:
    return not old.low <= new.estimate <= old.high and abs(new.estimate / old.estimate - 1) >= LARGE_SHIFT


def _change(old: Effect, new: Effect, units: str, dataset: Dataset) -> str | None:
    """`units` are those that the two estimates share, if they do."""
    if np.isnan(new.estimate):
        return None
    reach = ""
    if not ((new.straight and old.straight) or old.levels):
        reach = " from {} to {}".format(*value_texts([old.start, old.end], dataset.columns[old.variable], 3))
    subject = (
        f"difference between {old.variable} {old.levels[1]} and {old.levels[0]}"
        if old.levels
        else f"effect of {old.variable}{reach}"
    )
    class_ = f' on "{old.class_}"' if old.class_ else ""
    what = f"The {subject}{class_}{', on average,' if new.interacts else ''}"
    was, now = ("positive" if effect.estimate > 0 else "negative" for effect in (old, new))
    if np.isnan(old.estimate):
        return f"{what} had no estimate, and is now {f'clearly {now}' if _is_clear(new) else 'estimated'}."
    match _is_clear(old), _is_clear(new):
        case True, True if was != now:
            return f"{what} changes sign, from {was} to {now}."
        case True, True if units and _has_moved(old, new):
            per_unit = old.straight and new.straight and not old.levels
            sizes = [number(e.estimate / (e.end - e.start if per_unit else 1)) for e in (old, new)]
            return (
                f"{what} keeps its sign, but goes from {sizes[0]} to "
                f"{sizes[1]}{' a unit' if per_unit else ''}, "
                f"in {units}."
            )
        case True, False:
            return f"{what} was clearly {was}, and can no longer be told from zero."
        case False, True:
            return f"{what} could not be told from zero, and is now clearly {now}."
        case None, _ if old.estimate == 0 and new.estimate:
            return f"{what} was zero, and is now {now}."
        case _, None if new.estimate == 0 and old.estimate:
            return f"{what} was {was}, and is now zero."
        case (True, None) | (None, _) if old.estimate * new.estimate < 0:
            return f"{what} changes sign, from {was} to {now}."
    return None
