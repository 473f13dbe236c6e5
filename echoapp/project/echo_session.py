"""The state behind the echo workspace, and everything that a user can do to it."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from echoapp.echo import measurements
from echoapp.echo.beats import Beat
from echoapp.echo.proposals import Settings
from echoapp.errors import InputError
from echoapp.geometry import contour as contours
from echoapp.project.contouring import Answer, Contouring, Fit, Subject
from echoapp.project.echo_review import Review
from echoapp.project.echo_store import EchoStore, LoopEntry, Summary, Tracing
from echoapp.project.history import Edit
from echoapp.project.jobs import Job
from echoapp.project.loaded_loop import LoadedLoop
from echoapp.project.session import Session, check_unchanged

_MIN_LENGTH_PX = 8


class EchoSession:
    def __init__(self, session: Session) -> None:
        self.session, self.store = session, EchoStore(session.store)
        self.settings = Settings(**session.store.setting("echo.settings", {}))
        self.loops: dict[int, LoopEntry] = {}
        self.corrections: list[float] = []
        self.model_version = session.store.model_version("echo")
        self.trained_on: int | None = session.store.model_note("echo")
        """How many frames the model learned from; `None` for the starting model."""
        self.selected: int | None = None
        self.review: Review | None = None
        """The selected loop, once it has been read."""
        self._contouring = Contouring()
        self._reading: Future | None = None
        self._asked = ""
        self._has_subject = False
        session.pollers.append(self._poll)
        self.reload()
        loop, frame = session.store.setting("echo.view", (None, 0))
        if self.loops:
            self.select(*((loop, frame) if loop in self.loops else (min(self.loops), 0)))

    def close(self) -> None:
        self.session.attempt(self._remember_view)
        self.session.attempt(self._leave)
        self._contouring.close()

    def reload(self) -> None:
        """Take in what was just stored."""
        self.loops, self.corrections = self.store.loops(), self.store.corrections()
        self.session.changed()

    def select(self, loop: int, frame: int | None = None, loaded: LoadedLoop | None = None) -> None:
        """Show a loop. `loaded` saves reading it again."""
        if self.review and self.review.id == loop:
            self.show(self.review.frame if frame is None else frame)
            return
        self._leave()
        self.selected = loop
        if loaded:
            self._open(loop, frame or 0, loaded)
        else:
            read = partial(check_unchanged, self.loops[loop].path, self.loops[loop].digest, LoadedLoop.read)
            self._reading = self.session.in_thread(read, partial(self._open, loop, frame or 0), urgent=True)

    def show(self, frame: int) -> None:
        """Put a frame on screen, which lets self-training learn from it."""
        if review := self.review:
            review.frame = int(np.clip(frame, 0, len(review.loop.cine) - 1))
            review.seen |= {review.frame}
            self._ask()

    def trace(self, contour_px: np.ndarray, frame: int | None = None) -> None:
        """Set a frame's contour to any line from hinge to hinge."""
        if review := self.review:
            frame = review.frame if frame is None else frame
            size = np.array(review.loop.cine.pixel_size)
            even = contours.evened(contour_px * size) / size
            self.edit_tracings("Trace", review.id, {frame: review.tracing(frame, _checked(even), "traced")})

    def trace_landmarks(self, clicks_px: np.ndarray) -> None:
        """Trace from hinge, apex and hinge. The model fits the wall between them."""
        if review := self.review:
            size = np.array(review.loop.cine.pixel_size)
            rough = _checked(contours.through_landmarks(*clicks_px * size) / size)
            review.fitting[review.frame] = rough
            self._ensure_subject(review)
            self._contouring.fit(review.frame, review.loop.sector.contour_to_scan(rough))
            self.session.changed()

    def approve(self) -> None:
        """Accept the proposal on screen as it is."""
        review = self.review
        if review and review.frame not in review.tracings and (proposal := review.proposal(review.frame)) is not None:
            self.edit_tracings("Approve", review.id, {review.frame: review.tracing(review.frame, proposal, "approved")})

    def clear_tracing(self) -> None:
        if (review := self.review) and review.frame in review.tracings:
            self.edit_tracings("Clear contour", review.id, {review.frame: None})

    def edit_tracings(self, label: str, loop: int, after: Mapping[int, Tracing | None]) -> None:
        stored = self.review.tracings if self.review and self.review.id == loop else self.store.tracings(loop)
        before = {frame: stored.get(frame) for frame in after}
        self.session.history.do(Edit(label, partial(self._write_tracings, loop), before, dict(after)))

    def set_beats(self, beats: list[Beat] | None) -> None:
        """Override the beats; `None` has them found again."""
        if review := self.review:
            self.session.history.do(
                Edit("Change beats", partial(self._write_beats, review.id), self.loops[review.id].beats, beats)
            )

    def pair_with(self, other: int | None) -> None:
        """Make two loops each other's second view, parting both from any earlier one."""
        if (loop := self.selected) is None:
            return
        pair = {loop: other} if other is None else {loop: other, other: loop}
        if other is not None:
            measurements.check_pair(self.loops[loop].study, self.loops[other].study)
        after = {entry.id: None for entry in self.loops.values() if entry.partner in pair} | pair
        before = {key: self.loops[key].partner for key in after}
        self.session.history.do(Edit("Pair views", self._write_partners, before, after))

    def biplane(self) -> measurements.BiplaneFigures | None:
        """The open loop's volumes together with its partner's, if it has one."""
        review = self.review
        if not review or not review.measurement or not (partner := self.loops.get(self.loops[review.id].partner or -1)):
            return None
        if not partner.summary or partner.summary.model_version != self.model_version:
            return measurements.BiplaneFigures(reason="Open the other view once, so that it is measured too.")
        ends = partner.summary.ends_mm
        return measurements.biplane(review.measurement.ends_mm, np.array(ends) if ends else None)

    def remove_loop(self) -> None:
        if self.selected is not None:
            self.session.history.do(Edit("Remove loop", partial(self._write_removed, self.selected), False, True))

    def change_settings(self, **changes: bool | float) -> None:
        settings = replace(self.settings, **changes)  # type: ignore[arg-type]
        self.session.store.set_setting("echo.settings", asdict(settings))
        self.settings = settings
        self._ask(supersede=True)
        self.session.changed()

    def reset_self_training(self) -> None:
        """Forget which frames were seen, and so what was learned from them."""
        if self.review:
            self.review.seen = frozenset()
            self._ask(supersede=True)

    def train(self) -> None:
        if not any(entry.traced for entry in self.loops.values()):
            raise InputError("Trace or approve at least one frame first.")
        examples = self.store.examples()
        self._start("Training", "train", examples, lambda content: self._use_model((content, len(examples))))

    def import_model(self, path: Path) -> None:
        self._start("Reading the model", "read_model", path, self._use_model)

    def _start(self, name: str, function: str, argument: object, then: Callable) -> None:
        target = f"echoapp.project.echo_worker:{function}"
        self.session.start_job(Job(name=name, target=target, arguments=(argument,), on_result=then))

    def _use_model(self, trained: tuple[bytes, int]) -> None:
        self.session.store.set_model("echo", *trained)
        self.model_version, self.trained_on = self.session.store.model_version("echo"), trained[1]
        self._has_subject = False
        self._ask()

    def _leave(self) -> None:
        if self._reading:
            self._reading.cancel()
        if review := self.review:
            for frame, rough in list(review.fitting.items()):
                self.trace(rough, frame)
        self.selected = self.review = None
        self.session.changed()

    def _open(self, loop: int, frame: int, loaded: LoadedLoop) -> None:
        if loop != self.selected or self.review:
            return
        review = self.review = Review(id=loop, loop=loaded, tracings=self.store.tracings(loop))
        self._asked, self._has_subject = "", False
        if stored := self.store.proposals(loop):
            inputs, proposals, review.seen = stored
            if inputs == review.inputs(self.settings, self.model_version):
                self._asked, review.proposals = inputs, proposals
        self._remeasure()
        self.show(frame)
        self._remember_view()

    def _remember_view(self) -> None:
        if self.review:
            self.session.store.set_setting("echo.view", (self.review.id, self.review.frame))

    def _write_tracings(self, loop: int, tracings: Mapping[int, Tracing | None]) -> None:
        self.store.set_tracings(loop, tracings)
        self.reload()
        if (review := self.review) and review.id == loop:
            review.tracings = {frame: new for frame, new in {**review.tracings, **tracings}.items() if new}
            if any(new is None for new in tracings.values()):
                review.proposals = None
            self._ask(supersede=True)
            self._remeasure()
        if len(tracings) == 1 and loop in self.loops:
            self.select(loop, min(tracings))

    def _write_beats(self, loop: int, beats: list[Beat] | None) -> None:
        self.store.set_beats(loop, beats)
        self.reload()
        self.select(loop)
        self._remeasure()

    def _write_partners(self, partners: Mapping[int, int | None]) -> None:
        self.store.set_partners(partners)
        self.reload()

    def _write_removed(self, loop: int, removed: bool) -> None:
        self._leave()
        self.store.set_removed(loop, removed)
        self.reload()
        if self.loops:
            self.select(min(self.loops, key=lambda other: abs(other - loop)))

    def _ensure_subject(self, review: Review) -> None:
        if not self._has_subject:
            self._contouring.set_subject(
                Subject(review.loop.scans, self.model_version, self.session.store.model("echo"))
            )
            self._has_subject = True

    def _ask(self, *, supersede: bool = False) -> None:
        if not (review := self.review):
            return
        inputs = review.inputs(self.settings, self.model_version)
        if inputs != self._asked or review.proposals is None or not review.proposals.complete:
            self._ensure_subject(review)
            self._asked = inputs
            self._contouring.request(review.situation(self.settings), supersede=supersede)
            if review.proposals and review.proposals.settled:
                review.proposals = replace(review.proposals, settled=False)
                self.session.changed()

    def _poll(self) -> None:
        messages = self._contouring.poll()
        if not (review := self.review) or not self._has_subject:
            return
        for fit in (message for message in messages if isinstance(message, Fit)):
            if review.fitting.pop(fit.frame, None) is not None:
                self.trace(review.loop.sector.contour_to_screen(fit.contour), fit.frame)
        for answer in [message for message in messages if isinstance(message, Answer)][-1:]:
            if answer.proposals.complete or not (review.proposals and review.proposals.complete):
                settled = answer.proposals.settled and self._contouring.is_latest(answer)
                review.proposals = replace(answer.proposals.on_screen(review.loop.sector), settled=settled)
                self._remeasure()
                if settled:
                    self.store.set_proposals(review.id, self._asked, review.proposals, review.seen)

    def _remeasure(self) -> None:
        self.session.changed()
        if not (review := self.review):
            return
        review.remeasure(self.loops[review.id].beats)
        if (measured := review.measurement) and review.proposals and review.proposals.settled:
            ends = None if measured.ends_mm is None else measured.ends_mm.tolist()
            summary = Summary(self.model_version, measured.figures.ef_percent, ends)
            if summary != self.loops[review.id].summary:
                self.store.set_summary(review.id, summary)
                self.loops[review.id] = replace(self.loops[review.id], summary=summary)


def _checked(contour_px: np.ndarray) -> np.ndarray:
    if min(contours.length_of(contour_px), np.linalg.norm(contour_px[0] - contour_px[-1]) * 2) < _MIN_LENGTH_PX:
        raise InputError("That is too small for a ventricle. Click one hinge, the apex, then the other hinge.")
    return contour_px
