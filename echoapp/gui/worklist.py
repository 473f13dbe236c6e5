"""The list of studies on the left, with its search, filters and context menu."""

import html
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPixmap, QPixmapCache
from PySide6.QtWidgets import QApplication, QListView, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from echoapp.gui.inputs import combo_box, offer, text_field
from echoapp.gui.theme import sized
from echoapp.gui.widgets import MenuItems, column, label, row, say, show_menu

Index = QModelIndex | QPersistentModelIndex
Align = Qt.AlignmentFlag


@dataclass(frozen=True, kw_only=True)
class Finding:
    figure: str = ""
    """Such as `EF 58 %`."""
    confidence: float | None = None
    warned: bool = False


@dataclass(frozen=True, kw_only=True)
class Row:
    key: Hashable
    name: str
    detail: str = ""
    """Such as the date and the stage."""
    state: str = ""
    find: Callable[[], Finding] = field(default=Finding, repr=False)
    """Working out a result takes time, so it waits until the row is seen, or is sorted or filtered by it."""
    badge: str = ""
    """A sign beside the name."""
    thumbnail: bytes = b""
    """A picture file's content."""
    patient_id: str = ""
    date: str = ""
    comment: str = ""
    approved: bool = False
    not_measurable: bool = False
    children: tuple["Row", ...] = ()
    """Shown beneath it while it, or one of them, is selected."""

    @cached_property
    def finding(self) -> Finding:
        return self.find()

    @property
    def done(self) -> bool:
        return self.approved or self.not_measurable


_FILTERS: dict[str, Callable[[Row], object]] = {
    "All": lambda row: True,
    "To read": lambda row: not row.done,
    "Approved": lambda row: row.approved,
    "Not measurable": lambda row: row.not_measurable,
    "With warnings": lambda row: row.finding.warned,
    "With a comment": lambda row: row.comment,
}
_ORDERS: dict[str, Callable[[Row], Any]] = {
    "As added": lambda row: 0,
    "Least confident first": lambda row: (row.done, row.finding.confidence is None, row.finding.confidence),
    "Newest first": lambda row: -int("".join(filter(str.isdigit, row.date)) or 0),
    "By name": lambda row: row.name.casefold(),
    "By state": lambda row: (row.done, row.state),
}


class _Rows(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[Row, bool]] = []
        """Each with whether it is nested."""

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def data(self, index: Index, role: int = 0) -> str | None:
        one = self.rows[index.row()][0]
        if role == Qt.ItemDataRole.ToolTipRole:
            return "".join(f"<p>{html.escape(text)}</p>" for text in (one.name, one.detail, one.comment) if text)
        return f"{one.name}, {one.state} {one.finding.figure}" if role == Qt.ItemDataRole.DisplayRole else None


