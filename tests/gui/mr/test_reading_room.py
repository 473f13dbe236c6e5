from dataclasses import replace

import numpy as np
import pytest
from pypdfium2 import PdfDocument
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from echoapp.clinical.quantities import Measure
from echoapp.clinical.structures import Structure
from echoapp.gui.mr.stage import Layout
from echoapp.mr.measuring.corrections import Place
from echoapp.services.export.exporting import report_of
from echoapp.services.mr import fit_job
from tests.mr import toy_heart as toy
from tests.mr.toy_project import use_toy_fitter


def ml(result, measure=Measure.EDV, structure=Structure.LV):
    return result.first(measure, structure).value


def test_every_slice_is_in_sight_upright_and_marked(reader):
    panes = reader.room.stage.panes
    assert [pane.scene.title for pane in panes] == [f"{end} · {n}" for end in ("ED", "LV ES") for n in range(1, 13)]
    assert all(reader.room.stage.rect().contains(pane.geometry()) for pane in panes)
    assert [pane.scene.title for pane in panes if pane.scene.is_doubtful] == ["ED · 3", "LV ES · 3"]
    lv, rv, anterior = (reader.on_screen(panes[4], *at) for at in ((0, 0), (-55, 0), (0, -20)))
    assert (rv[0] < lv[0], rv[1] == pytest.approx(lv[1], abs=1), anterior[1] < lv[1]) == (True, True, True)
    reader.press("4")
    assert {pane.scene.phase for pane in reader.room.stage.panes} == {0, toy.RV_ES}
    reader.press("L")
    apex, base, rv = (reader.on_screen(reader.pane("ED · four"), x, 0, z) for x, z in ((0, -80), (0, 0), (-55, 0)))
    assert (apex[1] < base[1], apex[0] == pytest.approx(base[0], abs=1), rv[0] < base[0]) == (True, True, True)


def test_a_slice_is_corrected_in_the_grid_and_the_study_is_signed(reader):
    before, pane = reader.settled(), reader.pane("LV ES · 3")
    after = reader.stroke(pane, (18.2, 0), (25, 0))
    assert list(reader.study.shown(toy.LV_ES).drawn) == [Place(0, 9, "lv")]
    assert (ml(after) == ml(before), ml(after, Measure.ESV) > ml(before, Measure.ESV)) == (True, True)
    assert (pane.scene.is_edited, pane.scene.is_doubtful, reader.study.phase) == (True, False, 0)
    reader.press("Ctrl+Return")
    dialog = QApplication.activeModalWidget()
    QTest.keyClicks(dialog.findChild(QLineEdit), "A Reader")
    reader.hand.click(dialog.ok)
    assert reader.settled().approval.by == "A Reader"
    assert reader.stroke(pane, (25, 0), (30, 0)).quantities == after.quantities


def test_a_structure_is_deleted_and_painted_anew_with_the_threshold_brush(reader):
    before = reader.settled()
    reader.hand.double_click(reader.pane("ED · 4"), (5, 40))
    reader.settled()
    pane = reader.room.stage.large
    assert (reader.room.stage.shown, pane.scene.title) == (Layout.ONE, "Slice 4 of 12 · ED")
    QTest.wheelEvent(reader.window.windowHandle(), QPointF(reader.hand.at(pane, None)), QPoint(0, -120))
    reader.press("4")
    reader.hand.click(pane, (5, 40))
    deleted = reader.press("Ctrl+Shift+Del")
    assert ml(before, structure=Structure.RV) - ml(deleted, structure=Structure.RV) == pytest.approx(19, abs=1)
    reader.press("X")
    reader.room.toolbox.set_reach(23)
    painted = reader.stroke(pane, (-55, -18), (-55, 18))
    assert list(reader.study.shown(0).drawn) == [Place(0, 7, "rv")]
    assert ml(painted, structure=Structure.RV) == pytest.approx(ml(before, structure=Structure.RV), abs=1)


def test_a_command_goes_to_the_enlarged_slice_and_to_none_that_was_not_chosen(reader):
    reader.hand.click(reader.room.list.view, (20, 300))
    assert reader.room.scene_in_hand() is None
    reader.room.stage.enlarge(reader.pane("ED · 4").scene.plane, 0)
    reader.settled()
    reader.press("Ctrl+Shift+Del")
    assert list(reader.study.shown(0).drawn) == [Place(0, 8, "lv")]


