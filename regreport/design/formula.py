"""A formula's text to its response and terms."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from regreport.core.errors import FormulaError
from regreport.core.limits import MAX_FORMULA_LENGTH, MAX_FORMULA_NESTING
from regreport.design.algebra import MAX_INTERACTION_ORDER, expanded_terms, refuse_spaced_name, skeleton_of
from regreport.design.baselines import period_of
from regreport.design.expressions import (
    TOKEN,
    WRAPPERS,
    Call,
    Expression,
    Variable,
    parse_expression,
    quote,
    spell,
    unquote,
    variables_of,
    walk,
)
from regreport.design.instruments import (
    Bracket,
    bracket_of,
    refuse_other_spellings,
    sorted_terms,
    variables_in,
    written,
)

Factors = tuple[Expression, ...]


@dataclass(frozen=True)
class RandomTerm:
    """`(1 + x | a:b)`: coefficients that vary between the groups."""

    by: tuple[str, ...]
    slopes: tuple[Factors, ...] = ()
    intercept: bool = True

    @property
    def text(self) -> str:
        terms = [str(int(self.intercept)), *(":".join(map(spell, term)) for term in self.slopes)]
        return f"({' + '.join(terms)} | {':'.join(map(quote, self.by))})"


@dataclass(frozen=True)
class Formula:
    response: Expression
    terms: tuple[Factors, ...]  # by order of interaction; the intercept is not among them
    intercept: bool = True
    written: str | None = None
    offsets: Factors = ()  # terms whose coefficient is 1
    random: tuple[RandomTerm, ...] = ()
    second: "Formula | None" = None  # the terms of a second linear predictor, where they are not the first's
    endogenous: tuple[Factors, ...] = ()  # among the terms
    instruments: tuple[Factors, ...] = ()  # not among them

    @property
    def controls(self) -> tuple[Factors, ...]:
        return tuple(term for term in self.terms if term not in self.endogenous)

    @property
    def instrumented(self) -> tuple[str, ...]:
        """The columns that make the endogenous terms so."""
        exogenous = variables_in((*self.controls, *self.instruments))
        return tuple(name for name in variables_in(self.endogenous) if name not in exogenous)

    @property
    def structural(self) -> "Formula":
        """The same terms, with no instruments."""
        return replace(self, endogenous=(), instruments=(), written=None)

    @property
    def factors(self) -> Factors:
        """Of the terms of every linear predictor."""
        own = (factor for term in self.terms for factor in term)
        return tuple(dict.fromkeys((*own, *(self.second.factors if self.second else ()))))

    @property
    def grouped_by(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.random for name in term.by))

    @property
    def varying(self) -> Factors:
        """The factors of the random slopes."""
        return tuple(factor for term in self.random for slope in term.slopes for factor in slope)

    @property
    def text(self) -> str:
        """As the user wrote it, if they did."""
        return self.written or self.expanded

    @property
    def expanded(self) -> str:
        """Term by term, so that it means the same beside any other columns."""
        terms = [written([term]) for term in self.controls]
        terms += [f"[{written(self.endogenous)} ~ {written(self.instruments)}]"] if self.instruments else []
        terms += [f"offset({spell(offset)})" for offset in self.offsets]
        terms += [term.text for term in self.random]
        return f"{spell(self.response)} ~ {' + '.join(terms if self.intercept else ['0', *terms]) or '1'}"

    @property
    def portable(self) -> str:
        """As the user wrote it, unless that depends on the table's other columns."""
        return self.expanded if has_dot(self.text) else self.text

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        return variables_of(*self.factors)

    @property
    def factored(self) -> tuple[str, ...]:
        """The columns that stand alone inside `C()`."""
        factors = (self.response, *self.factors, *(factor for term in self.instruments for factor in term))
        wrapped = (f.arguments[0] for f in factors if isinstance(f, Call) and f.function == "C")
        return variables_of(*(inner for inner in wrapped if isinstance(inner, Variable)))

    def with_terms(self, terms: Iterable[Factors]) -> "Formula":
        return replace(self, terms=tuple(sorted(dict.fromkeys(terms), key=len)), written=None)

    def with_response(self, response: Expression) -> "Formula":
        return replace(self, response=response, written=None)


