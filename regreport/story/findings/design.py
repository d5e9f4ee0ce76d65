"""What the rows and columns allow: overlap, their number, and columns that are left out."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from regreport.core.document import Axis, Bars, Chart, Mark, Panel, Rule
from regreport.core.words import count, listing, number, percent, sentences
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.sign_change import SignChange
from regreport.diagnostics.naming import sample_note, term_label
from regreport.diagnostics.plots.residuals import panels_for
from regreport.diagnostics.thresholds import NOTED_INFLATION
from regreport.story.findings.captions import band_sentence
from regreport.story.findings.events import few_followed
from regreport.story.findings.topics import Topic
from regreport.story.findings.wording import times

MOST_BARS, UNNOTICED_WIDENING = 15, 1.02


def _overlap(_: Evidence, names: Sequence[str], widening: float = 0) -> str:
    what = f"{listing(names)} {'each overlap' if names[1:] else 'overlaps'} strongly with other predictors"
    return (
        f"{what}, which makes intervals up to {times(widening)} as wide as they would otherwise be."
        if widening
        else f"{what}."
    )


def _aliased(_: Evidence, labels: Sequence[str]) -> str:
    nothing = (
        "add nothing to the columns before them, so they have"
        if labels[1:]
        else "adds nothing to the columns before it, so it has"
    )
    return f"{listing(labels)} {nothing} no estimate; any effect is credited to those columns."


def _constant(_: Evidence, labels: Sequence[str]) -> str:
    same = (
        "are each the same in every row, so they have"
        if labels[1:]
        else "is the same in every row, so it has"
    )
    return f"{listing(labels)} {same} no estimate."


def _inflation_chart(evidence: Evidence) -> Chart | None:
    fit = evidence.fit
    terms = [t for t in fit.design.terms if np.isfinite(evidence.inflation.get(t.name, np.nan))]
    if len(terms) < 2 or len({term.variables for term in terms}) < 2:
        return None
    sizes = [max(int(fit.solution.estimable[term.columns].sum()), 1) for term in terms]
    widening = np.array(
        [evidence.inflation[t.name] ** (0.5 / size) for t, size in zip(terms, sizes, strict=True)]
    )
    order = np.argsort(-widening, kind="stable")[:MOST_BARS]
    labels = [term_label(terms[place]) for place in order]
    marks: list[Mark] = [
        Bars(np.arange(float(len(order))), widening[order]),
        Rule("x", NOTED_INFLATION**0.5, legend="Worth noting (a VIF of 5)"),
    ]
    held = [name for term in terms for name in term.variables]
    shows = sentences(
        "No interval is noticeably widened."
        if widening.max() < UNNOTICED_WIDENING
        else f"The most affected is {labels[0]}, at {times(widening[order[0]])}.",
        len(order) < len(terms) and f"Only the {len(order)} largest of {len(terms):,} are drawn.",
        len(set(held)) < len(held)
        and "Powers and interactions overlap with their own variables by design, which is not a fault.",
    )
    look_for = (
        "How many times wider overlap with the other terms makes each term's interval in an unpenalized "
        "fit: the square root of its variance inflation factor (VIF), per column. At 1 there is no "
        "overlap."
    )
    panel = Panel(Axis("Times as wide"), Axis(categories=labels), marks)
    return Chart("inflation", "Widening of intervals by overlap", [panel], look_for, shows)


def _size(evidence: Evidence, rows: int, terms: float, ending: str = ".") -> str:
    fit, classes = evidence.fit, evidence.fit.outcome.classes
    used = (
        f"the equivalent of {number(terms, 2)} coefficients"
        if fit.options.penalty
        else count(round(terms), "coefficient")
    )
    if fit.family.is_censored:
        seen = (
            count(rows, "event") if fit.family.kind == "events" else f"{count(rows, 'row')} within the limits"
        )
        return f"There {'is' if rows == 1 else 'are'} {seen} for {used}{ending}"
    which = " outside the commonest class" if fit.family.threshold_names else ""
    if classes and not which:
        rarest = f'{"rarest" if classes[2:] else "rarer"} class ("{classes[fit.class_sizes.argmin()]}")'
        besides = " besides the intercept" if fit.problem.has_constant else ""
        return f"There are {count(rows, 'row')} of the {rarest} for {used}{besides}{ending}"
    return f"There are {count(rows, 'row')}{which} for {used}{ending}"


def _too_few(evidence: Evidence, rows: int, terms: float) -> str:
    advice = "Collect more rows, drop terms or use a penalty." if terms else "Collect more rows."
    advice = "Collect more rows, or drop terms." if terms and evidence.fit.family.is_censored else advice
    return _size(evidence, rows, terms, f": too few for estimates to rely on. {advice}")


def _few_clusters(evidence: Evidence, rows: int, terms: float) -> str:
    fit, rough = evidence.fit, "so the clustered errors are themselves rough, and may be too small"
    return sentences(
        _size(evidence, rows, terms, f", but only {fit.covariance.clusters} clusters, {rough}."),
        "cov CR2" not in fit.family.lacks and not fit.options.did and "--cov CR2 corrects that.",
    )


def _few(evidence: Evidence, is_rough: bool) -> str:
    if not is_rough:
        return "That is few, so new rows will be predicted less well than these."
    if not (evidence.fit.outcome.classes or evidence.fit.family.is_censored):
        return "That is few, so the checks can find only gross faults."
    if evidence.fit.covariance.kind == "none":
        return "That is few, so the estimates may change much from one sample to the next."
    return "That is few, so the intervals are rough and the estimates may be exaggerated."


def _weights(evidence: Evidence, mean: float | None, may_count: bool) -> str:
    name = evidence.fit.options.weights
    taken = f"as {number(mean)} rows each on average" if mean else "as the inverse of each row's variance"
    if may_count:
        return (
            f"The weights in {name} were taken {taken}. If they count identical rows, use --freq; if "
            "they are a survey's, --sampling-weights."
        )
    return (
        f"The weights in {name} look like a survey's, but were taken {taken}. If so, the standard errors "
        "are wrong: use --sampling-weights."
    )


def _follow(_: Evidence, names: Sequence[str], share: float | None) -> str:
    size = (
        f" {names[0]} alone would explain about {percent(share)} of the variation that is left."
        if share
        else ""
    )
    return f"The errors follow {listing(names, 4)}, which the formula leaves out.{size}"


def turned_sentence(turned: SignChange) -> str:
    return (
        f"With {turned.column} added, the coefficient of {turned.label} changes sign, from "
        f"{number(turned.before)} to {number(turned.after)}{' on the sample' if turned.on_sample else ''}."
    )


def _unused_chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    drawn = panels_for(residuals, check.terms[:3])
    if not drawn:
        return None
    look_for = (
        "If a column that the formula leaves out had nothing to add, the residuals' mean would be zero "
        "all along it."
    )
    shows = sentences(
        band_sentence(drawn),
        not all(item.escapes for item in drawn)
        and "The check also allows for a column's overlap with the predictors, which can hide it here.",
        sample_note(evidence.fit),
    )
    return Chart("unused", "Residuals against columns left out", [d.panel for d in drawn], look_for, shows)


def _variables(evidence: Evidence, name: str) -> Sequence[str]:
    return next((term.variables for term in evidence.fit.design.terms if term.name == name), [name])


def _too_little(evidence: Evidence, check: Check) -> str:
    if check.verdict == "note" and "predictions" in check.harms:
        return "Few cases, if any, were followed for that long, so the chances given are partly guesswork."
    if check.terms:
        names = listing(_variables(evidence, check.terms[0]))
        return f"The comparison for {names} rests on very few groups, which may differ for other reasons."
    if check.verdict == "fail":
        return "There is too little data for a model with this many parts."
    return (
        "The ranges are rough, because of how few rows or groups there are, or how they were weighted."
        if evidence.fit.options.weights
        else "There are few cases or groups to go on, so the ranges are rough."
    )


COLLINEARITY = Topic(
    name="collinearity",
    title="Overlap between predictors",
    cause="overlapping predictors",
    plain="Some inputs move together so closely that their separate effects cannot be told apart.",
    doubt="Some inputs say the same thing as others, so the credit for an effect may go to the wrong one.",
    no_refit="Drop or combine overlapping predictors, or collect rows in which they differ.",
    short="overlap",
    brief=lambda _, check: (
        f"{listing(check.terms, 4)} overlap too much to be told apart" if check.terms[1:] else ""
    ),
    figures=lambda evidence, *_: [_inflation_chart(evidence)],
    says={
        "alone": "With fewer than two predictors there is no overlap to worry about.",
        "apart": "No predictor overlaps enough with the others to blur its effect.",
        "wide": "With more columns than rows the predictors must overlap.",
        "shared": "The penalty steadies the estimates, but how they share the credit is partly its doing.",
        "overlap": _overlap,
        "allowed": "The intervals shown already allow for it.",
        "useless": lambda _, names: (
            f"The data cannot say even which way {listing(names)} {'act' if names[1:] else 'acts'}. "
            "Predictions for rows like these are not harmed."
        ),
        "aliased": _aliased,
        "constant": _constant,
    },
)

SAMPLE_SIZE = Topic(
    name="sample_size",
    title="Enough rows",
    cause="too little data",
    brief=lambda _, check: f"too few clusters carry the effect of {check.terms[0]}" if check.terms else "",
    plain=_too_little,
    no_refit="Only more rows or groups, or fewer terms, can help.",
    says={
        "size": _size,
        "enough": partial(_size, ending=", which is enough."),
        "too_few": _too_few,
        "few_clusters": _few_clusters,
        "carriers": lambda e, label, clusters: (
            f"The estimate for {label} rests on about {count(max(round(clusters), 1), 'cluster')} of "
            f"{e.fit.covariance.clusters}, too few to tell its effect well from what else sets them apart."
        ),
        "few": _few,
        "horizon": few_followed,
        "weights": _weights,
    },
)

UNUSED_COLUMNS = Topic(
    name="unused_columns",
    title="Columns left out",
    cause="a column that is left out",
    doubt=lambda _, check: f"The model leaves out {listing(check.terms, 3)}, which can change a finding.",
    short="columns left out",
    formal="omitted columns",
    figures=lambda *found: [_unused_chart(*found)],
    says={
        "no_column": "No other usable column was read, so there is nothing to compare with.",
        "unusable": "The other columns are ids, versions of the response, or too sparse to compare with.",
        "unrelated": lambda _, names: (
            f"The errors do not follow {listing(names, 4, 'or')} to a degree that matters."
        ),
        "follow": _follow,
        "gain": lambda _, names: (
            f"The errors follow {listing(names, 4)}, which could improve the predictions."
        ),
        "no_gain": "No other column would clearly improve the predictions.",
        "turned": lambda _, turned: turned_sentence(turned),
        "depends": "Whether such a column belongs in the model depends on the question.",
    },
)
