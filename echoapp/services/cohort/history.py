"""What a project's models have learned from, round by round."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from echoapp import palette
from echoapp.clinical.result import Modality
from echoapp.formats.charts import Chart, Series, points
from echoapp.services.cohort.subjects import subjects_of
from echoapp.services.contour_sets import Place
from echoapp.storage.database import Database
from echoapp.storage.learning_rounds import RoundRecord, rounds_of
from echoapp.storage.models import ModelEntry, ModelStore


@dataclass(frozen=True, kw_only=True, eq=False)
class LearningHistory:
    modality: Modality
    rounds: list[RoundRecord]
    models: list[tuple[ModelEntry, list[int]]]
    """Oldest first, each with the subjects that it, or a model that it went on from, learned from."""
    names: Mapping[int, str]

    @classmethod
    def of(cls, database: Database, modality: Modality) -> Self:
        store, subjects = ModelStore(database, modality), subjects_of(database, modality)
        return cls(
            modality=modality,
            rounds=list(rounds_of(database, modality).values()),
            models=[(model, sorted(store.sources(model.digest) & subjects.keys())) for model in store.history()],
            names={key: subject.name for key, subject in subjects.items()},
        )

    def tables(self) -> dict[str, list[dict]]:
        rounds = list(enumerate(self.rounds, 1))
        return {
            "rounds": [
                {
                    "round": number,
                    "made_at": one.made_at,
                    "from_model": one.base,
                    "outcome": one.outcome,
                    "offered": one.offered,
                    "learned_from": len(one.subjects) + one.erased,
                    "erased_since": one.erased,
                    "held_out_error_scan_px": one.held_out_error,
                }
                for number, one in rounds
            ],
            "round_sources": [{"round": number, "subject": key} for number, one in rounds for key in one.subjects],
            "model_sources": [
                {"model": model.digest, "origin": model.facts.origin, "subject": key}
                for model, own in self.models
                for key in own
            ],
        }

    def charts(self) -> dict[str, Chart]:
        numbers, noun = np.arange(1, len(self.rounds) + 1), "Loops and stills" if self.modality == "echo" else "Studies"
        used = [(number, key) for number, one in enumerate(self.rounds, 1) for key in one.subjects]
        so_far = [len({key for at, key in used if at <= number}) for number in numbers]
        errors = points(numbers, [np.nan if one.held_out_error is None else one.held_out_error for one in self.rounds])
        counts = [
            Series(points(numbers, [one.offered for one in self.rounds]), "Offered", palette.MUTED, "dashed"),
            Series(points(numbers, so_far), "So far", palette.TRACED, "joined"),
            Series(
                points(numbers, [len(one.subjects) + one.erased for one in self.rounds]), "This round", style="joined"
            ),
        ]
        dots = Series(
            np.reshape(used, (-1, 2)), "Learned from", style="dots", targets=[Place(key, 0) for _, key in used]
        )
        most = max([1, *so_far, *(one.offered for one in self.rounds)])
        held_out = Series(errors[np.isfinite(errors[:, 1])], "After the round", style="joined")
        return {
            "learned_from": Chart(
                title="What it learned from", x="Round", y=noun, series=counts, y_range=(0, 1.05 * most), counts_x=True
            ),
            "sources": Chart(title="Which ones", x="Round", y="Number in the project", series=[dots], counts_x=True),
            "held_out_error": Chart(
                title="Error on held-out tracings" if len(held_out.points) else "No tracings were held out",
                x="Round",
                y="Mean distance, scan pixels",
                series=[held_out],
                counts_x=True,
            ),
        }
