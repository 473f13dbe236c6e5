"""One study's exports: what echo and MR have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from echoapp.clinical.result import Result
from echoapp.formats.dicom.instances import Edition
from echoapp.formats.files import replacing
from echoapp.formats.report.content import Illustrations, Report
from echoapp.services.export.plan import ExportPlan
from echoapp.services.states import State
from echoapp.storage.approvals import StoredApproval
from echoapp.storage.inputs import digest_of

_USUAL_FRAME_TIME_MS = 40
_CAPTION_PX = 26


@dataclass(frozen=True, kw_only=True, eq=False)
class Statement:
    """What every file of a study says, of either modality."""

    report: Report
    state: State
    edition: Edition

    @classmethod
    def of(
        cls,
        report: Report,
        state: State,
        approvals: Sequence[StoredApproval],
        in_force: StoredApproval | None,
        inputs: object,
    ) -> Self:
        """`inputs` is all that the study's contours and figures come from."""
        earlier = [one for one in approvals if not in_force or one.id < in_force.id]
        predecessors = tuple(map(_key, earlier))
        key = _key(in_force) if in_force else digest_of(inputs, report.examination, report.result, predecessors)
        superseded = [one.result.approval for one in earlier if one.result.approval]
        edition = Edition(key, report.result, predecessors)
        return cls(report=replace(report, superseded=superseded), state=state, edition=edition)

    def for_research(self, name: str, result: Result) -> Self:
        """With a `result` that names nobody."""
        own = self.report.examination
        examination = replace(own.body_alone(), stage="" if own.at_rest else "stress test")
        return replace(self, report=Report(name=name, examination=examination, result=result))


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyFolder:
    path: Path
    statement: Statement
    plan: ExportPlan

    @property
    def report(self) -> Report:
        return self.statement.report

    def file(self, stem: str, ending: str) -> Path:
        """What nobody approved says so in its very name."""
        return self.path / f"{stem}{'' if self.report.result.approval else '-unapproved'}{ending}"

    def write_report(self, shown: Illustrations) -> None:
        from echoapp.formats.report.pdf import pdf_bytes

        with replacing(self.file("report", ".pdf")) as draft:
            draft.write_bytes(pdf_bytes(self.report, shown))

    def write_movie(self, stem: str, frames: Iterable[np.ndarray], frame_time_ms: float | None) -> None:
        from echoapp.formats.movie import write_movies

        captioned = (_captioned(frame, self.report.result.short_status) for frame in frames)
        write_movies(
            self.file(stem, ".webm"), self.file(stem, ".gif"), captioned, frame_time_ms or _USUAL_FRAME_TIME_MS
        )


def a_reader(name: str) -> str:
    """Stands in for every reader's name in a research export."""
    return "a reader"


def _key(approval: StoredApproval) -> str:
    return digest_of(approval.id, approval.result.approval, approval.inputs.case)


def _captioned(picture: np.ndarray, words: str) -> np.ndarray:
    band, size = np.zeros((_CAPTION_PX, picture.shape[1], 3), np.uint8), min(0.45, picture.shape[1] / 1000)
    cv2.putText(band, words, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), 1, cv2.LINE_AA)
    return np.vstack([picture, band])
