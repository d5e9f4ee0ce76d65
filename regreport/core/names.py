"""Names that users type, checked against those that exist."""

from collections.abc import Collection
from difflib import get_close_matches

from regreport.core.errors import OptionError
from regreport.core.words import listing


def known(name: str, choices: Collection[str], kind: str) -> str:
    """The name, or an error that suggests the nearest choice."""
    if name in choices:
        return name
    nearest = get_close_matches(str(name).lower(), choices, 1)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"Choose {listing(choices, 40, 'or')}."
    raise OptionError(f'There is no {kind} "{name}". {advice}')
