"""Whose pictures these are, and from which examination. Only the window and clinical exports may show it."""

import re
from dataclasses import dataclass

REST = "rest"
_OLDEST_AGE_GIVEN = 90
_IDENTIFYING = ("patient_id", "patient_name", "issuer", "birth_date")
_PLACEHOLDER = re.compile(
    r"(anon(ym[a-zé]*)?|de-?identified|removed|unknown|none|no ?(name|id)|patient|name|id|[\W_0x])*"
)
"""What anonymisers leave, for every patient alike."""


@dataclass(frozen=True, kw_only=True)
class Examination:
    """What the source does not say is empty or `None`."""

    patient_name: str = ""
    patient_id: str = ""
    issuer: str = ""
    """Of the patient's ID."""
    birth_date: str = ""
    date: str = ""
    """Both dates are YYYY-MM-DD."""
    stage: str = ""
    """Of a stress test: `REST`, `peak`, `recovery`, or its number and name."""
    sex: str = ""
    """`M` or `F`."""
    age_years: float | None = None
    """Completed years."""
    height_cm: float | None = None
    weight_kg: float | None = None

    @property
    def body_surface_m2(self) -> float | None:
        """By Mosteller's formula."""
        return (self.height_cm * self.weight_kg / 3600) ** 0.5 if self.height_cm and self.weight_kg else None

    @property
    def at_rest(self) -> bool:
        """Whether this is no stress test, or is its resting stage."""
        return self.stage in ("", REST)

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (self.patient_name or self.patient_id, self.date, self.stage)))

    def body_alone(self) -> "Examination":
        """What normal ranges need, and nothing that names anyone. Age is in whole years up to 90."""
        age = self.age_years and min(int(self.age_years), _OLDEST_AGE_GIVEN)
        return Examination(sex=self.sex, age_years=age, height_cm=self.height_cm, weight_kg=self.weight_kg)

    def contradicts(self, other: "Examination") -> bool:
        """Whether both name their patient, and differently."""
        pairs = ((getattr(self, name), getattr(other, name)) for name in _IDENTIFYING)
        return any(ours and theirs and ours.casefold() != theirs.casefold() for ours, theirs in pairs)


def patient_key(examination: Examination) -> tuple[str, str] | None:
    """The ID or else the name. Two hospitals may give out one number, so it takes `contradicts` to be sure."""
    named = (("id", examination.patient_id.casefold()), ("name", examination.patient_name.casefold()))
    return next((key for key in named if not _PLACEHOLDER.fullmatch(key[1])), None)


def is_same_patient(one: Examination, other: Examination) -> bool:
    """Whether both name their patient, and alike."""
    return patient_key(one) is not None and patient_key(one) == patient_key(other) and not one.contradicts(other)
