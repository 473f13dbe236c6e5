"""A reader study. Each reader's turns lie in their own contour sets, and so go wherever those go."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echoapp.clinical.result import Modality
from echoapp.services.contour_sets import Place
from echoapp.storage.contour_sets import details_of_sets
from echoapp.storage.database import Database


@dataclass(frozen=True, kw_only=True)
class ReaderProgress:
    reader: str
    assigned: tuple[Place, ...]
    """In the order in which they are to be traced."""
    finished: frozenset[Place]
    """Whether they were assigned or not."""
    seed: int | None

    @property
    def to_do(self) -> list[Place]:
        return [place for place in self.assigned if place not in self.finished]

    @property
    def done(self) -> int:
        return len(self.assigned) - len(self.to_do)

    def after(self, place: Place) -> Place | None:
        """The next that is still to do, round the list. So a frame that cannot be traced can be passed over."""
        start = self.assigned.index(place) + 1 if place in self.assigned else 0
        return next((one for one in (*self.assigned[start:], *self.assigned[:start]) if one not in self.finished), None)

    def __str__(self) -> str:
        return f"{self.done} of {len(self.assigned)} done" if self.assigned else f"{len(self.finished)} done"


def turns(places: Sequence[Place], reader: str, seed: int) -> dict[Place, int]:
    """Each reader has an order of their own, which the seed and their name decide."""
    order = np.random.default_rng([seed, zlib.crc32(reader.encode(errors="replace"))]).permutation(len(places))
    return dict(zip(places, order.tolist(), strict=True))


def progress_of(database: Database, modality: Modality) -> dict[str, ReaderProgress]:
    found = {}
    for name, sets in details_of_sets(database, modality).items():
        if own := {key: details for key, details in sets.items() if details.get("kind") == "reader"}:
            given = sorted((turn, Place(key, at)) for key, one in own.items() for at, turn in one.get("assigned", ()))
            found[name] = ReaderProgress(
                reader=name,
                assigned=tuple(place for _, place in given),
                finished=frozenset(Place(key, at) for key, one in own.items() for at in one.get("finished", ())),
                seed=next((one["seed"] for one in own.values() if one.get("assigned")), None),
            )
    return found
