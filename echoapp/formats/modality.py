"""Telling MR from echo, so that what a user opens goes to the right workspace."""

from pathlib import Path

from echoapp.errors import InputError
from echoapp.formats.files import is_volume
from echoapp.formats.folders import images_in


def is_mr(path: Path) -> bool:
    """Whether a file, or the first in a folder, is clearly MR. What cannot be read is left for a reader to explain."""
    try:
        file = next(images_in(path), path) if path.is_dir() else path
        if is_volume(file):
            from echoapp.formats import volumes

            return volumes.looks_like_mr(file)
        from echoapp.formats.dicom import dicom_file

        with dicom_file(file) as dataset:
            return dataset.get("Modality") == "MR"
    except InputError:
        return False
