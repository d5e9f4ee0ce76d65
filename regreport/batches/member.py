"""One model of a batch: fitted, checked, and reduced to a row that can leave its process."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from regreport.analysis import Analysis
from regreport.batches.plan import Job, Loaded
from regreport.batches.shared_repair import Vote, vote_of
from regreport.core.errors import OptionError, RegreportError
from regreport.core.threads import one_thread
from regreport.core.words import listing
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.advice.robustness import Alternative, grave_faults
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import response_name
from regreport.inference.bands import is_cut_in_two
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.inference.focus import Focus
from regreport.inference.lead import Kind, Lead, asked_lead
from regreport.inference.pooling import fit_as_asked

NO_FIGURE = Figure("", None, None, math.nan, math.nan, math.nan, math.nan, math.nan)
# Robust errors, and a fit without the outliers, already show what these faults do to an answer.
TRIED_ANYWAY = {"constant_variance", "outliers"}


@dataclass(frozen=True)
class Member(Analysis):
    """Its repairs only show how far its answer can be trusted, so they are sought where they could."""

    @property
    def is_fixed(self) -> bool:
        return True

    @cached_property
    def recommended(self) -> None:
        return None

    @cached_property
    def lead(self) -> Lead:
        assert self.focus
        return asked_lead(self.view, self.focus, self.view, may_turn=False)

    def _alternatives(self) -> list[Alternative]:
        return super()._alternatives() if grave_faults(self.judgements) - TRIED_ANYWAY else []


@dataclass(frozen=True)
class Wording:
    text: str = ""
    caveats: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # about the data, or the fitting


@dataclass(frozen=True)
class Account:
    """What the story makes of a model."""

    rating: Literal["yes", "caution", "no"] = "no"
    why: str = ""  # it is not rated sound, in a sentence
    withheld: bool = True
    mean: str = ""  # what its estimates are changes in
    analyst: Wording = Wording()
    client: Wording = Wording()


@dataclass(frozen=True)
class Row:
    job: Job
    reason: str = ""  # that it has no fit, or none that compares with the others
    account: Account = Account()
    checks: tuple[Check, ...] = ()
    rows_used: int = 0
    kind: Kind = "test"
    figure: Figure = NO_FIGURE
    parts: tuple[Figure, ...] = ()  # the figure itself or, behind a test, the comparisons that it joins
    ratio: Figure | None = None  # the same effect on the scale of a model that multiplies
    by: str = ""  # where the figure is a difference of differences
    pairs: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # each comparison's two levels
    response: str = ""
    outcome: tuple[str, ...] = ()  # its family, then any classes
    spread: float = math.nan  # the response's standard deviation; NaN where the mean is a probability
    vote: Vote | None = field(default=None, compare=False)

    @property
    def rating(self) -> Literal["yes", "caution", "no"]:
        return self.account.rating

    @property
    def failed(self) -> list[str]:
        return [check.name for check in self.checks if check.verdict == "fail"]


Tell = Callable[[Analysis], Account]


def row_of(loaded: Loaded | Row, tell: Tell, subject: str | None = None) -> Row:
    """With a `subject` to call its response, it also says what repair it would get alone."""
    if isinstance(loaded, Row):
        return loaded
    try:
        return _row(loaded, tell, subject)
    except RegreportError as error:
        return Row(loaded.job, str(error))
    except Exception as error:  # which must cost no other model
        return Row(loaded.job, f"regreport itself failed on this model, with {error!r}. Please report that.")


@one_thread()
def _row(loaded: Loaded, tell: Tell, subject: str | None) -> Row:
    member = Member(fit_as_asked(loaded.dataset, loaded.formula, loaded.job.options))
    fit, lead = member.fit, member.lead
    if lead.by and lead.kind == "test":
        raise OptionError(
            f"A batch compares one number, and the effect of {lead.variable} by {listing(lead.by)} is not. "
            "Leave out --by, or give it a column with two levels and the focus one comparison."
        )
    account, focus = tell(member), lead.split if lead.by else lead.pooled
    kind, figure, parts, ratio = _numbers(fit, lead, focus)
    pairs = focus.pairs if focus else {}
    if pairs and not fit.options.contrast and is_cut_in_two(member.view, str(lead.variable)):
        pairs, named = {"high - low": ("low", "high")}, partial(replace, term="high - low")
        figure, parts, ratio = named(figure), tuple(map(named, parts)), ratio and named(ratio)
    return Row(
        loaded.job,
        "",
        account,
        tuple(member.checks.values()),
        fit.dataset.rows_used,
        kind,
        NO_FIGURE if account.withheld else figure,
        () if account.withheld else parts,
        None if account.withheld else ratio,
        listing(lead.by),
        pairs,
        response_name(fit),
        (fit.family.name, *fit.outcome.classes),
        _spread(fit),
        None if subject is None else _vote(member, subject),
    )


def _numbers(
    fit: Fit, lead: Lead, focus: Focus | None
) -> tuple[Kind, Figure, tuple[Figure, ...], Figure | None]:
    """Ordered classes have an answer for each class, and one odds ratio behind them all."""
    asked = focus.asked if focus else ()
    ratio = None if fit.design.change else lead.ratio  # where each period has its own
    if lead.kind != "test":
        return lead.kind, lead.figure, (lead.figure,), None if lead.kind == "ratio" else ratio
    return ("ratio", ratio, (ratio,), None) if ratio else ("test", lead.figure, asked, None)


def _vote(member: Member, subject: str) -> Vote:
    typed, chosen = member.fit.design.formula, member.advice and member.advice.chosen
    recipe = chosen.recipe if chosen else Recipe(typed)
    is_recoded = any(
        step.what == "levels" and step.names == (member.lead.variable,) for step in recipe.repairs
    )
    return vote_of(typed, Recipe(typed) if is_recoded else recipe, subject)


def _spread(fit: Fit) -> float:
    if fit.family.gives_chances or fit.outcome.trials:
        return math.nan
    return float(np.std(fit.outcome.original(fit.problem.sample.y), ddof=1))
