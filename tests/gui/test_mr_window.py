from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QOpenGLContext
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox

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
    assert space.controls.results["lv"].text().endswith(" ml")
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
    assert space.controls.results["lv"].isHidden()

    user.start()
    space = opened(user)
    np.testing.assert_array_equal(space.mr.study.fits[0].fit.shape_mm, first.fit.shape_mm)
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
    user.click(space.controls.build)
    dialog = space.dialog
    build = dialog.buttons.button(QDialogButtonBox.StandardButton.Ok)
    dialog.folder.setText(str(label_folder))
    user.click(build)
    assert "needs a number" in dialog.problem.text()
    dialog.labels["lv"].setValue(3)
    user.click(build)
    user.wait(lambda: space.mr.model_version)
    assert space.controls.model.text() == "Built from 5 volumes: LV."
    assert list(fit(user).anatomy.faces) == ["lv"]
