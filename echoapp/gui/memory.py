"""Making glibc give back the memory of closed windows, which it would otherwise keep, round after round of the demo."""

import ctypes
import gc

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Before any thread starts. Each window's new threads would get heaps of their own, which are never trimmed."""
    if hasattr(ctypes.pythonapi, "malloc_trim"):
        ctypes.pythonapi.mallopt(_M_ARENA_MAX, 1)


def release() -> None:
    gc.collect()
    if hasattr(ctypes.pythonapi, "malloc_trim"):
        ctypes.pythonapi.malloc_trim(0)
