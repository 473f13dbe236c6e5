"""The commands that belong to the window, whichever workspace is in front."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from echoapp.errors import InputError
from echoapp.gui.actions import Command, with_file, with_folder, with_new_file
from echoapp.gui.dialogs import Dialog, ask, show_text
from echoapp.gui.help import show_about, show_keys
from echoapp.gui.keys import command
from echoapp.gui.widgets import column, label
from echoapp.storage.database import SUFFIX
from echoapp.workspace.history import Edit

if TYPE_CHECKING:
    from echoapp.gui.window import Window


def command_table(window: "Window") -> dict[str, Command]:
    return _file_commands(window) | _edit_commands(window) | _mode_commands(window)


def _file_commands(window: "Window") -> dict[str, Command]:
    session = window.session

    def open_files() -> None:
        window.open([Path(name) for name in QFileDialog.getOpenFileNames(window, "Open images")[0]])

    def open_folder() -> None:
        with_folder(window, "Open a folder", lambda folder: window.open([folder]))

    def start_project(path: Path) -> None:
        if path.exists():
            raise InputError(f"{path}: a project is never overwritten. Choose another name.")
        window.project_chosen.emit(path)

    def show_log() -> None:
        text = "\n".join(window.importer.log) or "Nothing was skipped since the project was opened."
        show_text(window, "Import log", text)

    def report() -> None:
        from echoapp.gui.report_preview import show_report

        if study := window.workspace.open_study:
            window.workspace.pause()
            show_report(window, session, study)

    def export() -> None:
        from echoapp.gui.export_dialog import ask_to_export

        ask_to_export(window, session, window.workspace.open_study)

    def experiment() -> None:
        from echoapp.gui.experiment_dialog import ask_to_experiment

        ask_to_experiment(window, session, "echo" if window.workspace is window.echo else "mr")

    def idle() -> bool:
        return not session.busy

    def may_leave() -> bool:
        return window.may_leave

    new_project = partial(with_new_file, window, "New project", SUFFIX, start_project)
    open_project = partial(with_file, window, "Open a project", f"Projects (*{SUFFIX})", window.project_chosen.emit)
    return {
        "open": Command("File", "Open…", "Ctrl+O", "Add images to this project", open_files),
        "open_folder": Command("File", "Open folder…", "Ctrl+Shift+O", "Add every image in a folder", open_folder),
        "new_project": Command("File", "New project…", "Ctrl+N", "Start an empty project", new_project, may_leave),
        "open_project": Command("File", "Open project…", "", "Switch to another project", open_project, may_leave),
        "import_log": Command("File", "Import log", "", "What was skipped, and why", show_log),
        "report": command("report", report, lambda: idle() and window.workspace.open_study),
        "export": Command("File", "Export results…", "Ctrl+S", "Reports, tables, masks, DICOM and more", export, idle),
        "cohort": Command(
            "Research",
            "Cohort",
            "Ctrl+Shift+I",
            "Compare readers and models over the project, see what it learned from, and run a reader study",
            window.show_cohort,
            lambda: not session.database.is_copy,
            browses=True,
        ),
        "experiment": Command(
            "Research", "Run the paper's experiment…", "", "On a labelled folder", experiment, idle, browses=True
        ),
        "quit": Command("", "Quit", "Ctrl+Q", "Everything is already saved", window.close),
    }


def _edit_commands(window: "Window") -> dict[str, Command]:
    session, history = window.session, window.session.history

    def step(done: str, move: Callable[[], Edit | None]) -> None:
        """It names the patient, who need not be the one on screen."""
        if edit := move():
            echo, key = edit.modality == "echo", next(iter(edit.subjects), 0)
            study = window.echo.state.worklist.study_of(key) if echo else window.mr.state.worklist.studies.get(key)
            session.announce(f"{done}: {edit.label.lower()}{f', for {study.name}' if study else ''}.")

    undo, redo = partial(step, "Undone", history.undo), partial(step, "Redone", history.redo)

    def name_reader() -> None:
        question = "Tracings and approvals are recorded under this name."
        ask(window, "Reader", question, "Save", session.set_reader, session.reader)

    def name_lab() -> None:
        def save(name: str) -> None:
            session.database.set_setting("lab", " ".join(name.split()))

        ask(window, "Laboratory", "This name heads every report.", "Save", save, session.database.setting("lab", ""))

    return {
        "undo": Command("Edit", "Undo", "Ctrl+Z", "Take back the last edit", undo, lambda: history.done, icon="undo"),
        "redo": Command(
            "Edit", "Redo", "Ctrl+Shift+Z; Ctrl+Y", "Make it again", redo, lambda: history.undone, icon="redo"
        ),
        "reader": Command("File", "Reader's name…", "", "Who is reading", name_reader),
        "lab": Command("File", "Laboratory's name…", "", "For the head of the report", name_lab),
    }


def _mode_commands(window: "Window") -> dict[str, Command]:
    mode, request = window.mode, window.mode_requested.emit

    def is_blind() -> bool:
        return window.echo.blind or bool(window.session.database.setting("mr.blind"))

    def present() -> None:
        if mode.presenting and not mode.demo:
            warning = column(label("Patients' names will show again. Changes made while presenting are dropped."))
            Dialog(window, "Stop presenting", "Stop", warning, partial(request, "present"))
        else:
            request("present")

    def demo() -> None:
        if mode.demo and mode.presenting:
            warning = column(label("Your own project opens, and patients' names may show."))
            Dialog(window, "Leave the demo", "Leave", warning, partial(request, "demo"))
        else:
            request("demo")

    table = {
        "theme": Command("View", "Light or dark", "Ctrl+L", "Pictures and plots stay dark", partial(request, "theme")),
        "present": Command(
            "View",
            "Stop presenting" if mode.presenting else "Present",
            "F5",
            "Full screen and large type, on a copy that names no patient",
            present,
            lambda: window.may_leave and (mode.disposable or not is_blind()),
        ),
        "keys": Command(
            "Help",
            "Keys and mouse",
            "F1",
            "Every shortcut of this workspace",
            lambda: show_keys(window, window.command_tables()),
        ),
        "demo": Command(
            "Help",
            "Leave the demo" if mode.demo else "Take the tour",
            "",
            "A few minutes on simulated hearts",
            demo,
            lambda: window.may_leave,
        ),
        "about": Command("Help", "About", "", "The version, and what it is built with", partial(show_about, window)),
    }
    if mode.disposable:
        tip = "Drop every change since the start"
        table["reset"] = Command("Edit", "Start again", "Ctrl+Home", tip, partial(request, "reset"))
    return table
