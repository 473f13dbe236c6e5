"""Sorting whatever a user opens into echo loops, MR studies and what is skipped, from the headers alone."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from echoapp.errors import InputError
from echoapp.formats import folders, mr_volumes, volumes
from echoapp.formats.echo import reader_of
from echoapp.formats.files import DICOM_SUFFIXES, as_input_error, is_picture, is_volume, suffix_of


@dataclass(frozen=True)
class MrSource:
    path: Path
    uid: str | None = None
    """Which examination, where the folder holds more than one."""
    only: tuple[str, ...] | None = None
    """Which of the folder's volume files."""


@dataclass(frozen=True)
class Survey:
    loops: list[Path] = field(default_factory=list)
    studies: list[MrSource] = field(default_factory=list)
    labels: dict[Path, Path] = field(default_factory=dict)
    """For the images in a folder that have one, their label file."""
    skipped: list[str] = field(default_factory=list)
    """Each file's path, and why."""


def survey(path: Path, *, volumes_are_mr: bool = False) -> Survey:
    """Of a file or a folder. Volume formats name no modality, so it is guessed unless `volumes_are_mr`."""
    path, found = path.parent if folders.is_index(path) else path, Survey()
    files = _images(path, found, volumes_are_mr) if path.is_dir() else [path]
    with_labels = {image.parent for image in found.labels}
    examinations, loose = defaultdict[str, list[Path]](list), defaultdict[Path, list[Path]](list)
    pictures: list[Path] = []
    for file in files:
        try:
            if is_volume(file) and (volumes_are_mr or volumes.looks_like_mr(file)):
                volumes.blank_stack(file, volumes.read_header(file))
                if file == path or file in found.labels or folders.is_labels(file):
                    found.studies.append(MrSource(file))
                else:
                    loose[file.parent].append(file)
            elif file == path and not is_volume(file) and _is_no_dicom(file):
                found.loops.append(file)
            elif (uid := _mr_examination(file)) is not None:
                examinations[uid].append(file)
            else:
                (pictures if is_picture(file) and file.parent not in with_labels else found.loops).append(file)
        except InputError as error:
            found.skipped.append(str(error))
    if pictures:
        from echoapp.formats.pictures import as_series

        found.loops.extend(as_series(pictures))
    found.studies.extend(MrSource(_common(own), uid) for uid, own in examinations.items())
    for folder, own in loose.items():
        _add_volumes(folder, own, found)
    return found


def _images(folder: Path, found: Survey, volumes_are_mr: bool) -> list[Path]:
    """With the label volumes that have no image if `volumes_are_mr`, since a model can be fitted to those too."""
    files = [file for file in folders.usable_files(folder, found.skipped) if not folders.is_own_result(file)]
    pairing = folders.paired(files)
    found.labels.update((image, labels) for image, labels in pairing.pairs if image)
    found.skipped.extend(pairing.surplus)
    images = [*found.labels, *pairing.unlabelled]
    for labels in (labels for image, labels in pairing.pairs if not image):
        if volumes_are_mr and is_volume(labels) and not folders.is_output(labels):
            images.append(labels)
        else:
            found.skipped.append(f"{labels}: this is named as a mask, and no image goes with it")
    return sorted(images)


def _add_volumes(folder: Path, files: Sequence[Path], found: Survey) -> None:
    """A study for each heart that a folder's volumes show."""
    hearts = mr_volumes.hearts_in(files)
    for heart in hearts:
        first, *others = heart.paths
        only = tuple(sorted(path.name for path in heart.paths))
        found.studies.append(MrSource(folder, only=only) if others else MrSource(first))
        stills = (path for part in heart.stills for path in part.paths)
        found.skipped.extend(
            f"{path}: this is a still of {first.name}, which is opened in its place" for path in stills
        )


def _is_no_dicom(file: Path) -> bool:
    """By its content, whatever its name."""
    with as_input_error(file):
        return reader_of(file) != "dicom.echo"


def _mr_examination(file: Path) -> str | None:
    from echoapp.formats.dicom.dataset import dicom_file
    from echoapp.formats.dicom.echo_kinds import check_is_echo

    if suffix_of(file).lower() not in ("", *DICOM_SUFFIXES):
        return None
    with dicom_file(file) as dataset:
        if dataset.get("Modality") == "MR":
            return str(dataset.get("StudyInstanceUID", ""))
        check_is_echo(dataset)
        return None


def _common(files: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([file.absolute().parent for file in files]))
