"""From judgements to checks that can be read."""

from collections.abc import Callable, Mapping

from regreport.core.document import Chart, Part, present
from regreport.diagnostics.checks.catalogue import judge
from regreport.diagnostics.checks.judgement import Judgement, Judgements
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.story.findings import (
    calibration,
    design,
    differences,
    events,
    group_effects,
    independence,
    instruments,
    linearity,
    missing_values,
    normality,
    outliers,
    quantiles,
    response,
    separation,
    spread,
)
from regreport.story.findings.captions import reconciled
from regreport.story.findings.topics import topic
from regreport.story.findings.wording import errors_sentence

# Each declares its topics.
TOPICS = (
    quantiles,
    differences,
    instruments,
    events,
    response,
    separation,
    linearity,
    spread,
    outliers,
    normality,
    independence,
    group_effects,
    calibration,
    design,
    missing_values,
)
OBSTACLES = {
    "infinite": "Some estimates are infinite, so this cannot be judged until the separation is repaired.",
    "unconverged": "The fit did not converge, so its errors say nothing about the model.",
    "perfect": "The model fits every row exactly, so there are no errors to examine.",
    "few": "With hardly more rows than coefficients, the errors show too little.",
}
SHARED: Mapping[str, Callable[..., str]] = {
    "obstacle": lambda evidence: OBSTACLES[evidence.obstacle],
    "caused": lambda _, cause: f"This comes from {topic(cause).cause}.",
    "symptom": lambda _, name, cause: (
        f"{topic(name).symptom}, but that comes from {topic(cause).cause}, and goes away with the repair."
    ),
    "errors": lambda _, low, high: errors_sentence(low, high),
}


def worded_check(name: str, found: Judgement, evidence: Evidence | None = None) -> Check:
    says = (
        (topic(name, evidence).says.get(seen.what) or SHARED[seen.what], seen.details) for seen in found.facts
    )
    sentences = (say if isinstance(say, str) else say(evidence, **details) for say, details in says)
    summary = " ".join(dict.fromkeys(sentences))
    return Check(name, found.verdict, summary, found.terms, found.rows, found.explained_by, found.harms)


def checks_of(evidence: Evidence, judgements: Judgements | None = None) -> Mapping[str, Check]:
    return {
        name: worded_check(name, found, evidence) for name, found in (judgements or judge(evidence)).items()
    }


def figures_of(evidence: Evidence, name: str, checks: Mapping[str, Check]) -> list[Part]:
    parts = present(*topic(name, evidence).figures(evidence, checks[name], checks))
    return [
        reconciled(evidence.fit, checks[name], part) if isinstance(part, Chart) else part for part in parts
    ]


def plain_summary(evidence: Evidence, check: Check) -> str:
    own = topic(check.name, evidence)
    text = (own.doubt if check.verdict != "fail" else "") or own.plain or check.summary
    return text if isinstance(text, str) else text(evidence, check)


def fault_clause(evidence: Evidence, check: Check) -> str:
    return topic(check.name, evidence).brief(evidence, check) or f"the checks find {topic(check.name).cause}"
