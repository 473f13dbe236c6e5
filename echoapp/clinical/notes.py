"""What a person types about a study."""

from dataclasses import dataclass, replace

from echoapp.clinical.identity import Examination
from echoapp.errors import InputError

HEIGHTS_CM, WEIGHTS_KG = (25, 260), (0.4, 400)
"""From a premature newborn to beyond any adult."""
MAX_TEXT = 4000


@dataclass(frozen=True, kw_only=True)
class StudyNotes:
    sex: str = ""
    height_cm: float | None = None
    weight_kg: float | None = None
    conclusion: str = ""
    """Goes into the report."""
    comment: str = ""
    """Stays in the worklist."""
    not_measurable: bool = False
    """Closes a study that gives no EF."""

    def __post_init__(self) -> None:
        if self.sex not in ("", "M", "F"):
            raise InputError("Sex is M, F or left empty.")
        if self.height_cm is not None and not HEIGHTS_CM[0] <= self.height_cm <= HEIGHTS_CM[1]:
            raise InputError("A height is from {} to {} cm.".format(*HEIGHTS_CM))
        if self.weight_kg is not None and not WEIGHTS_KG[0] <= self.weight_kg <= WEIGHTS_KG[1]:
            raise InputError("A weight is from {} to {} kg.".format(*WEIGHTS_KG))
        if max(len(self.conclusion), len(self.comment)) > MAX_TEXT:
            raise InputError(f"A comment or a conclusion holds up to {MAX_TEXT} characters.")

    @property
    def signed(self) -> tuple:
        """The part that a report shows, and so an approval covers."""
        return self.sex, self.height_cm, self.weight_kg, self.conclusion, self.not_measurable

    def applied_to(self, examination: Examination) -> Examination:
        """What was typed takes the place of what the header says."""
        if not (self.sex or self.height_cm or self.weight_kg):
            return examination
        return replace(
            examination,
            sex=self.sex or examination.sex,
            height_cm=self.height_cm or examination.height_cm,
            weight_kg=self.weight_kg or examination.weight_kg,
        )

    def for_another_patient(self) -> "StudyNotes":
        """Once the images turn out to be someone else's."""
        return replace(self, sex="", height_cm=None, weight_kg=None)
