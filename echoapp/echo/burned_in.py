"""Taking the text that a scanner burned in out of a loop's pictures."""

import cv2
import numpy as np

from echoapp.echo.sector import Sector, sampled_frames
from echoapp.geometry.cine import Cine

_STANDS_OUT = 50
"""By how many grey levels a stroke of text is brighter than its surroundings, in every frame."""


def without_text(cine: Cine, sector: Sector) -> np.ndarray:
    """The frames, black around the sector. Within it, thin bright marks that never move are painted over."""
    steady = cine.frames[sampled_frames(cine)].min(axis=0)
    brightest = steady.max(axis=-1) if steady.ndim == 3 else steady
    stroke = np.ones((max(cine.shape[0] // 60, 5),) * 2, np.uint8)
    marks = cv2.morphologyEx(brightest, cv2.MORPH_TOPHAT, stroke) > _STANDS_OUT
    frames, inside = cine.frames.copy(), sector.inside(cine.shape)
    covered = cv2.dilate(marks.view(np.uint8), stroke).view(bool) & inside
    for frame in frames:
        frame[covered] = cv2.blur(cv2.morphologyEx(frame, cv2.MORPH_OPEN, stroke), stroke.shape)[covered]
        frame *= inside.reshape(inside.shape + (1,) * (frame.ndim - 2))
    return frames
