"""Keep BLAS to one thread while we work.

The matrices here are tall and thin, so more threads gain little, and on a busy machine their waiting
for each other made a report several times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded to be found)
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator. The caller's setting comes back afterwards."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
