"""The whole simulated heart as MR shows it: four chambers, both outflow tracts and the great vessels."""

from dataclasses import dataclass

import numpy as np

from echoapp.phantom.heart import Heart, Tissue
from echoapp.phantom.solids import ellipsoid, merged, tube, waves


@dataclass(frozen=True, kw_only=True, eq=False)
class Chambers:
    """Each part as a solid (see `solids`), at some points."""

    lv: np.ndarray
    epicardium: np.ndarray
    rv: np.ndarray
    la: np.ndarray
    ra: np.ndarray
    aorta: np.ndarray
    pulmonary_artery: np.ndarray
    veins: np.ndarray
    valves: np.ndarray
    papillary: np.ndarray
    material_mm: np.ndarray
    """About where each point's tissue lay at end-diastole, from the left ventricle's axis and base."""

    @property
    def tissue(self) -> np.ndarray:
        inside = [self.lv < 0, self.epicardium < 0, self.rv < 0, self.la < 0, self.ra < 0]
        return np.select(inside, [Tissue.LV, Tissue.MYOCARDIUM, Tissue.RV, Tissue.LA, Tissue.RA]).astype(np.uint8)


def chambers(heart: Heart, points_mm: np.ndarray, contraction: float, *, seed: int) -> Chambers:
    """At points `(3, ...)` in heart coordinates. One `seed` gives one anatomy."""
    rng = np.random.default_rng([seed, 5])
    draw, about = rng.uniform, rng.normal
    x, y, height = heart.straightened(points_mm, contraction)
    base, length = heart.base_and_length(contraction)
    level, roof = height / length, heart.atria_mm[2]
    at_rest = np.where(height > 0, level * heart.length_mm, np.minimum(height * (roof / (roof + base)), height + base))
    here = np.stack([x, y, at_rest]).astype(np.float32)
    ring, outer = heart.ring_ratio * heart.radius_mm, heart.radius_mm + heart.wall_mm
    lumpy = waves(rng, here, 45)

    distance, angle = np.hypot(x, y), np.arctan2(y, x)
    wall = heart.wall_mm * np.exp(draw(0, 0.3) * waves(rng, here, 120) - draw(-0.05, 0.25) * np.cos(angle))
    wall += draw(0.4, 0.8) * contraction * heart.shortening * heart.radius_mm
    if rng.random() < 0.25:
        wall *= np.interp(waves(rng, here, 130) + draw(0, 1.5) * level, (0.3, 1.3), (1, draw(0.25, 0.6)))
    cap = draw(0.35, 0.9) * heart.wall_mm
    outer_level = (height / (length + cap)).clip(0, 1)
    wall *= (draw(0.35, 0.8) + draw(2, 5) * outer_level).clip(max=1) * np.sqrt(1 - outer_level ** draw(2.5, 5))
    cavity = np.maximum(distance - heart.radius(level, angle, contraction), height - length)
    muscle = np.maximum(distance - heart.radius(outer_level, angle, contraction) - wall, height - length - cap)

    root, bore = about((-0.45 * ring - 8, 0.45 * ring + 8, -3), 2), draw(10.5, 15.5)
    rise = root + about((-17, 22, -38), 5)
    outflow = tube(
        here, (-0.25 * ring, 0.25 * ring, draw(12, 24)), root, 0.5 * ring * (1 - 0.3 * contraction), bore - 2
    )
    lv = np.maximum(merged([cavity, outflow], 4), -height)
    epicardium = np.maximum(np.minimum(muscle, lv - 2), -height)
    arch = [tube(here, root, rise, bore - 1), tube(here, rise, rise + about((15, 40, -25), 8), bore - 1)]
    aorta = np.maximum(merged([*arch, tube(here, root - (0, 0, 8), root - (4, -4, 14), bore + 1)], 4), height - 0.5)

    width, reach = heart.rv_mm
    inlet = about((-outer - 0.22 * width, -0.3 * outer, 8), (2, 5, 2))
    tip = about((-0.42 * outer - 0.13 * width, -0.1 * outer, reach - 8), (3, 5, 2))
    outlet = about((-0.7 * outer, outer + 7, 6), (5, 3, 4))
    sinus = [
        tube(here, inlet, tip, 0.4 * width + 4, draw(4, 10)),
        tube(here, np.add(inlet, (0, -0.1 * width, 0.3 * reach)), tip, draw(0.28, 0.46) * width + 2, 5),
        tube(
            here,
            (-0.6 * outer, -draw(0, 0.3) * outer, 10),
            np.add(tip, (8, 0, -12)),
            draw(0.7, 0.95) * outer,
            0.4 * outer,
        ),
        tube(here, (-outer - 0.15 * width, 0.45 * outer, 0.22 * reach), tip, draw(0.25, 0.42) * width + 2, 5),
    ]
    squeeze = contraction * heart.rv_shortening * (0.22 * width + 8)
    cone = tube(here, (-0.8 * outer, 0.35 * outer, 0.45 * reach), outlet, draw(9, 17), draw(11, 16)) + 0.6 * squeeze
    rv = merged([merged(sinus, draw(8, 16)) + squeeze, cone], 10) + draw(0.3, 1.4) * lumpy
    rv = -merged([-rv, y + outer + draw(-3, 8) + draw(0, 0.4) * (-x - outer)], 8)
    plane = draw(0, 9) + draw(-0.1, 0.3) * (-x - outer).clip(min=0) + draw(0, 7) * contraction
    plane = plane + (outlet[2] - draw(0, 10) - plane) * ((y - 0.4 * outer) / 14).clip(0, 1) - height
    crest = np.minimum(aorta, outflow) - draw(1.5, 5)
    rv = np.maximum.reduce([rv, plane, -muscle, -crest, -lv + 2])

    fork = outlet + about((24, 16, -42), 5)
    branches = [tube(here, fork, fork + about(way, 8), draw(7, 11)) for way in ((30, 8, -30), (-55, -25, -35))]
    trunk = merged([tube(here, outlet, fork, draw(10, 14)), *branches], 6)
    pulmonary_artery = np.maximum.reduce([trunk, -plane, -crest, -epicardium])

    left, right = (radius * (0.85 + 0.25 * contraction) for radius in heart.atria_mm[:2])
    left_centre, right_centre = about((0, -3, -0.52 * roof), 2.5), inlet * (1, 1, 0) + about((-2, -2, -0.45 * roof), 3)
    body = ellipsoid(here, left_centre, (max(left, ring) * draw(0.85, 1.1), left * draw(1, 1.3) + 3, 0.5 * roof))
    ear = tube(here, np.add(left_centre, (0.3 * left, 0.7 * left, 6)), about((0.45 * ring, ring + 16, -5), 3), 7, 4)
    la = merged([body, tube(here, (0, 0, 4), left_centre, 0.92 * ring, 0.6 * left)], 6) + draw(0.3, 1.3) * lumpy
    la = np.maximum.reduce([la, height, -crest])
    pouch = tube(here, right_centre, right_centre + about((-8, right + 16, 8), 4), 0.6 * right, draw(4, 9))
    body = ellipsoid(here, right_centre, (right, right * draw(1, 1.3), 0.55 * roof))
    ra = (
        merged([body, pouch, tube(here, inlet, right_centre, 0.3 * width + 3, 0.7 * right)], 8) - draw(0.3, 1.3) * lumpy
    )
    ra = np.maximum.reduce([ra, -plane, draw(1, 3) - la, -crest, -epicardium, 2 - pulmonary_artery])

    ends = [about((side * 45, up * 24 + side * 12, -22 + side * 14), 7) for side in (1, -1) for up in (1, -1)]
    veins = [tube(here, left_centre - (0, 0, 8), left_centre + end * draw(1, 1.5), draw(6, 9), 4) for end in ends]
    veins += [
        tube(here, right_centre, right_centre + about(way, 6), draw(8, 12)) for way in ((5, 70, -60), (5, -65, 5))
    ]
    groove = tube(here, (-0.6 * outer, -ring - 6, -6), (0.6 * ring, -ring - 6, -6), draw(3, 6), 2.5)

    tent = draw(0, 7) * (1 - (distance / ring).clip(max=1)) - draw(0, 4) * contraction
    valves = np.minimum(
        np.maximum(np.abs(height - tent), np.minimum(cavity, outflow)),
        np.maximum(np.abs(plane), np.minimum(rv, ra) - 2),
    )
    heads = []
    for turn in (draw(0.4, 1.2), -draw(0.6, 1.5), draw(0, 1.2), -draw(0.6, 1.9)):
        levels = np.array([draw(0.22, 0.4), draw(0.6, 0.8)])
        radii = heart.radius(levels, np.array(turn), contraction) * (draw(0.5, 0.85), 0.95)
        head, foot = np.column_stack([radii * np.cos(turn), radii * np.sin(turn), levels * heart.length_mm])
        heads.append(tube(here, head, foot, draw(0.5, 3) + contraction, draw(2, 5.5) + draw(0, 2.5) * contraction))

    squeezed = 1 + 0.8 * contraction * heart.shortening * np.exp(-np.abs(cavity) / 25)
    return Chambers(
        lv=lv,
        epicardium=epicardium,
        rv=rv,
        la=la,
        ra=ra,
        aorta=aorta,
        pulmonary_artery=pulmonary_artery,
        veins=np.minimum.reduce([*veins, groove, ear]),
        valves=valves,
        papillary=np.minimum.reduce(heads),
        material_mm=np.stack([x * squeezed, y * squeezed, here[2]]),
    )
