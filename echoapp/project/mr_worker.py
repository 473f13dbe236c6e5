"""The jobs that the worker process does for the MR workspace."""

from collections.abc import Callable
from pathlib import Path

from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr import fitting
from echoapp.mr.enlargement import Enlargement
from echoapp.mr.fit import Fit, FitSettings
from echoapp.mr.model import MrModel
from echoapp.mr.structures import LabelMap
from echoapp.progress import Progress
from echoapp.project.mr_subjects import build_from


def build(folder: Path, labels: LabelMap, enlargement: Enlargement, progress: Progress) -> bytes:
    return build_from(folder, labels, enlargement, seed=0, effort=1, progress=progress).packed().to_bytes()


def fit(model: MrModel, stacks: list[Stack], settings: FitSettings, start: Pose | None, report: Callable) -> Fit:
    return fitting.fit(model, stacks, settings, start=start, watcher=report)
