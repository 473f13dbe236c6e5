import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel


def everything_written(window):
    texts = [one.text() for kind in (QLabel, QAbstractButton) for one in window.findChildren(kind)]
    texts += [box.itemText(index) for box in window.findChildren(QComboBox) for index in range(box.count())]
    rows = [*window.echo.list.rows, *window.mr.list.rows]
    return " ".join([window.windowTitle(), *texts, *(row.name for row in rows)]).lower()


def dump(project):
    with closing(sqlite3.connect(project)) as connection:
        return [line for line in connection.iterdump() if '"settings"' not in line]


def test_an_audience_sees_no_identity_and_changes_nothing(user, loop, cine_as_dicom, mr_views, tmp_path):
    from echoapp.formats.mr import write_stack

    frames = np.pad(loop[0].frames, ((0, 0), (40, 0), (0, 0)))
    page = np.zeros_like(frames[:1])
    for row in range(20, 330, 14):
        cv2.putText(page[0], "Secret, Sam; born 1950; " * 3, (2, row), 0, 0.45, 255)
    ink = np.zeros(frames.shape[1:], np.uint8)
    for place in ((5, 22), (frames.shape[2] // 2 - 40, 300)):
        cv2.putText(ink, "SECRET SAM", place, 0, 0.45, 255)
    named = {"PatientName": "Secret^Sam", "PatientID": "secret1", "StageName": "secret stage"}
    clip = cine_as_dicom(tmp_path / "secret.dcm", replace(loop[0], frames=np.maximum(frames, ink)), **named)
    cine_as_dicom(tmp_path / "secret page.dcm", replace(loop[0], frames=page), **named)
    write_stack(tmp_path / "secret mr.nii", mr_views[0][0])
    user.start(project := tmp_path / "secret.echoproj", clip, tmp_path / "secret page.dcm")
    user.settled()
    user.wait(lambda: [bool(one.summary) for one in user.window.echo.echo.loops.values()] == [True, True])
    user.window.tabs.setCurrentIndex(1)
    user.drop(tmp_path / "secret mr.nii")
    user.wait(lambda: user.window.mr.mr.study)
    own = user.window
    assert "secret" in everything_written(own)
    height = own.echo.steps.train.sizeHint().height()

    user.click(own.present)
    user.wait(lambda: user.window is not own and user.window.mr.mr.study)
    before, shown = dump(project), user.window
    shown.tabs.setCurrentIndex(0)
    pixels = user.settled().loop.cine.frames
    assert "secret" not in everything_written(shown) and "patient 1" in everything_written(shown)
    assert len(shown.echo.echo.loops) == 1
    assert not pixels[:, :30].any() and np.percentile(pixels[0][40:][ink[40:] > 200], 90) < 200
    assert np.abs(pixels[:, 100:250].astype(int) - frames[:, 100:250]).mean() < 3
    assert shown.isFullScreen() and shown.echo.steps.train.sizeHint().height() > height
    assert not any(shown.commands[name].isEnabled() for name in ("open", "export", "import_log", "experiment"))

    user.click(shown.echo.steps.approve)
    assert shown.echo.echo.review.tracings and dump(project) == before
    clip.rename(away := tmp_path / "away")
    shown.commands["reset"].trigger()
    user.wait(lambda: user.window is not shown and len(user.window.session.messages) == 2)
    assert "secret" not in everything_written(user.window)
    assert not any(one.traced for one in user.window.echo.echo.loops.values())

    away.rename(clip)
    user.click(user.window.present)
    user.click(user.dialog().ok)
    user.wait(lambda: not user.window.mode.presenting and "secret" in everything_written(user.window))
    assert user.window.session.store.path == project and not user.settled().tracings
