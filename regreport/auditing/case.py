"""One audit: what was handed over, and the route by which it is checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from regreport.analysis import Analysis
from regreport.auditing.adapters.foreign import Foreign, formula_names
from regreport.auditing.clusters import REFIT, with_clusters
from regreport.auditing.examination import Examination
from regreport.auditing.fitting import check_coding, check_convergence, check_intercept, is_its_own_fit
from regreport.auditing.hazards import check_hazards, rebuild_hazards
from regreport.auditing.held_out import HeldOut, check_held_out, check_shift, compare_rows
from regreport.auditing.predictions import Predictions
from regreport.auditing.rebuilding import Rebuilt, rebuild, stated_coefficients
from regreport.auditing.tables import predictions_of
from regreport.auditing.validation.request import Request
from regreport.auditing.validation.review import Review
from regreport.core.options import Options
from regreport.diagnostics.advice.choice import Advice, advise
from regreport.diagnostics.checks.calibration import judge_probabilities
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Check, Repairs
from regreport.diagnostics.measures.cross_check import CrossCheck
from regreport.estimators.two_parts import NoEstimateError
from regreport.inference.fit import Coefficient, fit_model
from regreport.story.findings.checks import checks_of, worded_check
from regreport.story.findings.repairs import repairs_of
from regreport.story.findings.topics import topic

FIT, CONDITIONAL, NOT_FIT = "fit for use", "fit with conditions", "not fit"
DISQUALIFYING = ("discrimination", "requirements", "held_out", "convergence", "coding", "separation")
CLASS_WEIGHTS = (
    "The class weights cause this: they tilt the probabilities toward the classes that they favour. Refit "
    "without them and move the cutoff instead, or recalibrate."
)


@dataclass(frozen=True)
class ForeignAnalysis(Analysis):
    """The usual checks of a fit, with whatever the audit finds besides."""

    foreign: Foreign | None = None
    rebuilt: Rebuilt | None = None
    meant: str | None = None
    compared: tuple[Check, ...] = ()

    @cached_property
    def fitting(self) -> tuple[Check, ...]:
        assert self.foreign is not None
        if self.foreign.spans and self.rebuilt:
            return (check_hazards(self.foreign, self.rebuilt),)
        found = [check_convergence(self.foreign, self.rebuilt), check_intercept(self.foreign, self.evidence)]
        return (*found, *_coding(self.foreign, self.meant))

    @cached_property
    def _usual(self) -> Mapping[str, Check]:
        checks, problem = dict(checks_of(self.evidence, self.judgements)), self.fit.problem
        if self._forgot_constant:
            formula = replace(problem.design.formula, intercept=True, written=None)
            after = checks_of(Evidence(fit_model(problem.dataset, formula, problem.options)))
            for name in (name for name in checks if topic(name).symptom):
                if checks[name].verdict in ("fail", "explained") and after[name].verdict in ("pass", "note"):
                    summary = f"{topic(name).symptom}, but that goes away once the model has a constant."
                    checks[name] = Check(name, "explained", summary, explained_by="intercept")
        return checks

    @property
    def _forgot_constant(self) -> bool:
        """A formula leaves the constant out on purpose, and is judged as `regreport.fit` would judge it."""
        needed = any(check.name == "intercept" and check.verdict == "fail" for check in self.fitting)
        return needed and not self.fit.problem.has_constant and not (self.foreign and self.foreign.formula)

    @cached_property
    def _independence(self) -> Check:
        return with_clusters(self._usual["independence"], self.fit)

    @cached_property
    def distorted(self) -> Check | None:
        """The calibration check, where class weights make it fail."""
        foreign = self.foreign
        if not (foreign and foreign.linear and foreign.linear.class_weights is not None):
            return None
        check = worded_check(
            "calibration",
            judge_probabilities(foreign.y, foreign.predictions, foreign.weights, foreign.classes),
        )
        return replace(check, summary=f"{check.summary} {CLASS_WEIGHTS}") if check.verdict == "fail" else None

    @cached_property
    def checks(self) -> Mapping[str, Check]:
        """A sound fit has exactly the checks of `regreport.fit`."""
        found = [check for check in self.fitting if check.verdict not in ("pass", "skipped")]
        revised = filter(None, [self.distorted, self._independence])
        every = (*found, *self._usual.values(), *revised, *self.compared)
        return {check.name: check for check in every}

    @cached_property
    def advice(self) -> Advice | None:
        kept = {n: j for n, j in self.judgements.items() if n != "calibration" or not self.distorted}
        return None if self._forgot_constant else advise(self.evidence, kept)

    @cached_property
    def repairs(self) -> Repairs:
        if self._forgot_constant:
            return Repairs(summary="Refit the model with a constant, and audit it again.")
        found = repairs_of(self.advice)
        if self.distorted:
            remark = "The repairs are fitted without the class weights, which is part of their gain."
            return replace(found, summary=f"{found.summary} {remark}".strip()) if found.remedies else found
        if self._independence.verdict == "fail" and self._independence != self._usual["independence"]:
            return replace(found, summary=f"{REFIT} {found.summary}".strip())
        return found

    @property
    def best(self) -> Analysis:
        """An audit is about the model that was handed over."""
        return self

    @cached_property
    def cross_check(self) -> CrossCheck:
        return CrossCheck(reason="an audited model is compared with regreport's own refit instead")


@dataclass(frozen=True)
class Case:
    """A linear model that was fitted to these rows gets the checks of a fit. Anything else is examined
    through its predictions: on the held-out rows, where there are some."""

    options: Options
    given: Predictions | None = None
    foreign: Foreign | None = None
    tested: Foreign | None = None  # the same model on held-out rows
    command: str | None = None
    request: Request = field(default_factory=Request)
    reference: pd.DataFrame | None = None  # the earlier sample's predictions and inputs

    @cached_property
    def _rebuilding(self) -> tuple[Rebuilt | None, Check | None]:
        """statsmodels gives numbers even for a zero part that has no estimate. That is a finding."""
        if self.foreign and self.foreign.spans:
            return rebuild_hazards(self.foreign, self.options), None
        try:
            return (rebuild(self.foreign, self.options) if self.foreign else None), None
        except NoEstimateError as error:
            summary = f"The coefficients are only where the solver stopped. {error.finding}"
            return None, Check("convergence", "fail", summary, harms=EVERY_ASPECT)

    @property
    def rebuilt(self) -> Rebuilt | None:
        return self._rebuilding[0]

    @property
    def is_censored(self) -> bool:
        """Then its predictions cannot be set against the outcomes row by row, and only the fit is checked."""
        return bool(self.foreign and self.foreign.spans)

    @cached_property
    def analysis(self) -> ForeignAnalysis | None:
        foreign, rebuilt = self.foreign, self.rebuilt
        if foreign is None or rebuilt is None or not is_its_own_fit(foreign, rebuilt):
            return None
        return ForeignAnalysis(
            rebuilt.fit, None, (), foreign, rebuilt, self.options.event, self._compared(False)
        )

    @cached_property
    def predictions(self) -> Predictions:
        if self.given:
            return self.given
        assert self.foreign is not None
        return predictions_of(self.foreign, self.options, self.request.columns)

    @cached_property
    def examination(self) -> Examination:
        if self.tested is None:
            return Examination(self.predictions)
        return Examination(
            predictions_of(self.tested, replace(self.options, weights=None), self.request.columns)
        )

    @cached_property
    def review(self) -> Review:
        earlier = (
            self.predictions.dataset.sample if self.tested and self.reference is None else self.reference
        )
        return Review(self.examination.predictions, self.request, earlier)

    def _of_predictions(self, own: Mapping[str, Check]) -> Iterator[Check]:
        """What a linear model's predictions show besides the checks of its fit."""
        if self.is_censored:
            return
        examination = self.examination
        for check in self.review.checks:
            if check.name != "discrimination" or check.verdict == "fail" or self.tested:
                yield check
        if self.tested and not ("calibration" in own and own["calibration"].verdict == "fail"):
            found = examination.check_calibration()
            yield replace(found, summary=f"On the held-out rows: {found.summary}")
        if examination.obstacle or (
            (regions := examination.check_regions()).verdict != "fail" and not self.tested
        ):
            return
        assert self.analysis is not None
        causes = [
            name
            for name in ("linearity", "intercept", "convergence", "outliers")
            if name in own and own[name].verdict == "fail"
        ]
        if (
            causes
            and regions.verdict == "fail"
            and set(regions.terms) <= set(self.analysis.fit.design.formula.predictors)
        ):
            return  # the same fault, which that check names better
        yield regions

    @cached_property
    def held_out(self) -> HeldOut | None:
        return compare_rows(self.foreign, self.tested) if self.foreign and self.tested else None

    @property
    def made_columns(self) -> tuple[str, ...]:
        """Those predictors of the fit that are the model's own work, such as powers or contrasts."""
        if not (self.foreign and self.analysis and self.rebuilt) or self.rebuilt.native:
            return ()
        formula = self.foreign.formula
        given = formula_names(formula) if formula else self.foreign.table.columns
        return tuple(name for name in self.rebuilt.fit.design.formula.predictors if name not in given)

    @property
    def coefficients(self) -> tuple[Coefficient, ...]:
        if self.analysis and self.rebuilt:
            return self.rebuilt.stated
        return stated_coefficients(self.foreign) if self.foreign else ()

    @cached_property
    def fitting(self) -> tuple[Check, ...]:
        """On how the model was fitted, including the checks that passed."""
        if self.analysis:
            return self.analysis.fitting
        if (foreign := self.foreign) is None or foreign.linear is None:
            return ()
        found = (
            self._rebuilding[1] or check_convergence(foreign, self.rebuilt),
            check_intercept(foreign, None),
        )
        return (*found, *_coding(foreign, self.options.event))

    @cached_property
    def checks(self) -> Mapping[str, Check]:
        if self.analysis:
            usual = self.analysis.checks
            return {**usual, **{check.name: check for check in self._of_predictions(usual)}}
        checks = dict(self.examination.checks)
        linear = self.foreign and self.foreign.linear
        if linear and linear.class_weights is not None and (own := checks["calibration"]).verdict == "fail":
            checks["calibration"] = replace(own, summary=f"{own.summary} {CLASS_WEIGHTS}")
        found = [check for check in self.fitting if check.verdict not in ("pass", "skipped")]
        return {
            check.name: check
            for check in (*found, *checks.values(), *self._compared(not linear), *self.review.checks)
        }

    @property
    def failed(self) -> list[str]:
        return [name for name, check in self.checks.items() if check.verdict == "fail"]

    @property
    def recalibrates(self) -> bool:
        """Whether a recalibration is called for, and gains on rows that it has not seen."""
        check = self.checks.get("calibration")
        if not (self.analysis is None or self.analysis.distorted or self.tested) or not (
            check and check.verdict == "fail"
        ):
            return False
        # A flexible model's training rows say nothing of the calibration that new rows need.
        if self.foreign and not self.foreign.linear and not self.tested:
            return False
        found = self.examination.predictions.recalibration
        return bool(found and found.gain > 0)

    def _compared(self, flexible: bool) -> tuple[Check, ...]:
        return (check_held_out(self.held_out, flexible), check_shift(self.held_out)) if self.held_out else ()


def _coding(foreign: Foreign, meant: str | None) -> list[Check]:
    return [check_coding(foreign, meant)] if len(foreign.classes) == 2 else []


def opinion_of(case: Case) -> str:
    """Not fit, where no condition on its use could make up for a fault."""
    if set(case.failed) & set(DISQUALIFYING):
        return NOT_FIT
    is_doubted = any(map(calls_for_action, case.checks.values()))
    return CONDITIONAL if is_doubted or (case.examination.obstacle and not case.analysis) else FIT


def calls_for_action(check: Check) -> bool:
    """A failure, another population, or a response whose values may not be what they seem."""
    is_open = check.name == "shift" or (check.name == "response_type" and "effects" in check.harms)
    return check.verdict == "fail" or (check.verdict == "note" and is_open)
