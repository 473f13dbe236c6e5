"""Optical flow between neighbouring frames, read along a wall, with how well it matched there."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from echoapp.geometry import contour as contours

_WINDOW = 9
"""In scan pixels, which are about a millimetre. Wider ones drag the wall towards the stillness around it."""
_CLUTTER_REMOVED = 0.35
"""The share of the loop's mean picture that is taken out of each frame."""
_BAND = np.linspace(-0.036, 0.036, 5)
"""Where across the wall the flow is read, in lengths of the chamber."""
_NOISE_VARIANCE = 2.0
"""In grey levels squared. A patch with less texture than this matches nothing."""
_MID_GREY = 100
_PAIRS_AT_ONCE = 4


class WallFlow(NamedTuple):
    """For each pair of neighbouring frames and each point of a contour."""

    forward: np.ndarray
    """`(frames - 1, 41, 2)`: how the first frame's points move to the second."""
    backward: np.ndarray
    match: np.ndarray
    """`(frames - 1, 41)`: the correlation of the tissue's pattern before and after. It is 0 outside the sector."""
    stillness: np.ndarray
    """`(41,)`: the share of the pattern around each point that stays in place all through the loop."""


class Flow:
    """Farnebäck's flow, measured both ways, for a few pairs of frames with each `advance`. It is kept at half size."""

    def __init__(self, scans: np.ndarray) -> None:
        self._scans = scans
        self._inside = (scans[0] > 0).astype(np.float32)
        self._clutter = _CLUTTER_REMOVED * (scans.mean(axis=0, dtype=np.float32) - _MID_GREY)
        self._stillness = _stillness(scans)
        self._fields: list[np.ndarray] = []
        rows, columns = scans.shape[1:]
        self._pixels = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).astype(np.float32)

    @property
    def complete(self) -> bool:
        return len(self._fields) == len(self._scans) - 1

    def advance(self) -> None:
        done = len(self._fields)
        pictures = [self._prepared(scan) for scan in self._scans[done : done + _PAIRS_AT_ONCE + 1]]
        with ThreadPoolExecutor(_PAIRS_AT_ONCE) as threads:
            self._fields += threads.map(self._field, pictures, pictures[1:])

    def along(self, track: np.ndarray, *, outwards: float = 0.0) -> WallFlow:
        """At contours `(frames, 41, 2)`, or a share of their length `outwards` from them."""
        offsets = (_BAND + outwards)[:, None] * contours.length_of(track)[:, None, None, None]
        across = contours.normals(track)[:, :, None] * offsets
        band = ((track[:, :, None] + across) / 2 - 0.25).astype(np.float32)
        starts, ends = np.empty((2, len(self._fields), track.shape[1], 5))
        for pair, field in enumerate(self._fields):
            both = np.concatenate(band[pair : pair + 2])
            read = [_read(plane, both) for plane in np.split(field.astype(np.float32), [4], axis=-1)]
            starts[pair], ends[pair] = np.split(np.dstack(read).mean(axis=1), 2)
        match = ((starts[..., 4] + ends[..., 4]) / 2).clip(0, 1)
        stillness = _read(self._stillness, track.astype(np.float32)).mean(axis=0)
        return WallFlow(starts[..., :2], ends[..., 2:4], match, stillness)

    def _field(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        forward, backward = _farneback(one, other), _farneback(other, one)
        field = np.dstack([forward, backward, self._match(one, other, (forward - backward) / 2)])
        return ((field[::2, ::2] + field[1::2, ::2] + field[::2, 1::2] + field[1::2, 1::2]) / 4).astype(np.float16)

    def _prepared(self, scan: np.ndarray) -> np.ndarray:
        """With less clutter, and fading out beyond the sector, whose still edge would hold the flow back."""
        picture = (scan - self._clutter) * self._inside
        spread = cv2.blur(picture, (15, 15)) + 1e-3 * _MID_GREY
        return np.where(self._inside, picture, spread / (cv2.blur(self._inside, (15, 15)) + 1e-3))

    def _match(self, one: np.ndarray, other: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """The local correlation of both frames' detail, once each is moved halfway to the other."""
        ours, theirs = (
            _read(_detail(picture), self._pixels + way * shift) for picture, way in ((one, -0.5), (other, 0.5))
        )
        shared, own, others = (
            cv2.blur(a * b, (_WINDOW, _WINDOW)) for a, b in ((ours, theirs), (ours, ours), (theirs, theirs))
        )
        return self._inside * shared / np.sqrt((own + _NOISE_VARIANCE) * (others + _NOISE_VARIANCE))


def _detail(picture: np.ndarray) -> np.ndarray:
    return picture - cv2.blur(picture, (5, 5))


def _stillness(scans: np.ndarray) -> np.ndarray:
    """For each pixel, the share of the detail's power that is in its mean over time, beyond what chance gives."""
    total, power = np.zeros((2, *scans.shape[1:]), np.float32)
    for scan in scans:
        detail = _detail(scan.astype(np.float32))
        total += detail
        power += detail**2
    shared, whole = (cv2.blur(field, (_WINDOW, _WINDOW)) for field in (total**2 - power, power))
    return (shared / max(len(scans) - 1, 1) / (whole + len(scans) * _NOISE_VARIANCE)).clip(0, 1)


def _farneback(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return cv2.calcOpticalFlowFarneback(
        start, end, None, pyr_scale=0.5, levels=3, winsize=_WINDOW, iterations=3, poly_n=5, poly_sigma=1.1, flags=0
    )


def _read(field: np.ndarray, where: np.ndarray) -> np.ndarray:
    return cv2.remap(field, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
