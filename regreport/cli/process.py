"""Settings that make the command faster, but that a library may not impose on its caller's process."""

import atexit
import ctypes
import gc
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process() -> None:
    # Starting a pool of BLAS threads that will stay idle (see threads.py) only slows the imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator reserves a gigabyte at once, which a limit on memory counts as used.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # The scientific libraries import many objects that stay alive, so looking them over finds nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Each block reuses the memory of the last, where it would be handed back and zeroed again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 96 * 2**20)
        # One heap, so that what a pass's threads have freed serves the work that follows.
        mallopt(M_ARENA_MAX, 1)
