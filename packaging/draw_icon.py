"""Draw `resources/icon.png`: a ventricle's contour in an ultrasound sector."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from echoapp import palette
from echoapp.geometry import contour as contours

picture = Image.new("RGBA", (1024, 1024))
draw = ImageDraw.Draw(picture)
draw.rounded_rectangle((40, 40, 984, 984), 190, palette.BACKGROUND)
draw.pieslice((-258, -650, 1282, 890), 57, 123, palette.LINE)
wall = contours.smoothed(contours.through_landmarks(*np.array([(385, 750), (512, 320), (645, 750)], float)))
draw.polygon(wall.ravel().tolist(), palette.BACKGROUND)
for point in wall:
    draw.circle(point.tolist(), 17, palette.PROPOSED)
for point in wall[[0, len(wall) // 2, -1]]:
    draw.circle(point.tolist(), 40, palette.TRACED)
picture.resize((256, 256), Image.Resampling.LANCZOS).save(Path(__file__).parent.parent / "resources" / "icon.png")
