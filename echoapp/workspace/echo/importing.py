"""Adding loops and masks to the echo workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from echoapp.errors import InputError
from echoapp.formats import folders
from echoapp.formats.echo_masks import FrameLabels, read_labels
from echoapp.formats.label_map import CAVITY_ONLY, ECHO_LABELS, LabelMap
from echoapp.services.echo import tracing as tracings
from echoapp.services.echo.importing import add_loop, is_elsewhere, known_as, prefer_existing
from echoapp.services.echo.reading import LoopFile
from echoapp.storage.echo_tracings import Place, tracings_of
from echoapp.workspace.echo.editing import EchoEditing
from echoapp.workspace.echo.selection import Selection
from echoapp.workspace.echo.worklist import EchoWorklist
from echoapp.workspace.importer import Importer
from echoapp.workspace.session import Session


@dataclass(frozen=True, eq=False)
class _Read:
    file: LoopFile
    labelled: dict[int, FrameLabels] = field(default_factory=dict)
    mask: Path | None = None
    """The one beside it."""


class EchoImport:
    def __init__(
        self, session: Session, importer: Importer, worklist: EchoWorklist, selection: Selection, editing: EchoEditing
    ) -> None:
        self._session, self._importer = session, importer
        self._worklist, self._selection, self._editing = worklist, selection, editing
        self._show_next = False
        self.offered_masks: list[Path] = []
        """Masks found beside opened images. They become contours only if the user wants them."""
        session.erased.append(lambda: self.offered_masks.clear())
        session.pollers.append(self._end_import)

    def open(self, paths: Sequence[Path]) -> None:
        """Add files, and show the first that can be read. A mask brings its image along."""
        if paths and not self._show_next:
            self._show_next = True
            self._selection.show_preview(paths[0])
        self._read_all(paths)

    def add(self, path: Path) -> None:
        """Add one file ahead of any queue, and show it only if nothing else is shown."""
        self._show_next |= self._selection.selected is None
        self._importer.read(partial(_read, path, self._labels), self._add, urgent=True)

    def import_offered_masks(self) -> None:
        masks, self.offered_masks = self.offered_masks, []
        self._read_all(masks)

    def import_mask(self, loop: int, mask: Path) -> None:
        """Take a mask of any name, or our JSON, as contours of an open loop."""
        loaded = self._selection.open[loop].loop
        read = partial(read_labels, mask, loaded.cine, self._labels)
        self._importer.read(read, partial(self._take_labels, loop, LoopFile(loaded, None)))

    @property
    def _labels(self) -> LabelMap:
        """A mask's wall and atrium are taken only by a user who has those structures switched on."""
        return ECHO_LABELS if len(self._worklist.configuration.settings.structures) > 1 else CAVITY_ONLY

    def _end_import(self) -> None:
        """Where no file could be read, none that comes later is to take the screen."""
        self._show_next = self._show_next and bool(self._importer.waiting)

    def _read_all(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self._importer.read(partial(_read, path, self._labels), self._add)

    def _add(self, read: _Read) -> None:
        entry = known_as(self._session.database, read.file)
        if not entry or not is_elsewhere(entry, read.file):
            self._store(read)
            return
        self._importer.duplicate(read.file.path, entry.path)
        path, labelled = read.file.path, read.labelled  # this waits behind other imports, so it holds no pixels
        self._importer.read(lambda: _Read(prefer_existing(entry, partial(LoopFile.read, path)), labelled), self._store)

    def _store(self, read: _Read) -> None:
        loop = add_loop(self._session.database, read.file)
        self._selection.replace_file(loop, read.file)
        self._worklist.set_aside.pop(loop, None)
        self._worklist.reload([loop])
        if self._show_next:
            self._show_next = False
            self._selection.select(loop, file=read.file)
        self.offered_masks = [other for other in self.offered_masks if other != read.mask]
        if read.labelled:
            self._take_labels(loop, read.file, read.labelled)
        elif read.mask and not self._worklist.loops[loop].tracings:
            self.offered_masks.append(read.mask)

    def _take_labels(self, loop: int, file: LoopFile, labelled: dict[int, FrameLabels]) -> None:
        if loop not in self._worklist.loops:
            return
        name, kept = file.loop.name, tracings_of(self._session.database, loop)
        outlines = {
            Place(structure, frame): outline
            for frame, own in labelled.items()
            for structure, outline in own.drawn_px.items()
        }
        new = {
            place: tracings.imported(file.loop, place, outline, by=self._session.reader)
            for place, outline in outlines.items()
            if place not in kept
        }
        if new:
            self._editing.set_tracings("Import masks", loop, new)
        if not outlines:
            self._session.warn(f"{name}: these contours are a model's proposals, so none was taken as a tracing.")
        elif len(new) < len(outlines):
            self._session.warn(f"{name}: {len(outlines) - len(new)} contours were there already, and were kept.")


def _read(path: Path, labels: LabelMap) -> _Read:
    if not folders.is_labels(path) or not path.exists():
        return _Read(LoopFile.to_be_added(path), mask=folders.labels_of(path))
    if not (image := folders.image_of(path)):
        raise InputError(f"{path}: there is no image beside this mask. Open the image, then use File > Import mask.")
    read = _Read(LoopFile.to_be_added(image), mask=path)
    return replace(read, labelled=read_labels(path, read.file.loop.cine, labels))
