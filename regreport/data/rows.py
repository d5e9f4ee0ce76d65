"""Blocks of rows, and the one way to compute over them: summarize each block and merge."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Generic, TypeVar

B = TypeVar("B")
C = TypeVar("C")
S = TypeVar("S")
THREADS = 2


@dataclass(frozen=True)
class Reduction(Generic[B, S]):
    """The arguments of `Rows.reduce`, kept so that several can share a pass."""

    summarize: Callable[[B], S]
    merge: Callable[[S, S], S]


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

    def flat_map(self, convert: Callable[[B], Iterable[C]]) -> "Rows[C]":
        return LazyRows(lambda: (piece for block in self for piece in convert(block)))

    def carrying(self, names: Collection[str]) -> "Rows[B]":
        """The same rows, sure to hold these of the sample's columns."""
        return self

    def reduce_all(self, reductions: Sequence[Reduction[B, Any]]) -> list[Any]:
        """One pass for all of them."""
        return self.reduce(
            lambda block: [each.summarize(block) for each in reductions],
            lambda earlier, later: [
                each.merge(*pair) for each, *pair in zip(reductions, earlier, later, strict=True)
            ],
        )


class MemoryRows(Rows[B]):
    """Blocks that are few enough to keep, converted once."""

    def __init__(self, blocks: Sequence[B]) -> None:
        self._blocks = blocks

    def __iter__(self) -> Iterator[B]:
        return iter(self._blocks)

    def map(self, convert: Callable[[B], C]) -> "MemoryRows[C]":
        return MemoryRows([convert(block) for block in self._blocks])


class LazyRows(Rows[B]):
    """Blocks that are made afresh on each pass, so that only a few are held at a time."""

    def __init__(self, generate: Callable[[], Iterable[B]]) -> None:
        self._generate = generate

    def __iter__(self) -> Iterator[B]:
        return iter(self._generate())

    def map(self, convert: Callable[[B], C]) -> "LazyRows[C]":
        return _ConvertedRows(self, convert)

    def reduce(self, summarize: Callable[[B], S], merge: Callable[[S, S], S]) -> S:
        """Blocks are summarized on other threads while the next one is read. They merge in order."""
        with ThreadPoolExecutor(THREADS) as pool:

            def summaries() -> Iterator[S]:
                pending: deque[Future[S]] = deque()
                for block in self:
                    pending.append(pool.submit(summarize, block))
                    if len(pending) > THREADS:
                        yield pending.popleft().result()
                yield from (future.result() for future in pending)

            return reduce(merge, summaries())


class _ConvertedRows(LazyRows[C], Generic[B, C]):
    """In a pass, each block is converted on the thread that summarizes it, not on the one that reads."""

    def __init__(self, source: LazyRows[B], convert: Callable[[B], C]) -> None:
        super().__init__(lambda: map(convert, source))
        self._source, self._convert = source, convert

    def reduce(self, summarize: Callable[[C], S], merge: Callable[[S, S], S]) -> S:
        return self._source.reduce(lambda block: summarize(self._convert(block)), merge)


class NarrowRows(Rows[B]):
    """Blocks without the columns that have no role, since reading those would slow every pass."""

    def __init__(self, read: Callable[[frozenset[str]], Rows[B]], names: Collection[str] = ()) -> None:
        self._read, self._names = read, frozenset(names)

    @cached_property
    def _rows(self) -> Rows[B]:
        return self._read(self._names)

    def __iter__(self) -> Iterator[B]:
        return iter(self._rows)

    def map(self, convert: Callable[[B], C]) -> "NarrowRows[C]":
        return NarrowRows(lambda names: self._read(names).map(convert), self._names)

    def flat_map(self, convert: Callable[[B], Iterable[C]]) -> "NarrowRows[C]":
        return NarrowRows(lambda names: self._read(names).flat_map(convert), self._names)

    def reduce(self, summarize: Callable[[B], S], merge: Callable[[S, S], S]) -> S:
        return self._rows.reduce(summarize, merge)

    def carrying(self, names: Collection[str]) -> "NarrowRows[B]":
        return NarrowRows(self._read, self._names.union(names))

    def __reduce__(self) -> tuple[Any, ...]:
        """A summary that is sent to a worker may refer to a fit, whose rows must stay behind."""
        return NarrowRows, (_left_behind,)


def _left_behind(_: object) -> Rows[Any]:
    raise RuntimeError("A pass over the rows cannot be started from within another.")
