"""Building a shape model from labelled MR, and fitting it to studies."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from echoapp import NOTICE
from echoapp.errors import InputError
from echoapp.formats import mr as mr_files
from echoapp.formats.files import blamed_on, replacing, unique_names
from echoapp.geometry.stack import Stack
from echoapp.mr import fitting, measurements
from echoapp.mr.enlargement import Enlargement
from echoapp.mr.fit import Fit, FitSettings
from echoapp.mr.model import MrModel
from echoapp.mr.structures import LabelMap
from echoapp.progress import Progress, silent
from echoapp.project.mr_subjects import build_from

__all__ = ["Enlargement", "FitSettings", "StudyFit", "build", "fit", "load_model", "save_model"]


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyFit:
    """A model fitted to one phase of a study."""

    model: MrModel
    fit: Fit
    phase: int
    stacks: list[Stack]
    notes: tuple[str, ...]
    """Which series were left out, and why."""
    is_folder: bool

    @property
    def surfaces(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each structure's vertices, in LPS millimetres, and faces."""
        return {name: (vertices, faces) for name, vertices, faces in self.model.anatomy.meshes(self.fit.shape_mm)}

    @property
    def volumes(self) -> measurements.Volumes:
        """Its `ml` by structure, `lv_mass_g`, and why any is `withheld`."""
        return measurements.volumes(self.model.anatomy, self.fit, self.stacks)

    def labels(self, stack: Stack) -> np.ndarray:
        """The model's label number for each voxel of a stack."""
        return measurements.label_volume(self.model.anatomy, self.fit.shape_mm, stack, self.model.labels)

    def errors_mm(self, reference: Path | str) -> dict[str, float]:
        """The mean distance of each surface from a label volume that uses the model's label numbers."""
        labelled = mr_files.read_labels(Path(reference))
        return measurements.errors_mm(self.model.anatomy, self.fit.shape_mm, labelled, self.model.labels)

    def write(self, folder: Path | str, name: str) -> None:
        """Write `NAME.json`, with `NAME_seg.nii.gz` for a file or each view's labels in `NAME/` for a folder."""
        views = unique_names([Path("".join(c if c.isalnum() else "_" for c in stack.name)) for stack in self.stacks])
        files = [f"{name}/{view}_seg.nii.gz" for view in views] if self.is_folder else [f"{name}_seg.nii.gz"]
        for file, stack in zip(files, self.stacks, strict=True):
            mr_files.write_stack(Path(folder, file), replace(stack, pixels=self.labels(stack)[None]))
        volumes, pose = self.volumes, self.fit.pose
        report = {
            "notice": NOTICE,
            **asdict(self.fit.settings),
            "phase": self.phase,
            "labels": dict(self.model.labels),
            "label_files": files,
            "pose": {"matrix": pose.matrix.tolist(), "shift_mm": pose.shift_mm.tolist(), "mirrored": pose.mirrored},
            "weights": self.fit.weights.tolist(),
            "energy": self.fit.energy,
            "agreement": self.fit.agreement,
            "volumes_ml": volumes.ml,
            "lv_mass_g": volumes.lv_mass_g,
            "reason": "; ".join(f"{structure}: {why}" for structure, why in volumes.withheld.items()) or None,
            "notes": self.notes,
        }
        with replacing(Path(folder, f"{name}.json")) as draft:
            draft.write_text(json.dumps(report), encoding="utf-8")


def build(
    folder: Path | str,
    labels: LabelMap,
    *,
    enlargement: Enlargement | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = silent,
) -> MrModel:
    """Build from a folder of `NAME_gt.ext`, with or without images `NAME.ext`. `effort` scales the training."""
    return build_from(Path(folder), labels, enlargement or Enlargement(), seed=seed, effort=effort, progress=progress)


def save_model(model: MrModel, path: Path | str) -> None:
    model.packed().write(Path(path))


def load_model(path: Path | str | None = None) -> MrModel:
    """A saved model or, with no path, the starting model."""
    return MrModel.load(None if path is None else Path(path))


def fit(
    path: Path | str, *, model: MrModel | None = None, settings: FitSettings | None = None, phase: int = 0
) -> StudyFit:
    """Fit one volume, or all cine views in one study's folder together."""
    path, model = Path(path), model or load_model()
    study = mr_files.read_study(path)
    with blamed_on(path):
        if not 0 <= phase < study.phases:
            raise InputError(f"there is no phase {phase}; its phases are 0 to {study.phases - 1}")
        result = fitting.fit(model, stacks := study.at_phase(phase), settings or FitSettings())
    return StudyFit(model=model, fit=result, phase=phase, stacks=stacks, notes=study.notes, is_folder=path.is_dir())
