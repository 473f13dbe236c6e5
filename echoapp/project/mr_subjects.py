"""Reading a folder of labelled MR subjects."""

from pathlib import Path

from echoapp.formats import mr as mr_files
from echoapp.formats.folders import labelled_pairs
from echoapp.mr.building import Subject, build
from echoapp.mr.enlargement import Enlargement
from echoapp.mr.model import MrModel
from echoapp.mr.structures import LabelMap
from echoapp.progress import Progress, part


def build_from(
    folder: Path, labels: LabelMap, enlargement: Enlargement, *, seed: int, effort: float, progress: Progress
) -> MrModel:
    """Build from each `NAME_gt.ext` in a folder, with its image `NAME.ext` if it has one."""
    pairs, subjects = labelled_pairs(folder, every_image=True), []
    for done, (image, path) in enumerate(pairs):
        progress(0.02 * done / len(pairs))
        images = mr_files.read_study(image).stacks if image else ()
        subjects.append(Subject(name=str(path), labelled=mr_files.read_labels(path, *images), images=images))
    return build(subjects, labels, enlargement=enlargement, seed=seed, effort=effort, progress=part(progress, 0.02, 1))
