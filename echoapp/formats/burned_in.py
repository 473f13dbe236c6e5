"""Painting out the text that was burned into a loop, a still or a plane of cine MR.

Whole lines are painted over with a smooth patch, since painting the strokes alone leaves them legible.
"""

import cv2
import numpy as np

from echoapp.errors import InputError
from echoapp.formats.text_finder import CELL, change_over, step_between, text_odds

_RUN = 5
"""Log odds are averaged over so many cells of a row."""
_SURE = 4.5
"""On real scans, tissue seldom reaches these log odds, and even faint names nearly always pass them."""
_DOUBLY_SURE = 8.0
"""For turned text, which is rare, and for the sector's rim."""
_SIDES_PX, _SURE_IN_ONE_FRAME = (300, 400), (_SURE, 7.5)
"""A larger picture gives tissue more chances to pass for text in one of its frames, and has larger, surer letters."""
_POSSIBLE = -1.0
"""A line is surely text somewhere, and reaches as far as its log odds are above this."""
_REDUCTION, _MORE_IF_LARGE = 2.5, 1.0
"""Large writing is found in a smaller copy. Not so in pictures of motion, where a beating heart looks like a letter."""
_MARGIN = np.ones((3, 7), np.uint8)
"""In cells: a letter more at each end of a line."""
_GAP = np.ones((1, 15), np.uint8)
"""A line goes on after so many cells, where its letters had the shade of the tissue."""
_FADING_ENDS = np.ones((1, 161), np.uint8)
"""In pixels. One frame often shows only the middle of a faint line clearly enough."""
_RIM_PX = 24
_NEIGHBOURS = 2
"""Text that is found in a frame is painted out in so many before and after it too."""
_MOST_TEXT = 0.3
_PASSES = 3
_SAMPLED = 32


def without_text(frames: np.ndarray, inside: np.ndarray | None = None) -> np.ndarray:
    """Frames of any type, `(frames, rows, columns)` or with RGB, with their text painted out and 0 outside `inside`.

    Raises `InputError` with the reason where some text may remain. The picture must then be left out.
    """
    inside = np.ones(frames.shape[1:3], bool) if inside is None else inside
    left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    clean = np.zeros(frames.shape, frames.dtype)
    if inside.any():
        levels = _levels(frames)
        kept = inside if frames.ndim == 3 else np.dstack([inside] * 3)
        np.multiply(frames, kept, out=clean)
        steady = _steady_text(clean[:, *box], levels) | _cut_text(frames, inside, levels)[box]
        _paint_out(clean[:, *box], steady, inside[box], levels)
    return clean


def _levels(frames: np.ndarray) -> tuple[float, float]:
    """The values to take for black and white. In MR, writing can be far brighter than any tissue."""
    if frames.dtype == np.uint8:
        return 0, 255
    values = np.nan_to_num(frames[:, ::3, ::3], posinf=0, neginf=0)
    return float(values.min()), 1.3 * float(np.quantile(values, 0.98)) - 0.3 * float(values.min())


def _paint_out(frames: np.ndarray, steady: np.ndarray, inside: np.ndarray, levels: tuple[float, float]) -> None:
    """In place. What was painted is searched again, so that no line is left half covered."""
    passing = _passing_text(frames, steady, levels)
    for index, frame in enumerate(frames):
        found = np.any(passing[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1], axis=0) & inside & ~steady
        covered = steady.copy()
        _fill(frame, covered, inside)
        for _ in range(_PASSES):
            if not found.any():
                break
            covered |= found
            _fill(frame, covered, inside)
            found = _text(_grey(frame, levels), _sure_in_one_frame(inside), covered) & ~covered
            found = _with_ends(found) & ~covered & inside
        if found.any():
            raise InputError("Writing remains in its pictures after painting over it.")
        if (covered & inside).sum() > _MOST_TEXT * inside.sum():
            raise InputError("Too much of its pictures is covered by writing to paint it out.")


def _with_ends(lines: np.ndarray) -> np.ndarray:
    return cv2.dilate(lines.view(np.uint8), _FADING_ENDS).view(bool) if lines.any() else lines


