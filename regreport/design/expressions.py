"""The inside of a term, such as `log(x + 1)`: parsed into a tree that is never run as Python."""

import ast
import keyword
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from regreport.core.errors import FormulaError
from regreport.core.limits import MAX_FORMULA_NESTING

ELEMENTWISE = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
# The settings that follow the first argument, in their positional order.
SETTINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*ELEMENTWISE, "I", "scale", "center", "offset", "as.numeric"), ()),
    "cbind": (),
    "Surv": (),
    "censored": ("lower", "upper"),
    "after": (),
    "C": ("levels", "ref"),
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree"),
    "cr": ("df", "knots"),
    "ns": ("df", "knots"),
    "cut": ("breaks",),
    "gaussian": ("m", "centers", "width"),
    "sigmoid": ("m", "centers", "width"),
}
# The functions of several columns: how many, the names that those may be given by, and the usage.
OF_COLUMNS = {
    "cbind": ((2,), (), "cbind(events, others)"),
    "Surv": ((2, 3), ("time", "time2", "event"), "Surv(time, status) or Surv(start, stop, status)"),
    "strata": (range(1, 7), (), "strata(g) or strata(a, b)"),
}
WRAPPERS = ("Surv", "censored")  # of a response that may be censored
# What R's survival formulas say with a function of their own.
ELSEWHERE = {
    **dict.fromkeys(("cluster", "frailty"), "For groups of related rows, use --cluster."),
    "tt": "For an effect that changes with time, write x + x:after(90).",
}
AS_NUMERIC = "as_numeric_"  # Python cannot parse the real name
ALIASES = {
    "factor": "C",
    "strata": "C",
    AS_NUMERIC: "as.numeric",
    **{f"{module}.{f}": f for f in ELEMENTWISE for module in ("np", "numpy")},
}
OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "negative",
    ast.UAdd: "I", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==",
    ast.NotEq: "!=", ast.And: "&", ast.Or: "|",
}  # fmt: skip
TRUTH = {"True": True, "TRUE": True, "False": False, "FALSE": False}
MAX_OPERATORS = 200

NAME = r"(?:[^\W\d]|\.(?=[^\W\d]))[\w.\u0300-\u036f]*"
TOKEN = re.compile(
    rf"""(?P<quoted>`(?:[^`]|``)+`)|(?P<string>"[^"]*"|'[^']*')|(?P<call>{NAME}(?=\s*\())"""
    rf"""|(?P<setting>{NAME}(?=\s*=(?!=)))|(?P<name>{NAME})"""
    r"""|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<symbol>%in%|\*\*|[<>=!]=|\S)"""
)


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Constant:
    value: float | str


@dataclass(frozen=True)
class Call:
    """A function or an operator."""

    function: str
    arguments: tuple["Expression", ...]
    settings: tuple[tuple[str, Any], ...]
    text: str


Expression = Variable | Constant | Call


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = re.fullmatch(NAME, name) and name not in ("Intercept", *TRUTH)
    return name if plain else "`" + name.replace("`", "``") + "`"


def unquote(token: str) -> str:
    return token[1:-1].replace("``", "`") if token.startswith("`") else token


def spell(expression: Expression) -> str:
    """The expression as formula text that parses back to it."""
    if isinstance(expression, Variable):
        return quote(expression.name)
    return expression.text if isinstance(expression, Call) else repr(expression.value)


