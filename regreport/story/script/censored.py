"""Python source that fits a censored response."""

import numpy as np

from regreport.design.expressions import Call, name_of
from regreport.families.events.base import TimeToEvent, follow_of
from regreport.inference.fit import Fit
from regreport.story.script.design import python_of

# The standard distribution of each family's errors.
ERRORS = {"weibull": "gumbel_l", "lognormal": "norm", "tobit": "norm"}
LIKELIHOOD = """import scipy.stats
from statsmodels.base.model import GenericLikelihoodModel


class Censored(GenericLikelihoodModel):
    def loglikeobs(self, params):  # the coefficients, then the logarithm of the scale
        z, law = (self.endog - self.exog @ params[:-1]) / np.exp(params[-1]), scipy.stats.{}
        beyond = np.where(side > 0, law.logsf(z), law.logcdf(z))
        return weight * np.where(side == 0, law.logpdf(z) - params[-1], beyond)"""


def censored_lines(fit: Fit) -> tuple[str, list[str]]:
    """What the script imports and defines, and its fit."""
    family, lines = fit.family, []
    if isinstance(family, TimeToEvent):
        status = follow_of(fit.design).status
        values = (
            f"data[{name_of(status)!r}]"
            if isinstance(family.status, str)
            else python_of(status, fit.design.evaluator)
        )
        lines.append(f"event = np.asarray({values} == {family.status!r})")
    if family.has_baseline:
        return "import statsmodels.api as sm", [*lines, *_cox(fit), *_printed(fit)]
    if lines:
        lines.append("y, side = np.log(y), 1 * ~event")
    else:
        call = fit.design.formula.response
        assert isinstance(call, Call)
        limits = dict(call.settings)
        lines += [
            f"lower, upper = {limits.get('lower', '-np.inf')}, {limits.get('upper', 'np.inf')}",
            "y, side = np.clip(y, lower, upper), 1 * (y >= upper) - (y <= lower)",
        ]
    start = [*fit.solution.coefficients[fit.solution.estimable, 0], np.log(family.shape[0])]
    return LIKELIHOOD.format(ERRORS[family.name]), [
        *lines,
        "# statsmodels has no such model, so this climbs its likelihood from near the report's estimates.",
        "q, r = np.linalg.qr(X.to_numpy())",
        f"start = np.array({[float(f'{value:.6g}') for value in start]!r})",
        "unit = np.exp(start[-1])",
        f"result = Censored({'y - offset' if fit.design.offsets else 'y'}, q * unit, "
        "extra_params_names=['scale']).fit(np.append(r @ start[:-1] / unit, start[-1]), 'newton', "
        "disp=False)",
        "back = np.linalg.inv(r) * unit",
        "estimates = pd.Series(back @ result.params[:-1], X.columns)",
        "errors = pd.Series(np.sqrt(np.diag(back @ result.cov_params()[:-1, :-1] @ back.T)), X.columns)",
        *_printed(fit),
    ]


def _cox(fit: Fit) -> list[str]:
    design, follow = fit.design, follow_of(fit.design)
    kept = [column for column in np.flatnonzero(fit.solution.estimable & ~design.baselines) if column]
    strata = [name for name in design.formula.predictors if design.stratifies(name)]
    baselines = [
        design.names[c] for c in np.flatnonzero(design.baselines & fit.solution.estimable & ~design.late)
    ]
    start = (
        python_of(follow.call.arguments[0], design.evaluator)
        if follow.call.arguments[2:]
        else "np.full(len(y), -1.0)"
    )
    lines = [
        f"begin = np.asarray({start}, dtype=float)",
        f"strata = X.groupby({baselines!r}).ngroup().to_numpy()"
        if strata and baselines
        else "strata = np.zeros(len(y), int)",
        f"X = X[{[design.names[column] for column in kept]!r}]",
    ]
    if not kept:
        return [*lines, "estimates = errors = pd.Series(dtype=float)  # the model has no hazard ratio"]
    if (change := design.change) is not None:
        late = [design.names[column] for column in kept if design.late[column]]
        lines += [
            "# A row gives one spell for each period that it reaches.",
            f"rows = np.append(np.flatnonzero(begin < {change!r}), np.flatnonzero(y > {change!r}))",
            f"is_late = np.arange(len(rows)) >= np.sum(begin < {change!r})",
            f"X, is_cut = X.iloc[rows].copy(), (y[rows] > {change!r}) & ~is_late",
            f"X[{late!r}] *= is_late[:, None]",
            f"y, event = np.where(is_cut, {change!r}, y[rows]), event[rows] & ~is_cut",
            "begin, strata = begin[rows], 2 * strata[rows] + is_late",
            *(["offset = offset[rows]"] if design.offsets else []),
        ]
    if fit.options.weights or fit.options.sampling_weights:
        lines.append("# statsmodels' Cox model takes no weights, so its estimates differ from the report's.")
    return [
        *lines,
        "# statsmodels has a row at risk at its start, and the report only after it.",
        "entry = np.maximum(np.nextafter(begin, np.inf), 0)",
        "result = sm.PHReg(y, X - X.mean(), 1.0 * event, entry, strata, offset, ties='efron').fit()",
        "estimates, errors = pd.Series(result.params, X.columns), pd.Series(result.bse, X.columns)",
    ]


def _printed(fit: Fit) -> list[str]:
    if (kind := fit.covariance.kind) == "classical":
        return ["print(pd.DataFrame({'estimate': estimates, 'std_error': errors}))"]
    return [f"del errors  # they are classical, and the report has {kind} errors", "print(estimates)"]
