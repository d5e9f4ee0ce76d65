"""The pipeline: fit, check, repair. Each stage runs when it is first asked for."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property

from regreport.core.errors import DataError
from regreport.data.dataset import Dataset
from regreport.diagnostics.advice.choice import Advice, advise
from regreport.diagnostics.advice.refits import Refit
from regreport.diagnostics.advice.robustness import (
    Alternative,
    Variant,
    grave_faults,
    variants_of,
    without_codes,
)
from regreport.diagnostics.checks.catalogue import judge, judge_all_rows
from regreport.diagnostics.checks.judgement import Judgements
from regreport.diagnostics.checks.response import unfinished
from regreport.diagnostics.checks.unused_columns import noted_sign_change
from regreport.diagnostics.designs.event_study import EventStudy, Step
from regreport.diagnostics.designs.strength import Strength
from regreport.diagnostics.events.durations import status_column
from regreport.diagnostics.evidence import Evidence, evidence_for
from regreport.diagnostics.findings import Check, Repairs, Trust
from regreport.diagnostics.measures.box_cox import BoxCox, box_cox
from regreport.diagnostics.measures.confounding import Confounding, confounding_of
from regreport.diagnostics.measures.cross_check import CrossCheck, cross_check
from regreport.diagnostics.measures.influence import Influence, measure_influence
from regreport.diagnostics.measures.sign_change import SignChange
from regreport.diagnostics.measures.textbook import Test, textbook_tests
from regreport.estimators.selection import Selection
from regreport.inference.breakdown import Breakdown, breakdown_of
from regreport.inference.effects import Effect, Move, effects, mean_moves
from regreport.inference.events.contrasts import Survival, survival_by
from regreport.inference.fit import Fit
from regreport.inference.focus import Focus, focus_of
from regreport.inference.held_out import FinalTest, final_test
from regreport.inference.hypotheses import Hypothesis, hypothesis_tests, with_hypotheses_of
from regreport.inference.lead import Lead, asked_lead, picked_lead
from regreport.inference.quantities import in_quantities
from regreport.inference.term_tests import AnovaRow, TermTest, anova, term_tests
from regreport.story.findings.checks import checks_of
from regreport.story.findings.repairs import repairs_of
from regreport.story.findings.trust import bearing_on, rate_answer, rate_trust


@dataclass(frozen=True)
class Analysis:
    fit: Fit
    path: str | None = None  # of the data, as a command must give it; None for a table in memory
    reading: tuple[str, ...] = ()  # the command's options for reading it
    fetch: str = field(default="", kw_only=True)  # a command that saves the data there, if the user lacks it
    selection: Selection | None = field(default=None, kw_only=True)
    test_rows: Dataset | None = field(default=None, kw_only=True)
    origin: "Analysis | None" = field(default=None, kw_only=True)  # the model as typed, if this repairs it

    @cached_property
    def test(self) -> FinalTest | None:
        return None if self.test_rows is None else final_test(self.fit, self.test_rows)

    @cached_property
    def anova(self) -> tuple[AnovaRow, ...]:
        return anova(self.fit)

    @cached_property
    def evidence(self) -> Evidence:
        return evidence_for(self.fit)

    @cached_property
    def judgements(self) -> Judgements:
        return judge(self.evidence)

    @cached_property
    def checks(self) -> Mapping[str, Check]:
        return checks_of(self.evidence, self.judgements)

    @property
    def failed(self) -> tuple[str, ...]:
        return tuple(name for name, check in self.checks.items() if check.verdict == "fail")

    @cached_property
    def trust(self) -> tuple[Trust, ...]:
        """With a focus, the first two ratings are of its effect."""
        return self.answer_trust if self.focus else rate_trust(self.fit, self.checks)

    @cached_property
    def answer_checks(self) -> Mapping[str, Check]:
        return bearing_on(self.view, self.checks, self.variants, self.lead)

    @cached_property
    def answer_trust(self) -> tuple[Trust, ...]:
        return rate_answer(self.fit, self.answer_checks, self.variants)

    @cached_property
    def view(self) -> Fit:
        """The fit that effects are taken from, in which a term such as `I(a / b)` is one predictor."""
        return in_quantities(self.fit)

    @cached_property
    def focus(self) -> Focus | None:
        fit, name = self.view, self.fit.options.focus
        return (
            focus_of(fit, name, fit.options.by, tukey=True) if name in fit.design.formula.predictors else None
        )

    @cached_property
    def lead(self) -> Lead:
        typed = self.typed.view
        if self.focus:
            return asked_lead(self.view, self.focus, typed)
        return picked_lead(self.view, self.term_tests, self.effects, typed)

    @cached_property
    def breakdown(self) -> Breakdown | None:
        return breakdown_of(self.view, self.lead)

    @cached_property
    def survival(self) -> Survival | None:
        """Of a time to an event, by the variable that leads."""
        variable, focus = self.lead.variable, self.lead.pooled
        if variable is None or self.fit.family.kind != "events" or self.fit.stopped_short:
            return None
        return survival_by(
            self.view, variable, focus.pairs[focus.contrast] if focus and focus.contrast else ()
        )

    @cached_property
    def sign_change(self) -> SignChange | None:
        return noted_sign_change(self.judgements)

    @cached_property
    def variants(self) -> list[Variant]:
        name = "as recommended" if self.origin else "as asked"
        others = self._alternatives() if self.focus else []
        return variants_of(name, self.fit, self.evidence, self.judgements, self.lead, others)

    def _alternatives(self) -> list[Alternative]:
        """The repairs, and the model as typed, that have no grave fault but this model's own."""
        typed, own = self.typed, grave_faults(self.judgements)
        where = "in the model as typed with" if self.origin else "with"
        found = [
            Alternative(
                f"As typed, with {remedy.phrase}" if self.origin else remedy.title,
                f"{where} {remedy.phrase}",
                remedy.fit,
                remedy.clears,
            )
            for remedy in typed.repairs.remedies
            if remedy.faults is not None
            and remedy.faults <= own
            # Its own recipe, on the typed model's imputations, would differ by their noise alone.
            and not (self.origin and self.fit.draws and remedy is typed.repairs.chosen)
        ]
        if self.origin and grave_faults(typed.judgements) <= own:
            found.append(Alternative("As typed", "in the model as typed", typed.evidence.on_sample))
        # Imputing or not is an analysis of its own, which would else be counted with every other.
        return [other for other in found if other.fit.options.impute == self.fit.options.impute]

    @cached_property
    def without_codes(self) -> Fit | None:
        return without_codes(self.evidence, self.judgements)

    @cached_property
    def confounding(self) -> Confounding:
        if not self.focus:
            return Confounding()
        return confounding_of(self.view, self.focus if self.lead.by else self.lead.pooled or self.focus)

    @cached_property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return hypothesis_tests(self.fit)

    @cached_property
    def advice(self) -> Advice | None:
        return advise(self.evidence, self.judgements)

    @cached_property
    def repairs(self) -> Repairs:
        return repairs_of(self.advice)

    @cached_property
    def recommended(self) -> "Analysis | None":
        if not (found := self.repairs.recommended):
            return None
        fit = with_hypotheses_of(self.fit, found.fit) if self.fit.options.hypotheses else found.fit
        kept = {each.name: getattr(self, each.name) for each in fields(Analysis)}
        return Recommended(**{**kept, "fit": fit, "origin": self})

    @property
    def is_fixed(self) -> bool:
        """Whether no repair may replace the model."""
        return self.fit.options.prespecified

    @property
    def typed(self) -> "Analysis":
        """The model as the user typed it, which may be this one."""
        return self.origin or self

    @property
    def best(self) -> "Analysis":
        """The model that gives the answer, and that the report is about."""
        return self.recommended or self

    @cached_property
    def influence(self) -> Influence:
        return self.evidence.influence

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        return self.view.once(effects)

    @cached_property
    def moves(self) -> list[Move]:
        return mean_moves(self.view, self.effects)

    @cached_property
    def term_tests(self) -> tuple[TermTest, ...]:
        return term_tests(self.fit)

    @cached_property
    def tests(self) -> Mapping[str, Test]:
        if self.fit.design.formula.instruments:
            return self.strength.tests
        return textbook_tests(self.fit.single, self.influence)

    @property
    def strength(self) -> Strength:
        return self.on_all_rows.strength

    @property
    def study(self) -> EventStudy:
        return self.on_all_rows.study

    @property
    def event_study(self) -> tuple[Step, ...]:
        return self.study.steps if self.fit.panel else ()

    @cached_property
    def on_all_rows(self) -> Evidence:
        """For what a sample would understate, such as the strength of instruments."""
        return evidence_for(self.fit) if self.origin and self.fit.dataset.sampled else self.evidence

    @cached_property
    def box_cox(self) -> BoxCox | None:
        return box_cox(self.fit.single)

    @property
    def inflation(self) -> Mapping[str, float]:
        return self.evidence.inflation

    @cached_property
    def cross_check(self) -> CrossCheck:
        return cross_check(self.fit.single)