def name_of(expression: Expression) -> str:
    """The expression as a coefficient's name, where a bare column needs no quotes."""
    if isinstance(expression, Variable) and expression.name != "Intercept":
        return expression.name
    return spell(expression)


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, each after its arguments."""
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from walk(argument)
    yield expression


def variables_of(*expressions: Expression) -> tuple[str, ...]:
    nodes = (node for expression in expressions for node in walk(expression))
    return tuple(dict.fromkeys(node.name for node in nodes if isinstance(node, Variable)))


def parse_expression(text: str, resolve: Callable[[str], str]) -> Expression:
    """Python's parser sees only numbers, operators, documented functions and stand-ins for names."""
    stand_ins: dict[str, Variable | Constant] = {}
    pieces = []
    for token in TOKEN.finditer(text):
        kind, piece = token.lastgroup, token.group()
        if kind == "call" and piece not in {*SETTINGS, *ALIASES, "c"}:
            raise FormulaError(f"A formula cannot call {piece}(). {_instead_of(piece)}")
        if kind == "name" and piece in TRUTH:
            piece = str(TRUTH[piece])
        elif kind in ("name", "quoted", "string"):
            leaf = Constant(piece[1:-1]) if kind == "string" else Variable(resolve(unquote(piece)))
            piece = f"_{len(stand_ins)}_"
            stand_ins[piece] = leaf
        elif kind == "setting" and keyword.iskeyword(piece):
            piece += "_"
        pieces.append({"^": "**", "&": "and", "|": "or", "as.numeric": AS_NUMERIC}.get(piece, piece))
    if sum(piece in ("+", "-", "*", "/", "**", "and", "or") for piece in pieces) > MAX_OPERATORS:
        raise FormulaError(f"One term has more than {MAX_OPERATORS} operators. Compute it as a column.")
    try:
        tree = ast.parse(" ".join(pieces), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise FormulaError(
            f"Cannot read {text.strip()} in the formula. Check its brackets and operators, and put "
            "`backticks` around a name that has spaces or signs."
        ) from None
    return _Reader(text.strip(), stand_ins).expression(tree, depth=0)


def _instead_of(function: str) -> str:
    allowed = [*SETTINGS, "factor", "strata"]
    if same := [name for name in allowed if name.lower() == function.lower()]:
        return f"Did you mean {same[0]}()?"
    return ELSEWHERE.get(function, f"It may call {', '.join(allowed)}.")


@dataclass(frozen=True)
class _Reader:
    source: str
    stand_ins: dict[str, Variable | Constant]

    def expression(self, node: ast.expr, depth: int) -> Expression:
        operands: list[ast.expr]
        operator: ast.AST
        match node:
            case ast.Name(id=name) if name in self.stand_ins:
                return self.stand_ins[name]
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e300:
                return Constant(float(value))
            case ast.Call():
                return self.call(node, depth + 1)
            case ast.BinOp():
                operator, operands = node.op, [node.left, node.right]
            case ast.UnaryOp():
                operator, operands = node.op, [node.operand]
            case ast.BoolOp():
                operator, operands = node.op, node.values
            case ast.Compare(ops=[only]):
                operator, operands = only, [node.left, *node.comparators]
            case _:
                raise self.refusal("has something other than columns, numbers and arithmetic")
        if type(operator) not in OPERATORS:
            raise self.refusal("uses an operator other than + - * / ^ & | and the comparisons")
        arguments = tuple([self.expression(operand, depth) for operand in operands])
        return Call(OPERATORS[type(operator)], arguments, (), self.spell(node))

    def call(self, node: ast.Call, depth: int) -> Call:
        written = ast.unparse(node.func)
        function = ALIASES.get(written, written)
        if function not in SETTINGS or depth > MAX_FORMULA_NESTING:
            raise self.refusal("calls something that is not a documented function")
        if written in OF_COLUMNS:
            sizes, names, usage = OF_COLUMNS[written]
            parts = [
                *node.args,
                *(item.value for name in names for item in node.keywords if item.arg == name),
            ]
            if len(parts) not in sizes or len(parts) != len(node.args) + len(node.keywords):
                raise self.refusal(f"does not match {usage}")
            return Call(function, tuple(self.expression(part, depth) for part in parts), (), self.spell(node))
        allowed = SETTINGS[function]
        given = dict(zip(allowed, node.args[1:], strict=False))
        named = {str(item.arg): item.value for item in node.keywords}
        if not 1 <= len(node.args) <= 1 + len(allowed) or set(named) - (set(allowed) - set(given)):
            usage = ", ".join(["x", *(f"{name}=" for name in allowed)])
            raise self.refusal(f"does not match {written}({usage})")
        settings = tuple((name, self.setting(value)) for name, value in {**given, **named}.items())
        return Call(function, (self.expression(node.args[0], depth),), settings, self.spell(node))

    def setting(self, node: ast.expr) -> Any:
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Call(func=ast.Name(id="c"), args=items):
                return tuple(self.setting(item) for item in items)
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e300:
                return value
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float())):
                return -self.setting(node.operand)
            case ast.Name(id=name) if isinstance(leaf := self.stand_ins.get(name), Constant):
                return leaf.value
        raise self.refusal("has a setting that is not a number, quoted text or a list of them")

    def spell(self, node: ast.expr) -> str:
        text = (
            ast.unparse(node).replace(" and ", " & ").replace(" or ", " | ").replace(AS_NUMERIC, "as.numeric")
        )
        if "^" in self.source:
            text = text.replace("**", "^")
        return re.sub(r"\b_\d+_\b", lambda found: self.spell_leaf(found.group()), text)

    def spell_leaf(self, stand_in: str) -> str:
        leaf = self.stand_ins.get(stand_in, Constant(stand_in))
        if isinstance(leaf, Variable):
            return quote(leaf.name)
        return f'"{leaf.value}"' if "'" in str(leaf.value) else f"'{leaf.value}'"

    def refusal(self, reason: str) -> FormulaError:
        return FormulaError(f"{self.source} in the formula {reason}.")
