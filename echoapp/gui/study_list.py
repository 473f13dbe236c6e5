"""The list of loops or studies on the left."""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

_ID = Qt.ItemDataRole.UserRole


@dataclass(frozen=True)
class Row:
    name: str
    state: str
    thumbnail: bytes


class StudyList(QListWidget):
    def __init__(self, on_select: Callable[[int], object]) -> None:
        super().__init__()
        self._rows: Mapping[int, Row] = {}
        self.setIconSize(QSize(60, 50))
        self.setFixedWidth(240)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setUniformItemSizes(True)
        self.currentItemChanged.connect(lambda item: item and on_select(item.data(_ID)))

    def step(self, by: int) -> None:
        if 0 <= (index := self.currentRow() + by) < self.count():
            self.setCurrentRow(index)

    def show_rows(self, rows: Mapping[int, Row], selected: int | None) -> None:
        with QSignalBlocker(self):
            if list(rows)[: len(self._rows)] != list(self._rows):
                self.clear()
                self._rows = {}
            for index, (key, row) in enumerate(rows.items()):
                if key not in self._rows:
                    self.addItem(_item(key, row))
                if row != self._rows.get(key):
                    self.item(index).setText(f"{row.name}\n{row.state}")
            self._rows = rows
            self.setCurrentRow(next((index for index, key in enumerate(rows) if key == selected), -1))


def _item(key: int, row: Row) -> QListWidgetItem:
    picture, icon, item = QPixmap(), QIcon(), QListWidgetItem()
    picture.loadFromData(row.thumbnail)
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
        icon.addPixmap(picture, mode)
    item.setIcon(icon)
    item.setData(_ID, key)
    item.setToolTip(f"<p>{html.escape(row.name)}</p>")
    return item
