"""Rows that lie far from the rest, or that the fit leans on."""

from collections.abc import Sequence

from regreport.core.words import capitalized, listing, number, percent
from regreport.diagnostics.checks.outliers import every_row
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.consequences import Pull
from regreport.diagnostics.naming import rows_text
from regreport.diagnostics.plots.leverage import leverage_chart
from regreport.story.findings.families import words_of
from regreport.story.findings.topics import Topic
from regreport.story.findings.wording import codes_text, curve_name, rows_phrase, times

NOTED_NOISE, VANISHING = 1.03, 100  # of σ with the rows over σ without


def _they(one: bool) -> str:
    return "it" if one else "them"


def _subject(rows: Sequence[int], verb: str) -> str:
    return f"{capitalized(rows_phrase(rows))} {verb}{'' if rows[1:] else 's'}"


def _strays(evidence: Evidence, rows: Sequence[int], is_apart: bool, share: float | None) -> str:
    where = words_of(evidence.fit.family).apart if is_apart else words_of(evidence.fit.family).far
    if share is None:
        return f"{_subject(rows, 'lie')} {where}."
    return f"About {percent(share)} of the rows lie {where}, such as {rows_phrase(rows[:4])}."


def _moved(evidence: Evidence, pull: Pull) -> str:
    """The shift is measured in classical standard errors, so it is given only where those are reported."""
    design = evidence.fit.design
    term = next((term for term in design.terms if term.name == pull.term), None)
    if curve := curve_name(design, term):
        return f"{curve} would take another shape"
    errors = "standard errors that allow for overdispersion" if pull.overdispersed else "standard errors"
    size = f"{number(pull.in_errors, 2)} {errors}" if evidence.fit.covariance.kind == "classical" else ""
    without, within = number(pull.without_rows), number(pull.with_rows)
    if without == within or (term and not term.factors and design.formula.predictors):
        return f"the fit would move{size and f' by {size}'}"  # an intercept may lie far outside the data
    shift = size and f", a shift of {size}"
    return f"the coefficient of {pull.label} would be {without} and not {within}{shift}"


def _pulls(evidence: Evidence, rows: Sequence[int], pull: Pull) -> str:
    moved = _moved(evidence, pull)
    return f"{_subject(rows, 'pull')} hard on the fit: without {_they(not rows[1:])} {moved}."


def _without(evidence: Evidence, pull: Pull, one: bool) -> str:
    clauses = []
    if pull.moves_estimate:
        clauses.append(_moved(evidence, pull))
    if pull.noise_ratio > VANISHING:
        clauses.append("the errors would all but vanish")
    elif pull.noise_ratio >= 2:
        clauses.append(f"the spread of the errors would be {times(pull.noise_ratio)} smaller")
    elif pull.noise_ratio >= NOTED_NOISE:
        clauses.append(f"the spread of the errors would be {percent(1 - 1 / pull.noise_ratio)} smaller")
    return f"Without {_they(one)} {', and '.join(clauses)}."


def _alone(_: Evidence, rows: Sequence[int]) -> str:
    alone = "are each the only row of their kind" if rows[1:] else "is the only row of its kind"
    they = _they(not rows[1:])
    return (
        f"{capitalized(rows_phrase(rows))} {alone}, so the model fits {they} exactly and cannot check {they}."
    )


def _pinned(_: Evidence, terms: Sequence[str], rows: Sequence[int]) -> str:
    they = _they(not rows[1:])
    return (
        f"The estimate for {listing(terms, 4)} rests wholly on {rows_phrase(rows)}: without {they} there "
        f"would be no estimate, and any error in {they} goes into the result unseen. The only repair is "
        "more rows with other values."
    )


def _levers(_: Evidence, rows: Sequence[int], is_after: bool) -> str:
    outliers = "them to be outliers" if rows[1:] else "it to be an outlier"
    after = " once the other findings are allowed for" if is_after else ""
    return f"{_subject(rows, 'weigh')} heavily in the fit, but nothing shows {outliers}{after}."


def _brief(evidence: Evidence, check: Check) -> str:
    if codes := evidence.structure.codes:
        return f"{codes_text(codes)} looks like a code for a missing value"
    harmed = "the fit is pulled" if "effects" in check.harms else "the errors are inflated"
    return f"{harmed} by {rows_text(every_row(evidence, check.rows), 4)}" if check.rows else ""


def _plainly(evidence: Evidence, check: Check) -> str:
    rows = every_row(evidence, check.rows)
    where = f" See {rows_phrase(rows)}, and check the source." if rows else ""
    if evidence.fit.options.robust:
        return (
            "The model gives little weight to a few unusual cases, so it may be far off for others like "
            f"them.{where}"
        )
    return (
        f"A few cases are so unlike the rest that they {'sway' if check.verdict == 'fail' else 'may sway'} "
        f"the results.{where}"
    )


OUTLIERS = Topic(
    name="outliers",
    title="Outliers",
    cause="outlying rows",
    plain=_plainly,
    symptom="Some rows look like outliers",
    no_refit="Check the outlying rows against their source, and report the results with and without them.",
    brief=_brief,
    figures=lambda evidence, check, _: [leverage_chart(evidence, check)],
    says={
        "none": "No row is both far from the pattern of the rest and able to move the results.",
        "no_miss": "No row is missed by far more than the rest.",
        "strays": _strays,
        "share": lambda _, share, one: (
            f"{'It makes' if one else 'They make'} up {percent(share)} of the squared error."
        ),
        "codes": lambda _, codes: f"The value {codes_text(codes)} may be a code for a missing value.",
        "limited": lambda _, one: f"The robust fit limits {'its' if one else 'their'} weight.",
        "harmless": lambda _, one: f"Leaving {_they(one)} out would change the results little.",
        "without": _without,
        "look": lambda _, one: (
            f"Check {_they(one)} for errors of entry, or for a reason why "
            f"{'it differs' if one else 'they differ'}."
        ),
        "crowd": "So many are hardly slips: look for a long tail, a period or a group that they share.",
        "missed": lambda _, rows: f"The model misses {rows_phrase(rows)} widely.",
        "pulls": _pulls,
        "alone": _alone,
        "pinned": _pinned,
        "levers": _levers,
    },
)
