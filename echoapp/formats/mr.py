"""MR studies and their labels, in whichever format they come."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from echoapp.errors import InputError
from echoapp.formats import folders
from echoapp.formats.files import blamed_on, is_volume
from echoapp.geometry.stack import Stack
from echoapp.geometry.study import Study


def read_study(path: Path) -> Study:
    """One volume, or a folder that holds one study's volumes or DICOM files."""
    from echoapp.formats import volumes

    with blamed_on(path):
        if not path.is_dir():
            if path.exists() and not is_volume(path):
                raise InputError("this is no NIfTI, NRRD or MetaImage file; for DICOM, open the study's folder")
            return Study(stacks=(volumes.read_stack(path),), chosen=(0,))
        paths = [file for file in folders.images_in(path) if not folders.is_labels(file)]
        if dicom := [file for file in paths if not is_volume(file)]:
            from echoapp.formats import dicom_mr

            return dicom_mr.read_study(dicom)
        if not paths:
            raise InputError("there are no DICOM, NIfTI, NRRD or MetaImage images in this folder")
        stacks = sorted(map(volumes.read_stack, paths), key=lambda stack: -stack.shape[0])
        return Study(stacks=tuple(stacks), chosen=tuple(range(len(stacks))))


def read_labels(path: Path, image: Stack | None = None) -> Stack:
    """A label volume. With its `image`, the two must lie on one grid."""
    from echoapp.formats import volumes

    with blamed_on(path):
        stack = volumes.read_stack(path)
        if not np.array_equal(labels := stack.pixels.astype(np.uint8), stack.pixels):
            raise InputError("labels must be whole numbers from 0 to 255")
        if image and not stack.matches(image):
            sizes = " against ".join(" × ".join(map(str, one.shape)) for one in (stack, image))
            raise InputError(f"these labels do not match their image in size, spacing or position ({sizes})")
        return replace(stack, pixels=labels)


def write_stack(path: Path, stack: Stack) -> None:
    """8-bit pictures or labels, on the stack's own grid."""
    from echoapp.formats import volumes

    volumes.write_stack(path, stack)
