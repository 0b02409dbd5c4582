"""Keeps glibc's allocator from holding on to memory. With another C library, this does nothing."""

import ctypes

M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)


def use_one_arena() -> None:
    """Each thread would get an arena, and each arena keeps what its largest request needed."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(M_ARENA_MAX, 1)


def give_back() -> None:
    """Return freed pages to the system."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
