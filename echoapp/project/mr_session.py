"""The state behind the MR workspace, and everything that a user can do to it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from echoapp.errors import InputError
from echoapp.formats import folders
from echoapp.formats.files import is_volume
from echoapp.formats.model_file import ModelFile
from echoapp.formats.mr import read_labels
from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr import measurements
from echoapp.mr.enlargement import Enlargement
from echoapp.mr.fit import Fit, FitSettings
from echoapp.mr.model import Anatomy, MrModel
from echoapp.mr.placing import upright_in
from echoapp.mr.structures import LabelMap
from echoapp.project.history import Edit
from echoapp.project.jobs import Job
from echoapp.project.loaded_study import LoadedStudy
from echoapp.project.mr_store import MrStore, SavedFit
from echoapp.project.session import Session, check_unchanged

_JOBS = "echoapp.project.mr_worker"


@dataclass(frozen=True, kw_only=True, eq=False)
class Shown:
    """The surfaces on screen."""

    fit: Fit
    anatomy: Anatomy
    phase: int
    of_model: bool = True
    """Whether they come from the present model, so that its modes can move them."""
    row: int | None = None
    """Which saved fit they are, while nothing has moved them."""
    placed: bool = False
    """Whether a person put them there, in which case the next fit starts from them."""


@dataclass(kw_only=True, eq=False)
class OpenStudy:
    id: int
    loaded: LoadedStudy
    fits: list[SavedFit]
    phase: int = 0
    shown: Shown | None = None
    reference: Stack | None = None
    errors_mm: dict[int, dict[str, float]] = field(default_factory=dict)
    """By row of `fits`, against the reference."""


class MrSession:
    def __init__(self, session: Session) -> None:
        self.session, self.store = session, MrStore(session.store)
        self.settings = FitSettings(**session.store.setting("mr.settings", {}))
        self.studies = self.store.studies()
        self.model: MrModel | None = None
        self.model_version = session.store.model_version("mr")
        self.selected: int | None = None
        self.study: OpenStudy | None = None
        session.in_thread(partial(_model_from, session.store.model("mr")), self._set_model, urgent=True)
        session.jobs.prepare(_JOBS)
        if self.studies:
            last = session.store.setting("mr.view")
            self.select(last if last in self.studies else min(self.studies))

    def open(self, paths: Sequence[Path]) -> None:
        """Add volumes and study folders. A folder of labelled volumes holds one study in each."""
        for path in paths:
            self.session.in_thread(partial(_study_paths, path), self._open_all)

    def select(self, study: int) -> None:
        if study != self.selected:
            self.selected, self.study = study, None
            read = partial(check_unchanged, self.studies[study].path, self.studies[study].digest, LoadedStudy.read)
            self.session.in_thread(read, partial(self._show, study), urgent=True)

    def remove_study(self) -> None:
        if self.selected is not None:
            self.session.history.do(Edit("Remove study", partial(self._write_removed, self.selected), False, True))

    def set_phase(self, phase: int) -> None:
        """Show a phase, with its latest fit if it has one."""
        if study := self.study:
            study.phase = phase % study.loaded.study.phases
            rows = [row for row, saved in enumerate(study.fits) if saved.phase == study.phase]
            if study.shown and study.shown.placed:
                study.shown = replace(study.shown, phase=study.phase)
            elif rows and not (study.shown and study.shown.phase == study.phase):
                self.show_fit(rows[-1])
            self.session.changed()

    def choose_series(self, chosen: tuple[int, ...]) -> None:
        if study := self.study:
            self.store.set_chosen(study.id, chosen)
            self._reload()

    def change_settings(self, **changes: object) -> None:
        settings = replace(self.settings, **changes)  # type: ignore[arg-type]
        self.session.store.set_setting("mr.settings", asdict(settings))
        self.settings = settings
        self.session.changed()

    def usable_settings(self) -> FitSettings:
        """The chosen settings, with no more modes than the chosen basis has."""
        available = len(self.model.bases[self.settings.basis]) if self.model else 0
        wanted = (
            replace(self.settings, modes=None).mode_count(available)
            if self.settings.modes is None
            else self.settings.modes
        )
        return replace(self.settings, modes=min(wanted, available))

    def use_reference(self, path: Path) -> None:
        """Score this study's fits against a label volume."""
        if study := self.study:
            self.session.in_thread(partial(read_labels, path), partial(self._set_reference, study, path))

    def fit(self) -> None:
        if not (study := self.study) or not (model := self.model):
            return
        stacks, phase = study.loaded.study.at_phase(study.phase, self.studies[study.id].chosen), study.phase
        start = study.shown.fit.pose if study.shown and study.shown.placed else None
        version, before = self.model_version, study.shown

        def show(fit: Fit) -> None:
            study.shown = Shown(fit=fit, anatomy=model.anatomy, phase=phase)

        def keep(fit: Fit) -> None:
            volumes = measurements.volumes(model.anatomy, fit, stacks)
            saved = SavedFit(
                fit=fit,
                anatomy=model.anatomy,
                labels=model.labels,
                phase=phase,
                model_version=version,
                volumes=volumes,
            )
            self.store.add_fit(study.id, saved)
            self._reload()
            if self.study and self.study.id == study.id:
                self.study.fits.append(saved)
                self.show_fit(len(self.study.fits) - 1)
                self._score(self.study)

        def restore() -> None:
            study.shown = before

        arguments = (model, stacks, self.usable_settings(), start)
        job = Job(
            name="Fitting", target=f"{_JOBS}:fit", arguments=arguments, on_result=keep, on_partial=show, on_stop=restore
        )
        self.session.start_job(job)

    def show_fit(self, row: int) -> None:
        if study := self.study:
            saved = study.fits[row]
            current = saved.model_version == self.model_version
            study.phase = saved.phase
            study.shown = Shown(fit=saved.fit, anatomy=saved.anatomy, phase=saved.phase, of_model=current, row=row)
            self.session.changed()

    def toggle_placing(self) -> None:
        """Hand the user the surfaces on screen to move, or else the mean heart in the middle of the images."""
        if not (study := self.study) or not (model := self.model):
            return
        if study.shown and study.shown.placed:
            study.shown = None
        elif study.shown and study.shown.of_model:
            study.shown = replace(study.shown, placed=True, phase=study.phase, row=None)
        else:
            pose, settings = upright_in(model, study.loaded.study.stacks[0]), self.usable_settings()
            fit = Fit(settings=settings, pose=pose, weights=np.zeros(0), shape_mm=pose(model.mean_mm))
            study.shown = Shown(fit=fit, anatomy=model.anatomy, phase=study.phase, placed=True)
        self.set_phase(study.phase)

    def mirror(self) -> None:
        """Turn the placed model over through the first series' planes."""
        if (study := self.study) and study.shown and study.shown.placed:
            normal, pose = study.loaded.study.stacks[0].normal, study.shown.fit.pose
            self.reshape(pose=Pose((np.eye(3) - 2 * np.outer(normal, normal)) @ pose.matrix, pose.shift_mm))

    def reshape(self, *, pose: Pose | None = None, mode: int | None = None, sd: float = 0.0) -> None:
        """Give the surfaces on screen another pose, or set one mode's weight in standard deviations."""
        if not (study := self.study) or not (shown := study.shown) or not (model := self.model) or not shown.of_model:
            return
        basis, weights, pose = shown.fit.settings.basis, shown.fit.weights, pose or shown.fit.pose
        if mode is not None:
            weights = np.pad(weights, (0, max(mode + 1 - len(weights), 0)))
            weights[mode] = sd * model.bases[basis].sd[mode]
        moved = replace(shown.fit, pose=pose, weights=weights, shape_mm=model.shape(basis, pose, weights), energy=())
        study.shown = replace(shown, fit=moved, row=None)
        self.session.changed()

    def build(self, folder: Path, labels: LabelMap, enlargement: Enlargement) -> None:
        arguments = (folder, labels, enlargement)
        self.session.start_job(
            Job(name="Building", target=f"{_JOBS}:build", arguments=arguments, on_result=self._adopt)
        )

    def import_model(self, path: Path) -> None:
        self.session.in_thread(lambda: MrModel.load(path).packed().to_bytes(), self._adopt)

    def _adopt(self, content: bytes) -> None:
        model = _model_from(content)
        self.session.store.set_model("mr", content, model.subjects)
        self.model, self.model_version = model, self.session.store.model_version("mr")
        if self.study and self.study.shown:
            self.study.shown = replace(self.study.shown, of_model=False, placed=False)

    def _set_model(self, model: MrModel) -> None:
        self.model = self.model or model

    def _reload(self) -> None:
        self.studies = self.store.studies()
        self.session.changed()

    def _open_all(self, paths: list[Path]) -> None:
        for path in paths:
            self.session.in_thread(partial(LoadedStudy.read, path), partial(self._add, show=path == paths[0]))

    def _add(self, loaded: LoadedStudy, *, show: bool) -> None:
        study = self.store.add_study(loaded, folders.labels_of(loaded.path) if loaded.path.is_file() else None)
        self._reload()
        if show:
            self.selected = study
            self._show(study, loaded)

    def _show(self, key: int, loaded: LoadedStudy) -> None:
        if key == self.selected:
            study = self.study = OpenStudy(id=key, loaded=loaded, fits=self.store.fits(key))
            if study.fits:
                self.show_fit(len(study.fits) - 1)
            if reference := self.studies[key].reference:
                self.use_reference(reference)
            self.session.store.set_setting("mr.view", key)

    def _write_removed(self, study: int, removed: bool) -> None:
        self.store.set_removed(study, removed)
        self.selected = self.study = None
        self._reload()
        if self.studies:
            self.select(min(self.studies, key=lambda other: abs(other - study)))

    def _set_reference(self, study: OpenStudy, path: Path, reference: Stack) -> None:
        if not any(stack.matches(reference) for stack in study.loaded.study.stacks):
            raise InputError(f"{path}: these labels match no series of this study in size, spacing and position")
        self.store.set_reference(study.id, path)
        study.reference, study.errors_mm = reference, {}
        self._reload()
        self._score(study)

    def _score(self, study: OpenStudy) -> None:
        """A reference with one phase stands for the first."""
        for row, saved in enumerate(study.fits):
            if study.reference and row not in study.errors_mm and saved.phase < len(study.reference.pixels):
                labelled = study.reference.at_phase(saved.phase, len(study.reference.pixels))
                score = partial(measurements.errors_mm, saved.anatomy, saved.fit.shape_mm, labelled, saved.labels)
                self.session.in_thread(score, partial(study.errors_mm.__setitem__, row))


def _model_from(content: bytes | None) -> MrModel:
    return MrModel.unpacked(ModelFile.from_bytes(content, kind="mr")) if content else MrModel.load(None)


def _study_paths(path: Path) -> list[Path]:
    if path.is_dir():
        files = list(folders.images_in(path))
        if any(map(folders.is_labels, files)):
            return [file for file in files if not folders.is_labels(file)] or files
        return [path]
    return [path if is_volume(path) or not path.exists() else path.parent]