def names_in(text: str) -> tuple[str, ...]:
    """The column names that a formula seems to mention, before any is looked up."""
    tokens = TOKEN.finditer(str(text)[:MAX_FORMULA_LENGTH])
    return tuple(unquote(token.group()) for token in tokens if token.lastgroup in ("name", "quoted"))


def has_dot(text: str) -> bool:
    return any(token.group() == "." for token in TOKEN.finditer(text))


def parse_formula(text: str, others: Sequence[str] = (), resolve: Callable[[str], str] = str) -> Formula:
    """`others` are the columns that `.` may stand for; `resolve` looks a name up."""
    if not isinstance(text, str):
        raise FormulaError(f'The formula must be text such as "y ~ x", not {type(text).__name__}.')
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"The formula is longer than {MAX_FORMULA_LENGTH:,} characters. Write . for all other columns."
        )
    tokens = list(TOKEN.finditer(text))
    _check_brackets(tokens)
    if bracket := bracket_of(text, tokens):
        return _with_instruments(text, bracket, others, resolve)
    refuse_other_spellings(text, tokens, lambda part: parse_formula(f"`~` ~ {part}").terms)
    tildes = [i for i, token in enumerate(tokens) if token.group() == "~"]
    if len(tildes) != 1 or tildes[0] in (0, len(tokens) - 1):
        raise FormulaError(
            f'The formula "{text}" needs a response, one ~ and the predictors, as in "y ~ x1 + x2".'
        )
    response = _parse_response(text[: tokens[tildes[0]].start()], resolve)
    if span := _random_span(tokens[tildes[0] :]):
        return _with_random(text, span, text[: tokens[tildes[0]].end()], others, resolve)
    dot = [Variable(name) for name in others if name not in variables_of(response)]
    skeleton, factors = skeleton_of(text, tokens[tildes[0] + 1 :], dot, resolve)
    expanded = expanded_terms(skeleton, text)
    terms = tuple(tuple(factors[int(name[1:])] for name in term if name != "1") for term in expanded)
    offsets = {
        (f,): f.arguments[0] for term in terms for f in term if isinstance(f, Call) and f.function == "offset"
    }
    fitted = tuple(term for term in terms if term and term not in offsets)
    for node in (node for term in fitted for factor in term for node in walk(factor)):
        if isinstance(node, Call) and node.function in ("offset", "cbind", *WRAPPERS):
            where = "alone, as a term" if node.function == "offset" else "left of the ~"
            raise FormulaError(f"{node.text} must stand {where}.")
    period_of(fitted)
    formula = Formula(response, fitted, () in terms, text.strip(), tuple(offsets.values()))
    if not terms:
        raise FormulaError("The formula has no terms left, not even an intercept. Add a predictor.")
    if (response,) in formula.terms:
        raise FormulaError(f"{spell(response)} is on both sides of the formula. Take it off the right.")
    if max(map(len, terms)) > MAX_INTERACTION_ORDER:
        raise FormulaError(f"An interaction may join at most {MAX_INTERACTION_ORDER} predictors.")
    return formula


def _with_instruments(
    text: str, bracket: Bracket, others: Sequence[str], resolve: Callable[[str], str]
) -> Formula:
    left = next(text[: token.end()] for token in TOKEN.finditer(text) if token.group() == "~")
    named, given = (parse_formula(f"{left} {part}", (), resolve) for part in bracket[1:])
    if named.offsets or named.random or given.offsets or given.random:
        raise FormulaError("An offset or a random term must stand outside the square brackets.")
    taken = (*named.predictors, *given.predictors)
    whole = parse_formula(bracket.merged, [name for name in others if name not in taken], resolve)
    endogenous, instruments = sorted_terms(whole.response, whole.terms, named.terms, given.terms)
    return replace(whole, endogenous=endogenous, instruments=instruments, written=text.strip())


