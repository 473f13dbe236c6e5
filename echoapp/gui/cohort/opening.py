"""Joining a cohort's window to the workspace whose studies it opens."""

from typing import TYPE_CHECKING

from echoapp.clinical.result import Modality
from echoapp.gui.cohort.window import CohortWindow
from echoapp.services.contour_sets import Place
from echoapp.workspace.cohort import Cohort

if TYPE_CHECKING:
    from echoapp.gui.window import Window


def cohort_window(window: "Window", modality: Modality) -> CohortWindow:
    room = window.echo if modality == "echo" else window.mr

    def open_place(place: Place) -> None:
        """The main window comes to the front, unless the inspector is open to show it."""
        window.show_modality(modality)
        room.pause()
        room.select(place.subject)
        room.state.contour_sets.go_to(place)
        if room is window.echo:
            window.echo.show_loop()
        else:
            window.mr.stage.follows_phase = True
        (room.inspector if room.inspector and room.inspector.isVisible() else window).raise_()

    def inspect(first: str, second: str) -> None:
        window.show_modality(modality)
        inspector = room.show_inspector()
        inspector.tabs.setCurrentWidget(inspector.compare)
        inspector.compare.choice.choose(first, second)

    def open_if_listed(place: Place) -> None:
        if place.subject in (
            window.echo.state.worklist.loops if modality == "echo" else window.mr.state.worklist.studies
        ):
            window.session.attempt(lambda: open_place(place))
        else:
            window.session.warn("This study has been removed from the list.")

    return CohortWindow(window, Cohort(window.session, modality, room.state.contour_sets), open_if_listed, inspect)
