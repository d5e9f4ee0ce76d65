"""Which of a model's conclusions another model changes: a sign, or whether an effect is clear."""

import numpy as np

from regreport.models.effects import Effect, effects
from regreport.models.fit import Fit
from regreport.words import number


def changed_conclusions(before: Fit, after: Fit) -> tuple[str, ...]:
    """Effects are compared over the same move of each variable, so a change of terms does no harm."""
    repaired = {_key(effect): effect for effect in effects(after, like=before)}
    pairs = ((effect, repaired.get(_key(effect))) for effect in effects(before))
    return tuple(filter(None, (_change(old, new) for old, new in pairs if new)))


def _key(effect: Effect) -> tuple[object, ...]:
    return effect.variable, effect.start, effect.end, effect.class_


def _is_clear(effect: Effect) -> bool | None:
    return None if np.isnan(effect.low) else bool(effect.low > 0 or effect.high < 0)


def _change(old: Effect, new: Effect) -> str | None:
    if np.isnan(new.estimate):
        return None
    what = f"The effect of {old.variable}"
    if old.levels:
        what = f"The difference between {old.variable} {old.levels[1]} and {old.levels[0]}"
    elif not new.straight or not old.straight:
        what += f" from {number(old.start)} to {number(old.end)}"
    what += f' on "{old.class_}"' if old.class_ else ""
    what += ", on average," if new.interacts else ""
    was, now = ("positive" if effect.estimate > 0 else "negative" for effect in (old, new))
    if np.isnan(old.estimate):
        return f"{what} had no estimate, and is now {f'clearly {now}' if _is_clear(new) else 'estimated'}."
    match _is_clear(old), _is_clear(new):
        case True, True if was != now:
            return f"{what} changes sign, from {was} to {now}."
        case True, False:
            return f"{what} was clearly {was}, and can no longer be told from zero."
        case False, True:
            return f"{what} could not be told from zero, and is now clearly {now}."
        case (True, None) | (None, None) if old.estimate * new.estimate < 0:
            return f"{what} changes sign, from {was} to {now}."
    return None
