"""PNG, JPEG, GIF, TIFF, BMP and WebP, through Pillow, and loops saved as numbered pictures."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageMode, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

from echoapp.errors import InputError
from echoapp.formats.cine import Cine, to_bytes
from echoapp.formats.files import MAX_PLANES, MAX_SIDE, NUMBER, as_input_error, check_size, files_of

_MIN_SERIES = 5
_ALIKE = 0.8
"""Neighbouring frames of a loop correlate by more than this."""
_BLANK = 0.4
"""A frame with less than this share of its neighbours' contrast shows no scan."""
_SAMPLED = 8
_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP")
_TIFF_PAGE_KIND, _TIFF_DESCRIPTION = 254, 270


def read_cine(path: Path, most: int | None = None) -> Cine:
    """These formats hold no scale that can be relied on: their resolution is the printer's."""
    files = files_of(path)
    with _opened(files[0]) as first:
        size, pages = first.size, [0] if files[1:] else _pages(first)
        depth = max(3, np.dtype(ImageMode.getmode(first.mode).typestr).itemsize)
        check_size(planes=len(files) * len(pages), rows=first.height, columns=first.width, bytes_per_pixel=depth)
        pictures, steps, stack_step = [], [], _imagej_step_ms(first)
        for page in pages[:most]:
            first.seek(page)
            pictures.append(_pixels(first))
            steps.append(first.info.get("duration") or stack_step)
    for file in files[1:most]:
        with _opened(file) as picture:
            if picture.size != size:
                raise InputError("it differs in size from the first picture of its series")
            pictures.append(_pixels(picture))
    if any(picture.ndim == 3 for picture in pictures):
        pictures = [np.broadcast_to(np.atleast_3d(picture), (*picture.shape[:2], 3)) for picture in pictures]
    timed = len(steps) > 1 and min(steps) > 0
    return Cine(frames=to_bytes(np.array(pictures)), times_ms=np.cumsum([0.0, *steps[:-1]]) if timed else None)


def read_labels(path: Path) -> np.ndarray:
    """A plane of label numbers for each page. In a palette picture they are its indices."""
    with _opened(path) as picture:
        pages, planes = _pages(picture), []
        check_size(planes=len(pages), rows=picture.height, columns=picture.width, bytes_per_pixel=1)
        for page in pages:
            picture.seek(page)
            planes.append(np.array(picture if picture.mode == "P" else _pixels(picture.convert("L"))))
        return np.array(planes)


def as_series(paths: Sequence[Path]) -> list[Path]:
    """The pictures, with each run of numbered frames replaced by one path that has `NUMBER` for the number.

    Stills that a scanner numbered are no run: they differ in size, or do not look alike.
    """
    runs, found = defaultdict[Path, list[Path]](list), []
    for path in paths:
        runs[path.with_name(re.sub(r"\d+(?=\D*$)", NUMBER, path.stem) + path.suffix)].append(path)
    for series, run in runs.items():
        found += [series] if len(run) >= _MIN_SERIES and _is_loop(files_of(series), len(run)) else run
    return found


def _is_loop(files: Sequence[Path], count: int) -> bool:
    """Judged from the middle, since a capture often starts or ends on blank frames."""
    start = max((len(files) - _SAMPLED) // 2, 0)
    small, sizes = [], set()
    try:
        for file in files[start : start + _SAMPLED]:
            with _opened(file) as picture:
                if picture.format != "MPO" and getattr(picture, "is_animated", False):
                    return False
                sizes.add(picture.size)
                small.append(np.array(picture.convert("F").resize((96, 72), Image.Resampling.BOX)).ravel())
    except InputError:
        return False
    if len(files) != count or len(sizes) > 1:
        return False
    contrast = np.std(small, axis=1)
    shown = np.array(small)[contrast >= _BLANK * contrast.max()]
    moving = np.ptp(shown, axis=0) > 2
    if moving.sum() < 2:
        return False
    return bool(min(np.corrcoef(one[moving], other[moving])[0, 1] for one, other in pairwise(shown)) > _ALIKE)


def _pages(picture: Image.Image) -> Sequence[int]:
    """Those that are frames: a TIFF or a camera's JPEG may also hold small previews. Leaves the first one open."""
    if picture.format not in ("TIFF", "MPO"):
        return range(getattr(picture, "n_frames", 1))
    size, pages = picture.size, []
    for page in range(2 * MAX_PLANES + 1):
        try:
            picture.seek(page)
        except EOFError:
            break
        if picture.size == size:
            pages.append(page)
        elif picture.format == "TIFF" and not picture.getexif().get(_TIFF_PAGE_KIND, 0) & 1:
            raise InputError("its pages differ in size, so they are no loop")
    if isinstance(picture, TiffImageFile) and picture.tag_v2.next and len(pages) <= MAX_PLANES:
        raise InputError(f"it is truncated after {len(pages)} pages")
    picture.seek(0)
    return pages


def _imagej_step_ms(picture: Image.Image) -> float:
    """0 unless it is an ImageJ stack with its timing."""
    description = str(picture.getexif().get(_TIFF_DESCRIPTION, "")) if picture.format == "TIFF" else ""
    stated = {key: float(value) for key, value in re.findall(r"^(finterval|fps)=(\d+\.?\d*)$", description, re.M)}
    if interval := stated.get("finterval"):
        return interval if "tunit=ms" in description else 1000 * interval
    return 1000 / stated["fps"] if stated.get("fps") else 0


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with as_input_error(path), warnings.catch_warnings(action="ignore"):
        try:
            picture = Image.open(path, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise InputError(f"it is beyond the limit of {MAX_SIDE} pixels a side") from error
        except Image.UnidentifiedImageError as error:
            raise InputError(
                "this is no PNG, JPEG, GIF, TIFF, BMP or WebP picture, or its header is damaged"
            ) from error
        with picture:
            check_size(planes=1, rows=picture.height, columns=picture.width, bytes_per_pixel=3)
            yield picture


def _pixels(picture: Image.Image) -> np.ndarray:
    upright = ImageOps.exif_transpose(picture)
    return np.array(upright if upright.mode in ("L", "F") or upright.mode[0] == "I" else upright.convert("RGB"))
