"""The project file: one SQLite database, in which every change is committed as it is made."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as tensors

from echoapp.errors import InputError
from echoapp.formats.files import replacing
from echoapp.formats.result import Result

SUFFIX = ".echoproj"
VERSION = 2
_APPLICATION_ID = int.from_bytes(b"echo")
_PLACES_KEPT = 6


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Arrays as a blob for the store."""
    return tensors.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def unpack(blob: bytes) -> dict[str, np.ndarray]:
    return tensors.load(blob)


class Store:
    """The connection, with the settings and models that both workspaces keep. Any failure is an `InputError`."""

    def __init__(self, path: Path, *, create: bool = True) -> None:
        self.path = path
        if not create and not path.is_file():
            raise InputError(f"{path}: there is no such project")
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=5)
            self._connection.row_factory = sqlite3.Row
            try:
                self._prepare()
            except Exception:
                self.close()
                raise
        self.anonymous: bool = self.setting("anonymous", False)
        """Whether it is a copy for presenting, in which nothing may name a patient."""

    def close(self) -> None:
        self._connection.close()

    def copy(self, path: Path) -> "Store":
        with self._explained(), closing(sqlite3.connect(path)) as other:
            self._connection.backup(other)
        (copy := Store(path)).found_at(self.path)
        return copy

    def detach(self) -> None:
        """Go on with a copy in memory, which later changes to the file do not reach."""
        with self._explained(), closing(self._connection) as live:
            self._connection = sqlite3.connect(":memory:")
            self._connection.row_factory = sqlite3.Row
            live.backup(self._connection)
            self._prepare()

    @property
    def places(self) -> list[Path]:
        """Where images were found lately, and moved ones may be."""
        return [self.path, *map(Path, self.setting("places", []))]

    def found_at(self, path: Path) -> None:
        path, earlier = path.absolute(), self.places[1:]
        if path.parent not in [place.parent for place in earlier]:
            self.set_setting("places", list(map(str, [path, *earlier]))[:_PLACES_KEPT])

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the changes inside are committed, or none."""
        with self._explained(), self._connection:
            yield self._connection

    def change(self, sql: str, *values: object) -> int:
        """Commit one statement, and return the id of the row that it inserted."""
        with self.transaction() as connection:
            return connection.execute(sql, values).lastrowid or 0

    def setting(self, key: str, default: Any = None) -> Any:
        rows = self.query("SELECT value FROM settings WHERE key = ?", key)
        return json.loads(rows[0]["value"]) if rows else default

    def set_setting(self, key: str, value: object) -> None:
        self.change("REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))

    def model_version(self, kind: str) -> int:
        """The id of the project's model; 0 while it uses the one that ships with the program."""
        return self.query("SELECT coalesce(max(id), 0) FROM models WHERE kind = ?", kind)[0][0]

    def model(self, kind: str) -> bytes | None:
        rows = self.query("SELECT content FROM models WHERE id = ?", self.model_version(kind))
        return rows[0]["content"] if rows else None

    def model_note(self, kind: str) -> Any:
        """What `set_model` was told about the model."""
        rows = self.query("SELECT note FROM models WHERE id = ?", self.model_version(kind))
        return json.loads(rows[0]["note"]) if rows else None

    def set_model(self, kind: str, content: bytes, note: object, *, base: bytes | None = None) -> None:
        """`base` is the model that this one extends, and is empty for the starting model."""
        with self.transaction() as connection:
            connection.execute("DELETE FROM models WHERE kind IN (?, ?)", (kind, f"{kind}.base"))
            rows = [(name, now(), json.dumps(note), blob) for name, blob in ((f"{kind}.base", base), (kind, content))]
            insert = "INSERT INTO models (kind, made_at, note, content) VALUES (?, ?, ?, ?)"
            connection.executemany(insert, [row for row in rows if row[-1] is not None])

    def add_approval(self, result: Result) -> int | None:
        """Within a transaction."""
        return self._connection.execute(
            "INSERT INTO approvals (result) VALUES (?)", (json.dumps(result.packed()),)
        ).lastrowid

    def export_model(self, kind: str, path: Path) -> None:
        if not (content := self.model(kind)):
            raise InputError("This project has no model of its own yet.")
        with replacing(path) as draft:
            draft.write_bytes(content)

    def _prepare(self) -> None:
        self._connection.execute("PRAGMA trusted_schema = OFF")
        owner, version = (self.query(f"PRAGMA {name}")[0][0] for name in ("application_id", "user_version"))
        if not self.query("SELECT 1 FROM sqlite_schema"):
            version = 0
        elif owner != _APPLICATION_ID:
            raise InputError(f"{self.path}: this is not an echoapp project")
        if version > VERSION:
            raise InputError(f"{self.path}: this project was made by a newer release of echoapp; update to open it")
        if steps := [files("echoapp.resources") / f"project-{step + 1}.sql" for step in range(version, VERSION)]:
            script = "".join(step.read_text(encoding="utf-8") for step in steps)
            stamp = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION};"
            self._connection.executescript(f"BEGIN; {script} {stamp} COMMIT;")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{self.path}: the project could not be read or written ({error})") from error
