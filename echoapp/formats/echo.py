"""Echo pictures, in whichever format they come."""

import math
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from echoapp.errors import InputError
from echoapp.formats import containers
from echoapp.formats.cine import SCALE_IMPOSSIBLE, SCALE_OF_SCREEN, Cine
from echoapp.formats.files import VIDEO_SUFFIXES, as_input_error, files_of, is_picture, is_volume, name_of
from echoapp.formats.view_names import view_in_name

_SCREEN_DPI = (72, 96, 120, 144, 150, 192, 300)
_PIXEL_MM = (0.02, 4.0)
"""From a neonate's heart on a large screen to an adult's in a thumbnail."""


def read_cine(path: Path, most: int | None = None) -> Cine:
    """Read any format. With `most`, it may stop after so many frames. A failure is an `InputError` naming the file."""
    with as_input_error(path):
        cine = _with_credible_scale(_decoded(path, most))
    return replace(cine, view=cine.view or view_in_name(name_of(path)))


def _decoded(path: Path, most: int | None) -> Cine:
    if is_volume(path):
        from echoapp.formats import volumes

        return volumes.read_cine(path)
    return import_module(f"echoapp.formats.{reader_of(path)}").read_cine(path, most)


def reader_of(path: Path) -> str:
    """By the content, since files get renamed; by the name where that is not known, for the sake of the message."""
    with files_of(path)[0].open("rb") as file:
        start = file.read(containers.SIGNATURE_BYTES)
    if not start:
        raise InputError("the file is empty")
    if start[128:] == b"DICM":
        return "dicom.echo"
    if kind := containers.unreadable_kind(start):
        raise InputError(f"this is {kind}")
    if containers.container_of(start):
        return "video"
    if containers.is_picture_data(start) or is_picture(path):
        return "pictures"
    return "video" if path.suffix.lower() in VIDEO_SUFFIXES else "dicom.echo"


def _with_credible_scale(cine: Cine) -> Cine:
    if not cine.spacing_mm:
        return cine
    if not all(0 < size < math.inf for size in cine.spacing_mm):
        return replace(cine, spacing_mm=None, warnings=(*cine.warnings, SCALE_IMPOSSIBLE))
    if not all(_PIXEL_MM[0] <= size <= _PIXEL_MM[1] for size in cine.spacing_mm):
        return cine.without_scale(SCALE_IMPOSSIBLE)
    if not cine.region_px and any(
        all(abs(size - 25.4 / dpi) < 6e-5 for size in cine.spacing_mm) for dpi in _SCREEN_DPI
    ):
        return cine.without_scale(SCALE_OF_SCREEN)
    return cine
