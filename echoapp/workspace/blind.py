"""Tracing blind, as echo and MR share it."""

from echoapp.clinical.result import Modality
from echoapp.errors import InputError
from echoapp.services.cohort.readers import ReaderProgress, progress_of
from echoapp.services.contour_sets import Place, check_is_reader, checked_name
from echoapp.storage.contour_sets import details_of_sets
from echoapp.workspace.session import Session


class BlindTracing:
    def __init__(self, session: Session, modality: Modality) -> None:
        self._session = session
        self._modality: Modality = modality
        self.blind: str | None = session.database.setting(f"{modality}.blind")
        """The reader who is tracing with no other contour in sight, into the set of that name."""
        self._progress: dict[str, ReaderProgress] | None = None
        session.history.listeners.append(lambda edit: self.read_again())
        session.erased.append(self.read_again)

    def read_again(self) -> None:
        """Once the project's contour sets have changed."""
        self._progress = None

    def set_blind(self, reader: str | None) -> None:
        """Undo does not reach across this, so that no reader takes back or sees another's work."""
        if reader is not None:
            if self._session.busy:
                raise InputError("Wait until the work in hand is done, or cancel it.")
            reader = checked_name(reader)
            for details in details_of_sets(self._session.database, self._modality).get(reader, {}).values():
                check_is_reader(reader, details)
        self._session.database.set_setting(f"{self._modality}.blind", reader)
        self.blind = reader
        self._session.history.clear()
        self._session.changed()
        if self.progress and self.progress.to_do:
            self.go_to(self.progress.to_do[0])

    @property
    def progress(self) -> ReaderProgress | None:
        """The blind reader's, if a reader study gave them frames."""
        if self._progress is None and self.blind:
            self._progress = progress_of(self._session.database, self._modality)
        own = (self._progress or {}).get(self.blind or "")
        return own if own and own.assigned else None

    @property
    def status(self) -> str:
        return f"{self.blind} is tracing blind" + (f": {self.progress}" if self.progress else "")

    def assigned_frames(self, subject: int) -> list[int]:
        return [place.frame for place in self.progress.assigned if place.subject == subject] if self.progress else []

    def go_on(self, here: Place) -> None:
        """To the reader's next frame."""
        if progress := self.progress:
            if following := progress.after(here):
                self.go_to(following)
            else:
                self._session.announce(f"All {len(progress.assigned)} are done. Thank you.")

    def go_to(self, place: Place) -> None:
        """Open a study at a frame."""
        raise NotImplementedError
