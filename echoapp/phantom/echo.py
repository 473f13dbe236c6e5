"""An ultrasound scanner for the simulated heart: loops of any view, with the true outlines of the apical ones."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.formats.cine import Cine
from echoapp.geometry import contour as contours
from echoapp.phantom import windows
from echoapp.phantom.canvas import STEP_MM, Canvas, smooth_noise, turned
from echoapp.phantom.echogenicity import echogenicity
from echoapp.phantom.heart import Heart
from echoapp.phantom.neighbours import with_aortic_root, with_surroundings
from echoapp.phantom.sections import Section, section
from echoapp.phantom.segments import AZIMUTHS
from echoapp.phantom.wall_motion import Wall, origins, pixel_grid
from echoapp.phantom.windows import Window

_BEAMS, _SAMPLES = 160, 288


@dataclass(frozen=True, kw_only=True)
class EchoScan:
    """One heart under one probe. Probe coordinates are in millimetres, x to the right and y down from the probe."""

    heart: Heart
    view: View
    window: Window = Window.APICAL
    azimuth: float
    """The imaging plane's turn about the long axis: 0 is the four-chamber view."""
    apex_mm: tuple[float, float]
    """Where the apex lies; in a plane that holds no long axis, the middle of what it shows."""
    turn: float
    """The long axis's angle to the central beam."""
    depth_mm: float
    half_angle: float
    clutter_db: float
    """How far the haze is raised; the larger, the poorer the picture."""
    seed: int
    may_reverberate: bool = False
    hazy_surroundings: bool = False
    """Whether the other chambers, liver and lung look as they do in most patients (see `neighbours`), or are clear."""

    @classmethod
    def random(cls, rng: np.random.Generator, *, view: View | None = None, heart: Heart | None = None) -> Self:
        """By default A4C or A2C. An apical view has the ventricle inside the sector, or nearly so."""
        if view is View.OTHER:
            return cls.random_through(windows.random_window(rng), rng, heart=heart)
        while True:
            scan = cls._aimed_at(heart or Heart.random(rng), rng, view)
            x, y = scan.contour_mm(0).T
            if (np.abs(x) * np.cos(scan.half_angle) - y * np.sin(scan.half_angle)).max() < rng.uniform(0, 7):
                return scan

    @classmethod
    def random_through(cls, window: Window, rng: np.random.Generator, *, heart: Heart | None = None) -> Self:
        """A view from elsewhere than the apex. Its contours mean nothing."""
        scan = cls._aimed_at(heart or Heart.random(rng), rng, windows.LONG_AXIS_PLANES.get(window, View.A4C))
        return replace(scan, view=View.OTHER, window=window, **windows.aim(window, scan.heart, rng)._asdict())

    @classmethod
    def _aimed_at(cls, heart: Heart, rng: np.random.Generator, view: View | None) -> Self:
        view = View(view) if view else View.A4C if rng.random() < 0.65 else View.A2C
        azimuth = rng.uniform(1.25, 1.7) if view is View.A2C else rng.normal(AZIMUTHS[view], 0.15)
        apex = (rng.normal(1, 6), rng.triangular(8, 22, 46))
        return cls(
            heart=heart.straight_in(azimuth),
            view=view,
            azimuth=azimuth,
            apex_mm=apex,
            turn=rng.normal(0.1 if view in (View.A4C, View.A5C) else 0.03, 0.11),
            depth_mm=apex[1] + heart.length_mm + rng.triangular(3 if view.gives_volumes else 18, 30, 85),
            half_angle=rng.triangular(0.42, 0.66, 0.8),
            clutter_db=rng.uniform(-8, 2),
            seed=int(rng.integers(2**31)),
        )

    def loop(self, phases: np.ndarray, *, rows: int = 480, frame_time_ms: float = 33.0) -> tuple[Cine, np.ndarray]:
        """The pictures at `phases` of the cycle, and the cavity's true contours in pixels."""
        spacing, half_width = self._screen(rows)
        x, y = np.meshgrid(np.arange(-half_width, half_width + 1, dtype=np.float32), np.arange(rows, dtype=np.float32))
        beam = (np.arctan2(x, y) / self.half_angle + 1) * (_BEAMS - 1) / 2
        sample = np.hypot(x, y) * (_SAMPLES - 1) / (rows - 1)
        frames = [cv2.remap(self._beams(phase, n), beam, sample, cv2.INTER_LINEAR) for n, phase in enumerate(phases)]
        cine = Cine(
            frames=np.array(frames),
            spacing_mm=(spacing, spacing),
            times_ms=np.arange(len(phases)) * frame_time_ms if len(phases) > 1 else None,
        )
        return cine, self.to_pixels(np.array([self.contour_mm(phase) for phase in phases]), rows=rows)

    def to_pixels(self, points_mm: np.ndarray, *, rows: int = 480) -> np.ndarray:
        """Probe coordinates as pixels of a `loop` with as many rows."""
        spacing, half_width = self._screen(rows)
        return points_mm / spacing + (half_width, 0)

    def contour_mm(self, phase: float, structure: Structure = Structure.LV) -> np.ndarray:
        """A true outline in probe coordinates: 41 points, clockwise from hinge to hinge.

        The epicardium leaves each hinge along the line through both. The atrium, being clockwise too, starts at the
        cavity's last point; it leaves out veins and appendage. In A3C and A5C the cavity's base spans the outflow tract
        as well, so that there the atrium shares only one of its hinges.
        """
        if structure is Structure.LV:
            line = self._wall.endocardium(self.heart.contraction(phase))
        else:
            cut = self.section(phase)
            epicardium = np.vstack([cut.cavity[0], cut.epicardium, cut.cavity[-1]])
            line = {Structure.EPICARDIUM: epicardium, Structure.LA: cut.left_atrium}[structure]
        return contours.from_wall(self.canvas().to_probe(line))

    def tissue_mm(self, phase: float) -> np.ndarray:
        """Where the tissue is that lay on the cavity's 41 points at end-diastole. The speckle moves with it."""
        return self.canvas().to_probe(self._wall.tissue_points(self.heart.contraction(phase))[0])

    @property
    def _wall(self) -> Wall:
        return Wall(self.heart, self.azimuth)

    @property
    def _shows_long_axis(self) -> bool:
        return self.window is Window.APICAL or self.window in windows.LONG_AXIS_PLANES

    def _screen(self, rows: int) -> tuple[float, int]:
        """A pixel's size, and the probe's column."""
        spacing = self.depth_mm / (rows - 1)
        return spacing, round(self.depth_mm * np.sin(self.half_angle) / spacing)

    def section(self, phase: float) -> Section:
        return section(windows.LONG_AXIS_PLANES.get(self.window, self.view), self._wall, phase, self.seed)

    def canvas(self) -> Canvas:
        anchor = self._wall.point(1, 0, 0) if self._shows_long_axis else np.zeros(2)
        origin = self.apex_mm - turned(anchor, self.turn)
        return Canvas(depth_mm=self.depth_mm, half_angle=self.half_angle, turn=self.turn, origin_mm=origin)

    def _maps(self, phase: float, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel of the canvas: its echo in decibels, and the pixel where its tissue was at end-diastole."""
        if not self._shows_long_axis:
            return windows.window_echo(self.window, self.heart, phase, canvas, self.seed), pixel_grid(canvas.shape)
        cut = self.section(phase)
        now, at_rest = (canvas.to_pixels(self._wall.landmarks(contraction)) for contraction in (cut.contraction, 0))
        regions, material_px = cut.regions(canvas), origins(now, at_rest, canvas.shape)
        decibels = echogenicity(cut, canvas, regions=regions, material_px=material_px, seed=self.seed)
        if self.hazy_surroundings:
            decibels = with_surroundings(
                decibels, cut, canvas, regions=regions, material_px=material_px, seed=self.seed
            )
        decibels = with_aortic_root(decibels, cut, canvas, self.seed)
        if self.window is not Window.APICAL:
            decibels = windows.seen_from_the_side(decibels, regions, self.window, canvas, self.seed)
        return decibels, material_px

    def _tissue_echo(self, phase: float) -> tuple[np.ndarray, np.ndarray]:
        """The two `_maps` along each beam."""
        canvas = self.canvas()
        angle = np.linspace(-self.half_angle, self.half_angle, _BEAMS, dtype=np.float32)
        depth = np.linspace(0, self.depth_mm / STEP_MM, _SAMPLES, dtype=np.float32)[:, None]
        column, row = depth * np.sin(angle) + float(canvas.probe_px[0]), depth * np.cos(angle)
        echo, origin = (
            cv2.remap(field, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for field in self._maps(phase, canvas)
        )
        return echo, origin

    def _beams(self, phase: float, frame: int) -> np.ndarray:
        """The 8-bit picture before scan conversion: a row for each depth, a column for each beam."""
        rng, fresh = np.random.default_rng([self.seed, 0]), np.random.default_rng([self.seed, 1, frame])
        draw, shape = rng.uniform, (_SAMPLES, _BEAMS)
        depth = np.linspace(0, self.depth_mm, _SAMPLES, dtype=np.float32)[:, None]
        across = np.linspace(-1, 1, _BEAMS, dtype=np.float32)
        echo, origin = self._tissue_echo(phase)
        lateral, axial = draw(0.7, 2), draw(0.5, 1)

        def speckle(scatterers: np.ndarray) -> np.ndarray:
            power = np.square(cv2.GaussianBlur(scatterers, (0, 0), lateral, sigmaY=axial)).sum(axis=-1)
            return power / power.mean()

        def noise(source: np.random.Generator) -> np.ndarray:
            return source.standard_normal((*shape, 2), dtype=np.float32)

        fixed = cv2.remap(noise(rng), origin * 1.2, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        echo = cv2.GaussianBlur(echo, (0, 0), draw(0.6, 1.8), sigmaY=0.6)
        echo -= draw(0, 22) * np.clip((across * rng.choice([-1, 1, 1]) - draw(0.2, 0.8)) * 2.5, 0, 1) * (draw() < 0.5)
        echo -= draw(0, 5) * np.maximum(smooth_noise(rng, shape, (400, draw(12, 40))), 0)
        echo += draw(0, 3.5) * smooth_noise(rng, shape, (draw(2.5, 5), draw(5, 12))) * np.clip(echo / 10, 0, 1)
        power = 10 ** (echo / 10)
        side_lobes = cv2.blur(power, (int(draw(8, 30)) * 2 + 1, 3)) * 10 ** draw(-2.6, -1.4)

        chest = draw(5, 22) * np.exp(-((depth / (np.clip(self.apex_mm[1], 8, 40).item() * draw(0.35, 0.9))) ** 4))
        chest = chest * (1 + 0.35 * smooth_noise(rng, shape, (draw(3, 7), 90)))
        haze = draw(-3, 13) * np.exp(-((depth / draw(25, 75)) ** 2))
        clutter_db = self.clutter_db + np.maximum(chest, haze) + np.minimum(haze, 0)
        clutter_db = clutter_db + draw(0.5, 3.5) * smooth_noise(rng, shape, (60, 45))
        clutter_db += draw(0, 7) * (draw() < 0.6) * np.clip((across * rng.choice([-1, 1, 1]) - draw(0, 0.6)) * 2, 0, 1)
        clutter_db += draw(0, 1.6) * smooth_noise(rng, shape, (8, 25))
        if self.may_reverberate:
            clutter_db += _reverberations(depth, across, np.random.default_rng([self.seed, 2]))
        clutter = (10 ** (clutter_db / 10) + side_lobes) * speckle(0.6 * noise(rng) + noise(fresh))
        power = power * speckle(fixed + 0.35 * noise(fresh)) + clutter

        decibels = 10 * np.log10(cv2.GaussianBlur(power, (0, 0), draw(0.4, 1.1)) + 1e-3)
        smoothed = cv2.GaussianBlur(decibels, (0, 0), 1.6)
        decibels = smoothed + draw(0.45, 1) * (decibels - smoothed)
        decibels += draw(-9, 7) * (depth / self.depth_mm - 0.5) - draw(0, 5) * across**2
        decibels -= draw(0, 12) * (draw() < 0.25) * np.exp(-(((depth - draw(15, 45)) / draw(12, 30)) ** 2))
        grey = draw(0.05, 0.48) + (decibels - self.clutter_db) / draw(28, 60)
        return (255 * np.clip(grey, 0, 1) ** draw(0.85, 1.5)).astype(np.uint8)


def _reverberations(depth_mm: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray | float:
    """In some scans the chest wall echoes again, as bright arcs that lie still across the cavity. In decibels."""
    draw = rng.uniform
    return sum(
        draw(5, 18)
        * np.exp(
            -(((depth_mm - draw(25, 80)) / draw(0.8, 3)) ** 2) - ((across - draw(-0.4, 0.4)) / draw(0.15, 0.8)) ** 4
        )
        for _ in range(rng.choice(3, p=(0.82, 0.12, 0.06)))
    )
