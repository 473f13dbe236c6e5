"""A study's result, as every report and table states it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal, Self

import numpy as np

UNAPPROVED = "NOT APPROVED"


@dataclass(frozen=True)
class Quantity:
    title: str
    value: float | None
    unit: str
    """In UCUM: `ml`, `g` or `%`."""
    loinc: str | None = None


@dataclass(frozen=True)
class Approval:
    by: str
    at: str
    """ISO 8601."""

    def __str__(self) -> str:
        return f"Approved by {self.by}, {datetime.fromisoformat(self.at).astimezone():%Y-%m-%d %H:%M}"


@dataclass(frozen=True, kw_only=True)
class Result:
    modality: Literal["echo", "mr"]
    quantities: tuple[Quantity, ...]
    method: str
    notes: tuple[str, ...] = ()
    """Why any value is missing, and other warnings."""
    confidence: float | None = None
    approval: Approval | None = None

    @property
    def ef_percent(self) -> float | None:
        """The first that is given of the left ventricle's."""
        return next((one.value for one in self.quantities if one.title.startswith("LV EF") and one.value), None)

    @property
    def status(self) -> str:
        return str(self.approval or UNAPPROVED)

    @property
    def short_status(self) -> str:
        return f"{'Approved' if self.approval else UNAPPROVED}. Research use, not for diagnosis"

    def packed(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def unpacked(cls, fields: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "quantities": tuple(Quantity(**one) for one in fields["quantities"]),
            "notes": tuple(fields["notes"]),
            "approval": fields["approval"] and Approval(**fields["approval"]),
        }
        return cls(**fields | nested)


@dataclass(frozen=True, kw_only=True, eq=False)
class Illustrations:
    pictures: Sequence[tuple[str, np.ndarray]]
    """ED and ES with their contours, in RGB, each with its title."""
    curves: Sequence[tuple[str, np.ndarray]]
    """Volumes by frame; NaN where there is none."""
    curve_unit: str
