import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QLabel,
    QLineEdit,
    QPushButton,
    QSlider,
)
from skimage.color import deltaE_ciede2000, rgb2lab

from echoapp import palette
from echoapp.gui import theme
from echoapp.gui.echo.timeline import STATE_COLOURS
from echoapp.gui.widgets import Fold, SidePanel
from tests.workspace.conftest import InlineWorker

# Normal sight, then protanopia, deuteranopia and tritanopia as modelled by Machado, Oliveira and Fernandes (2009).
SIGHTS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ]
)


def linear(colour):
    return np.array(QColor(colour).getRgbF()[:3]) ** 2.2


@pytest.mark.parametrize("marks", [STATE_COLOURS, palette.STRUCTURES])
def test_colour_blind_readers_can_tell_the_marks_apart(marks):
    seen = [rgb2lab((SIGHTS @ linear(colour)).clip(0, 1) ** (1 / 2.2)) for colour in marks.values()]
    assert min(deltaE_ciede2000(*pair).min() for pair in combinations(seen, 2)) > 15


@pytest.mark.parametrize("colours", [theme.DARK, theme.LIGHT])
def test_writing_stands_out_from_its_ground(colours):
    pairs = [
        (colours[ink], colours[ground])
        for ink in ("text", "muted", "link", "warning", "good")
        for ground in ("panel", "offer")
    ]
    for pair in [*pairs, ("white", colours["accent"])]:
        dark, light = sorted(linear(colour) @ (0.2126, 0.7152, 0.0722) + 0.05 for colour in pair)
        assert light / dark > 4.5, pair


def faults(window):
    """Controls with no tooltip, and anything too narrow for its text."""
    controls = [
        one
        for kind in (QPushButton, QCheckBox, QComboBox, QSlider, QAbstractSpinBox, QLineEdit)
        for one in window.findChildren(kind)
    ]
    found = [
        f"no tooltip: {one} {one.property('text')}"
        for one in controls
        if not one.toolTip() and not isinstance(one.parent(), QDialogButtonBox | QAbstractSpinBox)
    ]
    texts = [*window.findChildren(QPushButton), *window.findChildren(QCheckBox)]
    texts += [one for one in window.findChildren(QLabel) if not one.wordWrap()]
    found += [f"clipped: {one.text()}" for one in texts if one.isVisible() and one.width() < one.sizeHint().width()]
    panels = [one for one in window.findChildren(SidePanel) if one.isVisible()]
    return found + [f"too wide: {one}" for one in panels if one.widget().width() > one.viewport().width()]


def test_on_a_small_screen_nothing_is_clipped_or_unexplained(reader, room):
    window = reader.window
    window.resize(1280, 660)
    for fold in window.findChildren(Fold):
        fold.toggle.click()
    for key in "OYV":
        reader.press(key)
        assert (faults(window), window.width(), window.height()) == ([], 1280, 660)
    for name in ("export", "experiment", "lab", "blind", "approve"):
        (window.commands if name in window.commands.table else room.commands)[name].trigger()
        dialog = reader.dialog()
        assert faults(window) == []
        assert dialog.width() <= 1280 and dialog.height() <= 660
        dialog.reject()


def test_the_empty_window_offers_to_open_and_no_key_has_two_meanings(reader):
    window = reader.window
    blue = [one.text() for one in window.findChildren(QPushButton, "primary") if one.isVisible()]
    assert blue == ["Open a folder…"]
    for tab in (1, 0):
        window.tabs.setCurrentIndex(tab)
        actions = [table[name] for table in window.command_tables() for name in table.table]
        used = [key.toString() for action in actions for key in action.shortcuts()]
        assert len(used) == len(set(used))
    reader.press("F1")
    assert {"Ctrl+T", "Train", "Space", "F5", "Wheel"} <= {
        one.text() for one in window.findChild(QDialog).findChildren(QLabel)
    }


def test_the_theme_and_the_windows_size_are_remembered(reader):
    reader.press("L", control=True)
    assert QApplication.palette().window().color().lightness() > 200
    reader.window.resize(1150, 650)
    reader.launcher.close()
    theme.apply(QApplication.instance())
    reader.launcher = type(reader.launcher)(QApplication.instance(), reader.home, InlineWorker)
    reader.start()
    assert QApplication.palette().window().color().lightness() > 200
    if reader.window.screen().size().width() >= 1150:  # Qt restores no window that is wider than the screen
        assert reader.window.size().toTuple() == (1150, 650)


_OPEN_THE_3D_VIEW_AND_QUIT = """
import sys
from pathlib import Path
from PySide6.QtCore import QTimer
from echoapp.gui import app, mode
from echoapp.gui.mr.stage import Layout

app.user_data_path = lambda *_, **__: Path(sys.argv[2])

def start(launcher, *arguments, start=app.Launcher.start):
    window = start(launcher, *arguments)
    window.tabs.setCurrentIndex(1)
    window.mr.show_layout(Layout.SPACE)
    QTimer(window, interval=500, timeout=lambda: window.mr.stage.space.scene.isExposed() and window.shut()).start()

app.Launcher.start = start
app.run([Path(sys.argv[1])], mode.Mode())
"""


def test_quitting_after_the_3d_view_is_no_crash(qapp, tmp_path, mr_folder):
    if qapp.platformName() == "offscreen":
        pytest.skip("Qt has no OpenGL off screen")
    words = [sys.executable, "-c", _OPEN_THE_3D_VIEW_AND_QUIT, min(mr_folder.glob("*.nii*")), tmp_path]
    ran = subprocess.run(words, capture_output=True, timeout=90)
    assert ran.returncode == 0, ran.stderr
