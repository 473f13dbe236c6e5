"""The bright-blood MR signal of the simulated heart and of what lies around it. Blood is about 1."""

import cv2
import numpy as np

from echoapp.phantom.heart import Heart, Tissue


def waves(rng: np.random.Generator, points_mm: np.ndarray, wavelength_mm: float) -> np.ndarray:
    """A random field in 3D of about unit variance, so that every plane through it shows the same anatomy."""
    frequencies = rng.normal(0, 2 * np.pi / wavelength_mm / 1.6, (3, 8)).astype(np.float32)
    angles = points_mm.reshape(-1, 3) @ frequencies + rng.uniform(0, 7, 8).astype(np.float32)
    return (np.sin(angles) @ np.full(8, 0.5, np.float32)).reshape(points_mm.shape[:-1])


def signal(
    heart: Heart, tissue: np.ndarray, material: np.ndarray, around: np.ndarray, *, pixel_mm: float, seed: int
) -> np.ndarray:
    """One thin plane. `tissue` and `material` are from `Heart.sample`, and `around` is from `surroundings`."""
    rng = np.random.default_rng([seed, 1])
    draw = rng.uniform
    muscle, fat = _muscle_and_fat(seed)
    broad, medium, fine = (waves(rng, material, size) for size in (90, 28, 9))

    def distance_mm(outside: np.ndarray) -> np.ndarray:
        return cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, 3).clip(max=1e4) * pixel_mm

    mediastinum = _along_line(material, np.array([-12, 0, 0]), np.array([0, 0, 1]))[1] < draw(25, 60) + 8 * broad
    between = np.where(broad + 0.7 * medium > draw(-1, 1), draw(0.5, 1) * fat, muscle) * (1 + 0.15 * fine)
    picture = np.where(mediastinum & (material[..., 2] < 0), between, around)
    from_heart = distance_mm(tissue == Tissue.OUTSIDE)
    grooves = np.exp(-((material[..., 2] / 25) ** 2)) + np.exp(-(((material[..., 0] + 15) / 12) ** 2))
    padding = (draw(-3, 3) + draw(1, 9) * grooves + draw(1, 4) * waves(rng, material, 70)).clip(min=0)
    picture[from_heart < padding + draw(1.5, 4)] = draw(0.4, 1) * muscle
    picture[from_heart < padding + 1.5] = fat
    picture[from_heart < draw(1, 2.6) + 0.5 * medium] = draw(0.3, 1.8) * muscle

    ring, septum = heart.ring_ratio * heart.radius_mm, heart.radius_mm + heart.wall_mm
    vessels = (
        ((-0.7 * ring, 0.9 * ring, 8), (-0.35, 0.35, -1), draw(10, 15)),
        ((-0.9 * septum, 1.05 * septum, 22), (0.45, 0.3, -1), draw(10, 15)),
        ((ring, 0, -0.8 * heart.atria_mm[2]), (1, 0, -0.4), draw(4, 8)),
        ((-ring - heart.atria_mm[1], 0, -0.5 * heart.atria_mm[2]), (0, -1, -0.3), draw(7, 12)),
    )
    for start, direction, radius in vessels:
        along, apart = _along_line(material, np.array(start) + rng.normal(0, 2, 3), direction + rng.normal(0, 0.12, 3))
        reach = np.hypot(apart, np.minimum(along, 0) + np.maximum(along - 70, 0))
        picture[reach < radius + 2] = draw(muscle, 0.8)
        picture[reach < radius] = draw(0.75, 1.1)

    levels = np.array([0, 1, muscle, draw(0.8, 1.05), draw(0.7, 1.1), draw(0.7, 1.1)], np.float32)
    picture = np.where(
        tissue == Tissue.OUTSIDE, picture, levels[tissue] * (1 + draw(0.02, 0.12) * medium + draw(0, 0.05) * fine)
    )
    level = material[..., 2] / heart.length_mm
    for cavity, side in ((Tissue.LV, np.clip(0.7 + material[..., 0] / 40, 0.1, 1)), (Tissue.RV, 1.2)):
        depth = distance_mm((tissue == cavity) | (tissue == Tissue.LA) | (tissue == Tissue.RA))
        spongy = (
            (tissue == cavity)
            & (depth < draw(2, 16) * side * level.clip(0, 1))
            & (fine + 0.4 * broad > draw(-0.3, 0.9))
        )
        picture[spongy] = muscle + draw(0.1, 0.6) * (1 - muscle)
    for angle in (draw(0.5, 1.2), -draw(0.7, 1.5)):
        tip, root = (
            heart.wall_point(np.array(at), np.array(angle), 0, depth)
            for at, depth in ((0.3, draw(0.5, 0.75)), (0.7, 0.9))
        )
        along, apart = _along_line(material, tip, root - tip)
        picture[(tissue == Tissue.LV) & (apart + fine < draw(2.5, 6) * np.sqrt(along.clip(0, 12) / 12) - 0.5)] = (
            1.15 * muscle
        )
    for atrium, ventricle in ((Tissue.LA, Tissue.LV), (Tissue.RA, Tissue.RV)):
        valve = (tissue == atrium) & (distance_mm(tissue != ventricle) < 2.2)
        picture[valve] *= (draw(0.5, 1.3) + 0.25 * medium[valve]).clip(0.3, 1)
    return picture


