"""MR studies in the project file: what their files said, and what a person chose."""

import os
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from echoapp.clinical.calipers import Caliper
from echoapp.clinical.identity import Examination
from echoapp.clinical.notes import StudyNotes
from echoapp.clinical.result import Result
from echoapp.mr.measuring.function import Ends
from echoapp.mr.measuring.valves import Valve, ValvePlane
from echoapp.storage.changes import RowChange
from echoapp.storage.database import Database
from echoapp.storage.inputs import Inputs, digest_of
from echoapp.storage.records import to_json

ValvesByPhase = dict[int, dict[Valve, ValvePlane]]


@dataclass(frozen=True)
class Series:
    digest: str
    """Changes with its pixels, its scale or its place."""
    planes: tuple[str, ...]
    """Their keys."""
    stage: str = ""


@dataclass(frozen=True, kw_only=True)
class Header:
    examination: Examination
    patient: str
    """The digest of the examination and the heart rate."""
    series: tuple[Series, ...]
    phases: int
    heart_rate_bpm: float | None = None
    former_digests: dict[str, str] = field(default_factory=dict)
    """The names under which a migrated study's fits and approval know its series and its patient."""
    as_stored: bool = False
    """Whether its volumes are read as an earlier format read them."""
    unverified: str | None = None
    """The digest by which an earlier format knew the images, until they have been read again."""

    def indices_of(self, digests: Sequence[str]) -> tuple[int, ...] | None:
        """Where some series are now; `None` if one is gone or has changed."""
        known = [series.digest for series in self.series]
        return tuple(map(known.index, digests)) if set(digests) <= set(known) else None

    def holding(self, planes: Collection[str]) -> tuple[int, ...]:
        return tuple(index for index, series in enumerate(self.series) if not set(series.planes).isdisjoint(planes))


@dataclass(frozen=True)
class Plane:
    content: str
    place: str


@dataclass(frozen=True)
class Summary:
    inputs: Inputs
    result: Result


@dataclass(frozen=True)
class Failure:
    inputs: Inputs
    reason: str


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredStudy:
    id: int
    name: str
    path: Path
    uid: str | None
    stamp: str | None
    header: Header
    thumbnail: bytes
    removed: bool
    summary: Summary | None
    failure: Failure | None
    chosen_planes: tuple[str, ...]
    ends: dict[str, Ends]
    valves: ValvesByPhase
    outlines: tuple[tuple[int, str, str, str], ...]
    """Each one's phase, plane, structure and digest."""
    calipers: tuple[Caliper, ...]
    reference: Path | None
    locked: bool
    notes: StudyNotes

    @property
    def chosen(self) -> tuple[int, ...]:
        return self.header.holding(self.chosen_planes)

    @property
    def chosen_series(self) -> tuple[str, ...]:
        return tuple(self.header.series[index].digest for index in self.chosen)

    @property
    def is_corrected(self) -> bool:
        return bool(self.outlines or self.valves or self.ends)

    def case(self, fitted_series: Sequence[str]) -> str:
        """The digest of patient, images, scale, choice of series, corrections and ends, for a fit of some series."""
        present = fitted_series if self.header.indices_of(fitted_series) else None
        measured_on = [
            self.header.series[at].digest for at in self.header.holding([one.plane for one in self.calipers])
        ]
        corrections = (self.outlines, sorted(self.valves.items()), self.ends, self.calipers, measured_on)
        return digest_of(self.header.patient, self.notes.signed, sorted(self.chosen_series), present, corrections)


class MrStudyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def studies(self, ids: Collection[int] | None = None) -> dict[int, StoredStudy]:
        """Removed ones too."""
        among = "(?1 IS NULL OR {} IN (SELECT value FROM json_each(?1)))"
        wanted = None if ids is None else to_json(list(ids))
        outlines: dict[int, list] = {}
        for study, *outline in self._database.query(
            f"SELECT study, phase, plane, structure, digest FROM mr_outlines WHERE {among.format('study')} "
            "ORDER BY study, phase, plane, structure",
            wanted,
        ):
            outlines.setdefault(study, []).append(tuple(outline))
        rows = self._database.query(f"SELECT * FROM mr_studies WHERE {among.format('id')} ORDER BY id", wanted)
        return {row["id"]: _study(row, outlines.get(row["id"], [])) for row in rows}

    def study(self, study: int) -> StoredStudy:
        return self.studies([study])[study]

    def planes(self, study: int) -> dict[str, Plane]:
        """By key; also those whose images are missing now."""
        rows = self._database.query("SELECT key, content, place FROM mr_planes WHERE study = ?", study)
        return {key: Plane(content, place) for key, content, place in rows}

    def images(self, study: int) -> frozenset[str]:
        return frozenset(row[0] for row in self._database.query("SELECT image FROM mr_images WHERE study = ?", study))

    def locked(self) -> list[int]:
        return [row[0] for row in self._database.query("SELECT id FROM mr_studies WHERE locked")]

    def alike(self, path: Path, contents: Collection[str]) -> list[int]:
        """The studies at a path, those that have a plane with one of some contents, and those not yet verified."""
        rows = self._database.query(
            "SELECT id FROM mr_studies WHERE path = ? OR stamp IS NULL OR id IN "
            "(SELECT study FROM mr_planes WHERE content IN (SELECT value FROM json_each(?))) ORDER BY id",
            os.fsencode(path),
            to_json(list(contents)),
        )
        return [row[0] for row in rows]

    def add(self, name: str, path: Path, header: Header, study: int | None = None) -> int:
        return self._database.execute(
            "INSERT INTO mr_studies (id, name, path, header, thumbnail, chosen) VALUES (?, ?, ?, ?, x'', '[]')",
            *(study, name, os.fsencode(path), to_json(header)),
        )

    def set_images(self, study: int, images: Collection[str], planes: Mapping[str, Plane]) -> None:
        """A plane that is gone keeps its key, and so its outlines, in case it comes back."""
        rows = [(study, key, plane.content, plane.place) for key, plane in planes.items()]
        with self._database.transaction() as connection:
            connection.executemany("REPLACE INTO mr_planes VALUES (?, ?, ?, ?)", rows)
            connection.execute("DELETE FROM mr_images WHERE study = ?", (study,))
            connection.executemany("REPLACE INTO mr_images VALUES (?, ?)", [(study, image) for image in images])

    def update(self, study: int, **columns: object) -> None:
        self._database.apply([study_change(study, **columns)])

    def erase(self, ids: Collection[int]) -> None:
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM mr_studies WHERE id = ?", [(study,) for study in ids])


def study_change(study: int, **columns: object) -> RowChange:
    """Paths are kept as bytes, and records as JSON."""
    return RowChange("mr_studies", {"id": study}, {column: _stored(value) for column, value in columns.items()})


def _stored(value: object) -> object:
    if isinstance(value, Path):
        return os.fsencode(value)
    if isinstance(value, dict):
        return to_json({str(key): part for key, part in value.items()})
    return value if value is None or isinstance(value, str | bytes | int) else to_json(value)


def _study(row: sqlite3.Row, outlines: list) -> StoredStudy:
    decode = msgspec.json.decode
    return StoredStudy(
        **{name: row[name] for name in ("id", "name", "uid", "stamp", "thumbnail")},
        path=Path(os.fsdecode(row["path"])),
        header=decode(row["header"], type=Header),
        removed=bool(row["removed"]),
        summary=row["summary"] and decode(row["summary"], type=Summary),
        failure=row["failure"] and decode(row["failure"], type=Failure),
        chosen_planes=decode(row["chosen"], type=tuple[str, ...]),
        ends=decode(row["ends"], type=dict[str, Ends]),
        valves=decode(row["valves"], type=ValvesByPhase),
        outlines=tuple(outlines),
        calipers=decode(row["calipers"], type=tuple[Caliper, ...]),
        reference=row["reference"] and Path(os.fsdecode(row["reference"])),
        locked=bool(row["locked"]),
        notes=decode(row["notes"], type=StudyNotes),
    )
