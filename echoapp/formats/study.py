"""The series of one MR examination."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from echoapp.clinical.identity import Examination
from echoapp.clinical.warnings import ResultWarning
from echoapp.geometry.stack import Stack

SLICES_MISSING = ResultWarning("slices_missing", "Slices are missing between others, so the model fills the gap.")
_END_SYSTOLE = (0.22, 0.55)
"""End-systole lies between these shares of the cycle, from 40 to 120 beats a minute."""
_NEAR_ENOUGH = 0.05
"""A picture this share of the cycle away, one phase in twenty, can stand in for a missing one."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    stacks: tuple[Stack, ...]
    chosen: tuple[int, ...]
    """The stacks to fit unless the user chooses others: the views of one heart, in plain cine and at one stage."""
    images: tuple[str, ...] = ()
    """What it was read from: SOP instance UIDs, or the names of volume files within its folder."""
    warnings: tuple[ResultWarning, ...] = ()
    """What is missing or was left out, and why."""
    examination: Examination = field(default_factory=Examination)
    phase_time_ms: float | None = None
    heart_rate_bpm: float | None = None

    @property
    def phases(self) -> int:
        """Of the cine, if there is one. A flow or perfusion series may have more."""
        cine = max(len(self.stacks[index].pixels) for index in self.chosen)
        return cine if cine > 1 else max(len(stack.pixels) for stack in self.stacks)

    def at_phase(self, phase: int) -> list[Stack]:
        return [self.stacks[index].at_phase(phase, self.phases) for index in self.chosen]

    def lacks_systole(self, chosen: Sequence[int] | None = None) -> bool:
        """Whether pictures of end-diastole or end-systole are missing, so that no EF can be given."""
        return any(lacks_systole(self.stacks[index]) for index in (self.chosen if chosen is None else chosen))


def lacks_systole(stack: Stack) -> bool:
    phases = len(stack.pixels)
    reach = max(int(_NEAR_ENOUGH * phases), 1)
    return any(
        all(((phase + step) % phases, plane) in stack.absent for step in range(-reach, reach + 1))
        for phase, plane in stack.absent
        if phase == 0 or _END_SYSTOLE[0] <= phase / phases <= _END_SYSTOLE[1]
    )


def left_out(name: str, why: str) -> ResultWarning:
    return ResultWarning("series_left_out", f"It is left out, as {why}.", f"series {name}")


def with_own_series(stacks: Iterable[Stack]) -> tuple[Stack, ...]:
    """Numbered where one series gave several stacks."""
    seen, found = Counter[str](), []
    for stack in stacks:
        seen[stack.series] += 1
        found.append(
            stack if seen[stack.series] == 1 else replace(stack, series=f"{stack.series}/{seen[stack.series]}")
        )
    return tuple(found)
