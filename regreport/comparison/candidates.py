"""From what the user typed to the list of models to compare."""

from collections.abc import Iterable, Mapping
from typing import Any

from regreport.core.errors import OptionError
from regreport.core.names import known
from regreport.core.options import CHOICES
from regreport.design.braces import expand_braces

MAX_CANDIDATES = 100
NO_PENALTY = "none"
# Options that suit some penalties only.
_SUITS = {
    "lambda_": ("ridge", "lasso", "elasticnet", "lq"),
    "l1_ratio": ("elasticnet",),
    "q": ("lq",),
    "standardize": CHOICES["penalty"],
    "penalize_intercept": CHOICES["penalty"],
    "cov": (NO_PENALTY,),
}


def expand_formulas(formulas: str | Iterable[str]) -> list[str]:
    """Each `{1..4}` or `{2, 5, 9}` stands for one formula per value; several give every combination."""
    texts = list(formulas) if isinstance(formulas, Iterable) and not isinstance(formulas, str) else [formulas]
    return list(dict.fromkeys(formula for text in texts for formula in expand_braces(text, MAX_CANDIDATES)))


def keywords_by_penalty(keywords: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One set of keywords for each penalty in `penalty="none,ridge"` or `penalty=[None, "ridge"]`."""
    given = keywords.get("penalty")
    items = given if isinstance(given, list | tuple) and given else [given]
    words = (word.strip().lower() for item in items for word in str(item).split(","))
    penalties = dict.fromkeys(known(word, (NO_PENALTY, *CHOICES["penalty"]), "penalty") for word in words)
    # An option that suits none of them is left in, to be refused in the usual words.
    shared = {name: suited for name, suited in _SUITS.items() if penalties.keys() & set(suited)}
    variants = [
        {
            name: value
            for name, value in {**keywords, "lambda_": strength}.items()
            if penalty in shared.get(name, penalties)
        }
        | {"penalty": None if penalty == NO_PENALTY else penalty}
        for penalty in penalties
        for strength in _strengths(keywords.get("lambda_"))
    ]
    return list({(variant["penalty"], variant.get("lambda_")): variant for variant in variants}.values())


def _strengths(given: Any) -> list[Any]:
    if given is None:
        return [None]
    try:
        items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return [float(word) for item in items for word in str(item).split(",")]
    except ValueError:
        raise OptionError(f"--lambda takes numbers such as 0.01,0.1,1, not {given}.") from None


def check_count(models: int) -> None:
    if models < 2:
        raise OptionError(
            "A comparison needs at least two different models. Give more formulas, a range such as "
            '"y ~ poly(x, {1..5})", or several penalties such as --penalty none,ridge,lasso.'
        )
    if models > MAX_CANDIDATES:
        raise OptionError(f"That is {models:,} models, and the limit is {MAX_CANDIDATES}. Compare fewer.")
