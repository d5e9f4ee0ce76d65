"""The models of a batch, and the rows of each, all from one opened table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from regreport.core.errors import FormulaError, OptionError, RegreportError
from regreport.core.limits import MAX_BATCH
from regreport.core.options import Options, flag
from regreport.data.dataset import Dataset, Roles
from regreport.data.loading import load_dataset
from regreport.data.read.contents import loose, stack_tables
from regreport.data.rows import MemoryRows
from regreport.data.source import Source
from regreport.design.braces import expand_braces, split_at
from regreport.design.expressions import unquote
from regreport.design.formula import Formula, names_in
from regreport.design.loading import prepared, roles_for
from regreport.design.subgroups import levels_in
from regreport.estimators.problem import make_problem
from regreport.families.base import Family
from regreport.families.events.base import TimeToEvent

MOST_HELD_CELLS = 30_000_000
MOST_HELD_ROWS = 250_000  # of a table whose typed rows are copied for each response
SHORTEST = 0.25  # of the whole table's horizon, that a level may bring it forward to
UNSUITED = {
    "select": "each model would keep other terms",
    "penalty": "a penalized fit has no p-values to adjust",
    "hypotheses": "its one question is the effect of --focus",
}


@dataclass(frozen=True)
class Job:
    term: str  # the response, or the level
    formula: str
    options: Options


@dataclass(frozen=True)
class Loaded:
    """A job in the table's own spelling, with its rows."""

    job: Job
    dataset: Dataset
    formula: Formula


def formulas_of(text: str, each: object, options: Options) -> list[str]:
    """Checked before any data is read."""
    if name := next((name for name in UNSUITED if name in options.given()), None):
        raise OptionError(f"{flag(name)} does not go with a batch, as {UNSUITED[name]}. Use it with fit.")
    if not isinstance(each, str | None):
        raise OptionError("each takes the name of a column. Put the values in the data first.")
    texts = list(dict.fromkeys(expand_braces(text, MAX_BATCH)))
    if len({tuple(split_at(own, "~")[1:]) for own in texts}) > 1:
        raise FormulaError(
            "The models of a batch share their predictors, so braces go left of the ~. To choose among "
            "predictors, use regreport compare."
        )
    if each is not None and (texts[1:] or options.where):
        raise OptionError(
            "--each takes one response and no --where. Run a batch for each response, or for each --where."
        )
    if each is None and not texts[1:]:
        raise OptionError('A batch needs several responses, as in "{a,b,c} ~ x", or --each COLUMN.')
    return texts


