"""Echo pictures and their masks, in whichever format they come."""

from pathlib import Path

import numpy as np

from echoapp.errors import InputError
from echoapp.formats.files import blamed_on, is_volume
from echoapp.geometry import masks
from echoapp.geometry.cine import Cine, Grid

CAVITY = 1


def read_cine(path: Path) -> Cine:
    """Read DICOM, NIfTI, MetaImage or NRRD. Any failure is an `InputError` that names the file."""
    with blamed_on(path):
        if is_volume(path):
            from echoapp.formats import volumes

            return volumes.read_cine(path)
        from echoapp.formats import dicom_echo

        return dicom_echo.read_cine(path)


def info(path: Path | str) -> dict[str, object]:
    """An echo file's size, scale and timing. What it does not reliably say is `None`."""
    cine = read_cine(Path(path))
    return {
        "frames": len(cine),
        "rows": cine.shape[0],
        "columns": cine.shape[1],
        "mm_per_pixel": cine.spacing_mm and list(cine.spacing_mm),
        "frame_time_ms": cine.frame_time_ms,
        "first_frame_mean": float(cine.frames[0].mean()),
    }


def read_mask_contours(path: Path, cine: Cine) -> dict[int, np.ndarray]:
    """The contour of each labelled frame in a mask of `cine`. The cavity is 1, or 255 in black and white."""
    from echoapp.formats import volumes

    with blamed_on(path):
        labels = volumes.planes_of(volumes.read_image(path))
        if labels.shape != cine.frames.shape[:3]:
            sizes = (" × ".join(map(str, shape)) for shape in (labels.shape, cine.frames.shape[:3]))
            raise InputError("the mask is {} but its image is {} (frames × rows × columns)".format(*sizes))
        cavity = labels == CAVITY
        if not cavity.any() and np.isin(labels, (0, 255)).all():
            cavity = labels == 255
        found = {frame: masks.contour_of(plane, cine.pixel_size) for frame, plane in enumerate(cavity)}
        if not (contours := {frame: contour for frame, contour in found.items() if contour is not None}):
            raise InputError(f"no frame has a left ventricular cavity, label {CAVITY}")
        return contours


def write_mask(path: Path, contours_px: np.ndarray, cine: Cine) -> None:
    """Write the cavities on the grid that `cine` came on."""
    from echoapp.formats import volumes

    grid = cine.grid or Grid(
        size=(*cine.shape[::-1], len(cine)),
        spacing=(*cine.pixel_size, 1.0),
        origin=(0.0, 0.0, 0.0),
        direction=tuple(np.eye(3).ravel()),
    )
    volumes.write_bytes(path, np.array([masks.rasterise(contour, cine.shape) for contour in contours_px]), grid)
