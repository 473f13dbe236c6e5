from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QOpenGLContext
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QSpinBox

from echoapp.formats import mr as mr_files


def opened(user):
    user.wait(lambda: user.window.tabs.currentIndex() == 1 and user.window.mr.mr.study and user.window.mr.mr.model)
    return user.window.mr


def fit(user):
    space = user.window.mr
    user.click(space.controls.fit)
    user.wait(lambda: not user.window.session.jobs.job and not user.window.session.reading)
    return space.mr.study.shown


def choose(box, key):
    QTest.keyClicks(box, box.itemText(box.findData(key))[0])


def test_fitting_comparing_and_reopening(user, mr_folder, mr_views, tmp_path):
    user.start(mr_folder)
    space = opened(user)
    mr_files.write_stack(reference := tmp_path / "reference.nii", mr_views[0][1])
    space.mr.use_reference(reference)
    first = fit(user)
    assert space.controls.results.rows[1][1].endswith(" ml")
    user.click(space.controls.settings_fold.toggle)
    space.below.setCurrentIndex(1)
    assert space.energy.curve.getData()[1].tolist() == list(first.fit.energy)

    choose(space.controls.choices["optimizer"], "annealing")
    choose(space.controls.choices["criterion"], "mahalanobis")
    user.click(space.controls.fit)
    user.wait(lambda: space.mr.study.shown.row is None)
    user.press("Escape")
    assert (space.mr.study.shown, space.table.rowCount()) == (first, 1)

    space.controls.modes.setValue(20)
    second = fit(user)
    assert (second.fit.settings.optimizer, len(second.fit.weights), space.table.rowCount()) == ("annealing", 20, 2)
    assert space.mr.study.errors_mm[0]["lv"] < 1.5
    user.click(space.table.viewport(), (20, 10))
    assert space.mr.study.shown.fit is first.fit

    user.click(space.controls.modes_fold.toggle)
    slider = space.controls.sliders[0]
    space.controls.ensureWidgetVisible(slider)
    user.click(slider, (slider.width() - 2, slider.height() / 2))
    walked = space.mr.study.shown
    assert walked.row is None
    assert walked.fit.weights[0] > first.fit.weights[0]
    np.testing.assert_array_equal(walked.fit.weights[1:], first.fit.weights[1:])
    assert not space.controls.results.rows

    user.start()
    space = opened(user)
    np.testing.assert_array_equal(space.mr.study.runs[0].lead.shape_mm, first.fit.shape_mm)
    user.wait(lambda: len(space.mr.study.errors_mm) == 2)
    assert space.table.rowCount() == 2


def test_the_scene_draws_the_surfaces(user, mr_folder):
    user.start(mr_folder)
    space = opened(user)
    if not (scene := space.scene.scene):
        pytest.skip("this screen has no OpenGL")

    def coloured():
        image = user.window.screen().grabWindow(scene.winId()).toImage()
        return (np.ptp(np.frombuffer(image.bits().tobytes(), np.uint8).reshape(-1, 4)[:, :3], axis=1) > 25).mean()

    assert coloured() == 0
    fit(user)
    user.wait(lambda: coloured() > 0.005)


def test_without_opengl_the_model_can_still_be_placed_and_fitted(user, mr_folder, monkeypatch):
    monkeypatch.setattr(QOpenGLContext, "create", lambda self: False)
    user.start(mr_folder)
    space = opened(user)
    assert "no OpenGL" in space.scene.note.text()
    user.click(space.controls.series_fold.toggle)
    user.tick(space.controls.series.boxes[2])
    assert space.mr.studies[1].chosen == (0, 1)
    found = fit(user).fit.pose

    user.click(space.controls.settings_fold.toggle)
    user.click(space.controls.place)
    picture = space.panes[0].picture
    user.drag(picture, (100, 100), (108, 100))
    user.drag(picture, (20, 100), (20, 110), modifier=Qt.KeyboardModifier.ShiftModifier)
    placed = space.mr.study.shown.fit.pose
    assert 2 < np.linalg.norm(placed.shift_mm - found.shift_mm) < 12
    assert 0.01 < np.abs(placed.matrix - found.matrix).max() < 0.3
    assert np.linalg.norm(fit(user).fit.pose.shift_mm - found.shift_mm) < 2


