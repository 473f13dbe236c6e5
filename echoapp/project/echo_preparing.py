"""Measuring the loops that are not open, one at a time, while the machine has nothing more urgent to do."""

from functools import partial
from pathlib import Path

from echoapp.project.echo_order import Order, order_for
from echoapp.project.echo_session import EchoSession
from echoapp.project.echo_store import LoopEntry, Prepared, Summary
from echoapp.project.jobs import Job


class Preparing:
    """The open study's loops go first, and then those after it."""

    def __init__(self, echo: EchoSession) -> None:
        self._echo, self._session = echo, echo.session
        self._failed: set[tuple[int, Path]] = set()
        self._looked = -1
        echo.session.pollers.append(self._poll)

    def _poll(self) -> None:
        echo, session = self._echo, self._session
        busy = echo.review and not (echo.review.proposals and echo.review.proposals.settled)
        if busy or session.reading or not session.jobs.idle or self._looked == session.revision:
            return
        self._looked = session.revision
        start = echo.studies.index(echo.study) if echo.study else 0
        for study in echo.studies[start:] + echo.studies[:start]:
            for entry in study.loops:
                if (
                    not study.summary_of(entry)
                    and entry.id != echo.selected
                    and (entry.id, entry.path) not in self._failed
                ):
                    self._start(entry)
                    return

    def _start(self, entry: LoopEntry) -> None:
        order = order_for(entry, self._session.store)
        job = Job(
            name="Measuring",
            target="echoapp.project.echo_worker:prepare",
            arguments=(order,),
            on_result=partial(self._keep, order),
            on_stop=partial(self._failed.add, (entry.id, entry.path)),
        )
        self._session.jobs.start_chore(job)

    def _keep(self, order: Order, outcome: tuple[Prepared, Summary]) -> None:
        echo, loop = self._echo, order.entry.id
        then, now = (
            {frame: tracing.contour_px.tobytes() for frame, tracing in tracings.items()}
            for tracings in (order.tracings, echo.store.tracings(loop))
        )
        unchanged = echo.loops.get(loop) is order.entry and (then, order.model_version) == (now, echo.model_version)
        if unchanged and loop != echo.selected:
            self._failed.add(key := (loop, order.entry.path))  # until it is stored, lest a full disk repeat it for ever
            echo.store.set_prepared(loop, outcome[0])
            echo.store.set_summary(loop, outcome[1])
            self._failed.remove(key)
        echo.reload()
