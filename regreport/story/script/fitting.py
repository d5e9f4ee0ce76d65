"""A plain statsmodels or scikit-learn script that repeats the fit, and says where it cannot."""

from contextlib import suppress

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.words import only_if
from regreport.diagnostics.measures.cross_check import in_statsmodels
from regreport.estimators.noise.joint import usual_step
from regreport.estimators.noise.robust import MM_TUNING
from regreport.estimators.noise.variance import Groups
from regreport.estimators.penalties.record import PenaltyRecord
from regreport.families.linear import flatten
from regreport.inference.fit import Fit, fit_model
from regreport.story.designs.catalogue import teller_of
from regreport.story.script.calls import absorbed_dummies, statsmodels_call, statsmodels_import
from regreport.story.script.censored import censored_lines
from regreport.story.script.counts import two_parts
from regreport.story.script.design import HELPERS, column_sources, design_lines, python_of, reading_lines
from regreport.story.script.mixed import MIXED_IMPORTS, generalized_mixed
from regreport.story.script.penalized import penalized_lines
from regreport.story.script.results import covariance_settings, result_lines


def reproducing_script(analysis: Analysis) -> str:
    """It leaves the coefficients in `estimates` and, where they can be had, their `errors`."""
    fit = analysis.fit
    if not fit.draws:
        return _script(analysis, fit)
    remark = "# The report pools imputations that only regreport can repeat.\n"
    with suppress(DataError):
        complete = fit_model(fit.dataset.complete, fit.design.formula, fit.options)
        remark += "# This fits the rows that have no gap, so its numbers differ.\n" + _script(
            analysis, complete
        )
    return remark


def _script(analysis: Analysis, fit: Fit) -> str:
    record = fit.solution.detail
    design = design_lines(fit)
    name, trials = fit.dataset.roles.weights, fit.outcome.trials
    weight = f"data[{name!r}].to_numpy()" if name else "np.ones(len(data))"
    weight += f" * {python_of(trials, fit.design.evaluator)}.to_numpy()" if trials else ""
    if not fit.design.offsets and not fit.family.least_squares:
        design.append("offset = None")
    elif fit.design.offsets and fit.family.least_squares:
        design.append("y = y - offset")
    if isinstance(record, PenaltyRecord) and record.lambda_:
        imports, fitting = penalized_lines(fit, record)
    elif own := teller_of(fit).script(fit):
        imports, fitting = statsmodels_import(fit.family), own
    elif fit.design.formula.random and not fit.family.least_squares:
        imports, fitting = MIXED_IMPORTS, generalized_mixed(fit)
    elif fit.family.is_censored:
        imports, fitting = censored_lines(fit)
    else:
        imports = statsmodels_import(fit.family)
        fitting = (_grouped if fit.design.groups else _linear if fit.family.least_squares else _likelihood)(
            fit
        )
    if fit.stopped_short:
        fitting.insert(0, "# The report's fit did not converge, so this one will differ from it.")
    helpers = [
        source
        for name, source in HELPERS.items()
        if name == "tidy" or any(f"{name}(" in line for line in (*design, *fitting))
    ]
    blocks = [
        reading_lines(fit, analysis.path, analysis.reading),
        [*design, f"weight = {weight}"],
        fitting,
    ]
    body = "\n\n".join("\n".join(lines) for lines in blocks)
    return "\n\n\n".join([f"import numpy as np\nimport pandas as pd\n{imports}", *helpers, body]) + "\n"


