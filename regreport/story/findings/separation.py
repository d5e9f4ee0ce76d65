"""Classes that the predictors tell apart without error."""

from regreport.core.words import listing
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.plots.separation import boundary_chart
from regreport.estimators.separation import Separation, unbounded_names
from regreport.story.findings.topics import Topic


def _certain(terms: tuple[str, ...]) -> str:
    return (
        f"At some values of {listing(terms) or 'the predictors'} the event never comes, or always comes "
        "first."
    )


def _where(evidence: Evidence, found: Separation, terms: tuple[str, ...]) -> str:
    if evidence.fit.family.kind == "events":
        return _certain(terms)
    name, total = evidence.fit.outcome.name, evidence.fit.dataset.rows_used
    if not evidence.fit.family.gives_chances and evidence.fit.family.link_name == "log":
        where = listing(terms) or "the predictors"
        return f"At some values of {where}, {name} is always zero ({found.rows:,} of the {total:,} rows)."
    source = f"From {listing(terms)}, the" if terms else "The"
    if found.complete:
        return f"{source} model can tell {name} without error in all {total:,} rows (complete separation)."
    rows = f"{found.rows:,} of the {total:,} rows" if found.rows < total else "every row"
    can = f"tell {name}" if found.certain_rows == found.rows else f"rule out at least one class of {name}"
    return f"{source} model can {can} without error in {rows} (quasi-complete separation)."


def _penalized(evidence: Evidence, found: Separation) -> str:
    keeper = "Firth's penalty" if evidence.fit.options.firth else "The penalty"
    return (
        f"{keeper} keeps the estimates for {listing(unbounded_names(evidence.fit.problem, found.infinite))} "
        "finite, but their size comes largely from the penalty: the data set no limit to it."
    )


def _infinite(evidence: Evidence, found: Separation) -> str:
    names, solution = listing(unbounded_names(evidence.fit.problem, found.infinite)), evidence.fit.solution
    has_others = (found.estimable[:, None] & ~found.infinite).any() and solution.infinite is not None
    others = " The other coefficients are not affected." if has_others and solution.inference else ""
    return (
        f"No finite estimate exists for {names}, and so no interval either.{others} Predictions that are "
        "exactly at a limit are too sure to use on new rows."
    )


SEPARATION = Topic(
    name="separation",
    title="Separation",
    cause="perfect separation",
    plain=(
        "Some groups in the data always have the same outcome, so the size of their effect cannot be "
        "measured."
    ),
    no_refit="Merge any level that always has the same outcome with another, or leave its term out.",
    brief=lambda _, check: (
        f"the outcome is certain at some values of {listing(check.terms, 4)}" if check.terms else ""
    ),
    figures=lambda evidence, *_: boundary_chart(evidence.fit),
    says={
        "too_wide": (
            "The model is too wide to refit without its penalty, which keeps the estimates finite anyway."
        ),
        "overlap": "The classes overlap, so every coefficient has a finite estimate.",
        "separated": _where,
        "unbounded": lambda _, terms: f"{_certain(terms)} No finite hazard ratio fits that.",
        "penalized": _penalized,
        "infinite": _infinite,
    },
)
