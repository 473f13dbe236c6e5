"""The dialogs that both workspaces share: approving, asking for a value and showing a text."""

import html
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPixmap, QTextCursor
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLabel,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from echoapp import NOTICE
from echoapp.clinical.identity import Examination
from echoapp.clinical.result import UNAPPROVED, Result
from echoapp.errors import InputError
from echoapp.failures import reported
from echoapp.gui.actions import with_folder
from echoapp.gui.result_panel import ResultPanel
from echoapp.gui.theme import sized
from echoapp.gui.widgets import SidePanel, button, column, configured, label, restyle, row, say

Buttons = QDialogButtonBox.StandardButton
_TITLE_BAR, _TALLEST = 30, 1000


class Dialog(QDialog):
    """It blocks nothing but the window's input. Bad input keeps it open, with the reason."""

    def __init__(
        self, parent: QWidget, title: str, verb: str, content: QLayout, act: Callable[[], object], *, width: int = 460
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._act, self.problem = act, label(style="warning")
        buttons = QDialogButtonBox(Buttons.Ok | Buttons.Cancel)
        self.ok, self.cancel = buttons.button(Buttons.Ok), buttons.button(Buttons.Cancel)
        self.ok.setText(verb)
        self.ok.setObjectName("primary")
        buttons.accepted.connect(self._attempt)
        buttons.rejected.connect(self.reject)
        layout = column(content, self.problem, buttons)
        layout.setContentsMargins(14, 12, 14, 12)
        self.setLayout(layout)
        self.setMinimumWidth(sized(width))
        self.problem.hide()
        self.open()

    def _attempt(self) -> None:
        try:
            self._act()
        except Exception as error:
            say(self.problem, reported(error))
        else:
            self.accept()


class FolderField(QWidget):
    def __init__(self, purpose: str) -> None:
        super().__init__()
        self._purpose, self.text = purpose, configured(QLineEdit(), toolTip=purpose)
        choose = button(
            "Choose…", purpose, lambda: with_folder(self, purpose, lambda path: self.text.setText(str(path)))
        )
        choose.setAutoDefault(False)
        self.setLayout(row(self.text, choose))

    def path(self, *, existing: bool = True) -> Path:
        path = Path(self.text.text()).expanduser()
        if not self.text.text().strip() or (existing and not path.is_dir()):
            raise InputError(f"{self._purpose}.")
        return path


def ask(parent: QWidget, title: str, question: str, verb: str, then: Callable[[str], object], start: str = "") -> None:
    answer = configured(QLineEdit(start), toolTip=f"<p>{html.escape(question)}</p>")
    answer.selectAll()
    Dialog(parent, title, verb, column(label(question), answer), lambda: then(answer.text()))
    answer.setFocus()


def show_text(parent: QWidget, title: str, text: str, *extra: QWidget) -> QDialog:
    view = configured(
        QPlainTextEdit(text, readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap), objectName="table"
    )
    return page(parent, title, column(*extra, view), QSize(980, 640 if extra else 420))


def page(parent: QWidget, title: str, content: QLayout, size: QSize) -> QDialog:
    """A window to read, which blocks nothing."""
    dialog = configured(QDialog(parent), windowTitle=title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(content)
    dialog.resize(size.boundedTo(parent.screen().availableSize() * 0.95))
    dialog.show()
    return dialog


def picture_label(rgb: np.ndarray, side: int) -> QLabel:
    pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA)
    image = QImage(pixels.data, rgb.shape[1], rgb.shape[0], QImage.Format.Format_RGB32).copy()
    widget = QLabel()
    smooth = Qt.TransformationMode.SmoothTransformation
    widget.setPixmap(QPixmap(image).scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio, smooth))
    return widget


def ask_to_sign(
    parent: QWidget, title: str, result: Result, examination: Examination, reader: str, approve: Callable[[str], object]
) -> Dialog:
    """With all that is signed. It lies over the side panel, so that the pictures stay in sight."""
    by = configured(QLineEdit(reader, placeholderText="Your name"), toolTip="The approval is recorded under this name")
    figures, side = ResultPanel(), SidePanel()
    side.fill(column(label(title, "strong"), figures, label(result.conclusion), None))
    figures.show_result(result, examination)
    signature = column(label("Approved by", "muted"), by, label(NOTICE, "small"))
    signature.setContentsMargins(12, 0, 12, 0)
    dialog = Dialog(
        parent, "Approve this result", "Approve", column(side, signature), lambda: approve(by.text()), width=290
    )
    dialog.layout().setContentsMargins(0, 8, 4, 10)  # type: ignore[union-attr]
    dialog.resize(dialog.minimumWidth(), min(parent.height() - sized(_TITLE_BAR), sized(_TALLEST)))
    corner = parent.mapToGlobal(parent.rect().bottomRight())
    dialog.move(corner.x() - dialog.frameGeometry().width() + 1, corner.y() - dialog.frameGeometry().height() + 1)
    by.setFocus()
    return dialog


def ask_to_withdraw(parent: QWidget, title: str, result: Result, withdraw: Callable[[], object]) -> None:
    text = f"{title}\n{result.status}.\n\nOnce this is withdrawn, its reports say {UNAPPROVED}."
    confirm(parent, "Withdraw approval", text, "Withdraw", withdraw)


def confirm(parent: QWidget, title: str, text: str, verb: str, act: Callable[[], object]) -> Dialog:
    """Before something is destroyed or withdrawn. Enter cancels, so that one too many does no harm."""
    dialog = Dialog(parent, title, verb, column(label(text)), act)
    dialog.ok.setAutoDefault(False)
    restyle(dialog.ok, "danger")
    dialog.cancel.setDefault(True)
    dialog.cancel.setFocus()
    return dialog


def ask_for_text(parent: QWidget, title: str, question: str, start: str, then: Callable[[str], object]) -> None:
    """Of several lines."""
    answer = configured(QPlainTextEdit(start, tabChangesFocus=True), toolTip=f"<p>{html.escape(question)}</p>")
    Dialog(parent, title, "Save", column(label(question), answer), lambda: then(answer.toPlainText().strip()))
    answer.setFocus()
    answer.moveCursor(QTextCursor.MoveOperation.End)
