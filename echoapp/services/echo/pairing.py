"""Which loops belong to one patient and one study."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Self
from weakref import WeakKeyDictionary

from echoapp.clinical.identity import Examination, patient_key
from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.formats.files import name_of
from echoapp.formats.view_names import view_in_name, without_view
from echoapp.storage.echo_loops import LoopEntry


@dataclass(frozen=True)
class Provenance:
    """Whose a loop is, by its header or, where that names nobody, by its file's name and folder."""

    examination: Examination
    study: str | None
    path: Path
    stage_known: bool = True
    """Not so until a migrated project's header has been read, since earlier releases worded stages otherwise."""

    @staticmethod
    def of_entry(entry: LoopEntry) -> "Provenance":
        """Kept with the entry, since every edit groups the whole project anew."""
        if entry not in _OF_ENTRY:
            _OF_ENTRY[entry] = Provenance(entry.examination, entry.header.study, entry.path, entry.stamp is not None)
        return _OF_ENTRY[entry]

    @classmethod
    def of_loop(cls, loop: LoadedLoop) -> Self:
        return cls(loop.cine.examination, loop.study, loop.path)

    @property
    def has_header(self) -> bool:
        return bool(self.study or self.examination.patient_id or self.examination.patient_name)

    @cached_property
    def named_in_file(self) -> str:
        """The words before the view, as `patient07` in `patient07_4CH_ED`; with no view, those before an underscore."""
        name = name_of(self.path)
        words, others = re.findall(r"[^\W_]+", name.casefold()), without_view(name).split("_")
        if words != others:
            before_view = [
                word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(words, others, strict=False))
            ]
            return "_".join(before_view or others[:1])
        return words[0] if "_" in name else ""

    @cached_property
    def patient(self) -> tuple[str, str]:
        """The same for all loops and studies of one patient, as far as their files show."""
        if key := patient_key(self.examination):
            return key
        name = name_of(self.path)
        return "file", self.study or self.named_in_file or (name if without_view(name) else str(self.path.parent))

    def is_of_patient(self, other: "Provenance") -> bool:
        return self.patient == other.patient and not self.examination.contradicts(other.examination)

    @cached_property
    def study_key(self) -> tuple | None:
        """The same for all loops of one examination and stress stage. `None` for a loop that stands alone."""
        examination = self.examination
        if self.study:
            return self.study, examination.patient_id, examination.patient_name, examination.stage
        if not self.has_header and self.stage_known and view_in_name(name := name_of(self.path)):
            return self.path.parent, without_view(name)
        return None


_OF_ENTRY: WeakKeyDictionary[LoopEntry, Provenance] = WeakKeyDictionary()


def patients_of(loops: Collection[LoopEntry]) -> dict[int, tuple[str, str]]:
    """Each loop's patient. One that names nobody belongs to the patient of the loop that it was paired with."""
    own = {loop.id: Provenance.of_entry(loop) for loop in loops}
    return {loop.id: own[loop.id if own[loop.id].has_header else loop.joined_to or loop.id].patient for loop in loops}


def locked_out(loops: Collection[LoopEntry]) -> set[int]:
    """Those of patients who are kept out of learning. A lock holds even if the loop that has it was removed since."""
    patients = patients_of(loops)
    names = {loop.id: {patients[loop.id], Provenance.of_entry(loop).patient} for loop in loops}
    locked = {name for loop in loops if loop.locked for name in names[loop.id]}
    return {loop for loop, own in names.items() if own & locked}


def why_not_paired(one: Provenance, other: Provenance) -> str | None:
    """Where two loops are known not to belong together."""
    if one.examination.contradicts(other.examination):
        return "These loops come from different patients, so they cannot be paired."
    if one.study and other.study and one.study != other.study:
        return "These loops come from different examinations, so they cannot be paired."
    staged = all(loop.stage_known and (loop.has_header or loop.examination.stage) for loop in (one, other))
    if staged and one.examination.stage != other.examination.stage:
        return "These loops come from different stress stages, so they cannot be paired."
    names = {loop.named_in_file for loop in (one, other) if not loop.has_header} - {""}
    if len(names) == 2:
        return "These files are named for different patients, so they cannot be paired. If they are one's, rename them."
    return None


def may_be_offered(one: Provenance, other: Provenance) -> bool:
    """As each other's second view. That takes a sign that they belong together, not just none that they do not."""
    if why_not_paired(one, other) or one.has_header != other.has_header:
        return False
    if one.has_header and one.is_of_patient(other) and one.examination.date == other.examination.date:
        return True
    return not one.has_header and one.path.parent == other.path.parent
