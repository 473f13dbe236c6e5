"""The 3D scene in OpenGL: translucent surfaces, with the panes' planes in their true positions."""

from collections.abc import Sequence

import numpy as np
from OpenGL import GL
from pyqtgraph import Vector
from pyqtgraph.opengl import GLImageItem, GLMeshItem, MeshData
from pyqtgraph.opengl.GLViewWidget import GLViewMixin
from PySide6.QtGui import QMatrix4x4
from PySide6.QtOpenGL import QOpenGLWindow

from echoapp import palette
from echoapp.geometry import surface
from echoapp.gui.mr.slice_pane import Plane
from echoapp.project.mr_review import Shown

_PLANE_RADIUS_MM = 85
_BLENDED = {
    GL.GL_DEPTH_TEST: True,
    GL.GL_BLEND: True,
    GL.GL_CULL_FACE: True,
    "glBlendFuncSeparate": (GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA, GL.GL_ONE, GL.GL_ONE),
}


def _rgba(colour: str, opacity: float) -> np.ndarray:
    return np.append(np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) / 255, opacity)


class _Mesh(MeshData):
    """pyqtgraph finds normals in a Python loop, which is too slow for surfaces that move."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray, colours: np.ndarray) -> None:
        super().__init__(vertexes=vertices, faces=surface.outward(vertices, faces), vertexColors=colours)
        self._normals = surface.normals(vertices, faces).astype(np.float32)

    def vertexNormals(self, indexed: str | None = None) -> np.ndarray:
        return self._normals


class GlScene(GLViewMixin, QOpenGLWindow):
    """A window of its own, because one OpenGL widget would make Qt draw the whole program through OpenGL."""

    def __init__(self) -> None:
        super().__init__()
        self.setBackgroundColor("#0b0d10")
        self.planes = [GLImageItem(np.zeros((2, 2, 4), np.uint8), smooth=True, glOptions="opaque") for _ in range(2)]
        self.meshes = {name: GLMeshItem(shader="edgeHilight", glOptions=_BLENDED) for name in palette.STRUCTURES}
        for order, item in enumerate([*self.planes, *self.meshes.values()]):
            item.setDepthValue(order)
            item.hide()
            self.addItem(item)
        self._shown: Shown | None = None
        self._doubt = False

    def look_at(self, centre_mm: np.ndarray) -> None:
        """From the patient's front and a little to the left, with the head up."""
        self.setCameraPosition(pos=Vector(*centre_mm), distance=440, elevation=12, azimuth=-75)
        self.opts["fov"] = 28

    def show_surfaces(self, shown: Shown | None, *, doubt: bool) -> None:
        """With `doubt`, they are painted by confidence: blue where it is high, amber where it is low."""
        if (shown, doubt) == (self._shown, self._doubt):
            return
        self._shown, self._doubt = shown, doubt
        for name, item in self.meshes.items():
            item.setVisible(shown is not None and name in shown.anatomy.faces)
        if not shown:
            return
        for name, vertices, faces in shown.anatomy.meshes(shown.found.shape_mm):
            colours = np.tile(
                _rgba(palette.STRUCTURES[name], 0.18 if name == "epicardium" else 0.7), (len(vertices), 1)
            )
            if doubt and shown.fit.confidence is not None:
                sure = ((shown.fit.confidence[shown.anatomy.parts[name], None] - 0.3) / 0.5).clip(0, 1)
                colours = sure * _rgba(palette.PROPOSED, colours[0, 3]) + (1 - sure) * _rgba(palette.DOUBTFUL, 0.85)
            self.meshes[name].setMeshData(meshdata=_Mesh(vertices, faces, colours.astype(np.float32)))

    def show_planes(self, planes: Sequence[Plane | None]) -> None:
        """Each is cut down to the heart's surroundings, so that it hides little."""
        for item, plane in zip(self.planes, planes, strict=True):
            item.setVisible(plane is not None)
            if plane:
                stack, size = plane.stack, np.array(plane.pixels.shape[::-1])
                centre = stack.to_voxels(self._shown.fit.pose.shift_mm)[:2] if self._shown else size / 2
                reach = _PLANE_RADIUS_MM / stack.spacing_mm[:2] if self._shown else size
                low = (centre - reach).clip(0, size - 1).astype(int)
                high = (centre + reach).clip(low + 1, size).astype(int)
                grey = plane.pixels[low[1] : high[1], low[0] : high[0]].T
                item.setData(np.dstack([grey, grey, grey, np.full_like(grey, 255)]))
                placed = np.column_stack([stack.affine[:, :3], plane.to_mm(low - 0.5)])
                item.setTransform(QMatrix4x4([*placed.ravel().tolist(), 0, 0, 0, 1]))
