"""Bringing files, folders and archives into a project, off the main thread, with an account of what was left out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from echoapp.errors import InputError
from echoapp.formats.files import files_of
from echoapp.formats.survey import MrSource, Survey, survey
from echoapp.project import locating
from echoapp.project.session import Session

T = TypeVar("T")
_NAMED = 2


class Importer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.log: list[str] = []
        """Each file that was skipped or known already, and why."""
        self.waiting = 0
        self._reported, self._counts = 0, Counter[str]()

    def open(self, paths: Sequence[Path], then: Callable[[Survey], None], *, volumes_are_mr: bool = False) -> None:
        """`then` gets what each path holds, and is to `read` it."""

        def surveyed(path: Path) -> Survey:
            found = survey(locating.kept(path, self._session.store.path), volumes_are_mr=volumes_are_mr)
            if not (found.loops or found.studies or found.skipped):
                raise InputError(f"{path}: there are no images in this folder")
            return found

        def deliver(found: Survey) -> None:
            self.log += found.skipped
            self._counts["skipped"] += len(found.skipped)
            studies = [study for study in found.studies if study not in known]  # each of its files names a study
            known.update(studies)
            then(replace(found, studies=studies))

        known = set[MrSource]()
        for path in paths:
            self.read(partial(surveyed, path), deliver)

    def read(self, work: Callable[[], T], then: Callable[[T], None], *, urgent: bool = False) -> None:
        def attempted() -> T | InputError:
            try:
                return work()
            except InputError as error:
                return error

        def deliver(outcome: T | InputError) -> None:
            try:
                if isinstance(outcome, InputError):
                    self.log.append(str(outcome))
                    self._counts["skipped"] += 1
                else:
                    then(outcome)
            finally:
                self.waiting -= 1
                self._report()

        self.waiting += 1
        self._session.in_thread(attempted, deliver, urgent=urgent)

    def added(self, path: Path, earlier: Path | None) -> bool:
        """Note where images were found, and say whether the project has them at another place that still exists."""
        self._session.store.found_at(path)
        if duplicate := bool(earlier and earlier != path.resolve() and files_of(earlier)[0].exists()):
            self.log.append(f"{path}: these are the same pictures as {earlier}, and are listed once")
            self._counts["duplicates"] += 1
        return duplicate

    def _report(self) -> None:
        if not self.waiting:
            new, self._reported = self.log[self._reported :], len(self.log)
            counts = f"Skipped: {self._counts['skipped']}. Duplicates: {self._counts['duplicates']}."
            self._session.messages += new if len(new) <= _NAMED else [f"{counts} File > Import log says why."]
            self._counts.clear()
