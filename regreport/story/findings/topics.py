"""What a report calls each check. A check declares its topic in its own file."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from regreport.core.document import Part
from regreport.core.words import listing
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check

Figures = Sequence[Part | None]
_TOPICS: dict[tuple[str, str], Topic] = {}


@dataclass(frozen=True)
class Topic:
    name: str
    title: str
    cause: str  # completes "The checks found ..."
    # For a reader who knows no statistics: the failure, and a note that harms a rating.
    plain: str | Callable[[Evidence, Check], str] = ""
    doubt: str | Callable[[Evidence, Check], str] = ""
    symptom: str = ""  # opens the sentence for when another fault explains it
    no_refit: str = ""  # advice for when no refit repairs it
    short: str = ""  # in a list of checks; by default its name
    formal: str = ""  # in a methods paragraph; by default its name
    # A sentence for each fact: fixed, or made from the evidence and the fact's details.
    says: Mapping[str, str | Callable[..., str]] = field(default_factory=dict)
    # From the evidence, the check's own finding, and every check's.
    figures: Callable[[Evidence, Check, Mapping[str, Check]], Figures] = lambda *_: ()
    # The failure in a clause that names its variables; empty where `cause` must do.
    brief: Callable[[Evidence, Check], str] = lambda *_: ""
    target: str = ""  # of the estimators for which it takes the usual topic's place

    def __post_init__(self) -> None:
        _TOPICS[self.name, self.target] = self


def topic(name: str, evidence: Evidence | None = None) -> Topic:
    return _TOPICS.get((name, evidence.fit.estimator.target if evidence else "")) or _TOPICS[name, ""]


def check_names() -> tuple[str, ...]:
    """Of the checks whose files have been imported."""
    return tuple(name for name, target in _TOPICS if not target)


def check_title(name: str) -> str:
    return topic(name).title


def causes_text(names: Iterable[str]) -> str:
    return listing(topic(name).cause for name in names)


def left_sentence(names: Sequence[str], before: Collection[str]) -> str:
    """Of the checks that a repaired model fails, given those that failed before the repair."""
    old, new = (causes_text(name for name in names if (name in before) == was) for was in (True, False))
    return f"It {', and '.join(filter(None, [old and f'still shows {old}', new and f'now shows {new}']))}."


def check_words(names: Iterable[str]) -> str:
    return listing((topic(name).short or name.replace("_", " ") for name in names), 10)


def formal_words(names: Iterable[str]) -> str:
    return listing((topic(name).formal or name.replace("_", " ") for name in names), 20)
