"""What a report calls each check. A check declares its topic in its own file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from regreport.core.words import listing

_TOPICS: dict[str, Topic] = {}


@dataclass(frozen=True)
class Topic:
    name: str
    title: str
    cause: str  # completes "The checks found ..."
    plain: str = ""  # the failure, for a reader who knows no statistics
    symptom: str = ""  # opens the sentence for when another fault explains it
    no_refit: str = ""  # advice for when no refit repairs it
    short: str = ""  # in a list of checks; by default its name
    formal: str = ""  # in a methods paragraph; by default its name

    def __post_init__(self) -> None:
        _TOPICS[self.name] = self


def topic(name: str) -> Topic:
    return _TOPICS[name]


def check_names() -> tuple[str, ...]:
    """Of the checks whose files have been imported."""
    return tuple(_TOPICS)


def check_title(name: str) -> str:
    return topic(name).title


def causes_text(names: Iterable[str]) -> str:
    return listing(topic(name).cause for name in names)


def check_words(names: Iterable[str]) -> str:
    return listing((topic(name).short or name.replace("_", " ") for name in names), 10)


def formal_words(names: Iterable[str]) -> str:
    return listing((topic(name).formal or name.replace("_", " ") for name in names), 20)
