"""NRRD, through pynrrd, with the sequences that 3D Slicer saves."""

import bz2
import gzip
import io
import math
import re
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from echoapp.errors import InputError
from echoapp.formats.volume_files.header import NOT_ITS_FORMAT, TRUNCATED, Header, affine_of
from echoapp.geometry.grid import Grid

_MAX_HEADER_BYTES = 2**22
_UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}
_SAMPLE_BYTES = (("char|8", 1), ("short|16", 2), ("double|64|long ?long", 8), ("", 4))
_SPACE_KINDS, _TIME_KINDS = ("domain", "space", "none", "???"), ("list", "time")
_MILLIMETRES = {"m": 1000, "cm": 10, "um": 1e-3, "microns": 1e-3}
_MILLISECONDS = {"s": 1000, "ms": 1}


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        start = io.BytesIO(file.read(_MAX_HEADER_BYTES))
    if not start.getvalue().startswith(b"NRRD"):
        raise InputError(NOT_ITS_FORMAT)
    fields = nrrd.read_header(start)
    offset, sizes = start.tell(), [int(size) for size in fields["sizes"]]
    space, time, colour = _axes(fields)
    size = [sizes[axis] for axis in space]
    if time:
        size = [*size[:2], math.prod(size[2:]), sizes[time[0]]]
    if not 2 <= len(size) <= 4 or len(time + space[3:]) > 1 or colour[1:]:
        raise InputError(f"its {len(sizes)} axes are not those of a picture, a volume or a sequence of them")
    sample_bytes = next(count for names, count in _SAMPLE_BYTES if re.search(names, fields["type"]))

    def read() -> np.ndarray:
        pixels = _pixels(path, fields, offset, math.prod(sizes) * sample_bytes)
        order = [len(sizes) - 1 - axis for axis in (*time, *space[::-1], *colour)]
        native = np.ascontiguousarray(pixels.transpose(order), pixels.dtype.newbyteorder("="))
        return native.reshape(*size[::-1], -1)

    affine, step_s = _placement(fields, space)
    times = _times_ms(fields, time[0]) if time else None
    return Header(
        grid=Grid(
            size=tuple(size), affine=affine, time_step_s=step_s if times is None else np.diff(times).mean() / 1000
        ),
        channels=math.prod(sizes[axis] for axis in colour),
        bytes_per_sample=sample_bytes,
        read=read,
        times_ms=times,
    )


def _axes(fields: dict[str, Any]) -> tuple[list[int], list[int], list[int]]:
    """Those of space, of time and of colour. Any of them may come first."""
    axes, directions = range(fields["dimension"]), fields.get("space directions")
    kinds = [kind.lower() for kind in fields.get("kinds", ["domain"] * len(axes))]
    if directions is None:
        space = [axis for axis in axes if kinds[axis] in _SPACE_KINDS]
    else:
        space = [axis for axis in axes if np.isfinite(directions[axis]).all()]
    time = [axis for axis in axes if axis not in space and kinds[axis] in _TIME_KINDS + _SPACE_KINDS]
    return space, time, [axis for axis in axes if axis not in space + time]


def _placement(fields: dict[str, Any], space: list[int]) -> tuple[np.ndarray, float]:
    """The affine, and the step along a fourth axis of space."""
    if "space directions" in fields:
        steps = np.array([fields["space directions"][axis] for axis in space]).T
    else:
        steps = np.diag(np.nan_to_num(fields.get("spacings", np.ones(fields["dimension"])), nan=1)[space])
    affine = affine_of(steps, fields.get("space origin", np.zeros(4)))
    affine[:3] *= _MILLIMETRES.get(next(iter(fields.get("space units", ())), ""), 1)
    name = fields.get("space", "").lower()
    affine[0] *= -1 if name.startswith("r") and "handed" not in name else 1
    affine[1] *= -1 if "anterior" in name or name[1:3] == "as" else 1
    return affine, float(np.linalg.norm(steps[:, 3])) if space[3:] else 1.0


def _times_ms(fields: dict[str, Any], axis: int) -> np.ndarray | None:
    """Slicer lists each frame's time, and may leave out that it is in seconds."""
    values = fields.get(f"axis {axis} index values", "").split()
    name, unit = (fields[key][axis] if len(fields.get(key, ())) > axis else "" for key in ("labels", "units"))
    factor = _MILLISECONDS.get(unit or ("s" if name == "time" else ""))
    if not factor or len(values) != fields["sizes"][axis] or not all(re.fullmatch(r"-?\d+\.?\d*", v) for v in values):
        return None
    times = np.array(values, float) * factor
    return times - times[0] if values[1:] and (np.diff(times) > 0).all() else None


def _pixels(path: Path, fields: dict[str, Any], offset: int, count: int) -> np.ndarray:
    """pynrrd would unpack without limit, so it is given just the bytes that the header promised."""
    fields = dict(fields)
    if detached := fields.pop("data file", None) or fields.pop("datafile", None):
        path, offset = path.parent / detached, 0
    if not path.is_file():
        raise InputError(f"its pixel data, in {detached}, is missing")
    with path.open("rb") as file:
        file.seek(offset)
        try:
            if unpack := _UNPACKERS.get(fields["encoding"]):
                content = unpack(file).read(count + 1)
                return nrrd.read_data(fields | {"encoding": "raw"}, io.BytesIO(content), index_order="C")
            return nrrd.read_data(fields, file, index_order="C")
        except (nrrd.NRRDError, EOFError, ValueError) as error:
            raise InputError(TRUNCATED) from error
