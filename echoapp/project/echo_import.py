"""Bringing images, masks and simulated loops into the echo workspace, off the main thread."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from echoapp.errors import InputError
from echoapp.formats import folders
from echoapp.formats.echo import read_mask_contours
from echoapp.project.echo_session import EchoSession
from echoapp.project.echo_store import Tracing
from echoapp.project.loaded_loop import LoadedLoop


class EchoImport:
    def __init__(self, echo: EchoSession) -> None:
        self._echo, self._session = echo, echo.session
        self._show_next = False
        self.offered_masks: list[Path] = []
        """Masks found beside opened images. They become contours only if the user wants them."""

    def open(self, paths: Sequence[Path]) -> None:
        """Add files and folders, and show the first that can be read. A mask brings its image along."""
        self._show_next = True
        for path in paths:
            if path.is_dir():
                self._session.in_thread(partial(_images_in, path), self._open_files)
            else:
                self._open_files([path])

    def import_offered_masks(self) -> None:
        masks, self.offered_masks = self.offered_masks, []
        self._open_files(masks)

    def import_mask(self, mask: Path) -> None:
        """Take a mask of any name as contours of the open loop."""
        if review := self._echo.review:
            self._session.in_thread(partial(_with_mask, review.loop, mask), self._add)

    def add(self, path: Path) -> None:
        """Add one file ahead of any queue, and show it only if nothing else is shown."""
        self._show_next |= self._echo.selected is None
        self._session.in_thread(partial(_read, path), self._add, urgent=True)

    def _open_files(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self._session.in_thread(partial(_read, path), self._add)

    def _add(self, read: tuple[LoadedLoop, dict[int, np.ndarray]]) -> None:
        loaded, contours_px = read
        loop = self._echo.store.add_loop(loaded)
        self._echo.reload()
        if self._show_next:
            self._show_next = False
            self._echo.select(loop, loaded=loaded)
        kept = self._echo.store.tracings(loop)
        if new := {
            frame: Tracing(contour_px=contour, origin="imported", example=loaded.example(frame, contour))
            for frame, contour in contours_px.items()
            if frame not in kept
        }:
            self._echo.edit_tracings("Import masks", loop, new)
        if skipped := len(contours_px) - len(new):
            self._session.messages.append(f"{loaded.name}: {skipped} frames already had a contour, which was kept.")
        mask = folders.labels_of(loaded.path)
        self.offered_masks = [other for other in self.offered_masks if other != mask]
        if mask and not contours_px and not kept:
            self.offered_masks.append(mask)


def _images_in(folder: Path) -> list[Path]:
    if not (images := [path for path in folders.images_in(folder) if not folders.is_labels(path)]):
        raise InputError(f"{folder}: there are no DICOM, NIfTI or MetaImage files in this folder")
    return images


def _read(path: Path) -> tuple[LoadedLoop, dict[int, np.ndarray]]:
    if not folders.is_labels(path) or not path.exists():
        return LoadedLoop.read(path), {}
    if not (image := folders.image_of(path)):
        raise InputError(f"{path}: there is no image beside this mask. Open the image, then use File > Import mask.")
    return _with_mask(LoadedLoop.read(image), path)


def _with_mask(loaded: LoadedLoop, mask: Path) -> tuple[LoadedLoop, dict[int, np.ndarray]]:
    return loaded, read_mask_contours(mask, loaded.cine)
