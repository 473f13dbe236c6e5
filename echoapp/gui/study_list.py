"""The worklist on the left."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from echoapp.formats.result import Result
from echoapp.gui.inputs import combo_box
from echoapp.gui.theme import sized
from echoapp.gui.widgets import column

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
_STATES = ("new", "proposed", "corrected", "approved")
_ORDERS = {"added": "In the order added", "confidence": "Least confident first", "state": "By state"}


@dataclass(frozen=True)
class Row:
    key: int
    name: str
    state: str
    thumbnail: bytes
    nested: bool = False
    approved: bool = False


def study_row(key: int, name: str, state: str, result: Result | None, thumbnail: bytes) -> Row:
    ef = f"EF {result.ef_percent:.0f} %" if result and result.ef_percent else "no EF" * bool(result)
    return Row(key, name, " · ".join(filter(None, (state.capitalize(), ef))), thumbnail, approved=state == "approved")


class _Rows(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def data(self, index: Index, role: int = 0) -> str | None:
        row = self.rows[index.row()]
        texts = {
            Qt.ItemDataRole.DisplayRole: f"{row.name}, {row.state}",
            Qt.ItemDataRole.ToolTipRole: f"<p>{html.escape(row.name)}</p>",
        }
        return texts.get(role)  # type: ignore[call-overload]


class _Painter(QStyledItemDelegate):
    def __init__(self, owner: "StudyList") -> None:
        super().__init__(owner)
        self._owner = owner

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, sized(60))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, picture = self._owner.rows[index.row()], QPixmap()
        box = option.rect.adjusted(2 + 14 * row.nested, 1, -2, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if index.row() == self._owner.current:
            painter.fillRect(box, option.palette.button())
            painter.fillRect(QRect(box.left(), box.top(), 3, box.height()), option.palette.highlight())
        picture.loadFromData(row.thumbnail)
        painter.drawPixmap(
            QRect(
                box.topLeft(), picture.size().scaled(sized(54), sized(46), Qt.AspectRatioMode.KeepAspectRatio)
            ).translated(6, 6),
            picture,
        )
        name, _, more = row.name.partition(" · ")
        muted, side, pitch = option.palette.placeholderText(), sized(66), sized(17)
        lines = [
            (name, option.palette.text()),
            *[(more, muted)] * bool(more),
            (row.state, option.palette.link() if row.approved else muted),
        ]
        for line, (text, colour) in enumerate(lines):
            painter.setPen(colour.color())
            shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width() - side - 2)
            painter.drawText(
                box.left() + side, box.center().y() + sized(13) + pitch * line - pitch * len(lines) // 2, shown
            )
        painter.restore()


class StudyList(QWidget):
    """Only the rows in sight are drawn, so its length costs nothing."""

    def __init__(self, on_select: Callable[[int], object], changed: Callable[[], object]) -> None:
        super().__init__()
        self._on_select, self._model = on_select, _Rows()
        self.current = -1
        self.order = combo_box("The order of the worklist", lambda _: changed())
        for key, title in _ORDERS.items():
            self.order.addItem(title, key)
        self.view = QListView(uniformItemSizes=True)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setModel(self._model)
        self.view.setItemDelegate(_Painter(self))
        self.view.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.view.pressed.connect(lambda index: on_select(self.rows[index.row()].key))
        self.setLayout(column(self.order, self.view))
        self.setFixedWidth(sized(240))

    @property
    def rows(self) -> Sequence[Row]:
        return self._model.rows

    def sorted(self, studies: Sequence[T], state_and_result: Callable[[T], tuple[str, Result | None]]) -> list[T]:
        """In the order that the user chose. By confidence, approved studies go last."""

        def rank(study: T) -> tuple:
            state, result = state_and_result(study)
            sure = result.confidence if result and result.confidence is not None else 2
            return (state == "approved", sure) if order == "confidence" else (_STATES.index(state),)

        return list(studies) if (order := self.order.currentData()) == "added" else sorted(studies, key=rank)

    def following(self, by: int = 1, *, studies: bool = False, unapproved: bool = False) -> int | None:
        """The key of the next row up or down: with `studies`, skipping nested ones."""
        here = self.current
        while studies and here > 0 and self.rows[here].nested:
            here -= 1
        rest = self.rows[here + 1 :] if by > 0 else self.rows[: max(here, 0)][::-1]
        rest = [*rest, *self.rows[: max(here, 0)]] if unapproved else rest
        shown = self.rows[self.current].key if self.current >= 0 else None
        wanted = (
            row
            for row in rest
            if row.key != shown and not (studies and row.nested) and not (unapproved and row.approved)
        )
        return next((row.key for row in wanted), None)

    def step(self, by: int, *, studies: bool = False, unapproved: bool = False) -> None:
        if (key := self.following(by, studies=studies, unapproved=unapproved)) is not None:
            self._on_select(key)

    def show_rows(self, rows: Sequence[Row], selected: int | None) -> None:
        current = max((index for index, row in enumerate(rows) if row.key == selected), default=-1)
        if rows != self.rows:
            self._model.layoutAboutToBeChanged.emit()
            self._model.rows = rows
            self._model.layoutChanged.emit()
        if current != self.current:
            self.current = current
            self.view.scrollTo(self._model.index(current))
            self.view.viewport().update()
