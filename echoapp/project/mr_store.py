"""MR studies and their fits in the project file."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from echoapp.geometry.pose import Pose
from echoapp.mr.fit import Fit, FitSettings
from echoapp.mr.measurements import Volumes
from echoapp.mr.model import Anatomy
from echoapp.mr.structures import LabelMap, structures_in
from echoapp.project.loaded_study import LoadedStudy
from echoapp.project.store import Store, now, pack, unpack


@dataclass(frozen=True, kw_only=True)
class StudyEntry:
    id: int
    name: str
    path: Path
    digest: str
    thumbnail: bytes
    chosen: tuple[int, ...]
    reference: Path | None
    fits: int


@dataclass(frozen=True, kw_only=True, eq=False)
class SavedFit:
    fit: Fit
    anatomy: Anatomy
    labels: LabelMap
    phase: int
    model_version: int
    volumes: Volumes


class MrStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def studies(self) -> dict[int, StudyEntry]:
        fits = "SELECT count(*) FROM mr_fits WHERE study = mr_studies.id"
        return {
            row["id"]: StudyEntry(
                **{name: row[name] for name in ("id", "name", "digest", "thumbnail", "fits")},
                path=Path(os.fsdecode(row["path"])),
                chosen=tuple(json.loads(row["chosen"])),
                reference=row["reference"] and Path(os.fsdecode(row["reference"])),
            )
            for row in self._store.query(f"SELECT *, ({fits}) AS fits FROM mr_studies WHERE NOT removed ORDER BY id")
        }

    def add_study(self, loaded: LoadedStudy, reference: Path | None) -> int:
        """Add a study, or point the one with the same pixels at this path."""
        self._store.change(
            "INSERT INTO mr_studies (name, path, digest, thumbnail, chosen, reference) VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (digest) DO UPDATE "
            "SET path = excluded.path, removed = 0, reference = coalesce(excluded.reference, reference)",
            loaded.name,
            os.fsencode(loaded.path.resolve()),
            loaded.digest,
            loaded.thumbnail,
            json.dumps(loaded.study.chosen),
            reference and os.fsencode(reference.resolve()),
        )
        return self._store.query("SELECT id FROM mr_studies WHERE digest = ?", loaded.digest)[0]["id"]

    def set_removed(self, study: int, removed: bool) -> None:
        self._store.change("UPDATE mr_studies SET removed = ? WHERE id = ?", removed, study)

    def set_chosen(self, study: int, chosen: tuple[int, ...]) -> None:
        self._store.change("UPDATE mr_studies SET chosen = ? WHERE id = ?", json.dumps(chosen), study)

    def set_reference(self, study: int, path: Path) -> None:
        self._store.change("UPDATE mr_studies SET reference = ? WHERE id = ?", os.fsencode(path.resolve()), study)

    def add_fit(self, study: int, saved: SavedFit) -> None:
        fit = saved.fit
        details = {name: getattr(saved, name) for name in ("labels", "phase", "model_version")}
        details |= {"settings": asdict(fit.settings), "energy": fit.energy, "seconds": fit.seconds}
        details |= {"agreement": fit.agreement, "volumes": asdict(saved.volumes)}
        arrays = {**vars(fit.pose), "weights": fit.weights, "shape_mm": fit.shape_mm}
        arrays |= {f"faces.{name}": faces for name, faces in saved.anatomy.faces.items()}
        values = (study, now(), json.dumps(details), pack(arrays))
        self._store.change("INSERT INTO mr_fits (study, made_at, details, arrays) VALUES (?, ?, ?, ?)", *values)

    def fits(self, study: int) -> list[SavedFit]:
        rows = self._store.query("SELECT details, arrays FROM mr_fits WHERE study = ? ORDER BY id", study)
        return [_saved(json.loads(row["details"]), unpack(row["arrays"])) for row in rows]


def _saved(details: dict, arrays: dict) -> SavedFit:
    fit = Fit(
        settings=FitSettings(**details.pop("settings")),
        pose=Pose(arrays["matrix"], arrays["shift_mm"]),
        weights=arrays["weights"],
        shape_mm=arrays["shape_mm"],
        energy=tuple(details.pop("energy")),
        seconds=details.pop("seconds"),
        agreement=details.pop("agreement"),
    )
    anatomy = Anatomy({name: arrays[f"faces.{name}"] for name in structures_in(details["labels"])})
    return SavedFit(fit=fit, anatomy=anatomy, volumes=Volumes(**details.pop("volumes")), **details)
