"""`y ~ w + [x ~ z]`: which terms of a formula are endogenous, and what instruments them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from regreport.core.errors import FormulaError
from regreport.design.expressions import Expression, spell, variables_of

Terms = tuple[tuple[Expression, ...], ...]
Tokens = Sequence[re.Match[str]]
USAGE = "y ~ w + [x ~ z1 + z2], where x is endogenous, z1 and z2 are its instruments and w is a control"


class Bracket(NamedTuple):
    merged: str  # the formula, with the endogenous terms as ordinary ones
    endogenous: str
    instruments: str


def bracket_of(text: str, tokens: Tokens) -> Bracket | None:
    found = [place for place, token in _outermost(tokens) if token.group() in ("[", "]")]
    tildes = [place for place, token in enumerate(tokens) if token.group() == "~"]
    if not found or len(tildes) < 2:
        return None
    opening, closing, tilde = found[0], found[-1], tildes[1]
    after = tokens[closing + 1].group() if tokens[closing + 1 :] else "+"
    if (
        len(found) != 2
        or len(tildes) != 2
        or not tildes[0] < opening < tilde - 1 < closing - 2
        or tokens[opening - 1].group() not in ("~", "+")
        or after not in ("+", "-")
    ):
        raise FormulaError(
            f"Instruments take one pair of square brackets, added to the other terms: {USAGE}. Several "
            "endogenous terms share it, as in [x + x:w ~ z + z:w]."
        )
    endogenous = text[tokens[opening].end() : tokens[tilde].start()]
    merged = f"{text[: tokens[opening].start()]}({endogenous}){text[tokens[closing].end() :]}"
    return Bracket(merged, endogenous, text[tokens[tilde].end() : tokens[closing].start()])


def sorted_terms(response: Expression, terms: Terms, named: Terms, instruments: Terms) -> tuple[Terms, Terms]:
    """The endogenous terms as the formula has them, and the instruments that are not controls anyway."""
    endogenous = tuple(term for term in terms if _is_among(term, named))
    controls = tuple(term for term in terms if term not in endogenous)
    excluded = tuple(term for term in instruments if not _is_among(term, controls))
    if not endogenous:
        raise FormulaError(f"The square brackets name no endogenous term. Write {USAGE}.")
    for term in endogenous:
        if set(variables_of(*term)) <= set(variables_in((*controls, *instruments))):
            raise FormulaError(
                f"{written([term])} is endogenous, so no control or instrument may be made from it. Put each "
                "such term left of the ~ in the brackets with an instrument of its own, as in "
                "[x + x:w ~ z + z:w]."
            )
    if set(variables_of(response)) <= set(variables_in(instruments)):
        raise FormulaError(f"The response {spell(response)} cannot be an instrument. Take it out.")
    if not excluded:
        raise FormulaError(
            f"Too few instruments: {written(endogenous)} needs one that is not also a control in the formula."
        )
    return endogenous, excluded


def refuse_other_spellings(text: str, tokens: Tokens, terms_of: Callable[[str], Terms]) -> None:
    """Those of AER, ivreg and fixest, which all use a bar."""
    outer = [token for _, token in _outermost(tokens) if token.group() in ("~", "|")]
    signs = "".join(token.group() for token in outer)
    if not (signs.startswith("~|") or (signs == "~" and sum(token.group() == "~" for token in tokens) > 1)):
        return
    starts, ends = [0, *(token.end() for token in outer)], [*(token.start() for token in outer), None]
    response, *parts = (text[start:end].strip() for start, end in zip(starts, ends, strict=True))
    ours, absorbing = USAGE, " For fixed effects, use --absorb; for a zero part, --zero-terms."
    if signs in ("~||", "~|~"):
        ours, absorbing = f"{response} ~ {parts[0]} + [{parts[1]} ~ {parts[2]}]", ""
    elif signs == "~|":
        with suppress(FormulaError):
            left, right = map(terms_of, parts)
            controls = [written([term]) for term in left if _is_among(term, right)]
            own = [written([t for t in a if not _is_among(t, b)]) for a, b in ((left, right), (right, left))]
            if all(own):
                ours = f"{response} ~ {' + '.join([*controls, f'[{own[0]} ~ {own[1]}]'])}"
    raise FormulaError(f"Instruments are written in square brackets here: {ours}.{absorbing}")


def variables_in(terms: Terms) -> tuple[str, ...]:
    return variables_of(*(factor for term in terms for factor in term))


def written(terms: Sequence[Sequence[Expression]]) -> str:
    return " + ".join(":".join(map(spell, term)) for term in terms)


def _is_among(term: Sequence[Expression], terms: Terms) -> bool:
    return set(term) in map(set, terms)


def _outermost(tokens: Tokens) -> Iterator[tuple[int, re.Match[str]]]:
    """Those within no brackets, and the outermost brackets themselves."""
    depth = 0
    for place, token in enumerate(tokens):
        depth -= token.group() in (")", "]")
        if not depth:
            yield place, token
        depth += token.group() in ("(", "[")
