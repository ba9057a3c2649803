"""Memory within and between jobs."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def recycled_memory() -> Iterator[None]:
    """Reuse freed memory inside the block, and give it all back afterwards.

    Left alone, glibc returns each large tensor to the system, and the next step faults its pages
    in again.
    """
    glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
    if glibc:
        glibc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        glibc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    gc.freeze()  # so that the collection need not walk through all that the imports made
    try:
        yield
    finally:
        gc.collect()
        gc.unfreeze()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
        if glibc:
            glibc.malloc_trim(0)
