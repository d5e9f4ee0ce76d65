"""Are the errors tied together, within groups or from one row to the next?"""

from collections.abc import Iterator
from dataclasses import replace

from regreport.diagnostics.checks.judgement import Judgement, fact, plainly
from regreport.diagnostics.checks.serial import before_and_after, in_time
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.thresholds import MANY_GROUPS, PLAIN_RHO

GRAVITY = ("fail", "note", "pass", "skipped")


def judge_independence(evidence: Evidence) -> Judgement:
    found = [*([in_time(evidence)] if evidence.fit.options.time else []), *before_and_after(evidence)]
    found += [_undeclared(evidence), *_drift(evidence), *_cycle(evidence)]
    gravest = min(found, key=lambda one: (GRAVITY.index(one.verdict), not one.harms))
    season = evidence.structure.season
    if gravest.verdict == "fail" and season and season not in evidence.fit.design.formula.predictors:
        return replace(gravest, facts=[*gravest.facts, fact("season", column=season)])
    return gravest


def _drift(evidence: Evidence) -> Iterator[Judgement]:
    """Only the user knows whether the file's order means anything, so it raises a question and no more."""
    tie, options = evidence.structure.drift, evidence.fit.options
    if tie and not (options.time or options.cluster):
        yield Judgement("fail" if tie.by else "note", [fact("drift", tie=tie)], harms=("uncertainty",))


def _cycle(evidence: Evidence) -> Iterator[Judgement]:
    """With --time, the check of longer lags speaks. A season's own column ends it."""
    cycle, fit = evidence.structure.cycle, evidence.fit
    if cycle and not (fit.options.time or evidence.structure.season in fit.design.formula.predictors):
        yield Judgement("note", [fact("cycle", cycle=cycle)], cycle.by, harms=("uncertainty", "predictions"))


def _undeclared(evidence: Evidence) -> Judgement:
    fit, tried = evidence.fit, evidence.structure.tried
    declared = (*fit.design.formula.grouped_by, *fit.options.absorb, *filter(None, [fit.options.cluster]))
    allowed = [fact("allowed", groups=declared)] if declared else []
    tie = next(iter(evidence.ties), None)
    if not tie or not (tie.matters or (tie.is_sure and tie.correlation >= PLAIN_RHO)):
        if tried := tuple(
            name for name in tried if name not in replace(fit.dataset.roles, predictors=()).required
        ):
            return Judgement("pass", [fact("untied", tried=tried), *allowed])
        return (
            Judgement("pass", [fact("no_other"), *allowed]) if declared else plainly("skipped", "no_column")
        )
    facts = [fact("slopes" if tie.slope else "tied", tie=tie)]
    if not tie.matters:
        return Judgement("note", [*facts, fact("harmless"), *allowed], tie.by)
    facts += [fact("error", label=tie.label, ratio=tie.ratio)]
    if tie.fails:
        lost = float(fit.dataset.sample[list(tie.by)].isna().any(axis=1).mean())
        return Judgement(
            "fail", [*facts, fact("declare", tie=tie, lost=lost)], tie.by, harms=("uncertainty",)
        )
    doubt = fact("add", column=tie.column) if tie.is_sure else fact("suggestive")
    # A few categories that trouble another predictor say little of the focus.
    focus, labels = fit.options.focus, list(fit.design.labels)
    is_aside = focus and tie.is_sure and 0 < tie.groups < MANY_GROUPS and tie.label in labels
    is_aside = is_aside and focus not in fit.design.term_of(labels.index(tie.label)).variables
    return Judgement(
        "note", [*facts, doubt], tie.by, harms=("uncertainty",) if tie.ratio > 1 and not is_aside else ()
    )
