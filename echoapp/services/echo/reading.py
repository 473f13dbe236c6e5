"""Reading a project's loops, and knowing them again: by DICOM identifier or path, with their pixels as a check."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.errors import InputError
from echoapp.services.locating import HIDDEN, found_again, stamp_of
from echoapp.storage.echo_loops import LoopEntry, LoopHeader

_FINGERPRINT_SIDE = 12
_DECODERS_DIFFER = 3
"""In grey levels, over a cell of the fingerprint. JPEG decoders may differ by one in a pixel."""
_THUMBNAILS_ALIKE = 0.9
"""Of 19 real loops, each correlated with itself by at least 0.93, and with the others by at most 0.85."""


@dataclass(frozen=True, eq=False)
class LoopFile:
    """A loop, with what a project notes of its file."""

    loop: LoadedLoop
    stamp: str | None

    @classmethod
    def read(cls, path: Path) -> Self:
        stamp = stamp_of(path)  # before the pixels, so that a change during the read is noticed later
        return cls(LoadedLoop.read(path), stamp)

    @classmethod
    def to_be_added(cls, path: Path) -> Self:
        """With all that a project keeps of its pictures worked out, so that storing it does not pause the window."""
        file = cls.read(path)
        _ = file.fingerprint, file.loop.thumbnail
        return file

    @cached_property
    def path(self) -> Path:
        return self.loop.path.resolve()

    @cached_property
    def header(self) -> LoopHeader:
        cine = self.loop.cine
        return LoopHeader(
            frames=len(cine),
            examination=cine.examination,
            study=self.loop.study,
            spacing_mm=cine.spacing_mm,
            aspect=cine.pixel_size[1] / cine.pixel_size[0],
            frame_time_ms=cine.frame_time_ms,
            view=cine.view,
        )

    @cached_property
    def fingerprint(self) -> bytes:
        """The picture's size, and every frame in a few coarse cells."""
        frames, size = self.loop.cine.frames, (_FINGERPRINT_SIDE, _FINGERPRINT_SIDE)
        sparse = frames[:, ::3, ::3, 1] if frames.ndim == 4 else frames[:, ::3, ::3]
        cells = np.array([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in sparse])
        return np.array(self.loop.cine.shape, "<u4").tobytes() + cells.tobytes()

    def shows(self, entry: LoopEntry) -> bool:
        """Whether these are the pictures that a project's work was done on, whichever decoder read them then."""
        if entry.digest == self.loop.digest:
            return True
        if entry.header.frames != self.header.frames:
            return False
        if entry.fingerprint is None:
            return _thumbnails_alike(entry.thumbnail, self.loop.thumbnail)
        ours, theirs = (np.frombuffer(one, np.uint8).astype(int) for one in (self.fingerprint, entry.fingerprint))
        return self.fingerprint[:8] == entry.fingerprint[:8] and np.abs(ours - theirs).max() <= _DECODERS_DIFFER


def read_entry(entry: LoopEntry, near: Sequence[Path], *, anonymous: bool = False) -> LoopFile:
    """With `anonymous`, no text is left in the pictures, and no message names the file."""
    try:
        file = found_again(entry.path, LoopFile.read, lambda file: file.shows(entry), near)
        return LoopFile(file.loop.anonymous(), file.stamp) if anonymous else file
    except InputError as error:
        if anonymous and str(entry.path) in str(error):
            raise InputError(HIDDEN) from error
        raise


def _thumbnails_alike(old_png: bytes, new_png: bytes) -> bool:
    """All that formats 1 and 2 kept of a loop's pictures, beside the hash. They cut the sector a little otherwise."""
    old, new = (cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE) for png in (old_png, new_png))
    middle = old[len(old) // 4 : -len(old) // 4, old.shape[1] // 3 : -old.shape[1] // 3]
    zoomed = (cv2.resize(middle, None, fx=zoom, fy=zoom) for zoom in np.arange(0.8, 1.25, 0.02))
    return any(cv2.matchTemplate(new, one, cv2.TM_CCOEFF_NORMED).max() > _THUMBNAILS_ALIKE for one in zoomed)
