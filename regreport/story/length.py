"""Keeps an analyst's page short by folding what is least needed. Nothing is taken out."""

from collections.abc import Sequence
from dataclasses import replace

from regreport.core.document import (
    Bullets,
    Chart,
    Code,
    Columns,
    Facts,
    Findings,
    Paragraph,
    Part,
    Section,
    Table,
    walk_parts,
)

MOST_WORDS = 1_750
LABELS = 20  # the words on a panel's axes and legend
# The beginnings of the keys of the sections that may be folded, in turn.
SPARED_FIRST = (
    "curve",
    "unusual",
    "classification",
    "data",
    "probabilities",
    "ratios",
    "typed-check-",
    "check-",
    "holds-up",
    "breakdown",
    "estimates",
    "since",
    "penalty",
)


def shortened(sections: Sequence[Section]) -> list[Section]:
    """Of the checks that a model fails, the first stays in view."""
    keys = [part.key for part in walk_parts(sections) if isinstance(part, Section) and not part.folded]
    spared: list[str] = []
    for start in SPARED_FIRST:
        own = [key for key in keys if key.startswith(start)]
        spared += reversed(own[1:] if start.endswith("check-") else own)
    kept = list(sections)
    for key in spared:
        if sum(map(open_words, kept)) > MOST_WORDS:
            kept = [_folding(section, key) for section in kept]
    return kept


def _folding(section: Section, key: str) -> Section:
    if section.key == key:
        return replace(section, folded=True)
    return replace(section, parts=[_folding(p, key) if isinstance(p, Section) else p for p in section.parts])


def open_words(part: Part) -> int:
    """Those that a reader sees without unfolding anything."""
    match part:
        case Section():
            return _count(part.title, part.verdict or "") + (
                1 if part.folded else sum(map(open_words, part.parts))
            )
        case Columns():
            return sum(map(open_words, (*part.left, *part.right)))
        case Paragraph() | Code():
            return _count(part.text)
        case Bullets():
            return _count(part.title, *part.items)
        case Facts():
            return sum(_count(fact.label, fact.value, fact.detail) for fact in part.items)
        case Findings():
            return _count(part.title) + sum(_count(f.word or f.verdict, f.title, f.text) for f in part.items)
        case Table():
            return _count(part.title, part.note, *part.header) + sum(_count(*row) for row in part.rows)
        case Chart():
            return _count(part.title, part.look_for, part.shows) + LABELS * (1 + len(part.panels))
    return 0


def _count(*texts: str) -> int:
    return sum(len(text.split()) for text in texts)
