import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel


def everything_written(window):
    texts = [one.text() for kind in (QLabel, QAbstractButton) for one in window.findChildren(kind)]
    texts += [box.itemText(index) for box in window.findChildren(QComboBox) for index in range(box.count())]
    return " ".join([window.windowTitle(), *texts, *map(repr, window.echo.list.rows)]).lower()


def dump(project):
    with closing(sqlite3.connect(project)) as connection:
        return [line for line in connection.iterdump() if '"settings"' not in line]


def test_an_audience_sees_no_identity_and_changes_nothing(inline_user, loop, cine_as_dicom, tmp_path):
    user = inline_user
    frames = np.pad(loop[0].frames, ((0, 0), (40, 0), (0, 0)))
    ink = np.zeros(frames.shape[1:], np.uint8)
    cv2.putText(ink, "SECRET SAM", (5, 22), 0, 0.45, 255)
    named = {"PatientName": "Secret^Sam", "PatientID": "secret1", "StageName": "secret stage"}
    clip = cine_as_dicom(tmp_path / "secret.dcm", replace(loop[0], frames=np.maximum(frames, ink)), **named)
    user.start(project := tmp_path / "secret.echoproj")
    own = user.window
    own.echo.state.self_training.set_enabled(False)
    own.echo.state.worklist.change_settings(self_train=False, motion=False)
    user.drop(clip)
    user.settled()
    assert "secret" in everything_written(own)
    height = own.echo.steps.train.sizeHint().height()

    user.press("F5")
    user.wait(lambda: user.window is not own)
    before, shown = dump(project), user.window
    pixels = user.settled().loop.cine.frames
    assert "secret" not in everything_written(shown) and "patient 1" in everything_written(shown)
    assert not pixels[:, :30].any()
    assert shown.isFullScreen() and shown.echo.steps.train.sizeHint().height() > height
    assert not any(shown.commands[name].isEnabled() for name in ("open", "export", "report", "import_log", "lab"))

    user.click(shown.echo.steps.accept)
    assert shown.echo.state.selection.current.tracings and dump(project) == before
    clip.rename(away := tmp_path / "away")
    shown.commands["reset"].trigger()
    user.wait(lambda: user.window is not shown and user.window.toast.isVisible())
    assert "secret" not in everything_written(user.window)
    assert not any(one.traced for one in user.window.echo.state.worklist.loops.values())

    away.rename(clip)
    user.window.present.click()
    user.click(user.dialog().ok)
    user.wait(lambda: not user.window.mode.presenting and "secret" in everything_written(user.window))
    assert user.window.session.database.path == project and not user.settled().tracings
