"""Fit every model of a plan, with one repair for all or none, on as many cores as pay."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from regreport.batches.member import Row, Tell, row_of
from regreport.batches.plan import Job, Loaded, Plan
from regreport.batches.shared_repair import OF_SCALE, Change, shared_repairs
from regreport.core.errors import RegreportError
from regreport.data.progress import tracked
from regreport.design.braces import split_at

PANEL = 12  # the models, evenly spaced, whose repairs decide the batch's
WORTH_SHARING = 8.0  # seconds of work left; starting a process takes about two


@dataclass(frozen=True)
class Run:
    rows: Sequence[Row]
    repair: Change
    asked: int  # models that were asked what they would get alone
    wanting: int  # those of them that would get a repair
    refused: tuple[Change, Row] | None  # a repair that was given up, and a model that could not take it


class Runner:
    def __init__(self, plan: Plan, tell: Tell) -> None:
        self.plan, self.tell = plan, tell
        self._seconds: list[float] = []
        self._is_shared = self._is_stopped = False

    def run(self) -> Run:
        jobs = self.plan.jobs
        size = 0 if self.plan.options.prespecified else min(PANEL, len(jobs))
        panel = [jobs[place] for place in np.linspace(0, len(jobs) - 1, size).round().astype(int)]
        subject = "each response" if self.plan.each is None else split_at(jobs[0].formula, "~")[0].strip("`")
        typed = {row.job.term: row for row in self._rows(panel, Change(), "Choosing a repair", subject)}
        votes = [row.vote for row in typed.values() if row.vote]
        wanting = sum(bool((vote.scale + vote.terms + vote.errors).steps) for vote in votes)
        refused = None
        for repair in shared_repairs(votes):
            if repair.steps and (obstacle := self._other_kind(repair, typed)) is None:
                if not isinstance(found := self._repaired(repair, typed), Row):
                    return Run(found, repair, len(votes), wanting, refused)
                obstacle = found
            if repair.steps and obstacle:
                refused = refused or (repair, obstacle)
        rest = [job for job in jobs if job.term not in typed]
        typed |= {row.job.term: row for row in self._rows(rest, Change(), "Fitting")}
        return Run([typed[job.term] for job in jobs], Change(), len(votes), wanting, refused)

    def _other_kind(self, repair: Change, typed: dict[str, Row]) -> Row | None:
        """A scale that suits counts could be fitted to a yes/no response too, and would be wrong there."""
        if self.plan.each is not None or not any(step.kind in OF_SCALE for step in repair.steps):
            return None
        family = next(row.outcome[0] for row in typed.values() if row.vote and row.vote.scale.steps)
        for job in self.plan.jobs:
            if (own := self.plan.family(job)) and own.name != family:
                return Row(job, f"Its response is {own.name}, not {family}.")
        return None

    def _repaired(self, repair: Change, typed: dict[str, Row]) -> list[Row] | Row:
        """Every row, or the first that the repair costs its answer."""
        rows, obstacle = [], None
        for row, job in zip(self._rows(self.plan.jobs, repair, "Fitting"), self.plan.jobs, strict=False):
            rows.append(row)
            if not obstacle and not row.figure.p_value >= 0:
                before = typed.get(job.term) or row_of(self._loaded(job, Change()), self.tell)
                if before.figure.p_value >= 0:
                    reason = row.reason or "It would have no estimate, or no standard error."
                    obstacle, self._is_stopped = replace(row, reason=reason), True
        self._is_stopped = False
        return obstacle or rows

    def _loaded(self, job: Job, repair: Change) -> Loaded | Row:
        try:
            return self.plan.load(repair.applied(job))
        except RegreportError as error:
            return Row(job, str(error))

    def _rows(
        self, jobs: Sequence[Job], repair: Change, doing: str, subject: str | None = None
    ) -> Iterator[Row]:
        return tracked(self._computed(jobs, repair, subject), len(jobs), doing, lambda _: 1)

    def _computed(self, jobs: Sequence[Job], repair: Change, subject: str | None) -> Iterator[Row]:
        """Here, until what is left would repay other processes. No number depends on where it ran."""
        waiting = takewhile(lambda _: not self._is_stopped, jobs)
        while not self._is_shared and (job := next(waiting, None)):
            started = time.monotonic()
            row = row_of(self._loaded(job, repair), self.tell, subject)
            self._seconds.append(time.monotonic() - started)
            left = len(self.plan.jobs) - 1 - jobs.index(job)
            # The first model also pays for imports.
            pace = float(np.median(self._seconds[1:] or [self._seconds[0] - 1]))
            self._is_shared = self.plan.is_held and left > 1 and pace * left > WORTH_SHARING
            yield row
        if self._is_shared:
            from joblib import Parallel, delayed

            tasks = (delayed(row_of)(self._loaded(job, repair), self.tell, subject) for job in waiting)
            with closing(Parallel(-1, return_as="generator", batch_size=1, max_nbytes=None)(tasks)) as rows:
                yield from rows
