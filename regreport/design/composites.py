"""Parts of a formula that are one quantity, though made of columns: `I(students / teachers)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from regreport.core.errors import OptionError
from regreport.core.words import listing
from regreport.design.evaluation import ARITHMETIC, CONDITIONS
from regreport.design.expressions import Call, Expression, Variable, name_of, spell, variables_of, walk
from regreport.design.formula import Formula, parse_formula


def composites(formula: Formula, focus: str | None = None, by: str | None = None) -> dict[Call, str]:
    """Each with its name. One must be able to move while the other terms stay, which a product beside its
    own factors cannot. A column that is asked about stays a column."""
    factors = [factor for term in formula.terms for factor in term]
    nodes = (node for factor in factors for node in walk(factor))
    asked = {_bare(node): node.text for node in nodes if isinstance(node, Call) and node.text == focus}
    found = {}
    for core in dict.fromkeys(_core(f) for f in factors if variables_of(substituted(f, asked))[1:]):
        own, private = variables_of(core), _private(formula, core)
        is_free = len(private) == len(own) if core.function == "*" else bool(private)
        if is_free and not {focus, by} & set(own):
            found[core] = f"I({core.text})"
    return found | asked


def substituted(node: Expression, names: Mapping[Call, str]) -> Expression:
    """A call keeps its text, under which its levels or basis were learned."""
    if not isinstance(node, Call):
        return node
    if _bare(node) in names:
        return Variable(names[_bare(node)])
    return replace(node, arguments=tuple(substituted(argument, names) for argument in node.arguments))


def mentions(factors: Sequence[Expression], name: str | None) -> bool:
    """Whether a column, or a term's text, is part of these factors."""
    nodes = (node for factor in factors for node in walk(factor))
    return any(name in (name_of(node), f"I({spell(node)})") for node in nodes)


def term_asked(text: str, formulas: Sequence[Formula], resolve: Callable[[str], str]) -> list[str]:
    """What a term given as `--focus` is about: one quantity, or the two of an interaction."""
    wanted = parse_formula(f"{spell(formulas[0].response)} ~ {text}", (), resolve).terms
    for formula in formulas:
        for term in formula.terms:
            if len(wanted) == 1 and len(term) <= 2 and set(map(_key, term)) == set(map(_key, wanted[0])):
                spelled = {_key(factor): factor for factor in term}
                return [_quantity(formula, spelled[_key(factor)]) for factor in wanted[0]]
    terms = (":".join(map(name_of, term)) for term in formulas[0].terms if len(term) <= 2)
    raise OptionError(f"--focus names {text}, which is no column and none of the terms {listing(terms, 12)}.")


def _key(factor: Expression) -> str:
    return spell(factor).replace("**", "^").replace("factor(", "C(")


def _quantity(formula: Formula, factor: Expression) -> str:
    """A basis, a factor or one power among several is a way for something to enter, not a quantity."""
    first, *others = variables_of(factor)
    if not isinstance(factor, Call):
        return first
    is_number = factor.function in ARITHMETIC and (others or _bare(factor).function not in CONDITIONS)
    if is_number and (others or _private(formula, _bare(factor))):
        return factor.text
    return f"I({_core(factor).text})" if others else first


def _bare(node: Call) -> Call:
    inner = node.arguments[0]
    return _bare(inner) if node.function == "I" and isinstance(inner, Call) else node


def _core(node: Expression) -> Call:
    """The innermost part that has all its columns."""
    assert isinstance(node, Call)
    holders = [part for part in node.arguments if variables_of(part)]
    return _core(holders[0]) if len(holders) == 1 else node


def _private(formula: Formula, core: Call) -> set[str]:
    """Those of its columns that enter nowhere else."""
    factors = (*(factor for term in formula.terms for factor in term), *formula.offsets, *formula.varying)
    return set(variables_of(core)) - set(variables_of(*(substituted(f, {core: ""}) for f in factors)))
