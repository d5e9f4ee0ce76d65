"""Names that users type, checked against those that exist."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from regreport.core.errors import OptionError
from regreport.core.options import CHECK_NAMES
from regreport.core.words import listing


def known(name: str, choices: Collection[str], kind: str) -> str:
    """The name, or an error that suggests the nearest choice."""
    if name in choices:
        return name
    nearest = get_close_matches(str(name).lower(), choices, 1)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"Choose {listing(choices, 40, 'or')}."
    raise OptionError(f'There is no {kind} "{name}". {advice}')


def checks_named(words: Iterable[str]) -> tuple[str, ...]:
    """Each word is a check, several joined by commas, or `any`."""
    names = [
        known(name.strip().lower().replace("-", "_"), (*CHECK_NAMES, "any"), "check")
        for word in words
        for name in str(word).strip(", ").split(",")
    ]
    return CHECK_NAMES if "any" in names else tuple(dict.fromkeys(names))
