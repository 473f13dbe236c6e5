"""Small parts that every workspace is built from."""

import html
from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from echoapp.clinical.result import Result
from echoapp.gui.theme import sized
from echoapp.workspace.session import Session

Widget = TypeVar("Widget", bound=QWidget)
MenuItems = Sequence[tuple[str, Callable[[], object] | None] | None]
"""Texts with what they do, which is `None` where they are greyed out. `None` in place of an item parts groups."""


def configured(widget: Widget, **properties: object) -> Widget:
    """The widget, with these Qt properties set."""
    for name, value in properties.items():
        widget.setProperty(name, value)
    return widget


def label(text: str = "", style: str = "", *, wrap: bool = True) -> QLabel:
    """Text that is never read as markup, so that it can show names from files."""
    widget = QLabel(text)
    widget.setObjectName(style)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    return widget


def say(widget: QLabel, text: str | None) -> None:
    """Set a label's text, and hide it when there is none."""
    widget.setText(text or "")
    widget.setVisible(bool(text))


def styled_frame(style: str) -> QFrame:
    return configured(QFrame(), objectName=style)


def restyle(widget: QWidget, style: str) -> None:
    if widget.objectName() != style:
        widget.setObjectName(style)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def point_out(widget: QWidget, text: str) -> None:
    """A passing remark beneath a control."""
    QToolTip.showText(widget.mapToGlobal(widget.rect().bottomLeft()), text, widget, msecShowTime=3000)


def show_menu(parent: QWidget, items: MenuItems, at: QPoint) -> None:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for item in items:
        if item is None:
            menu.addSeparator()
        else:
            action = menu.addAction(item[0].replace("&", "&&"))
            action.setEnabled(item[1] is not None)
            action.triggered.connect(lambda _=False, run=item[1]: run())
    if items:
        menu.popup(at)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def button(text: str, tip: str, on_click: Callable[[], object], style: str = "") -> QPushButton:
    """A button that leaves the keyboard to the shortcuts."""
    widget = QPushButton(text)
    widget.setObjectName(style)
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(lambda: on_click())
    return widget


def action_button(action: QAction, text: str = "", style: str = "") -> QPushButton:
    """A button that triggers an action, and is enabled with it."""
    widget = button(text or action.text(), action.toolTip(), action.trigger, style)
    widget.setEnabled(action.isEnabled())
    action.enabledChanged.connect(widget.setEnabled)
    return widget


def row(*items: QWidget | QLayout | None) -> QBoxLayout:
    """Side by side. `None` takes up the spare room."""
    return _filled(QHBoxLayout(), items)


def column(*items: QWidget | QLayout | None) -> QBoxLayout:
    return _filled(QVBoxLayout(), items)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def _filled(layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


class ElidedLabel(QLabel):
    """One line that gives way where there is no room, and is whole in its tooltip."""

    def __init__(self, style: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setObjectName(style)

    def setText(self, text: str) -> None:
        if text != self.text():
            super().setText(text)
            self.setToolTip(f"<p>{html.escape(text)}</p>" if text else "")

    def minimumSizeHint(self) -> QSize:
        return super().minimumSizeHint().boundedTo(QSize(sized(60), self.maximumHeight()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(
                self.text(), Qt.TextElideMode.ElideRight, self.contentsRect().width() + 1
            )
            painter.drawText(self.contentsRect(), self.alignment(), text)


class SidePanel(QScrollArea):
    """The controls on the right, which scroll on a small screen."""

    def fill(self, layout: QBoxLayout) -> None:
        layout.setContentsMargins(12, 2, 4, 8)
        self.setWidget(content := QWidget())
        content.setLayout(layout)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setWidgetResizable(True)
        self.setFixedWidth(sized(290))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # so that the width never changes
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)


class Fold(QWidget):
    """Controls that stay out of sight until their title is clicked."""

    def __init__(self, title: str, tip: str, content: QLayout) -> None:
        super().__init__()
        self._title, self._content = title, holding(content)
        self.toggle = button(f"▸ {title}", tip, self._flip, "link")
        self._content.hide()
        self.setLayout(column(self.toggle, self._content))

    @property
    def is_open(self) -> bool:
        return not self._content.isHidden()

    def _flip(self) -> None:
        self._content.setVisible(not self.is_open)
        self.toggle.setText(f"{'▾' if self.is_open else '▸'} {self._title}")


class ApprovalLine(QWidget):
    """Who approved a result and when, or that nobody did, over the buttons that approve it and hand it on."""

    def __init__(self, approve: QAction, report: QAction, withdraw: QAction) -> None:
        super().__init__()
        self.status = ElidedLabel("warning")
        self.approve, self.report = action_button(approve, "Approve…", "primary"), action_button(report, "Report…")
        self.withdraw = action_button(withdraw, "Withdraw…")
        self.setLayout(column(self.status, row(self.approve, self.withdraw, self.report)))

    def refresh(self, result: Result | None, *, shown: bool) -> None:
        approval = result.approval if result else None
        self.setVisible(shown)
        self.status.setText(str(approval or "Not approved"))
        restyle(self.status, "approved" if approval else "warning")
        restyle(self.report, "primary" if approval else "")
        (self.approve if approval else self.withdraw).hide()
        (self.withdraw if approval else self.approve).show()


class JobBar(QWidget):
    """The running job's progress, with its Cancel button."""

    def __init__(self, session: Session, cancel: QAction) -> None:
        super().__init__()
        self._session, self._name, self._bar = session, label(style="muted"), QProgressBar(textVisible=False)
        self.cancel = action_button(cancel, "Cancel")
        self.setLayout(row(column(self._name, self._bar), self.cancel))

    def refresh(self) -> None:
        self.setVisible((job := self._session.jobs.job) is not None)
        if job:
            self._name.setText(f"{job.name}…")
            self._bar.setValue(round(100 * job.share))


class Banner(QFrame):
    """An offer that blocks nothing."""

    def __init__(self, style: str, *buttons: QPushButton) -> None:
        super().__init__()
        self.setObjectName(style)
        self.text = label()
        layout = column(self.text, row(*buttons))
        layout.setContentsMargins(10, 8, 8, 8)
        self.setLayout(layout)
        self.hide()
