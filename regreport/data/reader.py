"""Passes over a source. The first reads every column, and later ones only those that are asked for."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from regreport.data.blocks import Block, Blocks
from regreport.data.dask_rows import share
from regreport.data.parse.cells import typed_frame
from regreport.data.rows import LazyRows
from regreport.data.source import Source

CACHE_BYTES = 200_000_000
_FEW_COLUMNS = 4  # more than a repair gives roles to, and fewer than a new sample is likely to read
# The blocks of some columns without some rows of totals, which with None it must find itself.
Read = Callable[[frozenset[str], Collection[int] | None], Blocks]


class Reader:
    """It keeps the blocks of one pass, if they fit. The `usual` columns are in every block."""

    def __init__(self, source: Source, read: Read, usual: Collection[str]) -> None:
        self._source, self._read, self._usual = source, read, frozenset(usual)
        self._opened: dict[frozenset[str], Blocks] = {}
        self._kept: list[Block] = []
        self._kept_names = frozenset[str]()

    def first(self, names: Collection[str]) -> Blocks:
        return self._through(self._usual.union(names), None, self._usual)

    def later(self, totals: Collection[int], others: Collection[str]) -> Blocks:
        """Which rows look like totals depends on the columns read, so the first pass says which they are."""
        names = self._usual.union(others)
        if names not in self._opened:
            is_few = len(names - self._usual) <= _FEW_COLUMNS
            blocks = self._through(names, totals, names if is_few else self._usual)
            scheduler = self._source.scheduler
            self._opened[names] = (
                share(scheduler, blocks) if scheduler and isinstance(blocks, LazyRows) else blocks
            )
        return self._opened[names]

    def _through(self, names: frozenset[str], totals: Collection[int] | None, keep: frozenset[str]) -> Blocks:
        blocks = self._read(names, totals)
        if not isinstance(blocks, LazyRows):
            return blocks

        def generate() -> Iterator[Block]:
            if totals is not None and names <= self._kept_names:
                return iter(self._kept)
            fits = 8 * self._source.contents.rows * len(keep) <= CACHE_BYTES
            is_new = totals is None or not keep <= self._kept_names
            return self._keeping(blocks, keep) if fits and is_new else iter(blocks)

        return LazyRows(generate)

    def _keeping(self, blocks: Blocks, names: frozenset[str]) -> Iterator[Block]:
        self._kept, self._kept_names = [], frozenset()
        seen, size = list[Block](), 0
        for block in blocks:
            if (size := size + 8 * len(block.frame) * len(names)) <= CACHE_BYTES:
                columns = {name: cells.array for name, cells in block.frame.items() if name in names}
                seen.append(replace(block, frame=typed_frame(columns, block.frame.index)))
            else:
                seen.clear()
            yield block
        if seen:
            self._kept, self._kept_names = seen, names