def _grouped(fit: Fit) -> list[str]:
    if fit.options.absorb:
        wide = f"pd.concat([X, {absorbed_dummies(fit)}], axis=1)"
        return [
            "# The fixed effects as dummies. Clustered errors would count those that the report does not.",
            f"result = {statsmodels_call(fit.family).replace('(y, X,', f'(y, {wide},')})",
            "estimates = result.params[X.columns]",
            "print(estimates)",
        ]
    lines, matrices = ["from statsmodels.regression.mixed_linear_model import VCSpec", ""], []
    for term in fit.design.formula.random:
        inner = fit.design.within(term)
        z = f"np.column_stack([{', '.join(column_sources(inner))}]).astype(float)"
        matrices.append((z, f"data.groupby({list(term.by)!r}).ngroup().to_numpy()"))
    if len(matrices) == 1:
        lines, model = [], f"sm.MixedLM(y, X, {matrices[0][1]}, {matrices[0][0]})"
    else:
        lines += [
            "# statsmodels takes several terms' effects as uncorrelated.",
            f"terms = [{', '.join(f'({z}, {codes})' for z, codes in matrices)}]",
            "parts = [np.eye(g.max() + 1)[g] * column[:, None] for z, g in terms for column in z.T]",
            "spec = VCSpec(list(map(str, range(len(parts)))), [[list(range(p.shape[1]))] for p in parts], "
            "[[p] for p in parts])",
        ]
        model = "sm.MixedLM(y, X, np.zeros(len(y)), exog_vc=spec)"
    unweighted = only_if(fit.options.weights, "# statsmodels' mixed model takes no weights.")
    return [*lines, *unweighted, f"estimates = {model}.fit().fe_params", "print(estimates)"]


def _linear(fit: Fit) -> list[str]:
    noise, lines = fit.solution.noise, _variance(fit)
    if not (noise.rho or noise.robust):
        model = "sm.WLS(y, X, weight)" if fit.dataset.roles.weights or noise.variance else "sm.OLS(y, X)"
        same = fit.covariance.kind == "none" or in_statsmodels(fit)
        lines += (
            []
            if same
            else [f"# statsmodels has no such {fit.covariance.kind} errors, so only the estimates are shown."]
        )
        return [
            *lines,
            f"result = {model}.fit(method='qr', use_t=True, {covariance_settings(fit)})",
            *result_lines(fit, same),
        ]
    lines.append("X, y = X.mul(np.sqrt(weight), axis=0), y * np.sqrt(weight)")
    if noise.rho and (times := fit.sample.time) is not None:
        lines += [
            "# Prais-Winsten differences, at the correlation that the report estimated.",
            f"rho = {noise.rho!r}",
            f"gaps = np.diff(data[{fit.options.time!r}], prepend=-np.inf)",
            f"carried = rho ** np.maximum(np.round(gaps / {usual_step(times)!r}), 1)[:, None]",
            "rows = np.column_stack([X, y])",
            "rows = (rows - carried * np.roll(rows, 1, axis=0)) * np.sqrt((1 - rho**2) / (1 - carried**2))",
            "X, y = pd.DataFrame(rows[:, :-1], columns=X.columns), rows[:, -1]",
        ]
    if not noise.robust:
        return [
            *lines,
            f"result = sm.OLS(y, X).fit(method='qr', use_t=True, {covariance_settings(fit)})",
            *result_lines(fit),
        ]
    degrees = noise.robust.degrees
    trust = f"1 / ({degrees!r} + z**2)" if degrees else f"np.maximum(1 - (z / {MM_TUNING!r}) ** 2, 0) ** 2"
    return [
        *lines,
        "# statsmodels does not repeat the report's search for a robust fit, nor its standard errors. This",
        "# reweights the rows from the report's estimates and scale, which should leave them where they are.",
        f"estimates = np.array({fit.solution.coefficients[fit.solution.estimable, 0].tolist()!r})",
        "for _ in range(100):",
        f"    z = (y - X @ estimates) / {noise.robust.scale!r}",
        f"    estimates = sm.WLS(y, X, {trust}).fit(method='qr').params",
        "print(estimates)",
    ]


