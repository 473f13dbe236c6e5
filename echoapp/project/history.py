"""Undo and redo. One gesture is one edit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Edit(Generic[T]):
    """A change of one value. `write` stores a value and brings it into view, or raises and changes nothing."""

    label: str
    write: Callable[[T], None]
    before: T
    after: T
    undone: Callable[[], None] = lambda: None
    """Puts back what the change took with it, such as an approval."""


class History:
    """An edit moves between the stacks only once it is stored, so a failed write leaves the history true."""

    def __init__(self) -> None:
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def do(self, edit: Edit) -> None:
        edit.write(edit.after)
        self.done.append(edit)
        self.undone.clear()

    def clear(self) -> None:
        self.done.clear()
        self.undone.clear()

    def undo(self) -> None:
        if self.done:
            self.done[-1].write(self.done[-1].before)
            self.undone.append(self.done.pop())
            self.undone[-1].undone()

    def redo(self) -> None:
        if self.undone:
            self.undone[-1].write(self.undone[-1].after)
            self.done.append(self.undone.pop())
