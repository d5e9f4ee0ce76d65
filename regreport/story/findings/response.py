"""The kind of response, its dispersion and its thresholds."""

from collections.abc import Sequence

from regreport.core.words import listing, number, percent, sentences, trimmed
from regreport.diagnostics.checks.response import judge_dispersion
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.brant import Departure
from regreport.diagnostics.measures.response_kind import ResponseKind
from regreport.diagnostics.measures.zeros import ZeroPart, has_two_parts
from regreport.diagnostics.naming import response_name
from regreport.diagnostics.plots.responses import response_chart, thresholds_chart
from regreport.diagnostics.plots.rootogram import rootogram
from regreport.story.findings.normality import quantile_chart
from regreport.story.findings.topics import Topic
from regreport.story.findings.wording import times

KINDS = {
    "count": ("looks like a count", "A Poisson or negative binomial model is made for counts."),
    "share": ("is held between two limits, as a share is", "A quasi-binomial model keeps within them."),
    "rating": ("is a rating on a short scale", "An ordinal model needs no equal steps between the ratings."),
    "zeros": (
        "is an amount with a pile at zero",
        "A quasi-Poisson model gives its mean. If zero marks a separate decision, --family gamma --zeros "
        "hurdle models both parts. If it marks a limit, it needs a Tobit model.",
    ),
    "censored": (
        "seems to be cut off at a limit",
        "If the true values go beyond it, the slopes are too flat. A Tobit (censored) model allows for that.",
    ),
    "binary": ("has two values", "A logistic model keeps each chance between 0 and 1."),
}


def _kind(evidence: Evidence, kind: ResponseKind) -> str:
    what, advice = KINDS[kind.name]
    pile = (
        f", and is {trimmed(number(kind.limit, 6))} in {percent(kind.pile)} of the rows" if kind.pile else ""
    )
    outside = (
        f", and {percent(kind.outside)} of the predictions are themselves impossible" if kind.outside else ""
    )
    return (
        f"{evidence.fit.outcome.name} {what}{pile}. For {percent(kind.impossible)} of the rows the 95% range "
        f"reaches values that it cannot take{outside}. {advice}"
    )


def _duration(evidence: Evidence, status: str) -> str:
    return (
        f"Is {response_name(evidence.fit)} a duration, and {status} the mark of whether it had ended? If "
        "some had not, these estimates are biased, and it needs a survival model such as Cox's."
    )


def _plainly(evidence: Evidence, check: Check) -> str:
    name, kind = response_name(evidence.fit), evidence.response_kind
    return sentences(
        check.terms
        and f"If {name} is a length of time, and {check.terms[0]} shows that it had not yet ended for some "
        "cases, this result is biased and may be quite wrong. Settle that first.",
        kind
        and kind.name == "censored"
        and f"The values of {name} seem to be cut off at a limit, which makes effects look smaller than "
        "they are.",
        kind
        and kind.name != "censored"
        and "The model allows values that the outcome cannot have, such as ones beyond its limits.",
    )


def _varies(evidence: Evidence, ratio: float) -> str:
    fit, way = evidence.fit, times(ratio) if ratio > 1 else f"only {percent(ratio)}"
    return (
        f"About its predictions, {fit.outcome.name} varies {way} as much as a {fit.family.title} "
        "model allows."
    )


def _allowed(evidence: Evidence) -> str:
    if evidence.fit.covariance.kind == "none":
        return "Prediction ranges do not allow for this."
    return "The standard errors that were chosen allow for this. Prediction ranges do not."


def _zeros(evidence: Evidence, seen: float, expected: float) -> str:
    fit = evidence.fit
    group = next(iter(fit.design.formula.grouped_by), None) if has_two_parts(fit) else None
    return sentences(
        f"{fit.outcome.name} is zero in {percent(seen)} of the rows, where the model expects "
        f"{percent(expected)}.",
        group
        and f"To model the zeros, use --zeros hurdle with --cluster {group} in place of the random terms.",
    )


