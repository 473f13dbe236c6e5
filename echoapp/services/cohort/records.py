"""What the jobs over a cohort hand back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from echoapp.clinical.agreement import BlandAltman, Estimate
from echoapp.clinical.result import Modality
from echoapp.echo.measuring.volumes import Disks
from echoapp.services.contour_sets import Place
from echoapp.storage.changes import RowChange


@dataclass(frozen=True, kw_only=True)
class ContourPair:
    """One structure in one frame or phase of both sources. Lengths and volumes are in pixels unless `scaled`."""

    place: Place
    structure: str
    scaled: bool = True
    dice: float
    mean_mm: float
    hausdorff_mm: float
    first_ml: float
    second_ml: float
    confidence: float | None
    """The first source's, where a model drew it."""
    disks: tuple[Disks, Disks] | None = None
    """In echo, for biplane volumes."""


@dataclass(frozen=True, kw_only=True)
class FigurePair:
    place: Place
    quantity: str
    unit: Literal["%", "ml", "g"]
    first: float
    second: float


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Of one quantity. With too few patients it has no statistics."""

    quantity: str
    unit: str
    count: int
    patients: int
    mean_absolute_error: float
    bland_altman: BlandAltman | None = None
    icc: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """Of one structure's contours. Distances are of those with a scale."""

    structure: str
    count: int
    patients: int
    dice: float
    mean_mm: float | None
    hausdorff_mm: float | None
    confidence_rank: float | None
    """Spearman's correlation of the confidence with the Dice coefficient."""


@dataclass(frozen=True)
class LeftOut:
    subject: int
    reason: str
    detail: str = ""
    """It may name the patient or their file."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """Differences are the first source minus the second."""

    modality: Modality
    first: str
    second: str
    origins: tuple[str, str]
    contours: list[ContourPair]
    figures: list[FigurePair]
    agreement: dict[str, Agreement]
    """By quantity."""
    overlap: dict[str, Overlap]
    """By structure."""
    calibration: np.ndarray
    """The bands of `clinical.agreement.calibration`, pooled over all contours with a confidence."""
    left_out: list[LeftOut]
    names: Mapping[int, str]
    patients: Mapping[int, int]
    """Both by subject. Patients are numbered from 1."""
    learned_from: frozenset[int]
    """The subjects of patients that either source's model has learned from."""
    runs: tuple[RowChange, ...]
    """The models' contours, which save the time of making them again if they are stored."""

    def left_out_lines(self) -> list[str]:
        return [f"{self.names[one.subject]}: {one.detail or one.reason}" for one in self.left_out]


@dataclass(frozen=True, eq=False)
class NewSets:
    """Changes to contour sets, for whoever holds the project to store."""

    changes: list[RowChange] = field(default_factory=list)
    subjects: set[int] = field(default_factory=set)
    skipped: list[str] = field(default_factory=list)
    """Each file or study that was passed over, with the reason."""

    def add(self, subject: int, change: RowChange) -> None:
        self.changes.append(change)
        self.subjects.add(subject)
