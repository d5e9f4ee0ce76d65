"""An audit as the JSON result: that of a fit, with an added "audit" object."""

from regreport.analysis import Analysis
from regreport.auditing.case import Case, opinion_of
from regreport.auditing.phrases import region_name
from regreport.diagnostics.measures.calibration import measure_calibration
from regreport.render.predictor_json import checksum
from regreport.render.result_json import (
    FORMAT,
    Json,
    data_json,
    model_json,
    options_json,
    record,
    result_json,
    versions,
)

REVIEWED = ("discrimination", "deciles", "segments", "stability", "challenger", "requirements", "measures")


def audit_json(case: Case) -> Json:
    result = result_json(case.analysis) if case.analysis else _of_predictions(case)
    result |= record(
        checks={name: record(check, without="name") for name, check in case.checks.items()},
        failed=case.failed,
    )
    model = record(result["model"], coefficients=stated_json(case))
    result["model"] = {**model, "checksum": checksum(model)}
    if case.recalibrates and not result["recommended"]:
        fit = case.examination.predictions.fit
        repaired = record(
            model_json(Analysis(fit), fit), repairs=["a recalibration"], checks={}, failed=[], command=None
        )
        result["recommended"] = {**repaired, "checksum": checksum(repaired)}
    return record(result, audit=_audit(case))


def stated_json(case: Case) -> list[Json]:
    return [record(found, without="" if found.class_ else "class") for found in case.coefficients]


def _of_predictions(case: Case) -> Json:
    predictions, linear = case.predictions, case.foreign and case.foreign.linear
    outcome = predictions.outcome
    return record(
        format=FORMAT,
        data=data_json(predictions.dataset),
        model=record(
            formula=case.foreign and case.foreign.formula,
            family=outcome.family,
            event=outcome.event,
            classes=outcome.classes,
            options=options_json(predictions.fit.options),
            command=case.command,
            method=case.foreign and case.foreign.name,
            converged=False if linear and linear.stopped_early else None,
            coefficients=[],
            statistics={},
            predictor=None,
        ),
        accuracy={"all_rows": predictions.scores, "cross_validated": {}},
        answer=None,
        tests={},
        remedies=[],
        recommended=None,
        seed=case.options.seed,
        versions=versions(),
    )


def _audit(case: Case) -> Json:
    foreign, rebuilt = case.foreign, case.rebuilt
    found = record(
        route="fit" if case.analysis else "predictions",
        model=foreign and foreign.name,
        settings=foreign and foreign.settings,
        fitting={check.name: record(check, without="name") for check in case.fitting},
        refit=rebuilt and {"distance": rebuilt.distance, "estimates": rebuilt.refitted},
        held_out=case.held_out,
        opinion=opinion_of(case),
    ) | record({name: None if case.is_censored else getattr(case.review, name) for name in REVIEWED})
    if case.analysis and not (case.analysis.distorted or case.tested or "regions" in case.checks):
        return found
    examination = case.examination
    predictions = examination.predictions
    gain = predictions.recalibration
    found |= record(recalibration=gain and record(gain, gain=gain.gain, recommended=case.recalibrates))
    classes, sample = predictions.outcome.classes, predictions.fit.problem.sample
    calibration = []
    if classes and predictions.has_probabilities:
        each = measure_calibration(
            sample.y, predictions.given, sample.weight, classes, clusters=sample.cluster
        )
        calibration = [record(one, without="curve") for one in each]
    return found | record(
        checked_rows="held_out" if case.tested else "all_rows",
        observed=predictions.outcome.name,
        predicted=predictions.columns,
        bias=examination.bias,
        calibration=calibration,
        searched=examination.searched,
        not_searched=examination.leaking,
        regions=[record(region, where=region_name(predictions, region)) for region in examination.regions],
    )