@dataclass
class Plan:
    source: Source
    texts: Sequence[str]
    each: str | None
    options: Options
    is_focus_assumed: bool = field(init=False)
    _whole: dict[Roles, Dataset] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        if self.each is not None:
            self.each = self.source.resolve(self.each)
            self.options = replace(self.options, where=f"{self.each}=")
        # One response is neither a predictor of another, nor a column that its model leaves out.
        responses = {loose(name) for text in self.texts for name in names_in(split_at(text, "~")[0])}
        aside = frozenset(name for name in self.source.columns if loose(name) in responses)
        self.source = replace(_read_once(self.source), set_aside=aside)
        self.is_focus_assumed = self.options.focus is None
        roles, formula, self.options = self._any_model()
        if self.each in (*roles.response, *roles.predictors):
            raise OptionError(
                f"{self.each} has one value in each model of --each {self.each}. Take it out of the formula."
            )
        if not formula.predictors:
            raise FormulaError("A batch compares the effect of one predictor, and the formula has none.")
        first = (formula.instrumented or formula.predictors)[0]
        self.options = replace(self.options, focus=self.options.focus or first)

    def _any_model(self) -> tuple[Roles, Formula, Options]:
        """A fault in one response is that model's alone, and one in all of them is the batch's."""
        for text in self.texts[1:]:
            with suppress(RegreportError):
                roles, (formula,), options = roles_for(self.source, [text], self.options)
                return roles, formula, options
        roles, (formula,), options = roles_for(self.source, self.texts[:1], self.options)
        return roles, formula, options

    @cached_property
    def jobs(self) -> list[Job]:
        if self.each is None:
            return [Job(_response_of(text), text, self.options) for text in self.texts]
        levels = levels_in(self.whole(Job("", self.texts[0], self.options)), self.each)
        if len(levels) < 2:
            raise OptionError(f"{self.each} has one value, so --each would give one model. Use fit.")
        jobs = [Job(own, self.texts[0], replace(self.options, where=f"{self.each}={own}")) for own in levels]
        return self._with_one_horizon(jobs)

    def _with_one_horizon(self, jobs: list[Job]) -> list[Job]:
        """A time to an event has the event and the horizon of the whole table. A level that ends sooner
        brings the horizon forward, unless it is very short."""
        if getattr(self._any_model()[1].response, "function", "") != "Surv":
            return jobs
        whole = self.family(Job("", self.texts[0], self.options), self.whole(jobs[0]))
        if not isinstance(whole, TimeToEvent):
            return jobs
        event: dict[str, Any] = {} if whole.status == 1 or self.options.event else {"event": whole.status}
        jobs = [replace(job, options=replace(job.options, **event)) for job in jobs]
        families = [] if self.options.horizon else map(self.family, jobs)
        sooner = (
            own.horizon for own in families if isinstance(own, TimeToEvent) and own.followed < whole.horizon
        )
        horizon = min((own for own in sooner if own >= SHORTEST * whole.horizon), default=whole.horizon)
        return [replace(job, options=replace(job.options, horizon=horizon)) for job in jobs]

    def family(self, job: Job, rows: Dataset | None = None) -> Family | None:
        """None if the model cannot be posed."""
        with suppress(RegreportError):
            _, (formula,), options = roles_for(self.source, [job.formula], job.options)
            options = replace(options, where=None)
            dataset = prepared(rows, [formula], options) if rows else self.load(job).dataset
            return make_problem(dataset, formula, options).family
        return None

    def whole(self, job: Job) -> Dataset:
        """Its rows, with those of every other level."""
        return self._rows(roles_for(self.source, [job.formula], job.options)[0])

    @property
    def is_held(self) -> bool:
        """Whether each model's rows are in memory, from where another process can be sent them."""
        table = self.source.contents.table
        is_local = table is not None and self.source.scheduler is None
        return is_local and (self.each is not None or len(table or ()) <= MOST_HELD_ROWS)

    def load(self, job: Job) -> Loaded:
        roles, (formula,), options = roles_for(self.source, [job.formula], job.options)
        dataset = prepared(self._rows(roles), [formula], options)
        return Loaded(Job(job.term, formula.portable, options), dataset, formula)

    def _rows(self, roles: Roles) -> Dataset:
        """The latest are kept, since every level needs the same."""
        if roles not in self._whole:
            dataset = load_dataset(self.source, roles, self.options.seed)
            self._whole = {roles: _in_memory(dataset) if self.is_held else dataset}
        return self._whole[roles]


def _response_of(text: str) -> str:
    left = split_at(text, "~")[0]
    return unquote(left) if left.startswith("`") and left.endswith("`") and left.count("`") == 2 else left


def _read_once(source: Source) -> Source:
    """A file that one fit would read in blocks is worth holding for many."""
    contents = source.contents
    if not contents.parts or source.scheduler or contents.rows * len(contents.names) > MOST_HELD_CELLS:
        return source
    blocks = [table for part in contents.parts for table in part.read(contents.names)]
    return replace(source, contents=replace(contents, table=stack_tables(blocks), parts=()))


def _in_memory(dataset: Dataset) -> Dataset:
    names, lost = list(dataset.sample.columns), dataset.incomplete
    return replace(
        dataset,
        rows=MemoryRows(list(dataset.rows.carrying(names))),
        incomplete=lost and MemoryRows(list(lost.carrying(names))),
    )
