"""The demo's steps. Training, self-training, measuring and the report are done as they are for any user."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from echoapp.clinical.quantities import Measure
from echoapp.clinical.result import Result
from echoapp.clinical.structures import Structure
from echoapp.echo.measuring.study import bulls_eye
from echoapp.errors import InputError
from echoapp.formats.survey import MrSource
from echoapp.geometry import contour as contours
from echoapp.gui.demo.stage import Stage
from echoapp.gui.demo.wall import Attempt
from echoapp.gui.echo.stage import Layout
from echoapp.gui.window import Window
from echoapp.phantom.studies import EXAMINED, TRACED, UNTRACED, DemoFiles, Recording, heart_of
from echoapp.services.demo_records import HeartFits
from echoapp.storage.echo_tracings import Place
from echoapp.workers.jobs import Job
from echoapp.workspace.echo.open_loop import OpenLoop
from echoapp.workspace.exporting import request_report

Wait = float | Callable[[], object]
"""So many seconds, or until a condition holds."""
Script = Iterator[Wait]
FEW_MODES, MANY_MODES = 2, 250
_JOBS = "echoapp.services.demo_jobs"
_INTERRUPTED = "This step was interrupted. Start again to go on."


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    script: Callable[[], Script]
    hold_s: float
    """How long an unattended demo lingers once the script is through."""


class Story:
    """Any step can be told again. What was learned stays learned, and is shown as it was measured."""

    def __init__(self, window: Window, files: DemoFiles) -> None:
        self._window, self._files, self._session = window, files, window.session
        self._room, self._echo, self.stage = window.echo, window.echo.state, Stage(window)
        self.outcome = ""
        """What the step has measured so far."""
        self.attempts: list[Attempt] = []
        """The starting model's, the trained one's, and that of each round of self-training."""
        self.fits: HeartFits | None = None
        self._learning = False
        self._session.reader = "the simulator"
        self._session.waited_for.append(lambda: not (self._learning or self.stage.panels))
        self._session.jobs.preload(_JOBS)
        self._echo.self_training.set_enabled(False)
        self._echo.worklist.change_settings(self_train=False)
        for recording in UNTRACED:
            self._session.in_thread(partial(files.loop, recording), self.stage.wall.add)
        for recording in (TRACED, *EXAMINED):
            self._session.in_thread(partial(files.loop, recording), lambda _: None)
        self.steps = (
            Step(
                "A clinic with an unfamiliar scanner",
                f"{len(UNTRACED)} simulated patients, as they came. Nobody has traced them, "
                "and the model has never met this scanner's streaks and echoes.",
                self._open,
                5,
            ),
            Step(
                "Out of the box",
                "The starting model's contours, against the true walls, which only a simulator knows. "
                "Every number is computed now, on this computer.",
                self._start,
                8,
            ),
            Step(
                "Trace two frames",
                "End-diastole and end-systole of one other patient. The true wall stands in for a cardiologist's hand.",
                self._trace,
                2,
            ),
            Step("Train", "The model learns from those two frames, with no GPU.", self._train, 6),
            Step(
                "It goes on learning by itself",
                "In the background it learns from its own surest contours in the untraced loops, round by round. "
                "It never sees the dotted walls.",
                self._self_train,
                10,
            ),
            Step(
                "The next patient",
                "A heart with an infarct. Nobody traces: the model finds the beat in each view, and stacks the disks.",
                self._measure,
                9,
            ),
            Step("Strain", "It follows the tissue through the beat, segment by segment.", self._strain, 6),
            Step(
                "The bull's-eye",
                "The program was not told of the infarct. A single segment is less sure than the global figure.",
                self._bulls_eye,
                10,
            ),
            Step("The report", "The same result as a PDF, for a cardiologist to check and approve.", self._report, 9),
            Step(
                f"MR: a shape model with {FEW_MODES} modes",
                "All four chambers are fitted to every view at once. With few modes the model is too stiff.",
                partial(self._fit, FEW_MODES),
                9,
            ),
            Step(
                f"With {MANY_MODES} modes",
                "Artificial deformations enlarge the training set, and give it the modes to follow the walls.",
                partial(self._fit, MANY_MODES),
                10,
            ),
            Step(
                "The beating heart",
                "Every phase is fitted, which gives volumes, ejection fractions and mass. Drag the heart to turn it.",
                self._beat,
                12,
            ),
            Step(
                "On real patients",
                "All that you saw was simulated. These figures were measured beforehand, on public data sets.",
                self._close,
                12,
            ),
        )

    def _open(self) -> Script:
        self._show_wall(0)
        yield lambda: len(self.stage.wall.loops) == len(UNTRACED)

    def _start(self) -> Script:
        self._show_wall(1)
        if not self.attempts:
            self.outcome = "Contouring…"
            yield from self._attempt("Start", self._echo.worklist.models.content())
        self._show_wall(1)

    def _trace(self) -> Script:
        opened = yield from self._show_loop([TRACED], Layout.LOOP)
        if not self._session.busy:
            self._session.start_job(self._job("Simulating MR", "simulate_study", lambda _: None, self._files))
        truth = self._files.loop(TRACED).contours_px
        areas = contours.signed_area(truth)
        for count, frame in enumerate((int(areas.argmax()), int(areas.argmin())), 1):
            self._room.transport.go_to(frame)
            yield 2.5
            if self._echo.selection.current is not opened:
                raise InputError(_INTERRUPTED)
            self._echo.editing.trace(opened.id, Place(Structure.LV, frame), truth[frame])
            self.outcome = f"{count} traced"
            yield 2.5
        yield lambda: not self._echo.proposing.working  # the tracings spread through the loop, and are learned from so

    def _train(self) -> Script:
        self._show_wall(2)
        if len(self.attempts) == 1:
            self.outcome = "Training…"
            yield lambda: not self._session.busy
            self._echo.training.train()
            yield lambda: not self._session.busy and not self._echo.worklist.models.pending
            yield from self._attempt("2 tracings", self._echo.worklist.models.content())
        self._show_wall(2)

    def _self_train(self) -> Script:
        for count in range(2, len(self.attempts) + 1):
            self._show_wall(count)
            yield 2.0
        if len(self.attempts) != 2:
            return
        learning, rounds = self._echo.self_training, 0
        yield from self._import(UNTRACED)
        learning.set_enabled(True)
        self._learning = True
        try:
            while learning.learning:
                self.outcome = f"Round {rounds + 1}…"
                yield lambda seen=rounds: learning.run.rounds > seen or not learning.learning  # type: ignore[misc]
                if learning.run.rounds > rounds and (checkpoint := self._echo.worklist.models.store.checkpoint()):
                    rounds = learning.run.rounds
                    yield from self._attempt(f"Round {rounds}", checkpoint[1])
                    self._show_wall(len(self.attempts))
            learning.use_now()
        finally:
            self._learning = False
        learning.set_enabled(False)

    def _measure(self) -> Script:
        result = yield from self._examine(Layout.OVERVIEW)
        heart = heart_of(EXAMINED[0].patient)
        true_percent = 100 * (1 - heart.volume_ml(1) / heart.volume_ml(0))
        ef = result.first(Measure.EF)
        self.outcome = f"EF {ef.value:.0f} % {ef.method}, true {true_percent:.0f} %" if ef else "EF withheld"

    def _strain(self) -> Script:
        result = yield from self._examine(Layout.STRAIN)
        if strain := result.first(Measure.GLOBAL_STRAIN):
            self.outcome = f"Global strain {strain.value:.0f} %".replace("-", "−")
        self._room.transport.play()

    def _bulls_eye(self) -> Script:
        result = yield from self._examine(Layout.STRAIN)
        self.stage.strain.show_strain(bulls_eye(result.quantities), heart_of(EXAMINED[0].patient))
        self.stage.show_slide(self.stage.strain)

    def _report(self) -> Script:
        self.stage.show_slide(self.stage.report)
        yield lambda: not self._session.busy
        if not self.stage.report.pages and (study := self._room.open_study):
            request_report(self._session, study.key, self.stage.report.show_pdf, lambda _: None)
            yield lambda: not self._session.busy

    def _fit(self, modes: int) -> Script:
        self.stage.show_slide(self.stage.heart)
        fits = self.fits = self.fits or (yield from self._run("fit_heart", self._files, (FEW_MODES, MANY_MODES)))
        self.stage.heart.show_fit(fits, modes)
        errors = (f"{fits.error_mm(count):.1f}" for count in dict.fromkeys((FEW_MODES, modes)))
        self.outcome = f"Ventricles {' → '.join(errors)} mm from the true wall"

    def _beat(self) -> Script:
        from echoapp.gui.mr.stage import Layout as MrLayout

        room, folder = self._window.mr, (yield from self._run("simulate_study", self._files))
        self.outcome, room.stage.stamp = "Fitting…", "Simulated"
        if not room.state.study:
            room.open([MrSource(folder)])
        yield lambda: not self._session.reading and not self._session.busy
        if not (study := room.state.study):
            raise InputError(_INTERRUPTED)
        if not study.main:
            room.state.fitting.fit(study, whole=True)
        yield lambda: not self._session.reading and not self._session.busy
        self.stage.show_workspace("mr")
        room.show_layout(MrLayout.SPACE)
        room.stage.space.with_planes.setChecked(False)
        room.pause()
        room.toggle_play()
        ef = study.measured and study.measured.result.ef_percent
        self.outcome = f"EF {ef:.0f} %" if ef else ""

    def _close(self) -> Script:
        self.stage.show_slide(self.stage.figures)
        yield 0.0

    def _show_wall(self, attempts: int) -> None:
        shown = self.attempts[:attempts]
        self.stage.show_slide(self.stage.wall)
        self.stage.wall.show_attempts(shown)
        errors = [f"{one.error_mm:.1f}" for one in (*shown[:2], *shown[2:][-1:])]
        self.outcome = f"{' → '.join(errors)} mm" if len(shown) > 1 else ""

    def _attempt(self, name: str, model: bytes) -> Script:
        loops = self.stage.wall.loops
        found = yield from self._run("contour_loops", model, [loop.path for loop in loops])
        self.attempts.append(Attempt.of(name, found, loops))

    def _examine(self, layout: Layout) -> Generator[Wait, None, Result]:
        yield from self._show_loop(EXAMINED, layout)
        yield lambda: not self._echo.proposing.working and not self._session.reading
        if not (study := self._echo.selection.study) or not (result := self._echo.result_of(study)):
            raise InputError(_INTERRUPTED)
        return result

    def _show_loop(self, recordings: Sequence[Recording], layout: Layout) -> Generator[Wait, None, OpenLoop]:
        """The first of a study's."""
        yield from self._import(recordings)
        if (loop := self._loop_named(recordings[0].name)) is not None:
            self._room.select(loop)
        yield lambda: not self._session.reading
        if not (opened := self._echo.selection.current) or opened.id != loop:
            raise InputError(_INTERRUPTED)
        self.stage.show_workspace("echo")
        self._room.show_layout(layout)
        return opened

    def _import(self, recordings: Sequence[Recording]) -> Script:
        yield lambda: not self._session.reading
        for recording in recordings:
            if self._loop_named(recording.name) is None:
                self._echo.importing.add(self._files.path(recording))
        yield lambda: not self._session.reading

    def _loop_named(self, name: str) -> int | None:
        return next((entry.id for entry in self._echo.worklist.loops.values() if entry.name == name), None)

    def _run(self, function: str, *arguments: object) -> Generator[Wait, None, Any]:
        """One of the demo's own jobs, to its result."""
        results: list[object] = []
        if self._session.busy:
            yield lambda: not self._session.busy
        self._session.start_job(self._job("The demo", function, results.append, *arguments))
        yield lambda: not self._session.busy
        if not results:
            raise InputError(_INTERRUPTED)
        return results[0]

    @staticmethod
    def _job(name: str, function: str, then: Callable[[Any], None], *arguments: object) -> Job:
        return Job(name=name, target=f"{_JOBS}:{function}", arguments=arguments, on_result=then)
