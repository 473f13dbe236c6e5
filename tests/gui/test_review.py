"""The worklist, the patient, approval and the report."""

from functools import partial

import pypdfium2
import pytest
from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QLabel, QLineEdit, QPlainTextEdit, QRadioButton

from echoapp.gui.echo.stage import Layout
from echoapp.gui.worklist import Finding, Row, Worklist
from echoapp.workers.jobs import Job
from tests.workspace.conftest import InlineWorker

OTHER = {"PatientName": "Second^<b>", "PatientID": "SIM8", "StudyInstanceUID": "2.25.8"}


def words(widget):
    return " ".join(one.text() for one in widget.findChildren(QLabel))


def approve(reader):
    reader.press("Return", control=True)
    reader.confirm(reader.dialog(), "Reader")


def add_measured(reader, *paths):
    """Without leaving the open study."""
    state = reader.window.echo.state
    count = len(state.worklist.loops) + len(paths)
    for path in paths:
        state.importing.add(path)
    reader.wait(lambda: len(state.worklist.loops) == count and all(one.result for one in state.worklist.studies))


def open_menu(room, index):
    view = room.list.view
    view.customContextMenuRequested.emit(view.visualRect(view.model().index(index)).center())


def test_from_import_to_an_approved_printed_report(reader, room, tmp_path, monkeypatch):
    def print_to_file(dialog):
        dialog.printer().setOutputFileName(str(tmp_path / "printed.pdf"))
        return True

    monkeypatch.setattr(QPrintDialog, "exec", print_to_file)
    room.session.database.set_setting("lab", "Simulated laboratory")
    reader.press("O")
    reader.click(room.steps.approval.approve)
    dialog, ef = reader.dialog(), room.state.selection.study.result.ef_percent
    assert room.viewer.shown is Layout.OVERVIEW and dialog.findChild(QLineEdit).text() == ""
    assert "Simulated, Heart" in words(dialog) and f"EF {ef:.0f} % biplane" in words(dialog)
    assert dialog.x() >= room.viewer.mapToGlobal(room.viewer.rect().topRight()).x() - 10
    reader.confirm(dialog, "Reader")
    reader.click(room.steps.approval.report)
    preview = reader.dialog()
    reader.wait(lambda: preview.pdf)
    text = pypdfium2.PdfDocument(preview.pdf)[0].get_textpage().get_text_bounded()
    assert all(part in text for part in ("Simulated laboratory", "Simulated, Heart", "Approved by Reader", f"{ef:.0f}"))
    reader.click(preview.print_button)
    assert pypdfium2.PdfDocument(tmp_path / "printed.pdf")[0].render(scale=0.3).to_numpy().mean() < 245
    assert reader.window.toast.objectName() == "toast_success"


def test_approving_stays_on_the_study_and_nothing_withdraws_it_unasked(reader, room, dicom, hand, tmp_path):
    add_measured(reader, dicom("other four", **OTHER))
    approve(reader)
    study, picture = room.state.selection.study, room.viewer.overview.panes[0].picture
    assert (study.id, study.approval.result.approval.by) == (1, "Reader")
    for control in (False, False, True):
        reader.press("Return", control=control)
    handle = picture.to_screen(picture.outline.control_points[3] / picture.pixel_size)
    hand.stroke(picture, [handle, handle + 10, handle + 20])
    assert [edit.label for edit in room.session.history.done] == ["Approve study"]
    assert not QApplication.activeModalWidget()

    reader.press("S", control=True)
    dialog = reader.dialog()
    assert (one := dialog.findChild(QRadioButton, "one")).isChecked() and one.text().startswith("Simulated, Heart")
    reader.tick(dialog.findChild(QCheckBox, "report"))
    size = room.viewer.geometry()
    reader.confirm(dialog, str(tmp_path / "out"))
    reader.wait(lambda: "Exported" in reader.window.toast.text.text())
    assert room.viewer.geometry() == size
    table = next((tmp_path / "out").rglob("*.csv")).read_text(encoding="utf-8")
    assert "SIM7" in table and "SIM8" not in table
    reader.press("S", control=True)
    assert not reader.dialog().findChild(QCheckBox, "report").isChecked()
    reader.dialog().reject()

    reader.click(room.steps.approval.withdraw)
    reader.confirm(reader.dialog())
    assert room.state.selection.study.approval
    reader.click(room.steps.approval.withdraw)
    reader.click(reader.dialog().ok)
    assert room.steps.approval.status.text() == "Not approved"
    reader.click(room.steps.next)
    reader.settled()
    assert room.banner.name.text() == "Second, <b>"