def surroundings(heart: Heart, points: np.ndarray, *, seed: int) -> np.ndarray:
    """Lung, the abdomen below the diaphragm, the chest wall in layers, other organs and the descending aorta."""
    rng, (muscle, fat) = np.random.default_rng([seed, 3]), _muscle_and_fat(seed)
    draw, size = rng.uniform, heart.radius_mm + heart.wall_mm
    broad, organs, medium, fine = (waves(rng, points, length) for length in (160, 95, 35, 11))
    picture = draw(0.01, 0.1) + draw(0.1, 0.6) * np.maximum(fine + 0.5 * medium - 1.7, 0)

    def beyond(direction: tuple[float, float, float], distance: float) -> np.ndarray:
        towards = direction + rng.normal(0, 0.2, 3)
        offset = points - np.array([0, 0, 35], np.float32)
        curve = draw(-0.002, 0.003) * (offset**2).sum(axis=-1)
        return offset @ (towards / np.linalg.norm(towards)).astype(np.float32) - distance + 4 * broad + curve

    below = beyond((0, -1, 0.3), size + draw(0, 12))
    levels = np.array(
        [draw(0.15, 0.5), fat, draw(0.15, 0.5), 0.3 * muscle, fat, 0.3 * muscle, draw(0.05, 1.2)], np.float32
    )
    abdomen = levels[
        np.digitize(organs, np.cumsum([draw(-0.9, 0), draw(0, 0.3), draw(0.3, 1), 0.1, draw(0, 0.6), 0.1]))
    ]
    picture = np.where(below > 0, abdomen * (1 + 0.1 * medium + draw(0, 0.12) * fine), picture)
    for depth in (beyond((-0.65, 0.45, 0.6), size + draw(12, 32)), beyond((0.7, 0.2, -0.7), draw(110, 170))):
        edges = np.cumsum([0, draw(0, 8), draw(8, 22), draw(4, 25)])
        layer = np.digitize(depth + 1.5 * medium, edges)
        ribs = np.where(medium > draw(0.3, 1.5), draw(0.1, 0.8), muscle)
        picture = np.select([layer == 0, layer == 2, layer == 4], [picture, ribs, 0.01], fat * (1 + 0.06 * fine))
    for _ in range(14):
        direction = rng.normal(size=3)
        centre = np.array([-15, 0, 30]) + direction / np.linalg.norm(direction) * draw(size + 45, 190)
        axes = (rng.normal(size=(3, 3)) / draw(20, 60) + np.eye(3) / 45).astype(np.float32)
        offset = (points - centre.astype(np.float32)) @ axes
        reach = np.sqrt(np.einsum("...i,...i", offset, offset)) + 0.08 * medium
        organ = np.where(reach < draw(0, 0.8), draw(0.05, 1.1), draw(0.1, 0.6)) * (1 + draw(0, 0.15) * fine)
        picture = np.where(reach < 1, organ, np.where(reach < draw(1, 1.25), fat, picture))
    apart = _along_line(points, np.array([draw(20, 50), 0, -draw(50, 75)]), rng.normal((0.1, 1, -0.4), 0.15))[1]
    radius = draw(8, 14)
    return np.select([apart < radius, apart < radius + 2.5], [draw(0.8, 1.2), muscle], picture).astype(np.float32)


def _muscle_and_fat(seed: int) -> list[float]:
    return np.random.default_rng([seed, 4]).uniform((0.1, 0.5), (0.4, 1.35)).tolist()


def _along_line(points: np.ndarray, start: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far along a line each point lies, and how far from it."""
    offset = points - start.astype(np.float32)
    along = offset @ (direction / np.linalg.norm(direction)).astype(np.float32)
    return along, np.sqrt((np.einsum("...i,...i", offset, offset) - along**2).clip(min=0))
