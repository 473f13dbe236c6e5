"""A cached property for records that the window reads while another thread works through others of their class."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


def cached_property(compute: Callable[[Any], T]) -> "functools.cached_property[T]":
    """As Python 3.12 has it. In 3.11 all instances share one lock, so the window would wait for that thread."""
    cached = functools.cached_property(compute)
    cached.lock = nullcontext()  # type: ignore[attr-defined]
    return cached
