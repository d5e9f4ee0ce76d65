"""An analysis as the JSON result."""

import json
import math
import platform
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from regreport.analysis import Analysis
from regreport.core.commands import command_line
from regreport.core.options import Options
from regreport.core.threads import one_thread
from regreport.core.version import VERSION
from regreport.data.dataset import Dataset
from regreport.diagnostics.findings import Check, Remedy
from regreport.inference.fit import Fit
from regreport.inference.missing_information import imputed_of
from regreport.inference.predictor import whole_predictor_of
from regreport.inference.views.description import standardized
from regreport.inference.views.distribution import distributions_of
from regreport.render.predictor_json import checksum, predictor_json
from regreport.story.answer.whole import answer_of

FORMAT = 1
Json = dict[str, Any]


@one_thread()
def result_json(analysis: Analysis) -> Json:
    fit, repairs = analysis.fit, analysis.repairs
    return record(
        format=FORMAT,
        data=data_json(fit.dataset),
        answer=answer_of(analysis.best),
        model=model_json(analysis, fit),
        accuracy=accuracy_json(analysis),
        test=analysis.test,
        selection=analysis.selection,
        anova=analysis.anova,
        focus=focus_json(analysis),
        breakdown=analysis.breakdown,
        restricted_means=analysis.survival and analysis.survival.times,
        hypotheses=analysis.hypotheses,
        effects=analysis.effects,
        event_study=analysis.event_study,
        instruments=analysis.strength if fit.design.formula.instruments else None,
        term_tests=analysis.term_tests,
        tests=_tests(analysis),
        cross_check=record(analysis.cross_check, disagrees=analysis.cross_check.disagrees),
        checks=_checks(analysis.checks),
        failed=analysis.failed,
        trust=trust_json(analysis),
        performance=repairs.original,
        remedies=[remedy_json(remedy) for remedy in repairs.remedies],
        recommended=_recommendation(analysis),
        why_no_recommendation=repairs.summary or None,
        seed=fit.options.seed,
        versions=versions(),
    )


def accuracy_json(analysis: Analysis) -> Json:
    return record(analysis.fit.accuracy) | (record(test=analysis.test.scores) if analysis.test else {})


def trust_json(analysis: Analysis) -> Json:
    return {trust.aspect: record(trust, without="aspect") for trust in analysis.trust}


def focus_json(analysis: Analysis) -> Json | None:
    if analysis.focus is None:
        return None
    return record(
        analysis.focus, without="pairs", robustness=analysis.variants, confounding=analysis.confounding
    )


def json_text(result: Json) -> str:
    return json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def record(base: Any = None, /, *, without: str = "", **entries: Any) -> Json:
    """A JSON object from a result's fields, then these entries."""
    own = {} if base is None else plain(base)
    return {name: value for name, value in own.items() if name != without} | dict(plain(entries))


def plain(value: Any) -> Any:
    """Only JSON's own types, with null for a number that is not finite."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items()}
    if hasattr(value, "to_json"):
        return plain(value.to_json())
    if is_dataclass(value):
        return {field.name.rstrip("_"): plain(getattr(value, field.name)) for field in fields(value)}
    return value


def data_json(dataset: Dataset) -> Json:
    return record(
        name=dataset.name,
        rows_read=dataset.rows_read,
        rows_used=dataset.rows_used,
        rows_sampled=len(dataset.sample),
        dropped=dataset.dropped,
        reading=dataset.reading,
        warnings=dataset.warnings,
        folds=dataset.folds.description,
        fingerprint=dataset.fingerprint,
        columns=dataset.headings,
    )


def options_json(options: Options) -> Json:
    """As keywords of `regreport.fit`."""
    return record(**options.given())


def coefficients_json(fit: Fit) -> list[Json]:
    unused = "" if fit.family.compared[1:] else "class"
    return [record(coefficient, without=unused) for coefficient in fit.reported]


def _model(analysis: Analysis, fit: Fit) -> Json:
    solution, covariance, formula = fit.solution, fit.covariance, fit.design.formula.text
    detail: Any = solution.detail
    return record(
        formula=formula,
        family=fit.outcome.family,
        link=fit.family.link_name,
        event=fit.outcome.event,
        classes=fit.outcome.classes,
        options=options_json(fit.options),
        command=analysis.path and command_line(analysis.path, formula, fit.options, analysis.reading),
        read_with=analysis.reading,
        method=solution.method,
        converged=solution.converged,
        iterations=solution.iterations,
        remarks=(*solution.remarks, *filter(None, [covariance.remark])),
        level=fit.options.level,
        covariance={name: getattr(covariance, name) for name in ("kind", "degrees", "lags", "clusters")},
        coefficients=coefficients_json(fit),
        standardized=standardized(fit),
        distributions=distributions_of(fit),
        statistics=fit.statistics,
        imputation=imputed_of(fit),
        **({detail.key: detail} if hasattr(detail, "to_json") else {}),
    )


def model_json(analysis: Analysis, fit: Fit) -> Json:
    """With its predictor and checksum."""
    return _sealed(_model(analysis, fit), fit)


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "statsmodels", "scikit-learn")}
    return {"regreport": VERSION, "python": platform.python_version(), **libraries}


def _tests(analysis: Analysis) -> Json:
    power = analysis.box_cox
    box_cox = power and {"lambda": power.power, "conf_low": power.low, "conf_high": power.high}
    return {**analysis.tests, "box_cox": box_cox or {"lambda": None}, "vif": analysis.inflation}


def _checks(checks: Mapping[str, Check]) -> Json:
    return {name: record(check, without="name") for name, check in checks.items()}


def remedy_json(remedy: Remedy) -> Json:
    shown = ("kind", "title", "aimed_at", "clears", "leaves", "performance", "remark")
    return record(
        {name: getattr(remedy, name) for name in shown},
        formula=remedy.fit.design.formula.text,
        options=options_json(remedy.fit.options),
    )


def _recommendation(analysis: Analysis) -> Json | None:
    best, told = analysis.recommended, analysis.repairs.recommended
    if not (best and told):
        return None
    model = record(
        _model(best, best.fit),
        repairs=told.repairs,
        summary=told.summary,
        changes=told.changes,
        accuracy=accuracy_json(best),
        test=best.test,
        focus=focus_json(best),
        event_study=best.event_study,
        breakdown=best.breakdown,
        restricted_means=best.survival and best.survival.times,
        hypotheses=best.hypotheses,
        performance=told.performance,
        checks=_checks(best.checks),
        failed=best.failed,
        trust=trust_json(best),
    )
    return _sealed(model, best.fit)


def _sealed(model: Json, fit: Fit) -> Json:
    model = record(model, predictor=predictor_json(whole_predictor_of(fit)))
    return {**model, "checksum": checksum(model)}
