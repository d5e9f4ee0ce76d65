"""A predictor to JSON and back. It is all numbers and names: reading one runs nothing that it holds."""

import base64
import hashlib
import json
import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.limits import MAX_POLYNOMIAL_DEGREE
from regreport.data.dataset import Column
from regreport.design.bases import LEARNED, Affine, BSpline, Cuts, Local, NaturalSpline, Orthogonal, Powers
from regreport.design.evaluation import Evaluator, Levels
from regreport.design.expressions import Call, parse_expression, spell, walk
from regreport.design.formula import parse_formula
from regreport.design.groups import GroupEffects
from regreport.design.matrix import Design, lay_out
from regreport.design.scales import Scale, Step
from regreport.estimators.noise.robust import Robust
from regreport.estimators.noise.variance import Groups, Trend
from regreport.estimators.solution import Noise
from regreport.families.catalogue import family_type
from regreport.families.outcome import Outcome
from regreport.inference.covariance import Covariance
from regreport.inference.predictor import Predictor
from regreport.inference.smearing import Smearing

# These names, and the fields of their classes, are part of the file format.
BASES: dict[str, type] = {
    "affine": Affine,
    "cuts": Cuts,
    "powers": Powers,
    "orthogonal": Orthogonal,
    "local": Local,
    "b_spline": BSpline,
    "natural_spline": NaturalSpline,
}
VARIANCES: dict[str, type] = {"trend": Trend, "groups": Groups}


def predictor_json(predictor: Predictor) -> dict[str, Any]:
    design, noise, smeared = predictor.design, predictor.noise, predictor.smeared_covariance
    return {
        "formula": design.formula.structural.expanded,
        "second_formula": design.formula.second and design.formula.second.expanded,
        "names": design.names,
        "exposure": design.exposure,
        "groups": [
            {
                "term": found.term.text,
                "keys": _packed(found.keys.view(float)),
                "values": found.values,
                "covariance": found.covariance,
                "sizes": None if found.sizes is None else _packed(found.sizes),
                "swept": None if found.swept is None else _packed(found.swept),
                "doubts": None if found.doubts is None else _packed(found.doubts),
            }
            for found in design.groups
        ],
        "columns": list(design.evaluator.columns.values()),
        "bases": {text: _tagged(basis, BASES) for text, basis in design.evaluator.bases.items()},
        "levels": design.evaluator.levels,
        "outcome": predictor.outcome,
        "coefficients": predictor.coefficients,
        "covariance": _covariance_json(predictor.covariance),
        "noise": {**asdict(noise), "variance": noise.variance and _tagged(noise.variance, VARIANCES)},
        "scale": predictor.scale,
        "degrees": predictor.degrees,
        "weights": predictor.weights,
        "driver": predictor.driver,
        "ranges": predictor.ranges,
        "level": predictor.level,
        "id": predictor.id,
        "cautions": predictor.cautions,
        "aliases": predictor.aliases,
        "smearing": predictor.smearing,
        "smeared_covariance": smeared and _covariance_json(smeared),
    }


def predictor_from(saved: dict[str, Any]) -> Predictor:
    """Raises one of Python's own errors, or a FormulaError, if the record is malformed."""
    design, outcome, noise = _design(saved), _outcome(saved["outcome"]), saved["noise"]
    shape = (len(design.names), outcome.width)
    smearing, smeared = saved.get("smearing"), saved.get("smeared_covariance", {})
    return Predictor(
        design=design,
        outcome=outcome,
        coefficients=np.array(saved["coefficients"], float).reshape(shape),
        covariance=_covariance(saved["covariance"], math.prod(shape)),
        noise=Noise(
            noise["variance"] and _untagged(noise["variance"], VARIANCES),
            float(noise["rho"]),
            noise["robust"] and Robust(**noise["robust"]),
            noise["pilot"],
        ),
        scale=_number(saved["scale"], math.nan),
        degrees=_number(saved["degrees"], math.inf),
        weights=saved["weights"],
        driver=saved["driver"] and _column(saved["driver"]),
        ranges={name: (float(low), float(high)) for name, (low, high) in saved["ranges"].items()},
        level=float(saved["level"]),
        id=saved["id"],
        cautions=tuple(map(str, saved["cautions"])),
        aliases=np.array(saved.get("aliases") or [], float).reshape(-1, shape[0]),
        smearing=smearing and _smearing(smearing, outcome, shape[0]),
        smeared_covariance=smearing and _covariance(smeared, smeared["rows"]),
    )


def _covariance_json(covariance: Covariance) -> dict[str, Any]:
    factor = covariance.factor
    return {
        "kind": covariance.kind,
        "degrees": covariance.degrees,
        "factor": _packed(factor),
        "rows": len(factor),
        "further": covariance.further,
    }


