"""The project's echo studies as they are stored, with the model and settings in use."""

from collections.abc import Callable, Collection
from dataclasses import replace

from echoapp.services.echo.pairing import Provenance, locked_out, may_be_offered
from echoapp.services.echo.studies import Configuration, EchoStudy, grouped
from echoapp.storage.echo_loops import LoopEntry, LoopStore
from echoapp.storage.echo_tracings import corrections
from echoapp.workspace.history import Edit
from echoapp.workspace.model_choice import ModelChoice
from echoapp.workspace.session import Session


class EchoWorklist:
    def __init__(self, session: Session) -> None:
        self._session, self._store = session, LoopStore(session.database)
        self.models = ModelChoice(session, "echo")
        self.configuration = Configuration.stored(session.database)
        self.loops: dict[int, LoopEntry] = {}
        """Those that are listed."""
        self.studies: list[EchoStudy] = []
        self.set_aside: dict[int, str] = {}
        """Why a loop could not be read or contoured. It is tried again when it is selected."""
        self.listeners: list[Callable[[], None]] = []
        self._entries: dict[int, LoopEntry] = {}
        self._study_of: dict[int, EchoStudy] = {}
        self._locked_out: set[int] | None = None
        self.models.listeners.append(self._reconfigure)
        session.history.listeners.append(self._edited)
        session.erased.append(self.reload)
        self.reload()

    def study_of(self, loop: int | None) -> EchoStudy | None:
        return self._study_of.get(loop or 0)

    def earlier_studies(self, study: EchoStudy) -> list[EchoStudy]:
        """The patient's other studies up to this one's date, oldest first."""
        own, date = study.provenance, study.examination.date
        same = (one for one in self.studies if own.has_header and one.provenance.is_of_patient(own))
        earlier = (one for one in same if one is not study and one.examination.date <= date)
        return sorted(earlier, key=lambda one: one.examination.date)

    def second_views(self, loop: int) -> list[LoopEntry]:
        """The loops that may be paired with this one."""
        own, study = Provenance.of_entry(self.loops[loop]), self._study_of[loop]
        others = (other for other in self.loops.values() if other.id != loop)
        return [one for one in others if one in study.loops or may_be_offered(own, Provenance.of_entry(one))]

    @property
    def locked_out(self) -> set[int]:
        """The loops of patients who are kept out of learning."""
        if self._locked_out is None:
            self._locked_out = locked_out(self._entries.values())
        return self._locked_out

    def with_removed(self) -> Collection[LoopEntry]:
        return self._entries.values()

    def corrections(self) -> list[float]:
        """The size of each correction to a proposal, oldest first, as a share of the ventricle's length."""
        return corrections(self._session.database)

    def change_settings(self, **changes: object) -> None:
        """Fields of `Settings`."""
        settings = replace(self.configuration.settings, **changes)  # type: ignore[arg-type]
        self._session.database.set_setting("echo.settings", settings)
        self._reconfigure()

    def reload(self, loops: Collection[int] | None = None) -> None:
        """Take in what was just stored of these loops, or of all."""
        fresh = self._store.entries(loops)
        self._entries = fresh if loops is None else self._entries | fresh
        self.loops = {key: entry for key, entry in self._entries.items() if not entry.removed}
        self.studies = grouped(self.loops.values(), self.configuration, self.studies)
        self._study_of = {entry.id: study for study in self.studies for entry in study.loops}
        self._locked_out = None
        self._session.changed()
        for listener in self.listeners:
            listener()

    def _reconfigure(self) -> None:
        self.configuration = Configuration.stored(self._session.database)
        self.reload([])

    def _edited(self, edit: Edit) -> None:
        if edit.modality == "echo":
            self.reload(edit.subjects)