class _Painter(QStyledItemDelegate):
    def __init__(self, owner: "Worklist", model: _Rows) -> None:
        super().__init__(owner)
        self._owner, self._model = owner, model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, sized(58))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (one, nested), colours = self._model.rows[index.row()], QApplication.palette()
        box = option.rect.adjusted(4 + sized(14) * nested, 1, -2, -1)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
        if index.row() == self._owner.current:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colours.button())
            painter.drawRoundedRect(box, 5, 5)
            painter.fillRect(QRect(box.left(), box.top() + 5, 3, box.height() - 10), colours.highlight())
        picture, frame = _decoded(one.thumbnail), QRect(box.left() + 7, box.top() + 5, sized(48), box.height() - 10)
        painter.fillRect(frame, Qt.GlobalColor.black)
        place = QRect(QPoint(), picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(frame.center())
        painter.drawPixmap(place, picture)
        muted, found = colours.placeholderText(), one.finding
        state = colours.link() if one.approved else colours.linkVisited() if found.warned and not one.done else muted
        lines = [(one.name, colours.text(), "✎" if one.comment else one.badge), (one.state, state, found.figure)]
        if one.detail:
            lines.insert(1, (one.detail, muted, ""))
        pitch, font = sized(17), option.font
        line = QRect(frame.right() + 8, box.center().y() - pitch * len(lines) // 2, 0, pitch)
        line.setRight(box.right() - 6)
        for text, colour, right in lines:
            painter.setFont(font)
            room = line.width() - painter.fontMetrics().horizontalAdvance(f" {right}")
            painter.setPen(colour.color())
            painter.drawText(
                line, Align.AlignVCenter, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
            )
            painter.setPen(colours.text().color())
            painter.drawText(line, Align.AlignVCenter | Align.AlignRight, right)
            line.translate(0, pitch)
            font.setPixelSize(sized(12))
        painter.restore()


def _decoded(thumbnail: bytes) -> QPixmap:
    picture, key = QPixmap(), f"thumbnail {hash(thumbnail)}"
    if not QPixmapCache.find(key, picture):
        picture.loadFromData(thumbnail)
        QPixmapCache.insert(key, picture)
    return picture


class Worklist(QWidget):
    """Only the rows in sight are drawn, so its length costs nothing. The open study passes every filter."""

    def __init__(self, on_select: Callable[[Any], object], menu_of: Callable[[Any, bool], MenuItems]) -> None:
        """`menu_of` gets a row's key, and whether the row is nested."""
        super().__init__()
        self._on_select, self._menu_of, self._model = on_select, menu_of, _Rows()
        self._studies: Sequence[Row] = ()
        self._selected: Hashable = None
        self.current = -1
        self.search = text_field("Search", "By name, ID, date or comment", lambda _: None)
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._arrange)
        self.filter, self.order = (
            combo_box("Which studies to list", self._arrange),
            combo_box("Their order", self._arrange),
        )
        for box, choices in ((self.filter, _FILTERS), (self.order, _ORDERS)):
            offer(box, [(title, title) for title in choices])
            box.setMinimumContentsLength(4)
            box.view().setMinimumWidth(sized(180))
        self.view = QListView(uniformItemSizes=True)
        self.view.setFrameShape(QListView.Shape.NoFrame)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setModel(self._model)
        self.view.setItemDelegate(_Painter(self, self._model))
        self.view.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.view.clicked.connect(lambda index: on_select(self.rows[index.row()].key))
        self.view.customContextMenuRequested.connect(self._show_menu)
        self.count = label(style="small")
        controls = column(self.search, row(self.filter, self.order), self.count)
        controls.setContentsMargins(6, 6, 2, 0)
        self.setLayout(column(controls, self.view))
        self.setFixedWidth(sized(232))

    @property
    def rows(self) -> list[Row]:
        """Those that are listed, in their order."""
        return [one for one, _ in self._model.rows]

    def show_rows(self, studies: Sequence[Row], selected: Hashable) -> None:
        if (studies, selected) != (self._studies, self._selected):
            self._studies, self._selected = studies, selected
            self._arrange()

    def following(self, by: int = 1, *, studies: bool = False, to_read: bool = False) -> Any:
        """The key of the next row up or down: with `studies` no nested one, and with `to_read` round the list."""
        rows, here = self._model.rows, self.current
        while studies and here > 0 and rows[here][1]:
            here -= 1
        above = rows[: max(here, 0)]
        rest = above[::-1] if by < 0 else rows[here + 1 :] + (above if to_read else [])
        wanted = (one for one, nested in rest if not (studies and nested) and not (to_read and one.done))
        return next((one.key for one in wanted if one.key != self._selected), None)

    def step(self, by: int, *, studies: bool = False, to_read: bool = False) -> None:
        if (key := self.following(by, studies=studies, to_read=to_read)) is not None:
            self._on_select(key)

    def _arrange(self, _: object = None) -> None:
        words, passes = self.search.text().casefold().split(), _FILTERS[self.filter.currentData()]
        rows, found = [], 0
        for study in sorted(self._studies, key=_ORDERS[self.order.currentData()]):
            text = f"{study.name} {study.patient_id} {study.detail} {study.comment}".casefold()
            is_open = any(one.key == self._selected for one in (study, *study.children))
            matches = bool(passes(study)) and all(word in text for word in words)
            found += matches
            if matches or (is_open and not words):
                rows.append((study, False))
            if is_open and (matches or not words):
                rows += [(child, True) for child in study.children]
        total, to_read = len(self._studies), sum(not study.done for study in self._studies)
        listed = f"{found} of {total} listed" if found < total else f"{total} {'study' if total == 1 else 'studies'}"
        say(self.count, f"{listed}, {to_read} to read" if total else "")
        self._model.layoutAboutToBeChanged.emit()
        self._model.rows = rows
        self._model.layoutChanged.emit()
        current = max((index for index, (one, _) in enumerate(rows) if one.key == self._selected), default=-1)
        if current != self.current:
            self.current = current
            self.view.scrollTo(self._model.index(current))

    def _show_menu(self, at: QPoint) -> None:
        if (index := self.view.indexAt(at)).isValid():
            one, nested = self._model.rows[index.row()]
            show_menu(self, self._menu_of(one.key, nested), self.view.viewport().mapToGlobal(at))