def test_the_tricuspid_plane_is_dragged_on_a_long_axis(reader):
    before = reader.press("T")
    after = reader.stroke(reader.pane("ED · four"), (-55, 0, 0), (-55, 0, 8))
    assert ml(after, structure=Structure.RV) - ml(before, structure=Structure.RV) == pytest.approx(17, abs=3)
    assert ml(after) == ml(before)
    assert reader.press("Ctrl+Z") == before


def test_withheld_and_hidden_structures_are_not_drawn_as_found(reader, monkeypatch):
    exact = toy.fit
    agreement = {"lv": 0.9, "epicardium": 0.9, "rv": 0.3}
    monkeypatch.setattr(toy, "fit", lambda *args, **more: replace(exact(*args, **more), agreement=agreement))
    reader.press("Ctrl+Shift+F")
    reader.press("Alt+2")
    assert {shape.structure: shape.dotted for shape in reader.pane("ED · 5").shapes} == {"lv": False, "rv": True}


def test_modes_are_typed_or_dragged_and_two_fits_are_overlaid(reader, monkeypatch):
    before, panel, previews = reader.press("Y"), reader.room.panel, []
    reader.hand.click(panel.folds["research"].toggle)
    reader.settled()
    panel.side.ensureWidgetVisible(panel.research.fit)
    reader.hand.click(modes := panel.research.modes)
    modes.selectAll()
    QTest.keyClicks(modes, "17")
    use_toy_fitter(monkeypatch, rv_shortening=0.1)
    reader.room.go_to(toy.RV_ES)
    reader.hand.click(panel.research.fit)
    assert (reader.settled(), reader.study.shown(toy.RV_ES).fit.settings.modes) == (before, 17)

    reader.room.strip.setCurrentIndex(1)
    reader.settled()
    table = reader.room.strip.table
    reader.hand.click(table.viewport(), table.visualItemRect(table.item(0, 0)).center().toTuple())
    reader.settled()
    assert [len(curve.getData()[0]) for curve in reader.room.strip.energy.curves] == [2, 2]
    if scene := reader.room.stage.space.scene:
        assert "most 6.8 mm" in reader.room.stage.space.legend.text()
        assert scene.format().depthBufferSize() >= 16

    monkeypatch.setattr(
        fit_job, "preview", lambda request, _, start, __: previews.append(request.settings.modes) or start
    )
    panel.research.mode_slider.setSliderDown(True)
    for ticks in (10, 20, 40):
        panel.research.mode_slider.setSliderPosition(ticks)
    reader.settled()
    assert (previews, reader.study.loose is not None) == ([modes.value()], True)


def test_without_opengl_the_model_can_still_be_placed(reader, monkeypatch):
    monkeypatch.setattr("PySide6.QtGui.QOpenGLContext.create", lambda _: False)
    reader.press("Y")
    assert reader.room.stage.space.scene is None
    reader.room.commands["place"].trigger()
    reader.settled()
    start = reader.study.loose.found.fit.pose.shift_mm
    reader.stroke(reader.room.stage.large, (0, 0), (10, 0))
    np.testing.assert_allclose((reader.study.loose.found.fit.pose.shift_mm - start) @ toy.TURN, (10, 0, 0), atol=1)


def test_a_caliper_on_a_slice_reaches_the_result_and_the_report(reader):
    before = reader.press("C")
    reader.stroke(reader.pane("ED · 4"), (-20, 0), (10, 40))
    (menu := QApplication.activePopupWidget()).actions()[0].trigger()
    menu.close()
    *rest, distance = reader.settled().quantities
    assert (distance.title, distance.value, tuple(rest)) == ("LVIDd", pytest.approx(50, abs=1.5), before.quantities)
    assert [pane.scene.title for pane in reader.room.stage.panes if pane.marks] == ["ED · 4"]
    reader.room.list.set_notes(reader.study.id, not_measurable=True)
    assert reader.settled().quantities == (distance,)
    (page,) = PdfDocument(report_of(reader.window.session.database.path, ("mr", reader.study.id)))
    text = page.get_textpage().get_text_range()
    assert f"LVIDd {distance.value:.1f} mm" in text and "EF" not in text
