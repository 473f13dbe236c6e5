"""The open loop's named contour sets, and tracing blind into one."""

from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from echoapp.errors import InputError
from echoapp.formats.echo_masks import FrameLabels, read_labels
from echoapp.services.contour_sets import PROPOSALS, TRACINGS, Place, check_is_reader, checked_name, reader_details
from echoapp.services.echo.contour_sets import cavities_of, run_of
from echoapp.services.echo.tracing import checked_contour
from echoapp.storage.echo_contour_sets import ContourSet, contour_set_change, contour_sets_of
from echoapp.storage.records import now
from echoapp.workspace.blind import BlindTracing
from echoapp.workspace.echo.open_loop import OpenLoop
from echoapp.workspace.echo.selection import Selection
from echoapp.workspace.echo.worklist import EchoWorklist
from echoapp.workspace.history import Edit
from echoapp.workspace.session import Session


class ContourSets(BlindTracing):
    def __init__(self, session: Session, worklist: EchoWorklist, selection: Selection) -> None:
        super().__init__(session, "echo")
        self._worklist, self._selection = worklist, selection
        self._read: dict[int, dict[str, ContourSet]] = {}

    def read_again(self) -> None:
        super().read_again()
        self._read.clear()

    def go_to(self, place: Place) -> None:
        if place.subject in self._worklist.loops:
            self._selection.select(*place)

    def stored(self, loop: int) -> dict[str, ContourSet]:
        if loop not in self._read:
            self._read = {key: own for key, own in self._read.items() if key in self._selection.open}
            self._read[loop] = contour_sets_of(self._session.database, loop)
        return self._read[loop]

    def all(self, opened: OpenLoop) -> dict[str, ContourSet]:
        """With what the model proposes and what was traced in the usual way."""
        traced = {frame: tracing.contour_px for frame, tracing in opened.traced().items()}
        live = {PROPOSALS: self._run(opened), TRACINGS: ContourSet(traced, {"kind": "tracings"})}
        return {name: one for name, one in (live | self.stored(opened.id)).items() if one.contours_px}

    def freeze(self, opened: OpenLoop, name: str) -> None:
        """Keep the present proposals, with the model and the settings that made them."""
        if not opened.settled:
            raise InputError("The model is still working on this loop. Freeze it once it has settled.")
        if (name := checked_name(name)) in self.stored(opened.id):
            raise InputError(f"This loop already has a set called {name}.")
        self._set("Add contour set", opened.id, name, self._run(opened))

    def load_reference(self, opened: OpenLoop, mask: Path) -> None:
        self._session.in_thread(partial(read_labels, mask, opened.loop.cine), partial(self._add_reference, opened.id))

    def remove(self, loop: int, name: str) -> None:
        if name in self.stored(loop):
            self._set("Remove contour set", loop, name, None)

    def blind_contours(self, loop: int) -> dict[int, np.ndarray]:
        own = self.stored(loop).get(self.blind or "")
        return own.contours_px if own else {}

    def trace_blind(self, opened: OpenLoop, frame: int, outline_px: np.ndarray | None) -> None:
        """Set, or with `None` clear, the blind reader's contour in a frame."""
        assert self.blind
        own = self.stored(opened.id).get(self.blind, ContourSet({}, reader_details()))
        check_is_reader(self.blind, own.details)
        contours_px = {other: contour for other, contour in own.contours_px.items() if other != frame}
        if outline_px is not None:
            contours_px[frame] = checked_contour(outline_px, opened.loop.cine)
        self._set(
            "Trace", opened.id, self.blind, ContourSet(contours_px, own.details | {"finished": sorted(contours_px)})
        )

    def _add_reference(self, loop: int, labelled: dict[int, FrameLabels]) -> None:
        """It gets a number, since the file's name may be the patient's and would go into exports."""
        name = next(name for number in count(1) if (name := f"Reference {number}") not in self.stored(loop))
        self._set(
            "Add contour set", loop, name, ContourSet(cavities_of(labelled), {"kind": "reference", "made_at": now()})
        )

    def _run(self, opened: OpenLoop) -> ContourSet:
        """An approved loop's settings were earlier ones."""
        study = self._worklist.study_of(opened.id)
        known = study and not study.is_frozen(opened.id)
        return run_of(opened, asdict(study.configuration.settings) if study and known else {})

    def _set(self, label: str, loop: int, name: str, new: ContourSet | None) -> None:
        self._session.history.do(Edit(label, "echo", (loop,), (contour_set_change(loop, name, new),)))
