"""The demo's steps. Each works the window through the commands that a user has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from echoapp.errors import InputError
from echoapp.formats.survey import MrSource
from echoapp.geometry import contour as contours
from echoapp.gui.window import Window
from echoapp.phantom.studies import HARD_LOOP, LOOPS, TRACED_LOOP, DemoFiles
from echoapp.project.echo_review import Review

Wait = float | Callable[[], object]
"""So many seconds, or until a condition holds."""
Script = Iterator[Wait]
_STAMP = "Simulated"
_FEW, _MANY = 2, 250


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    script: Callable[[], Script]
    hold_s: float
    """How long an unattended demo lingers once the script is through."""


class Story:
    def __init__(self, window: Window, files: DemoFiles) -> None:
        self._window, self._files, self._session = window, files, window.session
        self._space, self._echo = window.echo, window.echo.echo
        self.outcome = ""
        """What the step has measured so far."""
        self._before_mm = np.nan
        self._session.reader, self._space.viewer.stamp = "the simulator", _STAMP
        for name in LOOPS:
            self._session.in_thread(partial(files.loop, name), lambda made: self._space.imports.add(made.path))
        self._session.in_thread(files.study, lambda _: None)
        self.steps = (
            Step(
                "A new laboratory",
                "No patient has been traced yet. These hearts are simulated, so their true walls are known. "
                "Everything that follows is computed now, on this computer.",
                self._open,
                8,
            ),
            Step(
                "Trace two frames",
                "Three clicks give a contour: hinge, apex, hinge. We trace end-diastole and end-systole, "
                "with the true wall standing in for a cardiologist's corrections.",
                self._trace,
                3,
            ),
            Step("Train", "The model learns from those two frames, in seconds and with no GPU.", self._train, 3),
            Step(
                "A heart that it gets wrong",
                "Another heart, picked from hundreds to show this. The trained model's contour, in blue and amber, "
                "strays from the true wall, which is dotted.",
                self._stray,
                9,
            ),
            Step(
                "Self-training pulls it in",
                "As we scrub, the model learns from the frames that it is surest of, and looks again. "
                "It never sees the dotted line.",
                self._self_train,
                8,
            ),
            Step(
                "Inspect the confidences",
                "Each pose hypothesis has a confidence, and so has each frame. Those above γ were learned from.",
                self._inspect,
                7,
            ),
            Step(
                "MR: a shape model with few modes",
                f"The heart is found in three views at once. With {_FEW} modes, the model is too stiff to follow it.",
                partial(self._fit, [(_FEW, "cg")]),
                8,
            ),
            Step(
                "Many modes",
                f"Artificial deformations enlarge the training set, and give {_MANY} modes to follow the walls with.",
                partial(self._fit, [(_MANY, "cg")]),
                8,
            ),
            Step(
                "Each optimizer",
                "Conjugate gradient, simplex and simulated annealing search for the same minimum. "
                "The table gives their energies and times.",
                partial(self._fit, [(100, optimizer) for optimizer in ("cg", "simplex", "annealing")]),
                7,
            ),
            Step(
                "The beating heart",
                "Every phase is fitted, which gives volume curves, ejection fractions and wall thickness. "
                "Drag the heart to turn it, or a contour to correct it.",
                self._beat,
                16,
            ),
        )

    def _open(self) -> Script:
        yield from self._show(TRACED_LOOP)
        self._change(self_train=False)
        self._space.toggle_play()

    def _trace(self) -> Script:
        yield from self._show(TRACED_LOOP)
        truth, viewer = self._files.loop(TRACED_LOOP).contours_px, self._space.viewer
        areas = contours.signed_area(truth)
        for frame in (int(areas.argmax()), int(areas.argmin())):
            self._space.scrub(frame)
            viewer.start_tracing()
            for point in truth[frame, contours.LANDMARKS]:
                yield 1.0
                viewer.click_at(point)
            yield lambda: not (self._echo.review and self._echo.review.fitting)
            yield 1.5
            self._review(TRACED_LOOP)
            self._echo.trace(truth[frame], frame)
            yield 1.5

    def _train(self) -> Script:
        yield from self._show(TRACED_LOOP)
        yield from self._idle()
        self._echo.train()
        yield from self._idle()
        self.outcome = f"Trained on {self._echo.trained_on or 0} frames"

    def _stray(self) -> Script:
        self._change(self_train=False)
        yield from self._show(HARD_LOOP, guide=True)
        yield self._settled
        self._before_mm = self._error_mm()
        self.outcome = f"{self._before_mm:.1f} mm from the true wall"
        self._space.toggle_play()

    def _self_train(self) -> Script:
        yield from self._show(HARD_LOOP, guide=True)
        self._change(self_train=True)
        frames, shown = len(self._review(HARD_LOOP).loop.cine), 0
        while shown < 2 * frames or not self._settled():
            self._review(HARD_LOOP)
            self._space.scrub((shown := shown + 1) % frames)
            self.outcome = f"{self._before_mm:.1f} mm → {self._error_mm():.1f} mm from the true wall"
            yield 0.12
        self.outcome = f"{self._before_mm:.1f} mm → {self._error_mm():.1f} mm from the true wall"
        self._space.toggle_play()

    def _inspect(self) -> Script:
        yield from self._show(HARD_LOOP, guide=True)
        inspector = self._space.show_inspector()
        inspector.setGeometry(self._space.rect().translated(self._space.mapToGlobal(self._space.rect().topLeft())))
        if story := self._window.story:
            inspector.addActions([*(story[name] for name in story.table), self._window.commands["reset"]])
        inspector.tabs.setCurrentIndex(0)
        yield lambda: not self._echo.review or self._echo.review.inspected
        yield 8.0
        inspector.tabs.setCurrentIndex(1)

    def _fit(self, choices: list[tuple[int, str]]) -> Script:
        yield from self._show_study()
        space, errors = self._window.mr, []
        space.below.setCurrentIndex(1)
        for modes, optimizer in choices:
            space.go_to(0)
            space.mr.change_settings(modes=modes, optimizer=optimizer)
            space.mr.fit()
            yield from self._idle()
            yield lambda: not self._session.reading
            if (study := space.mr.study) and (measured := study.errors_mm.get(len(study.runs) - 1)):
                errors.append(f"{np.mean([measured[name] for name in ('lv', 'rv', 'epicardium')]):.1f}")
                self.outcome = f"Ventricles {', '.join(errors)} mm from the true walls"
            yield 2.0

    def _beat(self) -> Script:
        yield from self._show_study()
        space = self._window.mr
        space.below.setCurrentIndex(0)
        space.mr.change_settings(modes=_MANY, optimizer="cg")
        space.mr.fit(whole=True)
        yield from self._idle()
        space.pause()
        space.toggle_play()

    def _show(self, name: str, *, guide: bool = False) -> Script:
        self._turn_to(0)
        yield lambda: not self._session.reading or any(entry.name == name for entry in self._echo.loops.values())
        for entry in self._echo.loops.values():
            if entry.name == name:
                self._echo.select(entry.id)
        yield lambda: self._echo.review or not self._session.reading
        self._review(name)
        self._space.pause()
        self._space.refresh()
        self._space.viewer.guide_px = self._files.loop(name).contours_px if guide else None

    def _show_study(self) -> Script:
        self._turn_to(1)
        space = self._window.mr
        if not space.controls.settings_fold.is_open:
            space.controls.settings_fold.toggle.click()
        for pane in space.panes:
            pane.picture.stamp = _STAMP
        yield lambda: not self._session.reading
        folder, labels = self._files.study()
        if not space.mr.study or space.mr.study.loaded.path != folder:
            space.mr.open([MrSource(folder)])
            yield lambda: not self._session.reading
            space.mr.use_reference(labels)
        yield lambda: not self._session.reading and not self._session.busy

    def _turn_to(self, tab: int) -> None:
        if self._space.inspector:
            self._space.inspector.hide()
        self._window.tabs.setCurrentIndex(tab)

    def _idle(self) -> Script:
        yield lambda: not self._session.busy

    def _change(self, *, self_train: bool) -> None:
        self._echo.change_settings(self_train=self_train)

    def _settled(self) -> bool:
        return not (review := self._echo.review) or bool(review.proposals and review.proposals.settled)

    def _review(self, name: str) -> Review:
        if not (review := self._echo.review) or review.loop.name != name:
            raise InputError("This step's loop is no longer open. Start again to go on.")
        return review

    def _error_mm(self) -> float:
        """The mean over the hard loop."""
        review, truth = self._review(HARD_LOOP), self._files.loop(HARD_LOOP).contours_px
        if not review.proposals or not review.proposals.complete or not review.loop.cine.spacing_mm:
            return np.nan
        apart = map(contours.mean_distance, review.proposals.contours, truth)
        return float(np.mean(list(apart)) * review.loop.cine.spacing_mm[0])
