"""What the analysis needs of a loop, small enough to send to another process."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from echoapp.echo.loops.loaded_loop import LoadedLoop


@dataclass(frozen=True, eq=False)
class AnalysisSource:
    scans: np.ndarray
    colour_flow: bool = False
    """Whether colour Doppler covers the picture, in which case no contour is trusted."""

    @classmethod
    def of(cls, loop: LoadedLoop) -> Self:
        return cls(loop.scans, loop.colour_flow)

    def __len__(self) -> int:
        return len(self.scans)
