"""Echo loops in the project file: what each file says, and what a person has set for it."""

import os
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from echoapp.clinical.calipers import Caliper
from echoapp.clinical.identity import Examination
from echoapp.clinical.notes import StudyNotes
from echoapp.clinical.views import View
from echoapp.echo.measuring.beats import Beat
from echoapp.echo.measuring.figures import LoopSummary
from echoapp.storage.approvals import ApprovalStore, StoredApproval
from echoapp.storage.changes import RowChange
from echoapp.storage.database import Database
from echoapp.storage.inputs import Inputs, digest_of
from echoapp.storage.records import to_json

_AMONG = "(?1 IS NULL OR {} IN (SELECT value FROM json_each(?1)))"
_NO_NOTES = StudyNotes()
_JSON_COLUMNS = {"header", "beats", "calipers", "notes"}


@dataclass(frozen=True, kw_only=True)
class LoopHeader:
    frames: int
    examination: Examination = field(default_factory=Examination)
    study: str | None = None
    """SHA-256 of the DICOM study's UID."""
    spacing_mm: tuple[float, float] | None = None
    aspect: float = 1.0
    """A pixel's height over its width."""
    frame_time_ms: float | None = None
    view: View | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class LoopEntry:
    """`project-3.sql` describes the fields."""

    id: int
    name: str
    path: Path
    uid: str | None
    digest: str
    fingerprint: bytes | None
    stamp: str | None
    header: LoopHeader
    source: str
    thumbnail: bytes
    removed: bool
    learned_view: View | None
    view: View | None
    scale: float | None
    beats: tuple[Beat, ...] | None
    calipers: tuple[Caliper, ...]
    joined_to: int | None
    chosen: bool | None
    locked: bool
    notes: StudyNotes
    tracings: tuple[tuple[str, int, str], ...]
    """The structure, frame and digest of each."""
    spread_from: str | None
    measured_from: Inputs | None
    last_summary: LoopSummary | None
    """It may be out of date, and then serves only to tell what kind of view the loop shows."""
    approvals: tuple[StoredApproval, ...]

    @property
    def examination(self) -> Examination:
        return self.header.examination

    @property
    def named_view(self) -> View | None:
        """By a person, else by its file, else by what was learned from a person's corrections."""
        return self.view or self.header.view or self.learned_view

    @property
    def traced(self) -> int:
        """How many frames have a person's contour."""
        return len({frame for _, frame, _ in self.tracings})

    @property
    def spacing_mm(self) -> tuple[float, float] | None:
        return (self.scale, self.scale * self.header.aspect) if self.scale else self.header.spacing_mm

    @cached_property
    def contour_case(self) -> str:
        """The digest of what a model's contours depend on."""
        return digest_of(self.source, self.tracings)

    @cached_property
    def case(self) -> str:
        """The digest of what its figures depend on."""
        return digest_of(self.contour_case, self.scale, self.view or self.learned_view, self.beats)


def signed_case(views: Collection[int], loops: Sequence[LoopEntry]) -> str:
    """The digest of all that an approval of these views, among a study's `loops`, vouches for."""
    return digest_of(
        [(loop.id, loop.case, loop.chosen is False) for loop in loops if loop.id in views],
        [loop.id for loop in loops if loop.chosen and loop.id not in views],
        [(loop.source, loop.scale, loop.calipers) for loop in loops if loop.calipers],
        notes_of(loops).signed,
    )


def notes_of(loops: Sequence[LoopEntry]) -> StudyNotes:
    """A study's notes are kept with each of its loops, so that they follow the images. A later import has none yet."""
    return next((loop.notes for loop in loops if loop.notes != _NO_NOTES), _NO_NOTES)


def loop_change(loop: int, **values: object) -> RowChange:
    """Sets fields of `LoopEntry` by name."""
    return RowChange("echo_loops", {"id": loop}, _columns(values))


class LoopStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def entries(self, loops: Collection[int] | None = None) -> dict[int, LoopEntry]:
        """These or all, removed ones included."""
        among, tracings = None if loops is None else to_json(list(loops)), dict[int, list[tuple]]()
        for loop, *tracing in self.database.query(
            f"SELECT loop, structure, frame, digest FROM echo_tracings WHERE {_AMONG.format('loop')} ORDER BY 1, 2, 3",
            among,
        ):
            tracings.setdefault(loop, []).append(tuple(tracing))
        approvals = ApprovalStore(self.database, "echo").by_subject(loops)
        rows = self.database.query(
            "SELECT echo_loops.*, inputs, summary, spread_from FROM echo_loops "
            "LEFT JOIN echo_results ON echo_results.loop = id LEFT JOIN echo_samples ON echo_samples.loop = id "
            f"WHERE {_AMONG.format('id')} ORDER BY id",
            among,
        )
        return {row["id"]: _entry(row, tracings.get(row["id"], []), approvals.get(row["id"], [])) for row in rows}

    def entry(self, loop: int) -> LoopEntry:
        return self.entries([loop])[loop]

    def alike(self, *, uid: str | None, digest: str, path: Path) -> list[LoopEntry]:
        """Those that may be the same loop: with this DICOM identifier, these pixels or this path."""
        rows = self.database.query(
            "SELECT id FROM echo_loops WHERE uid = ? OR digest = ? OR path = ?", uid, digest, os.fsencode(path)
        )
        return list(self.entries([row["id"] for row in rows]).values()) if rows else []

    def add(self, **values: object) -> int:
        columns = _columns(values)
        marks = ", ".join("?" * len(columns))
        return self.database.execute(
            f"INSERT INTO echo_loops ({', '.join(columns)}) VALUES ({marks})", *columns.values()
        )

    def erase(self, loops: Collection[int]) -> None:
        """With their tracings, results, samples, contour sets and approvals."""
        with self.database.transaction():
            ApprovalStore(self.database, "echo").erase(loops)
            self.database.execute(f"DELETE FROM echo_loops WHERE {_AMONG.format('id')}", to_json(list(loops)))


def _columns(values: dict[str, object]) -> dict[str, object]:
    def stored(name: str, value: object) -> object:
        if isinstance(value, Path):
            return os.fsencode(value)
        return to_json(value) if name in _JSON_COLUMNS and value is not None else value

    return {name: stored(name, value) for name, value in values.items()}


def _entry(row: sqlite3.Row, tracings: list[tuple], approvals: list[StoredApproval]) -> LoopEntry:
    plain = ("id", "name", "uid", "digest", "fingerprint", "stamp", "source", "thumbnail", "scale", "joined_to")
    return LoopEntry(
        **{name: row[name] for name in plain},
        path=Path(os.fsdecode(row["path"])),
        header=msgspec.json.decode(row["header"], type=LoopHeader),
        removed=bool(row["removed"]),
        learned_view=row["learned_view"] and View(row["learned_view"]),
        view=row["view"] and View(row["view"]),
        beats=row["beats"] and msgspec.json.decode(row["beats"], type=tuple[Beat, ...]),
        calipers=msgspec.json.decode(row["calipers"], type=tuple[Caliper, ...]),
        chosen=None if row["chosen"] is None else bool(row["chosen"]),
        locked=bool(row["locked"]),
        notes=msgspec.json.decode(row["notes"], type=StudyNotes),
        tracings=tuple(tracings),
        spread_from=row["spread_from"],
        measured_from=row["inputs"] and msgspec.json.decode(row["inputs"], type=Inputs),
        last_summary=row["summary"] and msgspec.json.decode(row["summary"], type=LoopSummary),
        approvals=tuple(approvals),
    )