def _zero_part(evidence: Evidence, found: ZeroPart) -> str:
    return sentences(
        f"Whether {evidence.fit.outcome.name} is zero follows other rules than how high it is: a hurdle "
        f"model, which gives the zeros a part of their own, is better by {number(found.aic)} in AIC.",
        found.moves_answer and "It also gives another answer.",
    )


def _is_of_zeros(evidence: Evidence) -> bool:
    return {seen.what for seen in judge_dispersion(evidence).facts} <= {
        "zeros",
        "zero_part",
        "slight",
        "slight_gain",
    }


def _dispersion_plainly(evidence: Evidence, _: Check) -> str:
    if _is_of_zeros(evidence):
        return (
            "Whether the outcome is zero follows rules of its own, which this kind of model does not "
            "allow for."
        )
    return (
        "The outcome varies more, or less, than this kind of model assumes, so its margins of error mislead."
    )


def _dispersion_briefly(evidence: Evidence, _: Check) -> str:
    name = response_name(evidence.fit)
    if _is_of_zeros(evidence):
        return f"the zeros of {name} follow rules of their own"
    return f"the spread of {name} does not suit a {evidence.fit.family.title} model"


def _differs(_: Evidence, terms: Sequence[str], worst: Departure) -> str:
    return (
        f"The effect of {listing(terms, 4)} differs between the thresholds: the coefficient of "
        f"{worst.label} runs from {number(worst.estimates.min())} to {number(worst.estimates.max())}."
    )


RESPONSE_TYPE = Topic(
    name="response_type",
    title="Kind of response",
    cause="a response that this kind of model does not suit",
    plain=_plainly,
    short="kind of response",
    brief=lambda evidence, _: (
        f"least squares does not suit the values that {response_name(evidence.fit)} takes"
    ),
    figures=lambda evidence, *_: [response_chart(evidence.fit) if evidence.response_kind else None],
    says={
        "measurement": lambda e: (
            f"Nothing in the values of {e.fit.outcome.name} calls for another kind of model."
        ),
        "kind": _kind,
        "duration": _duration,
    },
)

DISPERSION = Topic(
    name="dispersion",
    title="Dispersion",
    cause="a spread, or zeros, that the family does not allow for",
    plain=_dispersion_plainly,
    doubt="The outcome may vary more than this kind of model assumes, so its ranges may be too narrow.",
    brief=_dispersion_briefly,
    figures=lambda evidence, *found: [
        rootogram(evidence.fit, evidence.without_zero_part),
        quantile_chart(evidence, *found),
    ],
    says={
        "as_assumed": lambda e: (
            f"{e.fit.outcome.name} varies about as much as a {e.fit.family.title} model allows."
        ),
        "varies": _varies,
        "suggestive": lambda _, ratio: (
            f"The evidence is only suggestive, but standard errors may be {times(ratio)} too small."
        ),
        "slight": "That is too little to call for a repair.",
        "from_shape": "That goes away once the shape is repaired.",
        "allowed": _allowed,
        "other_variance": lambda e: (
            f"The variance does not follow the mean as a {e.fit.family.title} model has it."
        ),
        "slight_gain": "Shared among so many rows, that gain is too small to call for a repair.",
        "zero_part": _zero_part,
        "zeros": _zeros,
    },
)

PROPORTIONAL_ODDS = Topic(
    name="proportional_odds",
    title="Proportional odds",
    cause="effects that differ between the thresholds",
    plain="Some inputs matter more at one end of the scale than at the other, which one number cannot show.",
    figures=lambda evidence, *_: thresholds_chart(evidence.departures[:3]),
    says={
        "no_thresholds": "No two thresholds could be fitted and compared.",
        "alike": "Nothing shows a predictor to act differently at different thresholds.",
        "differs": _differs,
        "fair_summary": "One coefficient is still a fair summary.",
        "only_average": "One coefficient is only their average.",
    },
)
