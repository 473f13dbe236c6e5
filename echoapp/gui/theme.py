"""Colours and the style sheet. Marks that must be told apart differ in lightness as well as hue."""

from importlib.resources import files
from string import Template

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

BACKGROUND = "#14171c"
PANEL = "#1c2027"
RAISED = "#2a303a"
LINE = "#3a424f"
TEXT = "#e6e9ee"
MUTED = "#9aa3b0"
ACCENT = "#2f7fd1"
PROPOSED = "#56c4f5"
DOUBTFUL = "#ffb020"
TRACED = "#3ddc97"
APPROVED = "#f2f5f8"


def apply(app: QApplication) -> None:
    app.setStyle("Fusion")
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    role = QPalette.ColorRole
    colours = {role.Base: BACKGROUND, role.Highlight: ACCENT, role.ToolTipBase: RAISED, role.PlaceholderText: MUTED}
    colours |= dict.fromkeys(
        (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText), TEXT
    )
    for part, colour in colours.items():
        palette.setColor(part, QColor(colour))
    for part in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor("#667080"))
    app.setPalette(palette)
    app.setStyleSheet(Template((files("echoapp.resources") / "style.qss").read_text()).substitute(globals()))
