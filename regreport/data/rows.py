"""Blocks of rows, and the one way to compute over them: summarize each block and merge."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Generic, TypeVar

B = TypeVar("B")
C = TypeVar("C")
S = TypeVar("S")


class Rows(ABC, Generic[B]):
    """An ordered sequence of at least one block. A block may be empty."""

    @abstractmethod
    def __iter__(self) -> Iterator[B]:
        """The blocks in order, for output that has one line per row."""

    @abstractmethod
    def map(self, convert: Callable[[B], C]) -> "Rows[C]":
        """The same blocks, each converted."""

    def reduce(self, summarize: Callable[[B], S], merge: Callable[[S, S], S]) -> S:
        """One pass. `merge(earlier, later)` must be associative, and must not change its arguments."""
        return reduce(merge, map(summarize, self))


class MemoryRows(Rows[B]):
    """Blocks that are few enough to keep, converted once."""

    def __init__(self, blocks: Sequence[B]) -> None:
        self._blocks = blocks

    def __iter__(self) -> Iterator[B]:
        return iter(self._blocks)

    def map(self, convert: Callable[[B], C]) -> "MemoryRows[C]":
        return MemoryRows([convert(block) for block in self._blocks])
