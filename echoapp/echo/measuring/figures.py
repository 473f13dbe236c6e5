"""What measuring a loop gives. All but `Measurement` are plain values, fit for storage and JSON."""

from dataclasses import dataclass, field

import numpy as np

from echoapp.clinical.views import View
from echoapp.clinical.warnings import ResultWarning
from echoapp.echo.measuring.beats import Beat
from echoapp.echo.measuring.volumes import Disks


@dataclass(frozen=True, kw_only=True)
class BeatFigures:
    ed_frame: int
    es_frame: int
    included: bool
    irregular: bool
    ef_percent: float | None


@dataclass(frozen=True, kw_only=True)
class Figures:
    """One view's means over the included beats. The frames are those of the beat whose EF is closest to the mean."""

    view: View | None = None
    """`None` where it is unsure."""
    ed_frame: int | None = None
    es_frame: int | None = None
    edv_ml: float | None = None
    esv_ml: float | None = None
    ef_percent: float | None = None
    ef_interval: tuple[float, float] | None = None
    """Meant to hold a second reader's EF nine times in ten."""
    heart_rate_bpm: float | None = None
    longitudinal_strain_percent: float | None = None
    """Of this view's endocardium alone, from ED to ES: not a global strain."""
    segment_strain_percent: dict[str, float | None] = field(default_factory=dict)
    """Peak systolic strain by AHA segment, from hinge to hinge. `None` where tracking is poor."""
    segment_time_to_peak_ms: dict[str, float | None] = field(default_factory=dict)
    segment_tracking_quality: dict[str, float] = field(default_factory=dict)
    """From 0 to 1."""
    annular_excursion_mm: dict[str, float] = field(default_factory=dict)
    """By wall: how far its hinge moves towards the apex."""
    wall_thickness_mm: dict[str, float] = field(default_factory=dict)
    """By wall, at ED."""
    lv_mass_g: float | None = None
    la_volume_ml: float | None = None
    """At ES, where it is largest."""
    la_reservoir_strain_percent: float | None = None
    beats: tuple[BeatFigures, ...] = ()
    reason: str | None = None
    """Why the EF or the volumes are missing."""


@dataclass(frozen=True, kw_only=True)
class Plane:
    """What one view adds to biplane figures, in millimetres: means over its included beats."""

    ed: Disks
    es: Disks
    epicardium: Disks | None = None
    """At ED."""
    atrium: Disks | None = None
    """At ES."""
    cavity_in_wall: Disks | None = None
    """In the epicardium's own frames, which may have been traced beside ED."""


@dataclass(frozen=True, kw_only=True)
class LoopSummary:
    """All that a study's figures need of one loop."""

    figures: Figures
    warnings: tuple[ResultWarning, ...] = ()
    """With the reason for each figure that is withheld."""
    confidence: float | None = None
    """The mean of the contours that the figures come from or, where there are none, of all."""
    is_biplane_view: bool = False
    """Whether it is surely A4C or A2C, even if it is unsure which."""
    four_chamber_chance: float | None = None
    """If it is one of those two."""
    plane: Plane | None = None
    """`None` unless it has volumes in millilitres."""

    @property
    def view(self) -> View | None:
        return self.figures.view

    @property
    def heart_rate_bpm(self) -> float | None:
        return self.figures.heart_rate_bpm


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurement:
    summary: LoopSummary
    curve: np.ndarray | None = None
    """Each frame's volume: in millilitres, or in percent of the largest where no millilitres can be given."""
    curve_unit: str = "%"
    strain_curves: dict[int, np.ndarray] = field(default_factory=dict)
    """By AHA segment: each frame's strain in percent, from its beat's ED. Poorly tracked segments are left out."""
    segment_ends_px: np.ndarray | None = None
    """`(frames, 7, 2)`: the tissue at the ends of the six segments, in the order of `segment_strain_percent`."""

    @property
    def figures(self) -> Figures:
        return self.summary.figures

    @property
    def beats(self) -> list[Beat]:
        """To be changed by a person, and handed to `measure` again."""
        return [Beat(beat.ed_frame, beat.es_frame, beat.included) for beat in self.figures.beats]
