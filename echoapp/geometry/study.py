"""The series of one MR examination."""

from dataclasses import dataclass

from echoapp.geometry.stack import Stack


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    stacks: tuple[Stack, ...]
    chosen: tuple[int, ...]
    """The stacks to fit unless the user chooses others: all but those that are not cine."""
    notes: tuple[str, ...] = ()
    """What was left out, and why."""

    @property
    def phases(self) -> int:
        return max(len(stack.pixels) for stack in self.stacks)

    def at_phase(self, phase: int, chosen: tuple[int, ...] | None = None) -> list[Stack]:
        return [
            self.stacks[index].at_phase(phase, self.phases) for index in (self.chosen if chosen is None else chosen)
        ]
