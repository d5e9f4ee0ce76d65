"""Rows on a Dask cluster. Only summaries travel to the client."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from typing import Any

from regreport.core.errors import DataError, OptionError, RegreportError
from regreport.data.progress import waiting
from regreport.data.rows import B, C, Rows, S

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
_FAN_IN = 8


class UnreadableError(DataError):
    """The user's own Dask table fails to compute."""


@contextmanager
def explaining_reads() -> Iterator[None]:
    """For work that only reads partitions, where any error is in the data or in how it was opened."""
    try:
        yield
    except (RegreportError, MemoryError):
        raise
    except Exception as error:
        raise UnreadableError(
            "Dask could not read the data. Check how the table is made; if a column's type changes between "
            f"partitions, pass dtype= when reading it. {type(error).__name__}: {str(error)[:1500]}"
        ) from error


class Scheduler:
    """The scheduler at `address`, a new local one, or with None whichever Dask is set to use."""

    def __init__(self, address: str | None) -> None:
        self._resources = ExitStack()
        self._client: Any = None
        if address is not None:
            try:
                self._client = self._connect(address)
            except BaseException:
                self.close()
                raise

    def _connect(self, address: str) -> Any:
        try:
            import distributed
        except ImportError:
            raise OptionError("--scheduler needs Dask. Install it: pip install 'regreport[dask]'") from None
        target: Any = address
        if address == "local":
            # A task's error is raised here, so the workers need not print its traceback too.
            local = distributed.LocalCluster(
                host="127.0.0.1", dashboard_address=None, threads_per_worker=1, silence_logs=logging.CRITICAL
            )
            target = self._resources.enter_context(local)
        try:
            client = distributed.Client(target, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise OptionError(
                f"The Dask scheduler at {address} cannot be reached ({error}). Check the address and that "
                "the scheduler is running, or pass --scheduler local."
            ) from None
        self._resources.callback(client.close)
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise OptionError(
                f"The Dask scheduler at {address} has no workers. Start at least one."
            ) from None
        return client

    def compute(self, tasks: Sequence[Any]) -> list[Any]:
        from dask.base import compute

        try:
            with warnings.catch_warnings():
                # Data in memory travels in the graph, so that it outlives a lost worker.
                warnings.filterwarnings("ignore", "Sending large graph")
                return list(compute(*tasks, scheduler=self._client))
        except Exception as error:
            if not type(error).__module__.startswith("distributed"):
                raise
            raise DataError(
                f"The Dask cluster could not finish ({type(error).__name__}: {error}). Check that the "
                "scheduler is up and that its workers have enough memory."
            ) from error

    def close(self) -> None:
        if self._client is not None:
            self._client = "synchronous"
        self._resources.close()


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A delayed call. Hiding `function` in a closure keeps Dask from searching it and hashing it."""
    from dask.delayed import delayed

    def regreport(*values: Any) -> Any:
        return function(*values)

    return delayed(regreport, pure=False)(*arguments)


class DaskRows(Rows[B]):
    """Each partition is a delayed value, and `expand(value, position)` gives its blocks, at least one."""

    def __init__(
        self, scheduler: Scheduler, partitions: Sequence[Any], expand: Callable[[Any, int], Iterable[B]]
    ) -> None:
        self._scheduler = scheduler
        self._partitions = partitions
        self._expand = expand

    def __iter__(self) -> Iterator[B]:
        expand = self._expand
        for position, partition in enumerate(self._partitions):
            blocks = task(lambda value, at: [list(expand(value, at))], partition, position)
            yield from self._scheduler.compute([blocks])[0][0]

    def map(self, convert: Callable[[B], C]) -> "DaskRows[C]":
        return self.flat_map(lambda block: [convert(block)])

    def flat_map(self, convert: Callable[[B], Iterable[C]]) -> "DaskRows[C]":
        expand = self._expand

        def converted(value: Any, position: int) -> Iterator[C]:
            return (piece for block in expand(value, position) for piece in convert(block))

        return DaskRows(self._scheduler, self._partitions, converted)

    def reduce(self, summarize: Callable[[B], S], merge: Callable[[S, S], S]) -> S:
        """A tree over neighbouring partitions, so that `merge` always sees the earlier one first."""
        leaf = partial(_summarize, self._expand, summarize, merge)
        level = [task(leaf, partition, position) for position, partition in enumerate(self._partitions)]
        while len(level) > 1:
            groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
            level = [task(lambda *summaries: reduce(merge, summaries), *group) for group in groups]
        with waiting("Computing on Dask"):
            result: S = self._scheduler.compute(level)[0]
        return result


def share(scheduler: Scheduler, blocks: Iterable[B]) -> DaskRows[B]:
    """Blocks that are in this process, as partitions."""
    return DaskRows(scheduler, [task(partial(list, (block,))) for block in blocks], lambda held, _: held)


def _summarize(
    expand: Callable[[Any, int], Iterable[B]],
    summarize: Callable[[B], S],
    merge: Callable[[S, S], S],
    value: Any,
    position: int,
) -> S:
    return reduce(merge, map(summarize, expand(value, position)))