def test_typed_details_index_the_volumes_and_stay_with_their_patient(reader, room, dicom):
    add_measured(reader, dicom("other four", **OTHER))
    banner, table = room.banner, room.steps.review.results.table
    assert "ID SIM7" in banner.details.text() and "50 y" in banner.details.text() and not table.lines[0][2]
    for field, text in ((banner.height_cm, "1.8"), (banner.height_cm, "180"), (banner.weight_kg, "80")):
        reader.click(field)
        QTest.keyClicks(field, text)
        reader.press("Return")
    edv = room.state.selection.study.result.quantities[0].value
    assert (banner.surface.text(), table.lines[0][2]) == ("2.00 m²", f"{edv / 2:.0f} ml/m², normal 29 to 61")
    reader.click(banner.weight_kg)
    banner.weight_kg.selectAll()
    QTest.keyClicks(banner.weight_kg, "90")
    reader.click(
        room.list.view.viewport(), (100, room.list.view.visualRect(room.list.view.model().index(3)).center().y())
    )
    assert [study.examination.weight_kg for study in room.state.worklist.studies] == [90, None]
    assert banner.weight_kg.text() == ""


def test_an_earlier_study_opens_beside_this_one(reader, room, dicom):
    add_measured(
        reader, dicom("other four", StudyDate="20180304", StudyInstanceUID="2.25.9"), dicom("other two", **OTHER)
    )
    trend = room.steps.review.trend
    assert [point.date for point in trend.points] == ["2018-03-04", "2020-01-02"]
    room.steps.panel.ensureWidgetVisible(trend)
    reader.click(trend, trend.places()[0])
    reader.settled()
    panes = room.viewer.overview.panes
    assert [(pane.picture.scene.loop, pane.picture.editable) for pane in panes] == [(1, True)] * 2 + [(3, False)] * 2
    assert panes[2].picture.screen_scale == pytest.approx(panes[0].picture.screen_scale, rel=0.01)
    assert panes[2].state.text().startswith("2018-03-04")
    reader.press("S")
    assert room.viewer.beside.title.text() == "A4C ES"
    reader.press("Escape")
    assert not room.viewer.beside.isVisible()
    room.steps.panel.ensureWidgetVisible(room.steps.review.pairing)
    reader.click(room.steps.review.pairing.toggle)
    partner = room.steps.review.partner
    assert [partner.itemData(index) for index in range(partner.count())] == [None, 2]


def test_comment_not_measurable_search_and_erasing(reader, room, dicom):
    add_measured(reader, dicom("other four", **OTHER))
    open_menu(room, 3)
    reader.choose("Comment")
    QTest.keyClicks(reader.dialog().findChild(QPlainTextEdit), "poor window")
    reader.click(reader.dialog().ok)
    open_menu(room, 3)
    reader.choose("Close as not measurable")
    assert (room.list.rows[3].state, room.list.rows[3].finding.figure, room.state.selection.selected) == (
        "Not measurable",
        "",
        1,
    )
    reader.window.activateWindow()
    reader.wait(reader.window.isActiveWindow)
    reader.press("F", control=True)
    QTest.keyClicks(QApplication.focusWidget(), "poor")
    assert [row.name for row in room.list.rows] == ["Second, <b>"]
    open_menu(room, 0)
    reader.choose("Erase")
    assert "No model has learned from this patient" in words(reader.dialog())
    reader.click(reader.dialog().ok)
    assert list(room.state.worklist.loops) == [1, 2] and not room.list.rows


@pytest.mark.parametrize(
    ("box", "choice", "keys"),
    [("order", "Least confident first", "cbead"), ("filter", "To read", "bce"), ("order", "Newest first", "bcade")],
)
def test_orders_and_filters(qtbot, box, choice, keys):
    qtbot.addWidget(worklist := Worklist(print, print))
    rows = [
        Row(key="a", name="", find=partial(Finding, confidence=0.1), not_measurable=True),
        Row(key="b", name="", find=partial(Finding, confidence=0.9), date="2021-01-01"),
        Row(key="c", name="", find=partial(Finding, confidence=0.4), date="2020-12-31"),
        Row(key="d", name="", find=partial(Finding, confidence=0.2), approved=True),
        Row(key="e", name=""),
    ]
    getattr(worklist, box).setCurrentText(choice)
    worklist.show_rows(rows, None)
    assert "".join(row.key for row in worklist.rows) == keys


def test_an_exception_in_any_event_is_shown_and_logged(reader, tmp_path, monkeypatch):
    monkeypatch.setattr("echoapp.failures.log_path", lambda: tmp_path / "errors.log")
    reader.launcher.report(KeyError, KeyError("Secret^Name"), None)
    reader.wait(reader.window.toast.isVisible)
    assert "KeyError" in reader.window.toast.text.text() and "KeyError" in (
        log := (tmp_path / "errors.log").read_text()
    )
    assert "Secret" not in log
    QTest.mouseClick(reader.window.toast.dismiss, Qt.MouseButton.LeftButton)
    assert not reader.window.toast.isVisible(), reader.window.toast.text.text()


def test_closing_asks_before_it_ends_a_job(reader, monkeypatch):
    window = reader.window
    monkeypatch.setattr(InlineWorker, "receive", lambda _: [])
    window.session.start_job(Job(name="Exporting", target="", arguments=(), on_result=print))
    window.close()
    assert "Exporting is still running" in words(reader.dialog())
    reader.confirm(reader.dialog())
    assert window.isVisible() and window.session.busy
    window.close()
    reader.click(reader.dialog().ok)
    assert not window.isVisible()
