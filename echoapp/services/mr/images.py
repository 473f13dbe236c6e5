"""An MR study as read from disk, and whether it is one that the project knows."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from echoapp.clinical.identity import Examination
from echoapp.clinical.warnings import ResultWarning
from echoapp.errors import InputError
from echoapp.formats.burned_in import without_text
from echoapp.formats.mr import read_study
from echoapp.formats.study import Study
from echoapp.geometry.stack import Stack
from echoapp.services.locating import HIDDEN, found_again, stamp_of
from echoapp.storage.database import Database
from echoapp.storage.inputs import digest_of
from echoapp.storage.migrations import format_2_mr_images
from echoapp.storage.mr_studies import Header, MrStudyStore, Plane, StoredStudy

_THUMBNAIL_PHASES = 3
"""Steady text stands out in so many."""
_THUMBNAIL_PX = 80
UNNAMED = ResultWarning("series_left_out", "Some images are missing or were left out. The project itself says which.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Known:
    """All that it takes to read a project's study again, in any thread or process."""

    stored: StoredStudy
    images: frozenset[str]
    planes: Mapping[str, Plane]
    near: Sequence[Path]

    @classmethod
    def of(cls, database: Database, stored: StoredStudy) -> Self:
        store = MrStudyStore(database)
        return cls(stored=stored, images=store.images(stored.id), planes=store.planes(stored.id), near=database.places)


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyFiles:
    """What reading told of a study, less its pixels."""

    path: Path
    uid: str | None
    stamp: str | None
    images: tuple[str, ...]
    is_dicom: bool
    examination: Examination
    heart_rate_bpm: float | None
    phases: tuple[int, ...]
    stages: tuple[str, ...]
    """Both by series."""
    as_stored: bool
    chosen: tuple[int, ...]
    planes: tuple[tuple[Plane, ...], ...]
    digests: tuple[str, ...]
    """Of each series' pixels and geometry."""
    thumbnail: bytes
    former: Mapping[str, format_2_mr_images.Match] = field(default_factory=dict)
    """The digests of an earlier format that it was found to answer to."""

    def has_series_of(self, header: Header) -> bool:
        return [header.former_digests.get(one, one) for one in self.digests] == [one.digest for one in header.series]

    def shows(self, known: Known) -> bool:
        """Whether these are that study's images, though some may have come, gone or changed.

        Careless anonymisers give different patients the same identifiers, so those alone count only in the same place.
        """
        if former := known.stored.header.unverified:
            return former in self.former
        contents = {plane.content for plane in known.planes.values()}
        own = [plane.content for plane in self.planes[0]]
        telling = [content for content in own if own.count(content) == 1] or own  # blank planes are all alike
        if np.mean([content in contents for content in telling]) >= 0.5:
            return True
        return self.is_dicom and self.path == known.stored.path and not known.images.isdisjoint(self.images)


@dataclass(frozen=True, eq=False)
class LoadedStudy:
    files: StudyFiles
    study: Study
    unpainted: tuple[Stack, ...] = ()
    """For an audience, the pictures as they were: to be measured, and never shown."""

    @classmethod
    def read(
        cls,
        path: Path,
        uid: str | None = None,
        only: Collection[str] | None = None,
        *,
        unverified: Collection[str] = (),
        as_stored: bool = False,
    ) -> Self:
        """`unverified` are digests by which an earlier format may have known it."""
        path, stamp = path.resolve(), stamp_of(path)
        former = {digest: found for digest in unverified if (found := format_2_mr_images.match(path, uid, digest))}
        only, as_stored = next((found.images for found in former.values()), only), as_stored or bool(former)
        study = read_study(path, uid, only, as_stored=as_stored)
        planes = tuple(tuple(_plane(stack, plane) for plane in range(stack.shape[0])) for stack in study.stacks)
        files = StudyFiles(
            path=path,
            uid=uid,
            stamp=stamp,
            images=study.images,
            is_dicom=bool(study.stacks[0].sources),
            examination=study.examination,
            heart_rate_bpm=study.heart_rate_bpm,
            phases=tuple(len(stack.pixels) for stack in study.stacks),
            stages=tuple(stack.stage for stack in study.stacks),
            as_stored=as_stored,
            chosen=study.chosen,
            planes=planes,
            digests=tuple(
                digest_of([plane.content for plane in own], stack.affine.round(2) + 0.0)
                for stack, own in zip(study.stacks, planes, strict=True)
            ),
            thumbnail=_thumbnail(study.stacks[0]),
            former=former,
        )
        return cls(files, study)

    @classmethod
    def of(cls, known: Known) -> Self:
        """The images that the project's work was done on, and no others that have joined them."""
        stored, header = known.stored, known.stored.header
        unverified = [header.unverified] if header.unverified else []
        return found_again(
            stored.path,
            partial(
                cls.read, uid=stored.uid, only=known.images or None, unverified=unverified, as_stored=header.as_stored
            ),
            lambda loaded: loaded.files.shows(known),
            known.near,
        )

    @classmethod
    def for_audience(cls, known: Known) -> Self:
        """With no name in the pictures, the series or any message."""
        try:
            loaded = cls.of(known)
        except InputError as error:
            raise InputError(HIDDEN) from error
        header, study = known.stored.header, anonymous(loaded.study, known.stored.chosen)
        if not header.unverified and not loaded.files.has_series_of(header):
            raise InputError(HIDDEN)
        stages = tuple(stack.stage for stack in study.stacks)
        return cls(replace(loaded.files, examination=header.examination, stages=stages), study, loaded.study.stacks)


def anonymous(study: Study, chosen: Collection[int]) -> Study:
    """Text is painted out. Series that are neither cine nor `chosen` may show a face or a report, so they are blank."""
    stacks, warnings = [], [UNNAMED] if study.warnings else []
    for index, stack in enumerate(study.stacks):
        name, pixels = f"Series {index + 1}", np.zeros_like(stack.pixels)
        for plane in range(stack.shape[0]) if index in {*chosen, *study.chosen} else ():
            try:
                pixels[:, plane] = without_text(stack.pixels[:, plane])
            except InputError as error:
                warnings.append(ResultWarning("picture_hidden", f"It is hidden: {error}", f"{name}, slice {plane + 1}"))
        stacks.append(replace(stack, name=name, pixels=pixels, stage=stack.stage and "stress"))
    stage = Examination(stage=study.examination.stage and "stress")
    return replace(study, stacks=tuple(stacks), warnings=tuple(warnings), examination=stage)


def _plane(stack: Stack, plane: int) -> Plane:
    content = hashlib.sha256(np.ascontiguousarray(stack.pixels[:, plane]).data).hexdigest()[:32]
    return Plane(content, digest_of(stack.series, stack.to_mm(np.array([0, 0, plane])).round() + 0.0))


def _thumbnail(stack: Stack) -> bytes:
    """Blank where text may remain."""
    phases = stack.pixels[:: -(-len(stack.pixels) // _THUMBNAIL_PHASES), stack.shape[0] // 2]
    try:
        picture = without_text(phases)[0].astype(np.float32)
    except InputError:
        picture = np.zeros((2, 2), np.float32)
    small = cv2.resize(picture, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    grey = 255 * small / max(float(np.percentile(small, 99.5)), 1e-9)
    return cv2.imencode(".png", grey.clip(0, 255).astype(np.uint8))[1].tobytes()
