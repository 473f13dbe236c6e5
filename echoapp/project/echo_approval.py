"""Approving an echo study's result, with both views in sight."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from echoapp.errors import InputError
from echoapp.formats.result import Approval, Illustrations, Result
from echoapp.project.echo_review import read_entry, reopened
from echoapp.project.echo_session import EchoSession
from echoapp.project.echo_store import Prepared, Summary
from echoapp.project.echo_studies import EchoStudy
from echoapp.project.history import Edit
from echoapp.project.pictures import echo_illustrations
from echoapp.project.store import now


@dataclass(frozen=True, kw_only=True, eq=False)
class Offer:
    """What the user is shown, and what is kept if they approve."""

    name: str
    result: Result
    shown: Illustrations
    views: dict[int, tuple[Prepared, Summary]]
    last_edit: list[Edit]
    """The one that it follows, if any."""


def offer(echo: EchoSession, then: Callable[[Offer], None]) -> None:
    """Read the open study's other view, and hand `then` what there is to approve."""
    if not (study := echo.study) or not (review := echo.review):
        return
    views, entries, near, last_edit = {}, [], echo.session.store.places, echo.session.history.done[-1:]
    for entry in study.views:
        own = entry.id == review.id
        prepared = echo.snapshot() if own else echo.store.prepared(entry.id)
        summary = review.summary(echo.model_version) if own else study.summary_of(entry)
        if not prepared or not summary:
            # Reading it shows the cause if it is gone, and so will never be measured.
            waiting = f"{entry.name} is still being measured. Try again in a moment."
            echo.session.in_thread(partial(read_entry, entry, near), partial(_tell, echo, waiting), urgent=True)
            return
        views[entry.id] = (prepared, summary)
        entries.append(replace(entry, summary=summary, partner=study.views[0].id + study.views[-1].id - entry.id))
    frozen = EchoStudy(tuple(entries), study.model_version, study.model_name)
    if not (result := frozen.result) or result.ef_percent is None:
        raise InputError("This study has no ejection fraction to approve.")
    open_now, tracings = replace(review), {entry.id: echo.store.tracings(entry.id) for entry in entries}

    def illustrated() -> Offer:
        reviews = [
            open_now if entry.id == open_now.id else reopened(entry, tracings[entry.id], views[entry.id][0], near)
            for entry in frozen.views
        ]
        return Offer(
            name=study.name,
            result=result,
            shown=echo_illustrations(reviews, frozen.view_names),
            views=views,
            last_edit=last_edit,
        )

    echo.session.in_thread(illustrated, then, urgent=True)


def approve(echo: EchoSession, offered: Offer, by: str) -> None:
    if echo.session.history.done[-1:] != offered.last_edit:
        raise InputError("Something was changed after these figures were taken. Cancel, and approve again.")
    echo.session.set_reader(by)
    approved = replace(offered.result, approval=Approval(echo.session.reader, now()))
    echo.session.history.do(Edit("Approve study", partial(_write, echo, offered), None, approved))


def _write(echo: EchoSession, offered: Offer, result: Result | None) -> None:
    echo.store.set_approval(offered.views, result)
    echo.reload()
    echo.restore()
    if echo.selected not in offered.views:
        echo.select(min(offered.views))


def _tell(echo: EchoSession, message: str, _: object) -> None:
    echo.session.messages.append(message)
