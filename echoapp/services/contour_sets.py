"""What the contour sets of echo and MR share: their names, and the `details` that say who or what made them.

| detail | |
|---|---|
| `kind` | `reference`, `reader`, `run`, or `model` for the run that a cohort's comparison keeps of a model |
| `model`, `inputs` | of a run: the model's digest, and the digest of all that its contours depend on |
| `frames_traced` | of a run: those in which a person drew |
| `assigned` | of a reader: each frame that a reader study gave them, with its turn among all of theirs |
| `finished` | of a reader: the frames that they have done |

In MR a frame is a phase.
"""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

import msgspec

from echoapp.errors import InputError
from echoapp.storage.records import now

Details = Mapping[str, Any]
Settings = TypeVar("Settings")
PROPOSALS, TRACINGS, RESULT, APPROVED = "Present proposals", "Present tracings", "Present fit", "Approved results"
_MODEL_NAME = re.compile(r"(starting )?model [0-9a-f]{8}", re.IGNORECASE)
_MAX_NAME = 80
_KINDS = {"run": "proposals", "model": "proposals", "reader": "a blind reader's", "reference": "a reference"}


class Place(NamedTuple):
    subject: int
    frame: int
    """In MR, a phase."""


def checked_name(name: str) -> str:
    name = " ".join(name.split())[:_MAX_NAME].strip()
    if not name or name in (PROPOSALS, TRACINGS, RESULT, APPROVED) or _MODEL_NAME.fullmatch(name):
        raise InputError("A contour set needs a name of its own.")
    return name


def changed_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A run's, with some of their fields changed. Values may be text, as a command line gives them."""
    fields = asdict(settings)  # type: ignore[call-overload]
    if unknown := changes.keys() - fields.keys():
        raise InputError(f"{min(unknown)!r} is none of the settings {', '.join(fields)}")
    try:
        return msgspec.convert(fields | dict(changes), type(settings), strict=False) if changes else settings
    except msgspec.ValidationError as error:
        raise InputError(f"settings: {error}") from error


def reader_details() -> dict[str, Any]:
    return {"kind": "reader", "blind": True, "made_at": now()}


def check_is_reader(name: str, details: Details) -> None:
    if details.get("kind") != "reader":
        raise InputError(f"{name} is the name of a set that is no reader's.")


def origin_of(details: Details) -> str:
    """Who or what made a set, in words."""
    kind = str(details.get("kind", "contours"))
    parts = [_KINDS.get(kind, kind)]
    if model := details.get("model"):
        parts[0] += f" of model {model[:8]}" if model.isalnum() else f" of {model}"
    if "gamma" in details:
        parts.append(f"self-trained at γ {details['gamma']}" if details["self_train"] else "not self-trained")
        parts += ["with motion" if details["motion"] else "without motion", f"seed {details['seed']}"]
    if "criterion" in details:
        parts.append("{modes} {basis} modes, {criterion} criterion, {optimizer}".format_map(details))
    if made_at := details.get("made_at"):
        parts.append(f"made {made_at[:10]}")
    return f"{', '.join(parts)}."
