"""A project's echo loops or MR studies as a cohort, and the sources of contours that can be compared over it."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from echoapp.clinical.identity import patient_key
from echoapp.clinical.result import Modality
from echoapp.clinical.views import View
from echoapp.errors import InputError
from echoapp.formats.files import name_of
from echoapp.formats.view_names import without_view
from echoapp.services.contour_sets import APPROVED, TRACINGS, origin_of
from echoapp.services.echo.pairing import Provenance, patients_of
from echoapp.services.echo.studies import kind_of, stored_studies
from echoapp.services.mr.studies import stored_studies as mr_studies
from echoapp.storage.approvals import ApprovalStore
from echoapp.storage.contour_sets import details_of_sets
from echoapp.storage.database import Database
from echoapp.storage.echo_loops import LoopStore
from echoapp.storage.models import ModelEntry, ModelStore
from echoapp.storage.mr_studies import MrStudyStore

IN_USE = "model"
"""Stands for the name of the model in use."""
_PHASE_WORD = re.compile(r"[-_. ](ed|es|frame\d+)$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Subject:
    """An echo loop or still, or an MR study."""

    id: int
    name: str
    path: Path
    patient: Hashable
    beat: Hashable
    """The same for the files of one view's ED and ES: `p1_ED` and `p1_ES`, or `p1_frame01` and `p1_frame12`."""
    biplane: tuple[Hashable, View | None] | None = None
    """Its examination and its view, if it is one of the views that the examination's result comes from."""
    patient_id: str = ""
    has_tracings: bool
    """Whether a model may have been trained on a person's contours of it."""
    approved: bool
    listed: bool = True


@dataclass(frozen=True)
class Source:
    name: str
    subjects: int
    """How many have contours from it."""
    about: str
    model: ModelEntry | None = None
    """If it is a model, which contours each study when it is compared."""


def modality_of(database: Database, given: str | None) -> Modality:
    """The one that is `given`, or else the only one that the project has."""
    both: tuple[Modality, ...] = ("echo", "mr")
    if given not in (None, *both):
        raise InputError(f"the modality is echo or mr, not {given!r}")
    had = [
        one for one in both if given in (None, one) and any(own.listed for own in subjects_of(database, one).values())
    ]
    if len(had) != 1:
        why = "it has both echo and MR, so say which modality" if had else f"it has no {given or 'echo or MR'} study"
        raise InputError(f"{database.path}: {why}")
    return had[0]


def subjects_of(database: Database, modality: Modality) -> dict[int, Subject]:
    """Removed ones too, since a model may have learned from them."""
    return _of_echo(database) if modality == "echo" else _of_mr(database)


def sources_of(database: Database, modality: Modality) -> list[Source]:
    """The models from the newest, then what people did, and the references last."""
    listed, models = (
        [one for one in subjects_of(database, modality).values() if one.listed],
        ModelStore(database, modality),
    )
    found = [Source(set_name(one), len(listed), f"{one.description}.", one) for one in models.history()[::-1]]
    found.append(Source(APPROVED, sum(one.approved for one in listed), "the contours as they were approved."))
    if modality == "echo":
        found.append(Source(TRACINGS, sum(one.has_tracings for one in listed), "the frames that a person set."))
    stored = []
    for name, own in details_of_sets(database, modality).items():
        done = [details for details in own.values() if details.get("finished", not details.get("blind"))]
        if done and done[0].get("kind") != "model":
            stored.append((done[0].get("kind") == "reference", Source(name, len(done), origin_of(done[0]))))
    found += [source for _, source in sorted(stored, key=lambda pair: pair[0])]
    return [source for source in found if source.subjects]


def source_named(database: Database, modality: Modality, name: str) -> Source:
    """By its whole name, or a model by the start of its digest."""
    sources = sources_of(database, modality)
    named = [one for one in sources if one.name == name]
    digest = ModelStore(database, modality).current().digest if name == IN_USE else name
    named = named or [one for one in sources if one.model and len(digest) > 3 and one.model.digest.startswith(digest)]
    if len(named) != 1:
        there = ", ".join(repr(one.name) for one in sources) or f"no {modality} study"
        raise InputError(f"{database.path}: nothing in it is called {name!r}; it has {there}")
    return named[0]


def set_name(model: ModelEntry) -> str:
    return model.name.capitalize()


def _beat(path: Path) -> tuple[Path, str] | None:
    name, found = _PHASE_WORD.subn("", name_of(path))
    return (path.parent, name.casefold()) if found else None


def _of_echo(database: Database) -> dict[int, Subject]:
    loops, found = LoopStore(database).entries(), {}
    patients = patients_of(loops.values())
    studies = {loop.id: study for study in stored_studies(database) for loop in study.loops}
    for key, loop in loops.items():
        study = studies.get(key)
        beat = _beat(loop.path) if loop.header.frames == 1 and not Provenance.of_entry(loop).has_header else None
        is_view = study is not None and key in [view.id for view in study.views]
        examination = (beat[0], without_view(beat[1])) if beat else study and study.id
        found[key] = Subject(
            id=key,
            name=" ".join(filter(None, (loop.examination.title, loop.name))),
            path=loop.path,
            patient=patients[key],
            beat=beat or key,
            biplane=(examination, kind_of(loop)) if is_view else None,
            has_tracings=bool(loop.tracings or loop.approvals),
            approved=bool(study and study.is_frozen(key)),
            listed=not loop.removed,
        )
    return found


def _of_mr(database: Database) -> dict[int, Subject]:
    listed, approvals, found = mr_studies(database), ApprovalStore(database, "mr").by_subject(None), {}
    for key, stored in MrStudyStore(database).studies().items():
        examination = stored.header.examination
        beat = _beat(stored.path) if stored.header.phases == 1 and not patient_key(examination) else None
        found[key] = Subject(
            id=key,
            name=examination.title or stored.name,
            path=stored.path,
            patient=patient_key(examination) or beat or key,
            beat=beat or key,
            patient_id=examination.patient_id,
            has_tracings=key in approvals,
            approved=key in listed and listed[key].approval is not None,
            listed=key in listed,
        )
    return found
