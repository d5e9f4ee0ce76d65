"""A foreign linear model as a `Fit` that holds its coefficients, beside a refit of the same objective."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from regreport.auditing.adapters.foreign import Foreign, Linear
from regreport.auditing.tables import add_column, column_holding, outcome_options, outcome_values
from regreport.core.arrays import Floats, Mask
from regreport.core.errors import OptionError, RegreportError
from regreport.core.options import CHOICES, Options
from regreport.core.rank import factorize
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source
from regreport.design.expressions import quote
from regreport.design.loading import load_for
from regreport.estimators.irls import evaluate
from regreport.estimators.problem import Problem, make_problem
from regreport.estimators.solution import Solution
from regreport.families.linear import flatten
from regreport.inference.covariance import Covariance
from regreport.inference.fit import Coefficient, Fit, solve

# From the optimum, in standard errors: for a fit that reports such errors, and for one that only predicts.
NEAR, NEAR_ENOUGH = 0.1, 0.3
# A change in the predictions, as a share of the noise, that no user of predictions would notice.
UNNOTICED = 0.005
SAME_COLUMN = 1e-5


@dataclass(frozen=True)
class Rebuilt:
    fit: Fit  # on the user's own variables where that is the same model, else on the model's columns
    refit: Fit  # of the model's own objective, on its own columns and in their order
    stated: tuple[Coefficient, ...]  # under the model's own names
    refitted: Floats  # the refit's value for each of those
    distance: float  # from the refit, in standard errors
    agrees: bool
    native: bool  # whether `fit` is on the user's own variables
    index: pd.Index  # the user's label for each of the fit's row numbers


def stated_coefficients(foreign: Foreign) -> tuple[Coefficient, ...]:
    """The estimates alone."""
    if (linear := foreign.linear) is None:
        return ()
    names = [*linear.names, *linear.zero_names]
    headings = compress([(name, name, k) for k in foreign.family.compared for name in names], linear.used)
    values = flatten(linear.coefficients)[linear.used].tolist()
    return tuple(Coefficient(*h, value, *[np.nan] * 5) for h, value in zip(headings, values, strict=True))


def rebuild(foreign: Foreign, options: Options) -> Rebuilt | None:
    """None if the model's objective is not known, so that nothing here could repeat the fit."""
    linear = foreign.linear
    if linear is None or linear.objective is None:
        return None
    options = Options(**options.given() | linear.objective.given() | outcome_options(foreign))
    inner = _on_own_columns(foreign, linear, options, linear.class_weights)
    places = inner.sample.row - 1
    carry = _carry(inner, linear.x[places])
    if carry is None or not np.array_equal(inner.sample.y, foreign.y[places]):
        return None
    refit = solve(inner)
    distance = _distance(refit, carry @ linear.coefficients)
    exact = linear.covariance is not None
    agrees = distance < (NEAR if exact else max(NEAR_ENOUGH, UNNOTICED * np.sqrt(inner.dataset.rows_used)))
    agrees = not linear.stopped_early if linear.correlation else agrees
    refitted = np.where(refit.solution.estimable[:, None], refit.solution.coefficients, np.nan)
    own = carry.argmax(axis=0)
    fit, native = None, False
    for problem, positions in _on_user_columns(foreign, linear, options):
        rows = positions[problem.sample.row - 1]
        if problem.dataset.rows_used != inner.dataset.rows_used or rows.min() < 0:
            continue
        wider = _carry(problem, linear.x[rows])
        same_y = np.allclose(problem.sample.y, foreign.y[rows], rtol=1e-9, atol=0)
        if (
            wider is not None
            and same_y
            and problem.span.rank == inner.span.rank
            and _has_its_parts(problem, linear, wider)
        ):
            fit, native = _theirs(foreign, linear, problem, wider, refit, carry, agrees), True
            break
    if fit is None:
        plain = inner if linear.class_weights is None else _on_own_columns(foreign, linear, options, None)
        fit = _theirs(foreign, linear, plain, carry, refit, carry, agrees)
    index = foreign.table.index if native else foreign.table.index[foreign.used]
    stated = _with_errors(foreign, linear, refit, carry, agrees and fit.solution.inference)
    return Rebuilt(
        fit, refit, stated, flatten(refitted[own])[linear.used], distance, bool(agrees), native, index
    )