def _variance(fit: Fit) -> list[str]:
    noise = fit.solution.noise
    if (variance := noise.variance) is None:
        return []
    column = fit.dataset.columns.get(fit.options.variance_column or "")
    driver = f"data[{fit.options.variance_column!r}]"
    if noise.pilot is not None:
        pilot = [value for value, kept in zip(noise.pilot, fit.solution.estimable, strict=True) if kept]
        driver = f"(X @ np.array({pilot!r}))"
    if isinstance(variance, Groups):
        keys = [column.levels[int(v)] if column and column.levels else v for v in variance.values]
        source = f"{driver}.map({dict(zip(keys, variance.variances, strict=True))!r}).fillna(1.0)"
    else:
        distance = f"np.abs({driver}.clip({variance.low!r}, {variance.high!r}) - {variance.anchor!r})"
        source = (
            f"np.exp({variance.power!r} * (np.log({distance} + {variance.offset!r}) - {variance.centre!r}))"
            f".clip(lower={variance.floor!r})"
        )
    return [
        "# Each row's relative variance, from the model of the spread that the report fitted.",
        f"variance = {source}",
        "weight = weight / variance.to_numpy()",
    ]


def _likelihood(fit: Fit) -> list[str]:
    if fit.family.parts:
        return two_parts(fit)
    options, kind = fit.options, fit.covariance.kind
    lines = []
    if options.firth or options.loss == "mse":
        lacking = "Firth's penalty" if options.firth else "squared-error loss"
        lines.append(
            f"# statsmodels has no {lacking} here. This is maximum likelihood, so the estimates differ."
        )
    if fit.solution.infinite is not None:
        lines.append("# Some estimates are infinite under separation; statsmodels prints wherever it stops.")
    if fit.family.threshold_names:
        return [*lines, *_ordered(fit)]
    if fit.dataset.roles.weights and fit.outcome.width > 1:
        return [
            *lines,
            "# statsmodels' multinomial model takes no weights, and scikit-learn gives no standard errors.",
            "from sklearn.linear_model import LogisticRegression",
            "",
            "scale = X.abs().max()",
            "model = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-12, max_iter=100_000)",
            "w = model.fit(X / scale, y, sample_weight=weight).coef_",
            "estimates = pd.DataFrame((w[1:] - w[0]).T, index=X.columns).div(scale, axis=0)",
            "print(estimates)",
        ]
    available = in_statsmodels(fit)
    if not available and kind != "none":
        lines.append(
            f"# statsmodels has no correct {kind} errors for this model, so only the estimates are shown."
        )
    settings = [covariance_settings(fit)] if available else []
    if not fit.family.is_softmax and fit.family.link_name != fit.family.links[0]:
        lines += _start(flatten(fit.solution.coefficients[fit.solution.estimable]))
        settings.append("start_params=start")
    return [
        *lines,
        f"result = {', '.join([statsmodels_call(fit.family), *settings])})",
        *result_lines(fit, available),
    ]


def _start(values: Floats) -> list[str]:
    return [
        "# From its own start statsmodels can miss this maximum, so it starts near the report's.",
        f"start = {[float(f'{value:.6g}') for value in values]!r}",
    ]


def _ordered(fit: Fit) -> list[str]:
    family, (level, *slopes) = fit.family, fit.solution.coefficients[fit.solution.estimable, 0]
    is_classical = fit.covariance.kind == "classical"
    lines = [
        *_start(np.array([*slopes, -level, *np.log(np.diff([0, *family.shape]))])),
        f"result = {statsmodels_call(family)}, start_params=start)",
        "# statsmodels holds each threshold after the first as the log of its step from the one before.",
        f"names = [*X.columns[1:], *{family.threshold_names!r}]",
        "thresholds = result.model.transform_threshold_params(result.params)[1:-1]",
        f"estimates = pd.Series([*result.params.iloc[:{len(slopes)}], *thresholds], names)",
    ]
    if not is_classical:
        lacking = f"# statsmodels has no {fit.covariance.kind} errors here, so only the estimates are shown."
        return [*lines, lacking, "print(estimates)"]
    return [
        *lines,
        "change = np.eye(len(names))",
        f"change[{len(slopes)}:, {len(slopes)}:] = np.tri(len(thresholds)) * [1, *np.diff(thresholds)]",
        "errors = pd.Series(np.sqrt(np.diag(change @ np.asarray(result.cov_params()) @ change.T)), names)",
        "print(pd.DataFrame({'estimate': estimates, 'std_error': errors}))",
    ]
