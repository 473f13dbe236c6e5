"""Surfaces as STL, PLY and VTK, through meshio."""

from pathlib import Path

import meshio
import numpy as np

from echoapp.formats.files import replacing
from echoapp.geometry import surface

_OPTIONS: dict[str, dict] = {".stl": {"binary": True}, ".ply": {}, ".vtk": {"file_format": "vtk42"}}
SUFFIXES = tuple(_OPTIONS)


def write_mesh(path: Path, vertices_mm: np.ndarray, faces: np.ndarray) -> None:
    """In LPS millimetres, with the faces turned outwards."""
    mesh = meshio.Mesh(
        vertices_mm.astype(np.float32), [("triangle", surface.outward(vertices_mm, faces).astype(np.int32))]
    )
    with replacing(path) as draft:
        mesh.write(draft, **_OPTIONS[path.suffix])
