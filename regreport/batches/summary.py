"""The rows of a batch together: which compare, their adjusted p-values, and whether the groups differ."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from regreport.batches.member import NO_FIGURE, Row, Tell
from regreport.batches.plan import Job, Plan
from regreport.batches.running import Run, Runner
from regreport.core.errors import DataError
from regreport.core.options import Options
from regreport.core.words import listing
from regreport.design.braces import split_at
from regreport.inference.figures import Figure
from regreport.inference.hypotheses import Hypothesis
from regreport.inference.several import alike, holm, reading_of


@dataclass(frozen=True)
class Summary:
    data: str
    formula: str  # as it was typed
    each: str | None
    options: Options
    is_focus_assumed: bool
    run: Run
    rows: Sequence[Row]
    shared_unit: str | None  # a declared group that has rows at several levels of `each`

    @cached_property
    def fitted(self) -> list[Row]:
        return [row for row in self.rows if not row.reason]

    @property
    def fitted_formula(self) -> str:
        """With the repair that all were given."""
        left, repair = split_at(self.formula, "~")[0], self.run.repair
        return f"{left.join(repair.around)} ~ {split_at(self.fitted[0].job.formula, '~')[1]}"

    @cached_property
    def adjusted(self) -> dict[str, float]:
        chances = holm([row.figure.p_value for row in self.rows])
        return {row.job.term: chance for row, chance in zip(self.rows, chances, strict=True)}

    @property
    def subject(self) -> str:
        """What each row estimates."""
        by = self.fitted[0].by
        return f"interaction of {self.options.focus} with {by}" if by else f"effect of {self.options.focus}"

    @cached_property
    def pairs(self) -> dict[str, tuple[str, str]]:
        return {term: pair for row in self.rows for term, pair in row.pairs.items()}

    @cached_property
    def clear(self) -> list[Row]:
        return [row for row in self.rows if self.adjusted[row.job.term] < self.options.alpha]

    @cached_property
    def heterogeneity(self) -> Hypothesis | None:
        """With several comparisons in each group, it is the clearest one's test, times their number."""
        return self._alike(part for row in self.rows for part in row.parts)

    @cached_property
    def reliable_heterogeneity(self) -> Hypothesis | None:
        return self._alike(part for row in self.rows if row.rating != "no" for part in row.parts)

    @cached_property
    def ratio_heterogeneity(self) -> Hypothesis | None:
        """Where a model multiplies, equal ratios are unequal differences."""
        return self._alike(row.ratio for row in self.rows if row.ratio)

    def _alike(self, figures: Iterable[Figure]) -> Hypothesis | None:
        if self.each is None:
            return None
        groups: dict[object, list[Figure]] = {}
        for figure in figures:
            groups.setdefault((figure.key, figure.kind), []).append(figure)
        level, tests = self.options.level, []
        for own in groups.values():
            readings = [
                reading_of(f.estimate, f.std_error, f.conf_low, f.conf_high, level, bool(f.kind)) for f in own
            ]
            if math.isfinite((test := alike(own[0].kind or own[0].term, readings)).p_value):
                tests.append(test)
        best = min(tests, key=lambda test: test.p_value, default=None)
        return best and replace(best, p_value=min(best.p_value * len(tests), 1))


def run_batch(plan: Plan, formula: str, tell: Tell) -> Summary:
    run = Runner(plan, tell).run()
    if all(row.reason for row in run.rows):
        first = run.rows[0]
        raise DataError(
            f"None of the {len(run.rows):,} models can be fitted. For {first.job.term}: {first.reason}"
        )
    options = plan.options if plan.each is None else replace(plan.options, where=None)
    rows = _comparable(_as_tests(run.rows), plan.each is not None)
    return Summary(
        plan.source.name,
        formula,
        plan.each,
        options,
        plan.is_focus_assumed,
        run,
        rows,
        _shared_unit(plan, next(row.job for row in rows if not row.reason)),
    )


def _as_tests(rows: Sequence[Row]) -> Sequence[Row]:
    """Where the models hold different levels of the focus, each can still test that its own are alike."""
    compared = [row for row in rows if row.pairs and row.parts and not row.figure.by]
    if len({frozenset(part.term for part in row.parts) for row in compared}) < 2:
        return rows
    return [
        replace(row, kind="test", figure=replace(NO_FIGURE, p_value=row.figure.p_value), ratio=None)
        if row in compared
        else row
        for row in rows
    ]


def _comparable(rows: Sequence[Row], has_one_response: bool) -> list[Row]:
    """A model whose rows lack a value or a class answers another question, so it is set apart."""

    def question(row: Row) -> tuple[str, ...]:
        what = "a comparison of levels of the focus" if row.pairs else "a slope"
        what = f"{row.figure.term} for {row.by} {row.figure.by}" if row.by else what
        family, *classes = row.outcome
        model = f"a {family} model" + (f" of {listing(classes, 12)}" if classes else "")
        return what, model if has_one_response else ""

    answering = [row for row in rows if row.parts]
    counts = Counter(map(question, answering))
    if len(counts) < 2:
        return list(rows)
    usual = question(max(answering, key=lambda row: (counts[question(row)], len(row.parts), row.rows_used)))

    def judged(row: Row) -> Row:
        if not row.parts or question(row) == usual:
            return row
        own, other = next(pair for pair in zip(question(row), usual, strict=True) if pair[0] != pair[1])
        return Row(row.job, f"It cannot be compared: its rows give {own}, and the others' give {other}.")

    return list(map(judged, rows))


def _shared_unit(plan: Plan, job: Job) -> str | None:
    if plan.each is None:
        return None
    whole = plan.whole(job)
    roles, sample = whole.roles, whole.sample
    units = (roles.cluster, roles.second_cluster, *plan.load(job).formula.grouped_by)
    return next(
        (
            name
            for name in units
            if name and sample.groupby(name, observed=True)[plan.each].nunique().max() > 1
        ),
        None,
    )
