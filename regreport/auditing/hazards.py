"""A foreign Cox model beside regreport's fit of the same rows, which is the one that is checked."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.auditing.adapters.foreign import Foreign
from regreport.auditing.rebuilding import NEAR, Rebuilt, posed, stated_coefficients
from regreport.auditing.tables import add_column
from regreport.core.errors import RegreportError
from regreport.core.options import Options
from regreport.core.words import number
from regreport.design.expressions import quote
from regreport.diagnostics.findings import EVERY_ASPECT, Check
from regreport.inference.fit import Fit, critical_value, solve, two_sided

HARMFUL = 0.5  # a difference from the refit, in standard errors


def rebuild_hazards(foreign: Foreign, options: Options) -> Rebuilt:
    linear, spans = foreign.linear, foreign.spans
    assert linear and linear.covariance and spans
    own = pd.DataFrame(linear.x, foreign.table.index[foreign.used], list(linear.names))
    for name in filter(None, (options.time, options.id, options.cluster)):
        own[name] = foreign.table[name].iloc[foreign.used].array
    refit = fit = _fitted(foreign, own, np.arange(len(own)), " + ".join(map(quote, linear.names)), options)
    if foreign.formula:
        with suppress(RegreportError):
            terms = foreign.formula.partition("~")[2]
            other = _fitted(foreign, foreign.table.copy(), foreign.used, terms, options)
            same = np.isclose(other.statistics.log_likelihood, refit.statistics.log_likelihood, 1e-9)
            fit = other if same and other.solution.parameters == refit.solution.parameters else fit
    native = fit is not refit
    if options.cluster and foreign.clusters is None:
        fit = replace(fit, given_covariance=fit.covariance_as("classical"))
    estimates, errors = linear.coefficients[:, 0], linear.covariance.errors
    reach = critical_value(options.level, np.inf) * errors
    refitted = np.array([c.estimate for c in refit.reported])
    with np.errstate(all="ignore"):
        columns = [
            errors,
            estimates / errors,
            two_sided(estimates / errors, np.inf),
            estimates - reach,
            estimates + reach,
        ]
        distance = float(np.nan_to_num(np.abs(estimates - refitted) / errors, posinf=0).max())
    keys = ("std_error", "statistic", "p_value", "conf_low", "conf_high")
    rows: list[Any] = np.transpose(columns).tolist()
    stated = tuple(
        replace(c, **dict(zip(keys, row, strict=True)))
        for c, row in zip(stated_coefficients(foreign), rows, strict=True)
    )
    return Rebuilt(
        fit,
        refit,
        stated,
        refitted,
        distance,
        distance < NEAR,
        native,
        foreign.table.index if native else own.index,
    )


def _fitted(foreign: Foreign, table: pd.DataFrame, used: Any, terms: str, options: Options) -> Fit:
    spans = foreign.spans
    assert spans

    def column(name: str, values: Any) -> str:
        same = (own for own in table if np.array_equal(table[own].to_numpy()[used], values))
        if (found := next(same, None)) is None:
            found = add_column(table, name, pd.Series(values, used).reindex(range(len(table))).to_numpy())
        return quote(str(found))

    parts = [("entry", spans.entry), (foreign.response, foreign.y), ("status", spans.status)]
    response = ", ".join(column(name, values) for name, values in parts if values is not None)
    strata = "" if spans.strata is None else f" + strata({column('stratum', spans.strata)})"
    return solve(posed(foreign, table, used, f"Surv({response}) ~ {terms}{strata}", options, None))


def check_hazards(foreign: Foreign, rebuilt: Rebuilt) -> Check:
    name, spans = "convergence", foreign.spans
    assert spans
    if rebuilt.refit.solution.infinite is not None:
        summary = "The likelihood has no maximum, so some estimates are just where the solver stopped."
        return Check(name, "explained", summary, explained_by="separation")
    if spans.shortfall >= NEAR:
        summary = (
            f"The fit stops {number(spans.shortfall, 2)} standard errors short of its maximum. Scale the "
            "columns, or allow more steps."
        )
        return Check(name, "fail", summary, harms=EVERY_ASPECT)
    if rebuilt.agrees:
        return Check(name, "pass", "A refit by regreport, with Efron's ties, gives nearly the same model.")
    causes = [
        *(
            ["takes tied times by Breslow's rule, which shrinks the estimates (use ties='efron')"]
            if spans.ties == "breslow"
            else []
        ),
        *(
            ["has a row at risk at its very start, so that a subject with two rows may count twice"]
            if spans.entry is not None
            else []
        ),
    ]
    summary = f"The estimates differ from a refit's by up to {number(rebuilt.distance, 2)} standard errors."
    summary += f" The model {', and '.join(causes)}." if causes else ""
    return Check(
        name,
        "fail" if rebuilt.distance >= 2 * HARMFUL else "note",
        f"{summary} The other sections describe the refit.",
        harms=("effects",) if rebuilt.distance >= HARMFUL else (),
    )