def _random_span(tokens: Sequence[re.Match[str]]) -> tuple[int, int, int] | None:
    """Where the first `( ... | ... )` that is no function's bracket opens, has its bar, and closes."""
    depth, opening, bar = 0, None, None
    for before, token in pairwise(tokens):
        depth += (token.group() == "(") - (token.group() == ")")
        if token.group() == "(" and depth == 1:
            opening = token.start() if before.group() in ("~", "+") else None
        elif token.group() == "|" and depth == 1 and opening is not None:
            bar = bar or token.start()
        elif depth == 0 and opening is not None and bar:
            return opening, bar, token.end()
    return None


def _with_random(
    text: str, span: tuple[int, int, int], left: str, others: Sequence[str], resolve: Callable[[str], str]
) -> Formula:
    opening, bar, closing = span
    inner = parse_formula(f"{left} {text[opening + 1 : bar]}", (), resolve)
    groups = text[bar + 1 : closing - 1]
    tokens = list(TOKEN.finditer(groups.removeprefix("|")))
    signs = [token.group() for token in tokens[1::2]]
    if (
        len(tokens) % 2 == 0
        or set(signs) - {"/", ":"}
        or any(t.lastgroup not in ("name", "quoted") for t in tokens[::2])
    ):
        raise FormulaError(
            f"In {text[opening:closing]}, name the groups after the bar: g, or a/b for b within a."
        )
    names = [resolve(unquote(token.group())) for token in tokens[::2]]
    levels = [tuple(names[: place + 1]) for place, sign in enumerate([*signs, "/"]) if sign == "/"]
    parts = [(inner.terms, inner.intercept)]
    if groups.startswith("|"):  # uncorrelated, as in lme4
        parts = [((), True)] * inner.intercept + [((term,), False) for term in inner.terms]
    before, after = text[:opening].rstrip(), text[closing:].strip()
    rest = (
        before.removesuffix("+") + after
        if before.endswith("+")
        else f"{before} {after.removeprefix('+') or 1}"
    )
    fixed = parse_formula(rest, [name for name in others if name not in names], resolve)
    random = tuple(RandomTerm(by, *part) for by in levels for part in parts)
    return replace(fixed, random=tuple(dict.fromkeys((*random, *fixed.random))), written=text.strip())


def _parse_response(text: str, resolve: Callable[[str], str]) -> Expression:
    tokens = list(TOKEN.finditer(text))
    if any(token.group() == "{" for token in tokens):
        raise FormulaError("A model has one response. For one model of each in {a,b}, use regreport batch.")
    refuse_spaced_name(text, tokens)
    response = parse_expression(text, resolve)
    if not variables_of(response):
        raise FormulaError(f"The response {text.strip()} names no column. Put a column left of the ~.")
    for node in list(walk(response))[:-1]:
        if isinstance(node, Call) and node.function in WRAPPERS:
            raise FormulaError(f"{node.text} must be the whole response. Put any transform inside it.")
    if getattr(response, "function", "") == "+":
        raise FormulaError(f"A model has one response. To model the sum, write I({text.strip()}).")
    return response


def _check_brackets(tokens: Sequence[re.Match[str]]) -> None:
    depth = 0
    for token in tokens:
        depth += (token.group() in ("(", "[")) - (token.group() in (")", "]"))
        if depth > MAX_FORMULA_NESTING:
            raise FormulaError(f"The formula nests brackets more than {MAX_FORMULA_NESTING} deep.")
        if depth < 0:
            break
    if depth:
        raise FormulaError(
            f"The formula's brackets do not match: one is not {'closed' if depth > 0 else 'opened'}."
        )
