"""How long jobs report progress. A callback cancels its job by raising `errors.Cancelled`."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the job that is done, from 0 to 1."""


def silent(share: float) -> None:
    """Report nothing."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that spans `start` to `end` of a larger job."""
    return lambda share: progress(start + share * (end - start))
