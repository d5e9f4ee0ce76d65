"""Rules such as `auc >= 0.7`. A rule is matched against a pattern, and never run."""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from regreport.core.errors import OptionError
from regreport.core.words import listing, number
from regreport.diagnostics.findings import Check
from regreport.story.findings.topics import Topic

MEASURES = (
    "rows", "events", "auc", "gini", "ks", "brier", "log_loss", "error_rate", "rmse", "mae",
    "observed_to_predicted", "calibration_slope", "psi", "max_psi", "worst_segment_auc", "worst_segment_gap",
)  # fmt: skip
SIGNS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "≥": operator.ge,
    "≤": operator.le,
}
_RULE = re.compile(
    rf"\s*([\w.-]+)\s*({'|'.join(SIGNS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(%?)\s*"
)


@dataclass(frozen=True)
class Rule:
    text: str
    measure: str
    sign: str
    limit: float


@dataclass(frozen=True)
class Requirement:
    term: str
    value: float
    met: bool


def parse_rule(text: str) -> Rule:
    if not (found := _RULE.fullmatch(text)):
        raise OptionError(
            f'Cannot read the rule "{text}". Write a measure, one of >= <= > <, and a number, as in "auc '
            f'>= 0.7". '
            f"The measures are {', '.join(MEASURES)}."
        )
    if (name := re.sub("[.-]", "_", found[1].lower())) not in MEASURES:
        raise OptionError(f"There is no measure {found[1]}. The measures are {', '.join(MEASURES)}.")
    return Rule(text, name, found[2], float(found[3]) / (100 if found[4] else 1))


def apply_rules(rules: Sequence[Rule], values: Mapping[str, float]) -> list[Requirement]:
    for rule in rules:
        if rule.measure not in values:
            needs = (
                "needs --reference" if rule.measure.endswith("psi") else "does not apply to these predictions"
            )
            raise OptionError(f"{rule.measure} {needs}. This audit has {', '.join(values)}.")
    return [
        Requirement(r.text, values[r.measure], bool(SIGNS[r.sign](values[r.measure], r.limit))) for r in rules
    ]


def check_requirements(found: Sequence[Requirement]) -> Check:
    if unmet := [f"{rule.term} (it is {number(rule.value)})" for rule in found if not rule.met]:
        return Check(REQUIREMENTS.name, "fail", f"Not met: {listing(unmet)}.")
    return Check(REQUIREMENTS.name, "pass", "Every rule of the policy is met.")


REQUIREMENTS = Topic(
    "requirements",
    "Policy",
    "a rule of the policy that is not met",
    no_refit="Improve the model, or have an exception to the policy approved.",
)
