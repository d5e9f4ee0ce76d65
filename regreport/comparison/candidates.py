"""From what the user typed to the list of models to compare."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from regreport.core.errors import FormulaError, OptionError
from regreport.core.limits import MAX_FORMULA_LENGTH
from regreport.core.names import known
from regreport.core.options import CHOICES

MAX_CANDIDATES = 100
NO_PENALTY = "none"
# Quoted names and levels are matched too, so that braces inside them stay as they are.
_BRACES = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|\{([^{}]*)\}""")
_RANGE = re.compile(r"\s*(\d{1,6})\s*\.\.\s*(\d{1,6})\s*", re.ASCII)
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
    return list(dict.fromkeys(formula for text in texts for formula in _expand(text)))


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


def _expand(text: object) -> list[str]:
    if not isinstance(text, str):
        raise FormulaError(f'A formula must be text such as "y ~ x", not {type(text).__name__}.')
    if len(text) > MAX_FORMULA_LENGTH:
        return [text]  # for the parser to refuse
    pieces: list[Sequence[object]] = []
    end = 0
    for found in _BRACES.finditer(text):
        if found[1] is not None:
            pieces += [[text[end : found.start()]], _values(found[1])]
            end = found.end()
    if math.prod(map(len, pieces)) > MAX_CANDIDATES:
        raise OptionError(f"The ranges in {text} give more than {MAX_CANDIDATES} models. Narrow them.")
    return ["".join(map(str, choice)).strip() for choice in itertools.product(*pieces, [text[end:]])]


def _values(inside: str) -> Sequence[object]:
    if (span := _RANGE.fullmatch(inside)) and int(span[1]) <= int(span[2]):
        return range(int(span[1]), int(span[2]) + 1)
    if "," in inside and all(values := [value.strip() for value in inside.split(",")]):
        return values
    raise FormulaError(f"Cannot read {{{inside}}}. Write a rising range such as {{1..5}}, or {{2, 4, 8}}.")
