"""MR studies and their labels, in whichever format they come."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from echoapp.errors import InputError
from echoapp.formats import archives, folders, mr_volumes, volumes
from echoapp.formats.files import VIDEO_SUFFIXES, as_input_error, is_picture, is_volume, name_of
from echoapp.formats.study import Study
from echoapp.formats.volumes import write_stack
from echoapp.geometry.placing import placed
from echoapp.geometry.stack import Stack

__all__ = ["read_labels", "read_study", "stored_digest", "stored_study", "write_stack"]


def read_study(
    path: Path, uid: str | None = None, only: Collection[str] | None = None, *, as_stored: bool = False
) -> Study:
    """One volume or enhanced DICOM file; or a folder, DICOMDIR or archive with one study's volumes or DICOM files.

    With `uid`, just that examination is read. With `only`, the `images` of an earlier reading, just those are, and all
    must be there. Otherwise masks are passed over, and so are subfolders where the folder has volumes itself.
    `as_stored` is for what `stored_study` found.
    """
    with as_input_error(path):
        if archives.is_archive(path):
            with TemporaryDirectory() as scratch:
                archives.unpack(path, folder := Path(scratch, "study"))
                return read_study(folder, uid, only)
        if is_volume(path) and not path.is_dir():
            return mr_volumes.read_study({path: path.name})
        folder = path.parent if folders.is_index(path) else path
        if only and all(is_volume(Path(name)) for name in only):
            names = {folder / name: name for name in sorted(only)}
            return mr_volumes.read_as_stored(names) if as_stored else mr_volumes.read_study(names)
        # A project names the examination, and listed unreadable subfolders when it found that.
        paths = _candidates(folder, None if uid is None else []) if folder.is_dir() else [path]
        own = [file for file in paths if file.parent == folder]
        if uid is None and not only and any(is_volume(file) and not folders.is_labels(file) for file in own):
            paths = own
        if dicom := [file for file in paths if not is_volume(file)]:
            from echoapp.formats.dicom import mr as dicom_mr

            return dicom_mr.read_study(dicom, uid, only or None)
        paths = _nearest(folder, [file for file in paths if not folders.is_labels(file)])
        if not paths:
            raise InputError("there are no DICOM, NIfTI, NRRD or MetaImage images in this folder")
        return mr_volumes.read_study(_names(folder, paths))


def stored_study(path: Path, uid: str | None, digest: str) -> Study | None:
    """The study that a project of format 1 or 2 knew by `digest`, with the same stacks, planes and phases.

    From then on, it is read with `only=study.images, as_stored=True`.
    """
    from echoapp.formats.dicom import mr as dicom_mr

    paths = _candidates(path, []) if path.is_dir() else [path]
    if dicom := [file for file in paths if not is_volume(file)]:
        with as_input_error(path):
            study = dicom_mr.read_study(dicom, uid)
        if stored_digest(study.stacks) == digest:
            return study
        return study if stored_digest(dicom_mr.read_study(dicom, uid, rescaled=False).stacks) == digest else None
    every = [file for file in paths if file == path or not name_of(file).endswith("_gt")]
    folder = path if path.is_dir() else path.parent
    for own in (_nearest(folder, [file for file in every if not folders.is_output(file)]), every):
        with suppress(InputError):
            if own and stored_digest((study := mr_volumes.read_as_stored(_names(folder, own))).stacks) == digest:
                return study
    return None


def read_labels(path: Path, image: Stack | None = None) -> Stack:
    """A label volume. With its `image`, it is laid on that image's grid by the geometry of both."""
    with as_input_error(path):
        stack = volumes.read_stack(path)
        whole = stack.pixels.round() if stack.pixels.dtype.kind == "f" else stack.pixels
        if (
            whole.min() < 0
            or whole.max() > 255
            or (whole is not stack.pixels and np.abs(whole - stack.pixels).max() > 0.01)
        ):
            raise InputError("labels must be whole numbers from 0 to 255")
        stack = replace(stack, pixels=whole.astype(np.uint8, copy=False))
        if image is None or stack.matches(image):
            return stack
        if (pixels := placed(stack, image)) is None:
            sizes = " against ".join(" × ".join(map(str, one.shape)) for one in (stack, image))
            raise InputError(f"these labels do not match their image in size, spacing or position ({sizes})")
        return replace(stack, pixels=pixels, affine=image.affine, grid=image.grid)


def _candidates(folder: Path, skipped: list[str] | None) -> list[Path]:
    files = folders.images_in(folder, skipped)
    return [file for file in files if not is_picture(file) and file.suffix.lower() not in VIDEO_SUFFIXES]


def _nearest(folder: Path, paths: list[Path]) -> list[Path]:
    return [file for file in paths if file.parent == folder] or paths


def _names(folder: Path, paths: Sequence[Path]) -> dict[Path, str]:
    return {file: file.relative_to(folder).as_posix() for file in paths}


def stored_digest(stacks: Sequence[Stack]) -> str:
    digest = hashlib.sha256()
    for stack in stacks:
        digest.update(np.ascontiguousarray(stack.pixels).data)
        digest.update((stack.affine.round(2) + 0.0).tobytes())
    return digest.hexdigest()
