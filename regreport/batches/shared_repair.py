"""The one repair that all the models get, from what each would be given alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from regreport.batches.plan import Job
from regreport.design.braces import split_at
from regreport.design.expressions import WRAPPERS, spell
from regreport.design.formula import Formula
from regreport.diagnostics.advice.errors import with_sandwich
from regreport.diagnostics.advice.recipe import Recipe, Repair

OF_SCALE = ("transform", "family", "link", "firth")


@dataclass(frozen=True)
class Change:
    """Steps, written so that they apply to any response."""

    steps: tuple[Repair, ...] = ()
    around: tuple[str, str] = ("", "")  # what stands before and after the response
    terms: str | None = None  # the new right-hand side
    is_private: bool = False  # whether it rests on a limit or a status that is one response's own

    def __add__(self, later: "Change") -> "Change":
        return Change((*self.steps, *later.steps), max(self.around, later.around), later.terms or self.terms)

    def applied(self, job: Job) -> Job:
        if not self.steps:
            return job
        left, right = split_at(job.formula, "~")
        changes = {name: value for step in self.steps for name, value in step.options}
        # A repair's own errors take the place of the bootstrap's.
        options = replace(job.options, bootstrap=None, **changes) if changes else job.options
        return Job(job.term, f"{left.join(self.around)} ~ {self.terms or right}", options)

    @property
    def aims(self) -> set[tuple[str, ...]]:
        """The variables whose terms it changes, and the kinds of its other steps."""
        aims: set[tuple[str, ...]] = set()
        for step in self.steps:
            if step.kind in OF_SCALE or step.options:
                aims.add(("", "scale" if step.kind in OF_SCALE else step.kind))
            elif step.what in ("logs", "roots", "strata", "periods"):  # the last name of periods is a time
                aims |= {(name,) for name in step.names[: -1 if step.what == "periods" else None]}
            else:
                aims.add(tuple(sorted(step.names)))
        return aims


@dataclass(frozen=True)
class Vote:
    """What one model asks for at each stage."""

    scale: Change
    terms: Change
    errors: Change


def vote_of(typed: Formula, recipe: Recipe, subject: str) -> Vote:
    """`subject` is what phrases are to call the response."""
    before, _, after = spell(recipe.formula.response).rpartition(spell(typed.response))
    if any(f"{wrapper}(" in before for wrapper in WRAPPERS):
        return Vote(Change(recipe.repairs, is_private=True), Change(), Change())
    scale = [
        replace(step, names=(subject, *step.names[1:])) if step.kind == "transform" else step
        for step in recipe.repairs
        if step.kind in OF_SCALE
    ]
    later = [step for step in recipe.repairs if step.kind not in OF_SCALE]
    right, on_scale = split_at(recipe.formula.expanded, "~")[1], Change(tuple(scale), (before, after))
    if any(step.kind == "did" for step in later):  # whose terms and options stand or fall together
        return Vote(on_scale, Change(), Change(tuple(later), terms=right))
    terms = tuple(step for step in later if not step.options)
    # Weights found for one model would not suit another. Robust errors suit them all.
    errors = (with_sandwich(recipe).repairs[-1] if s.kind == "variance" else s for s in later if s.options)
    return Vote(on_scale, Change(terms, terms=right if terms else None), Change(tuple(dict.fromkeys(errors))))


def shared_repairs(votes: Sequence[Vote]) -> Iterator[Change]:
    """The one to try first, then what is left if some model cannot take its scale, its terms or its errors.
    Later stages are decided by the models that agree on the scale, since terms found on one scale say
    nothing of another."""
    scale = _agreed([vote.scale for vote in votes])
    found = []
    for own in dict.fromkeys([scale, Change()]):
        voters = [vote for vote in votes if vote.scale == own]
        terms, errors = _agreed([vote.terms for vote in voters]), _errors([vote.errors for vote in voters])
        is_few = 2 * len(voters) <= len(votes) and own != scale
        found += [] if is_few else [own + terms + errors, own + errors, own]
    yield from dict.fromkeys([*found, Change()])


def _agreed(asked: Sequence[Change]) -> Change:
    """The commonest, then the simplest, of the changes that touch only what most models would change."""
    support = Counter(aim for change in asked for aim in change.aims)
    shared = (change for change in asked if change.steps and not change.is_private)
    counts = Counter(c for c in shared if all(2 * support[aim] > len(asked) for aim in c.aims))
    return max(counts, key=lambda change: (counts[change], -len(change.steps)), default=Change())


def _errors(asked: Sequence[Change]) -> Change:
    """Other standard errors move no estimate and are valid where they are not needed, so one model's need
    is enough. Those that allow for tied rows allow for an uneven spread too."""
    agreed, plain = _agreed(asked), Counter(c for c in asked if c.aims == {("", "errors")})
    if agreed.steps and agreed not in plain:
        return agreed
    return max(plain, key=lambda change: (bool(change.steps[0].names), plain[change]), default=Change())