def _has_its_parts(problem: Problem, linear: Linear, carry: Floats) -> bool:
    """Whether each part spans the same columns as the model's own."""
    if linear.parts is None:
        return True
    uses = problem.design.uses(2)
    strays = (np.abs(carry) @ linear.parts)[~uses].max(initial=0)
    return bool((uses.sum(axis=0) == linear.parts.sum(axis=0)).all() and strays < SAME_COLUMN)


def _zero_terms(linear: Linear, names: Sequence[str]) -> str | None:
    """`names` are the terms that the columns come from. None where the parts have the same."""
    if linear.parts is None or linear.parts.all():
        return None
    return _terms(linear, names, linear.parts[:, 1])


def _terms(linear: Linear, names: Sequence[str], used: Mask) -> str:
    is_constant = (linear.x == 1).all(axis=0)
    terms = [
        *dict.fromkeys(compress(names, used & ~is_constant)),
        *(["0"] if not (used & is_constant).any() else []),
    ]
    return " + ".join(terms) or "1"


def posed(
    foreign: Foreign, table: pd.DataFrame, used: Any, formula: str, options: Options, weights: Floats | None
) -> Problem:
    """Adds the columns that the model's weights and covariance imply, for the rows at the places `used`."""

    def column(name: str, values: Any) -> str:
        for existing in table.select_dtypes("number"):
            if np.array_equal(table[existing].to_numpy(float, na_value=np.nan)[used], values):
                return str(existing)
        full = np.full(len(table), np.nan)
        full[used] = values
        return add_column(table, name, full)

    changes: dict[str, Any] = {}
    covariance = foreign.linear and foreign.linear.covariance
    if weights is not None:
        if options.weights:
            raise OptionError("The model has weights of its own, so leave out weights.")
        changes["weights"] = column("weights", weights)
    if foreign.clusters is not None and not options.cluster:
        numeric = foreign.clusters.dtype.kind in "iuf"
        changes["cluster"] = column_holding(table.iloc[used], foreign.clusters) or column(
            "cluster", foreign.clusters if numeric else pd.factorize(foreign.clusters)[0]
        )
    if covariance and covariance.kind in CHOICES["cov"][1:] and not (options.cluster or "cluster" in changes):
        changes["cov"] = covariance.kind
        if covariance.kind == "HAC" and not options.time:
            changes["time"] = add_column(table, "row_order", np.arange(1, len(table) + 1))
    if foreign.linear and foreign.linear.offset is not None:
        formula += f" + offset({quote(column('offset', foreign.linear.offset))})"
    if foreign.trials is not None:
        changes["trials"] = column("trials", foreign.trials)
    if foreign.random:
        groups, varying = foreign.random
        by = column_holding(table.iloc[used], groups) or column("group", pd.factorize(groups)[0])
        terms = ["1" if (z == 1).all() else quote(column(name, z)) for name, z in varying.items()]
        formula += f" + ({' + '.join(terms if '1' in terms else ['0', *terms])} | {quote(by)})"
    source = open_source(table, ReadOptions())
    dataset, (parsed,), options = load_for(source, [formula], replace(options, **changes))
    return make_problem(dataset, parsed, options)


