"""Images with their geometry, contours, poses and distances.

Coordinates, for the whole program:

- Arrays are indexed `[frame or slice, row, column]`. Points are `(x, y)` or `(x, y, z)`, with x along a row.
- `_px` is in pixels of the image at hand, with pixel centres on integers. `_mm` is in millimetres.
- Patient coordinates are DICOM's LPS.
"""
