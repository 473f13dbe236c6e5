"""NIfTI, MetaImage and NRRD, through SimpleITK."""

import gzip
import math
import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from echoapp.errors import InputError
from echoapp.formats.files import blamed_on, check_size, replacing
from echoapp.geometry.cine import Cine, Grid, to_bytes

_NIFTI_SECONDS, _NIFTI_MILLISECONDS = 8, 16

sitk.ProcessObject.SetGlobalWarningDisplay(False)


def read_image(path: Path) -> sitk.Image:
    """The whole image, checked for size and completeness."""
    with blamed_on(path):
        path.open("rb").close()
        reader = sitk.ImageFileReader()
        reader.SetFileName(str(path))
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise InputError(
                "this is not an image in the format that its name says, or its header is damaged"
            ) from error
        columns, rows, *planes = reader.GetSize()
        depth = reader.GetNumberOfComponents() * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        check_size(planes=math.prod(planes), rows=rows, columns=columns, bytes_per_pixel=depth)
        if reader.HasMetaDataKey("vox_offset"):
            stored = math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
            _check_length(path, int(float(reader.GetMetaData("vox_offset"))) + stored)
        try:
            return reader.Execute()
        except RuntimeError as error:
            raise InputError("its pixel data is missing or truncated") from error


def grid_of(image: sitk.Image) -> Grid:
    return Grid(
        size=image.GetSize(), spacing=image.GetSpacing(), origin=image.GetOrigin(), direction=image.GetDirection()
    )


def planes_of(image: sitk.Image) -> np.ndarray:
    """The pixels as `(planes, rows, columns)`, with a last axis for colour if there is any."""
    columns, rows, *planes = image.GetSize()
    if sum(size > 1 for size in planes) > 1:
        raise InputError("it is a series of 3D volumes, not of 2D pictures")
    channels = image.GetNumberOfComponentsPerPixel()
    array = sitk.GetArrayFromImage(image).reshape(-1, rows, columns, channels)
    return array[..., :3] if channels >= 3 else array[..., 0]


def read_cine(path: Path) -> Cine:
    """An echo loop or still. A spacing of exactly 1 is what writers store when they know none, so it is no scale."""
    image = read_image(path)
    width, height = (round(size, 6) for size in image.GetSpacing()[:2])
    frames = to_bytes(planes_of(image))
    frame_time = _frame_time_ms(image, path) if len(frames) > 1 else None
    return Cine(
        frames=frames,
        spacing_mm=None if width == height == 1 else (width, height),
        times_ms=np.arange(len(frames)) * frame_time if frame_time else None,
        grid=grid_of(image),
    )


def write_cine(path: Path, cine: Cine) -> None:
    """A grey loop with its scale and timing, on NIfTI's fourth axis."""
    grid = Grid(
        size=(*cine.shape[::-1], 1, len(cine)),
        spacing=(*cine.pixel_size, 1.0, (cine.frame_time_ms or 1000) / 1000),
        origin=(0.0,) * 4,
        direction=tuple(np.eye(4).ravel()),
    )
    write_bytes(path, cine.frames, grid)


def write_bytes(path: Path, pixels: np.ndarray, grid: Grid) -> None:
    """Write labels or 8-bit pixels on a grid."""
    image = sitk.GetImageFromArray(pixels.astype(np.uint8, copy=False).reshape(grid.size[::-1]), isVector=False)
    image.SetSpacing(grid.spacing)
    image.SetOrigin(grid.origin)
    image.SetDirection(grid.direction)
    with replacing(path) as draft:
        draft.touch()
        sitk.WriteImage(image, draft)


def _check_length(path: Path, expected: int) -> None:
    """ITK fills what a NIfTI file lacks with zeros, and says nothing."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        file.seek(expected - 1)
        if not file.read(2):
            raise InputError("its pixel data is truncated")


def _frame_time_ms(image: sitk.Image, path: Path) -> float | None:
    """From a NIfTI time axis with a unit, or from the `Info_<view>.cfg` that CAMUS keeps beside its loops."""
    if image.GetDimension() == 4 and image.HasMetaDataKey("xyzt_units"):
        unit = int(image.GetMetaData("xyzt_units")) & 0x38
        milliseconds = 1000 * image.GetSpacing()[3]
        if unit in (_NIFTI_SECONDS, _NIFTI_MILLISECONDS) and milliseconds < 1000:
            return milliseconds
    view = re.search(r"_([24]CH)_", path.name)
    if view and (info := path.with_name(f"Info_{view[1]}.cfg")).is_file():
        rate = re.search(r"FrameRate:\s*([1-9]\d*\.?\d*)", info.read_text(errors="replace"))
        return 1000 / float(rate[1]) if rate else None
    return None
