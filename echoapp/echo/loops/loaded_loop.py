"""A loop as read from its file, with all that follows from its pixels."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from echoapp.clinical.identity import Examination
from echoapp.clinical.warnings import ResultWarning
from echoapp.echo.loops.drawn_ecg import drawn_r_waves_ms
from echoapp.echo.loops.sampling import sample_of
from echoapp.echo.loops.scale import with_sector
from echoapp.echo.loops.sector import LEAST_SIDE, Sector
from echoapp.echo.loops.shading import Shading
from echoapp.echo.models.model import Examples
from echoapp.errors import InputError
from echoapp.formats.burned_in import without_text
from echoapp.formats.cine import SCALE_WARNINGS, Cine
from echoapp.formats.echo import read_cine
from echoapp.formats.files import name_of

_ILLEGIBLE_BLUR = 10


@dataclass(frozen=True, eq=False)
class LoadedLoop:
    path: Path
    cine: Cine
    sector: Sector
    scans: np.ndarray
    colour_flow: bool
    digest: str
    """Of the decoded pixels, so that a loop is known again under any name."""
    own_spacing_mm: tuple[float, float] | None
    """What the file says, whatever a person has calibrated."""
    own_warnings: tuple[ResultWarning, ...] = ()

    @classmethod
    def read(cls, path: Path) -> Self:
        cine = read_cine(path)
        if min(cine.shape) < LEAST_SIDE:
            raise InputError(f"{path}: {cine.shape[0]} × {cine.shape[1]} pixels is too small for an echo picture")
        cine, sector = with_sector(cine)
        cine = replace(cine, r_waves_ms=cine.r_waves_ms or drawn_r_waves_ms(cine, sector))
        shading = Shading.of(cine, sector)
        scans = shading.scans(cine, sector)
        digest = hashlib.sha256(np.ascontiguousarray(cine.frames).data).hexdigest()
        return cls(path, cine, sector, scans, shading.colour_flow, digest, cine.spacing_mm, cine.warnings)

    def calibrated(self, width_mm: float | None) -> Self:
        """With pixels of this width and their own proportions; `None` goes back to the file's scale."""
        width, height = self.cine.pixel_size
        spacing = (width_mm, width_mm * height / width) if width_mm else self.own_spacing_mm
        same = spacing == self.cine.spacing_mm or (width_mm and width_mm == width and self.cine.spacing_mm)
        warnings = tuple(one for one in self.own_warnings if not (width_mm and one in SCALE_WARNINGS))
        return self if same else replace(self, cine=replace(self.cine, spacing_mm=spacing, warnings=warnings))

    def anonymous(self) -> Self:
        """With no text in its pictures, and no header. Raises `InputError` with the reason where text may remain."""
        frames = without_text(self.cine.frames, self.sector.inside(self.cine.shape))
        cine = replace(self.cine, frames=frames, examination=Examination(), uid=None)
        return replace(self, cine=cine, scans=Shading.of(cine, self.sector).scans(cine, self.sector))

    @property
    def name(self) -> str:
        return name_of(self.path).encode(errors="replace").decode()

    @property
    def study(self) -> str | None:
        return self.cine.study and hashlib.sha256(self.cine.study.encode()).hexdigest()

    @cached_property
    def thumbnail(self) -> bytes:
        """A PNG of the sector alone, with no text. Where that is not sure, it is blurred beyond reading."""
        scan = self.scans[sample_of(self.cine, 2)[0]]
        try:
            scan = without_text(scan[None], scan > 0)[0]
        except InputError:
            scan = cv2.GaussianBlur(scan, (0, 0), _ILLEGIBLE_BLUR)
        small = cv2.resize(scan, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".png", small)[1].tobytes()

    def example(self, frame: int, contour_px: np.ndarray) -> Examples:
        """A frame and its contour, as models learn from them."""
        return Examples(self.scans[[frame]], self.sector.contour_to_scan(contour_px)[None])
