"""The view that a header's words or a file's name state."""

import re

from echoapp.clinical.views import View

_GAP = r"[\s_.-]?"
_CHAMBERS = rf"{_GAP}(?:chambers?|chamb|cham|ch|cv|kb|kammer(?:blick)?)"
_APICAL = rf"(?:apical|apikal|api|ap|a){_GAP}"


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", re.IGNORECASE)


def _chamber_view(digit: int, word: str) -> str:
    return rf"(?:{_APICAL})?(?:{digit}|{word}){_CHAMBERS}|{_APICAL}{digit}{_GAP}c|(?:apical|ap){_GAP}(?:{digit}|{word})"


_APICAL_VIEWS = {
    View.A4C: _word(_chamber_view(4, "four")),
    View.A2C: _word(_chamber_view(2, "two")),
    View.A3C: _word(rf"{_chamber_view(3, 'three')}|{_APICAL}(?:lax|long(?:{_GAP}axis)?)"),
    View.A5C: _word(_chamber_view(5, "five")),
}
_OTHER_WINDOW = _word(
    rf"ps?lax?|psax?|sax|parasternal|sub{_GAP}(?:costal|xiphoid)|sc{_GAP}4{_GAP}ch?|suprasternal|short{_GAP}axis"
    rf"|rv{_GAP}(?:focus(?:ed)?|modified)|(?:trans|mid){_GAP}o?esophageal|transgastric"
    rf"|(?:t[eo]e|me|subc){_GAP}[2-5]{_CHAMBERS}"
)
"""These have four-chamber views of their own, which give no volumes."""
_HEADER_SHORTHAND = {"4C": View.A4C, "2C": View.A2C, "3C": View.A3C, "5C": View.A5C, "IVC": View.OTHER}
"""Clear as a view's whole name, though not as part of a file's."""


def view_in_name(name: str) -> View | None:
    """As in `patient01_4CH` or `a2c-rest`. `None` where it names no view, or several."""
    if _OTHER_WINDOW.search(name):
        return View.OTHER
    views = [view for view, pattern in _APICAL_VIEWS.items() if pattern.search(name)]
    return views[0] if len(views) == 1 else None


def view_in_header(words: str) -> View | None:
    return _HEADER_SHORTHAND.get(words.strip().upper()) or view_in_name(words)


def without_view(name: str) -> str:
    """A name less its apical view, in lower case and with `_` between words: the same for both loops of a pair."""
    for pattern in _APICAL_VIEWS.values():
        name = pattern.sub("", name)
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))