def _grey(frame: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """The channels count alike, so that blue writing is no darker than green."""
    grey = frame.astype(np.float32)
    grey = cv2.transform(grey, np.full((1, 3), 1 / 3)) if frame.ndim == 3 else grey
    if levels == (0, 255):
        return grey
    return np.nan_to_num((grey - levels[0]) * (255 / max(levels[1] - levels[0], 1e-12))).clip(0, 255)


def _steady_text(frames: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Averaging fades the speckle around text. Even text in the tissue's own grey stands out by not changing."""
    sample = frames[np.unique(np.linspace(0, len(frames) - 1, _SAMPLED).astype(int))]
    greys = np.array([_grey(frame, levels) for frame in sample])
    mean = greys.mean(axis=0)
    pictures = [mean, _grey(sample[len(sample) // 2].max(axis=-1), levels)] if frames.ndim == 4 else [mean]
    pictures.append(np.sqrt(255 * mean))  # for black text on dark tissue
    text = np.any([_text(picture) for picture in pictures], axis=0)
    if len(frames) > 2:
        text |= _text(change_over(greys), large=False)
    return _text(mean.T, _DOUBLY_SURE, text.T).T


def _passing_text(frames: np.ndarray, steady: np.ndarray, levels: tuple[float, float]) -> list[np.ndarray]:
    """What else each frame shows, by itself or against the mean of its neighbours, in which even motion cancels."""
    least, passing = _sure_in_one_frame(steady), []
    for index, frame in enumerate(frames):
        found = _text(grey := _grey(frame, levels), least, steady) & ~steady
        if beside := [_grey(frames[at], levels) for at in (index - 1, index + 1) if 0 <= at < len(frames)]:
            found |= _text(step_between(np.mean(beside, axis=0), grey), least, large=False)
        passing.append(_with_ends(found))
    return passing


def _sure_in_one_frame(picture: np.ndarray) -> float:
    return float(np.interp(np.sqrt(picture.size), _SIDES_PX, _SURE_IN_ONE_FRAME))


def _cut_text(frames: np.ndarray, inside: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """A line that only ends in the sector is not known for one by its last letters, so the whole screen is searched."""
    rim = inside & ~cv2.erode(inside.view(np.uint8), np.ones((_RIM_PX + 1, 2 * _RIM_PX + 1), np.uint8)).view(bool)
    if not rim.any():
        return rim
    screen = _grey(frames[len(frames) // 2], levels)
    return rim & _text(screen * (rim | ~inside), _DOUBLY_SURE)


def _text(grey: np.ndarray, least: float = _SURE, known: np.ndarray | None = None, *, large: bool = True) -> np.ndarray:
    """Which pixels belong to lines of writing. What is known already starts no further line, which would be wider."""
    text = np.zeros(grey.shape, bool) if known is None else known.copy()
    for reduction, needed in ((1, least), (_REDUCTION, least + _MORE_IF_LARGE))[: 1 + large]:
        cells = [round(side / (CELL * reduction)) for side in grey.shape[::-1]]
        if min(cells) < 2:
            continue
        method = cv2.INTER_AREA if reduction > 1 else cv2.INTER_NEAREST
        odds = text_odds(cv2.resize(grey, [CELL * count for count in cells], interpolation=method))
        covered = cv2.resize(text.view(np.uint8), cells, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
        sure = cv2.blur(np.where(covered, 0, odds), (_RUN, 1)) > needed
        if sure.any():
            lines = _lines(sure, odds > _POSSIBLE).view(np.uint8)
            text |= cv2.resize(lines, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
    return text


def _lines(sure: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """Followed along their own rows alone, so that a faint word is painted with the clear one beside it."""
    level = cv2.dilate(sure.view(np.uint8), np.ones((5, 2 * sure.shape[1] + 1), np.uint8)).view(bool)
    marked = (possible & level | sure).view(np.uint8)
    labels = cv2.connectedComponents(cv2.morphologyEx(marked, cv2.MORPH_CLOSE, _GAP, borderValue=0) | marked)[1]
    return cv2.dilate(np.isin(labels, labels[sure]).view(np.uint8), _MARGIN).view(bool)


def _fill(frame: np.ndarray, covered: np.ndarray, inside: np.ndarray) -> None:
    """From the pixels around, and from none that is covered."""
    if not (covered := covered & inside).any():
        return
    left, top, width, height = cv2.boundingRect(cv2.dilate(covered.view(np.uint8), np.ones((17, 17), np.uint8)))
    box = np.s_[top : top + height, left : left + width]
    known = np.broadcast_to(np.atleast_3d((inside & ~covered)[box]), np.atleast_3d(frame[box]).shape)
    known = known.reshape(frame[box].shape).astype(np.float32)
    frame[box][covered[box]] = _spread(np.nan_to_num(frame[box] * known).astype(np.float32), known)[covered[box]]


def _spread(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Values where they are known, and elsewhere those of an ever coarser copy."""
    if max(weight.shape[:2]) == 1:
        return weighted / np.maximum(weight, 1e-9)
    coarse = cv2.pyrUp(_spread(cv2.pyrDown(weighted), cv2.pyrDown(weight)), dstsize=weight.shape[1::-1])
    trust = np.minimum(4 * weight, 1)
    return trust * weighted / np.maximum(weight, 1e-9) + (1 - trust) * coarse
