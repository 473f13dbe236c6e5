"""What a window is for: work, the demo, or an audience."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Mode:
    demo: bool = False
    presenting: bool = False
    unattended: bool = False
    """Whether the demo runs by itself."""

    @property
    def disposable(self) -> bool:
        return self.demo or self.presenting

    def note(self, project: Path) -> str:
        if not self.disposable:
            return f"Every change is saved in {project.name}"
        return f"{'Simulated images' if self.demo else 'A copy that names no patient'}. Nothing here is kept."