def _on_own_columns(foreign: Foreign, linear: Linear, options: Options, by_class: Floats | None) -> Problem:
    user = foreign.table.iloc[foreign.used]
    constant = next((j for j in range(len(linear.names)) if (linear.x[:, j] == 1).all()), None)
    columns = {}
    for j, name in enumerate(linear.names):
        if j != constant:
            changed = name in user and not np.array_equal(user[[name]].to_numpy()[:, 0], linear.x[:, j])
            name = f"{name} (transformed)" if changed else name
            while name in columns:
                name += "_"
            columns[name] = linear.x[:, j]
    table = pd.DataFrame(columns, index=user.index)
    terms = [*map(quote, columns), *(["0"] if constant is None else [])]
    for name in filter(None, (options.time, options.id, options.cluster, options.weights)):
        if name in user and name not in table:
            table[name] = user[name].array
    y = foreign.y if foreign.trials is None else np.round(foreign.y * foreign.trials)
    response = add_column(table, foreign.response, outcome_values(y, foreign.classes))
    weights = foreign.weights
    if by_class is not None:
        weights = by_class[foreign.y.astype(int)] * (1 if weights is None else weights)
    formula = f"{quote(response)} ~ {' + '.join(terms) or '1'}"
    if linear.parts is not None:
        names = [*map(quote, columns)]
        names = names if constant is None else [*names[:constant], "1", *names[constant:]]
        formula = f"{quote(response)} ~ {_terms(linear, names, linear.parts[:, 0])}"
        options = replace(options, zero_terms=_zero_terms(linear, names))
    return posed(foreign, table, np.arange(len(table)), formula, options, weights)


def _on_user_columns(foreign: Foreign, linear: Linear, options: Options) -> Iterator[tuple[Problem, Any]]:
    """The model's formula, or for a pipeline the plain columns that its names point to. With it comes
    each table row's place among the model's rows. Nothing if regreport cannot read it."""
    table, formula = foreign.table.copy(), foreign.formula
    if formula is None:
        if foreign.own_rows or 2 * len(linear.names) > len(table):
            return
        names, terms = "\n".join(linear.names), []
        for name in table.columns.drop(list(foreign.borrowed)):
            if re.search(rf"(?m)(^|__){re.escape(name)}$", names):
                terms.append(quote(name))
            elif re.search(rf"(?m)(^|__){re.escape(name)}_", names):
                is_number = pd.api.types.is_numeric_dtype(table[name])
                terms.append(f"C({quote(name)})" if is_number else quote(name))
        response = add_column(table, foreign.response, outcome_values(foreign.y, foreign.classes))
        terms += ["0"] if linear.names[0] != "Intercept" else []
        formula = f"{quote(response)} ~ {' + '.join(terms) or '1'}"
    sources = [quote(name) if name in table else re.sub(r"\[[^]]*\]", "", name) for name in linear.names]
    options = replace(options, zero_terms=_zero_terms(linear, sources))
    positions = np.full(len(table), -1)
    positions[foreign.used] = np.arange(len(foreign.used))
    try:
        yield posed(foreign, table, foreign.used, formula, options, foreign.weights), positions
    except RegreportError:
        return


def _carry(problem: Problem, x: Floats) -> Floats | None:
    """T with (our columns)·T = x, so that T·b are the same coefficients on our columns."""
    ours, root = problem.sample.x, problem.span.root
    # Columns that are merely in another order must not pick up rounding, and may repeat one another.
    free: dict[bytes, list[int]] = {}
    for place, column in enumerate(ours.T):
        free.setdefault((column + 0.0).tobytes(), []).append(place)
    carry = np.zeros((ours.shape[1], x.shape[1]))
    for j, column in enumerate(x.T):
        if twins := free.get((column + 0.0).tobytes()):
            carry[twins.pop(0), j] = 1
            continue
        for _ in range(2):
            carry[:, j] += root @ ((column - ours @ carry[:, j]) @ ours @ root)
        if not np.linalg.norm(ours @ carry[:, j] - column) <= SAME_COLUMN * np.linalg.norm(column):
            return None
    return carry


def _distance(refit: Fit, coefficients: Floats) -> float:
    """The change in the predictions in the metric of the information: no coefficient, and no combination
    of them, differs by more standard errors than this."""
    sample, best = refit.problem.sample, refit.solution.coefficients
    near = sample.linearize(best)
    moved = np.sqrt(np.sum((near.expand(sample.x) @ flatten(coefficients - best)) ** 2) / len(sample))
    if refit.family.has_scale:
        least = 1e-5 * np.sqrt(np.mean(sample.weight * sample.y**2))
        moved /= max(np.sqrt(np.mean(near.residual**2)), least)
    return float(moved * np.sqrt(refit.dataset.rows_used))


