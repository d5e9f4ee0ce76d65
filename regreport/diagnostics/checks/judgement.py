"""A verdict with the facts behind it, and no words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from regreport.core.document import Verdict
from regreport.diagnostics.findings import Aspect


@dataclass(frozen=True)
class Fact:
    what: str  # the story has a sentence for each
    details: Mapping[str, Any]


def fact(what: str, **details: Any) -> Fact:
    return Fact(what, details)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    facts: Sequence[Fact]
    terms: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()  # 1-based, as read
    harms: tuple[Aspect, ...] = ()
    explained_by: str | None = None


Judgements = Mapping[str, Judgement]


def plainly(verdict: Verdict, what: str, **details: Any) -> Judgement:
    return Judgement(verdict, [Fact(what, details)])


def merged(parts: Sequence[Judgement]) -> Judgement:
    """Failures first."""
    failed = [part for part in parts if part.verdict == "fail"]
    return Judgement(
        "fail" if failed else "note",
        [seen for part in sorted(parts, key=lambda part: part.verdict != "fail") for seen in part.facts],
        tuple(dict.fromkeys(term for part in failed or parts for term in part.terms)),
        tuple(sorted({row for part in parts for row in part.rows})),
        tuple(dict.fromkeys(harm for part in parts for harm in part.harms)),
    )


def failures(judgements: Judgements) -> list[str]:
    return [name for name, found in judgements.items() if found.verdict == "fail"]