def _covariance(saved: dict[str, Any], rows: int) -> Covariance:
    factor, degrees = _unpacked(saved["factor"], rows), _number(saved["degrees"], math.inf)
    further = np.array(saved.get("further") or [], float).reshape(-1, factor.shape[1] or 1)
    return Covariance(saved["kind"], factor, degrees, further=further)


def _smearing(saved: dict[str, Any], outcome: Outcome, columns: int) -> Smearing:
    """Tried on one row, so that a malformed one fails here."""
    smearing, one = Smearing(**saved), np.ones(1)
    if outcome.scale is None or not outcome.scale.curved:
        raise ValueError("only a transformed response is smeared")
    smearing.means(outcome.scale, one, smearing.features(one, np.ones((1, columns)), one))
    return smearing


def checksum(model: dict[str, Any]) -> str:
    """Of a model's values, so that it survives a tool that sorts the keys or writes 1.0 as 1."""
    content = json.dumps({name: value for name, value in model.items() if name != "checksum"})
    numbers = json.loads(content, parse_int=_unsigned_zero, parse_float=_unsigned_zero)
    return hashlib.sha256(json.dumps(numbers, sort_keys=True).encode()).hexdigest()


def _unsigned_zero(text: str) -> float:
    return float(text) + 0.0


def _design(saved: dict[str, Any]) -> Design:
    second = saved.get("second_formula")
    formula = replace(parse_formula(saved["formula"]), second=second and parse_formula(second))
    bases = {text: _untagged(basis, BASES) for text, basis in saved["bases"].items()}
    if any(getattr(basis, "degree", 0) > MAX_POLYNOMIAL_DEGREE for basis in bases.values()):
        raise ValueError("a degree is past the limit")
    factors = [formula.response, *formula.factors]
    for node in (node for factor in factors for node in walk(factor)):
        if isinstance(node, Call) and node.function in LEARNED:
            bases[node.text](np.zeros(1))
    levels = {text: Levels(**found) for text, found in saved["levels"].items()}
    columns = {column.name: column for column in map(_column, saved["columns"])}
    design = lay_out(formula, Evaluator(columns, bases, levels))
    if list(design.names) != saved["names"] or not set(formula.predictors) <= set(columns):
        raise ValueError("the formula does not give the saved columns")
    groups = tuple(
        GroupEffects(
            parse_formula(f"{spell(formula.response)} ~ {found['term']}").random[0],
            _unpacked(found["keys"], 1)[0].view(np.uint64),
            np.array(found["values"], float),
            found["covariance"] and np.array(found["covariance"], float),
            found.get("sizes") and _unpacked(found["sizes"], 1).reshape(len(found["values"])),
            found.get("swept") and _unpacked(found["swept"], len(found["values"])),
            found.get("doubts") and _unpacked(found["doubts"], 1).reshape(-1, *np.shape(found["covariance"])),
        )
        for found in saved.get("groups", ())
    )
    return replace(design, exposure=saved.get("exposure"), groups=groups)


def _column(saved: dict[str, Any]) -> Column:
    return Column(
        **{
            **saved,
            "levels": tuple(map(str, saved["levels"])),
            "codes": tuple(map(tuple, saved.get("codes", ()))),
        }
    )


def _outcome(saved: dict[str, Any]) -> Outcome:
    scale = saved["scale"]
    if scale is not None:
        steps = (Step(*(float(step[key]) for key in ("power", "slope", "shift"))) for step in scale["steps"])
        scale = Scale(scale["name"], tuple(steps))
    settings: Any = {
        name: tuple(v) if isinstance(v, list) else v for name, v in saved.get("settings", {}).items()
    }
    family = family_type(
        saved["family"], settings.get("link_name"), bool(saved["classes"]), settings.get("zeros")
    )
    trials = saved.get("trials") and parse_expression(saved["trials"], str)
    return Outcome(
        saved["name"], family(tuple(saved["classes"]), **settings), tuple(saved["values"]), scale, trials
    )


def _tagged(value: Any, kinds: dict[str, type]) -> dict[str, Any]:
    return {"kind": next(name for name, kind in kinds.items() if type(value) is kind), **asdict(value)}


def _untagged(saved: dict[str, Any], kinds: dict[str, type]) -> Any:
    return kinds[saved["kind"]](**{name: value for name, value in saved.items() if name != "kind"})


def _packed(matrix: Floats) -> str:
    """Little-endian doubles, row after row. As text, a wide model's matrix would be most of the file."""
    return base64.b64encode(matrix.astype("<f8").tobytes(order="C")).decode()


def _unpacked(text: str, rows: int) -> Floats:
    return np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(rows, -1)


def _number(value: Any, for_null: float) -> float:
    return for_null if value is None else float(value)