@dataclass(frozen=True)
class Recommended(Analysis):
    """It was judged when it was chosen, on the sample, and starts no further search."""

    @property
    def _chosen(self) -> Refit:
        assert self.origin and self.origin.advice and self.origin.advice.chosen
        return self.origin.advice.chosen

    @cached_property
    def evidence(self) -> Evidence:
        return self._chosen.evidence

    @cached_property
    def judgements(self) -> Judgements:
        """No repair settles whether durations had ended, though another family's checks do not ask."""
        assert self.origin
        own, typed = self._chosen.judgements, self.origin.judgements.get("response_type")
        if self.fit.dataset.sampled:
            own = {name: judge_all_rows(name, self.on_all_rows) or found for name, found in own.items()}
        if typed and "response_type" not in own and (status := status_column(self.origin.fit)):
            return {"response_type": unfinished(status), **own}
        return own

    @cached_property
    def advice(self) -> Advice | None:
        return None

    @cached_property
    def influence(self) -> Influence:
        return measure_influence(self.fit.single) if self.fit.dataset.sampled else self.evidence.influence

    @cached_property
    def test(self) -> FinalTest | None:
        """None where the test rows lack a column that a repair added, or have no logarithm."""
        if self.test_rows is None or self.fit.design.groups:
            return None
        if set(self.fit.design.inputs) <= set(self.test_rows.sample):
            with suppress(DataError):
                return final_test(self.fit, self.test_rows)
        return None
