"""Loops, contours and proposals in the project file."""

import json
import os
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from echoapp.echo.beats import Beat
from echoapp.echo.model import Examples
from echoapp.echo.proposals import Proposals
from echoapp.errors import InputError
from echoapp.project.loaded_loop import LoadedLoop
from echoapp.project.store import Store, now, pack, unpack

Origin = Literal["traced", "approved", "imported"]
_PROPOSAL_ARRAYS = ("contours", "confidence", "point_confidence", "presence", "use")


@dataclass(frozen=True, kw_only=True, eq=False)
class Tracing:
    """A contour that a person set."""

    contour_px: np.ndarray
    origin: Origin
    example: Examples
    correction: float | None = None
    """Its mean distance from the proposal that it replaced, as a share of the ventricle's length."""
    made_at: str = field(default_factory=now)


@dataclass(frozen=True)
class Summary:
    """What is remembered of a loop's measurement while it is not open."""

    model_version: int
    ef_percent: float | None
    ends_mm: list | None


@dataclass(frozen=True, kw_only=True)
class LoopEntry:
    id: int
    name: str
    path: Path
    digest: str
    study: str | None
    frames: int
    thumbnail: bytes
    traced: int
    beats: list[Beat] | None
    partner: int | None
    summary: Summary | None


class EchoStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def loops(self) -> dict[int, LoopEntry]:
        traced = "SELECT count(*) FROM contours WHERE loop = id"
        return {
            row["id"]: LoopEntry(
                **{
                    name: row[name]
                    for name in ("id", "name", "digest", "study", "frames", "thumbnail", "traced", "partner")
                },
                path=Path(os.fsdecode(row["path"])),
                beats=None if row["beats"] is None else [Beat(*beat) for beat in json.loads(row["beats"])],
                summary=row["summary"] and Summary(*json.loads(row["summary"])),
            )
            for row in self._store.query(f"SELECT *, ({traced}) AS traced FROM loops WHERE NOT removed ORDER BY id")
        }

    def add_loop(self, loop: LoadedLoop) -> int:
        """Add a loop, or point the one with the same pixels at this file."""
        self._store.change(
            "INSERT INTO loops (name, path, digest, study, frames, thumbnail) VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (digest) DO UPDATE SET path = excluded.path, removed = 0",
            loop.name,
            os.fsencode(loop.path.resolve()),
            loop.digest,
            loop.study,
            len(loop.cine),
            loop.thumbnail,
        )
        return self._store.query("SELECT id FROM loops WHERE digest = ?", loop.digest)[0]["id"]

    def set_removed(self, loop: int, removed: bool) -> None:
        self._store.change("UPDATE loops SET removed = ? WHERE id = ?", removed, loop)

    def set_beats(self, loop: int, beats: list[Beat] | None) -> None:
        text = None if beats is None else json.dumps([astuple(beat) for beat in beats])
        self._store.change("UPDATE loops SET beats = ?, summary = NULL WHERE id = ?", text, loop)

    def set_partners(self, partners: Mapping[int, int | None]) -> None:
        with self._store.transaction() as connection:
            connection.executemany("UPDATE loops SET partner = ?2 WHERE id = ?1", partners.items())

    def set_summary(self, loop: int, summary: Summary) -> None:
        self._store.change("UPDATE loops SET summary = ? WHERE id = ?", json.dumps(astuple(summary)), loop)

    def tracings(self, loop: int) -> dict[int, Tracing]:
        return {
            row["frame"]: Tracing(
                contour_px=unpack(row["points"])["contour_px"],
                example=Examples(**unpack(row["example"])),
                **{name: row[name] for name in ("origin", "correction", "made_at")},
            )
            for row in self._store.query("SELECT * FROM contours WHERE loop = ?", loop)
        }

    def set_tracings(self, loop: int, tracings: Mapping[int, Tracing | None]) -> None:
        """Set, or with `None` delete, the contours of some frames."""
        with self._store.transaction() as connection:
            connection.execute("UPDATE loops SET summary = NULL WHERE id = ?", (loop,))
            for frame, new in tracings.items():
                connection.execute("DELETE FROM contours WHERE loop = ? AND frame = ?", (loop, frame))
                if new:
                    blobs = (pack({"contour_px": new.contour_px}), pack(vars(new.example)))
                    values = (loop, frame, new.origin, new.made_at, new.correction, *blobs)
                    connection.execute("INSERT INTO contours VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def examples(self) -> Examples:
        """Every frame that a person set, for training."""
        rows = self._store.query(
            "SELECT example FROM contours JOIN loops ON loop = id WHERE NOT removed ORDER BY loop, frame"
        )
        if not rows:
            raise InputError(f"{self._store.path}: no frame has been traced yet")
        return Examples.join([Examples(**unpack(row["example"])) for row in rows])

    def corrections(self) -> list[float]:
        """The size of each correction to a proposal, oldest first. An approval is a correction of 0."""
        rows = self._store.query(
            "SELECT correction FROM contours JOIN loops ON loop = id "
            "WHERE NOT removed AND correction IS NOT NULL ORDER BY made_at, contours.rowid"
        )
        return [row["correction"] for row in rows]

    def proposals(self, loop: int) -> tuple[str, Proposals, frozenset[int]] | None:
        """The digest of their inputs, the proposals, and the frames that had been seen."""
        if not (rows := self._store.query("SELECT * FROM proposals WHERE loop = ?", loop)):
            return None
        arrays: dict[str, Any] = unpack(rows[0]["arrays"])
        seen, iterations = frozenset(arrays.pop("seen").tolist()), arrays.pop("iterations").item()
        return rows[0]["inputs"], Proposals(**arrays, iterations=iterations), seen

    def set_proposals(self, loop: int, inputs: str, proposals: Proposals, seen: frozenset[int]) -> None:
        arrays = {name: getattr(proposals, name) for name in _PROPOSAL_ARRAYS}
        arrays |= {"iterations": np.array(proposals.iterations), "seen": np.array(sorted(seen), int)}
        self._store.change("REPLACE INTO proposals VALUES (?, ?, ?)", loop, inputs, pack(arrays))