def _theirs(
    foreign: Foreign, linear: Linear, problem: Problem, carry: Floats, refit: Fit, inner: Floats, agrees: bool
) -> Fit:
    """`carry` takes the model's coefficients to the problem's columns, and `inner` to the refit's."""
    coefficients, width = carry @ linear.coefficients, problem.outcome.width
    if refit.options.penalty or linear.class_weights is not None:
        solution = _carried(refit.solution, carry @ inner.T, width)
        if not np.array_equal(carry, carry.astype(bool)) and refit.options.penalty:
            # The pipeline rescales its columns, so a repair's penalty should not depend on their units.
            problem = replace(problem, options=replace(problem.options, standardize=True))
        if linear.class_weights is not None and not refit.options.penalty:
            root = factorize(evaluate(problem.blocks, coefficients)[0][:-1, :-1]).root
            solution = replace(solution, root=root)
    else:
        solved = refit if problem is refit.problem else solve(problem)
        problem, solution = solved.problem, solved.solution
    solution = replace(
        solution, method=f"the {foreign.name} that was handed over", iterations=linear.iterations
    )
    if solution.infinite is not None or (agrees and not solution.estimable.all()):
        # No one set of coefficients is the fit here. The refit's give the same predictions.
        return Fit(problem, solution)
    solution = replace(
        solution, coefficients=coefficients, converged=agrees, inference=solution.inference and agrees
    )
    covariance = linear.covariance
    if covariance is None or not solution.inference:
        return Fit(problem, solution)
    factor = _carried_factor(covariance, carry, width)
    return Fit(problem, solution, replace(covariance, factor=factor))


def _carried(solution: Solution, carry: Floats, width: int) -> Solution:
    """The same fit in other coordinates. It has no standard errors, being penalized or reweighted."""
    infinite = solution.infinite
    return replace(
        solution,
        coefficients=carry @ solution.coefficients,
        estimable=np.abs(carry) @ solution.estimable > 0,
        root=np.kron(np.eye(width), carry) @ solution.root,
        fold_coefficients=carry @ solution.fold_coefficients,
        infinite=None if infinite is None else np.abs(carry) @ infinite > 0,
        inference=False,
        remarks=(),
        detail=None,
    )


def _with_errors(
    foreign: Foreign, linear: Linear, refit: Fit, carry: Floats, sound: bool
) -> tuple[Coefficient, ...]:
    """With the model's own covariance or, where it has none and they hold, the classical errors."""
    plain, solution = stated_coefficients(foreign), refit.solution
    covariance: Covariance | None = linear.covariance
    if covariance is not None:
        factor = _carried_factor(covariance, carry, refit.outcome.width)
        covariance = replace(covariance, factor=factor)
    elif not (sound and solution.estimable.all() and solution.infinite is None):
        return plain
    whole = replace(
        solution,
        coefficients=carry @ linear.coefficients,
        estimable=np.ones(len(carry), bool),
        infinite=None,
        inference=True,
    )
    found = Fit(refit.problem, whole, covariance).coefficients
    order = [k * len(carry) + j for k in range(refit.outcome.width) for j in carry.argmax(axis=0)]
    pairs = zip(compress(order, linear.used), plain, strict=True)
    return tuple(replace(found[j], term=c.term, label=c.label) for j, c in pairs)


def _carried_factor(covariance: Covariance, carry: Floats, width: int) -> Floats:
    """An unknown variance spoils only the coefficients that it goes into."""
    mixing, unknown = np.kron(np.eye(width), carry), np.isnan(covariance.factor).any(axis=1)
    spoiled = (mixing[:, unknown] != 0).any(axis=1)
    return np.where(spoiled[:, None], np.nan, mixing @ np.nan_to_num(covariance.factor))