def test_no_heart_gives_a_message_and_no_surfaces(user, mr_views, tmp_path):
    image = mr_views[0][0]
    mr_files.write_stack(
        path := tmp_path / "noise.nii",
        replace(image, pixels=np.random.default_rng(0).integers(0, 255, image.pixels.shape)),
    )
    user.start(path)
    space = opened(user)
    assert fit(user) is None
    assert "no heart was found" in user.window.banner.text.text()
    assert space.table.rowCount() == 0


def test_building_a_model(user, label_folder):
    user.start(label_folder / "heart0_gt.nii.gz")
    space = opened(user)
    user.click(space.controls.model_fold.toggle)
    user.click(space.controls.build)
    dialog = user.dialog()
    dialog.findChild(QLineEdit).setText(str(label_folder))
    user.click(dialog.ok)
    assert "needs a number" in dialog.problem.text()
    dialog.findChild(QSpinBox, "lv").setValue(3)
    user.confirm(dialog)
    user.wait(lambda: space.mr.model_version)
    assert space.controls.model.text() == "Built from 5 volumes: LV."
    assert list(fit(user).anatomy.faces) == ["lv"]


def test_the_whole_cycle_is_fitted_corrected_approved_and_learned_from(user, mr_cine):
    user.start(mr_cine)
    space = opened(user)
    mr, picture, jobs = space.mr, space.panes[0].picture, user.window.session.jobs
    user.click(space.controls.cycle)
    user.wait(lambda: not jobs.job)
    study, whole = mr.study, mr.study.function(mr.run)
    assert space.curves.curves["lv"].getData()[1].tolist() == whole.curves_ml["lv"]
    assert space.bullseye.values == whole.ed_wall_mm
    user.press("Space")
    user.wait(lambda: study.phase > 2)
    user.press("Space")
    space.go_to(0)

    user.wait(picture.outlines)
    before = picture.to_screen(picture.outlines()["lv"])[:, 0]
    grabbed = before[before[:, 0].argmax()]
    user.drag(picture, grabbed, grabbed - (8, 0))
    ((place, drawn),) = study.drawn[0].items()
    assert place.structure == "lv"
    assert study.function(mr.run).ventricles["lv"].edv_ml < whole.ventricles["lv"].edv_ml
    user.press("Z", control=True)
    assert study.function(mr.run) == whole
    user.press("Z", control=True, shift=True)

    user.press("Return", control=True)
    user.confirm(user.dialog(), "<b>Reader")
    approved = mr.studies[1].result
    assert "Approved by <b>Reader" in space.controls.results.approval.approved.text()
    space.commands["training"].trigger()
    user.wait(lambda: mr.studies[1].in_training)
    taught = mr.store.training()
    user.press("Backspace", control=True)
    assert (mr.studies[1].state, mr.store.training()) == ("proposed", {})
    user.press("Z", control=True)
    assert (mr.studies[1].result, mr.store.training()) == (approved, taught)
    space.commands["rebuild"].trigger()
    user.wait(lambda: mr.model_version)
    assert mr.model.subjects == 50
    fit(user)
    np.testing.assert_array_equal(picture.outlines()["lv"], drawn)
    assert (mr.studies[1].state, mr.studies[1].result) == ("approved", approved)

    user.start()
    space = opened(user)
    assert space.mr.run.id == space.mr.studies[1].approved_run
    user.press("Right")
    user.press("D", control=True)
    assert (space.mr.study.function(space.mr.run).ed_phase, space.mr.studies[1].state) == (1, "corrected")
